//! The generator's tables and rates, measured over all the sessions together.

use foldhash::HashSet;

use crate::claude_code::client::split_name;
use crate::claude_code::transcript::{Call, Recording, Turn};
use crate::scenario::values::Table;
use crate::scenario::{Real, WorkloadSection};
use crate::tokens::Generation;

/// Values in a fitted table. Each is the mean of an equal slice, which keeps the overall mean.
const BINS: usize = 100;
/// A rate from fewer cases than this is left to the preset.
const FEWEST_CASES: u32 = 10;

#[derive(Default)]
struct Rate {
    hits: u32,
    cases: u32,
}

#[derive(Default)]
struct Samples {
    calls_per_request: Vec<f64>,
    prompt_tokens: Vec<f64>,
    output_tokens: Vec<f64>,
    builtin_result_tokens: Vec<f64>,
    mcp_result_tokens: Vec<f64>,
    pause_seconds: Vec<f64>,
    mcp_first: Rate,
    mcp_after_builtin: Rate,
    mcp_after_mcp: Rate,
    same_tool: Rate,
    same_server: Rate,
    used_before: Rate,
    select: Rate,
    builtin_search: Rate,
}

pub fn measure<'r>(sessions: impl Iterator<Item = &'r Recording>) -> WorkloadSection {
    let mut samples = Samples::default();
    for recording in sessions {
        samples.add_turns(recording);
        samples.add_calls(recording);
    }
    WorkloadSection {
        token_generation: Some(Generation::V3),
        calls_per_request: table(samples.calls_per_request),
        prompt_tokens: table(samples.prompt_tokens),
        output_tokens: table(samples.output_tokens),
        builtin_result_tokens: table(samples.builtin_result_tokens),
        mcp_result_tokens: table(samples.mcp_result_tokens),
        pause_seconds: table(samples.pause_seconds),
        mcp_first: samples.mcp_first.out_of(),
        mcp_after_builtin: samples.mcp_after_builtin.out_of(),
        mcp_after_mcp: samples.mcp_after_mcp.out_of(),
        same_tool: samples.same_tool.out_of(),
        same_server: samples.same_server.out_of(),
        tool_used_before: samples.used_before.out_of(),
        select_share: samples.select.out_of(),
        builtin_searches_per_100_requests: samples.builtin_search.out_of(),
        ..WorkloadSection::default()
    }
}

impl Samples {
    fn add_turns(&mut self, recording: &Recording) {
        let had_search = recording.had_search_on();
        let called: HashSet<&str> = recording.calls().map(|call| &*call.tool).collect();
        // The engine adds the searches that load nothing of use.
        let loads_a_builtin =
            |turn: &Turn| turn.loaded().any(|tool| split_name(tool).is_none() && called.contains(&**tool));
        let mut last_reply = None;
        for (place, turn) in recording.turns.iter().enumerate() {
            // A sketch has the size of the first prompt.
            if let Some(chars) = turn.before.prompt_chars.filter(|_| place > 0) {
                self.prompt_tokens.push(tokens(chars));
                self.pause_seconds.extend(turn.started.zip(last_reply).map(|(start, end): (f64, f64)| start - end));
            }
            last_reply = turn.ended;
            if had_search {
                self.builtin_search.count(loads_a_builtin(turn));
            }
            if !turn.only_searches() {
                self.output_tokens.extend(turn.output_is_final.then_some(turn.usage.output as f64));
                let calls = turn.calls.iter().filter(|call| !call.is_search()).count();
                self.calls_per_request.extend((calls > 0).then_some(calls as f64));
            }
        }
    }

    fn add_calls(&mut self, recording: &Recording) {
        let server = |call: &'_ Call| split_name(&call.tool).map(|(server, _)| server.to_owned());
        let (mut last, mut last_mcp): (Option<&Call>, Option<&Call>) = (None, None);
        let mut used = HashSet::default();
        for call in recording.calls() {
            if call.is_search() {
                if call.loaded.iter().any(|tool| split_name(tool).is_some()) {
                    self.select.count(call.is_select);
                }
                continue;
            }
            let sizes = if call.is_mcp() { &mut self.mcp_result_tokens } else { &mut self.builtin_result_tokens };
            sizes.extend(call.result_chars.map(tokens));
            let rate = match last.replace(call) {
                None => &mut self.mcp_first,
                Some(last) if last.is_mcp() => &mut self.mcp_after_mcp,
                Some(_) => &mut self.mcp_after_builtin,
            };
            rate.count(call.is_mcp());
            if call.is_mcp() {
                let used_before = !used.insert(&call.tool);
                if let Some(last) = last_mcp.replace(call) {
                    self.same_tool.count(last.tool == call.tool);
                    self.same_server.count(server(last) == server(call));
                    self.used_before.count(used_before);
                }
            }
        }
    }
}

impl Rate {
    fn count(&mut self, hit: bool) {
        self.hits += u32::from(hit);
        self.cases += 1;
    }

    /// The hits in `WHOLE` cases.
    fn out_of<const WHOLE: u32>(&self) -> Option<Real<WHOLE>> {
        let rate = f64::from(WHOLE) * f64::from(self.hits) / f64::from(self.cases);
        (self.cases >= FEWEST_CASES).then(|| Real((rate * 1e4).round() / 1e4))
    }
}

fn tokens(chars: u32) -> f64 {
    f64::from(chars) / Generation::V3.chars_per_token()
}

fn table<const MAX: u32>(mut values: Vec<f64>) -> Option<Table<MAX>> {
    values.sort_by(f64::total_cmp);
    let bins = BINS.min(values.len());
    let mean = |bin: usize| {
        // Slices are measured in `bins`ths of a value, so that each weighs exactly the same.
        let (start, end) = (bin * values.len(), (bin + 1) * values.len());
        let share = |i: usize| (end.min((i + 1) * bins) - start.max(i * bins)) as f64 / values.len() as f64;
        let mean: f64 = (start / bins..end.div_ceil(bins)).map(|i| values[i] * share(i)).sum();
        (mean * 100.0).round() / 100.0
    };
    (bins > 0).then(|| Table::of((0..bins).map(mean)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_the_mean_of_a_long_tail() {
        let mut values = vec![1.0; 149];
        values.push(1501.0);
        let table = table::<10_000>(values).unwrap();
        assert_eq!(table.0.iter().map(|value| value.0).sum::<f64>() / 100.0, 11.0);
    }
}
