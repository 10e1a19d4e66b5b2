//! The server lists of other clients, translated into Claude Code's shape.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::values::{Written, listed, one_or_many, strings};
use crate::mcp::entry::ToolFilter;

pub struct Translated {
    pub name: String,
    /// The entry, as Claude Code would have it.
    pub written: Value,
    pub is_enabled: bool,
    /// The client, or an extension of it, knows how to start it.
    pub is_built_in: bool,
    pub filter: ToolFilter,
}

/// The client's name and its servers, unless the file is in the usual shape.
pub fn recognise(document: &Value, path: &Path) -> Option<(&'static str, Vec<Translated>)> {
    let each = |key: &str, translate: fn(Written) -> Translated| listed(&document[key]).into_iter().map(translate);
    let any_entry = |key: &str, keys: &[&str]| {
        let mut entries = document[key].as_object().into_iter().flatten();
        entries.any(|(_, entry)| keys.iter().any(|key| entry.get(key).is_some_and(|value| !value.is_object())))
    };
    // Claude Code's own settings.json holds no servers.
    let is_geminis = path.ends_with("settings.json") || path.ends_with("gemini-extension.json");

    if document["mcp_servers"].is_object() {
        Some(("Codex", each("mcp_servers", of_codex).collect()))
    } else if document["context_servers"].is_object() {
        Some(("Zed", each("context_servers", of_zed).collect()))
    } else if any_entry("mcp", &["command", "url", "enabled"]) {
        Some(("OpenCode", each("mcp", of_opencode).collect()))
    } else if any_entry("extensions", &["cmd", "uri", "type"]) {
        Some(("Goose", each("extensions", of_goose).collect()))
    } else if one_or_many(&document["mcpServers"]).first().is_some_and(|first| first["name"].is_string()) {
        let by_name =
            |entry: &Value| of_usual_shape((entry["name"].as_str().unwrap_or_default().into(), entry.clone()));
        Some(("Continue", one_or_many(&document["mcpServers"]).iter().map(by_name).collect()))
    } else if any_entry("mcpServers", &["httpUrl"]) || is_geminis && document["mcpServers"].is_object() {
        let servers = listed(&document["mcpServers"]).into_iter();
        Some(("Gemini CLI", servers.map(|server| of_gemini(server, &document["mcp"])).collect()))
    } else {
        None
    }
}

/// Cursor, VS Code, Windsurf, Cline and Copilot CLI each add a key or two to Claude Code's.
pub fn of_usual_shape((name, mut written): Written) -> Translated {
    if let Some(kind) = written.get_mut("type").filter(|kind| *kind == "local") {
        *kind = "stdio".into();
    }
    let names = |keys: &[&str]| {
        let list = keys.iter().map(|key| &written[key]).find(|list| list.is_array())?;
        Some(strings(list).map(str::to_owned).collect())
    };
    let filter = ToolFilter {
        only: names(&["includeTools", "enabled_tools", "tools"]),
        except: names(&["excludeTools", "disabled_tools", "disabledTools"]).unwrap_or_default(),
    };
    let is_enabled = written["disabled"] != true && written["enabled"] != false;
    Translated { name, written, is_enabled, is_built_in: false, filter }
}

fn of_codex((name, entry): Written) -> Translated {
    let from_variable = |variable: &Value| Some(format!("${{{}}}", variable.as_str()?));
    let mut headers = entry["http_headers"].as_object().cloned().unwrap_or_default();
    for (header, variable) in entry["env_http_headers"].as_object().into_iter().flatten() {
        headers.insert(header.clone(), from_variable(variable).into());
    }
    if let Some(token) = from_variable(&entry["bearer_token_env_var"]) {
        headers.insert("Authorization".into(), format!("Bearer {token}").into());
    }
    let changes = json!({ "type": remote_type(&entry["url"]), "headers": headers });
    of_usual_shape((name, changed(entry, changes)))
}

