//! The figures of a ranking: modes side by side, and named options one below the other.

use super::super::{decision_words, metric_format, metric_label};
use crate::compare::phrases::{mark, marked, range_of_change, remark};
use crate::compare::{Metric, OptionResult, Ranking};
use crate::report::document::Document;
use crate::stats::Estimate;
use crate::units::{grouped, number, percent, seconds, signed, tokens, usd};

/// With more modes than this, those that behave alike share a column.
const MOST_COLUMNS: usize = 3;
const NO_FIGURE: &str = "-";

pub fn add_ranking(document: &mut Document, ranking: &Ranking) {
    if ranking.is_of_modes() {
        add_modes(document, ranking);
        add_differences_from_winner(document, ranking);
    } else {
        add_options(document, ranking);
        add_differences_from_first(document, ranking);
    }
}

fn add_modes(document: &mut Document, ranking: &Ranking) {
    let merged = ranking.options.len() > MOST_COLUMNS;
    let shown: Vec<&OptionResult> = ranking.options.iter().filter(|mode| !merged || mode.same_as.is_none()).collect();
    let header = |mode: &OptionResult| {
        let twins: Vec<String> = ranking.with_twins(mode).map(ToString::to_string).collect();
        match twins.len() {
            3.. if merged => format!(">{} and {} more", mode.name(), twins.len() - 1),
            _ if merged => format!(">{}", twins.join(", ")),
            _ => format!(">{}", mode.name()),
        }
    };
    let row = |label: &str, cell: &dyn Fn(&OptionResult) -> String| {
        std::iter::once(label.to_owned()).chain(shown.iter().map(|mode| cell(mode))).collect::<Vec<_>>()
    };
    let if_finished = |label: &str, cell: &dyn Fn(&OptionResult) -> String| {
        row(label, &|mode| if mode.has_figures { cell(mode) } else { NO_FIGURE.into() })
    };

    let mut rows = vec![
        row("status", &|mode| mark(mode).unwrap_or_else(|| mode.status.to_string())),
        row("decision", &|mode| decision_words(mode.info.decision).into()),
        row("startup context", &|mode| tokens(mode.info.startup_tokens as f64)),
    ];
    rows.extend(Metric::ALL.map(|metric| {
        let format = metric_format(metric);
        if_finished(metric_label(metric), &|mode| {
            format!("{} ({})", format(mode.mean(metric)), format(mode.metrics[&metric].p95))
        })
    }));
    rows.push(if_finished("cost: cache reads", &|mode| usd(mode.cost_parts_usd.cache_read)));
    rows.push(if_finished("cost: cache writes", &|mode| usd(mode.cost_parts_usd.cache_write)));
    if shown.iter().any(|mode| mode.cost_parts_usd.input > 0.0) {
        rows.push(if_finished("cost: uncached", &|mode| usd(mode.cost_parts_usd.input)));
    }
    rows.push(if_finished("cost: output", &|mode| usd(mode.cost_parts_usd.output)));
    rows.push(if_finished("over 30 tools", &|mode| percent(mode.share_over_30_tools)));
    rows.push(if_finished("over 50 tools", &|mode| percent(mode.share_over_50_tools)));
    let any_unfinished = shown.iter().any(|mode| mode.outcomes.unfinished() > 0);
    if any_unfinished {
        rows.push(row("completed", &|mode| grouped(mode.outcomes.completed as u64)));
        rows.push(row("overflow", &|mode| grouped(mode.outcomes.overflow as u64)));
        rows.push(row("thrash", &|mode| grouped(mode.outcomes.thrash as u64)));
        rows.push(row("failed", &|mode| grouped(mode.outcomes.failed as u64)));
    }
    document.table(std::iter::once("mean (p95)".to_owned()).chain(shown.iter().map(|mode| header(mode))), rows);
    let stopping = if any_unfinished { " A mode in which over 5% of sessions stop gets no figures." } else { "" };
    document.note(format!(
        "Per session. \"Over 30 tools\" is the share of requests that carry more MCP tools than that.{stopping}"
    ));
}

fn add_differences_from_winner(document: &mut Document, ranking: &Ranking) {
    let Some(winner) = ranking.winning() else { return };
    let others =
        ranking.distinct().map(|(_, mode)| mode).filter(|mode| mode.name() != winner.name() && mode.has_figures);
    let others: Vec<&OptionResult> = others.collect();
    if others.is_empty() {
        return;
    }
    let row = |metric: Metric| {
        let cells = others.iter().filter_map(|mode| Some(difference(mode.versus_winner.as_ref()?[&metric], metric)));
        std::iter::once(metric_label(metric).to_owned()).chain(cells).collect()
    };
    let headers = others.iter().map(|mode| format!(">{} less {}", mode.name(), winner.name()));
    use Metric::{Compactions, CostUsd, InputTokens, PeakContextTokens, Requests, Seconds};
    let metrics = [CostUsd, Requests, Seconds, InputTokens, PeakContextTokens, Compactions];
    document.table(std::iter::once("paired, 95% interval".to_owned()).chain(headers), metrics.map(row));
}

/// An option's name, with any remark on its figures.
pub fn label(option: &OptionResult) -> String {
    remark(option).map_or_else(|| option.name().to_string(), |remark| format!("{} ({remark})", option.name()))
}

pub fn add_options(document: &mut Document, ranking: &Ranking) {
    let row = |(place, option): (usize, &OptionResult)| {
        let figure = |text: String| if option.has_figures { text } else { NO_FIGURE.into() };
        let is_first = place == 0;
        let change = ranking.change(place, 0).filter(|_| !is_first);
        vec![
            label(option),
            tokens(option.info.startup_tokens as f64),
            figure(number(option.mean(Metric::Requests))),
            figure(seconds(option.mean(Metric::Seconds))),
            figure(usd(option.mean(Metric::CostUsd))),
            change.map_or_else(String::new, |change| signed(change, percent)),
            option.range.filter(|_| !is_first).map_or_else(String::new, range_of_change),
        ]
    };
    document.table(
        ["option", ">startup", ">trips", ">time", ">cost", ">change", ">range"],
        ranking.options.iter().enumerate().map(row),
    );
}

fn add_differences_from_first(document: &mut Document, ranking: &Ranking) {
    document.note(
        "Means of a session; trips are round trips. The change in cost is from the first option, and its range is \
         over what the scenario leaves unstated.",
    );
    let metrics = [Metric::CostUsd, Metric::Requests, Metric::Compactions];
    let row = |option: &OptionResult| {
        let versus_first = option.versus_first.as_ref()?;
        let cells = metrics.map(|metric| difference(versus_first[&metric], metric));
        Some(std::iter::once(marked(option.name(), option)).chain(cells).collect())
    };
    let headers = metrics.map(|metric| format!(">{}", metric_label(metric)));
    document.table(
        std::iter::once("less the first, 95% interval".to_owned()).chain(headers),
        ranking.options.iter().skip(1).filter_map(row),
    );
}

fn difference(gap: Estimate, metric: Metric) -> String {
    let format = metric_format(metric);
    let mean = signed(gap.mean, format);
    if gap.margin() == 0.0 {
        mean
    } else if gap.includes_zero() {
        format!("(tie) {mean} ± {}", format(gap.margin()))
    } else {
        format!("{mean} ± {}", format(gap.margin()))
    }
}
