//! Where each client keeps its servers within a file.

use serde_json::Value;

use super::Machine;
use crate::error::{Error, Result, suggest};
use crate::limits;

/// A server's name, and its entry as written.
pub type Written = (String, Value);

const KEYS: [&str; 2] = ["mcpServers", "servers"];

pub fn servers(document: &Value, machine: &Machine, warnings: &mut Vec<String>) -> Result<Vec<Written>> {
    let places = [&document["mcpServers"], &document["servers"], &document["mcp"]["servers"], &document["mcp.servers"]];
    let place = places.into_iter().find(|place| !place.is_null());
    let mut servers = match place {
        _ if document["projects"].is_object() => of_user_state(document, machine, warnings),
        Some(place) if place.is_object() => listed(place),
        // A plugin's manifest may give paths here, which its own reader follows.
        Some(_) if document["name"].is_string() => Vec::new(),
        Some(_) => {
            return Err(Error::new("the servers are not an object").remedy("write \"mcpServers\": {\"NAME\": {...}}"));
        }
        None if is_flat(document) => listed(document),
        None => {
            let keys = document.as_object().into_iter().flatten().map(|(key, _)| key);
            let otherwise = "a config has them under `mcpServers`, or `servers` in VS Code";
            let remedy = keys.map(|key| suggest(key, KEYS, "")).find(|remedy| !remedy.is_empty());
            return Err(Error::new("no MCP servers were found").remedy(remedy.unwrap_or_else(|| otherwise.into())));
        }
    };
    if servers.len() > limits::SERVERS {
        return Err(Error::new(format!("there are more servers than the limit of {}", limits::SERVERS))
            .remedy("split the file"));
    }
    let mut names = std::collections::HashSet::new();
    servers.retain(|(name, _)| names.insert(name.clone()));
    Ok(servers)
}

pub fn listed(servers: &Value) -> Vec<Written> {
    servers.as_object().into_iter().flatten().map(|(name, written)| (name.clone(), written.clone())).collect()
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A plugin's file may have its servers at the top level.
pub fn is_flat(document: &Value) -> bool {
    let is_server = |written: &Value| written.get("command").is_some() || written.get("url").is_some();
    document.as_object().is_some_and(|entries| entries.is_empty() || entries.values().any(is_server))
}

fn of_user_state(state: &Value, machine: &Machine, warnings: &mut Vec<String>) -> Vec<Written> {
    let mut servers = Vec::new();
    if let Some(own) = machine.own_state(state) {
        servers = [listed(&own["mcpServers"]), listed(&state["mcpServers"])].concat();
        let disabled = own["disabledMcpServers"].as_array();
        servers.retain(|(name, _)| !disabled.is_some_and(|names| names.iter().any(|disabled| disabled == name)));
    } else {
        warnings.push("The file has no entry for this folder, so the servers of all its projects are taken.".into());
        servers.extend(
            state["projects"].as_object().into_iter().flatten().flat_map(|(_, project)| listed(&project["mcpServers"])),
        );
        servers.extend(listed(&state["mcpServers"]));
    }
    servers
}
