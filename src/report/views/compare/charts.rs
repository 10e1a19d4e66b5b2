//! The charts of a comparison without teams, and the bars that other charts share with them.

use super::super::footer;
use super::drawing::{Drawing, panel};
use super::{context_chart, startup_charts};
use crate::answers::compare::Compared;
use crate::compare::phrases::{marked, more_round_trips, noun, quoted};
use crate::compare::price_words::headline;
use crate::compare::{Confidence, Metric, Ranking};
use crate::report::chart::{Bars, Chart, Plot};
use crate::units::{less_or_more, listed};

pub fn all(comparison: &Compared) -> Vec<Chart> {
    let ranking = &comparison.ranking;
    let footer = footer(&comparison.inputs, &ranking.unmeasured);
    let context = context_chart::context(ranking).into_chart("context", &footer);
    if ranking.is_of_modes() {
        let startup = startup_charts::by_mode(comparison).into_chart("startup", &footer);
        vec![figures(ranking).into_chart("modes", &footer), context, startup]
    } else {
        let startup = startup_charts::by_option(comparison).into_chart("startup", &footer);
        vec![startup, figures(ranking).into_chart("options", &footer), context]
    }
}

fn figures(ranking: &Ranking) -> Drawing {
    let panels = [
        ("Cost per session (USD)", Metric::CostUsd),
        ("Input tokens per session", Metric::InputTokens),
        ("Round trips per session", Metric::Requests),
        ("Waiting per session (seconds)", Metric::Seconds),
    ];
    let panels = panels.map(|(title, metric)| panel(title, ranking, metric));
    let by = if ranking.is_of_modes() { "value of ENABLE_TOOL_SEARCH" } else { "option" };
    Drawing {
        title: finding(ranking),
        subtitle: format!("Means, by {by}.{}", how_sure(ranking)),
        plot: Plot::Bars(Bars { panels: panels.into(), same_unit: false, keys: Vec::new() }),
    }
}

/// The verdict in one line.
pub fn finding(ranking: &Ranking) -> String {
    if let Some(&change) = ranking.server_changes().first() {
        return marked(headline(ranking, change), &ranking.options[change]);
    }
    let Some(place) = ranking.chosen() else { return format!("No {} works", noun(ranking)) };
    let (chosen, judgement) = (&ranking.options[place], &ranking.judgement);
    let name = marked(quoted(chosen.name()), chosen);
    let equals = listed(judgement.equals.iter().map(|&equal| quoted(ranking.options[equal].name())), 4);
    match (judgement.runner_up, ranking.rival()) {
        (None, _) if ranking.options.len() == 1 => format!("What a session takes with {name}"),
        (None, _) if ranking.distinct().count() == 1 => marked(format!("{equals} behave the same"), chosen),
        (None, _) => marked(format!("{equals} differ by under 1%, which does not matter"), chosen),
        (Some(other), _) if ranking.is_tie() => {
            format!(
                "{name} and {} are a tie, as they differ by no more than noise",
                quoted(ranking.options[other].name())
            )
        }
        (Some(_), None) => marked(format!("Only {equals} can do all the work"), chosen),
        (Some(_), Some(rival)) => {
            let (other, change) = (&ranking.options[rival], ranking.change(place, rival).unwrap_or(0.0));
            let trips = chosen.mean(Metric::Requests) - other.mean(Metric::Requests);
            let for_trips =
                if trips < 0.05 || change > 0.0 { String::new() } else { format!(", for {}", more_round_trips(trips)) };
            let what = if chosen.monthly_usd().is_some() { "a month" } else { "a session" };
            format!(
                "With {name}, {what} costs {} than with {}{for_trips}",
                less_or_more(change),
                marked(quoted(other.name()), other)
            )
        }
    }
}

/// A sentence to follow a subtitle, since a chart is shown without its report.
pub fn how_sure(ranking: &Ranking) -> String {
    match ranking.judgement.confidence {
        Some(Confidence::Firm) if ranking.options.len() > 1 && ranking.server_changes().is_empty() => {
            " The winner holds under every assumption tried.".into()
        }
        Some(Confidence::Depends) => format!(" The winner depends on {}.", listed(&ranking.judgement.depends_on(), 4)),
        _ => String::new(),
    }
}
