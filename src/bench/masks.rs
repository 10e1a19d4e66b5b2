//! Keeps the keys that a series was given out of the files that it saves, even where a program repeats them.

use serde_json::Value;

use super::arguments::{self, Arguments};
use super::invocation::{Invocation, McpConfig};

use crate::claude_code::config::ClientConfig;
use crate::mcp::secrets::{Redactor, Secrets};

/// The parts of a stream's line that hold free text. The others name the model or count tokens, and must stay.
const FREE_TEXT: [&str; 8] = [
    "/message/content",
    "/tool_use_result",
    "/result",
    "/errors",
    "/permission_denials",
    "/output",
    "/stdout",
    "/stderr",
];

pub struct Masks(Vec<Redactor>);

impl Masks {
    pub fn new(invocations: &[Invocation], config: &McpConfig, arguments: &Arguments, client: &ClientConfig) -> Self {
        let mut own = Secrets::default();
        arguments::add_secrets(&arguments.as_typed, &mut own);
        invocations.iter().for_each(|invocation| invocation.add_secrets(&mut own));

        let all = config.secrets(client).into_iter().chain([own]);
        Self(all.map(|secrets| Redactor::new(&secrets.credentials_only())).collect())
    }

    /// Returns whether anything was masked.
    pub(super) fn clean_line(&self, line: &mut Value) -> bool {
        FREE_TEXT
            .iter()
            .filter_map(|part| line.pointer_mut(part).map(|text| self.clean(text)))
            .fold(false, |a, b| a | b)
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
