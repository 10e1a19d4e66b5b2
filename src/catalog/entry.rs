//! One entry of a tool list, in MCP's, Anthropic's or OpenAI's spelling.

use rayon::prelude::*;

use super::{Body, Catalog, Definition, Marks, Quirk, Schema, Tool, quirks};
use crate::error::{Error, Result};
use crate::json::Tree;
use crate::limits;
use crate::units::grouped;

const SCHEMA_KEYS: [&str; 3] = ["inputSchema", "input_schema", "parameters"];
/// Fewer tools than this are read faster than threads start.
const TOOLS_PER_THREAD: usize = 64;

/// Appends the tools of `entries` to `catalog`.
pub fn read_tools(entries: &[Tree], catalog: &mut Catalog) -> Result<()> {
    if catalog.tools.len() + entries.len() > limits::TOOLS as usize {
        return Err(Error::new(format!("the list has more than the limit of {} tools", grouped(limits::TOOLS)))
            .remedy("check that this is the right file"));
    }
    let read: Vec<Result<Entry>> = if entries.len() <= TOOLS_PER_THREAD {
        entries.iter().enumerate().map(read_entry).collect()
    } else {
        entries.par_iter().enumerate().map(read_entry).collect()
    };
    for entry in read {
        match entry? {
            Entry::Tool(tool) => catalog.tools.push(*tool),
            Entry::RunByTheApi(kind) => {
                catalog
                    .notes
                    .push(format!("skipped `{kind}`, a tool of the API's own that has no definition to count"));
            }
        }
    }
    Ok(())
}

enum Entry {
    Tool(Box<Tool>),
    RunByTheApi(String),
}

fn read_entry((index, entry): (usize, &Tree)) -> Result<Entry> {
    let tool = entry.get("function").unwrap_or(entry);
    let schema = SCHEMA_KEYS.iter().find_map(|key| tool.get(key));
    if let (None, Some(kind)) = (schema, entry.text("type"))
        && !matches!(kind, "function" | "custom")
    {
        return Ok(Entry::RunByTheApi(kind.to_owned()));
    }
    let name = tool.text("name").filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::new(format!("tool {} of the list has no name", index + 1))
            .remedy("each tool is an object with `name`, `description` and `inputSchema`")
    })?;
    let misspelt = |wanted: &str| {
        let (key, _) = tool.entries().iter().find(|(key, _)| key != wanted && key.eq_ignore_ascii_case(wanted))?;
        Some(Error::new(format!("tool `{name}` has the key `{key}`")).remedy(format!("spell it `{wanted}`")))
    };
    if let Some(error) = misspelt("description").or_else(|| misspelt("inputSchema")) {
        return Err(error);
    }

    let description = tool.text("description").unwrap_or_default();
    let mut quirks = schema.map_or_else(|| vec![Quirk::NoSchema], quirks::of_schema);
    if description.is_empty() {
        quirks.push(Quirk::NoDescription);
    }
    let empty = Tree::Object(Box::default());
    let schema = schema.unwrap_or(&empty);
    Ok(Entry::Tool(Box::new(Tool {
        name: name.to_owned(),
        marks: marks(tool, schema),
        body: Body::Defined(Definition { description: description.to_owned(), schema: Schema::new(schema), quirks }),
    })))
}

fn marks(tool: &Tree, schema: &Tree) -> Marks {
    let meta = |key| tool.get("_meta")?.get(key);
    let visibility = meta("ui").and_then(|ui| ui.get("visibility")?.as_array());
    Marks {
        always_load: if let Some(Tree::Bool(mark)) = meta("anthropic/alwaysLoad") { Some(*mark) } else { None },
        search_hint: meta("anthropic/searchHint").and_then(Tree::as_str).unwrap_or_default().to_owned(),
        max_result_chars: match meta("anthropic/maxResultSizeChars") {
            Some(Tree::Number(chars)) if *chars >= 1.0 => Some(*chars as u32),
            _ => None,
        },
        hidden_from_model: visibility.is_some_and(|who| !who.iter().any(|who| who.as_str() == Some("model"))),
        root_union: ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some()),
    }
}
