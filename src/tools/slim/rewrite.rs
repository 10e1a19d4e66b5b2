//! Replaces the schemas in a catalog's text. All else stays as it was, whatever the shape of the file.

use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::catalog::{Definition, SCHEMA_KEYS};
use crate::json::JsonFile;
use crate::tools::schema::countable;

/// Bedrock keeps a schema one level further in, at `inputSchema.json`.
const BEDROCK_KEY: &str = "json";

/// A tool's schema where the file has it.
pub struct SchemaSite {
    /// The tool's place in the catalog.
    pub tool: usize,
    /// With every digit of its integers, which a catalog rounds as the client does.
    pub schema: Value,
    span: Range<usize>,
}

/// The sites in the order of the text. Tools with equal schemas take theirs in turn.
pub fn sites(text: &str, definitions: &[&Definition]) -> Vec<SchemaSite> {
    let mut tools_by_schema: HashMap<&str, std::collections::VecDeque<usize>> = HashMap::default();
    for (tool, definition) in definitions.iter().enumerate() {
        tools_by_schema.entry(&definition.schema.compact).or_default().push_back(tool);
    }
    let mut starts: Vec<usize> =
        SCHEMA_KEYS.into_iter().chain([BEDROCK_KEY]).flat_map(|key| objects_under(key, text)).collect();
    starts.sort_unstable();

    let mut sites: Vec<SchemaSite> = Vec::new();
    for start in starts {
        if sites.last().is_some_and(|last| start < last.span.end) {
            continue;
        }
        let Some((schema, span)) = object_at(text, start) else { continue };
        if let Some(tools) = tools_by_schema.get_mut(countable(&schema).compact.as_str()) {
            sites.extend(tools.front().map(|&tool| SchemaSite { tool, schema, span }));
            tools.rotate_left(1);
        }
    }
    sites
}

/// `schemas` has each tool's new schema.
pub fn rewritten(text: &str, sites: &[SchemaSite], schemas: &[&Value]) -> String {
    let mut rewritten = String::with_capacity(text.len());
    let mut copied = 0;
    for site in sites.iter().filter(|site| site.schema != *schemas[site.tool]) {
        rewritten.push_str(&text[copied..site.span.start]);
        rewritten.push_str(&laid_out_like(&text[site.span.clone()], schemas[site.tool]));
        copied = site.span.end;
    }
    rewritten + &text[copied..]
}

/// Where each object starts that is the value of `key`.
fn objects_under(key: &str, text: &str) -> Vec<usize> {
    let quoted = format!("\"{key}\"");
    let start_of_value = |(at, _): (usize, &str)| {
        let value = text[at + quoted.len()..].trim_start().strip_prefix(':')?.trim_start();
        value.starts_with('{').then_some(text.len() - value.len())
    };
    text.match_indices(&quoted).filter_map(start_of_value).collect()
}

fn object_at(text: &str, start: usize) -> Option<(Value, Range<usize>)> {
    let mut scanner = Scanner::new(&text[start..], &ScannerOptions::default());
    let mut depth = 0_usize;
    loop {
        match scanner.scan().ok()?? {
            Token::OpenBrace if depth == crate::limits::NESTING => return None,
            Token::OpenBrace => depth += 1,
            Token::CloseBrace if depth == 1 => break,
            Token::CloseBrace => depth -= 1,
            _ => {}
        }
    }
    let span = start..start + scanner.token_end();
    let source = JsonFile::as_the_client_reads(Path::new(""), &text[span.clone()]);
    Some((serde_json::from_str(source.strict()).ok()?, span))
}

/// The value on one line, or with the indentation and the line ends of `original`.
fn laid_out_like(original: &str, value: &Value) -> String {
    let indentation = |line: &'_ str| line[..line.len() - line.trim_start().len()].to_owned();
    let mut lines = original.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indentation);
    let (Some(of_members), Some(of_closing_brace)) = (lines.next(), lines.last()) else { return value.to_string() };
    let step = of_members.strip_prefix(&of_closing_brace).unwrap_or("  ");

    let mut serializer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(step.as_bytes()));
    value.serialize(&mut serializer).expect("writing to memory does not fail");
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    String::from_utf8_lossy(&serializer.into_inner()).replace('\n', &[line_end, &of_closing_brace].concat())
}
