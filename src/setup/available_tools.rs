//! The MCP tools that the session or any of its agents may use, whether they are deferred or not.

use indexmap::IndexMap;

use super::{SizedSetup, SizedTool, StartupContext};

/// Each tool by its full name.
pub type OfferedTools<'l> = IndexMap<&'l str, Offered<'l>>;

/// A tool, with the first setup that has it.
#[derive(Clone, Copy)]
pub struct Offered<'l> {
    pub sized: &'l SizedSetup,
    pub tool: &'l SizedTool,
}

impl Offered<'_> {
    /// The most that the tool can cost, so that a change of decision moves no tool.
    pub fn tokens(&self) -> u32 {
        self.tool.searched.max(self.tool.upfront)
    }
}

pub fn tools(session: &SizedSetup) -> OfferedTools<'_> {
    let mut offered = OfferedTools::new();
    for sized in session.with_agents() {
        for tool in sized.mcp_tools().iter().filter(|tool| !tool.denied) {
            offered.entry(&tool.name).or_insert(Offered { sized, tool });
        }
    }
    offered
}

/// The tokens of every tool, and of the servers' instructions. No mode changes it.
pub fn definition_tokens(startup: &StartupContext) -> u64 {
    let of_tools: u64 = tools(startup.sized).values().map(|tool| u64::from(tool.tokens())).sum();
    of_tools + startup.sums.instructions
}
