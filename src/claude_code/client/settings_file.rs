//! A change of settings, spelt as Claude Code's own files have it.

use serde_json::{Map, Value, json};

use super::definitions::{CONNECTOR_PREFIX, sanitise, server_prefix};
use super::deny::removes_something;
use super::env::MODE_VARIABLE;
use super::{Feature, Mode, Settings};

/// Only its host is kept, since the rest can hold a key. So it cannot be pasted.
pub const URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";

pub const MANAGED_FILE: &str = "managed-settings.json";
/// The value that keeps search on where beta features are turned off. Only managed settings may give it.
const FORCED: &str = "force";

/// What to merge into `settings.json`, or into managed settings. None if nothing changes there.
pub fn settings_json(old: &Settings, new: &Settings, new_mode: Option<Mode>) -> Option<Value> {
    let mut env = Map::from_iter(new_mode.map(|mode| (MODE_VARIABLE.to_owned(), mode.variable().into())));
    for (name, _) in old.env.iter().chain(new.env.iter()) {
        if name != MODE_VARIABLE && name != URL_VARIABLE && old.env.text(name) != new.env.text(name) {
            env.insert(name.to_owned(), new.env.text(name).unwrap_or_default().into());
        }
    }
    // A rule that removes nothing has arguments, which may quote a secret.
    let rules: Vec<&String> =
        new.deny.iter().filter(|rule| !old.deny.contains(rule) && removes_something(rule)).collect();
    let keys: [Option<(&str, Value)>; 4] = [
        (!env.is_empty()).then(|| ("env", env.into())),
        (new.model != old.model).then(|| ("model", new.model.as_deref().unwrap_or("default").into())),
        (new.idle_compaction != old.idle_compaction)
            .then(|| ("idleCompaction", (new.idle_compaction != Some(false)).into())),
        (!rules.is_empty()).then(|| ("permissions", json!({ "deny": rules }))),
    ];
    Some(Value::from_iter(keys.into_iter().flatten())).filter(|keys| *keys != json!({}))
}

/// What to merge into an MCP config, so that these servers load up front. None if there are none.
pub fn pins_json(servers: &[&str]) -> Option<Value> {
    let entries = Value::from_iter(servers.iter().map(|name| (*name, json!({ "alwaysLoad": true }))));
    (!servers.is_empty()).then(|| json!({ "mcpServers": entries }))
}

/// The line of managed settings that forces search on, if that is the change. A plain `true` would replace it.
pub fn forced_search_json(old: &Settings, new: &Settings, mode: Mode, is_new_mode: bool) -> Option<Value> {
    let is_forced = new.managed_tool_search && matches!(mode, Mode::True | Mode::Unset);
    (is_forced && (is_new_mode || !old.managed_tool_search)).then(|| json!({ "env": { MODE_VARIABLE: FORCED } }))
}

/// The lines of managed settings that give everyone a hosted server. None where the client would not honour them.
pub fn managed_server_json(name: &str, url: &str, is_pinned: bool, settings: &Settings) -> Option<Value> {
    let mut entry = json!({ "type": if url.ends_with("/sse") { "sse" } else { "http" }, "url": url });
    if is_pinned {
        entry["alwaysLoad"] = true.into();
    }
    let is_honoured = settings.version().has(Feature::ManagedServersSetting) && sanitise(name) == name;
    is_honoured.then(|| json!({ "managedMcpServers": { name: entry } }))
}

/// The lines of managed settings that take servers away. The client knows a connector or a plugin's server by another
/// name than its tools show, so for those a rule denies the tools.
pub fn denied_servers_json(names: &[String]) -> Value {
    let (by_tools, by_name): (Vec<&String>, Vec<&String>) =
        names.iter().partition(|name| name.starts_with(CONNECTOR_PREFIX) || name.starts_with("plugin_"));
    let servers = Value::from_iter(by_name.iter().map(|name| json!({ "serverName": name })));
    let rules = json!({ "deny": Value::from_iter(by_tools.iter().map(|name| server_prefix(name))) });
    let keys = [
        (!by_name.is_empty()).then_some(("deniedMcpServers", servers)),
        (!by_tools.is_empty()).then_some(("permissions", rules)),
    ];
    Value::from_iter(keys.into_iter().flatten())
}

/// Adds lines to others as the client merges its files: objects by their keys, and lists end to end.
pub fn merge_into(lines: &mut Value, more: Value) {
    match (lines, more) {
        (Value::Object(keys), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge_into(keys.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (lines, more) => *lines = more,
    }
}
