//! One self-contained page, with no script and no request.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;

use crate::report::chart::{Chart, NARROW, WIDE};
use crate::report::document::{Block, Document, TextTable, Tone};
use crate::units::printable;

pub const STYLE: &str = include_str!("page.css");

pub fn render(document: &Document) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (printable(&document.title)) }
                style { (PreEscaped(STYLE)) }
            }
            body { main { (article(document, figure_for_any_width)) } }
        }
    };
    page.into_string() + "\n"
}

/// The document without a page around it. `figure` draws each chart.
pub fn article(document: &Document, figure: impl Fn(&Chart) -> Markup + Sync) -> Markup {
    let blocks: Vec<Markup> = document.blocks.par_iter().map(|part| block(part, &figure)).collect();
    html! {
        h1 { (printable(&document.title)) }
        @for block in blocks { (block) }
        @if !document.warnings.is_empty() {
            h2 { "Warnings" }
            (list(&document.warnings))
        }
    }
}

/// A wide chart's text would be too small on a phone, so each is laid out twice.
fn figure_for_any_width(chart: &Chart) -> Markup {
    html! {
        figure role="img" aria-label=(printable(&chart.title)) {
            div.wide { (PreEscaped(chart.svg(WIDE))) }
            div.narrow { (PreEscaped(chart.svg(NARROW))) }
        }
    }
}

fn block(block: &Block, figure: impl Fn(&Chart) -> Markup) -> Markup {
    html! {
        @match block {
            Block::Lead(tone, text) => p.lead.notable[*tone == Tone::Notable].bad[*tone == Tone::Bad] { (printable(text)) },
            Block::Heading(text) => h2 { (printable(text)) },
            Block::Text(text) => p { (printable(text)) },
            Block::Note(text) => p.note { (printable(text)) },
            Block::List(items) => (list(items)),
            Block::Table(grid) => div.table { (table(grid)) },
            Block::Code(code) => pre { @for line in code.lines() { (printable(line)) "\n" } },
            Block::Chart(chart) => (figure(chart)),
        }
    }
}

fn list(items: &[String]) -> Markup {
    html! { ul { @for item in items { li { (printable(item)) } } } }
}

fn table(table: &TextTable) -> Markup {
    html! {
        table {
            thead { tr { @for column in &table.columns { th.figure[column.is_figure] { (printable(&column.header)) } } } }
            tbody {
                @for row in &table.rows {
                    tr { @for (cell, column) in row.iter().zip(&table.columns) { td.figure[column.is_figure] { (printable(cell)) } } }
                }
            }
        }
    }
}
