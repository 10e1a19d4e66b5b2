//! For short runs, the answer turns on how long they are and how often they come. This finds where it turns.

use std::fmt;

use serde::Serialize;
use serde_json::json;

use crate::claude_code::client::{Decision, Entrypoint, Mode};
use crate::compare::{Metric, OptionSet, Results, Sample, Status, Study, Variation};
use crate::error::Result;
use crate::scenario::Patch;
use crate::units::{number, quantity};

/// A run that calls a tool takes two requests at least.
const FEWEST_REQUESTS: u32 = 2;
const MOST_REQUESTS: u32 = 128;
/// After four hours nearly every run starts cold, whatever the cache's lifetime.
const LONGEST_GAP_MINUTES: u32 = 256;
/// The places of the two modes among the options that are tried. The present setup comes before them.
const OFF_AND_ON: [usize; 2] = [1, 2];

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BreakEven {
    /// The shortest run for which search is cheaper. None if it is not, up to 128 requests.
    pub requests: Option<u32>,
    /// The mean length of the scenario's own runs, with search off.
    pub mean_requests: f64,
    /// Search is cheaper for those runs from this mean time between them, as more then start cold. None if that does
    /// not turn the answer, or the scenario has every run start alike.
    pub minutes_between_runs: Option<u32>,
}

/// None unless the sessions are generated runs of `claude -p` that work with search off and with it on.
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

    let usual = run(json!({}))?;
    if usual.judge(None).statuses.iter().any(|status| *status != Status::Works) {
        return Ok(None);
    }
    let of_length = |requests: u32| {
        search_wins(json!({ "prompts": 1, "requestsPerPrompt": requests, "requestsPerSession": null, "sessions": 400 }))
    };
    let of_gap = |minutes: u32| search_wins(json!({ "runsPerHour": 60.0 / f64::from(minutes) }));
    let gap = if workload.warm_start.is_none() { least_that(1, LONGEST_GAP_MINUTES, of_gap)? } else { None };
    Ok(Some(BreakEven {
        requests: least_that(FEWEST_REQUESTS, MOST_REQUESTS, of_length)?,
        mean_requests: usual.runs[0].mean(0, Metric::Requests),
        minutes_between_runs: gap.filter(|minutes| *minutes > 1 || usual.judge(None).winner == Some(0)),
    }))
}

/// The least value that holds, if all above it do. Small values are the quickest to run, so it doubles and then bisects.
fn least_that(least: u32, most: u32, holds: impl Fn(u32) -> Result<bool>) -> Result<Option<u32>> {
    let (mut fails, mut next) = (least - 1, least);
    while !holds(next)? {
        if next == most {
            return Ok(None);
        }
        (fails, next) = (next, (2 * next).min(most));
    }
    while next - fails > 1 {
        let middle = fails.midpoint(next);
        if holds(middle)? { next = middle } else { fails = middle }
    }
    Ok(Some(next))
}

impl fmt::Display for BreakEven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = number((self.mean_requests * 10.0).round() / 10.0);
        match self.requests {
            Some(FEWEST_REQUESTS) => f.write_str("Search pays however short a run is.")?,
            Some(requests) => {
                write!(f, "Search pays from {requests} requests a run, and these have {mean} on average.")?
            }
            None => write!(f, "Search does not pay even at {MOST_REQUESTS} requests a run.")?,
        }
        let Some(minutes) = self.minutes_between_runs else { return Ok(()) };
        let gap = quantity(minutes as usize, "minute");
        write!(f, " At their length it pays if runs come {gap} or more apart on average, as more then start cold.")
    }
}
