//! A catalog file from the browser, as servers with inline tools. So the scenario names no new file.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::catalog::{self, Catalog, Instructions, Note, Partial, Quirk, Tool};
use crate::error::{Result, error};
use crate::files;
use crate::files::stem;
use crate::units::distinct;

/// A server's name, and its entry in a scenario.
pub struct NewServer {
    pub name: String,
    pub entry: Map<String, Value>,
}

pub struct Upload {
    pub servers: Vec<NewServer>,
    /// What is wrong with the file itself. The scenario does not keep that, so it is said once.
    pub remarks: Vec<String>,
}

/// `file_name` only names the server and places errors. A `server_name` that is not empty takes its place.
pub fn read(file_name: &str, server_name: &str, bytes: &[u8]) -> Result<Upload> {
    let path = Path::new(file_name);
    let catalogs = catalog::parse(path, &files::decode(bytes, path)?, Partial::Refuse)?;
    let given = Some(server_name.trim()).filter(|name| !name.is_empty());
    if given.is_some() && catalogs.len() > 1 {
        return Err(
            error!("the file holds {} servers, each with its name", catalogs.len()).remedy("leave the name empty")
        );
    }
    let server = |catalog: &Catalog| NewServer {
        name: given.map(String::from).or_else(|| catalog.server.clone()).unwrap_or_else(|| stem(path)),
        entry: entry(catalog),
    };
    let notes = catalogs.iter().flat_map(|catalog| &catalog.notes).filter(|note| **note != Note::SchemasRebuilt);
    let remarks = distinct(notes.map(|note| format!("In {file_name}: {note}.")));
    Ok(Upload { servers: catalogs.iter().map(server).collect(), remarks })
}

fn entry(catalog: &Catalog) -> Map<String, Value> {
    let mut entry = Map::new();
    if let Some(Instructions::Text(text)) = &catalog.instructions {
        entry.insert("instructions".into(), json!(text));
    }
    if catalog.notes.iter().any(|note| matches!(note, Note::SchemasRebuilt)) {
        entry.insert("estimated".into(), json!("those of Docker's catalog, which shortens schemas"));
    }
    entry.insert("tools".into(), catalog.tools.iter().map(as_listed).collect());
    entry
}

/// The tool as `tools/list` would give it, whatever shape the file had.
fn as_listed(tool: &Tool) -> Value {
    let mut listed = json!({ "name": tool.name });
    if let Some(definition) = tool.definition() {
        listed["description"] = json!(definition.description);
        if !definition.quirks.contains(&Quirk::NoSchema) {
            listed["inputSchema"] = serde_json::from_str(&definition.schema.compact).expect("it was written as JSON");
        }
    }
    let marks = &tool.marks;
    let meta = [
        ("anthropic/alwaysLoad", marks.always_load.map(Value::from)),
        ("anthropic/searchHint", (!marks.search_hint.is_empty()).then(|| json!(marks.search_hint))),
        ("anthropic/maxResultSizeChars", marks.max_result_chars.map(Value::from)),
        ("ui", marks.hidden_from_model.then(|| json!({ "visibility": ["app"] }))),
    ];
    for (key, value) in meta {
        if let Some(value) = value {
            listed["_meta"][key] = value;
        }
    }
    listed
}
