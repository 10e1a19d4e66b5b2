//! Random schemas and values, and a validator to judge them, for property tests.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

const NAMES: [&str; 3] = ["a", "b", "c"];

pub fn any_value() -> impl Strategy<Value = Value> {
    let scalars = json!([null, true, 0, 1, 7, 1.5, "", "x", "y", "long text", "2026-01-31"]);
    select(scalars.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => any_members(inner),
        ]
    })
}

fn any_members(member: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::btree_map(select(&NAMES[..]), member, 0..=3).prop_map(|members| json!(members))
}

/// `references` are the definitions that it may refer to.
fn any_schema(references: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let mut leaves = json!([
        true, false, {}, { "type": "null" }, { "type": "string" }, { "type": "integer" }, { "type": ["number"] },
        { "type": "number" }, { "type": "string", "minLength": 2 }, { "type": "string", "format": "date" },
        { "type": "integer", "minimum": 1 }, { "const": "x" }, { "type": "string", "const": "y" },
        { "enum": ["x", "y"] }, { "const": 1, "enum": [1] }, { "type": "string", "enum": ["x"] },
        { "anyOf": [{ "type": "string", "maxLength": 1 }, { "type": "null" }] },
        { "oneOf": [{ "const": "x" }, { "const": "y" }] }
    ])
    .as_array()
    .unwrap()
    .clone();
    leaves.extend(
        references.iter().cycle().take(references.len() * 3).map(|name| json!({ "$ref": format!("#/$defs/{name}") })),
    );
    let extras = json!([
        { "title": "A" }, { "description": "Words enough that two copies of them cost more than a reference does." },
        { "required": [] }, { "required": ["a"] }, { "additionalProperties": true }, { "additionalProperties": false },
        { "unevaluatedProperties": false }, { "minItems": 0 }, { "uniqueItems": false }, { "type": "object" },
        { "propertyNames": { "type": "string" } }, { "dependentRequired": { "a": ["b"] } }
    ]);
    select(leaves).prop_recursive(3, 16, 3, move |inner| {
        let union = (select(&["anyOf", "oneOf", "allOf"][..]), prop::collection::vec(inner.clone(), 1..=3));
        let wrapper = (select(&["items", "not", "additionalProperties"][..]), inner.clone());
        let plain = prop_oneof![
            inner.clone(),
            any_members(inner.clone()).prop_map(|members| json!({ "properties": members })),
            inner.prop_map(|copy| json!({ "properties": { "a": copy, "b": copy, "c": copy } })),
            union.prop_map(|(keyword, branches)| json!({ keyword: branches })),
            wrapper.prop_map(|(keyword, inner)| json!({ keyword: inner })),
        ];
        (plain, prop::collection::vec(select(extras.as_array().unwrap().clone()), 0..3)).prop_map(
            |(mut schema, extras)| {
                if let Value::Object(object) = &mut schema {
                    object.extend(extras.iter().flat_map(|extra| extra.as_object().unwrap().clone()));
                }
                schema
            },
        )
    })
}

/// `A` may refer to itself, but only for a part of the value, so that validation ends.
pub fn any_input_schema() -> impl Strategy<Value = Value> {
    let dialects = ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"];
    let parts =
        (any_schema(&["A", "B", "C"]), any_members(any_schema(&["A", "B"])), any_schema(&["C"]), any_schema(&[]));
    (prop::option::of(select(dialects.to_vec())), parts).prop_map(|(dialect, (property, members, b, c))| {
        let mut schema = with_property(&property);
        schema["$defs"] = json!({ "A": { "properties": members }, "B": b, "C": c });
        if let Some(dialect) = dialect {
            schema["$schema"] = dialect.into();
        }
        schema
    })
}

/// Whether the schema accepts each value as its property `a`, by an independent validator.
pub fn verdicts(schema: &Value, values: &[Value]) -> Vec<bool> {
    let mut compiler = boon::Compiler::new();
    compiler.set_default_draft(boon::Draft::V2020_12);
    compiler.add_resource("urn:test:schema", schema.clone()).unwrap();
    let mut compiled = boon::Schemas::new();
    let index = compiler.compile("urn:test:schema", &mut compiled).unwrap();
    values.iter().map(|value| compiled.validate(&json!({ "a": value }), index).is_ok()).collect()
}

pub fn with_property(property: &Value) -> Value {
    json!({ "type": "object", "properties": { "a": property } })
}
