//! The lines to paste, and the other steps, that bring a setup about.

use serde_json::Value;

use crate::advise::{Rollout, SettingsChange};
use crate::claude_code::client::settings_file::{MANAGED_FILE, SHARED_FILE};
use crate::compare::phrases::the_teams;
use crate::report::document::Document;
use crate::units::listed;

const GATEWAY_KEY: &str = "client.gatewayForwardsReferences";

/// With teams, each group of them has its own lines, and a note says how to deliver those.
pub fn add_rollout(document: &mut Document, rollout: &[Rollout]) {
    for Rollout { teams, paste } in rollout {
        let whom = the_teams(teams, usize::MAX);
        match paste.is_empty() {
            _ if teams.is_empty() => add_for(document, paste, None),
            true => document.text(format!("There is no setting to change for {whom}.")),
            false => add_for(document, paste, Some(&whom)),
        }
    }
    if rollout.iter().any(|own| !own.teams.is_empty() && own.paste.settings_json.is_some()) {
        let by_team = if rollout.len() > 1 { ", so give each team's machines their own file" } else { "" };
        document.note(format!(
            "Managed settings outrank a person's own, and hold for a whole machine{by_team}. The file is in \
             /etc/claude-code, /Library/Application Support/ClaudeCode or C:\\Program Files\\ClaudeCode."
        ));
    }
}

fn add_for(document: &mut Document, paste: &SettingsChange, teams: Option<&str>) {
    let opening = teams.map_or("Merge".into(), |teams| format!("For {teams}, merge"));
    let files = match paste.managed {
        true => [MANAGED_FILE, "each server's own entry, in managed-mcp.json or wherever it is defined"],
        false => [SHARED_FILE, "each server's own entry, in .mcp.json or wherever it is"],
    };
    let has_lines = paste.settings_json.is_some() || paste.mcp_json.is_some();
    if let Some(teams) = teams.filter(|_| !has_lines) {
        document.text(format!("For {teams}:"));
    }
    // With search on and a gateway that rejects references, every request fails, so the order of the steps matters.
    let fixes_gateway = paste.other_changes.get(GATEWAY_KEY) == Some(&Value::Bool(true));
    if fixes_gateway && has_lines {
        let whose = teams.map(|teams| format!(" of {teams}")).unwrap_or_default();
        document.text(format!(
            "First make the gateway{whose} forward tool_reference blocks and the anthropic-beta header."
        ));
    }
    for (file, lines) in files.into_iter().zip([&paste.settings_json, &paste.mcp_json]) {
        if let Some(lines) = lines {
            document.text(format!("{opening} this into {file}:"));
            document.code(format!("{lines:#}"));
        }
    }
    rivals_step(&paste.outranked_by).into_iter().for_each(|step| document.text(step));
    let where_to_add = match paste.managed {
        true => " to each project's .mcp.json, or to managed-mcp.json if you deploy one, which shuts out other servers",
        false => " to the MCP servers",
    };
    let of_servers = [
        ("Add", paste.servers_to_install(), where_to_add),
        ("Remove", paste.remove_servers.iter().filter(|_| !paste.managed).collect(), " from the MCP servers"),
        ("Take", paste.lift_deny_rules.iter().collect(), " out of permissions.deny"),
        ("Delete the alwaysLoad key from", paste.unpin.iter().collect(), ""),
    ];
    let of_servers = of_servers.into_iter().filter(|(_, names, _)| !names.is_empty());
    let of_servers = of_servers.map(|(verb, names, place)| format!("{verb} {}{place}.", listed(names, usize::MAX)));
    let others = paste.other_changes.iter().filter(|(key, _)| !(fixes_gateway && has_lines && *key == GATEWAY_KEY));
    document.list(of_servers.chain(others.map(|(key, value)| other_change(key, value))));
}

/// None where nothing can outrank the lines.
pub fn rivals_step(rivals: &[&str]) -> Option<String> {
    let them = if rivals.len() == 1 { "it outranks" } else { "they outrank" };
    (!rivals.is_empty()).then(|| format!("Remove {} wherever set, as {them} this.", listed(rivals, usize::MAX)))
}

fn other_change(key: &str, value: &Value) -> String {
    if let Some(server) = key.strip_prefix("servers.").and_then(|rest| rest.strip_suffix(".alwaysLoad")) {
        return format!("No config of yours has an entry for {server}, so only its maker can change its alwaysLoad.");
    }
    let toolset_of = key.strip_prefix("servers.").and_then(|rest| rest.strip_suffix(".only"));
    match (key, value, toolset_of) {
        (GATEWAY_KEY, Value::Bool(true), _) => {
            "Make the gateway forward tool_reference blocks and the anthropic-beta header.".into()
        }
        ("env.ANTHROPIC_BASE_URL", Value::String(address), _) => {
            format!("Set ANTHROPIC_BASE_URL to the full address of {}.", address.trim_start_matches("https://"))
        }
        ("env.ANTHROPIC_BASE_URL", _, _) => "Unset ANTHROPIC_BASE_URL.".into(),
        ("client.autoCompactWindow", Value::Null, _) => "Remove autoCompactWindow from the settings.".into(),
        (_, Value::Array(tools), Some(server)) => {
            let tools = tools.iter().filter_map(Value::as_str);
            format!("Configure {server} to offer only {}.", listed(tools, 8))
        }
        (_, Value::Null, _) => format!("Undo what the scenario calls {key}."),
        _ => format!("Change what the scenario calls {key} to {}.", crate::units::excerpt(&value.to_string(), 80)),
    }
}
