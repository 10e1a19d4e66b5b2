use super::{add_basis, compare_charts, decision_words, diff, metric_format, metric_label};
use crate::analysis::compare::{Comparison, ModeResult, Ranking};
use crate::analysis::runs::Metric;
use crate::report::document::{Document, Tone};
use crate::scenario::format::WorkloadPreset;
use crate::units::{grouped, percent, signed, tokens, usd};

/// With more modes than this, those that behave alike share a column.
const MOST_COLUMNS: usize = 3;

/// `under_presets` may be empty.
pub fn compare(comparison: &Comparison, under_presets: &[(WorkloadPreset, Ranking)]) -> Document {
    let ranking = &comparison.ranking;
    let mut document = Document::new(format!("Tool search: {}", comparison.inputs.scenario), &comparison.warnings);
    document.lead(if ranking.winner.is_some() { Tone::Plain } else { Tone::Bad }, &ranking.verdict);
    if let Some(change) = &comparison.change {
        diff::add_before_and_after(&mut document, change);
    }
    compare_charts::all(comparison).into_iter().for_each(|chart| document.chart(chart));
    add_ranking(&mut document, ranking);
    if !under_presets.is_empty() {
        add_robustness(&mut document, ranking, under_presets);
    }
    add_basis(&mut document, &comparison.inputs);
    document
}

pub fn add_ranking(document: &mut Document, ranking: &Ranking) {
    let merged = ranking.modes.len() > MOST_COLUMNS;
    let shown: Vec<&ModeResult> = ranking.modes.iter().filter(|result| !merged || result.same_as.is_none()).collect();
    let header = |result: &ModeResult| match ranking.with_twins(result.mode) {
        twins if merged && twins.len() > 2 => format!(">{} and {} more", twins[0], twins.len() - 1),
        twins if merged => format!(">{}", twins.join(", ")),
        _ => format!(">{}", result.mode),
    };
    let row = |label: &str, cell: &dyn Fn(&ModeResult) -> String| {
        std::iter::once(label.to_owned()).chain(shown.iter().map(|result| cell(result))).collect::<Vec<_>>()
    };
    let if_finished = |label: &str, cell: &dyn Fn(&ModeResult) -> String| {
        row(label, &|result| if result.has_figures() { cell(result) } else { "-".into() })
    };

    let mut rows = vec![
        row("decision", &|r| decision_words(r.decision).into()),
        row("startup context", &|r| tokens(r.startup_tokens as f64)),
    ];
    rows.extend(Metric::ALL.map(|metric| {
        let format = metric_format(metric);
        if_finished(metric_label(metric), &|r| {
            format!("{} ({})", format(r.metrics[&metric].mean), format(r.metrics[&metric].p95))
        })
    }));
    rows.push(if_finished("cost: cache reads", &|r| usd(r.cost_parts_usd.cache_read)));
    rows.push(if_finished("cost: cache writes", &|r| usd(r.cost_parts_usd.cache_write)));
    if shown.iter().any(|r| r.cost_parts_usd.input > 0.0) {
        rows.push(if_finished("cost: uncached", &|r| usd(r.cost_parts_usd.input)));
    }
    rows.push(if_finished("cost: output", &|r| usd(r.cost_parts_usd.output)));
    rows.push(if_finished("over 30 tools", &|r| percent(r.share_over_30_tools)));
    rows.push(if_finished("over 50 tools", &|r| percent(r.share_over_50_tools)));
    let any_unfinished = shown.iter().any(|r| r.outcomes.unfinished() > 0);
    if any_unfinished {
        rows.push(row("completed", &|r| grouped(r.outcomes.completed as u64)));
        rows.push(row("overflow", &|r| grouped(r.outcomes.overflow as u64)));
        rows.push(row("thrash", &|r| grouped(r.outcomes.thrash as u64)));
        rows.push(row("failed", &|r| grouped(r.outcomes.failed as u64)));
    }
    document.table(std::iter::once("mean (p95)".to_owned()).chain(shown.iter().map(|result| header(result))), rows);
    let redone = if any_unfinished {
        " A mode in which over 5% of sessions stop gets no figures. A session that stops is also charged for being done again in a mode that finishes it."
    } else {
        ""
    };
    document.note(format!(
        "Per session. \"Over 30 tools\" is the share of requests that carry more MCP tools than that.{redone}"
    ));
    add_differences(document, ranking);
}

fn add_differences(document: &mut Document, ranking: &Ranking) {
    let Some(winner) = ranking.winner else { return };
    let others: Vec<&ModeResult> =
        ranking.distinct().filter(|result| result.mode != winner && result.has_figures()).collect();
    let row = |metric: Metric| {
        let cell = |result: &&ModeResult| {
            let (gap, format) = (result.versus_winner[&metric], metric_format(metric));
            let margin = if gap.margin() > 0.0 { format!(" ± {}", format(gap.margin())) } else { String::new() };
            format!(
                "{}{}{margin}",
                if gap.includes_zero() && gap.margin() > 0.0 { "(tie) " } else { "" },
                signed(gap.mean, format)
            )
        };
        std::iter::once(metric_label(metric).to_owned()).chain(others.iter().map(cell)).collect()
    };
    if !others.is_empty() {
        let headers = others.iter().map(|result| format!(">{} less {winner}", result.mode));
        let metrics = [
            Metric::CostUsd,
            Metric::Requests,
            Metric::Seconds,
            Metric::InputTokens,
            Metric::PeakContextTokens,
            Metric::Compactions,
        ];
        document.table(std::iter::once("paired, 95% interval".to_owned()).chain(headers), metrics.map(row));
    }
}

fn add_robustness(document: &mut Document, ranking: &Ranking, under_presets: &[(WorkloadPreset, Ranking)]) {
    let agrees = |other: &Ranking| {
        other.winner.is_some()
            && other.result(ranking.winner).is_some_and(|result| result.same_as.or(Some(result.mode)) == other.winner)
    };
    let holding = under_presets.iter().filter(|(_, other)| agrees(other)).count();
    document.heading("Under other workloads");
    if let Some(winner) = ranking.winner {
        document.text(format!(
            "{winner} is the cheapest under {holding} of the {} measured workload presets.",
            under_presets.len()
        ));
    }
    let row =
        |(preset, other): &(WorkloadPreset, Ranking)| [vec![preset.name().to_owned()], winner_cells(other)].concat();
    document.table(["workload", "cheapest", ">cost", ">saves"], under_presets.iter().map(row));
}

/// The winner, its cost, and its lead over the runner-up.
pub fn winner_cells(ranking: &Ranking) -> Vec<String> {
    let Some(winner) = ranking.result(ranking.winner) else {
        return vec!["none finishes".into(), "-".into(), "-".into()];
    };
    vec![
        ranking.with_twins(winner.mode).join(", "),
        if winner.has_figures() { usd(winner.mean(Metric::CostUsd)) } else { "-".into() },
        lead(ranking),
    ]
}

pub fn lead(ranking: &Ranking) -> String {
    match (ranking.result(ranking.winner), ranking.result(ranking.runner_up)) {
        (None, _) => "-".into(),
        (Some(winner), Some(other)) if other.outcomes.completed < winner.outcomes.completed => {
            format!("{} stops", other.mode)
        }
        (_, Some(other)) if !ranking.tie => {
            percent(other.versus_winner[&Metric::CostUsd].mean / other.mean(Metric::CostUsd))
        }
        _ => "tie".into(),
    }
}
