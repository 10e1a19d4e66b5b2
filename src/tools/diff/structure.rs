//! What changed between two input schemas, for a caller.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::Pair;
use super::change::{ChangeKind, SchemaChange};
use super::forms::{self, Branch, Form, KeywordValues, NotComparable, StepBudget, TYPES};
use crate::tokens::Counter;
use crate::tools::schema::part_tokens;

/// The steps that a comparison may take, for each byte of the two schemas and beyond that.
const STEPS_PER_BYTE: usize = 20;
const SPARE_STEPS: usize = 20_000;
const DEEPEST: usize = 100;
/// A changed definition is a change at each path that leads to it, and paths can multiply.
const MOST_CHANGES: usize = 500;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// Dropping one of these can put a value under a stricter rule beside it.
const EXEMPTING: [&str; 3] = ["patternProperties", "prefixItems", "minContains"];

type ChangesFound = Result<Vec<SchemaChange>, NotComparable>;
/// Subschemas, by where they are in memory.
type Addresses = Vec<*const Value>;

struct Comparer<'s> {
    roots: Pair<&'s Value>,
    counter: Counter,
    steps: StepBudget,
    depth: usize,
    /// None while a pair is being compared. A recursive schema that meets it again takes it as unchanged.
    compared: IndexMap<(Addresses, Addresses), Option<Vec<SchemaChange>>>,
    /// How often that has happened.
    assumptions: usize,
}

/// `bytes` is the length of the two schemas' texts.
pub fn changes(roots: Pair<&Value>, bytes: usize, counter: Counter) -> Vec<SchemaChange> {
    let steps = StepBudget(SPARE_STEPS + STEPS_PER_BYTE * bytes);
    let mut comparer = Comparer { roots, counter, steps, depth: 0, compared: IndexMap::new(), assumptions: 0 };
    // A call's arguments are an object, whatever else the schema would allow.
    let changes = comparer.of_types(&[roots.old], &[roots.new], &["object"]);
    changes.unwrap_or_else(|NotComparable| vec![SchemaChange::new(ChangeKind::NotComparable, 0)])
}

impl<'s> Comparer<'s> {
    /// Each side lists the schemas that one value must all satisfy.
    fn schemas(&mut self, old: &[&'s Value], new: &[&'s Value]) -> ChangesFound {
        if old.is_empty() && new.is_empty() {
            return Ok(Vec::new());
        }
        let addresses = |schemas: &[&Value]| schemas.iter().copied().map(std::ptr::from_ref).collect();
        let key: (Addresses, Addresses) = (addresses(old), addresses(new));
        if let Some(known) = self.compared.get(&key) {
            self.assumptions += usize::from(known.is_none());
            self.steps.take(known.as_ref().map_or(0, Vec::len))?;
            return Ok(known.clone().unwrap_or_default());
        }
        if self.depth == DEEPEST {
            return Err(NotComparable);
        }
        let (place, _) = self.compared.insert_full(key, None);
        self.depth += 1;
        let changes = self.of_types(old, new, &TYPES)?;
        self.depth -= 1;
        self.compared[place] = Some(changes.clone());
        Ok(changes)
    }

