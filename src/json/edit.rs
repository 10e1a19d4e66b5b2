//! Changes keys in the text of a JSON file, and leaves every other byte as it is.
//!
//! The editor of `jsonc_parser` cannot serve, as it spreads an object of one line over several when a key is added.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ast};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::replace_lone_surrogates;
use crate::error::{Result, error};

pub struct JsonText {
    pub text: String,
    /// In the order in which they were made.
    pub splices: Vec<Splice>,
}

/// One replacement in a text. It holds no more of the file than what changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Splice {
    at: usize,
    removed: String,
    inserted: String,
}

/// A key with its value before and after. For a list, `new` has only the items that were added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeyChange {
    pub keys: Vec<String>,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

/// The places of an object or a list, and of its last member.
struct Container {
    whole: Range<usize>,
    last: Option<Range<usize>>,
}

/// What a text has at some keys.
enum Located {
    /// The object that lacks a key, and how many keys lead to that object.
    Absent(Container, usize),
    /// A member whose value is no object, although further keys follow, and how many keys lead to it.
    Blocked(Range<usize>, usize),
    Member {
        value: Range<usize>,
        list: Option<Container>,
        with_its_comma: Vec<Range<usize>>,
    },
}

impl KeyChange {
    /// Whether a document still has this change.
    pub fn holds_in(&self, document: &Value) -> bool {
        match (&self.new, value_at(document, &self.keys)) {
            (Some(Value::Array(added)), Some(Value::Array(all))) => added.iter().any(|item| all.contains(item)),
            (new, found) => new.as_ref() == found,
        }
    }
}

impl JsonText {
    pub fn new(text: String) -> Self {
        Self { text, splices: Vec::new() }
    }

    /// Applies a JSON Merge Patch, except that a list only gains the items that it lacks.
    pub fn merge(&mut self, patch: &Value) -> Result<Vec<KeyChange>> {
        if super::JsonFile::new("".as_ref(), &self.text).strict().trim().is_empty() {
            let end = self.text.len();
            self.splice(end..end, if end == 0 { "{}\n" } else { "\n{}\n" }.into());
        }
        let mut changes = Vec::new();
        for (keys, value) in leaves(patch) {
            let document: Value = super::JsonFile::new("".as_ref(), &self.text).parse()?;
            let old = value_at(&document, &keys).cloned();
            let change = match (value, old) {
                (Value::Null, None) => continue,
                (value, Some(old)) if *value == old => continue,
                (Value::Null, old) => KeyChange { keys, old, new: None },
                (Value::Array(items), Some(Value::Array(old))) => {
                    let added = Vec::from_iter(items.iter().filter(|item| !old.contains(item)).cloned());
                    if added.is_empty() {
                        continue;
                    }
                    KeyChange { keys, old: None, new: Some(added.into()) }
                }
                (value, old) => KeyChange { keys, old, new: Some(value.clone()) },
            };
            self.make(&change)?;
            changes.push(change);
        }
        Ok(changes)
    }

    /// The text before these splices. None if it is not the text that they left.
    pub fn before(mut text: String, splices: &[Splice]) -> Option<String> {
        for Splice { at, removed, inserted } in splices.iter().rev() {
            let range = *at..at.checked_add(inserted.len())?;
            text.get(range.clone()).filter(|found| found == inserted)?;
            text.replace_range(range, removed);
        }
        Some(text)
    }

