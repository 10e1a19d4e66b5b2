use super::compare::lead;
use super::{add_basis, sweep_charts};
use crate::analysis::compare::ModeResult;
use crate::analysis::runs::Metric;
use crate::analysis::sweep::{Axis, Crossover, Point, Sweep};
use crate::report::document::{Document, Tone};
use crate::units::{listed, usd};

pub fn sweep(sweep: &Sweep) -> Document {
    let mut document =
        Document::new(format!("Sweep over {}: {}", sweep.axis.name(), sweep.inputs.scenario), &sweep.warnings);
    let finding = finding(sweep);
    document.lead(Tone::Plain, format!("{finding}."));
    document.list(sweep.crossovers.iter().map(|crossover| describe(sweep, crossover)));
    sweep_charts::all(sweep, &finding).into_iter().for_each(|chart| document.chart(chart));

    let cost = |result: &ModeResult| {
        let mark = if result.outcomes.unfinished() > 0 { "*" } else { "" };
        if result.has_figures() { format!("{mark}{}", usd(result.mean(Metric::CostUsd))) } else { "-".into() }
    };
    let row = |point: &Point| {
        let key = point.second_value.iter().map(ToString::to_string).chain([point.label.clone()]);
        let winner = point.winner(&sweep.modes).map_or_else(|| "none".into(), |mode| mode.to_string());
        key.chain(point.ranking.modes.iter().map(cost)).chain([winner, lead(&point.ranking)]).collect()
    };
    let axes = sweep.second_axis.into_iter().chain([sweep.axis]).map(|axis| axis.name().to_owned());
    let headers =
        axes.chain(sweep.modes.iter().map(|mode| format!(">{mode}"))).chain([">cheapest".into(), ">saves".into()]);
    document.table(headers, sweep.points.iter().map(row));
    let unfinished =
        sweep.points.iter().flat_map(|point| &point.ranking.modes).any(|result| result.outcomes.unfinished() > 0);
    document.note(format!(
        "Mean cost per session.{}",
        if unfinished { " A * marks that a few sessions do not finish, and a - that over 5% do not." } else { "" }
    ));
    add_basis(&mut document, &sweep.inputs);
    document
}

fn describe(sweep: &Sweep, crossover: &Crossover) -> String {
    let row = sweep
        .second_axis
        .zip(crossover.second_value.as_ref())
        .map(|(axis, value)| format!(", with {}", axis.phrase(value)));
    let after =
        if sweep.axis == Axis::Model { String::new() } else { format!(" (after {})", crossover.previous_value) };
    format!("At {}{after}{}: {}.", sweep.axis.phrase(&crossover.value), row.unwrap_or_default(), crossover.change)
}

fn finding(sweep: &Sweep) -> String {
    let mut winners: Vec<_> = sweep.points.iter().map(|point| (point.winner(&sweep.modes), point)).collect();
    winners.dedup_by_key(|(winner, _)| *winner);
    let wins =
        |winner: Option<_>| winner.map_or_else(|| "no mode finishes".into(), |mode| format!("{mode} is cheapest"));
    let is_line = sweep.second_axis.is_none() && sweep.axis != Axis::Model;
    match (&winners[..], &sweep.crossovers[..]) {
        _ if sweep.points.iter().all(|point| point.ranking.winner.is_some() && lead(&point.ranking) == "tie") => {
            "No mode is measurably cheaper at any point".into()
        }
        ([(winner, _)], [only]) if is_line => {
            format!("Throughout, {}; from {}, {}", wins(*winner), sweep.axis.phrase(&only.value), only.change)
        }
        ([(winner, _)], _) => format!("Throughout, {}", wins(*winner)),
        ([(first, _), (second, at)], _) if is_line => {
            format!("At first {}; from {}, {}", wins(*first), sweep.axis.phrase(&at.value), wins(*second))
        }
        _ => {
            let count = |mode| sweep.points.iter().filter(|point| point.winner(&sweep.modes) == Some(mode)).count();
            let shares: Vec<String> = sweep
                .modes
                .iter()
                .filter(|mode| count(**mode) > 0)
                .map(|mode| format!("{mode} at {}", count(*mode)))
                .collect();
            format!("Of {} points, the cheapest is {}", sweep.points.len(), listed(&shares, 8))
        }
    }
}
