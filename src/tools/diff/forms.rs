//! A schema as the plain forms that a value can take, so that two ways of writing it compare as equal.
//! References are followed, and unions are multiplied out. `oneOf` is read as `anyOf`.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::tools::schema::{DEFINITION_KEYWORDS, Object, constrained_type, is_default, local_pointer};

/// No value has two of these. Here `number` stands for the numbers that are not integers.
pub const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

/// The keywords that become the branches, the type and the values of a form.
const READ_KEYWORDS: [&str; 8] = ["$ref", "allOf", "anyOf", "oneOf", "type", "nullable", "enum", "const"];
/// The keywords that can reject a value, beside those that [`constrained_type`] knows.
const OTHER_CONSTRAINTS: [&str; 13] = [
    "additionalItems",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "format",
    "if",
    "maxContains",
    "minContains",
    "not",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const DEEPEST: usize = 100;

/// The comparison of one tool cannot go on.
#[derive(Debug)]
pub struct NotComparable;

/// The work that is left for one tool, since unions and references can multiply without end.
pub struct StepBudget(pub usize);

/// One way through a schema's unions: the subschemas that a value must then all satisfy.
#[derive(Clone, Default)]
pub struct Branch<'s> {
    parts: Vec<&'s Object>,
    /// References to another document, or to nothing.
    unresolved: Vec<&'s Value>,
}

/// The values of keywords, from all the parts that have them.
pub type KeywordValues<'s> = IndexMap<&'s str, IndexSet<&'s Value>>;

/// What one branch asks of the values of one type.
pub struct Form<'s> {
    /// None if any value of the type will do.
    pub values: Option<IndexSet<&'s Value>>,
    pub constraints: KeywordValues<'s>,
    parts: Vec<&'s Object>,
}

impl StepBudget {
    pub fn take(&mut self, steps: usize) -> Result<(), NotComparable> {
        self.0 = self.0.checked_sub(steps).ok_or(NotComparable)?;
        Ok(())
    }
}

/// The branches of a value that must satisfy all of `schemas`, which are inside `root`.
pub fn branches<'s>(
    root: &'s Value,
    schemas: &[&'s Value],
    steps: &mut StepBudget,
) -> Result<Vec<Branch<'s>>, NotComparable> {
    let mut branches = vec![Branch::default()];
    for schema in schemas {
        branches = product(&branches, &expand(root, schema, 0, steps)?, steps)?;
    }
    Ok(branches)
}

fn expand<'s>(
    root: &'s Value,
    schema: &'s Value,
    depth: usize,
    steps: &mut StepBudget,
) -> Result<Vec<Branch<'s>>, NotComparable> {
    let Value::Object(object) = schema else {
        return Ok(if *schema == false { Vec::new() } else { vec![Branch::default()] });
    };
    steps.take(1)?;
    if depth > DEEPEST || object.contains_key("$dynamicRef") || object.contains_key("$recursiveRef") {
        return Err(NotComparable);
    }
    let list = |keyword| object.get(keyword).and_then(Value::as_array);
    let mut own = Branch { parts: vec![object], unresolved: Vec::new() };
    let mut all_of: Vec<&Value> = list("allOf").into_iter().flatten().collect();
    if let Some(reference) = object.get("$ref") {
        match target(root, reference)? {
            Some(target) => all_of.push(target),
            None => own.unresolved.push(reference),
        }
    }
    let mut branches = vec![own];
    for inner in all_of {
        branches = product(&branches, &expand(root, inner, depth + 1, steps)?, steps)?;
    }
    for union in ["anyOf", "oneOf"].into_iter().filter_map(list) {
        let mut alternatives = Vec::new();
        for inner in union {
            alternatives.extend(expand(root, inner, depth + 1, steps)?);
        }
        branches = product(&branches, &alternatives, steps)?;
    }
    Ok(branches)
}

/// An anchor is refused: it leads to a part of this schema, whose changes would go unseen.
fn target<'s>(root: &'s Value, reference: &Value) -> Result<Option<&'s Value>, NotComparable> {
    let reference = reference.as_str().unwrap_or_default();
    match local_pointer(reference) {
        Some(pointer) => Ok(root.pointer(&pointer)),
        None if reference.starts_with('#') => Err(NotComparable),
        None => Ok(None),
    }
}

fn product<'s>(
    left: &[Branch<'s>],
    right: &[Branch<'s>],
    steps: &mut StepBudget,
) -> Result<Vec<Branch<'s>>, NotComparable> {
    let mut joined = Vec::new();
    for (left, right) in left.iter().flat_map(|left| right.iter().map(move |right| (left, right))) {
        steps.take(1 + left.parts.len() + right.parts.len())?;
        joined.push(Branch {
            parts: [&left.parts[..], &right.parts].concat(),
            unresolved: [&left.unresolved[..], &right.unresolved].concat(),
        });
    }
    Ok(joined)
}

