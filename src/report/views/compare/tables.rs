//! The figures of a ranking: modes side by side, and named options one below the other.

use super::super::{decision_words, metric_format, metric_label, status_cell};
use crate::compare::phrases::{caption, marked, quoted, range_of_change};
use crate::compare::{Metric, OptionResult, Ranking};
use crate::report::document::{Document, TableCell, TextTable};
use crate::stats::Estimate;
use crate::units::{grouped, number, percent, seconds, signed, tokens, usd};

/// With more modes than this, those that behave alike share a column.
const MOST_COLUMNS: usize = 3;
const NO_FIGURE: &str = "-";
const MARGIN_NOTE: &str = "The ± is the 95% interval, from running the same sessions both ways.";

pub fn add_ranking(document: &mut Document, ranking: &Ranking) {
    if ranking.is_of_modes() {
        add_modes(document, ranking);
        add_differences_from_winner(document, ranking);
    } else {
        add_options(document, ranking, 0);
        add_note_on_options(document, ranking);
        add_differences_from_first(document, ranking);
    }
}

fn add_modes(document: &mut Document, ranking: &Ranking) {
    let merged = ranking.options.len() > MOST_COLUMNS;
    let shown: Vec<&OptionResult> = ranking.options.iter().filter(|mode| !merged || mode.same_as.is_none()).collect();
    let values = |mode: &OptionResult| match &Vec::from_iter(ranking.with_twins(mode).map(ToString::to_string))[..] {
        twins @ [_, _, _, ..] if merged => format!("{} and {} more", mode.name(), twins.len() - 1),
        twins if merged => twins.join(", "),
        _ => mode.name().to_string(),
    };
    let cells = |label: &str, cell: &dyn Fn(&OptionResult) -> TableCell| {
        std::iter::once(label.to_owned().into()).chain(shown.iter().map(|mode| cell(mode))).collect::<Vec<_>>()
    };
    let row = |label: &str, text: &dyn Fn(&OptionResult) -> String| cells(label, &|mode| text(mode).into());
    let if_finished = |label: &str, cell: &dyn Fn(&OptionResult) -> String| {
        row(label, &|mode| if mode.has_figures { cell(mode) } else { NO_FIGURE.into() })
    };
    let mut rows = vec![
        row("ENABLE_TOOL_SEARCH", &values),
        row("tool search is then", &|mode| decision_words(mode.info.decision).into()),
        cells("status", &status_cell),
        row("startup context", &|mode| tokens(mode.info.startup_tokens as f64)),
    ];
    let in_order = Metric::ALL.into_iter().filter(|metric| *metric != Metric::CostUsd).chain([Metric::CostUsd]);
    rows.extend(
        in_order.map(|metric| if_finished(metric_label(metric), &|mode| metric_format(metric)(mode.mean(metric)))),
    );
    rows.push(if_finished("  of that, cache reads", &|mode| usd(mode.cost_parts_usd.cache_read)));
    rows.push(if_finished("  cache writes", &|mode| usd(mode.cost_parts_usd.cache_write)));
    if shown.iter().any(|mode| mode.cost_parts_usd.input > 0.0) {
        rows.push(if_finished("  uncached input", &|mode| usd(mode.cost_parts_usd.input)));
    }
    rows.push(if_finished("  output", &|mode| usd(mode.cost_parts_usd.output)));
    if ranking.sessions > 1 {
        rows.push(if_finished("1 session in 20 costs over", &|mode| usd(mode.metrics[&Metric::CostUsd].p95)));
        rows.push(if_finished("1 in 20 peaks over", &|mode| tokens(mode.metrics[&Metric::PeakContextTokens].p95)));
    }
    rows.push(if_finished("requests with over 30 tools", &|mode| percent(mode.share_over_30_tools)));
    rows.push(if_finished("requests with over 50 tools", &|mode| percent(mode.share_over_50_tools)));
    let any_unfinished = shown.iter().any(|mode| mode.outcomes.unfinished() > 0);
    if any_unfinished {
        rows.push(row("sessions that finish", &|mode| grouped(mode.outcomes.completed as u64)));
        rows.push(row("overflow the window", &|mode| grouped(mode.outcomes.overflow as u64)));
        rows.push(row("stall in compaction", &|mode| grouped(mode.outcomes.thrash as u64)));
        rows.push(row("have a request rejected", &|mode| grouped(mode.outcomes.failed as u64)));
    }
    let headers = shown.iter().map(|mode| format!(">{}", caption(mode.name())));
    document.grid(TextTable::new(std::iter::once("a session, on average".to_owned()).chain(headers), rows));
    let stopping = if any_unfinished { " Where over 5% of sessions stop, there are no figures." } else { "" };
    document.note(format!(
        "A search is repeated when a compaction has dropped the tool. With many MCP tools in a request, the model is \
         said to choose less well.{stopping}"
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
    let headers = others.iter().map(|mode| format!(">{}", caption(mode.name())));
    use Metric::{Compactions, CostUsd, InputTokens, PeakContextTokens, Requests, Seconds};
    let metrics = [CostUsd, Requests, Seconds, InputTokens, PeakContextTokens, Compactions];
    let first = format!("change from {}", caption(winner.name()));
    document.table(std::iter::once(first).chain(headers), metrics.map(row));
    if ranking.sessions > 1 {
        document.note(MARGIN_NOTE);
    }
}

/// An option's name, and whether it is the best or its figures are partly assumed.
pub fn label(ranking: &Ranking, place: usize) -> String {
    let option = &ranking.options[place];
    let is_best = ranking.loss_against_present().is_none()
        && ranking.judgement.runner_up.is_some()
        && !ranking.is_tie()
        && ranking.judgement.equals.contains(&place);
    let remarks = [is_best.then_some("best"), option.info.assumes_a_route.then_some("partly assumed")];
    match Vec::from_iter(remarks.into_iter().flatten()).join(", ") {
        remarks if remarks.is_empty() => caption(option.name()),
        remarks => format!("{} ({remarks})", caption(option.name())),
    }
}

/// Changes are from the option at `base`.
pub fn add_options(document: &mut Document, ranking: &Ranking, base: usize) {
    let row = |(place, option): (usize, &OptionResult)| {
        let figure = |text: String| if option.has_figures { text } else { NO_FIGURE.into() };
        let range = ranking.range_of_change(place, base).filter(|_| place != base && !ranking.trials.is_empty());
        let figures = [
            tokens(option.info.startup_tokens as f64),
            figure(number(option.mean(Metric::Requests))),
            figure(seconds(option.mean(Metric::Seconds))),
            figure(usd(option.mean(Metric::CostUsd))),
            ranking
                .change(place, base)
                .filter(|_| place != base)
                .map_or_else(String::new, |change| signed(change, percent)),
            range.map_or_else(String::new, range_of_change),
        ];
        let name = marked(label(ranking, place), option);
        let is_marked = name != label(ranking, place);
        let name = if is_marked { TableCell { text: name, ..status_cell(option) } } else { name.into() };
        Vec::from_iter([name].into_iter().chain(figures.map(TableCell::from)))
    };
    document.grid(TextTable::new(
        ["option", ">startup", ">trips", ">time", ">cost", ">change", ">range"],
        ranking.options.iter().enumerate().map(row),
    ));
}

pub fn add_note_on_options(document: &mut Document, ranking: &Ranking) {
    document.note(format!(
        "These are means of a session, at list prices. Startup is in tokens, and trips are round trips. The change in \
         cost is from {}, and its range is over what the scenario leaves unstated.",
        quoted(ranking.options[ranking.base()].name())
    ));
}

fn add_differences_from_first(document: &mut Document, ranking: &Ranking) {
    let metrics = [Metric::CostUsd, Metric::Requests, Metric::Compactions];
    let row = |option: &OptionResult| {
        let versus_first = option.versus_first.as_ref()?;
        let cells = metrics.map(|metric| difference(versus_first[&metric], metric));
        Some(std::iter::once(marked(caption(option.name()), option)).chain(cells).collect())
    };
    let headers = metrics.map(|metric| format!(">{}", metric_label(metric)));
    let rows: Vec<Vec<String>> = ranking.options.iter().skip(1).filter_map(row).collect();
    let has_margins = !rows.is_empty() && ranking.sessions > 1;
    document.table(std::iter::once("change from the first".to_owned()).chain(headers), rows);
    if has_margins {
        document.note(MARGIN_NOTE);
    }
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
