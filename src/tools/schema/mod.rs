//! What `slim` and `diff` both need to know of JSON Schema.

#[cfg(test)]
pub mod generated;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::catalog::{Definition, Schema};
use crate::json::Tree;
use crate::tokens::Counter;

pub type Object = Map<String, Value>;

/// The keywords that hold schemas for `$ref` to name.
pub const DEFINITION_KEYWORDS: [&str; 2] = ["$defs", "definitions"];

/// The keywords that tell a reader something, and accept every value.
pub const ANNOTATIONS: [&str; 8] =
    ["description", "title", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"];

/// The one type whose values a keyword constrains, if it ignores all others. `number` covers `integer`.
pub fn constrained_type(keyword: &str) -> Option<&'static str> {
    match keyword {
        "minLength" | "maxLength" | "pattern" => Some("string"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Some("number"),
        "items" | "prefixItems" | "minItems" | "maxItems" | "uniqueItems" | "contains" => Some("array"),
        "properties" | "required" | "additionalProperties" | "patternProperties" | "propertyNames" => Some("object"),
        "minProperties" | "maxProperties" => Some("object"),
        _ => None,
    }
}

/// Whether a keyword states its own default. `properties: {}` and `items: {}` do too, but some model APIs
/// reject a schema without them.
pub fn is_default(keyword: &str, value: &Value) -> bool {
    let accepts_all = *value == true || value.as_object().is_some_and(Object::is_empty);
    match keyword {
        "additionalProperties" => accepts_all,
        "propertyNames" => accepts_all || *value == json!({ "type": "string" }),
        "required" | "examples" => value.as_array().is_some_and(Vec::is_empty),
        "minLength" | "minItems" | "minProperties" => *value == 0,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" | "nullable" => *value == false,
        "description" | "title" => *value == "",
        _ => DEFINITION_KEYWORDS.contains(&keyword) && value.as_object().is_some_and(Object::is_empty),
    }
}

/// The JSON Pointer of a `$ref` such as `#/$defs/Address`. None for an anchor or another document.
pub fn local_pointer(reference: &str) -> Option<String> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    (pointer.is_empty() || pointer.starts_with('/')).then(|| pointer.into_owned())
}

pub fn input_schema(definition: &Definition) -> Value {
    serde_json::from_str(&definition.schema.compact).expect("a schema is kept as JSON")
}

/// A value in the form that is counted.
pub fn countable(value: &Value) -> Schema {
    Schema::new(&Tree::deserialize(value).expect("any JSON value is a tree"))
}

/// The tokens of a part of a schema, counted alone.
pub fn part_tokens(part: &Value, counter: Counter) -> u32 {
    counter.text(&countable(part).sorted)
}
