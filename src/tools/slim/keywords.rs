//! Edits that drop a keyword which says nothing.

use serde_json::Value;

use super::outline::{Outline, SchemaRole};
use crate::tools::schema::{ANNOTATIONS, Object, is_default};

/// What generators add to a tool's name to title its input.
const INPUT_SUFFIXES: [&str; 6] = ["", "args", "arguments", "input", "params", "request"];

/// The keywords that only one of draft-07 and 2020-12 enforces.
const DIALECT_KEYWORDS: [&str; 12] = [
    "additionalItems",
    "contentEncoding",
    "contentMediaType",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "format",
    "maxContains",
    "minContains",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Drops each title that only repeats the name of its tool, property or definition.
pub fn drop_generated_titles(schema: &mut Value, outline: &Outline, tool: &str) {
    outline.edit_each(schema, |place, object| {
        let Some(title) = object.get("title").and_then(Value::as_str) else { return };
        let is_generated = match place.role {
            SchemaRole::Root => is_title_of_input(title, tool),
            SchemaRole::Property | SchemaRole::Definition => letters(title) == letters(&place.name),
            SchemaRole::RootBranch | SchemaRole::Other => false,
        };
        if is_generated {
            object.shift_remove("title");
        }
    });
}

/// Drops each keyword that states its own default, and each repeat in a list.
pub fn drop_redundant_keywords(schema: &mut Value, outline: &Outline) {
    // `additionalProperties: true` is what keeps `unevaluatedProperties` from rejecting a property.
    let tracks_evaluation = outline.objects(schema).any(|(_, object)| object.contains_key("unevaluatedProperties"));
    outline.edit_each(schema, |place, object| {
        object.retain(|keyword, value| {
            !is_default(keyword, value)
                || (tracks_evaluation && keyword == "additionalProperties")
                || outline.holds_target(&format!("{}/{keyword}", place.pointer))
        });
        drop_repeats(object);
    });
}

/// Drops `$schema` where the schema means the same in 2020-12, which MCP assumes without it.
pub fn drop_dialect(schema: &mut Value, outline: &Outline) {
    let dialect = schema.get("$schema").and_then(Value::as_str).unwrap_or_default();
    let is_needless = dialect.contains("json-schema.org/draft/2020-12/schema")
        || (dialect.contains("json-schema.org/draft-07/schema")
            && outline.objects(schema).all(|(_, object)| is_same_in_both_dialects(object)));
    if is_needless && let Value::Object(root) = schema {
        root.shift_remove("$schema");
    }
}

fn is_title_of_input(title: &str, tool: &str) -> bool {
    // FastMCP names the model after the Python function, which need not have the tool's name.
    let is_from_fastmcp = title.ends_with("Arguments") && !title.contains(' ');
    is_from_fastmcp || letters(title).strip_prefix(&letters(tool)).is_some_and(|rest| INPUT_SUFFIXES.contains(&rest))
}

/// The text in lower case, without what separates its words.
fn letters(text: &str) -> String {
    text.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase).collect()
}

fn drop_repeats(object: &mut Object) {
    for keyword in ["enum", "required", "type"] {
        if let Some(Value::Array(values)) = object.get_mut(keyword) {
            let mut seen = foldhash::HashSet::default();
            values.retain(|value| seen.insert(value.to_string()));
        }
    }
    if let Some([only]) = object.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        object.insert("type".into(), only.clone());
    }
    let allowed = object.get("enum").and_then(Value::as_array);
    if allowed.zip(object.get("const")).is_some_and(|(allowed, only)| allowed == std::slice::from_ref(only)) {
        object.shift_remove("const");
    }
}

fn is_same_in_both_dialects(object: &Object) -> bool {
    // Draft-07 ignores whatever stands beside a `$ref`.
    let has_ignored_keyword = object.contains_key("$ref")
        && object.keys().any(|keyword| keyword != "$ref" && !ANNOTATIONS.contains(&keyword.as_str()));
    let is_tuple = object.get("items").is_some_and(Value::is_array);
    !has_ignored_keyword && !is_tuple && !DIALECT_KEYWORDS.iter().any(|keyword| object.contains_key(*keyword))
}
