//! A sweep as lines, as bars where its values are names, or as a map where it has two axes.

use plotters::style::RGBColor;

use super::compare::lead;
use super::compare_charts::mode_bar;
use super::{footer, metric_format, metric_label};
use crate::analysis::compare::ModeResult;
use crate::analysis::runs::Metric;
use crate::analysis::sweep::{Axis, Point, Sweep};
use crate::client::Mode;
use crate::report::chart::bars::{Bars, Panel};
use crate::report::chart::grid::{Cell, Grid};
use crate::report::chart::lines::{self, Lines, Series};
use crate::report::chart::{Chart, GREY, INK, Marker, Plot, color_of, dash_of};
use crate::units::{number, percent, signed, usd};

const PALE: RGBColor = RGBColor(236, 236, 236);

pub fn all(sweep: &Sweep, finding: &str) -> Vec<Chart> {
    let footer = footer(&sweep.inputs, &[]);
    let chart = |name, title: String, subtitle: &str, plot| Chart {
        name,
        title,
        subtitle: subtitle.to_owned(),
        footer: footer.clone(),
        plot,
    };
    if let Some(second) = sweep.second_axis {
        let subtitle = "The cheapest mode, and what it saves on the next best.";
        return vec![chart("map", finding.into(), subtitle, Plot::Grid(map(sweep, second)))];
    } else if sweep.axis == Axis::Model {
        return vec![chart(
            "cost",
            finding.into(),
            "Mean cost per session (USD), by model and mode.",
            Plot::Bars(by_model(sweep)),
        )];
    }
    let cost = by_mode(sweep, Metric::CostUsd, "Cost per session (USD)");
    let mut charts = vec![chart(
        "cost",
        finding.into(),
        "Mean cost per session. Bands are the means' 95% intervals.",
        Plot::Lines(cost),
    )];
    for (name, metric, unit) in
        [("cost-difference", Metric::CostUsd, "USD"), ("time-difference", Metric::Seconds, "seconds")]
    {
        let subtitle = "Both modes replay the same sessions. Bands are the 95% intervals of the paired difference.";
        charts.extend(
            differences(sweep, metric, unit).map(|(title, lines)| chart(name, title, subtitle, Plot::Lines(lines))),
        );
    }
    charts
}

/// `figure` gives a value and its margin, or None where the mode has none.
fn series(sweep: &Sweep, index: usize, figure: impl Fn(&Point, &ModeResult) -> Option<(f64, f64)>) -> Series {
    let mode = sweep.modes[index];
    let mut series = Series {
        label: mode.to_string(),
        color: color_of(mode),
        dash: dash_of(mode),
        points: Vec::new(),
        margins: Vec::new(),
        markers: Vec::new(),
    };
    for point in &sweep.points {
        let result = &point.ranking.modes[index];
        let Some((x, (y, margin))) = point.value.number().zip(figure(point, result)).filter(|_| result.has_figures())
        else {
            // The line ends here, so its last point says why.
            series
                .markers
                .extend(series.points.last().filter(|_| !result.has_figures()).map(|last| (*last, Marker::Cross)));
            continue;
        };
        series.points.push((x, y));
        series.margins.push(margin);
        series.markers.extend((result.outcomes.unfinished() > 0).then_some(((x, y), Marker::Cross)));
    }
    series
}

fn lines(sweep: &Sweep, mut series: Vec<Series>, y: lines::Axis) -> Lines {
    series.retain(|series| !series.points.is_empty());
    let is_share = sweep.axis == Axis::McpShare;
    let has_crosses = series.iter().any(|series| !series.markers.is_empty());
    let mark = |crossover: &crate::analysis::sweep::Crossover| {
        Some((crossover.value.number()?, format!("{}: {}", sweep.axis.phrase(&crossover.value), crossover.change)))
    };
    let last = series.iter().filter_map(|series| series.points.last()).map(|(x, _)| *x).fold(0.0, f64::max);
    let first = series.iter().filter_map(|series| series.points.first()).map(|(x, _)| *x).fold(last, f64::min);
    Lines {
        x: lines::Axis { label: sweep.axis.label().into(), format: if is_share { percent } else { number } },
        y,
        whole_x: !is_share,
        series,
        limits: Vec::new(),
        marks: sweep.crossovers.iter().filter_map(mark).filter(|(x, _)| (first..=last).contains(x)).collect(),
        keys: has_crosses
            .then(|| (Marker::Cross, INK, "sessions stop finishing, here or just beyond".to_owned()))
            .into_iter()
            .collect(),
    }
}