    fn make(&mut self, change: &KeyChange) -> Result<()> {
        let keys = &change.keys;
        let Some(new) = &change.new else {
            // Of two equal keys the last one counts, so the other must go too.
            while let Located::Member { with_its_comma, .. } = self.locate(keys)? {
                with_its_comma.into_iter().for_each(|range| self.splice(range, String::new()));
            }
            return Ok(());
        };
        let below = |depth: usize| nested(&keys[depth..], new.clone());
        match (self.locate(keys)?, new) {
            (Located::Absent(object, depth), _) => self.append(&object, Some(&keys[depth]), &below(depth + 1)),
            (Located::Blocked(value, depth), _) if &self.text[value.clone()] == "null" => {
                self.splice(value, below(depth).to_string());
            }
            (Located::Blocked(_, depth), _) => {
                return Err(error!("`{}` is not an object", keys[..depth].join(".")).remedy("correct it, or remove it"));
            }
            (Located::Member { list: Some(_), .. }, Value::Array(items)) => {
                for item in items {
                    if let Located::Member { list: Some(list), .. } = self.locate(keys)? {
                        self.append(&list, None, item);
                    }
                }
            }
            (Located::Member { value, .. }, _) => self.splice(value, new.to_string()),
        }
        Ok(())
    }

    fn locate(&self, keys: &[String]) -> Result<Located> {
        let text = replace_lone_surrogates(&self.text);
        let options = CollectOptions { tokens: true, ..Default::default() };
        let parsed = jsonc_parser::parse_to_ast(&text, &options, &Default::default());
        let Some((ast::Value::Object(root), tokens)) = parsed.ok().and_then(|parsed| parsed.value.zip(parsed.tokens))
        else {
            return Err(error!("the file is not a JSON object").remedy("correct it, or make the change by hand"));
        };
        let span = |node: &dyn Ranged| node.start()..node.end();
        let mut object = &root;
        for (depth, key) in keys.iter().enumerate() {
            let Some(member) = object.properties.iter().rfind(|member| member.name.as_str() == key) else {
                let last = object.properties.last().map(|last| span(last));
                return Ok(Located::Absent(Container { whole: span(object), last }, depth));
            };
            if depth + 1 < keys.len() {
                let Some(inner) = member.value.as_object() else {
                    return Ok(Located::Blocked(span(&member.value), depth + 1));
                };
                object = inner;
                continue;
            }
            let before = &tokens[tokens.partition_point(|token| token.end() <= member.start()) - 1];
            let after = &tokens[tokens.partition_point(|token| token.start() < member.end())];
            // The space before it goes too, unless that ends a comment.
            let has_comment = !text[before.end()..member.start()].trim().is_empty();
            let own = if has_comment { member.start() } else { before.end() }..member.end();
            let comma = [after, before].into_iter().find(|token| token.token == Token::Comma).map(|comma| span(comma));
            let mut with_its_comma = Vec::from_iter(comma.into_iter().chain([own]));
            with_its_comma.sort_by_key(|range| std::cmp::Reverse(range.start));
            let list = member.value.as_array();
            let list =
                list.map(|list| Container { whole: span(list), last: list.elements.last().map(|last| span(last)) });
            return Ok(Located::Member { value: span(&member.value), list, with_its_comma });
        }
        Err(error!("a change needs a key"))
    }

    /// Adds a member in the layout of its neighbours: on a line of its own if they have theirs.
    fn append(&mut self, container: &Container, key: Option<&String>, value: &Value) {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let indent_at = |at: usize| indent_of(self.text[..at].rsplit('\n').next().unwrap_or_default());
        let step = self.text.lines().map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ");
        let label = key.map(|key| format!("{}: ", Value::from(key.as_str()))).unwrap_or_default();
        let on_lines = |indent: &str| {
            let reindented = |line: &str| {
                format!("{newline}{indent}{}{}", step.repeat(indent_of(line).len() / 2), line.trim_start())
            };
            format!("{label}{value:#}").lines().map(reindented).collect::<String>()
        };
        let inside = container.whole.start + 1..container.whole.end - 1;
        let (range, inserted) = match &container.last {
            Some(last) if self.text[inside.start..last.start].contains('\n') => {
                (last.end..last.end, format!(",{}", on_lines(indent_at(last.start))))
            }
            Some(last) => (last.end..last.end, format!(", {label}{value}")),
            None if self.text[inside.clone()].trim().is_empty()
                && (self.text.trim().contains('\n') || self.text.trim() == "{}") =>
            {
                let indent = indent_at(container.whole.start);
                (inside, format!("{}{newline}{indent}", on_lines(&format!("{indent}{step}"))))
            }
            None => (inside.start..inside.start, format!("{label}{value}")),
        };
        self.splice(range, inserted);
    }

