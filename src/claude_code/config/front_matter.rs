//! A Markdown file that opens with YAML, as those of skills, agents and rules do.

use serde_json::{Map, Value};

use super::values::strings;
use super::yaml::{self, YamlFault};
use crate::claude_code::client::env::parse_switch;
use crate::mcp::entry::scalar;

const FENCE: &str = "---";

pub struct FrontMatter {
    /// Always an object.
    pub fields: Value,
    pub body: String,
    /// Whether fields were kept as plain text, for their nesting or their aliases.
    pub past_limits: bool,
}

impl FrontMatter {
    pub fn of(text: &str) -> Self {
        let mut lines = text.trim_start().lines().map(str::trim_end).peekable();
        let is_closed = lines.clone().skip(1).any(|line| line == FENCE);
        let head: Vec<&str> = match lines.next_if(|line| *line == FENCE && is_closed) {
            Some(_) => lines.by_ref().take_while(|line| *line != FENCE).collect(),
            None => Vec::new(),
        };
        let mut about = Self { fields: Value::Null, body: lines.collect::<Vec<_>>().join("\n"), past_limits: false };
        about.fields = about.parse(&head.join("\n")).unwrap_or_else(|| about.field_by_field(&head)).into();
        about
    }

    /// Whether a field is true, in any spelling that the client takes.
    pub fn is_on(&self, key: &str) -> bool {
        scalar(&self.fields[key]).and_then(|value| parse_switch(&value)) == Some(true)
    }

    /// Whether `paths` holds it back until one of those files is touched.
    pub fn names_some_files(&self) -> bool {
        strings(&self.fields["paths"]).any(|glob| !matches!(glob.trim(), "" | "**"))
    }

    /// Descriptions often have an unquoted colon, which Claude Code accepts and YAML does not.
    fn field_by_field(&mut self, head: &[&str]) -> Map<String, Value> {
        let continues = |_: &&str, next: &&str| next.is_empty() || next.starts_with([' ', '-', '#']);
        let mut fields = Map::new();
        for field in head.chunk_by(continues).map(|lines| lines.join("\n")) {
            match self.parse(&field) {
                Some(parsed) => fields.extend(parsed),
                None => fields.extend(field.split_once(':').map(|(key, text)| (key.to_owned(), text.trim().into()))),
            }
        }
        fields
    }

    /// Once a limit is passed, nothing more is parsed.
    fn parse(&mut self, text: &str) -> Option<Map<String, Value>> {
        if self.past_limits {
            return None;
        }
        let parsed = yaml::parse(text);
        self.past_limits = matches!(parsed, Err(YamlFault::PastLimits));
        if let Ok(Value::Object(fields)) = parsed { Some(fields) } else { None }
    }
}