fn of_zed((name, entry): Written) -> Translated {
    // Earlier releases nest the program.
    let program = &entry["command"];
    let nested = json!({ "command": program["path"], "args": program["args"], "env": program["env"] });
    let changes = json!({ "type": remote_type(&entry["url"]) });
    let is_built_in = entry.is_object() && program.is_null() && entry["url"].is_null();
    Translated { is_built_in, ..of_usual_shape((name, changed(changed(entry, nested), changes))) }
}

fn of_opencode((name, mut entry): Written) -> Translated {
    rewrite_strings(&mut entry, &|text| text.replace("{env:", "${env:").replace("$${env:", "${env:"));
    let (program, args) = entry["command"].as_array().and_then(|words| words.split_first()).unzip();
    let changes = json!({
        "type": match entry["type"].as_str() { Some("remote") => json!("http"), _ => Value::Null },
        "command": program,
        "args": args,
        "env": entry["environment"],
        "oauth": changed(entry["oauth"].clone(), json!({ "scopes": entry["oauth"]["scope"] })),
    });
    of_usual_shape((name, changed(entry, changes)))
}

fn of_goose((name, entry): Written) -> Translated {
    let is_built_in = entry["cmd"].is_null() && entry["uri"].is_null();
    let only = entry["available_tools"].as_array().filter(|names| !names.is_empty());
    let changes = json!({ "command": entry["cmd"], "env": entry["envs"], "url": entry["uri"], "includeTools": only });
    Translated { is_built_in, ..of_usual_shape((name, changed(entry, changes))) }
}

/// `lists` has the names of the servers that are `allowed` and `excluded`.
fn of_gemini((name, mut entry): Written, lists: &Value) -> Translated {
    rewrite_strings(&mut entry, &|text| {
        braced(&text.replace("${extensionPath}", "${CLAUDE_PLUGIN_ROOT}").replace("${/}", "/"))
    });
    let url = entry.get("httpUrl").unwrap_or(&entry["url"]);
    let scopes = Some(strings(&entry["oauth"]["scopes"]).collect::<Vec<_>>().join(" ")).filter(|all| !all.is_empty());
    let changes = json!({
        "type": entry.get("type").cloned().unwrap_or_else(|| remote_type(url)),
        "url": url,
        "oauth": changed(entry["oauth"].clone(), json!({ "scopes": scopes })),
    });
    let is_in = |list: &str| strings(&lists[list]).any(|listed| listed == name);
    let is_listed_out = is_in("excluded") || lists["allowed"].is_array() && !is_in("allowed");
    let usual = of_usual_shape((name, changed(entry, changes)));
    Translated { is_enabled: usual.is_enabled && !is_listed_out, ..usual }
}

/// Streamable HTTP falls back to legacy SSE, so it serves for any address.
fn remote_type(url: &Value) -> Value {
    if url.is_string() { "http".into() } else { Value::Null }
}

/// `entry` with each of `changes` that is not null. What is not an object stays as it is.
fn changed(mut entry: Value, changes: Value) -> Value {
    if let (Value::Object(own), Value::Object(changes)) = (&mut entry, changes) {
        own.extend(changes.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>());
    }
    entry
}

fn rewrite_strings(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(entries) => entries.values_mut().for_each(|item| rewrite_strings(item, rewrite)),
        _ => {}
    }
}

/// `$NAME` as `${NAME}`, where it starts a word. Inside one, it is more likely a part of a password.
fn braced(text: &str) -> String {
    let is_of_a_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let word_braced = |word: &str| match word.strip_prefix('$') {
        Some(rest) if rest.starts_with(|c: char| c.is_ascii_uppercase()) => {
            let (name, after) = rest.split_at(rest.find(|c| !is_of_a_name(c)).unwrap_or(rest.len()));
            format!("${{{name}}}{after}")
        }
        _ => word.to_owned(),
    };
    text.split_inclusive([' ', '=']).map(word_braced).collect()
}