    fn splice(&mut self, range: Range<usize>, inserted: String) {
        let (at, removed) = (range.start, self.text[range.clone()].to_owned());
        self.text.replace_range(range, &inserted);
        self.splices.push(Splice { at, removed, inserted });
    }
}

/// Each value that is not an object, after the keys that lead to it.
pub fn leaves(value: &Value) -> Vec<(Vec<String>, &Value)> {
    let Value::Object(members) = value else { return vec![(Vec::new(), value)] };
    let below = |(key, inner): (&String, _)| {
        let key = key.clone();
        leaves(inner).into_iter().map(move |(keys, leaf)| ([vec![key.clone()], keys].concat(), leaf))
    };
    members.iter().flat_map(below).collect()
}

/// The objects that lead through these keys to a value.
pub fn nested(keys: &[impl AsRef<str>], value: Value) -> Value {
    keys.iter().rev().fold(value, |inner, key| Value::from_iter([(key.as_ref(), inner)]))
}

pub fn value_at<'v>(document: &'v Value, keys: &[String]) -> Option<&'v Value> {
    keys.iter().try_fold(document, |value, key| value.get(key))
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_changed_keys_move_and_the_splices_lead_back() {
        let set = json!({ "env": { "A": "1" } });
        for (before, patch, after) in [
            ("", &set, "{\n  \"env\": {\n    \"A\": \"1\"\n  }\n}\n"),
            ("{\"x\":1}", &set, "{\"x\":1, \"env\": {\"A\":\"1\"}}"),
            ("{\"env\":{}}", &set, "{\"env\":{\"A\": \"1\"}}"),
            ("{\"env\":null}", &set, "{\"env\":{\"A\":\"1\"}}"),
            ("{ /* é */ \"env\" : { \"A\" : 0 , } }", &set, "{ /* é */ \"env\" : { \"A\" : \"1\" , } }"),
            ("{\r\n\t\"x\": 1\r\n}", &set, "{\r\n\t\"x\": 1,\r\n\t\"env\": {\r\n\t\t\"A\": \"1\"\r\n\t}\r\n}"),
            ("{\n  \"a\": 1,\n  \"b\": 2\n}", &json!({ "b": null }), "{\n  \"a\": 1\n}"),
            ("{\n  \"a\": 1,\n  \"b\": 2\n}", &json!({ "a": null }), "{\n  \"b\": 2\n}"),
            ("{\"a\":1,\"b\":2,\"a\":3}", &json!({ "a": null, "c": { "d": null } }), "{\"b\":2}"),
            ("{ // note\n\"a\":1 }", &json!({ "a": null }), "{ // note\n }"),
            ("{\"l\":[\"a\"]}", &json!({ "l": ["a", "b", "c"] }), "{\"l\":[\"a\", \"b\", \"c\"]}"),
            ("{\n \"l\": []\n}", &json!({ "l": ["a", "b"] }), "{\n \"l\": [\n  \"a\",\n  \"b\"\n ]\n}"),
        ] {
            let mut json = JsonText::new(before.into());
            json.merge(patch).unwrap();
            assert_eq!(json.text, after);
            assert_eq!(JsonText::before(json.text, &json.splices).unwrap(), before);
        }
    }

    #[test]
    fn a_value_in_the_way_is_never_replaced() {
        for text in ["{\"env\":[\"A=2\"]}", "[]"] {
            assert!(JsonText::new(text.into()).merge(&json!({ "env": { "A": "1" } })).is_err());
        }
    }
}
