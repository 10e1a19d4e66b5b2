//! A Markdown file that opens with YAML, as those of skills, agents and rules do.

use std::cell::Cell;
use std::path::Path;

use serde_json::Value;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use crate::limits;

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
        let head: Vec<&str> = match lines.next_if_eq(&"---") {
            Some(_) => lines.by_ref().take_while(|line| *line != "---").collect(),
            None => Vec::new(),
        };
        let past_limits = Cell::new(false);
        let parse = |yaml: &str| {
            past_limits.set(past_limits.get() || is_past_limits(yaml));
            (!past_limits.get()).then(|| YamlLoader::load_from_str(yaml).ok()?.into_iter().next()?.into_hash())?
        };
        // Descriptions often have an unquoted colon, which Claude Code accepts and YAML does not.
        let field_by_field = || {
            let plain = |field: &str| {
                let (key, value) = field.split_once(':')?;
                Some([(Yaml::from_str(key), Yaml::String(value.trim().into()))].into_iter().collect())
            };
            let continues = |_: &&str, next: &&str| next.is_empty() || next.starts_with([' ', '-', '#']);
            let fields = head.chunk_by(continues).map(|lines| lines.join("\n"));
            fields.filter_map(|field| parse(&field).or_else(|| plain(&field))).flatten().collect()
        };
        let fields = Yaml::Hash(parse(&head.join("\n")).unwrap_or_else(field_by_field));
        Self { fields: as_json(&fields), body: lines.collect::<Vec<_>>().join("\n"), past_limits: past_limits.get() }
    }

    pub fn is_present(&self) -> bool {
        self.fields.as_object().is_some_and(|fields| !fields.is_empty())
    }

    pub fn name(&self, path: &Path) -> String {
        let named = if path.ends_with("SKILL.md") { path.parent().unwrap_or(path) } else { path };
        self.fields["name"].as_str().map_or_else(|| crate::scenario::stem(named), str::to_owned)
    }

    /// Its line in the list that the model sees. The body is loaded only on use.
    pub fn listing(&self, path: &Path) -> String {
        let about: Vec<&str> =
            ["description", "when_to_use"].iter().filter_map(|key| self.fields[*key].as_str()).collect();
        format!("- {}: {}\n", self.name(path), about.join(" "))
    }
}

/// The loader recurses without bound, and each alias can double what it builds.
fn is_past_limits(yaml: &str) -> bool {
    let mut parser = Parser::new_from_str(yaml);
    let (mut depth, mut aliases) = (0, 0);
    while depth <= limits::NESTING && aliases <= limits::YAML_ALIASES {
        match parser.next_token() {
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok((Event::Alias(_), _)) => aliases += 1,
            Ok((Event::StreamEnd, _)) | Err(_) => return false,
            Ok(_) => {}
        }
    }
    true
}

fn as_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(as_json).collect(),
        Yaml::Hash(entries) => {
            entries.iter().filter_map(|(key, value)| Some((key.as_str()?, as_json(value)))).collect()
        }
        _ => Value::Null,
    }
}
