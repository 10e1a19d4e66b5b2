//! What a run gives: each request as it was sent, and the totals of the session.

use serde::Serialize;

use super::source::{BySource, CostSource};
use crate::claude_code::client::{Prices, Usage};

/// Selection accuracy is said to drop once more tools than these are loaded.
pub const TOOL_MARKS: [u64; 2] = [30, 50];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Completed,
    /// The context does not fit at the start, or after compacting.
    Overflow,
    /// Compaction frees too little, and the client gives up.
    Thrash,
    /// A request is rejected.
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RequestKind {
    Search,
    Call,
    Reply,
    Compaction,
}

/// One request to the model.
#[derive(Debug, Clone, Copy)]
pub struct Sent {
    pub kind: RequestKind,
    pub usage: Usage,
    pub usd: f64,
    pub seconds: f64,
    /// A search for a tool that a compaction had dropped.
    pub rediscovery: bool,
    /// A later pass of the request before it.
    pub continuation: bool,
    /// The agent that sent it, if not the session itself.
    pub agent: Option<usize>,
}

/// A session's totals, its subagents' included.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Summary {
    pub outcome: Outcome,
    pub requests: u32,
    pub searches: u32,
    pub rediscoveries: u32,
    pub compactions: u32,
    /// Whether the model read again after a compaction, and whether it read a result that had gone to a file.
    pub has_reread: bool,
    pub has_read_files: bool,
    /// Requests that carried more MCP tools than each of [`TOOL_MARKS`].
    pub over_marks: [u32; 2],
    /// The largest context of the session itself, not of its subagents.
    pub peak_context: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: Prices,
    /// The same dollars, by what they paid for.
    pub usd_by_source: BySource<f32>,
    /// The time spent waiting for the client, the model and tools, so without the user's pauses.
    pub seconds: f64,
}

impl Summary {
    /// Adds what a transcript shows of requests that tools made on the side, which the engine does not send.
    pub fn add_side_requests(&mut self, usd: &Prices) {
        self.usd.add(usd, 1.0);
        self.usd_by_source[CostSource::Results] += usd.sum() as f32;
    }

    /// Adds the totals of a subagent that was run by itself.
    pub fn add_subagent(&mut self, subagent: &Self) {
        if self.outcome == Outcome::Completed {
            self.outcome = subagent.outcome;
        }
        self.requests += subagent.requests;
        self.searches += subagent.searches;
        self.rediscoveries += subagent.rediscoveries;
        self.compactions += subagent.compactions;
        self.has_reread |= subagent.has_reread;
        self.has_read_files |= subagent.has_read_files;
        for (count, more) in self.over_marks.iter_mut().zip(subagent.over_marks) {
            *count += more;
        }
        self.input_tokens += subagent.input_tokens;
        self.output_tokens += subagent.output_tokens;
        self.usd.add(&subagent.usd, 1.0);
        self.usd_by_source = BySource::from_fn(|source| self.usd_by_source[source] + subagent.usd_by_source[source]);
        self.seconds += subagent.seconds;
    }
}