    fn of_types(&mut self, old: &[&'s Value], new: &[&'s Value], types: &[&'static str]) -> ChangesFound {
        let old = forms::branches(self.roots.old, old, &mut self.steps)?;
        let new = forms::branches(self.roots.new, new, &mut self.steps)?;
        let mut changes = Vec::new();
        let mut allowed = Pair { old: Vec::new(), new: Vec::new() };
        for &of_type in types {
            let (old, new) = (forms::forms(&old, of_type), forms::forms(&new, of_type));
            allowed.old.extend((!old.is_empty()).then_some(of_type));
            allowed.new.extend((!new.is_empty()).then_some(of_type));
            if !old.is_empty() && !new.is_empty() {
                changes.extend(self.alternatives(&old, &new)?);
            }
        }
        changes.extend(self.type_change(&allowed));
        changes.extend(self.annotations(&old, &new));
        Ok(distinct(changes))
    }

    fn type_change(&self, allowed: &Pair<Vec<&str>>) -> Option<SchemaChange> {
        let is_lost = |of_type| !allowed.new.contains(of_type);
        let kind = if allowed.old.iter().any(is_lost) { ChangeKind::TypeChanged } else { ChangeKind::TypeWidened };
        let Pair { old, new } = allowed.map(|types| as_written(types));
        let tokens = self.tokens(&new) - self.tokens(&old);
        (allowed.old != allowed.new).then(|| SchemaChange::new(kind, tokens).between(Some(old), Some(new)))
    }

    fn annotations(&self, old: &[Branch<'s>], new: &[Branch<'s>]) -> Vec<SchemaChange> {
        let (old, new) = (forms::annotations(old), forms::annotations(new));
        let change = |keyword: &str| {
            let kind = if keyword == "description" { ChangeKind::Description } else { ChangeKind::Annotation };
            let (old, new) = (only_in(&old, &new, keyword), only_in(&new, &old, keyword));
            (old != new).then(|| self.keyword_change(kind, keyword, &old, &new))
        };
        in_either(&old, &new).filter_map(change).collect()
    }

    /// Each old form needs a new one that takes all that it took.
    fn alternatives(&mut self, old: &[Form<'s>], new: &[Form<'s>]) -> ChangesFound {
        if let ([old], [new]) = (old, new) {
            return self.forms(old, new);
        }
        self.steps.take(old.len() * new.len())?;
        let traits = Pair { old, new }.map(|forms| forms.iter().map(traits).collect::<Vec<_>>());
        let mut changes = Vec::new();
        let mut unclaimed: BTreeSet<usize> = (0..new.len()).collect();
        let mut without_heir = Vec::new();
        for (form, own_traits) in old.iter().zip(&traits.old) {
            let mut places: Vec<usize> = (0..new.len()).collect();
            places.sort_by_cached_key(|place| {
                (own_traits.symmetric_difference(&traits.new[*place]).count(), !unclaimed.contains(place))
            });
            match self.heir(form, new, &places)? {
                Some((place, found)) => {
                    unclaimed.remove(&place);
                    changes.extend(found);
                }
                None => without_heir.push((form, places)),
            }
        }
        for (form, places) in without_heir {
            match places.into_iter().find(|place| unclaimed.remove(place)) {
                Some(place) => changes.extend(self.forms(form, &new[place])?),
                None => {
                    let shown = shown(form);
                    changes.push(
                        SchemaChange::new(ChangeKind::AlternativeRemoved, -self.tokens(&shown))
                            .between(Some(shown), None),
                    );
                }
            }
        }
        let added = |place: usize| {
            let shown = shown(&new[place]);
            SchemaChange::new(ChangeKind::AlternativeAdded, self.tokens(&shown)).between(None, Some(shown))
        };
        changes.extend(unclaimed.into_iter().map(added));
        Ok(changes)
    }

    /// The first of `places` whose form breaks no caller of `old`, and what changed on the way to it.
    fn heir(
        &mut self,
        old: &Form<'s>,
        new: &[Form<'s>],
        places: &[usize],
    ) -> Result<Option<(usize, Vec<SchemaChange>)>, NotComparable> {
        for &place in places {
            let (known, assumptions) = (self.compared.len(), self.assumptions);
            let changes = self.forms(old, &new[place])?;
            if !changes.iter().any(|change| change.breaking) {
                return Ok(Some((place, changes)));
            }
            // What was learnt may rest on a pair being unchanged whose changes are dropped with this try.
            if self.assumptions > assumptions {
                self.compared.truncate(known);
            }
        }
        Ok(None)
    }

    fn forms(&mut self, old: &Form<'s>, new: &Form<'s>) -> ChangesFound {
        self.steps.take(1)?;
        let mut changes = self.values(old, new);
        changes.extend(self.properties(old, new)?);
        for keyword in in_either(&old.constraints, &new.constraints) {
            let (old, new) = (old.all(keyword), new.all(keyword));
            let both = || old.iter().chain(&new);
            let step = match keyword {
                "properties" | "required" => continue,
                "items" if !both().any(|items| items.is_array()) => "[]",
                "additionalProperties" if !both().any(|rule| **rule == false) => "*",
                _ => {
                    changes.extend(self.constraint(keyword, &old, &new)?);
                    continue;
                }
            };
            changes.extend(self.schemas(&old, &new)?.into_iter().map(|change| change.under(step)));
        }
        Ok(changes)
    }

    fn values(&self, old: &Form<'s>, new: &Form<'s>) -> Vec<SchemaChange> {
        let list = |values: &IndexSet<&Value>| values.iter().copied().cloned().collect::<Value>();
        match (&old.values, &new.values) {
            (None, None) => Vec::new(),
            (None, Some(new)) => vec![self.keyword_change(ChangeKind::Tightened, "enum", &[], &[&list(new)])],
            (Some(old), None) => vec![self.keyword_change(ChangeKind::Loosened, "enum", &[&list(old)], &[])],
            (Some(old), Some(new)) => {
                let some = |values: IndexSet<&Value>| (!values.is_empty()).then(|| list(&values));
                let removed = some(old - new).map(|values| {
                    SchemaChange::new(ChangeKind::ValuesRemoved, -self.tokens(&values)).between(Some(values), None)
                });
                let added = some(new - old).map(|values| {
                    SchemaChange::new(ChangeKind::ValuesAdded, self.tokens(&values)).between(None, Some(values))
                });
                removed.into_iter().chain(added).collect()
            }
        }
    }

    fn properties(&mut self, old: &Form<'s>, new: &Form<'s>) -> ChangesFound {
        let forms = Pair { old, new };
        let (properties, required) = (forms.map(|form| form.properties()), forms.map(|form| form.required()));
        let named = properties.new.keys().chain(properties.old.keys()).chain(&required.new).chain(&required.old);
        let names: IndexSet<&str> = named.copied().collect();
        self.steps.take(names.len())?;
        let mut changes = Vec::new();
        for name in names {
            let is_required = required.map(|required| required.contains(name));
            let mut found = Vec::new();
            match (properties.old.get(name), properties.new.get(name)) {
                (Some(schemas), None) => {
                    found.push(SchemaChange::new(ChangeKind::ParameterRemoved, -self.member_tokens(name, schemas)));
                }
                (None, Some(schemas)) => {
                    let is_newly_required = is_required.new && !is_required.old;
                    let kind =
                        if is_newly_required { ChangeKind::RequiredParameterAdded } else { ChangeKind::ParameterAdded };
                    found.push(SchemaChange::new(kind, self.member_tokens(name, schemas)));
                }
                (old_schemas, new_schemas) => {
                    let with_rules = |schemas: Option<&Vec<&'s Value>>, form: &Form<'s>| {
                        schemas.into_iter().flatten().copied().chain(form.rules_for_unnamed(name)).collect::<Vec<_>>()
                    };
                    found.extend(self.requirement(name, is_required));
                    found.extend(self.schemas(&with_rules(old_schemas, old), &with_rules(new_schemas, new))?);
                }
            }
            changes.extend(found.into_iter().map(|change| change.under(name)));
        }
        Ok(changes)
    }

    fn requirement(&self, name: &str, is_required: Pair<bool>) -> Option<SchemaChange> {
        match is_required {
            Pair { old: false, new: true } => {
                Some(SchemaChange::new(ChangeKind::NowRequired, self.tokens(&name.into())))
            }
            Pair { old: true, new: false } => {
                Some(SchemaChange::new(ChangeKind::NowOptional, -self.tokens(&name.into())))
            }
            _ => None,
        }
    }

    /// For a keyword that has no path of its own inside it.
    fn constraint(
        &mut self,
        keyword: &str,
        old: &[&'s Value],
        new: &[&'s Value],
    ) -> Result<Option<SchemaChange>, NotComparable> {
        let (mut kept_of_old, mut kept_of_new) = (IndexSet::new(), IndexSet::new());
        for (&old, &new) in old.iter().flat_map(|old| new.iter().map(move |new| (old, new))) {
            if self.means_the_same(keyword, old, new)? {
                kept_of_old.insert(old);
                kept_of_new.insert(new);
            }
        }
        let (gains, loses) = (kept_of_new.len() < new.len(), kept_of_old.len() < old.len());
        if !gains && !loses {
            return Ok(None);
        }
        let is_looser = (!gains && !EXEMPTING.contains(&keyword))
            || is_bound_looser(keyword, old, new)
            || (keyword == "additionalProperties" && old.iter().any(|rule| **rule == false));
        let kind = if is_looser { ChangeKind::Loosened } else { ChangeKind::Tightened };
        Ok(Some(self.keyword_change(kind, keyword, old, new)))
    }

    fn means_the_same(&mut self, keyword: &str, old: &'s Value, new: &'s Value) -> Result<bool, NotComparable> {
        let (Some(old), Some(new)) = (subschemas(keyword, old), subschemas(keyword, new)) else {
            return Ok(old == new);
        };
        if old.len() != new.len() {
            return Ok(false);
        }
        for (key, old) in old {
            let Some(&new) = new.get(&key) else { return Ok(false) };
            let is_wording =
                |change: &SchemaChange| matches!(change.kind, ChangeKind::Description | ChangeKind::Annotation);
            if !self.schemas(&[old], &[new])?.iter().all(is_wording) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn keyword_change(&self, kind: ChangeKind, keyword: &str, old: &[&Value], new: &[&Value]) -> SchemaChange {
        let tokens = self.member_tokens(keyword, new) - self.member_tokens(keyword, old);
        SchemaChange::new(kind, tokens).of_keyword(keyword).between(one_or_list(old), one_or_list(new))
    }

    fn member_tokens(&self, key: &str, values: &[&Value]) -> i64 {
        values.iter().map(|value| self.tokens(&json!({ key: value }))).sum()
    }

    fn tokens(&self, part: &Value) -> i64 {
        part_tokens(part, self.counter).into()
    }
}

fn in_either<'k, 's>(old: &'k KeywordValues<'s>, new: &'k KeywordValues<'s>) -> impl Iterator<Item = &'s str> + 'k {
    new.keys().chain(old.keys().filter(|keyword| !new.contains_key(*keyword))).copied()
}

fn only_in<'s>(these: &KeywordValues<'s>, those: &KeywordValues<'s>, keyword: &str) -> Vec<&'s Value> {
    let is_in_those = |value: &&Value| those.get(keyword).is_some_and(|values| values.contains(value));
    these.get(keyword).into_iter().flatten().copied().filter(|value| !is_in_those(value)).collect()
}

fn is_bound_looser(keyword: &str, old: &[&Value], new: &[&Value]) -> bool {
    let is_implied = |new: f64, old: f64| {
        (LOWER_BOUNDS.contains(&keyword) && new <= old) || (UPPER_BOUNDS.contains(&keyword) && new >= old)
    };
    let follows_from_old = |new: f64| old.iter().filter_map(|old| old.as_f64()).any(|old| is_implied(new, old));
    !new.is_empty() && new.iter().all(|new| new.as_f64().is_some_and(follows_from_old))
}

/// The schemas that a keyword holds, each under its key or place. None for a keyword that holds data.
fn subschemas<'s>(keyword: &str, value: &'s Value) -> Option<IndexMap<String, &'s Value>> {
    match (keyword, value) {
        ("patternProperties" | "dependentSchemas", Value::Object(members)) => {
            Some(members.iter().map(|(key, member)| (key.clone(), member)).collect())
        }
        ("prefixItems" | "items", Value::Array(items)) => {
            Some(items.iter().enumerate().map(|(place, item)| (place.to_string(), item)).collect())
        }
        ("not" | "if" | "then" | "else" | "contains" | "propertyNames" | "items" | "additionalItems", _)
        | ("additionalProperties" | "unevaluatedProperties" | "unevaluatedItems", _) => {
            Some([(String::new(), value)].into())
        }
        _ => None,
    }
}

/// What tells one alternative from the next: its keywords, its properties, and the fixed values of those.
fn traits(form: &Form) -> IndexSet<String> {
    let mut traits: IndexSet<String> = form.constraints.keys().map(|keyword| format!("/{keyword}")).collect();
    for (name, schemas) in form.properties() {
        traits.insert(name.to_owned());
        let fixed = schemas.iter().filter_map(|schema| schema.get("const").or(schema.pointer("/enum/0")));
        traits.extend(fixed.map(|value| format!("{name}={value}")));
    }
    traits
}

/// A form as one schema.
fn shown(form: &Form) -> Value {
    let listed = form.values.iter().map(|values| ("enum".to_owned(), values.iter().copied().cloned().collect()));
    let constraint = |&keyword: &&str| Some((keyword.to_owned(), one_or_list(&form.all(keyword))?));
    Value::Object(form.constraints.keys().filter_map(constraint).chain(listed).collect())
}

fn one_or_list(values: &[&Value]) -> Option<Value> {
    match values {
        [] => None,
        [only] => Some((*only).clone()),
        several => Some(several.iter().copied().cloned().collect()),
    }
}

/// The types as `type` would give them, where `number` includes `integer`.
fn as_written(types: &[&str]) -> Value {
    let named: Vec<&str> =
        types.iter().copied().filter(|name| *name != "integer" || !types.contains(&"number")).collect();
    match named[..] {
        _ if types.len() == TYPES.len() => "any".into(),
        [] => "none".into(),
        [only] => only.into(),
        _ => named.into(),
    }
}

/// Several types or alternatives can share one change. The breaking ones come first.
fn distinct(mut changes: Vec<SchemaChange>) -> Vec<SchemaChange> {
    let mut seen = foldhash::HashSet::default();
    changes.retain(|change| {
        let SchemaChange { path, kind, keyword, old, new, .. } = change.clone();
        seen.insert((path, kind, keyword, old, new))
    });
    changes.sort_by_key(|change| Reverse(change.breaking));
    changes.truncate(MOST_CHANGES);
    changes
}
