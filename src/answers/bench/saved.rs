//! Saved runs, reduced to their figures.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::claude_code::transcript::{Doubt, PriceList, Recording, Turn};

/// All that a folder of runs holds.
#[derive(Debug, Clone, Default)]
pub struct Saved {
    pub runs: Vec<SavedRun>,
    /// Attempts that were interrupted, stopped at their start, cut by the limit, or ended by an outage.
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
    /// Set where the API or the account ended it.
    pub outage: Option<String>,
    /// At list prices, with its subagents.
    pub cost_usd: f64,
    /// What counts against the limit: that cost, or the client's own estimate if it is higher. Without totals, it also
    /// has an estimate for the output, and `in_flight_usd`.
    pub spent_usd: f64,
    /// For the request that may have been under way when the run was cut off, and that no line shows.
    pub in_flight_usd: f64,
    /// Whether a classifier could approve its calls.
    pub had_auto_permissions: bool,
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

    /// What an option's next run will probably take of the limit. Until it has runs, those that others did not finish
    /// are the warning.
    pub fn likely_usd(&self, option: &str) -> f64 {
        let mean_where = |holds: &dyn Fn(&&SavedRun) -> bool| {
            mean(&Vec::from_iter(self.runs.iter().filter(holds)), |run| Some(run.measured.spent_usd))
        };
        mean_where(&|run| run.option == option).or_else(|| mean_where(&|run| run.finished().is_none())).unwrap_or(0.0)
    }

    /// The mean cost of an option's finished runs.
    pub fn mean_usd(&self, option: &str) -> Option<f64> {
        mean(&self.runs.iter().filter(|run| run.option == option).collect::<Vec<_>>(), COST)
    }
}

impl SavedRun {
    /// An interrupted run still prints its totals, but has not done its work.
    pub fn finished(&self) -> Option<&MeasuredRun> {
        (self.measured.finished && (!self.timed_out || self.succeeded())).then_some(&self.measured)
    }

    pub fn succeeded(&self) -> bool {
        self.judged.unwrap_or(self.measured.ended_well)
    }
}

impl MeasuredRun {
    pub fn of(stream: &Recording, prices: &PriceList) -> Self {
        let ending = stream.run.as_ref().and_then(|run| run.ending.as_ref());
        let cost_usd = prices.session_usd(stream);
        // A run can go on after its totals, and a crash can zero them.
        let is_cut_off =
            ending.is_none() || stream.run.as_ref().is_some_and(|run| stream.turns.len() > run.requests_in_totals);
        let lacks_totals = is_cut_off || ending.is_some_and(|ending| ending.total_cost_usd == Some(0.0));
        let unshown_usd = if lacks_totals { unshown_output_usd(stream, prices) } else { 0.0 };
        let last = stream.turns.last().filter(|_| is_cut_off);
        let in_flight_usd = last.map_or(0.0, |turn| prices.bill(turn).rates.cache_read * turn.last_context() as f64);
        let launch = stream.run.as_ref().and_then(|run| run.launch.as_ref());
        Self {
            finished: ending.is_some(),
            ended_well: ending.is_some_and(|ending| ending.is_success()),
            hit_spending_limit: ending.is_some_and(|ending| ending.hit_spending_limit()),
            outage: None,
            cost_usd,
            in_flight_usd,
            had_auto_permissions: launch.is_some_and(|launch| launch.permission_mode.as_deref() == Some("auto")),
            spent_usd: (cost_usd + unshown_usd + in_flight_usd)
                .max(ending.and_then(|ending| ending.total_cost_usd).unwrap_or(0.0)),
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

/// Until the totals come, a stream's counts of output are placeholders, so the length of each reply has to stand in.
fn unshown_output_usd(stream: &Recording, prices: &PriceList) -> f64 {
    let usd = |turn: &Turn| {
        let tokens = f64::from(turn.reply_bytes) / prices.model(&turn.model).generation.chars_per_token();
        (tokens - turn.usage.output as f64).max(0.0) * prices.bill(turn).rates.output
    };
    stream.conversations().flat_map(|conversation| &conversation.turns).map(usd).sum()
}
