//! The two charts of measured runs.

use plotters::style::RGBColor;

use crate::answers::bench::{Bench, BenchOption, Verdict};
use crate::claude_code::client::Mode;
use crate::report::chart::intervals::{Interval, Intervals};
use crate::report::chart::{Bar, Bars, Chart, ChartAxis, GREY, INK, Marker, Panel, Plot, color_at, color_of};
use crate::stats::Estimate;
use crate::units::{excerpt, fine_usd, less_or_more, listed, number, percent, quantity, seconds, signed};

fn footer(bench: &Bench) -> String {
    let (models, version) = (excerpt(&listed(&bench.models, 3), 120), env!("CARGO_PKG_VERSION"));
    format!("Measured. {} · {models} · list prices · ctxbudget\u{A0}{version}", scope(bench))
}

/// Options that are all modes have the colours that modes have in every chart.
fn color(bench: &Bench, place: usize) -> RGBColor {
    let as_mode = |option: &BenchOption| option.name.parse().ok().filter(|mode: &Mode| mode.to_string() == option.name);
    let modes: Option<Vec<Mode>> = bench.options.iter().map(as_mode).collect();
    modes.map_or(color_at(place), |modes| color_of(modes[place]))
}

pub fn options(bench: &Bench) -> Chart {
    let panel = |title: &str, figure: fn(&BenchOption) -> Option<f64>, format: fn(f64) -> String| {
        let bar = |(place, option): (usize, &BenchOption)| Bar {
            label: option.name.clone(),
            parts: figure(option).map(|value| (value, color(bench, place))).into_iter().collect(),
            note: figure(option).map_or("no run finished".to_owned(), format),
        };
        Panel {
            title: title.to_owned(),
            format,
            bars: bench.options.iter().enumerate().map(bar).collect(),
            limits: Vec::new(),
            chosen: Vec::new(),
        }
    };
    let panels = vec![
        panel("Cost a run (USD)", |option| option.cost_usd.mean, fine_usd),
        panel("Runs that passed", |option| Some(option.successes as f64 / option.runs as f64), percent),
        panel("Requests a run", |option| option.requests.mean, number),
        panel("Time a run (seconds)", |option| option.seconds.mean, seconds),
    ];
    Chart {
        name: "options",
        title: finding(&bench.verdict),
        subtitle: "Means of the runs that finished. An unfinished run counts as a failure.".into(),
        footer: footer(bench),
        plot: Plot::Bars(Bars { panels, same_unit: false, keys: Vec::new() }),
    }
}

fn finding(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Winner { best, rival, difference } if difference.cost_usd.high < 0.0 => {
            let saving = less_or_more(difference.cost_change().mean);
            format!("\"{best}\" cost {saving} than \"{rival}\", and passed no fewer tasks")
        }
        Verdict::Winner { best, rival, .. } => format!("\"{best}\" passed more tasks than \"{rival}\""),
        Verdict::CheaperFailsMore { best, rival, .. } => {
            format!("\"{rival}\" cost less than \"{best}\", but failed more often")
        }
        Verdict::Tie { best, rival, .. } => format!("\"{best}\" and \"{rival}\" cost about the same"),
        Verdict::TooFewRuns { .. } | Verdict::OneOption => "There are too few runs to compare".into(),
        Verdict::NothingPassed => "No run succeeded".into(),
    }
}

/// None if no option can be paired with the first.
pub fn differences(bench: &Bench) -> Option<Chart> {
    let row = |(place, option): (usize, &BenchOption)| {
        let Estimate { mean: middle, low, high } = option.versus_first?.cost_change();
        let label =
            format!("{}: {}, {} of {} passed", option.name, signed(middle, percent), option.successes, option.runs);
        Some(Interval { label, color: color(bench, place), low, middle, high, other: option.predicted_change })
    };
    let rows: Vec<Interval> = bench.options.iter().enumerate().filter_map(row).collect();
    let first = bench.first();
    let changes = bench.options.iter().filter_map(|option| Some((&option.name, option.versus_first?.cost_change())));
    let (name, largest) = changes.max_by(|(_, one), (_, other)| one.mean.abs().total_cmp(&other.mean.abs()))?;
    let doubt = if largest.includes_zero() { ", which may be noise" } else { "" };

    let mut keys = vec![(Marker::Circle, GREY, "measured, with its 95% interval".to_owned())];
    keys.extend(rows.iter().any(|row| row.other.is_some()).then(|| (Marker::Diamond, INK, "predicted".to_owned())));
    let x = ChartAxis { label: format!("Cost against \"{}\"", first.name), format: |share| signed(share, percent) };
    Some(Chart {
        name: "differences",
        title: format!("\"{name}\" cost {} than \"{}\"{doubt}", less_or_more(largest.mean), first.name),
        subtitle: format!(
            "Paired by task. Under \"{}\", {} of {} runs passed.",
            first.name, first.successes, first.runs
        ),
        footer: footer(bench),
        plot: Plot::Intervals(Intervals { x, rows, keys }),
    })
}

/// `8 runs of 2 tasks`.
pub(super) fn scope(bench: &Bench) -> String {
    format!("{} of {}", quantity(bench.runs.len(), "run"), quantity(bench.tasks.len(), "task"))
}
