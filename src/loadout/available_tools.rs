//! The MCP tools that the session or any of its agents may use, whether they are deferred or not.

use indexmap::IndexMap;

use super::{Layout, Loadout, Tool};

/// Each tool by its full name.
pub type OfferedTools<'l> = IndexMap<&'l str, Offered<'l>>;

/// A tool, with the first loadout that has it.
#[derive(Clone, Copy)]
pub struct Offered<'l> {
    pub loadout: &'l Loadout,
    pub tool: &'l Tool,
}

impl Offered<'_> {
    /// The most that the tool can cost, so that a change of decision moves no tool.
    pub fn tokens(&self) -> u32 {
        self.tool.searched.max(self.tool.upfront)
    }
}

pub fn tools(session: &Loadout) -> OfferedTools<'_> {
    let mut offered = OfferedTools::new();
    for loadout in session.with_agents() {
        for tool in loadout.mcp_tools().iter().filter(|tool| !tool.denied) {
            offered.entry(&tool.name).or_insert(Offered { loadout, tool });
        }
    }
    offered
}

/// The tokens of every tool, and of the servers' instructions. No mode changes it.
pub fn definition_tokens(layout: &Layout) -> u64 {
    let of_tools: u64 = tools(layout.loadout).values().map(|tool| u64::from(tool.tokens())).sum();
    of_tools + layout.sums.instructions
}
