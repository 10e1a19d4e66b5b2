//! The user's own arguments for `claude`, which follow `--`.

use std::path::Path;

use crate::error::{Result, error};
use crate::mcp::secrets::{MASK, Secrets};

/// The flags that a series sets itself, or that would break it.
const OWN_FLAGS: [&str; 13] = [
    "-p",
    "--print",
    "-c",
    "--continue",
    "-r",
    "--resume",
    "--session-id",
    "--input-format",
    "--output-format",
    "--max-budget-usd",
    "--mcp-config",
    "--model",
    "--settings",
];
/// The flags whose values are names and numbers. Any other's is free text or JSON, which can hold a secret.
const FLAGS_OF_NAMES: [&str; 11] = [
    "--allowedTools",
    "--allowed-tools",
    "--disallowedTools",
    "--disallowed-tools",
    "--tools",
    "--permission-mode",
    "--max-turns",
    "--effort",
    "--fallback-model",
    "--setting-sources",
    "--agent",
];
pub const APPEND_FLAG: &str = "--append-system-prompt";
pub const APPEND_FILE_FLAG: &str = "--append-system-prompt-file";

/// Not `Debug`, since they may hold secrets.
pub struct Arguments {
    pub as_typed: Vec<String>,
    /// Without those that add to the system prompt. A series adds to it too, and the client takes only one.
    pub passed_on: Vec<String>,
    pub appended_prompt: String,
    pub appends_a_file: bool,
}

impl Arguments {
    pub fn new(typed: &[String]) -> Result<Self> {
        let (mut passed_on, mut appended_prompt, mut words) = (Vec::new(), String::new(), typed.iter());
        let mut appends_a_file = false;
        while let Some(word) = words.next() {
            let (flag, attached) = split_flag(word);
            if OWN_FLAGS.contains(&flag) {
                return Err(error!("{flag} cannot be passed on to `claude`, as bench decides that itself")
                    .remedy("leave it out; the scenario sets the model and the settings"));
            } else if ![APPEND_FLAG, APPEND_FILE_FLAG].contains(&flag) {
                passed_on.push(word.clone());
                continue;
            }
            let value = attached.or_else(|| words.next().map(String::as_str));
            let value = value.ok_or_else(|| error!("{flag} has no value").remedy("give one after it"))?;
            appends_a_file = flag == APPEND_FILE_FLAG;
            appended_prompt = if appends_a_file { crate::files::read_text(Path::new(value))? } else { value.into() };
        }
        Ok(Self { as_typed: typed.to_vec(), passed_on, appended_prompt, appends_a_file })
    }

    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let mut from_flag = self.passed_on.iter().skip_while(|word| split_flag(word).0 != flag);
        split_flag(from_flag.next()?).1.or(from_flag.next().map(String::as_str))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.passed_on.iter().any(|word| split_flag(word).0 == flag)
    }
}

/// A flag, and the value that `=` attaches to it.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)))
}

/// The arguments as they may be shown: flags, and the plain names that some flags take.
pub fn shown_arguments(typed: &[String]) -> Vec<String> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-*, ".contains(c));
    let shown_value = |flag: &str, value: &str| match FLAGS_OF_NAMES.contains(&flag) {
        true if is_plain(value) => value.to_owned(),
        // A rule's scope can quote a whole command.
        true => value
            .split_once('(')
            .filter(|(tools, _)| is_plain(tools))
            .map_or(MASK.into(), |(tools, _)| format!("{tools}({MASK})")),
        false => MASK.into(),
    };
    let mut last_flag = "";
    let mut shown = Vec::new();
    for word in typed {
        let (flag, attached) = split_flag(word);
        if flag.starts_with("--") && flag.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
            last_flag = flag;
            shown.push(attached.map_or(flag.into(), |value| format!("{flag}={}", shown_value(flag, value))));
        } else {
            shown.push(shown_value(last_flag, word));
        }
    }
    shown
}

/// Remembers what may be secret in them.
pub fn add_secrets(typed: &[String], secrets: &mut Secrets) {
    secrets.add_command(typed);
    // A rule's quotes and brackets would otherwise cling to the key that it holds.
    let loose = typed.iter().map(|word| word.replace(['(', ')', '"', '\''], " "));
    secrets.add_command(&Vec::from_iter(loose.filter(|word| !word.starts_with(['{', '[']))));
}
