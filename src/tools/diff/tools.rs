//! What changed in each tool: its size, and what a caller or the model would notice.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::change::{ChangeKind, SchemaChange};
use super::{Pair, structure};
use crate::catalog::{Definition, Marks};
use crate::claude_code::client::definitions;
use crate::setup::available_tools::{Offered, OfferedTools};
use crate::tools::schema::input_schema;

/// Counting a change alone misses about this many tokens of punctuation around it.
const SLACK_PER_CHANGE: u64 = 6;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolChange {
    pub name: String,
    pub change: SizeChange,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub delta: i64,
    /// The part of `delta` that is in the description, where both definitions are known.
    pub description_delta: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SizeChange {
    Added,
    Removed,
    Grown,
    Shrunk,
}

/// One tool, on the sides that have it.
struct Versions<'l> {
    name: &'l str,
    sides: Pair<Option<Offered<'l>>>,
}

/// The tools whose size changed, the largest change first.
pub fn size_changes(tools: &Pair<OfferedTools>) -> Vec<ToolChange> {
    let mut changes: Vec<ToolChange> = versions(tools).iter().filter_map(Versions::size_change).collect();
    changes.sort_by_key(|change| Reverse(change.delta.abs()));
    changes
}

/// The breaking changes first, and then the largest.
pub fn changes(tools: &Pair<OfferedTools>) -> Vec<SchemaChange> {
    let of_tool = |tool: &Versions| {
        let name = tool.name.to_owned();
        tool.changes().into_iter().map(move |change| SchemaChange { tool: name.clone(), ..change })
    };
    let mut changes: Vec<SchemaChange> = versions(tools).par_iter().flat_map_iter(of_tool).collect();
    changes.sort_by_key(|change| Reverse((change.breaking, change.tokens.abs())));
    changes
}

fn versions<'l>(tools: &Pair<OfferedTools<'l>>) -> Vec<Versions<'l>> {
    let names = tools.new.keys().chain(tools.old.keys().filter(|name| !tools.new.contains_key(*name)));
    names.map(|name| Versions { name, sides: tools.map(|tools| tools.get(name).copied()) }).collect()
}

impl<'l> Versions<'l> {
    fn size_change(&self) -> Option<ToolChange> {
        let Pair { old, new } = self.sides.map(|side| side.map(|tool| tool.tokens()));
        let delta = self.delta();
        let change = match (old, new) {
            (None, _) => SizeChange::Added,
            (_, None) => SizeChange::Removed,
            _ if delta > 0 => SizeChange::Grown,
            _ if delta < 0 => SizeChange::Shrunk,
            _ => return None,
        };
        let description_delta = self.description_delta();
        Some(ToolChange { name: self.name.to_owned(), change, old, new, delta, description_delta })
    }

    fn changes(&self) -> Vec<SchemaChange> {
        let delta = self.delta();
        let tools = match self.sides {
            Pair { old: Some(old), new: Some(new) } => Pair { old, new },
            Pair { old: None, .. } => return vec![SchemaChange::new(ChangeKind::ToolAdded, delta)],
            Pair { new: None, .. } => return vec![SchemaChange::new(ChangeKind::ToolRemoved, delta)],
        };
        let mut changes = Vec::new();
        if let Pair { old: Some(old), new: Some(new) } = tools.map(|tool| tool.sized.source(tool.tool)) {
            changes.extend(mark_changes(&old.marks, &new.marks));
        }
        let Pair { old: Some(old), new: Some(new) } = tools.map(|tool| definition(*tool)) else { return changes };
        if old.description != new.description {
            let change = SchemaChange::new(ChangeKind::Description, self.description_delta().unwrap_or(0));
            changes.push(change.between(Some(json!(old.description)), Some(json!(new.description))));
        }
        if old.schema.sorted != new.schema.sorted {
            let schemas = Pair { old: &input_schema(old), new: &input_schema(new) };
            let bytes = old.schema.compact.len() + new.schema.compact.len();
            changes.extend(structure::changes(schemas, bytes, tools.new.sized.counter));
            let unexplained = delta - changes.iter().map(|change| change.tokens).sum::<i64>();
            if unexplained.unsigned_abs() > SLACK_PER_CHANGE * changes.len() as u64 {
                changes.push(SchemaChange::new(ChangeKind::Rewritten, unexplained));
            }
        }
        changes
    }

    fn delta(&self) -> i64 {
        let tokens = self.sides.map(|side| side.map_or(0, |tool| i64::from(tool.tokens())));
        tokens.new - tokens.old
    }

    fn description_delta(&self) -> Option<i64> {
        let tokens = |side: Option<Offered<'l>>| {
            let (Offered { sized, tool }, definition) = (side?, definition(side?)?);
            let (text, _) = definitions::cut(&definition.description, sized.client.description_limits.searched);
            Some(i64::from(sized.counter.tool(&tool.name, text, &definition.schema).description))
        };
        Some(tokens(self.sides.new)? - tokens(self.sides.old)?)
    }
}

fn definition(offered: Offered<'_>) -> Option<&Definition> {
    offered.sized.source(offered.tool)?.definition()
}

fn mark_changes(old: &Marks, new: &Marks) -> Vec<SchemaChange> {
    let by_name = |marks: &Marks| -> [(&str, Option<Value>); 3] {
        [
            ("anthropic/alwaysLoad", marks.always_load.map(Value::from)),
            ("anthropic/searchHint", (!marks.search_hint.is_empty()).then(|| json!(marks.search_hint))),
            ("anthropic/maxResultSizeChars", marks.max_result_chars.map(Value::from)),
        ]
    };
    let changed = by_name(old).into_iter().zip(by_name(new)).filter(|(old, new)| old != new);
    changed
        .map(|((name, old), (_, new))| SchemaChange::new(ChangeKind::Annotation, 0).of_keyword(name).between(old, new))
        .collect()
}
