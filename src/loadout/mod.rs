//! A scenario as integers: every tool sized once, for the session and for each agent.

mod assemble;
pub mod available_tools;

mod layout;
mod oddities;
mod search;
#[cfg(test)]
mod tests;
mod via;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

pub use layout::{Layout, Part, Sums};

pub use via::{BRIEF_TOKENS, REPORT_TOKENS, Route};

use crate::catalog::{self, Catalog};
use crate::client::Client;
use crate::client::connect::Arrival;
use crate::client::definitions::Dropped;
use crate::client::memo::{Memo, Searches};
use crate::client::sizes::CatalogSizes;
use crate::finding::Findings;
use crate::tokens::Counter;

/// An index into [`Loadout::tools`].
pub type ToolId = u32;

pub struct Loadout {
    pub client: Client,
    pub counter: Counter,
    pub memory_tokens: u32,
    /// The deferrable built-ins, then each server's tools.
    pub tools: Vec<Tool>,
    pub builtins: Range<usize>,
    pub servers: Vec<Server>,
    pub agents: Vec<Agent>,
    pub dropped: Vec<(String, Dropped)>,
    /// The client's findings, then those about its servers. Each agent's loadout has its own.
    pub findings: Findings,
    by_name: HashMap<String, ToolId>,
    memo: Arc<Memo>,
    /// Built on first use.
    searches: OnceLock<Arc<Searches>>,
}

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    /// None for a built-in.
    pub server: Option<usize>,
    /// Its cost when loaded up front, and when loaded by a search, which cuts less of the description.
    pub upfront: u32,
    pub searched: u32,
    /// Its line in the list of deferred tools.
    pub name_line: u32,
    pub denied: bool,
    /// The API refuses any request that carries it, and this release does not drop it.
    pub refused: bool,
    /// Overrides the server's `alwaysLoad`.
    pub own_pin: Option<bool>,
    pub max_result_chars: Option<u32>,
    /// Its place in its server's catalog.
    source: usize,
}

pub struct Server {
    pub name: String,
    pub tools: Range<usize>,
    pub always_load: bool,
    /// False for a plugin's server and for a connector, which have no entry of the user's own.
    pub is_editable: bool,
    pub usage: f64,
    pub arrival: Arrival,
    pub route: Route,
    pub unmeasured: Option<String>,
    pub has_empty_catalog: bool,
    sums: layout::ServerSums,
    catalog: Arc<Catalog>,
    sizes: Arc<CatalogSizes>,
}

pub struct Agent {
    pub name: String,
    pub usage: f64,
    /// None for a fork, which shares its parent's.
    pub loadout: Option<Loadout>,
}

impl Loadout {
    pub fn find(&self, full_name: &str) -> Option<ToolId> {
        self.by_name.get(full_name).copied()
    }

    pub fn tool(&self, id: ToolId) -> &Tool {
        &self.tools[id as usize]
    }

    pub fn mcp_tools(&self) -> &[Tool] {
        &self.tools[self.builtins.end..]
    }

    /// The tools in `range` that the model may call.
    pub fn usable(&self, range: Range<usize>) -> impl Iterator<Item = ToolId> {
        range.filter(|&id| !self.tools[id].denied).map(|id| id as ToolId)
    }

    /// This loadout, then that of each agent that has its own.
    pub fn with_agents(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.agents.iter().filter_map(|agent| agent.loadout.as_ref()))
    }

    /// The names of the servers whose tools are unknown, each once.
    pub fn unmeasured_servers(&self) -> Vec<String> {
        let servers = self.with_agents().flat_map(|loadout| &loadout.servers);
        let unmeasured = servers.filter(|server| server.unmeasured.is_some() || server.has_empty_catalog);
        Vec::from_iter(unmeasured.map(|server| server.name.clone()).collect::<indexmap::IndexSet<_>>())
    }

    /// The session's findings, then what each agent has beyond them.
    pub fn findings_with_agents(&self) -> Findings {
        let mut all = self.findings.clone();
        for agent in &self.agents {
            let Some(loadout) = &agent.loadout else { continue };
            let both: Findings = self.findings.iter().chain(loadout.findings.iter()).cloned().collect();
            let further = both.distinct().into_iter().skip(self.findings.iter().len());
            all.extend(further.map(|finding| finding.in_agent(&agent.name)));
        }
        all
    }

    pub fn source(&self, tool: &Tool) -> Option<&catalog::Tool> {
        Some(&self.servers[tool.server?].catalog.tools[tool.source])
    }
}
