//! A session as it was recorded, against the same session simulated in its recorded setup.

use serde::Serialize;

use crate::claude_code::client::Mode;
use crate::claude_code::transcript::{PriceList, Recording};
use crate::sim::{self, RequestKind};
use crate::workload::replay::{InferredSession, PatchedConversation, PatchedSession};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedSession {
    pub path: String,
    /// Set for a session from telemetry, whose `path` is only its number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub model: String,
    pub recorded_mode: Mode,
    /// The recorded totals of the main conversation.
    pub recorded: Totals,
    pub simulated: Totals,
    /// The main conversation's cost by the plainest rule: it starts as recorded, and every later request reads
    /// the one before. The simulation is worth as much as it beats this by.
    pub naive_cost_usd: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagents: Option<ReplayedSubagents>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReplayedSubagents {
    pub count: usize,
    pub recorded: Totals,
    pub simulated: Totals,
}

/// Without the requests that summarise, which a transcript does not record.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: usize,
    pub searches: usize,
    pub mcp_calls: usize,
    pub compactions: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub peak_context_tokens: u64,
    pub cost_usd: f64,
}

impl ReplayedSession {
    pub(super) fn new(inferred: &InferredSession, as_recorded: &PatchedSession, prices: &PriceList) -> Self {
        let main = &inferred.main;
        let subagents = (!inferred.subagents.is_empty()).then(|| {
            let recordings = || inferred.subagents.iter().map(|subagent| subagent.recording);
            ReplayedSubagents {
                count: inferred.subagents.len(),
                recorded: Totals::recorded(recordings(), prices),
                simulated: Totals::simulated(&as_recorded.subagents),
            }
        });
        Self {
            path: main.recording.path.display().to_string(),
            team: main.recording.reported.as_ref().map(|reported| reported.team.to_string()),
            model: main.sized.client.model.id.clone(),
            recorded_mode: main.mode,
            recorded: Totals::recorded([main.recording], prices),
            simulated: Totals::simulated([&as_recorded.main]),
            naive_cost_usd: naive_usd(main.recording, prices),
            subagents,
        }
    }

    pub fn cost_error(&self) -> f64 {
        if self.recorded.cost_usd > 0.0 { self.simulated.cost_usd / self.recorded.cost_usd - 1.0 } else { 0.0 }
    }
}

impl Totals {
    fn recorded<'r>(recordings: impl IntoIterator<Item = &'r Recording>, prices: &PriceList) -> Self {
        let mut totals = Self::default();
        for recording in recordings {
            totals.requests += recording.turns.len();
            totals.searches += recording.calls().filter(|call| call.is_search()).count();
            totals.mcp_calls += recording.calls().filter(|call| call.is_mcp()).count();
            totals.compactions += recording.compactions as usize;
            totals.input_tokens += recording.turns.iter().map(|turn| turn.usage.input()).sum::<u64>();
            totals.output_tokens += recording.turns.iter().map(|turn| turn.usage.output).sum::<u64>();
            totals.peak_context_tokens = totals.peak_context_tokens.max(recording.peak_context());
            totals.cost_usd += prices.conversation_usd(recording);
        }
        totals
    }

    fn simulated<'c>(conversations: impl IntoIterator<Item = &'c PatchedConversation>) -> Self {
        let mut totals = Self::default();
        for conversation in conversations {
            let (startup, session) = (conversation.own_startup(), &conversation.session);
            totals.mcp_calls +=
                session.needs.iter().filter(|need| startup.sized.tool(need.tool).server.is_some()).count();
            totals.cost_usd += conversation.side_usd.sum();
            sim::trace(&startup, session, &mut |sent| {
                if sent.kind == RequestKind::Compaction {
                    totals.compactions += 1;
                    return;
                }
                totals.requests += usize::from(!sent.continuation);
                totals.searches += usize::from(sent.kind == RequestKind::Search);
                totals.input_tokens += sent.usage.input();
                totals.output_tokens += sent.usage.output;
                totals.peak_context_tokens = totals.peak_context_tokens.max(sent.usage.input());
                totals.cost_usd += sent.usd;
            });
        }
        totals
    }
}

fn naive_usd(recording: &Recording, prices: &PriceList) -> f64 {
    let mut usd = 0.0;
    let mut previous_context = None;
    for turn in recording.metered_turns() {
        let bill = prices.bill(turn);
        let naive_read = previous_context.map_or(turn.first_read(), |previous| turn.first_context().min(previous));
        let more_read = naive_read as f64 - turn.first_read() as f64;
        usd += bill.total_usd() - more_read * (bill.rates.cache_write - bill.rates.cache_read);
        previous_context = Some(turn.last_context());
    }
    usd
}
