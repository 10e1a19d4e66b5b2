//! A JSON value that borrows its strings, and writes itself in the forms that tokens are counted in.
//!
//! Catalogs run to megabytes, and `serde_json::Value` would allocate every key and hash it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::{self, Write};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

#[derive(Debug, Clone, PartialEq)]
pub enum Tree<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(Cow<'a, str>),
    Array(Box<[Tree<'a>]>),
    Object(Box<[(Cow<'a, str>, Tree<'a>)]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonStyle {
    /// Keys as written, and no spaces.
    Compact,
    /// Keys sorted by code point, and a space after each comma and colon.
    SortedSpaced,
}

impl<'a> Tree<'a> {
    /// The value of `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Tree<'a>> {
        let (_, value) = self.entries().iter().rfind(|(name, _)| name == key)?;
        (!matches!(value, Tree::Null)).then_some(value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Tree::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Tree<'a>]> {
        if let Tree::Array(items) = self { Some(items) } else { None }
    }

    /// Empty for anything but an object.
    pub fn entries(&self) -> &[(Cow<'a, str>, Tree<'a>)] {
        if let Tree::Object(entries) = self { entries } else { &[] }
    }

    pub fn written(&self, style: JsonStyle) -> String {
        thread_local! {
            static SCRATCH: RefCell<String> = RefCell::default();
        }
        // One allocation of the right size costs less than growing a string and trimming it.
        SCRATCH.with_borrow_mut(|out| {
            out.clear();
            match style {
                JsonStyle::Compact => self.write_compact(out),
                JsonStyle::SortedSpaced => self.write_sorted(out),
            }
            out.clone()
        })
    }

    fn write_compact(&self, out: &mut String) {
        match self {
            Tree::Array(items) => write_list(['[', ']'], ",", items, out, Self::write_compact),
            Tree::Object(entries) => write_list(['{', '}'], ",", entries, out, |(key, value), out| {
                write_string(key, out);
                out.push(':');
                value.write_compact(out);
            }),
            Tree::Null => out.push_str("null"),
            Tree::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Tree::Number(value) => write_number(*value, out),
            Tree::String(text) => write_string(text, out),
        }
    }

    fn write_sorted(&self, out: &mut String) {
        let write_entry = |(key, value): &(Cow<str>, Tree), out: &mut String| {
            write_string(key, out);
            out.push_str(": ");
            value.write_sorted(out);
        };
        match self {
            Tree::Array(items) => write_list(['[', ']'], ", ", items, out, Self::write_sorted),
            Tree::Object(entries) if entries.is_sorted_by(|(a, _), (b, _)| a < b) => {
                write_list(['{', '}'], ", ", entries, out, write_entry);
            }
            Tree::Object(entries) => {
                // Reversed first, so that the last of two equal keys is the one that stays.
                let mut ordered: Vec<_> = entries.iter().rev().collect();
                ordered.sort_by_key(|(key, _)| key);
                ordered.dedup_by_key(|(key, _)| key);
                write_list(['{', '}'], ", ", ordered, out, write_entry);
            }
            scalar => scalar.write_compact(out),
        }
    }
}

#[inline]
fn write_list<T>(
    [open, close]: [char; 2],
    comma: &str,
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    write_item: impl Fn(T, &mut String),
) {
    out.push(open);
    for (place, item) in items.into_iter().enumerate() {
        if place > 0 {
            out.push_str(comma);
        }
        write_item(item, out);
    }
    out.push(close);
}

/// Appends `text` as a JSON string. Only quotes, backslashes and control characters are escaped.
pub fn write_string(text: &str, out: &mut String) {
    if needs_escapes(text.as_bytes()) {
        out.push_str(&serde_json::to_string(text).unwrap_or_default());
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

/// Tests blocks of a fixed size, which the compiler vectorises. The last overlaps the one before it.
#[inline]
fn needs_escapes(bytes: &[u8]) -> bool {
    match bytes.len() {
        16.. => any_block_needs_escapes::<16>(bytes),
        8.. => any_block_needs_escapes::<8>(bytes),
        4.. => any_block_needs_escapes::<4>(bytes),
        _ => any_block_needs_escapes::<1>(bytes),
    }
}

#[inline(always)]
fn any_block_needs_escapes<const SIZE: usize>(bytes: &[u8]) -> bool {
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    let has_special = |block: &[u8; SIZE]| block.iter().fold(false, |found, byte| found | is_special(*byte));
    let (blocks, _) = bytes.as_chunks();
    blocks.iter().any(has_special) || bytes.last_chunk().is_some_and(has_special)
}

fn write_number(value: f64, out: &mut String) {
    // Writing to a String cannot fail.
    let _ = if value == 0.0 || (1e-4..1e21).contains(&value.abs()) {
        write!(out, "{}", value + 0.0)
    } else {
        let scientific = format!("{value:e}");
        let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        write!(out, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
    };
}

impl<'de: 'a, 'a> Deserialize<'de> for Tree<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Tree::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Tree::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Tree::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Tree::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Tree::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Tree::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element()? {
            items.push(item);
        }
        Ok(Tree::Array(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Key(key), value)) = map.next_entry()? {
            entries.push((key, value));
        }
        Ok(Tree::Object(entries.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(json: &str) -> String {
        serde_json::from_str::<Tree>(json).unwrap().written(JsonStyle::SortedSpaced)
    }

    #[test]
    fn numbers_are_written_as_the_api_shows_them() {
        assert_eq!(sorted("[1.0,-0.0,0.25,1e3,0.00001,1e21,1.5e300]"), "[1, 0, 0.25, 1000, 1e-05, 1e+21, 1.5e+300]");
    }

    #[test]
    fn every_character_is_escaped_as_serde_json_does_wherever_it_stands() {
        for character in ('\0'..='\u{FF}').chain(['\u{2028}', '😀']) {
            for place in 0..=34 {
                let text = format!("{}{character}{}", "a".repeat(place), "#".repeat(place % 5));
                let mut written = String::new();
                write_string(&text, &mut written);
                assert_eq!(written, serde_json::to_string(&text).unwrap());
            }
        }
    }

    #[test]
    fn keys_are_sorted_at_every_depth_and_the_last_repeat_wins() {
        assert_eq!(
            sorted(r#"{"b":{"é":1,"Z":[]},"a":1,"a":"<\/\u0001\n"}"#),
            r#"{"a": "</\u0001\n", "b": {"Z": [], "é": 1}}"#
        );
    }
}
