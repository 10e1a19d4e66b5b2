//! What the charts of a comparison share: the look of each option, its bar, and how many of them are drawn.

use plotters::style::RGBColor;

use crate::compare::phrases::{caption, marked, remark};
use crate::compare::{Metric, OptionInfo, OptionName, OptionResult, Ranking};
use crate::report::chart::{self, Bar, Chart, LimitLine, Panel, Plot};
use crate::report::views::metric_format;
use crate::units::{percent, quantity};

/// More bars than this would not fit a slide.
const MOST_OPTIONS: usize = 8;
const MOST_LIMITS: usize = 4;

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

/// An option has one colour in every chart, and nothing else has that colour. `place` is its place among the options.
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
    marked(ranking.with_twins(option).map(caption).collect::<Vec<_>>().join(", "), option)
}

/// The places of the options that get a bar. Those that the answer speaks of are always among them, and then the cheapest.
pub fn drawn(ranking: &Ranking) -> Vec<usize> {
    let named = [Some(0), ranking.chosen(), ranking.rival()].into_iter().flatten();
    let mut cheapest = Vec::from_iter(0..ranking.options.len());
    let score = |place: &usize| ranking.options[*place].score.unwrap_or(f64::INFINITY);
    cheapest.sort_by(|a, b| score(a).total_cmp(&score(b)));
    let by_weight = named.chain(ranking.server_changes().into_iter().take(3)).chain(cheapest);
    let mut places = crate::units::distinct(by_weight);
    places.truncate(MOST_OPTIONS);
    places.sort_unstable();
    places
}

/// A sentence for a subtitle, with a space in front. Empty if all are drawn.
pub fn not_drawn(drawn: usize, all: usize, noun: &str) -> String {
    if drawn < all { format!(" Not drawn: {}.", quantity(all - drawn, &format!("more {noun}"))) } else { String::new() }
}

/// The lines across the bars of these options. `of` gives an option's own.
pub fn limits(ranking: &Ranking, places: &[usize], of: impl Fn(&OptionInfo) -> Vec<(f64, String)>) -> Vec<LimitLine> {
    let mut limits: Vec<LimitLine> = Vec::new();
    for (bar, &place) in places.iter().enumerate() {
        for (at, label) in of(&ranking.options[place].info) {
            match limits.iter_mut().find(|limit| limit.label == label) {
                Some(limit) => limit.bars.push(bar),
                None => limits.push(LimitLine { at, label, bars: vec![bar] }),
            }
        }
    }
    limits.truncate(MOST_LIMITS);
    limits.iter_mut().filter(|limit| limit.bars.len() == places.len()).for_each(|limit| limit.bars.clear());
    limits
}

pub fn panel(title: &str, ranking: &Ranking, places: &[usize], metric: Metric) -> Panel {
    let format = metric_format(metric);
    let of_option = |&place: &usize| {
        let (option, mean) = (&ranking.options[place], ranking.options[place].mean(metric));
        bar(option, place, option.has_figures.then(|| (mean, format(mean))))
    };
    Panel::new(title, format, places.iter().map(of_option).collect())
}

/// `figure` is the bar's length and its words. An option whose sessions stop has none.
pub fn bar(option: &OptionResult, place: usize, figure: Option<(f64, String)>) -> Bar {
    let label = caption(option.name());
    let Some((length, words)) = figure else { return Bar { label, parts: Vec::new(), note: unfinished(option) } };
    let few_stop = option.outcomes.unfinished();
    let remark =
        remark(option).or_else(|| (few_stop > 0).then(|| format!("{} unfinished", quantity(few_stop, "session"))));
    let note = Vec::from_iter([words].into_iter().chain(remark)).join(", ");
    Bar { label, parts: vec![(length, color(option.name(), place))], note }
}

fn unfinished(option: &OptionResult) -> String {
    let outcomes = &option.outcomes;
    match &option.teams_with(crate::compare::Status::Fails)[..] {
        [] if outcomes.completed == 0 => "every session fails".into(),
        [] => format!("fails: {} of sessions do not finish", percent(outcomes.unfinished_share())),
        teams => format!("fails {}", crate::compare::phrases::for_teams(teams)),
    }
}
