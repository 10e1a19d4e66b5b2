//! One session under one option, request by request.

use serde::Serialize;

use crate::setup::StartupContext;
use crate::sim::{self, Outcome, RequestKind};
use crate::workload::session::Session;

/// A timeline serialises as the list of its requests.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Timeline {
    pub requests: Vec<TimelineRequest>,
    #[serde(skip)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineRequest {
    pub kind: RequestKind,
    pub context_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
    pub seconds: f64,
    pub rediscovery: bool,
    /// The subagent that sent the request.
    pub agent: Option<String>,
}

impl Timeline {
    pub fn of(startup: &StartupContext, session: &Session) -> Self {
        let mut requests = Vec::new();
        let summary = sim::trace(startup, session, &mut |sent| {
            requests.push(TimelineRequest {
                kind: sent.kind,
                context_tokens: sent.usage.input(),
                cache_read_tokens: sent.usage.cache_read,
                cache_write_tokens: sent.usage.cache_write,
                output_tokens: sent.usage.output,
                cost_usd: sent.usd,
                seconds: sent.seconds,
                rediscovery: sent.rediscovery,
                agent: sent.agent.map(|agent| startup.sized.agents[agent].name.clone()),
            });
        });
        Self { requests, outcome: summary.outcome }
    }

    /// The requests of the main conversation.
    pub fn own_requests(&self) -> impl Iterator<Item = &TimelineRequest> + Clone {
        self.requests.iter().filter(|event| event.agent.is_none())
    }
}
