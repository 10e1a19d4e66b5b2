//! Edits to `$defs`: dropping what is unreachable, and inlining or sharing where that is cheaper.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::outline::{Outline, SchemaRole, Subschema, unescaped, with_ancestors};
use super::unions::substituted;
use crate::tokens::Counter;
use crate::tools::schema::{Object, part_tokens};

/// Inlining stops at this many levels of JSON, which leaves a catalog well inside `limits::NESTING`.
const DEEPEST_INLINED: usize = 64;
/// A reference is harder to read than a copy, so it must save at least this many tokens.
const LEAST_SAVING_OF_SHARING: u64 = 10;
const LONGEST_DEFINITION_NAME: usize = 32;

pub fn drop_unreachable(schema: &mut Value, outline: &Outline) {
    let definitions = definitions(outline);
    let mut targets_by_owner: HashMap<Option<&str>, Vec<&str>> = HashMap::default();
    for reference in &outline.references {
        let owner = with_ancestors(&reference.from).find(|outer| definitions.contains(outer));
        targets_by_owner.entry(owner).or_default().push(&reference.to);
    }
    let mut reachable = HashSet::default();
    let mut pending = targets_by_owner.remove(&None).unwrap_or_default();
    while let Some(target) = pending.pop() {
        for definition in with_ancestors(target).filter(|outer| definitions.contains(outer)) {
            reachable.insert(definition);
            pending.extend(targets_by_owner.remove(&Some(definition)).unwrap_or_default());
        }
    }
    remove(schema, definitions.iter().copied().filter(|definition| !reachable.contains(definition)));
}

/// Replaces the references to a definition by its text, where the copies cost less.
pub fn inline(schema: &mut Value, outline: &Outline, counter: Counter) {
    let sites = inlinable_sites(outline);
    let mut inlined = Vec::new();
    for definition in innermost_first(&sites) {
        let Some(copies) = cheaper_copies(schema, definition, &sites[definition], counter) else { continue };
        for (site, copy) in sites[definition].iter().zip(copies) {
            replace(schema, site, copy);
        }
        inlined.push(definition);
    }
    remove(schema, inlined);
}

/// Replaces the copies of a subschema by references to one definition, where those cost less.
pub fn share(schema: &mut Value, outline: &Outline, counter: Counter) {
    let keyword = keyword_for_definitions(schema);
    if schema.get(keyword).is_some_and(|existing| !existing.is_object()) {
        return;
    }
    let mut replaced: HashSet<&str> = HashSet::default();
    for mut places in repeated_shapes(schema, outline) {
        places.retain(|place| !with_ancestors(&place.pointer).any(|outer| replaced.contains(outer)));
        let copies: Vec<&Object> =
            places.iter().filter_map(|place| schema.pointer(&place.pointer)?.as_object()).collect();
        let [first, _, ..] = copies[..] else { continue };

        let has_one_description = copies.iter().all(|copy| copy.get("description") == first.get("description"));
        let body = if has_one_description { first.clone().into() } else { without_description(first) };
        let name = unused_name(&places[0].name, keyword, schema, outline);
        let reference = json!({ "$ref": format!("#/{keyword}/{name}") });
        let costs = Costs::of(&name, &body, &reference, copies.len(), counter);
        if costs.as_references + LEAST_SAVING_OF_SHARING > costs.as_copies {
            continue;
        }
        let reference_for = |copy: &&Object| match copy.get("description") {
            Some(own) if !has_one_description => json!({ "$ref": reference["$ref"], "description": own }),
            _ => reference.clone(),
        };
        let references: Vec<Value> = copies.iter().map(reference_for).collect();
        for (place, reference) in places.iter().zip(references) {
            replace(schema, &place.pointer, reference);
            replaced.insert(&place.pointer);
        }
        schema[keyword][name] = body;
    }
}

/// The tokens of a subschema that is used several times, in either way of writing it.
struct Costs {
    as_copies: u64,
    as_references: u64,
}

impl Costs {
    fn of(name: &str, body: &Value, reference: &Value, uses: usize, counter: Counter) -> Self {
        let tokens = |part: &Value| u64::from(part_tokens(part, counter));
        let (body, uses) = (tokens(body), uses as u64);
        Self { as_copies: uses * body, as_references: tokens(&name.into()) + body + uses * tokens(reference) }
    }
}

fn definitions(outline: &Outline) -> IndexSet<&str> {
    let definitions = outline.places.iter().filter(|place| place.role == SchemaRole::Definition);
    definitions.map(|place| place.pointer.as_str()).collect()
}

/// For each definition that can be moved as a whole, the subschemas that refer to it.
fn inlinable_sites(outline: &Outline) -> IndexMap<&str, Vec<&str>> {
    let definitions = definitions(outline);
    let editable =
        outline.places.iter().filter(|place| !matches!(place.role, SchemaRole::Root | SchemaRole::RootBranch));
    let editable: HashSet<&str> = editable.map(|place| place.pointer.as_str()).collect();
    let mut sites: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for reference in outline.references.iter().filter(|reference| definitions.contains(reference.to.as_str())) {
        sites.entry(&reference.to).or_default().push(&reference.from);
    }
    sites.retain(|definition, sites| {
        let can_hold_a_copy =
            |site: &&str| editable.contains(site) && !with_ancestors(site).any(|outer| outer == *definition);
        !outline.has_target_inside(definition) && sites.iter().all(can_hold_a_copy)
    });
    sites
}

