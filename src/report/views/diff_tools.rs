//! The tables of a diff that go tool by tool.

use serde_json::Value;

use super::names::short_names;
use super::{Detail, add_cut_note};
use crate::report::document::Document;
use crate::tools::diff::{ChangeKind, SchemaChange, ToolChange};
use crate::units::{excerpt, grouped, listed, signed};

const TOOLS_SHOWN: usize = 20;
const CHANGES_SHOWN: usize = 20;
const LONGEST_VALUE: usize = 40;

pub fn add_sizes(document: &mut Document, tools: &[ToolChange], detail: Detail) {
    if tools.is_empty() {
        return;
    }
    let size = |size: Option<u32>| size.map_or_else(|| "-".into(), grouped);
    let row = |tool: &ToolChange| vec![tool.name.clone(), size(tool.old), size(tool.new), whole(tool.delta)];
    let shown = detail.rows(TOOLS_SHOWN);
    document.heading("Tokens by tool");
    document.table(["tool", ">old", ">new", ">change"], tools.iter().take(shown).map(row));
    add_cut_note(document, tools.len(), shown, "tool");
}

pub fn add_changes(document: &mut Document, heading: &str, changes: &[&SchemaChange], detail: Detail) {
    if changes.is_empty() {
        return;
    }
    let names = short_names(changes.iter().map(|change| change.tool.as_str()).collect());
    let row = |(change, tool): (&&SchemaChange, &str)| {
        vec![tool.to_owned(), change.path.clone(), what_changed(change), whole(change.tokens)]
    };
    let shown = detail.rows(CHANGES_SHOWN);
    document.heading(heading);
    document.table(["tool", "parameter", "change", ">tokens"], changes.iter().zip(names).take(shown).map(row));
    add_cut_note(document, changes.len(), shown, "change");
}

fn what_changed(change: &SchemaChange) -> String {
    let keyword = change.keyword.as_deref().unwrap_or_default();
    let (old, new) = (change.old.as_ref().map(shown), change.new.as_ref().map(shown));
    match change.kind {
        ChangeKind::ToolAdded => "tool added".into(),
        ChangeKind::ToolRemoved => "tool removed".into(),
        ChangeKind::ParameterAdded => "added".into(),
        ChangeKind::RequiredParameterAdded => "added, and required".into(),
        ChangeKind::ParameterRemoved => "removed".into(),
        ChangeKind::NowRequired => "now required".into(),
        ChangeKind::NowOptional => "now optional".into(),
        ChangeKind::TypeChanged | ChangeKind::TypeWidened => keyword_words("type", old, new),
        ChangeKind::ValuesAdded => format!("now also takes {}", new.unwrap_or_default()),
        ChangeKind::ValuesRemoved => format!("no longer takes {}", old.unwrap_or_default()),
        ChangeKind::Tightened | ChangeKind::Loosened | ChangeKind::Annotation => keyword_words(keyword, old, new),
        ChangeKind::AlternativeAdded => "takes one more form".into(),
        ChangeKind::AlternativeRemoved => "no longer takes one of its forms".into(),
        ChangeKind::Description => "description".into(),
        ChangeKind::Rewritten => "how the schema is written".into(),
        ChangeKind::NotComparable => "the schema changed, and is too intricate to compare".into(),
    }
}

fn keyword_words(keyword: &str, old: Option<String>, new: Option<String>) -> String {
    match (old, new) {
        (Some(old), Some(new)) if old == new => format!("{keyword} changed"),
        (Some(old), Some(new)) => format!("{keyword} from {old} to {new}"),
        (None, Some(new)) => format!("{keyword} set to {new}"),
        (_, None) => format!("{keyword} dropped"),
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => excerpt(text, LONGEST_VALUE),
        Value::Array(items) if !items.is_empty() => listed(items.iter().map(shown).collect::<Vec<_>>(), 4),
        _ => excerpt(&value.to_string(), LONGEST_VALUE),
    }
}

pub fn whole(delta: i64) -> String {
    signed(delta as f64, |size| grouped(size as u64))
}
