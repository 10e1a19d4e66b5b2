//! A sweep as lines, as bars where its values are names, or as a map where it has two axes.

use plotters::style::RGBColor;

use super::compare::drawing::{color, dash, panel};
use super::{footer, metric_format, metric_label};
use crate::answers::inputs::Inputs;
use crate::answers::sweep::{Axis, Point, Sweep};
use crate::claude_code::client::Mode;
use crate::compare::{Metric, OptionName, OptionResult, Ranking, Status};
use crate::report::chart::grid::{Cell, Grid};
use crate::report::chart::lines::{self};
use crate::report::chart::{Bars, Chart, Curve, GREY, INK, Lines, Marker, Plot, color_of};
use crate::units::{excerpt, number, percent, signed};

const PALE: RGBColor = RGBColor(236, 236, 236);

/// The inputs for a footer, which must not pass one team's off as those of all.
pub fn inputs(sweep: &Sweep) -> Inputs {
    let teams =
        (sweep.team_count > 1).then(|| format!(" · {} teams; the settings are those of the fullest", sweep.team_count));
    Inputs { scenario: excerpt(&sweep.inputs.scenario, 44) + &teams.unwrap_or_default(), ..sweep.inputs.clone() }
}

pub fn all(sweep: &Sweep, finding: &str) -> Vec<Chart> {
    let footer = footer(&inputs(sweep), &[]);
    let chart = |name, title: String, subtitle: &str, plot| Chart {
        name,
        title,
        subtitle: subtitle.to_owned(),
        footer: footer.clone(),
        plot,
    };
    if let Some(second) = sweep.second_axis {
        let subtitle = "The best option, and what it saves on the next best.";
        return vec![chart("map", finding.into(), subtitle, Plot::Grid(map(sweep, second)))];
    } else if sweep.axis == Axis::Model {
        return vec![chart(
            "cost",
            finding.into(),
            "Mean cost per session (USD), by model and option.",
            Plot::Bars(by_model(sweep)),
        )];
    }
    let cost = by_option(sweep, Metric::CostUsd, "Cost per session (USD)");
    let mut charts = vec![chart(
        "cost",
        finding.into(),
        "Mean cost per session. Bands are the means' 95% intervals.",
        Plot::Lines(cost),
    )];
    for (name, metric, unit) in
        [("cost-difference", Metric::CostUsd, "USD"), ("time-difference", Metric::Seconds, "seconds")]
    {
        let subtitle = "All options run the same sessions. Bands are the 95% intervals of the paired difference.";
        charts.extend(
            differences(sweep, metric, unit).map(|(title, lines)| chart(name, title, subtitle, Plot::Lines(lines))),
        );
    }
    charts
}

/// `figure` gives a value and its margin, or None where the option has none.
fn series(sweep: &Sweep, place: usize, figure: impl Fn(&Point, &OptionResult) -> Option<(f64, f64)>) -> Curve {
    let name = &sweep.names[place];
    let mut series = Curve {
        label: name.to_string(),
        color: color(name, place),
        dash: dash(name, place),
        points: Vec::new(),
        margins: Vec::new(),
        markers: Vec::new(),
    };
    for point in &sweep.points {
        let option = &point.ranking.options[place];
        if option.status == Status::Fails {
            // The line ends here, so its last point says why.
            series.markers.extend(series.points.last().map(|last| (*last, Marker::Cross)));
        } else if let Some((x, (y, margin))) = point.value.number().zip(figure(point, option)) {
            series.points.push((x, y));
            series.margins.push(margin);
            let marker = match option.status {
                Status::OverBudget => Some(Marker::Triangle),
                Status::MayFail => Some(Marker::Diamond),
                _ => (option.outcomes.unfinished() > 0).then_some(Marker::Cross),
            };
            series.markers.extend(marker.map(|marker| ((x, y), marker)));
        }
    }
    series
}

fn lines(sweep: &Sweep, mut series: Vec<Curve>, y: lines::ChartAxis) -> Lines {
    series.retain(|series| !series.points.is_empty());
    let is_share = sweep.axis == Axis::McpShare;
    let keys = [
        (Marker::Cross, "sessions stop finishing, here or just beyond"),
        (Marker::Diamond, "may fail"),
        (Marker::Triangle, "over budget"),
    ];
    let is_used = |marker: &Marker| series.iter().flat_map(|series| &series.markers).any(|(_, used)| used == marker);
    let used = keys.into_iter().filter(|(marker, _)| is_used(marker));
    let keys = used.map(|(marker, label)| (marker, INK, label.to_owned())).collect();
    let mark = |crossover: &crate::answers::sweep::Crossover| {
        Some((crossover.value.number()?, format!("{}: {}", sweep.axis.phrase(&crossover.value), crossover.change)))
    };
    let last = series.iter().filter_map(|series| series.points.last()).map(|(x, _)| *x).fold(0.0, f64::max);
    let first = series.iter().filter_map(|series| series.points.first()).map(|(x, _)| *x).fold(last, f64::min);
    Lines {
        x: lines::ChartAxis { label: sweep.axis.label().into(), format: if is_share { percent } else { number } },
        y,
        whole_x: !is_share,
        series,
        limits: Vec::new(),
        marks: sweep.crossovers.iter().filter_map(mark).filter(|(x, _)| (first..=last).contains(x)).collect(),
        keys,
    }
}

