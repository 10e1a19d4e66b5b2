//! A sweep: where the answer flips, and the cost at each point.

use super::sweep_charts::Lead;
use super::{add_basis, sweep_charts};
use crate::answers::sweep::{Axis, Crossover, Point, Sweep};
use crate::compare::phrases::{it_depends, mark, quoted};
use crate::compare::{Confidence, Metric, OptionResult, Ranking};
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::units::{distinct, excerpt, listed, rough_usd, usd};

const LONGEST_HEADER: usize = 14;

pub fn sweep(sweep: &Sweep) -> Document {
    if let Some(forecast) = &sweep.forecast {
        return super::forecast::forecast(sweep, forecast);
    }
    let title = format!("Sweep over {}: {}", sweep.axis.name(), sweep.inputs.scenario);
    let mut document = Document::new(title, &sweep.findings.messages(Severity::Warning));
    let marks = Vec::from_iter(sweep.points.iter().filter_map(|point| mark(point.ranking.winning()?)));
    let finding = match marks.len() {
        0 => finding(sweep),
        n => format!(
            "{}; at {n} of {} points the best is marked: {}",
            finding(sweep),
            sweep.points.len(),
            listed(distinct(marks), 3)
        ),
    };
    document.lead(Tone::Plain, format!("{finding}."));
    document.list(sweep.crossovers.iter().map(|crossover| describe(sweep, crossover)));
    sweep_charts::all(sweep, &finding).into_iter().for_each(|chart| document.chart(chart));

    let mut all_options = sweep.points.iter().flat_map(|point| &point.ranking.options);
    let shows_bills = sweep.team_count > 1 && all_options.clone().any(|option| option.monthly_usd().is_some());
    let cost = |option: &OptionResult| {
        let star = if option.outcomes.unfinished() > 0 { "*" } else { "" };
        let cost = if shows_bills {
            option.monthly_usd().map(rough_usd)
        } else {
            option.has_figures.then(|| usd(option.mean(Metric::CostUsd)))
        };
        let cost = cost.map(|cost| format!("{star}{cost}"));
        Vec::from_iter(cost.into_iter().chain(mark(option))).join(" ")
    };
    let row = |point: &Point| {
        let key = point.second_value.iter().map(ToString::to_string).chain([point.label.clone()]);
        let winner = point.winner().map_or_else(|| "none".into(), |winner| header(sweep, winner));
        key.chain(point.ranking.options.iter().map(cost))
            .chain([winner, Lead::of(&point.ranking).words(), how_sure(&point.ranking).into()])
            .collect()
    };
    let axes = sweep.second_axis.into_iter().chain([sweep.axis]).map(|axis| axis.name().to_owned());
    let options = (0..sweep.names.len()).map(|option| format!(">{}", header(sweep, option)));
    document.table(
        axes.chain(options).chain([">best", ">saves", ">answer"].map(String::from)),
        sweep.points.iter().map(row),
    );

    let a_few_stop = all_options.any(|option| option.has_figures && option.outcomes.unfinished() > 0);
    document.note(format!(
        "{}, on the defaults for what the scenario leaves unstated.{}",
        if shows_bills { "The cost of a month for all teams" } else { "Mean cost per session" },
        if a_few_stop { " A * marks that a few sessions do not finish." } else { "" }
    ));
    let deciding = sweep.points.iter().flat_map(|point| point.ranking.judgement.deciding_uncertainties());
    let deciding = distinct(deciding);
    if !deciding.is_empty() {
        document.text(format!("At some points another option could win. {}", it_depends(&deciding)));
    }
    add_basis(&mut document, &sweep_charts::inputs(sweep), &sweep.findings);
    document
}

fn how_sure(ranking: &Ranking) -> &'static str {
    match ranking.judgement.confidence {
        Some(Confidence::Firm) => "firm",
        Some(Confidence::Depends) => "depends",
        Some(Confidence::Tie) | None => "-",
    }
}

fn header(sweep: &Sweep, option: usize) -> String {
    excerpt(&sweep.names[option].to_string(), LONGEST_HEADER)
}

fn describe(sweep: &Sweep, crossover: &Crossover) -> String {
    let second = sweep.second_axis.zip(crossover.second_value.as_ref());
    let row = second.map(|(axis, value)| format!(", with {}", axis.phrase(value)));
    let at = if sweep.axis == Axis::Model { "At" } else { "From" };
    format!("{at} {}{}: {}.", sweep.axis.phrase(&crossover.value), row.unwrap_or_default(), crossover.change)
}

fn finding(sweep: &Sweep) -> String {
    if sweep.points.iter().all(|point| point.ranking.judgement.equals.len() == sweep.names.len()) {
        return "The choice does not matter at any point".into();
    }
    let wins =
        |winner: Option<_>| winner.map_or_else(|| "nothing works".into(), |name| format!("{} is best", quoted(name)));
    let at_first = sweep.points.first().and_then(Point::winner);
    let first = wins(at_first.map(|winner| &sweep.names[winner]));
    let is_line = sweep.second_axis.is_none() && sweep.axis != Axis::Model;
    let is_throughout = sweep.points.iter().all(|point| point.winner() == at_first);
    let new_winners = sweep.crossovers.iter().filter_map(|flip| Some((&flip.value, flip.change.winner.as_ref()?)));
    let new_winners = Vec::from_iter(new_winners);
    match (&new_winners[..], &sweep.crossovers[..]) {
        ([], [only]) if is_line => {
            format!("Throughout, {first}; from {}, {}", sweep.axis.phrase(&only.value), only.change)
        }
        ([], _) if is_throughout => format!("Throughout, {first}"),
        ([(value, next)], _) if is_line => {
            format!("At first {first}; from {}, {}", sweep.axis.phrase(value), wins(next.as_ref()))
        }
        _ => {
            let share = |(option, name)| {
                let won = sweep.points.iter().filter(|point| point.winner() == Some(option)).count();
                (won > 0).then(|| format!("{} at {won}", quoted(name)))
            };
            let shares = sweep.names.iter().enumerate().filter_map(share);
            format!("Of {} points, the best is {}", sweep.points.len(), listed(shares, 8))
        }
    }
}
