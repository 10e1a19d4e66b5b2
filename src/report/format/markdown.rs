//! GitHub's Markdown, for a pull-request comment.

use super::sketch;
use crate::report::document::{Block, Document, KeyFigure, TextTable, Tone};
use crate::units::printable;

/// What a comment shows of a block of code without a scroll bar.
const SKETCH_WIDTH: usize = 90;

pub fn render(document: &Document) -> String {
    let mut blocks = vec![format!("### {}", escape(&document.title))];
    blocks.extend((!document.purpose.is_empty()).then(|| note(&document.purpose)));
    blocks.extend(document.decision.iter().filter_map(block));
    let details =
        Vec::from_iter(document.details.iter().filter(|part| !matches!(part, Block::Chart(_))).filter_map(block));
    blocks.extend((!details.is_empty()).then(|| "#### Details".into()));
    blocks.extend(details);
    if !document.warnings.is_empty() {
        blocks.extend(["#### Warnings".into(), list(&document.warnings)]);
    }
    blocks.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Figures(figures) => key_figures(figures),
        Block::Lead(Tone::Plain | Tone::Good, text) => format!("**{}**", escape(text)),
        Block::Lead(Tone::Notable, text) => format!("> [!IMPORTANT]\n> **{}**", escape(text)),
        Block::Lead(Tone::Bad, text) => format!("> [!CAUTION]\n> **{}**", escape(text)),
        Block::Heading(text) => format!("#### {}", escape(text)),
        Block::Text(text) => escape(text),
        Block::Note(text) => note(text),
        Block::List(items) => list(items),
        Block::Table(grid) => table(grid),
        Block::Code(code) => fenced(code),
        Block::Chart(chart) => {
            fenced(&Some(sketch::lines(chart, SKETCH_WIDTH)).filter(|lines| !lines.is_empty())?.join("\n"))
        }
    })
}

fn note(text: &str) -> String {
    format!("<sub>{}</sub>", escape(text))
}

fn fenced(code: &str) -> String {
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", code.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

fn key_figures(figures: &[KeyFigure]) -> String {
    let line = |cell: fn(&KeyFigure) -> String| format!("| {} |", Vec::from_iter(figures.iter().map(cell)).join(" | "));
    let values = line(|figure| format!("**{}**", escape(&figure.value)));
    [line(|figure| escape(&figure.label)), line(|_| "---".into()), values, line(|figure| escape(&figure.note))]
        .join("\n")
}

fn list(items: &[String]) -> String {
    items.iter().map(|item| format!("- {}", escape(item))).collect::<Vec<_>>().join("\n")
}

fn table(table: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = line(table.columns.iter().map(|column| escape(&column.header)).collect());
    let rule = line(table.columns.iter().map(|column| if column.is_figure { "--:" } else { "---" }.into()).collect());
    let rows = table.rows.iter().map(|row| line(row.iter().map(|cell| escape(&cell.text)).collect()));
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
