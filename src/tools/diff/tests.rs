use proptest::prelude::*;
use serde_json::{Value, json};

use super::change::{ChangeKind, SchemaChange};
use super::{Pair, structure};
use crate::tokens::{Counter, Generation, Tokenizer};
use crate::tools::schema::generated::{any_input_schema, any_value, verdicts, with_property};
use crate::tools::slim;

fn changes(old: &Value, new: &Value) -> Vec<SchemaChange> {
    let bytes = old.to_string().len() + new.to_string().len();
    structure::changes(Pair { old, new }, bytes, Counter { tokenizer: Tokenizer::Claude, generation: Generation::V47 })
}

fn outline(old: &Value, new: &Value) -> Vec<(String, ChangeKind)> {
    changes(old, new).into_iter().map(|change| (change.path, change.kind)).collect()
}

#[test]
fn each_change_has_its_path_and_its_opposite() {
    use ChangeKind::*;
    let object = |properties: Value, required: Value| json!({ "properties": properties, "required": required });
    let variant = |kind: &str| json!({ "type": "object", "properties": { "kind": { "const": kind } } });
    let cases = [
        (json!({ "type": "number" }), json!({ "type": "integer" }), "a", TypeChanged, TypeWidened),
        (
            json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
            json!({ "type": "string" }),
            "a",
            TypeChanged,
            TypeWidened,
        ),
        (
            json!({ "items": { "enum": ["x", "y"] } }),
            json!({ "items": { "const": "x" } }),
            "a[]",
            ValuesRemoved,
            ValuesAdded,
        ),
        (json!({ "maximum": 100 }), json!({ "maximum": 50 }), "a", Tightened, Loosened),
        (json!({ "type": "string" }), json!({ "type": "string", "enum": ["x"] }), "a", Tightened, Loosened),
        (json!({ "pattern": "x" }), json!({ "pattern": "y" }), "a", Tightened, Tightened),
        (json!({}), json!({ "additionalProperties": false }), "a", Tightened, Loosened),
        (json!({}), json!({ "additionalProperties": { "minLength": 1 } }), "a.*", Tightened, Loosened),
        (
            object(json!({ "b": {} }), json!([])),
            object(json!({ "b": {} }), json!(["b"])),
            "a.b",
            NowRequired,
            NowOptional,
        ),
        (object(json!({ "b": {} }), json!([])), json!({}), "a.b", ParameterRemoved, ParameterAdded),
        (json!({}), object(json!({ "b": {} }), json!(["b"])), "a.b", RequiredParameterAdded, ParameterRemoved),
        (json!({ "oneOf": [variant("x"), variant("y")] }), variant("y"), "a", AlternativeRemoved, AlternativeAdded),
        (json!({ "description": "One." }), json!({ "description": "Two." }), "a", Description, Description),
        (json!({ "default": 1 }), json!({ "default": 2 }), "a", Annotation, Annotation),
    ];
    for (old, new, path, forwards, backwards) in cases {
        let (old, new) = (with_property(&old), with_property(&new));
        assert_eq!(outline(&old, &new), [(path.to_owned(), forwards)], "{old} to {new}");
        assert_eq!(outline(&new, &old), [(path.to_owned(), backwards)], "{new} to {old}");
    }
}

#[test]
fn a_change_behind_a_recursive_reference_is_found_where_it_is_used() {
    let tree = |of_label: &str| {
        let node = json!({ "properties": { "label": { "type": of_label }, "children": { "items": { "$ref": "#/$defs/N" } } } });
        json!({ "properties": { "top": { "$ref": "#/$defs/N" } }, "$defs": { "N": node } })
    };
    assert!(outline(&tree("string"), &tree("number")).contains(&("top.label".into(), ChangeKind::TypeChanged)));
}

#[test]
fn a_schema_that_multiplies_without_end_counts_as_breaking() {
    let unions = vec![json!({ "anyOf": [{ "minimum": 1 }, { "maximum": 0 }] }); 40];
    for intricate in [json!({ "allOf": unions }), json!({ "$ref": "#/properties/a" }), json!({ "$ref": "#anchor" })] {
        let found = changes(&with_property(&json!({})), &with_property(&intricate));
        assert_eq!((found[0].kind, found[0].breaking), (ChangeKind::NotComparable, true));
    }
}

/// A union is read as `anyOf`, and what a schema has evaluated is not tracked.
fn without_what_is_not_modelled(schema: &Value) -> Value {
    serde_json::from_str(
        &schema.to_string().replace("oneOf", "anyOf").replace("unevaluatedProperties", "additionalProperties"),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(crate::seeded_cases(300))]

    #[test]
    fn without_a_breaking_change_every_valid_call_stays_valid(
        old in any_input_schema(),
        donor in any_input_schema(),
        part in prop::sample::select(&["/properties/a", "/$defs/A", "/$defs/B", "/$defs/C"][..]),
        values in prop::collection::vec(any_value(), 40),
    ) {
        let mut old = without_what_is_not_modelled(&old);
        old.as_object_mut().unwrap().shift_remove("$schema");
        let mut new = old.clone();
        *new.pointer_mut(part).unwrap() = without_what_is_not_modelled(donor.pointer(part).unwrap());
        // A new optional parameter narrows a key that no caller was sending.
        if !changes(&old, &new).iter().any(|change| change.breaking || change.kind == ChangeKind::ParameterAdded) {
            let mut verdicts = verdicts(&old, &values).into_iter().zip(verdicts(&new, &values));
            prop_assert!(verdicts.all(|(was_valid, is_valid)| is_valid || !was_valid), "{} to {}", old, new);
        }
    }

    #[test]
    fn slimming_breaks_no_caller(schema in any_input_schema()) {
        let catalog = json!([{ "name": "t", "inputSchema": schema }]).to_string();
        let slimmed = slim::slim("t.json".as_ref(), &catalog, &slim::SlimOptions::default()).unwrap();
        let slimmed: Value = serde_json::from_str(slimmed.text().unwrap()).unwrap();
        let found = changes(&schema, &slimmed[0]["inputSchema"]);
        let is_false_alarm = |change: &SchemaChange| change.breaking && change.kind != ChangeKind::NotComparable;
        prop_assert!(!found.iter().any(is_false_alarm), "{:?} in {} to {}", found, schema, slimmed);
    }
}
