//! The charts of a comparison without teams, and the bars that other charts share with them.

use plotters::style::RGBColor;

use super::super::{footer, metric_format};
use super::{context_chart, startup_charts};
use crate::answers::compare::Comparison;
use crate::compare::phrases::{marked, more_round_trips, noun, quoted, remark};
use crate::compare::{Confidence, Metric, OptionName, OptionResult, Ranking, Status};
use crate::report::chart::bars::{Bar, Bars, Panel};
use crate::report::chart::{self, Chart, GREY, Plot};
use crate::units::{less_or_more, listed, percent};

/// A chart that does not yet have its name and its footer.
pub struct Drawing {
    pub title: String,
    pub subtitle: String,
    pub plot: Plot,
}

impl Drawing {
    pub fn into_chart(self, name: &'static str, footer: &str) -> Chart {
        Chart { name, title: self.title, subtitle: self.subtitle, footer: footer.to_owned(), plot: self.plot }
    }
}

pub fn all(comparison: &Comparison) -> Vec<Chart> {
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

/// An option has one colour in every chart. `place` is its place among the options.
pub fn color(name: &OptionName, place: usize) -> RGBColor {
    match name {
        OptionName::Mode(mode) => chart::color_of(*mode),
        OptionName::Given(_) => chart::color_at(place),
    }
}

pub fn dash(name: &OptionName, place: usize) -> Option<(f64, f64)> {
    match name {
        OptionName::Mode(mode) => chart::dash_of(*mode),
        OptionName::Given(_) => chart::dash_at(place),
    }
}

/// An option and its twins, with their mark, for a label.
pub fn names(ranking: &Ranking, option: &OptionResult) -> String {
    marked(ranking.with_twins(option).map(ToString::to_string).collect::<Vec<_>>().join(", "), option)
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

pub fn panel(title: &str, ranking: &Ranking, metric: Metric) -> Panel {
    let bars = ranking.options.iter().enumerate().map(|(place, option)| bar(option, place, metric));
    Panel { title: title.into(), format: metric_format(metric), bars: bars.collect(), limit: None }
}

/// An option whose sessions stop gets no bar, and one that is marked gets a grey one.
fn bar(option: &OptionResult, place: usize, metric: Metric) -> Bar {
    let (label, stat, format) = (option.name().to_string(), option.metrics[&metric], metric_format(metric));
    if !option.has_figures {
        return Bar { label, parts: Vec::new(), note: unfinished(option) };
    }
    let note = match (remark(option), option.outcomes.unfinished()) {
        (Some(remark), _) => format!("{}, {remark}", format(stat.mean)),
        (None, 0) if stat.margin > 0.0 => format!("{} (p95 {})", format(stat.mean), format(stat.p95)),
        (None, 0) => format(stat.mean),
        (None, unfinished) => format!("{}, {unfinished} unfinished", format(stat.mean)),
    };
    let color =
        if option.status != Status::Works || !option.does_the_work() { GREY } else { color(option.name(), place) };
    Bar { label, parts: vec![(stat.mean, color)], note }
}

pub fn unfinished(option: &OptionResult) -> String {
    let outcomes = &option.outcomes;
    if outcomes.failed == outcomes.sessions() {
        return "every session fails".into();
    }
    format!("{} of sessions do not finish", percent(outcomes.unfinished_share()))
}

/// The verdict in one line.
pub fn finding(ranking: &Ranking) -> String {
    let Some(place) = ranking.chosen() else { return format!("No {} works", noun(ranking)) };
    let (chosen, judgement) = (&ranking.options[place], &ranking.judgement);
    let name = marked(quoted(chosen.name()), chosen);
    let equals =
        listed(&Vec::from_iter(judgement.equals.iter().map(|&equal| quoted(ranking.options[equal].name()))), 4);
    match (judgement.runner_up, ranking.rival()) {
        (None, _) if ranking.options.len() == 1 => format!("What a session takes with {name}"),
        (None, _) if ranking.distinct().count() == 1 => marked(format!("{equals} behave the same"), chosen),
        (None, _) => marked(format!("{equals} differ by under 1%, which does not matter"), chosen),
        (Some(other), _) if ranking.is_tie() => {
            format!("{name} and {} cost the same, within the noise", quoted(ranking.options[other].name()))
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
        Some(Confidence::Firm) if ranking.options.len() > 1 => " The winner holds under every assumption tried.".into(),
        Some(Confidence::Depends) => format!(" The winner depends on {}.", listed(&ranking.judgement.depends_on(), 4)),
        _ => String::new(),
    }
}