fn by_option(sweep: &Sweep, metric: Metric, label: &str) -> Lines {
    let each = |index| series(sweep, index, |_, result| Some((result.mean(metric), result.metrics[&metric].margin)));
    lines(
        sweep,
        (0..sweep.names.len()).map(each).collect(),
        lines::ChartAxis { label: label.into(), format: metric_format(metric) },
    )
}

/// Each option less the first.
fn differences(sweep: &Sweep, metric: Metric, unit: &str) -> Option<(String, Lines)> {
    let less_first = |_: &Point, option: &OptionResult| {
        let difference = option.versus_first.as_ref()?[&metric];
        Some((difference.mean, difference.margin()))
    };
    let first = sweep.names.first()?;
    let all: Vec<Curve> = (1..sweep.names.len()).map(|place| series(sweep, place, less_first)).collect();
    let (lead, format) = (all.iter().find(|series| !series.points.is_empty())?, metric_format(metric));
    let (low, high) = lead.points.iter().fold((f64::MAX, f64::MIN), |(low, high), (_, y)| (low.min(*y), high.max(*y)));
    let (low, high) = (signed(low, format), signed(high, format));
    let range = if low == high { low } else { format!("{low} to {high}") };
    let title = format!("Against {first}, {} changes a session's {} by {range}", lead.label, metric_label(metric));
    let label = format!("Extra {} per session, against {first} ({unit})", metric_label(metric));
    Some((title, lines(sweep, all, lines::ChartAxis { label, format })))
}

fn by_model(sweep: &Sweep) -> Bars {
    let panels = sweep.points.iter().map(|point| panel(&point.label, &point.ranking, Metric::CostUsd));
    Bars { panels: panels.collect(), same_unit: true, keys: Vec::new() }
}

/// What a cell of the map shows.
#[derive(Clone, Copy, PartialEq)]
enum MapCell {
    Alone(usize),
    /// `auto` makes the same choice as this option.
    WithAuto(usize),
    Tie,
    NoWinner,
}

fn verdict(point: &Point) -> MapCell {
    let ranking = &point.ranking;
    let is_auto = |name: &OptionName| matches!(name, OptionName::Mode(mode) if mode.percent().is_some());
    match point.winner() {
        None => MapCell::NoWinner,
        Some(_) if Lead::of(ranking) == Lead::Tie => MapCell::Tie,
        Some(winner) if ranking.with_twins(&ranking.options[winner]).skip(1).any(is_auto) => MapCell::WithAuto(winner),
        Some(winner) => MapCell::Alone(winner),
    }
}

fn map(sweep: &Sweep, second: Axis) -> Grid {
    let key = |verdict: MapCell| match verdict {
        MapCell::Alone(winner) => {
            (color(&sweep.names[winner], winner), format!("{} alone is best", sweep.names[winner]))
        }
        MapCell::WithAuto(_) => (color_of(Mode::Auto), "auto makes the best choice".into()),
        MapCell::Tie => (PALE, "tie".into()),
        MapCell::NoWinner => (GREY, "nothing works".into()),
    };
    let cell = |point: &Point| {
        let (verdict, lead) = (verdict(point), Lead::of(&point.ranking).words());
        let (color, _) = key(verdict);
        match verdict {
            MapCell::Alone(winner) => {
                Cell { color, is_dark: true, lines: vec![excerpt(&sweep.names[winner].to_string(), 12), lead] }
            }
            MapCell::WithAuto(winner) => {
                Cell { color, is_dark: true, lines: vec![format!("{}, auto", sweep.names[winner]), lead] }
            }
            MapCell::Tie => Cell { color, is_dark: false, lines: vec![lead] },
            MapCell::NoWinner => Cell { color, is_dark: false, lines: vec!["none".into()] },
        }
    };
    let row = |points: &[Point]| {
        let label = points.first().and_then(|point| point.second_value.as_ref()).map(ToString::to_string);
        (label.unwrap_or_default(), points.iter().map(cell).collect())
    };
    let mut keys = Vec::new();
    for (color, label) in sweep.points.iter().map(verdict).map(key) {
        let key = (Marker::Square, color, label);
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Grid {
        x_label: sweep.axis.label().into(),
        y_label: second.label().into(),
        columns: sweep.points[..sweep.points_per_row].iter().map(|point| point.value.to_string()).collect(),
        rows: sweep.points.chunks(sweep.points_per_row).map(row).collect(),
        keys,
    }
}

/// How far the winner is ahead of the next best.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lead {
    NoWinner,
    Tie,
    Saves(f64),
    /// The others fail, may fail, are over budget or do other work.
    OnlyOneThatWorks,
}

impl Lead {
    pub fn of(ranking: &Ranking) -> Self {
        let Some(winner) = ranking.judgement.winner else { return Self::NoWinner };
        let Some(other) = ranking.judgement.runner_up.filter(|_| !ranking.is_tie()) else { return Self::Tie };
        let (own, rival) = (&ranking.options[winner], &ranking.options[other]);
        let change = ranking.change(winner, other).filter(|_| rival.status == own.status && rival.does_the_work());
        change.map_or(Self::OnlyOneThatWorks, |change| Self::Saves(-change))
    }

    pub fn words(self) -> String {
        match self {
            Self::NoWinner => "-".into(),
            Self::Tie => "tie".into(),
            Self::Saves(share) => percent(share),
            Self::OnlyOneThatWorks => "safest".into(),
        }
    }
}
