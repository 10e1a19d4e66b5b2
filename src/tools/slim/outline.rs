//! Where a schema's subschemas and references are, as JSON Pointers.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::Value;

use crate::tools::schema::{DEFINITION_KEYWORDS, Object, local_pointer};

const UNION_KEYWORDS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub struct Outline {
    /// Every subschema, each before those inside it.
    pub places: Vec<Subschema>,
    pub references: Vec<SchemaRef>,
    targets: BTreeSet<String>,
    has_foreign_reference: bool,
}

pub struct Subschema {
    pub pointer: String,
    pub role: SchemaRole,
    /// The name of the nearest property or definition, this one included.
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaRole {
    Root,
    /// A branch of a union at the root, whose properties the client reads without following references.
    RootBranch,
    Property,
    Definition,
    Other,
}

pub struct SchemaRef {
    /// The object that has the `$ref`.
    pub from: String,
    pub to: String,
}

impl Outline {
    pub fn of(schema: &Value) -> Self {
        let mut outline =
            Self { places: Vec::new(), references: Vec::new(), targets: BTreeSet::new(), has_foreign_reference: false };
        outline.add_places(schema, Subschema { pointer: String::new(), role: SchemaRole::Root, name: String::new() });
        outline.add_references(schema, &mut String::new());
        outline.targets = outline.references.iter().map(|reference| reference.to.clone()).collect();
        outline
    }

    /// Whether the references mean what they appear to. If not, no edit is known to be safe.
    pub fn has_plain_references(&self, schema: &Value) -> bool {
        let places: HashSet<&str> = self.places.iter().map(|place| place.pointer.as_str()).collect();
        let leads_to_a_schema_or_nowhere =
            |target: &String| places.contains(target.as_str()) || schema.pointer(target).is_none();
        let changes_how_references_resolve = |(place, object): (&Subschema, &Object)| {
            let has_text = |keyword: &str| object.get(keyword).is_some_and(Value::is_string);
            let has_own_base = place.role != SchemaRole::Root && (has_text("$id") || has_text("id"));
            has_own_base || has_text("$dynamicRef") || has_text("$recursiveRef")
        };
        !self.has_foreign_reference
            && self.targets.iter().all(leads_to_a_schema_or_nowhere)
            && !self.objects(schema).any(changes_how_references_resolve)
    }

    /// The subschemas that are objects, which leaves out `true` and `false`.
    pub fn objects<'a>(&'a self, schema: &'a Value) -> impl Iterator<Item = (&'a Subschema, &'a Object)> {
        self.places.iter().filter_map(|place| Some((place, schema.pointer(&place.pointer)?.as_object()?)))
    }

    /// Edits inner subschemas first, so that an edit never moves a place that is still to come.
    pub fn edit_each(&self, schema: &mut Value, mut edit: impl FnMut(&Subschema, &mut Object)) {
        for place in self.places.iter().rev() {
            if let Some(Value::Object(object)) = schema.pointer_mut(&place.pointer) {
                edit(place, object);
            }
        }
    }

    /// Whether a reference leads to `pointer` or inside it, so that what is there must stay there.
    pub fn holds_target(&self, pointer: &str) -> bool {
        self.targets.contains(pointer) || self.has_target_inside(pointer)
    }

    pub fn has_target_inside(&self, pointer: &str) -> bool {
        let prefix = format!("{pointer}/");
        self.targets.range(prefix.clone()..).next().is_some_and(|target| target.starts_with(&prefix))
    }

    fn add_places(&mut self, schema: &Value, place: Subschema) {
        let children = children(schema, &place);
        self.places.push(place);
        for (child, place) in children {
            self.add_places(child, place);
        }
    }

    /// Looks in data and unknown keywords too: a reference too many only prevents an edit.
    fn add_references(&mut self, value: &Value, pointer: &mut String) {
        if let Some(reference) = value.get("$ref").and_then(Value::as_str) {
            match local_pointer(reference) {
                Some(to) => self.references.push(SchemaRef { from: pointer.clone(), to }),
                None => self.has_foreign_reference = true,
            }
        }
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (escaped(key), member));
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
        let length = pointer.len();
        for (step, inner) in members.chain(items) {
            pointer.extend(["/", &step]);
            self.add_references(inner, pointer);
            pointer.truncate(length);
        }
    }
}

/// `pointer`, and then the pointer of each value that it is inside, up to the root's members.
pub fn with_ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(pointer), |inner| inner.rsplit_once('/').map(|(outer, _)| outer))
        .take_while(|outer| !outer.is_empty())
}

fn children<'a>(schema: &'a Value, parent: &Subschema) -> Vec<(&'a Value, Subschema)> {
    let mut children = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let keyword = keyword.as_str();
        let place = |rest: &str, role, name: &str| Subschema {
            pointer: format!("{}/{keyword}{rest}", parent.pointer),
            role,
            name: name.to_owned(),
        };
        match (value, role_of_members(keyword)) {
            (Value::Object(members), Some(role)) => children.extend(
                members.iter().map(|(name, member)| (member, place(&format!("/{}", escaped(name)), role, name))),
            ),
            (Value::Array(items), _) if holds_a_list(keyword) => {
                let is_root_union = parent.role == SchemaRole::Root && UNION_KEYWORDS.contains(&keyword);
                let role = if is_root_union { SchemaRole::RootBranch } else { SchemaRole::Other };
                let numbered = items.iter().enumerate();
                children.extend(numbered.map(|(index, item)| (item, place(&format!("/{index}"), role, &parent.name))));
            }
            _ if holds_one(keyword) => children.push((value, place("", SchemaRole::Other, &parent.name))),
            _ => {}
        }
    }
    children
}

/// For a keyword that holds schemas by name.
fn role_of_members(keyword: &str) -> Option<SchemaRole> {
    match keyword {
        "properties" => Some(SchemaRole::Property),
        "patternProperties" | "dependentSchemas" | "dependencies" => Some(SchemaRole::Other),
        _ => DEFINITION_KEYWORDS.contains(&keyword).then_some(SchemaRole::Definition),
    }
}

fn holds_a_list(keyword: &str) -> bool {
    UNION_KEYWORDS.contains(&keyword) || matches!(keyword, "prefixItems" | "items")
}

fn holds_one(keyword: &str) -> bool {
    matches!(keyword, "items" | "additionalItems" | "unevaluatedItems" | "contains")
        || matches!(keyword, "additionalProperties" | "unevaluatedProperties" | "propertyNames")
        || matches!(keyword, "not" | "if" | "then" | "else")
}

fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The key that one step of a pointer stands for.
pub fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
