use std::collections::BTreeMap;

use super::{Detail, add_cut_note};
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::tools::count::{Content, Counts, FileCount, Flag, ToolCount};
use crate::units::{grouped, listed, quantity};

/// More than any one server's default list has.
const TOOLS_SHOWN: usize = 400;

pub fn count(counts: &Counts, content: Content, detail: Detail) -> Document {
    let mut document = Document::new("Token counts", &counts.findings.messages(Severity::Warning));
    if content == Content::PlainText {
        document
            .table(["file", ">tokens"], counts.files.iter().map(|file| vec![file.path.clone(), grouped(file.tokens)]));
    } else {
        counts.files.iter().for_each(|file| add_file(&mut document, file, detail));
    }
    if counts.files.len() > 1 {
        document.lead(Tone::Plain, format!("In all: {} tokens.", grouped(counts.tokens)));
    }
    document.note(format!("As written, for {} with the tokenizer {}.", counts.model, counts.tokenizer));
    document
}

fn add_file(document: &mut Document, file: &FileCount, detail: Detail) {
    let instructions = if file.instruction_tokens > 0 {
        format!(", and {} in instructions", grouped(file.instruction_tokens))
    } else {
        String::new()
    };
    document.lead(
        Tone::Plain,
        format!(
            "{}: {} tokens in {}{instructions}.",
            file.path,
            grouped(file.tokens),
            quantity(file.tools.len(), "tool")
        ),
    );
    let row = |tool: &ToolCount| {
        let name = format!("{}{}", tool.name, if tool.flags.is_empty() { "" } else { " *" });
        std::iter::once(name)
            .chain([tool.tokens, tool.name_tokens, tool.description_tokens, tool.schema_tokens].map(grouped))
            .collect()
    };
    document.table(
        ["tool", ">tokens", ">name", ">description", ">schema"],
        file.tools.iter().take(detail.rows(TOOLS_SHOWN)).map(row),
    );
    add_cut_note(document, file.tools.len(), detail.rows(TOOLS_SHOWN), "tool");

    let mut flagged = BTreeMap::<Flag, Vec<&str>>::new();
    for tool in &file.tools {
        tool.flags.iter().for_each(|flag| flagged.entry(*flag).or_default().push(&tool.name));
    }
    document.list(flagged.iter().map(|(flag, names)| format!("* {}: {flag}.", listed(names, 3))));
}
