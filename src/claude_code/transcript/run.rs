//! The first and last lines of `claude -p --output-format stream-json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::names::Name;
use crate::claude_code::client::{Usage, Version};

/// What a stream has beyond its requests.
#[derive(Debug, Default)]
pub struct StreamRun {
    pub launch: Option<Launch>,
    /// None if the run was cut short. Its output counts are then placeholders.
    pub ending: Option<Ending>,
    /// What the run's totals hold beyond its lines: the output and last requests of subagents, summaries,
    /// and the small requests that some tools make.
    pub unlisted: Vec<ModelUse>,
}

/// The `system` line of subtype `init`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub model: Name,
    claude_code_version: Option<String>,
    /// Every tool, deferred or not.
    pub tools: Vec<Name>,
    pub mcp_servers: Vec<ServerStatus>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ServerStatus {
    pub name: String,
    /// `connected`, `pending`, `failed`, `needs-auth` or `disabled`.
    pub status: String,
}

/// The `result` line.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// `success`, or what stopped the run, such as `error_max_turns` or `error_max_budget_usd`.
    pub subtype: String,
    /// An API error can set this beside a subtype of `success`.
    pub is_error: bool,
    pub terminal_reason: Option<String>,
    pub duration_ms: Option<f64>,
    /// The client's own estimate. Some releases price every write at the five-minute rate.
    pub total_cost_usd: Option<f64>,
    pub permission_denials: Vec<Denial>,
    /// Of the main conversation.
    pub(super) usage: Option<StreamTotals>,
    /// Of the whole run.
    #[serde(rename = "modelUsage")]
    pub by_model: BTreeMap<Name, StreamTotals>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub tool_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamTotals {
    pub input_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_read_input_tokens: u64,
    #[serde(alias = "output_tokens")]
    pub output_tokens: u64,
}

impl Launch {
    pub fn version(&self) -> Option<Version> {
        self.claude_code_version.as_ref()?.parse().ok()
    }
}

impl Ending {
    pub fn is_success(&self) -> bool {
        let completed = self.terminal_reason.as_ref().is_none_or(|reason| reason == "completed");
        self.subtype == "success" && !self.is_error && completed
    }
}

/// Tokens that were billed to a model outside any turn's own usage.
#[derive(Debug, Clone)]
pub struct ModelUse {
    pub model: Name,
    pub usage: Usage,
    pub cache_write_1h: u64,
}
