//! Which configured servers Claude Code would refuse to use.

use serde_json::Value;

use super::Settings;
use crate::capture::entry::{Endpoint, Entry};

/// Whether a server of `.mcp.json` may be used. One that still needs the user's approval is kept, with a warning.
pub fn is_approved(name: &str, settings: &Settings, own_state: &Value, warnings: &mut Vec<String>) -> bool {
    let names =
        |key| settings.list(key).chain(own_state[key].as_array().into_iter().flatten()).any(|listed| listed == name);
    if names("disabledMcpjsonServers") {
        warnings.push(format!("Server {name} is left out: it is in disabledMcpjsonServers."));
        return false;
    }
    let all = settings
        .first("enableAllProjectMcpServers")
        .map_or(&own_state["enableAllProjectMcpServers"], |(value, _)| value);
    if all != true && !names("enabledMcpjsonServers") {
        warnings.push(format!(
            "Server {name} is counted, though Claude Code will ask for your approval before it uses it."
        ));
    }
    true
}

pub fn exclusion(entry: &Entry, settings: &Settings, own_state: &Value) -> Option<&'static str> {
    let is_named = |rule: &Value| names(rule, entry);
    let is_this = |name: &Value| name.as_str().is_some_and(|name| name.replace(':', "_") == entry.name);
    if own_state["disabledMcpServers"].as_array().is_some_and(|names| names.iter().any(is_this)) {
        Some("it is turned off for this project")
    } else if settings.list("deniedMcpServers").any(is_named) {
        Some("it is in deniedMcpServers")
    } else if settings.first("allowedMcpServers").is_some() && !settings.list("allowedMcpServers").any(is_named) {
        Some("it is not in allowedMcpServers")
    } else {
        None
    }
}

pub fn same_endpoint(a: &Entry, b: &Entry) -> bool {
    match (&a.endpoint, &b.endpoint) {
        (Endpoint::Program(a), Endpoint::Program(b)) => a.command == b.command,
        (Endpoint::Remote(a), Endpoint::Remote(b)) => a.url == b.url,
        _ => false,
    }
}

fn names(rule: &Value, entry: &Entry) -> bool {
    rule["serverName"] == entry.name
        || match &entry.endpoint {
            Endpoint::Program(program) => rule["serverCommand"] == serde_json::json!(program.command),
            Endpoint::Remote(remote) => rule["serverUrl"]
                .as_str()
                .is_some_and(|glob| wildmatch::WildMatchPattern::<'*', '\0'>::new(glob).matches(&remote.url)),
            Endpoint::Unusable { .. } => false,
        }
}
