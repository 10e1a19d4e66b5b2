//! A scenario some quarters from now.

use serde_json::json;

use super::format::GrowthSection;
use super::{Patch, Scenario, Team};
use crate::catalog::MEDIAN_TOOL_TOKENS;

/// The name of the server that holds the added tools.
const SERVER: &str = "growth";

impl GrowthSection {
    pub fn tools_each_quarter(&self) -> u32 {
        self.tools.map_or(0, |tools| tools.0)
    }

    pub fn tool_tokens(&self) -> u32 {
        self.tokens_per_tool.map_or(MEDIAN_TOOL_TOKENS, |tokens| tokens.0)
    }

    /// By how much a team grows in a quarter, as a share of its size.
    pub fn people_share(&self) -> f64 {
        self.people_percent.map_or(0.0, |percent| percent.0 / 100.0)
    }
}

impl Scenario {
    pub(crate) fn growth(&self) -> GrowthSection {
        self.draft.file.growth.clone().unwrap_or_default()
    }

    /// The tools that this many quarters add, as one server that takes no calls from the others.
    pub(crate) fn tools_after(&self, quarters: u32) -> Patch {
        let growth = self.growth();
        let synthetic =
            json!({ "tools": growth.tools_each_quarter() * quarters, "tokensPerTool": growth.tool_tokens() });
        let mut names = std::iter::once(SERVER.to_owned()).chain((2..).map(|number| format!("{SERVER}-{number}")));
        let name = names.find(|name| self.servers.iter().all(|server| server.name != *name)).unwrap_or_default();
        match growth.tools_each_quarter() * quarters {
            0 => Patch::default(),
            _ => Patch::setting(&["servers", &name], json!({ "synthetic": synthetic, "usage": 0 })),
        }
    }
}

impl Team {
    /// Its sessions grow smoothly, and only its head count is rounded.
    pub fn after(&self, quarters: u32, growth: &GrowthSection) -> Self {
        let factor = (1.0 + growth.people_share()).powi(quarters.cast_signed());
        let people = (f64::from(self.people) * factor).round() as u32;
        Self { people, sessions_per_month: self.sessions_per_month * factor, ..self.clone() }
    }
}
