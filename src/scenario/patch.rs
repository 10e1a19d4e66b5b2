//! A change to a scenario, as a JSON Merge Patch (RFC 7386).

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::claude_code::client::{Env, MODE_VARIABLE, Mode, VARIABLES, removes_something};

const SOURCES_OF_TOOLS: [&str; 5] = ["preset", "catalog", "synthetic", "tools", "toolTokens"];

/// Keys of a scenario. An object is merged into the scenario's, null removes a key, and any other value replaces it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Patch(Map<String, Value>);

impl Patch {
    /// The patch that gives one nested key a value.
    pub fn setting(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::of(&crate::json::nested(keys, value.into()))
    }

    pub fn mode(mode: Mode) -> Self {
        let value = if mode == Mode::Unset { Value::Null } else { mode.to_string().into() };
        Self::setting(&["env", MODE_VARIABLE], value)
    }

    /// Empty for anything but an object.
    pub fn of(object: &Value) -> Self {
        Self(object.as_object().cloned().unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Both changes in one patch. Where both set a key, the later one stands.
    pub fn and(mut self, later: &Self) -> Self {
        merge(&mut self.0, &later.0, Null::Stays);
        self
    }

    /// The patch that turns one object into another.
    pub fn between(old: &Value, new: &Value) -> Self {
        let (old, new) = (Self::of(old).0, Self::of(new).0);
        let removed = old.keys().filter(|key| !new.contains_key(*key));
        let mut changes: Map<String, Value> = removed.map(|key| (key.clone(), Value::Null)).collect();
        for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
            let change = match (old.get(key), value) {
                (Some(old @ Value::Object(_)), new @ Value::Object(_)) => Self::between(old, new).to_value(),
                _ => value.clone(),
            };
            changes.insert(key.clone(), change);
        }
        Self(changes)
    }

    /// Each value that is not an object, after its keys with dots between them.
    pub fn leaves(&self) -> Vec<(String, Value)> {
        crate::json::leaves(&self.to_value()).into_iter().map(|(keys, leaf)| (keys.join("."), leaf.clone())).collect()
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.shift_remove(key);
        self
    }

    /// The patch that leaves one nested key alone. Objects that held nothing else go with it.
    pub fn without_nested(mut self, keys: &[&str]) -> Self {
        remove_nested(&mut self.0, keys);
        self
    }

    /// Keeps only the variables and rules that affect the answer, since any other may hold a secret.
    pub fn drop_secrets(&mut self) {
        drop_secrets_in(&mut self.0);
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        let (first, inner) = keys.split_first()?;
        inner.iter().try_fold(self.0.get(*first)?, |value, key| value.get(key))
    }

    /// The keys and values of the object at `keys`.
    pub fn entries(&self, keys: &[&str]) -> impl Iterator<Item = (&String, &Value)> {
        self.get(keys).and_then(Value::as_object).into_iter().flatten()
    }

    /// The names that the patch removes from the object at `keys`.
    pub fn removed_names(&self, keys: &[&str]) -> impl Iterator<Item = &String> {
        self.entries(keys).filter(|(_, change)| change.is_null()).map(|(name, _)| name)
    }

    /// Just the nulls that remove a key of the format, and not something that the user has named.
    pub(super) fn removed_keys(&self) -> Self {
        const OF_NAMES: [&str; 6] = ["servers", "mcpServers", "agents", "teams", "options", "toolTokens"];
        let mut nulls = Map::new();
        for (key, value) in self.0.iter().filter(|(key, _)| !matches!(key.as_str(), "synthetic" | "modelOverrides")) {
            let mut inner = Self::of(value);
            inner.0.retain(|_, value| !(value.is_null() && OF_NAMES.contains(&key.as_str())));
            if value.is_null() || value.is_object() {
                nulls.insert(key.clone(), if value.is_null() { Value::Null } else { inner.removed_keys().to_value() });
            }
        }
        Self(nulls)
    }

    /// The servers that the patch gives tools, and so adds or replaces.
    pub fn described_servers(&self) -> impl Iterator<Item = &String> {
        let has_tools = |change: &Value| SOURCES_OF_TOOLS.iter().any(|key| !change[key].is_null());
        self.entries(&["servers"]).filter(move |(_, change)| has_tools(change)).map(|(name, _)| name)
    }

    /// The part of the patch that changes the top-level keys which `other` changes too.
    pub(super) fn overlapping(mut self, other: &Self) -> Self {
        self.0.retain(|key, _| other.0.contains_key(key));
        self
    }

    pub fn to_value(&self) -> Value {
        Value::Object(self.0.clone())
    }

    pub(super) fn apply_to(&self, scenario: &mut Map<String, Value>) {
        merge(scenario, &self.0, Null::Removes);
    }

    /// Puts `home` for a leading `~/` in its paths, which a shell leaves alone after `KEY=`.
    pub fn with_home(mut self, home: Option<&std::path::Path>) -> Self {
        for path in self.paths() {
            if let Some((rest, home)) = path.strip_prefix("~/").zip(home) {
                *path = home.join(rest).to_string_lossy().into_owned();
            }
        }
        self
    }

    /// Every path of a file that the patch holds.
    pub(super) fn paths(&mut self) -> Vec<&mut String> {
        paths_in(&mut self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Null {
    Removes,
    Stays,
}

fn merge(target: &mut Map<String, Value>, patch: &Map<String, Value>, null: Null) {
    for (key, value) in patch {
        match value {
            Value::Null if null == Null::Removes => {
                target.shift_remove(key);
            }
            Value::Object(inner_patch) => {
                let slot = target.entry(key).or_insert(Value::Null);
                let mut inner = if let Value::Object(inner) = slot.take() { inner } else { Map::new() };
                merge(&mut inner, inner_patch, null);
                *slot = Value::Object(inner);
            }
            value => {
                target.insert(key.clone(), value.clone());
            }
        }
    }
}

fn remove_nested(object: &mut Map<String, Value>, keys: &[&str]) {
    let Some((first, inner_keys)) = keys.split_first() else { return };
    if !inner_keys.is_empty() {
        let Some(Value::Object(inner)) = object.get_mut(*first) else { return };
        remove_nested(inner, inner_keys);
        if !inner.is_empty() {
            return;
        }
    }
    object.shift_remove(*first);
}

fn drop_secrets_in(keys: &mut Map<String, Value>) {
    if let Some(Value::Object(variables)) = keys.get_mut("env") {
        variables.retain(|name, _| VARIABLES.contains(&name.as_str()));
        for (name, value) in variables {
            if let Value::String(text) = value {
                *text = Env::new([(name.clone(), text.clone())]).text(name).unwrap_or_default().to_owned();
            }
        }
    }
    if let Some(Value::Object(permissions)) = keys.get_mut("permissions") {
        permissions.retain(|key, _| key == "deny");
        if let Some(Value::Array(rules)) = permissions.get_mut("deny") {
            rules.retain(|rule| rule.as_str().is_some_and(removes_something));
        }
    }
    for (_, patches) in keys.iter_mut().filter(|(key, _)| matches!(key.as_str(), "teams" | "options")) {
        let patches = patches.as_object_mut().into_iter().flat_map(Map::values_mut);
        patches.filter_map(Value::as_object_mut).for_each(drop_secrets_in);
    }
}

/// Agents and teams hold servers as a scenario does, so one walk serves all three.
fn paths_in(keys: &mut Map<String, Value>) -> Vec<&mut String> {
    let mut paths = Vec::new();
    for (key, value) in keys {
        match (key.as_str(), value) {
            ("catalog" | "from" | "transcripts", Value::String(path)) => paths.push(path),
            ("transcripts", Value::Array(items)) => {
                paths.extend(
                    items.iter_mut().filter_map(|item| if let Value::String(path) = item { Some(path) } else { None }),
                );
            }
            ("workload", Value::Object(workload)) => paths.extend(paths_in(workload)),
            ("servers" | "mcpServers" | "agents" | "teams", Value::Object(named)) => {
                paths.extend(named.values_mut().filter_map(Value::as_object_mut).flat_map(paths_in));
            }
            _ => {}
        }
    }
    paths
}

impl FromStr for Patch {
    type Err = String;

    /// Reads `KEY=VALUE`, with dots between nested keys. A value that is not JSON is a string.
    fn from_str(typed: &str) -> Result<Self, String> {
        let (path, value) = typed.split_once('=').ok_or("expected KEY=VALUE, as in client.provider=bedrock")?;
        let keys: Vec<&str> = path.split('.').map(str::trim).collect();
        if keys.contains(&"") || keys.len() > crate::limits::NESTING {
            return Err(format!("`{}` is not a key, such as client.provider", crate::units::excerpt(path, 80)));
        }
        let value = value.trim();
        match serde_json::from_str::<Value>(value) {
            Ok(json) => Ok(Self::setting(&keys, json)),
            Err(cause) if value.starts_with(['{', '[']) => Err(format!("the value is not valid JSON: {cause}")),
            Err(_) => Ok(Self::setting(&keys, value)),
        }
    }
}

/// One of the setups that a comparison runs: a name, and a patch on the scenario.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScenarioOption {
    pub name: String,
    pub patch: Patch,
    /// Set where the option stands for a value of `ENABLE_TOOL_SEARCH`. It applies after the patch.
    pub mode: Option<Mode>,
    /// Whether the command line's changes apply after the patch, as they do where one setup is judged.
    pub flags_last: bool,
}

impl ScenarioOption {
    pub fn new(name: impl Into<String>, patch: Patch) -> Self {
        Self { name: name.into(), patch, mode: None, flags_last: false }
    }

    /// This option with the command line's changes on top of its own.
    pub fn with_flags_last(&self) -> Self {
        Self { flags_last: true, ..self.clone() }
    }

    /// This option with `ENABLE_TOOL_SEARCH` set to `mode`, and named after it.
    pub fn in_mode(&self, mode: Mode) -> Self {
        Self { name: mode.to_string(), mode: Some(mode), ..self.with_flags_last() }
    }
}

/// All the changes in one patch, as [`Patch::and`] joins two.
impl FromIterator<Self> for Patch {
    fn from_iter<I: IntoIterator<Item = Self>>(patches: I) -> Self {
        patches.into_iter().fold(Self::default(), |all, later| all.and(&later))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_merge_null_removes_and_lists_are_replaced() {
        let mut scenario = Patch::of(&json!({ "a": { "b": 1, "c": 2 }, "d": [1, 2], "e": 3 })).0;
        Patch::of(&json!({ "a": { "b": null }, "d": [3], "e": { "f": null, "g": 4 } })).apply_to(&mut scenario);
        assert_eq!(Value::Object(scenario), json!({ "a": { "c": 2 }, "d": [3], "e": { "g": 4 } }));
    }

    #[test]
    fn a_typed_value_is_json_where_it_can_be() {
        let typed = |text: &str| text.parse::<Patch>().map(|patch| patch.to_value());
        assert_eq!(typed("client.version=2.1.240"), Ok(json!({ "client": { "version": "2.1.240" } })));
        assert_eq!(typed(" memoryTokens = 900"), Ok(json!({ "memoryTokens": 900 })));
        assert!(typed("model").is_err() && typed("a..b=1").is_err() && typed("a=[1").is_err());
    }
}
