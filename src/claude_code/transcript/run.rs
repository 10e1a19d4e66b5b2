//! The first and last lines of `claude -p --output-format stream-json`.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Deserialize;

use super::names::Name;
use crate::claude_code::client::{Usage, Version};

/// What a stream has beyond its requests.
#[derive(Debug, Default)]
pub struct StreamRun {
    pub launch: Option<Launch>,
    /// The last `result` line, with the time, denials and dollars of all.
    /// None if the run was cut short. Its output counts are then placeholders.
    pub ending: Option<Ending>,
    /// How many of the main conversation's requests came before that line.
    pub requests_in_totals: usize,
    /// What the run's totals hold beyond its lines: the output and last requests of subagents, summaries,
    /// and the small requests that some tools make.
    pub unlisted: Vec<ModelUse>,
    pub doubt: Option<Doubt>,
}

/// How `unlisted` may be wrong. Its dollars are at list prices.
#[derive(Debug, Clone, Copy, Default)]
pub struct Doubt {
    /// For earlier runs that the totals hold and no file accounts for.
    pub(super) left_out_usd: f64,
    /// For the part of `unlisted` that could be such runs' too.
    pub(super) billed_usd: f64,
    /// The totals name the models in another way than the lines, so only the lines are billed.
    pub(super) models_are_unmatched: bool,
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
    #[serde(rename = "permissionMode")]
    pub permission_mode: Option<String>,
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
    pub api_error_status: Option<serde_json::Value>,
    pub duration_ms: Option<f64>,
    /// The client's own estimate. Some releases price every write at the five-minute rate.
    pub total_cost_usd: Option<f64>,
    pub permission_denials: Vec<Denial>,
    /// How many such lines its process printed before it.
    pub(super) result_index: Option<u64>,
    /// Of the main conversation, since the line before.
    pub(super) usage: Option<StreamTotals>,
    /// Of the whole run so far.
    #[serde(rename = "modelUsage")]
    pub by_model: BTreeMap<Name, StreamTotals>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub tool_name: String,
    tool_use_id: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamTotals {
    #[serde(alias = "input_tokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "cache_creation_input_tokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    written_for_an_hour: Option<u64>,
    #[serde(alias = "cache_read_input_tokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "output_tokens")]
    output_tokens: Option<u64>,
    web_search_requests: Option<u64>,
    /// The model behind a key that is an alias or a provider's id.
    pub canonical_model: Option<Name>,
}

impl StreamTotals {
    pub fn tokens(&self) -> Usage {
        Usage {
            uncached: bounded(self.input_tokens),
            cache_write: bounded(self.cache_creation_input_tokens),
            cache_read: bounded(self.cache_read_input_tokens),
            output: bounded(self.output_tokens),
        }
    }

    pub fn used_by(&self, model: &Name) -> ModelUse {
        let (cache_write_1h, web_searches) = (bounded(self.written_for_an_hour), bounded(self.web_search_requests));
        ModelUse { model: model.clone(), usage: self.tokens(), cache_write_1h, web_searches }
    }
}

/// So that no sum of counts can overflow.
fn bounded(count: Option<u64>) -> u64 {
    count.unwrap_or(0).min(u32::MAX.into())
}

impl Launch {
    pub fn version(&self) -> Option<Version> {
        self.claude_code_version.as_ref()?.parse().ok()
    }
}

impl Ending {
    /// Takes in the `result` line before this one. A run prints one for each prompt, and for work that ends later.
    pub(super) fn follow(&mut self, mut earlier: Self) {
        self.duration_ms = earlier.duration_ms.into_iter().chain(self.duration_ms).reduce(|sum, more| sum + more);
        let repeated: HashSet<&String> = self.permission_denials.iter().flat_map(|one| &one.tool_use_id).collect();
        earlier.permission_denials.retain(|one| one.tool_use_id.as_ref().is_none_or(|id| !repeated.contains(id)));
        self.permission_denials.append(&mut earlier.permission_denials);
        for (key, totals) in earlier.by_model {
            self.by_model.entry(key).or_insert(totals);
        }
    }

    pub fn hit_spending_limit(&self) -> bool {
        self.subtype == "error_max_budget_usd" || self.terminal_reason.as_deref() == Some("budget_exhausted")
    }

    pub fn is_success(&self) -> bool {
        let completed = self.terminal_reason.as_ref().is_none_or(|reason| reason == "completed");
        self.subtype == "success" && !self.is_error && completed
    }
}

/// What was billed to one model.
#[derive(Debug, Clone, Default)]
pub struct ModelUse {
    pub model: Name,
    pub usage: Usage,
    pub cache_write_1h: u64,
    pub web_searches: u64,
}

pub(super) type UseByModel = BTreeMap<Name, ModelUse>;

impl ModelUse {
    /// Adds it to the sum that has this name.
    pub(super) fn add_to(&self, sums: &mut UseByModel, model: &Name) {
        let sum = sums.entry(model.clone()).or_insert_with(|| Self { model: model.clone(), ..Self::default() });
        sum.usage += self.usage;
        sum.cache_write_1h += self.cache_write_1h;
        sum.web_searches += self.web_searches;
    }

    pub(super) fn less(&self, other: &Self) -> Self {
        let usage = self.usage.less(&other.usage);
        Self {
            model: self.model.clone(),
            usage,
            cache_write_1h: self.cache_write_1h.saturating_sub(other.cache_write_1h).min(usage.cache_write),
            web_searches: self.web_searches.saturating_sub(other.web_searches),
        }
    }

    /// Whether it has at least as many tokens of each kind.
    pub(super) fn holds(&self, other: &Self) -> bool {
        other.usage.less(&self.usage) == Usage::default()
    }

    pub(super) fn is_nothing(&self) -> bool {
        self.tokens() + self.web_searches == 0
    }

    pub fn tokens(&self) -> u64 {
        self.usage.input() + self.usage.output
    }
}
