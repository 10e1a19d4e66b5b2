//! Edits that say a union in fewer words.

use foldhash::HashSet;
use serde_json::Value;

use super::outline::{Outline, SchemaRole};
use crate::tools::schema::{ANNOTATIONS, Object, constrained_type};

pub fn shorten_unions(schema: &mut Value, outline: &Outline) {
    outline.edit_each(schema, |place, object| {
        if place.role == SchemaRole::Root || outline.has_target_inside(&place.pointer) {
            return;
        }
        for keyword in ["anyOf", "oneOf", "allOf"] {
            let branches = object.get(keyword).and_then(Value::as_array);
            let short = branches.and_then(|branches| as_one_schema(keyword, branches));
            if let Some(replaced) = short.and_then(|short| substituted(object, keyword, &short)) {
                *object = replaced;
            }
        }
    });
}

/// `object` with the keywords of `replacement` in place of `keyword`. None unless the rest of `object` only
/// annotates, and says nothing that the replacement says otherwise.
pub fn substituted(object: &Object, keyword: &str, replacement: &Object) -> Option<Object> {
    let mut merged = replacement.clone();
    for (other, value) in object.iter().filter(|(other, _)| *other != keyword) {
        let differs = replacement.get(other).is_some_and(|theirs| theirs != value);
        if differs || !ANNOTATIONS.contains(&other.as_str()) {
            return None;
        }
        merged.insert(other.clone(), value.clone());
    }
    Some(merged)
}

fn as_one_schema(keyword: &str, branches: &[Value]) -> Option<Object> {
    let branches: Vec<&Object> = branches.iter().map(Value::as_object).collect::<Option<_>>()?;
    match branches[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ if keyword == "allOf" => None,
        _ => as_enum(&branches).or_else(|| as_list_of_types(&branches)),
    }
}

/// For branches that each allow a few strings, none of them twice.
fn as_enum(branches: &[&Object]) -> Option<Object> {
    let mut values: Vec<&Value> = Vec::new();
    for branch in branches {
        let is_of_strings = branch.get("type").is_some_and(|kind| kind == "string");
        if branch.len() != 1 + usize::from(is_of_strings) {
            return None;
        }
        match branch.get("const") {
            Some(only) => values.push(only),
            None => values.extend(branch.get("enum")?.as_array()?),
        }
    }
    let distinct_strings: HashSet<&str> = values.iter().filter_map(|value| value.as_str()).collect();
    if distinct_strings.len() < values.len() {
        return None;
    }
    let mut merged = Object::new();
    if branches.iter().any(|branch| branch.contains_key("type")) {
        merged.insert("type".into(), "string".into());
    }
    merged.insert("enum".into(), values.into_iter().cloned().collect());
    Some(merged)
}

/// For bare types that do not overlap, and for one type with its own constraints or null.
fn as_list_of_types(branches: &[&Object]) -> Option<Object> {
    let types: Vec<&str> = branches.iter().map(|branch| branch.get("type")?.as_str()).collect::<Option<_>>()?;
    let families: HashSet<&str> = types.iter().map(|kind| family(kind)).collect();
    if families.len() < types.len() {
        return None;
    }
    let detailed: Vec<&Object> = branches.iter().copied().filter(|branch| branch.len() > 1).collect();
    let mut merged = match detailed[..] {
        [] => Object::new(),
        [branch] if types.len() == 2 && types.contains(&"null") && says_nothing_of_null(branch) => branch.clone(),
        _ => return None,
    };
    merged.insert("type".into(), types.into());
    Some(merged)
}

fn family(kind: &str) -> &str {
    if kind == "integer" { "number" } else { kind }
}

fn says_nothing_of_null(branch: &Object) -> bool {
    let ignores_null = |keyword: &str| {
        matches!(keyword, "type" | "format") || ANNOTATIONS.contains(&keyword) || constrained_type(keyword).is_some()
    };
    branch["type"] != "null" && branch.keys().all(|keyword| ignores_null(keyword))
}
