//! The servers whose sizes are only estimates, and the patches that try other sizes.

use serde_json::{Value, json};

use crate::catalog::MEAN_TOOL_TOKENS;
use crate::claude_code::client::MODE_VARIABLE;
use crate::scenario::format::{GroupSection, Synthetic};
use crate::scenario::values::{TokenChange, Tokens};
use crate::scenario::{Patch, Scenario, Server};

/// The presets of names, and the synthetic servers of generated sessions that are marked as estimates.
pub fn estimated_servers(scenario: &Scenario) -> impl Iterator<Item = &Server> {
    scenario.servers.iter().filter(|server| {
        let Some(entry) = scenario.draft.file.servers.as_ref().and_then(|all| all.get(&server.name)) else {
            return false;
        };
        let is_of_names = entry.preset.is_some() && server.catalog.preset.as_ref().is_some_and(|own| own.estimated);
        is_of_names || entry.estimated.is_some() && entry.synthetic.is_some() && scenario.workload.is_generated()
    })
}

/// The patch that makes an estimated server's tools this many times as large.
pub fn resized(server: &Server, scenario: &Scenario, scale: f64) -> Patch {
    let scaled = |tokens: u32| Tokens::nearest(f64::from(tokens) * scale).0;
    let entry = match scenario.draft.file.servers.as_ref().and_then(|all| all[&server.name].synthetic) {
        Some(synthetic) if was_in_measured_startup(server, scenario) => {
            return within_startup(server, synthetic, scenario, scale);
        }
        Some(synthetic) => json!({ "synthetic": { "tokensPerTool": scaled(synthetic.tokens_per_tool.0) } }),
        None => {
            let sizes = server.catalog.tools.iter().map(|tool| (&tool.name, scaled(MEAN_TOOL_TOKENS)));
            json!({ "preset": null, "toolTokens": Value::from_iter(sizes) })
        }
    };
    Patch::setting(&["servers", &server.name], entry)
}

/// Whether it is the server of a fit to sessions with search off, whose first requests held its definitions.
fn was_in_measured_startup(server: &Server, scenario: &Scenario) -> bool {
    let is_own_fit =
        scenario.draft.file.workload.as_ref().is_some_and(|workload| !workload.session_groups().is_empty());
    let had_search_off = |written: Scenario| written.settings.env.text(MODE_VARIABLE) == Some("false");
    is_own_fit && server.name == crate::workload::FITTED_SERVER && scenario.as_written().is_ok_and(had_search_off)
}

/// The total at startup was measured, so only its split is in doubt. The tools take from what the fit left unexplained,
/// and at most all of it.
fn within_startup(server: &Server, synthetic: Synthetic, scenario: &Scenario, scale: f64) -> Patch {
    let groups = scenario.workload.session_groups();
    let offset = |group: &GroupSection| f64::from(group.baseline_offset.map_or(0, |offset| offset.0));
    let (tools, each) = (f64::from(synthetic.tools.0.max(1)), f64::from(synthetic.tokens_per_tool.0));
    let more_each = if scale > 1.0 { offset(&groups[0]).max(0.0) / tools } else { each * (scale - 1.0) }.round();
    let moved = |group: &GroupSection| GroupSection {
        baseline_offset: Some(TokenChange::nearest((offset(group) - more_each * tools) as i64)),
        ..group.clone()
    };
    Patch::setting(&["servers", &server.name, "synthetic", "tokensPerTool"], Tokens::nearest(each + more_each).0)
        .and(&Patch::setting(&["workload", "groups"], json!(Vec::from_iter(groups.iter().map(moved)))))
}
