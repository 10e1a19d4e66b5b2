//! A comparison as a design review: the decision, what to change, the charts, and what could overturn it.

pub mod charts;
mod context_chart;
pub mod drawing;
mod startup_charts;
pub mod tables;
mod teams;

use super::{add_basis, add_cautions, diff, footer, paste, price};
use crate::answers::compare::Compared;
use crate::compare::phrases::{noun, quoted};
use crate::compare::{Ranking, Status, Trial};
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::units::{listed, percent, signed};

pub fn compare(comparison: &Compared) -> Document {
    let (ranking, findings) = (&comparison.ranking, &comparison.findings);
    let subject = if ranking.is_of_modes() { "Tool search" } else { "Options" };
    let mut document =
        Document::new(format!("{subject}: {}", comparison.inputs.scenario), &findings.messages(Severity::Warning));
    add_answer(&mut document, comparison);
    if comparison.teams.is_empty() {
        add_basis(&mut document, &comparison.inputs, findings);
    } else {
        teams::add_basis(&mut document, comparison);
    }
    document
}

/// All of a comparison but its assumptions.
pub fn add_answer(document: &mut Document, comparison: &Compared) {
    let (ranking, findings) = (&comparison.ranking, &comparison.findings);
    let has_teams = !comparison.teams.is_empty();
    let footer = if has_teams { teams::footer(comparison) } else { footer(&comparison.inputs, &ranking.unmeasured) };
    let mut verdict = &ranking.verdict;
    if let Some(change) = &comparison.change {
        diff::add_price(document, change, &footer);
        document.heading(format!("The {}s, with that change made", noun(ranking)));
        verdict = &comparison.verdict_on_options;
    }
    let prices = &comparison.price_of_change;
    let is_good = ranking.winning().is_some_and(|winner| winner.status < Status::OverBudget);
    document.lead(if is_good { price::tone(prices) } else { Tone::Bad }, verdict);
    price::add_figures(document, prices, &footer);
    findings.messages(Severity::Problem).into_iter().for_each(|problem| document.lead(Tone::Bad, problem));
    add_cautions(document, findings);
    // The steps for a change to the servers come with its price, and no others may stand beside them.
    let keeps_servers = prices.is_empty() || ranking.winning().is_some_and(|winner| winner.server_change.is_none());
    let has_own_steps = keeps_servers && (comparison.change.is_none() || !ranking.is_of_modes());
    if has_teams {
        teams::add_overview(document, comparison);
        if has_own_steps {
            teams::add_steps(document, comparison);
        }
        price::add_steps(document, prices);
        teams::charts(comparison).into_iter().for_each(|chart| document.chart(chart));
        add_trials(document, ranking);
        teams::add_details(document, comparison);
    } else {
        let is_advice = ranking.options.len() > 1 && (!ranking.is_tie() || ranking.judgement.runner_up.is_none());
        comparison.paste.iter().filter(|_| is_advice && has_own_steps).for_each(|steps| paste::add(document, steps));
        price::add_steps(document, prices);
        charts::all(comparison).into_iter().for_each(|chart| document.chart(chart));
        tables::add_ranking(document, ranking);
        add_trials(document, ranking);
    }
}

/// One row for each assumption: who wins under it, and by how much the chosen option leads or trails.
fn add_trials(document: &mut Document, ranking: &Ranking) {
    let Some((winner, rival)) = ranking.chosen().zip(ranking.rival()).filter(|_| !ranking.trials.is_empty()) else {
        return;
    };
    let change = |change: Option<f64>| change.map_or_else(|| "-".into(), |change| signed(change, percent));
    let (winner_name, rival_name) = (ranking.options[winner].name(), ranking.options[rival].name());
    let row = |trial: &Trial| {
        let best = trial.winner.as_ref().map(|best| if trial.overturns { best } else { winner_name });
        let best = best.map_or("none works".into(), ToString::to_string);
        let newly_failing = ranking.distinct().filter(|(_, option)| option.fails_if.contains(&trial.assumption));
        let failing = Vec::from_iter(newly_failing.map(|(_, option)| quoted(option.name())));
        let remark =
            if failing.is_empty() { String::new() } else { format!(" (then {} would fail)", listed(&failing, 3)) };
        vec![format!("{}{remark}", trial.assumption), best, change(trial.change(winner, rival))]
    };
    let as_it_is = vec!["the defaults hold".into(), winner_name.to_string(), change(ranking.change(winner, rival))];
    document.heading("What would change the answer");
    document.table(["if", "best", ">cost"], std::iter::once(as_it_is).chain(ranking.trials.iter().map(row)));
    document.note(format!(
        "The cost is that of {} against {}. Each row changes one thing that the scenario does not state, on a smaller sample.",
        quoted(winner_name),
        quoted(rival_name)
    ));
}
