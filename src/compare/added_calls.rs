//! The part of a change in cost that comes from `callsPerSession`, which is the user's guess.

use std::collections::BTreeMap;

use super::metric::Metric;
use super::options::{OptionSet, ResolvedOption};
use super::runs::{Runs, pick};
use super::sample::Sample;
use super::sessions::Sessions;
use crate::error::Result;
use crate::scenario::Patch;
use crate::workload::replay::Guess;

/// By option: how much of its difference from the first goes away when neither makes those calls. It is zero for an
/// option that makes the same calls as the first, so most comparisons run nothing here.
pub fn cost_by_option(options: &OptionSet, runs: &Runs) -> Result<Vec<f64>> {
    let mut usd = vec![0.0; options.all.len()];
    let calls_otherwise = |option: &usize| rates(&options.all[*option]) != rates(options.first());
    let calling: Vec<usize> = (1..runs.shown()).filter(calls_otherwise).collect();
    if calling.is_empty() {
        return Ok(usd);
    }
    let places = [&[0], &calling[..], &[0, 0]].concat();
    let without_calls = OptionSet { all: pick(&options.all, &places), ..options.clone() }.remade(|setup| {
        let called = setup.scenario.servers.iter().filter(|server| server.calls_per_session > 0.0);
        let patch: Patch =
            called.map(|server| Patch::setting(&["servers", &server.name, "callsPerSession"], 0)).collect();
        if patch.is_empty() { Ok(setup.clone()) } else { setup.patched(&patch, Guess::Likeliest) }
    })?;
    let carrying = Sessions::new(&without_calls)?.run(Sample::All, &());
    for (place, &option) in (1..).zip(&calling) {
        usd[option] =
            runs.difference(option, 0, Metric::CostUsd).mean - carrying.difference(place, 0, Metric::CostUsd).mean;
    }
    Ok(usd)
}

fn rates(option: &ResolvedOption) -> BTreeMap<&str, f64> {
    let called = option.scenario().servers.iter().filter(|server| server.calls_per_session > 0.0);
    called.map(|server| (&*server.name, server.calls_per_session)).collect()
}