fn by_mode(sweep: &Sweep, metric: Metric, label: &str) -> Lines {
    let each = |index| series(sweep, index, |_, result| Some((result.mean(metric), result.metrics[&metric].margin)));
    lines(
        sweep,
        (0..sweep.modes.len()).map(each).collect(),
        lines::Axis { label: label.into(), format: metric_format(metric) },
    )
}

/// Each mode less the first. Intervals are known against the winner, which is nearly always one of the two;
/// otherwise their sum errs on the wide side.
fn differences(sweep: &Sweep, metric: Metric, unit: &str) -> Option<(String, Lines)> {
    let less_first = |point: &Point, result: &ModeResult| {
        let first = Some(&point.ranking.modes[0])
            .filter(|first| first.outcomes.unfinished() + result.outcomes.unfinished() == 0)?;
        let (own, other) = (result.versus_winner[&metric], first.versus_winner[&metric]);
        Some((own.mean - other.mean, if own == other { 0.0 } else { own.margin() + other.margin() }))
    };
    let all: Vec<Series> = (1..sweep.modes.len()).map(|index| series(sweep, index, less_first)).collect();
    let (lead, format) = (all.iter().find(|series| !series.points.is_empty())?, metric_format(metric));
    let (low, high) = lead.points.iter().fold((f64::MAX, f64::MIN), |(low, high), (_, y)| (low.min(*y), high.max(*y)));
    let (low, high) = (signed(low, format), signed(high, format));
    let range = if low == high { low } else { format!("{low} to {high}") };
    let title =
        format!("Against {}, {} changes a session's {} by {}", sweep.modes[0], lead.label, metric_label(metric), range);
    let label = format!("Extra {} per session, against {} ({unit})", metric_label(metric), sweep.modes[0]);
    Some((title, lines(sweep, all, lines::Axis { label, format })))
}

fn by_model(sweep: &Sweep) -> Bars {
    let bar = |result: &ModeResult| mode_bar(result, Metric::CostUsd);
    let panel = |point: &Point| Panel {
        title: point.label.clone(),
        format: usd,
        bars: point.ranking.modes.iter().map(bar).collect(),
        limit: None,
    };
    Bars { panels: sweep.points.iter().map(panel).collect(), same_unit: true, keys: Vec::new() }
}

fn auto_matches(point: &Point) -> bool {
    let is_best = |result: &ModeResult| result.same_as.or(Some(result.mode)) == point.ranking.winner;
    point.ranking.modes.iter().any(|result| result.mode.percent().is_some() && is_best(result))
}

fn map(sweep: &Sweep, second: Axis) -> Grid {
    let cell = |point: &Point| {
        let Some(winner) = point.winner(&sweep.modes) else {
            return Cell { color: GREY, is_dark: false, lines: vec!["none".into()] };
        };
        let lead = lead(&point.ranking);
        if lead == "tie" {
            return Cell { color: PALE, is_dark: false, lines: vec![lead] };
        }
        let saves = if lead.ends_with('%') { lead } else { "finishes".into() };
        let auto_too = auto_matches(point) && winner.percent().is_none();
        let name = if auto_too { format!("{winner}, auto") } else { winner.to_string() };
        Cell { color: color_of(if auto_too { Mode::Auto } else { winner }), is_dark: true, lines: vec![name, saves] }
    };
    let row = |points: &[Point]| {
        (
            points[0].second_value.as_ref().map(ToString::to_string).unwrap_or_default(),
            points.iter().map(cell).collect(),
        )
    };
    let wins = |mode: &&Mode| {
        sweep.points.iter().any(|point| point.winner(&sweep.modes) == Some(**mode) && !auto_matches(point))
    };
    let mut keys: Vec<_> = sweep
        .modes
        .iter()
        .filter(wins)
        .map(|mode| (Marker::Square, color_of(*mode), format!("{mode} alone is cheapest")))
        .collect();
    keys.extend(
        sweep
            .points
            .iter()
            .any(auto_matches)
            .then(|| (Marker::Square, color_of(Mode::Auto), "auto makes the cheapest choice".into())),
    );
    keys.extend(
        sweep.points.iter().any(|point| lead(&point.ranking) == "tie").then(|| (Marker::Square, PALE, "tie".into())),
    );
    keys.extend(
        sweep
            .points
            .iter()
            .any(|point| point.ranking.winner.is_none())
            .then(|| (Marker::Square, GREY, "no mode finishes".into())),
    );
    Grid {
        x_label: sweep.axis.label().into(),
        y_label: second.label().into(),
        columns: sweep.points[..sweep.points_per_row].iter().map(|point| point.value.to_string()).collect(),
        rows: sweep.points.chunks(sweep.points_per_row).map(row).collect(),
        keys,
    }
}
