//! What the charts of a comparison share: the look of each option, and its bar.

use plotters::style::RGBColor;

use crate::compare::phrases::{marked, remark};
use crate::compare::{Metric, OptionName, OptionResult, Ranking, Status};
use crate::report::chart::{self, Bar, Chart, GREY, Panel, Plot};
use crate::report::views::metric_format;
use crate::units::percent;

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

pub fn panel(title: &str, ranking: &Ranking, metric: Metric) -> Panel {
    let bars = ranking.options.iter().enumerate().map(|(place, option)| bar(option, place, metric));
    Panel {
        title: title.into(),
        format: metric_format(metric),
        bars: bars.collect(),
        limits: Vec::new(),
        chosen: Vec::new(),
    }
}

/// An option whose sessions stop gets no bar, and one that is marked gets a grey one.
pub fn bar(option: &OptionResult, place: usize, metric: Metric) -> Bar {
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
