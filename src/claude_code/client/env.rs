//! The variables that a scenario gives the client. The process's own environment is never read here.

use std::collections::BTreeMap;

use http::uri::{Authority, Uri};

use super::ClientFact;
use super::release::{Feature, Version};
use crate::error::nearest;
use crate::finding::{Finding, Findings};

pub const MODE_VARIABLE: &str = "ENABLE_TOOL_SEARCH";
pub const SUBAGENT_MODEL_VARIABLE: &str = "CLAUDE_CODE_SUBAGENT_MODEL";
pub const COMPACT_WINDOW_VARIABLE: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
pub const RESULT_CAP_VARIABLE: &str = "MAX_MCP_OUTPUT_TOKENS";
/// How the variables start that each give one model's region on Vertex.
pub const VERTEX_MODEL_VARIABLES: &str = "VERTEX_REGION_CLAUDE_";

/// The variables that bear on the answer. Any other may hold a secret, and is neither kept nor shown.
pub const VARIABLES: [&str; 65] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_BEDROCK_REGION_PREFIX",
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_MODEL",
    "AWS_DEFAULT_REGION",
    "AWS_REGION",
    "BASH_MAX_OUTPUT_LENGTH",
    "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_DISABLE_ARTIFACT",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
    "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS",
    "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_PROMPT_CACHE_TTL",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
    "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
    "CLOUD_ML_REGION",
    "DISABLE_AUTO_COMPACT",
    "DISABLE_COMPACT",
    "DISABLE_PROMPT_CACHING",
    "DISABLE_PROMPT_CACHING_FABLE",
    "DISABLE_PROMPT_CACHING_HAIKU",
    "DISABLE_PROMPT_CACHING_OPUS",
    "DISABLE_PROMPT_CACHING_SONNET",
    "ENABLE_PROMPT_CACHING_1H",
    "ENABLE_TOOL_SEARCH",
    "FORCE_PROMPT_CACHING_5M",
    "MAX_MCP_OUTPUT_TOKENS",
    "MCP_CONNECTION_NONBLOCKING",
    "MCP_CONNECT_TIMEOUT_MS",
    "MCP_DISCOVERY_CACHE",
    "MCP_TIMEOUT",
    "VERTEX_REGION_CLAUDE_4_5_OPUS",
    "VERTEX_REGION_CLAUDE_4_5_SONNET",
    "VERTEX_REGION_CLAUDE_4_6_OPUS",
    "VERTEX_REGION_CLAUDE_4_6_SONNET",
    "VERTEX_REGION_CLAUDE_4_7_OPUS",
    "VERTEX_REGION_CLAUDE_4_8_OPUS",
    "VERTEX_REGION_CLAUDE_5_5_OPUS",
    "VERTEX_REGION_CLAUDE_5_5_SONNET",
    "VERTEX_REGION_CLAUDE_5_6_OPUS",
    "VERTEX_REGION_CLAUDE_5_6_SONNET",
    "VERTEX_REGION_CLAUDE_5_OPUS",
    "VERTEX_REGION_CLAUDE_5_SONNET",
    "VERTEX_REGION_CLAUDE_FABLE_5",
    "VERTEX_REGION_CLAUDE_FABLE_5_1",
    "VERTEX_REGION_CLAUDE_FABLE_5_2",
    "VERTEX_REGION_CLAUDE_HAIKU_4_5",
    "VERTEX_REGION_CLAUDE_HAIKU_5_5",
];

/// The variables that only some releases read.
const LATER_VARIABLES: [(&str, Feature); 7] = [
    ("ANTHROPIC_BEDROCK_REGION_PREFIX", Feature::RegionPrefixVariable),
    ("ANTHROPIC_DEFAULT_MODEL", Feature::DefaultModelVariable),
    ("CLAUDE_CODE_PROMPT_CACHE_TTL", Feature::CacheTtlVariables),
    ("CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL", Feature::CacheTtlVariables),
    ("CLAUDE_CODE_DISABLE_1M_CONTEXT", Feature::Disable1mVariable),
    ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", Feature::MaxContextVariable),
    ("CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH", Feature::DescriptionLengthVariable),
];

/// The variables that bear on the context in ways that are not modelled.
const NOT_MODELLED: [&str; 5] = [
    "BASH_MAX_OUTPUT_LENGTH",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
    "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
];