/// Each definition after all those that it refers to. Definitions in a cycle never get their turn.
fn innermost_first<'a>(sites: &IndexMap<&'a str, Vec<&'a str>>) -> Vec<&'a str> {
    let referrers = |definition: &str| -> Vec<&'a str> {
        let enclosing = sites[definition].iter().flat_map(|site| with_ancestors(site));
        enclosing.filter(|outer| sites.contains_key(outer)).collect()
    };
    let mut open_references: IndexMap<&str, usize> = sites.keys().map(|definition| (*definition, 0)).collect();
    for referrer in sites.keys().flat_map(|definition| referrers(definition)) {
        open_references[referrer] += 1;
    }
    let mut ready: Vec<&str> = sites.keys().copied().filter(|definition| open_references[definition] == 0).collect();
    let mut ordered = Vec::new();
    while let Some(definition) = ready.pop() {
        ordered.push(definition);
        for referrer in referrers(definition) {
            open_references[referrer] -= 1;
            if open_references[referrer] == 0 {
                ready.push(referrer);
            }
        }
    }
    ordered
}

/// What each site would become. None if one cannot take a copy, or if the references cost less.
fn cheaper_copies(schema: &Value, definition: &str, sites: &[&str], counter: Counter) -> Option<Vec<Value>> {
    let body = schema.pointer(definition)?;
    let (_, name) = definition.rsplit_once('/')?;
    let costs = Costs::of(name, body, &json!({ "$ref": format!("#{definition}") }), sites.len(), counter);
    let deepest_site = sites.iter().map(|site| site.matches('/').count()).max()?;
    if costs.as_copies > costs.as_references || deepest_site + depth(body) > DEEPEST_INLINED {
        return None;
    }
    let copy_at = |site: &&str| substituted(schema.pointer(site)?.as_object()?, "$ref", body.as_object()?);
    sites.iter().map(|site| copy_at(site).map(Value::Object)).collect()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The places of subschemas that are equal but for their own descriptions, the largest subschema first.
fn repeated_shapes<'o>(schema: &Value, outline: &'o Outline) -> Vec<Vec<&'o Subschema>> {
    let mut places_by_shape: IndexMap<String, Vec<&Subschema>> = IndexMap::new();
    for place in &outline.places {
        let is_movable =
            matches!(place.role, SchemaRole::Property | SchemaRole::Other) && !outline.holds_target(&place.pointer);
        if let Some(Value::Object(object)) = schema.pointer(&place.pointer).filter(|_| is_movable) {
            places_by_shape.entry(exact_text(without_description(object))).or_default().push(place);
        }
    }
    places_by_shape.retain(|_, places| places.len() > 1);
    places_by_shape.sort_by_cached_key(|shape, _| Reverse(shape.len()));
    places_by_shape.into_values().collect()
}

/// The same text for equal values. Unlike the text that is counted, it keeps every digit of a large integer.
fn exact_text(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

fn without_description(object: &Object) -> Value {
    let kept = object.iter().filter(|(keyword, _)| *keyword != "description");
    Value::Object(kept.map(|(keyword, value)| (keyword.clone(), value.clone())).collect())
}

fn keyword_for_definitions(schema: &Value) -> &'static str {
    let is_old_draft =
        schema.get("$schema").and_then(Value::as_str).is_some_and(|dialect| dialect.contains("/draft-0"));
    let prefers_old_keyword = is_old_draft || schema.get("definitions").is_some();
    if prefers_old_keyword && schema.get("$defs").is_none() { "definitions" } else { "$defs" }
}

/// A name that needs no escaping in a reference, and that no definition or reference has yet.
fn unused_name(wanted: &str, keyword: &str, schema: &Value, outline: &Outline) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
    let stem: String = wanted.chars().filter(is_plain).take(LONGEST_DEFINITION_NAME).collect();
    let stem = if stem.is_empty() { "shared".to_owned() } else { stem };
    let is_unused = |name: &String| {
        let pointer = format!("/{keyword}/{name}");
        schema.pointer(&pointer).is_none() && !outline.holds_target(&pointer)
    };
    let numbered = (2_u64..).map(|number| format!("{stem}{number}"));
    std::iter::once(stem.clone()).chain(numbered).find(is_unused).expect("the numbers do not run out")
}

fn replace(schema: &mut Value, pointer: &str, replacement: Value) {
    if let Some(old) = schema.pointer_mut(pointer) {
        *old = replacement;
    }
}

/// Removes definitions, and each `$defs` that this leaves empty.
fn remove<'a>(schema: &mut Value, definitions: impl IntoIterator<Item = &'a str>) {
    let mut names_by_container: IndexMap<&str, HashSet<String>> = IndexMap::new();
    for (container, name) in definitions.into_iter().filter_map(|definition| definition.rsplit_once('/')) {
        names_by_container.entry(container).or_default().insert(unescaped(name));
    }
    for (container, names) in names_by_container {
        let Some((owner, keyword)) = container.rsplit_once('/') else { continue };
        let Some(Value::Object(owner)) = schema.pointer_mut(owner) else { continue };
        let Some(Value::Object(members)) = owner.get_mut(keyword) else { continue };
        members.retain(|name, _| !names.contains(name));
        if members.is_empty() {
            owner.shift_remove(keyword);
        }
    }
}
