//! A change of settings, spelt as Claude Code's own files have it.

use serde_json::{Map, Value, json};

use super::deny::removes_something;
use super::env::MODE_VARIABLE;
use super::{Mode, Settings};

/// Only its host is kept, since the rest can hold a key. So it cannot be pasted.
pub const URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";

/// What to merge into `settings.json`. None if nothing changes there.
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