const FIRST_PARTY_HOST: &str = "api.anthropic.com";

/// Whose context the client is building.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Session,
    Agent,
}

impl Role {
    pub fn cache_lifetime_variable(self) -> &'static str {
        match self {
            Self::Session => "CLAUDE_CODE_PROMPT_CACHE_TTL",
            Self::Agent => "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Env {
    values: BTreeMap<&'static str, String>,
    misspelt: Findings,
}

impl Env {
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut env = Self::default();
        for (name, value) in pairs {
            if let Some(known) = VARIABLES.iter().find(|known| **known == name) {
                env.set(known, &value);
            } else if name.starts_with(VERTEX_MODEL_VARIABLES) {
                // That of a model with one price in all regions. It differs from a known one only by a digit.
            } else if let Some(meant) = nearest(&name, VARIABLES)
                && strsim::damerau_levenshtein(&name.to_uppercase(), meant) <= 2
            {
                env.misspelt.push(Finding::warning(name.clone(), ClientFact::MisspeltVariable { typed: name, meant }));
            }
        }
        env
    }

    /// An empty value unsets the variable.
    pub fn set(&mut self, name: &'static str, value: &str) {
        match value.trim() {
            "" => self.values.remove(name),
            url if name == "ANTHROPIC_BASE_URL" => self.values.insert(name, without_secrets(url)),
            value => self.values.insert(name, value.to_owned()),
        };
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.values.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub fn misspelt(&self) -> &Findings {
        &self.misspelt
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        self.text(name).and_then(parse_switch)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    /// A positive whole number. Anything else is ignored, which is a finding.
    pub fn number(&self, name: &'static str, findings: &mut Findings) -> Option<u32> {
        let number = self.text(name)?.parse::<f64>().ok().filter(|n| *n >= 1.0 && n.is_finite());
        if number.is_none() {
            findings.push(Finding::warning(name, ClientFact::VariableNotANumber { variable: name }));
        }
        number.map(|n| n.min(f64::from(crate::limits::TOKENS)) as u32)
    }

    /// The variables that `version` reads. Each that only a later release knows is a finding.
    pub fn read_by(&self, version: Version, findings: &mut Findings) -> Self {
        let mut env = self.clone();
        for (variable, feature) in LATER_VARIABLES {
            if self.text(variable).is_some() && !version.has(feature) {
                env.values.remove(variable);
                let fact = ClientFact::VariableNeedsLaterRelease { variable, since: feature.since() };
                findings.push(Finding::warning(variable, fact));
            }
        }
        env
    }

    /// The variables that are set, and not to off, though their effect is not modelled.
    pub fn not_modelled(&self) -> impl Iterator<Item = &'static str> {
        NOT_MODELLED.into_iter().filter(|name| self.text(name).is_some() && self.switch(name) != Some(false))
    }

    /// Whether a variable sets the cache's lifetime for this role, and so outranks `client.cacheTtl`.
    pub fn sets_cache_lifetime(&self, role: Role) -> bool {
        self.is_on("FORCE_PROMPT_CACHING_5M")
            || self.is_on("ENABLE_PROMPT_CACHING_1H")
            || self.text(role.cache_lifetime_variable()).is_some()
    }

    pub fn names_a_gateway(&self) -> bool {
        self.text("ANTHROPIC_BASE_URL").is_some_and(|url| url.strip_prefix("https://") != Some(FIRST_PARTY_HOST))
    }
}

pub fn parse_switch(value: &str) -> Option<bool> {
    match &*value.trim().to_lowercase() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Only the host matters, and the rest of a URL can hold a key.
fn without_secrets(url: &str) -> String {
    let url = if url.contains("://") { url.to_owned() } else { format!("https://{url}") };
    let parsed = url.trim().parse::<Uri>().ok();
    // Where a password holds a slash, its user would pass for the host, and its start for a port.
    let has_valid_port =
        |authority: &&Authority| authority.port().is_some() || authority.as_str().ends_with(authority.host());
    let host = parsed.as_ref().and_then(Uri::authority).filter(has_valid_port).map(Authority::host);
    format!("https://{}", host.filter(|host| !host.is_empty()).unwrap_or("gateway.invalid").to_ascii_lowercase())
}
