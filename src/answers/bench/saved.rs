//! Saved runs, reduced to their figures.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::claude_code::transcript::{Doubt, PriceList, Recording};

/// All that a folder of runs holds.
#[derive(Debug, Clone, Default)]
pub struct Saved {
    pub runs: Vec<SavedRun>,
    /// Attempts that were interrupted, stopped at their start, or cut by the limit.
    pub abandoned: Vec<MeasuredRun>,
    /// Each option's prediction, in the order of the series.
    pub predictions: IndexMap<String, Option<Prediction>>,
}

#[derive(Debug, Clone, Default)]
pub struct SavedRun {
    pub option: String,
    pub task: String,
    /// The stem of its file.
    pub round: String,
    pub measured: MeasuredRun,
    /// What the task's check said, if it has one.
    pub judged: Option<bool>,
    pub timed_out: bool,
}

#[derive(Debug, Clone, Default)]
pub struct MeasuredRun {
    /// Whether it has its last line. Without that, its output is not counted.
    pub finished: bool,
    /// Whether that line reports no error.
    pub ended_well: bool,
    pub hit_spending_limit: bool,
    /// At list prices, with its subagents.
    pub cost_usd: f64,
    /// What counts against the limit: that cost, or the client's own estimate if it is higher.
    pub spent_usd: f64,
    /// These three are of the main conversation.
    pub requests: usize,
    pub searches: usize,
    pub input_tokens: u64,
    pub seconds: Option<f64>,
    pub denied_calls: usize,
    pub model: Option<String>,
    pub release: Option<String>,
    pub doubt: Option<Doubt>,
}

/// The means of the scenario's simulated sessions under one option.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prediction {
    pub cost_usd: f64,
    pub requests: f64,
    pub seconds: f64,
}

/// A figure of a run, or None if this run has no say in it.
pub type Figure = fn(&SavedRun) -> Option<f64>;

pub const COST: Figure = |run| run.finished().map(|measured| measured.cost_usd);
pub const REQUESTS: Figure = |run| run.finished().map(|measured| measured.requests as f64);
pub const SEARCHES: Figure = |run| run.finished().map(|measured| measured.searches as f64);
pub const INPUT_TOKENS: Figure = |run| run.finished().map(|measured| measured.input_tokens as f64);
pub const SECONDS: Figure = |run| run.finished()?.seconds;
pub const SUCCESS: Figure = |run| Some(f64::from(run.succeeded()));

pub fn mean(runs: &[&SavedRun], figure: Figure) -> Option<f64> {
    let values: Vec<f64> = runs.iter().filter_map(|run| figure(run)).collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

impl Saved {
    pub fn spent_usd(&self) -> f64 {
        let attempts = self.runs.iter().map(|run| &run.measured).chain(&self.abandoned);
        attempts.fold(0.0, |usd, attempt| usd + attempt.spent_usd)
    }

    /// The mean cost of an option's finished runs.
    pub fn mean_usd(&self, option: &str) -> Option<f64> {
        mean(&self.runs.iter().filter(|run| run.option == option).collect::<Vec<_>>(), COST)
    }
}

impl SavedRun {
    pub fn finished(&self) -> Option<&MeasuredRun> {
        self.measured.finished.then_some(&self.measured)
    }

    pub fn succeeded(&self) -> bool {
        self.judged.unwrap_or(self.measured.ended_well)
    }
}

impl MeasuredRun {
    pub fn of(stream: &Recording, prices: &PriceList) -> Self {
        let ending = stream.run.as_ref().and_then(|run| run.ending.as_ref());
        let cost_usd = prices.session_usd(stream);
        Self {
            finished: ending.is_some(),
            ended_well: ending.is_some_and(|ending| ending.is_success()),
            hit_spending_limit: ending.is_some_and(|ending| ending.subtype == "error_max_budget_usd"),
            cost_usd,
            spent_usd: cost_usd.max(ending.and_then(|ending| ending.total_cost_usd).unwrap_or(0.0)),
            requests: stream.turns.len(),
            searches: stream.calls().filter(|call| call.is_search()).count(),
            input_tokens: stream.turns.iter().map(|turn| turn.usage.input()).sum(),
            seconds: ending.and_then(|ending| ending.duration_ms).map(|milliseconds| milliseconds / 1000.0),
            denied_calls: ending.map_or(0, |ending| ending.permission_denials.len()),
            model: stream.turns.first().map(|turn| turn.model.to_string()),
            release: stream.version().map(|version| version.to_string()),
            doubt: stream.run.as_ref().and_then(|run| run.doubt),
        }
    }
}
