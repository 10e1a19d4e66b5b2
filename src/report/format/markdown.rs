//! GitHub's Markdown, for a pull-request comment.

use crate::report::document::{Block, Document, TextTable, Tone};
use crate::units::printable;

pub fn render(document: &Document) -> String {
    let mut blocks = vec![format!("### {}", escape(&document.title))];
    blocks.extend(document.blocks.iter().filter_map(block));
    if !document.warnings.is_empty() {
        blocks.extend(["#### Warnings".into(), list(&document.warnings)]);
    }
    blocks.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Lead(Tone::Plain, text) => format!("**{}**", escape(text)),
        Block::Lead(Tone::Notable, text) => format!("> [!IMPORTANT]\n> **{}**", escape(text)),
        Block::Lead(Tone::Bad, text) => format!("> [!CAUTION]\n> **{}**", escape(text)),
        Block::Heading(text) => format!("#### {}", escape(text)),
        Block::Text(text) => escape(text),
        Block::Note(text) => format!("<sub>{}</sub>", escape(text)),
        Block::List(items) => list(items),
        Block::Table(grid) => table(grid),
        Block::Code(code) => {
            let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("{fence}\n{}\n{fence}", code.lines().map(printable).collect::<Vec<_>>().join("\n"))
        }
        Block::Chart(_) => return None,
    })
}

fn list(items: &[String]) -> String {
    items.iter().map(|item| format!("- {}", escape(item))).collect::<Vec<_>>().join("\n")
}

fn table(table: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = line(table.columns.iter().map(|column| escape(&column.header)).collect());
    let rule = line(table.columns.iter().map(|column| if column.is_figure { "--:" } else { "---" }.into()).collect());
    let rows = table.rows.iter().map(|row| line(row.iter().map(|cell| escape(cell)).collect()));
    [header, rule].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).trim().chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // A zero-width space keeps a name from notifying a user or linking an issue or a site.
            '@' | '#' => escaped.extend(["\\", &c.to_string(), "&#8203;"]),
            '.' if escaped
                .get(escaped.len().saturating_sub(3)..)
                .is_some_and(|end| end.eq_ignore_ascii_case("www")) =>
            {
                escaped.push_str("&#8203;.")
            }
            '/' if escaped.ends_with(':') => escaped.push_str("&#8203;/"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            c => escaped.push(c),
        }
    }
    escaped
}
