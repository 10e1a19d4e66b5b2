//! Keeps the keys that a series was given out of the files that it saves, even where a program repeats them.

use serde_json::Value;

use super::arguments::{self, Arguments};
use super::invocation::{Invocation, McpConfig};

use super::tasks::Task;
use crate::claude_code::config::ClientConfig;
use crate::mcp::secrets::{Redactor, Secrets, is_sensitive_name, looks_like_key};

/// The keys of a stream's line, and of its message, that name the model or count tokens. A server's variable can hold
/// the same text, so they are never masked.
const STRUCTURE: [&str; 14] = [
    "type",
    "subtype",
    "id",
    "uuid",
    "session_id",
    "parent_tool_use_id",
    "model",
    "usage",
    "modelUsage",
    "tools",
    "mcp_servers",
    "claude_code_version",
    "terminal_reason",
    "error",
];

pub struct Masks(Vec<Redactor>);

impl Masks {
    pub fn new(
        invocations: &[Invocation],
        config: &McpConfig,
        arguments: &Arguments,
        tasks: &[Task],
        client: &ClientConfig,
    ) -> Self {
        let mut own = Secrets::default();
        arguments::add_secrets(&arguments.as_typed, &mut own);
        invocations.iter().for_each(|invocation| invocation.add_secrets(&mut own));

        own.add_command(std::slice::from_ref(&arguments.appended_prompt.replace(['\r', '\n'], " ")));
        tasks.iter().flat_map(Task::programs).for_each(|words| arguments::add_secrets(&words.0, &mut own));
        let keys = client.variables.iter().filter(|(name, value)| is_sensitive_name(name) && looks_like_key(value));
        keys.for_each(|(_, value)| own.add_credential(value));
        let all = config.secrets(client).into_iter().chain([own]);
        Self(all.map(|secrets| Redactor::new(&secrets.credentials_only())).collect())
    }

    /// Returns whether anything was masked.
    pub(super) fn clean_line(&self, line: &mut Value) -> bool {
        let members = line.as_object_mut().into_iter().flatten().filter(|(key, _)| !STRUCTURE.contains(&key.as_str()));
        let clean = |(key, value): (&String, &mut Value)| {
            if key == "message" && value.is_object() { self.clean_line(value) } else { self.clean(value) }
        };
        members.map(clean).fold(false, |masked, more| masked | more)
    }

    pub(super) fn clean_text(&self, bytes: &[u8]) -> String {
        let mut text = Value::from(String::from_utf8_lossy(bytes));
        self.clean(&mut text);
        text.as_str().unwrap_or_default().to_owned()
    }

    fn clean(&self, value: &mut Value) -> bool {
        self.0.iter().fold(false, |masked, redactor| redactor.clean_counted(value) | masked)
    }
}
