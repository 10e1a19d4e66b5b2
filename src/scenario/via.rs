//! A server's `via`: the ways to reach its tools without giving their definitions to the session.

use super::format::{Listing, ViaSection};
use crate::error::{Error, Result};

/// Two tools, one to look definitions up and one to call a tool, at about the size of a small real one. Assumed.
const META_TOOL_TOKENS: u32 = 500;
const RESULTS_PER_LOOKUP: u32 = 5;
const SKILL_TOKENS: u32 = 1500;

#[derive(Debug, Clone, PartialEq)]
pub enum Via {
    Gateway(McpGateway),
    /// Only the agent of this name has the server.
    Agent(String),
    Cli(ViaCli),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct McpGateway {
    pub listing: Listing,
    /// The definitions that one look-up returns.
    pub results: u32,
    pub meta_tool_tokens: u32,
}

/// Nothing in a catalog gives these figures, so they are the user's assumptions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViaCli {
    pub skill_tokens: u32,
    pub result_scale: f64,
    pub call_scale: f64,
}

impl Via {
    pub(super) fn new(section: &ViaSection) -> Result<Self> {
        match (&section.gateway, &section.agent, &section.cli) {
            (Some(gateway), None, None) => Ok(Self::Gateway(McpGateway {
                listing: gateway.listing.unwrap_or_default(),
                results: gateway.results.map_or(RESULTS_PER_LOOKUP, |results| results.0),
                meta_tool_tokens: gateway.meta_tool_tokens.map_or(META_TOOL_TOKENS, |tokens| tokens.0),
            })),
            (None, Some(agent), None) => Ok(Self::Agent(agent.clone())),
            (None, None, Some(cli)) => Ok(Self::Cli(ViaCli {
                skill_tokens: cli.skill_tokens.map_or(SKILL_TOKENS, |tokens| tokens.0),
                result_scale: cli.result_scale.map_or(1.0, |scale| scale.0),
                call_scale: cli.call_scale.map_or(1.0, |scale| scale.0),
            })),
            _ => Err(Error::new("`via` takes exactly one of gateway, agent and cli")
                .remedy("where an option changes it, set the earlier one to null")),
        }
    }
}
