//! What the project's sessions cost, and what each memory file adds to that.

use serde::Serialize;

use crate::advise::Proposal;
use crate::answers::profile::{SetupShares, setup_shares};
use crate::claude_code::client::{MemoryKind, MemoryPart};
use crate::claude_code::transcript::Period;
use crate::compare::{Depth, Metric, Results, Study};
use crate::error::Result;
use crate::progress::Progress;
use crate::sim::CostSource;

use crate::workload::replay::History;

/// Each takes a run of all the sessions. The smaller parts share one, and are priced by their tokens.
const PARTS_RUN_ALONE: usize = 6;

pub struct SetupSpend {
    pub bill: Option<RecordedBill>,
    pub typical_session: Option<TypicalSession>,
    pub memory: Vec<MemoryCost>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBill {
    pub first_day: Option<String>,
    pub last_day: Option<String>,
    /// As `profile` gives it. The next three add up to it.
    pub cost_usd: f64,
    pub mcp_usd: f64,
    pub memory_usd: f64,
    pub rest_usd: f64,
    /// What the same sessions would cost under today's setup, from which every saving is counted.
    pub simulated_usd: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TypicalSession {
    pub cost_usd: f64,
    /// The part of that which pays for carrying the startup context.
    pub startup_usd: f64,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemoryCost {
    #[serde(flatten)]
    pub part: MemoryPart,
    /// Over all recorded sessions, or else in a typical one. None where sessions do not finish.
    pub cost_usd: Option<f64>,
    /// At the pace of the recorded sessions.
    pub monthly_usd: Option<f64>,
}

pub fn of(study: &Study, memory: &[MemoryPart], progress: &dyn Progress) -> Result<SetupSpend> {
    let mut parts = memory.to_vec();
    parts.sort_by_key(|part| std::cmp::Reverse(part.tokens));
    let (large, small) = parts.split_at(PARTS_RUN_ALONE.min(parts.len()));
    let tokens = small.iter().fold(0, |sum: u32, part| sum.saturating_add(part.tokens));
    let rest = (tokens > 0).then(|| MemoryPart { name: String::new(), kind: MemoryKind::Mixed, tokens });
    let proposals = Vec::from_iter(large.iter().chain(&rest).map(Proposal::without));
    let varied = study.varied(|present| Proposal::variations(&proposals, &present.scenario().draft))?;
    let results = Results::of(varied, Depth::AnswerOnly, progress)?;

    let (runs, history) = (&results.runs[0], study.teams[0].first().replayer().map(|replayer| &replayer.history));
    let sessions = history.map_or(1.0, |history| history.sessions().len() as f64);
    let months = history.and_then(|history| history.months());
    let cost = |(place, part): (usize, &MemoryPart)| {
        let share = if place < large.len() { 1.0 } else { f64::from(part.tokens) / f64::from(tokens) };
        let savings = runs.savings_by_session(1 + place.min(large.len()), 0);
        let usd = (savings.iter().sum::<f64>() / savings.len() as f64 * sessions * share).max(0.0);
        let cost_usd = runs.has_figures(0).then_some(usd);
        MemoryCost { part: part.clone(), cost_usd, monthly_usd: cost_usd.zip(months).map(|(usd, months)| usd / months) }
    };
    let session_usd = runs.has_figures(0).then(|| runs.mean(0, Metric::CostUsd));
    let of_source = |source| runs.mean_of(0, |run| run.summary.usd_by_source[source].into());
    let startup_usd = of_source(CostSource::Startup) + of_source(CostSource::Definitions);
    Ok(SetupSpend {
        bill: history.map(|history| bill(history, session_usd.map(|usd| usd * sessions))),
        typical_session: session_usd
            .filter(|_| history.is_none())
            .map(|cost_usd| TypicalSession { cost_usd, startup_usd }),
        memory: parts.iter().enumerate().map(cost).collect(),
    })
}

fn bill(history: &History, simulated_usd: Option<f64>) -> RecordedBill {
    let strays = history.recordings.stray_subagents.iter();
    let cost_usd: f64 = history.sessions().chain(strays).map(|session| history.prices.session_usd(session)).sum();
    let SetupShares { mcp_usd, memory_usd } = setup_shares(history);
    let span = history.span();
    let period = Period::local();
    let day = |time: Option<f64>| period.day(time).map(|day| day.to_string());
    RecordedBill {
        first_day: day(span.map(|span| span.low)),
        last_day: day(span.map(|span| span.high)),
        cost_usd,
        mcp_usd,
        memory_usd,
        rest_usd: cost_usd - mcp_usd - memory_usd,
        simulated_usd,
    }
}
