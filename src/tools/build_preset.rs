//! Reduces a catalog to the figures of a preset.

use std::path::Path;

use crate::catalog::presets::{Preset, PresetTool};
use crate::catalog::{self, Figures, Instructions, Marks, Partial, PresetSource, in_parallel};
use crate::claude_code::client::definitions::{cut, flattened};
use crate::claude_code::client::full_name;
use crate::claude_code::client::sizes::definition_cost;
use crate::error::Result;
use crate::files::stem;
use crate::json::JsonFile;
use crate::tokens::Counter;

/// The lengths at which some release cuts a description.
const LIMITS: [usize; 3] = [2048, 4096, 16_384];

/// All but the figures comes from the file's `source`, or else from its `serverInfo`. A file with `toolNames` in place
/// of `tools` gives a preset of names.
pub fn measure(path: &Path) -> Result<Preset> {
    let name = stem(path).to_lowercase();
    let about: serde_json::Value = JsonFile::as_the_client_reads(path, &crate::files::read_text(path)?).parse()?;
    let text = |pointers: &[&str]| pointers.iter().find_map(|at| about.pointer(at)?.as_str()).map(str::to_owned);
    let (package, url) = (text(&["/source/package", "/serverInfo/name"]), text(&["/source/url"]));
    let source = PresetSource {
        hosted: url.is_some() && about.pointer("/source/package").is_none(),
        version: text(&["/source/version", "/serverInfo/version"]),
        recorded: text(&["/source/recorded"]).unwrap_or_else(|| jiff::Zoned::now().date().to_string()),
        credit: text(&["/source/from"]),
        estimated: about["toolNames"].is_array(),
        package,
        url,
    };
    if let Some(names) = about["toolNames"].as_array() {
        let tool = |name: &str| PresetTool { name: name.to_owned(), figures: None, marks: Marks::default() };
        let tools = names.iter().filter_map(|name| name.as_str()).map(tool).collect();
        return Ok(Preset { name, source, instructions: None, tools });
    }
    let catalog = catalog::load(path, Partial::Refuse)?.swap_remove(0);
    let tools = in_parallel(&catalog.tools, |tool| {
        let definition = flattened(tool.definition()?, &tool.marks);
        let full_name = full_name(&name, &tool.name);
        let figures =
            figures(&definition.description, |counter, limit| definition_cost(&full_name, &definition, counter, limit));
        Some(PresetTool { name: tool.name.clone(), figures: Some(figures), marks: tool.marks.clone() })
    });
    let instructions = match &catalog.instructions {
        Some(Instructions::Text(text)) => Some(figures(text, |counter, limit| counter.text(cut(text, limit).0))),
        _ => None,
    };
    Ok(Preset { source, instructions, tools: tools.into_iter().flatten().collect(), name })
}

fn figures(text: &str, cost: impl Fn(Counter, usize) -> u32) -> Figures {
    let length = text.encode_utf16().count();
    let limits = std::iter::once(0).chain(LIMITS).filter(|limit| *limit < length).chain([length]);
    let row = |limit| {
        let [v3, v47, o200k, cl100k] = Counter::MEASURED.map(|counter| cost(counter, limit));
        [limit as u32, v3, v47, o200k, cl100k]
    };
    Figures(limits.map(row).collect())
}
