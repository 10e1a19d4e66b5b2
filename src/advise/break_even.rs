//! For short runs, the answer turns on how long they are and how often they come. This finds where it turns.

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::bisect::least_that;
use crate::claude_code::client::{Decision, Entrypoint, Mode};
use crate::compare::{Metric, OptionSet, Results, Sample, Status, Study, Variation};
use crate::error::Result;
use crate::scenario::Patch;
use crate::units::{number, quantity};
use crate::workload::DEFAULT_SESSIONS;

/// A run that calls a tool takes two requests at least.
const FEWEST_REQUESTS: u32 = 2;
/// The longest published run with search off had 28 requests, so the tables say nothing of much longer ones.
const MOST_REQUESTS: u32 = 30;
const SESSIONS_FOR_EACH_LENGTH: u32 = 400;
/// After four hours nearly every run starts cold, whatever the cache's lifetime.
const LONGEST_GAP_MINUTES: u64 = 256;
/// The places of the two modes among the options that are tried. The present setup comes before them.
const OFF_AND_ON: [usize; 2] = [1, 2];

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BreakEven {
    /// The shortest and the longest run for which search is cheaper, of those up to 30 requests. A long run needs ever
    /// more tools, and each search for one reads its whole context again.
    pub from_requests: Option<u32>,
    pub to_requests: Option<u32>,
    /// The mean length of the scenario's own runs, with search off.
    pub mean_requests: f64,
    /// Search is cheaper for those runs from this mean time between them, as more then start cold. None if it is
    /// cheaper already or never, or if the scenario's runs do not come at random times.
    pub minutes_between_runs: Option<u64>,
}

/// None unless the sessions are short, generated runs of `claude -p` that work with search off and with it on.
pub fn break_even(options: &OptionSet) -> Result<Option<BreakEven>> {
    let (first, workload) = (options.first(), &options.first().scenario().workload);
    let is_short = workload.is_generated() && first.sized().client.entrypoint == Entrypoint::Headless;
    if !is_short || first.sized().startup(Mode::True).decision() != Decision::Deferred {
        return Ok(None);
    }
    let modes = options.varied(first, vec![Variation::Mode(Mode::False), Variation::Mode(Mode::True)])?;
    let run = |keys: serde_json::Value| {
        let patch = Patch::of(&json!({ "workload": keys }));
        let study = Study { teams: vec![modes.changed(|scenario| scenario.patched(&patch))?] };
        Ok(Results::run(study, Sample::All, Metric::CostUsd, &())?.only(&OFF_AND_ON))
    };
    let search_wins = |keys| run(keys).map(|results: Results| results.judge(None).winner == Some(1));

    let usual = run(json!({ "sessions": DEFAULT_SESSIONS }))?;
    let (judgement, mean_requests) = (usual.judge(None), usual.runs[0].mean(0, Metric::Requests));
    if judgement.statuses.iter().any(|status| *status != Status::Works) || mean_requests > MOST_REQUESTS.into() {
        return Ok(None);
    }
    let of_length = |requests: u32| {
        let sessions = SESSIONS_FOR_EACH_LENGTH;
        let keys =
            json!({ "prompts": 1, "requestsPerPrompt": requests, "requestsPerSession": null, "sessions": sessions });
        search_wins(keys).map(|wins| wins.then_some(requests)).transpose()
    };
    let paying: Vec<u32> =
        (FEWEST_REQUESTS..=MOST_REQUESTS).into_par_iter().filter_map(of_length).collect::<Result<_>>()?;
    let of_gap =
        |minutes: u64| search_wins(json!({ "runsPerHour": 60.0 / minutes as f64, "sessions": DEFAULT_SESSIONS }));
    let gap_could_turn_it =
        judgement.winner == Some(0) && workload.warm_start.is_none() && workload.idle_seconds.is_none();
    let least_gap = gap_could_turn_it.then(|| least_that(0, LONGEST_GAP_MINUTES + 1, of_gap)).transpose()?;
    Ok(Some(BreakEven {
        from_requests: paying.first().copied(),
        to_requests: paying.last().copied(),
        mean_requests,
        minutes_between_runs: least_gap.filter(|&minutes| minutes <= LONGEST_GAP_MINUTES),
    }))
}

impl fmt::Display for BreakEven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = format!("and these have {} on average", number((self.mean_requests * 10.0).round() / 10.0));
        match self.from_requests.zip(self.to_requests) {
            Some((FEWEST_REQUESTS, MOST_REQUESTS)) => f.write_str("Search pays however short a run is.")?,
            Some((from, MOST_REQUESTS)) => write!(f, "Search pays from {from} requests a run, {own}.")?,
            Some((from, to)) if from == to => write!(f, "Search pays only at {from} requests a run, {own}.")?,
            Some((from, to)) => write!(f, "Search pays from {from} to {to} requests a run, {own}.")?,
            None => write!(f, "Search pays at no length up to {MOST_REQUESTS} requests a run.")?,
        }
        let Some(minutes) = self.minutes_between_runs else { return Ok(()) };
        let gap = quantity(minutes as usize, "minute");
        write!(
            f,
            " At their length it pays if runs come {gap} or more apart on average, as more then start with an empty cache."
        )
    }
}