/// The keywords that tell a reader something and reject nothing, unknown ones included.
pub fn annotations<'s>(branches: &[Branch<'s>]) -> KeywordValues<'s> {
    let is_annotation = |keyword: &str| {
        let is_plumbing = matches!(keyword, "$schema" | "$id") || DEFINITION_KEYWORDS.contains(&keyword);
        !is_plumbing && !READ_KEYWORDS.contains(&keyword) && !is_constraint(keyword)
    };
    keywords(branches.iter().flat_map(|branch| &branch.parts), is_annotation)
}

/// The forms that a value of this type can take. Those that only list values are joined into one.
pub fn forms<'s>(branches: &[Branch<'s>], of_type: &str) -> Vec<Form<'s>> {
    let all = branches.iter().filter_map(|branch| Form::of(branch, of_type));
    let (lists, mut forms): (Vec<Form>, Vec<Form>) =
        all.partition(|form| form.values.is_some() && form.constraints.is_empty());
    if !lists.is_empty() {
        let values = lists.into_iter().filter_map(|list| list.values).flatten().collect();
        forms.push(Form { values: Some(values), constraints: KeywordValues::new(), parts: Vec::new() });
    }
    forms
}

impl<'s> Form<'s> {
    fn of(branch: &Branch<'s>, of_type: &str) -> Option<Self> {
        if !branch.parts.iter().all(|part| allows_type(part, of_type)) {
            return None;
        }
        let lists = branch.parts.iter().flat_map(|part| {
            let listed = part.get("enum").and_then(Value::as_array).map(Vec::as_slice);
            listed.into_iter().chain(part.get("const").map(std::slice::from_ref))
        });
        let of_this_type = |list: &'s [Value]| list.iter().filter(|value| type_of(value) == of_type).collect();
        let values = lists.map(of_this_type).reduce(|left: IndexSet<&Value>, right| &left & &right);
        if values.as_ref().is_some_and(IndexSet::is_empty) {
            return None;
        }
        let mut constraints = keywords(branch.parts.iter(), |keyword| constrains(keyword, of_type));
        if !branch.unresolved.is_empty() {
            constraints.insert("$ref", branch.unresolved.iter().copied().collect());
        }
        Some(Self { values, constraints, parts: branch.parts.clone() })
    }

    /// Each property, with the schemas that name it.
    pub fn properties(&self) -> IndexMap<&'s str, Vec<&'s Value>> {
        let mut properties: IndexMap<&str, Vec<&Value>> = IndexMap::new();
        for (name, schema) in self.all("properties").into_iter().filter_map(Value::as_object).flatten() {
            properties.entry(name).or_default().push(schema);
        }
        properties
    }

    /// The schemas that hold for a property because their parts do not name it.
    pub fn rules_for_unnamed(&self, name: &str) -> Vec<&'s Value> {
        let names_it = |part: &Object| part.get("properties").is_some_and(|properties| properties.get(name).is_some());
        let others = self.parts.iter().filter(|part| !names_it(part) && !part.contains_key("patternProperties"));
        others.filter_map(|part| part.get("additionalProperties")).collect()
    }

    pub fn required(&self) -> IndexSet<&'s str> {
        self.all("required").into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
    }

    pub fn all(&self, keyword: &str) -> Vec<&'s Value> {
        self.constraints.get(keyword).into_iter().flatten().copied().collect()
    }
}

fn keywords<'s: 'p, 'p>(
    parts: impl Iterator<Item = &'p &'s Object>,
    is_wanted: impl Fn(&str) -> bool,
) -> KeywordValues<'s> {
    let mut keywords = KeywordValues::new();
    for (keyword, value) in parts.copied().flatten() {
        if is_wanted(keyword) && !is_default(keyword, value) {
            keywords.entry(keyword).or_default().insert(value);
        }
    }
    keywords
}

fn is_constraint(keyword: &str) -> bool {
    constrained_type(keyword).is_some() || OTHER_CONSTRAINTS.contains(&keyword)
}

fn constrains(keyword: &str, of_type: &str) -> bool {
    match constrained_type(keyword) {
        Some(constrained) => covers(constrained, of_type),
        None if keyword == "format" => matches!(of_type, "string" | "integer" | "number"),
        None => OTHER_CONSTRAINTS.contains(&keyword),
    }
}

/// OpenAPI's `nullable` is honoured, since the validators of servers that write it honour it.
fn allows_type(part: &Object, of_type: &str) -> bool {
    let is_named = |name: &Value| name.as_str().is_some_and(|name| covers(name, of_type));
    match part.get("type") {
        _ if of_type == "null" && part.get("nullable").is_some_and(|nullable| *nullable == true) => true,
        Some(Value::Array(names)) => names.iter().any(is_named),
        Some(name) => is_named(name),
        None => true,
    }
}

fn covers(named: &str, of_type: &str) -> bool {
    named.eq_ignore_ascii_case(of_type) || (named.eq_ignore_ascii_case("number") && of_type == "integer")
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
