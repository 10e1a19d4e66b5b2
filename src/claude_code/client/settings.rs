//! The client's settings, as a scenario or a transcript gives them.

use super::Entrypoint;
use super::decision::Gateway;
use super::env::{COMPACT_WINDOW_VARIABLE, Env, Role, SUBAGENT_MODEL_VARIABLE};
use super::fixed_costs::Baseline;
use super::launch::Provider;
use super::release::{Feature, RELEASES, Version};
use super::tariff::{CacheTtl, Prices};
use crate::finding::Findings;

/// The built-in subagents whose definitions name a model, so that `CLAUDE_CODE_SUBAGENT_MODEL` ranks below it.
pub const AGENTS_WITH_OWN_MODEL: [&str; 2] = ["Explore", "Plan"];

/// How the client is set up. Whatever is absent takes the client's default.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub model: Option<String>,
    /// Pairs of a model and the id that its provider knows it by.
    pub model_overrides: Vec<(String, String)>,
    pub role: Role,
    pub entrypoint: Entrypoint,
    pub version: Option<Version>,
    pub provider: Option<Provider>,
    pub gateway_forwards_references: Option<bool>,
    pub managed_tool_search: bool,
    pub cache_ttl: CacheTtl,
    pub auto_compact_window: Option<u32>,
    /// A subagent's own, which can only lower the window that it inherits.
    pub largest_compact_window: Option<u32>,
    pub idle_compaction: Option<bool>,
    /// The only built-in tools that a session has, beside the one that searches. None for all of them.
    pub builtin_tools: Option<Vec<String>>,
    pub baseline: Option<Baseline<Option<u32>>>,
    /// Multiplies the fixed costs that `baseline` leaves out.
    pub baseline_scale: Option<f64>,
    /// Multiplies the deferrable built-in tools alone, where a recording shows that a session had fewer.
    pub deferrable_scale: Option<f64>,
    /// Tokens by which a session's first request differs from all that is modelled.
    pub baseline_offset: Option<i32>,
    pub prices: Prices<Option<f64>>,
    pub env: Env,
    pub deny: Vec<String>,
}

impl Settings {
    pub fn version(&self) -> Version {
        self.version.unwrap_or(RELEASES.newest)
    }

    pub fn provider(&self) -> Provider {
        let by_variable = [
            ("CLAUDE_CODE_USE_BEDROCK", Provider::Bedrock),
            ("CLAUDE_CODE_USE_VERTEX", Provider::Vertex),
            ("CLAUDE_CODE_USE_FOUNDRY", Provider::Foundry),
            ("CLAUDE_CODE_USE_ANTHROPIC_AWS", Provider::AnthropicAws),
            ("CLAUDE_CODE_USE_MANTLE", Provider::Mantle),
        ];
        let chosen = by_variable.into_iter().find(|(name, _)| self.env.is_on(name));
        self.provider.or(chosen.map(|(_, provider)| provider)).unwrap_or(Provider::Anthropic)
    }

    pub fn has_artifact_tool(&self) -> bool {
        self.provider() == Provider::Anthropic && !self.env.is_on("CLAUDE_CODE_DISABLE_ARTIFACT")
    }

    pub fn sets_compaction_window(&self) -> bool {
        self.auto_compact_window.or(self.largest_compact_window).is_some()
            || self.env.text(COMPACT_WINDOW_VARIABLE).is_some()
    }

    /// The settings of a subagent whose file names `own_model`, which may be `inherit`.
    pub fn of_agent(&self, own_model: Option<&str>) -> Self {
        let by_variable = self.env.text(SUBAGENT_MODEL_VARIABLE).filter(|name| !is_inherit(name));
        let named = if self.version().has(Feature::AgentModelOutranksVariable) {
            own_model.or(by_variable)
        } else {
            by_variable.or(own_model)
        };
        let mut settings = Self { role: Role::Agent, baseline_offset: None, ..self.clone() };
        if let Some(name) = named.filter(|name| !is_inherit(name)) {
            settings.model = Some(name.to_owned());
            if settings.chosen_model().id != self.chosen_model().id {
                settings.prices = Prices::default();
            }
        }
        settings
    }

    /// These settings, less the variables that the release does not read.
    pub fn as_read(&self, findings: &mut Findings) -> Self {
        Self { env: self.env.read_by(self.version(), findings), ..self.clone() }
    }

    pub fn gateway(&self) -> Gateway {
        if self.provider() != Provider::Anthropic || !self.env.names_a_gateway() {
            Gateway::None
        } else if self.gateway_forwards_references == Some(false) {
            Gateway::Rejects
        } else {
            Gateway::Forwards
        }
    }
}

fn is_inherit(model: &str) -> bool {
    model.trim().eq_ignore_ascii_case("inherit")
}
