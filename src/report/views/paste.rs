//! The lines to paste, and the other steps, that bring a setup about.

use serde_json::Value;

use crate::advise::SettingsChange;
use crate::report::document::Document;
use crate::units::listed;

pub fn add(document: &mut Document, paste: &SettingsChange) {
    let files = [
        (".claude/settings.json", &paste.settings_json),
        ("each server's own entry, in .mcp.json or wherever it is", &paste.mcp_json),
    ];
    for (file, lines) in files {
        if let Some(lines) = lines {
            document.text(format!("Merge this into {file}:"));
            document.code(format!("{lines:#}"));
        }
    }
    let of_servers = [
        ("Add", &paste.add_servers, " to the MCP servers"),
        ("Remove", &paste.remove_servers, " from the MCP servers"),
        ("Take", &paste.lift_deny_rules, " out of permissions.deny"),
        ("Delete the alwaysLoad key from", &paste.unpin, ""),
    ];
    let of_servers = of_servers.into_iter().filter(|(_, names, _)| !names.is_empty());
    let of_servers = of_servers.map(|(verb, names, place)| format!("{verb} {}{place}.", listed(names, usize::MAX)));
    document.list(of_servers.chain(paste.other_changes.iter().map(|(key, value)| other_change(key, value))));
}

fn other_change(key: &str, value: &Value) -> String {
    let toolset_of = key.strip_prefix("servers.").and_then(|rest| rest.strip_suffix(".only"));
    match (key, value, toolset_of) {
        ("client.gatewayForwardsReferences", Value::Bool(true), _) => {
            "Make the gateway forward tool_reference blocks and the anthropic-beta header.".into()
        }
        ("env.ANTHROPIC_BASE_URL", Value::String(address), _) => {
            format!("Set ANTHROPIC_BASE_URL to the full address of {}.", address.trim_start_matches("https://"))
        }
        ("env.ANTHROPIC_BASE_URL", _, _) => "Unset ANTHROPIC_BASE_URL.".into(),
        (_, Value::Array(tools), Some(server)) => {
            let tools = tools.iter().filter_map(Value::as_str);
            format!("Configure {server} to offer only {}.", listed(tools, 8))
        }
        (_, Value::Null, _) => format!("Undo what the scenario calls {key}."),
        _ => format!("Change what the scenario calls {key} to {}.", crate::units::excerpt(&value.to_string(), 80)),
    }
}
