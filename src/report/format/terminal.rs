//! Text for a terminal. It always has colour codes; the stream that prints it strips them where unwanted.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, LineStyle, TableStyle};

use crate::report::document::{Block, Column, Document, TextTable, Tone};
use crate::units::printable;

/// A column of at most this many characters gains nothing from being wrapped.
const NARROW: u16 = 8;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const RULE_UNDER_HEADER: TableStyle = TableStyle::new().header_separator(LineStyle::none().fill('─'));

pub fn render(document: &Document, width: usize) -> String {
    let mut out = String::new();
    let mut after_heading = true;
    for block in &document.blocks {
        let text = match block {
            Block::Lead(Tone::Plain, text) | Block::Heading(text) => wrapped(text, BOLD, "", width),
            Block::Lead(Tone::Notable, text) => wrapped(text, NOTABLE, "", width),
            Block::Lead(Tone::Bad, text) => wrapped(text, BAD, "", width),
            Block::Text(text) => wrapped(text, Style::new(), "", width),
            Block::Note(text) => wrapped(text, DIM, "", width),
            Block::List(items) => items.iter().map(|item| wrapped(item, Style::new(), "- ", width)).collect(),
            Block::Table(table) => render_table(table, width),
            Block::Code(code) => code.lines().flat_map(|line| ["  ".into(), printable(line), "\n".into()]).collect(),
            Block::Chart(_) => continue,
        };
        out.extend([if after_heading { "" } else { "\n" }, &text]);
        after_heading = matches!(block, Block::Heading(_));
    }
    out
}

pub fn warning(text: &str, width: usize) -> String {
    labelled("warning: ", NOTABLE, text, width)
}

/// As many as fit in `rows`, and then a line that counts the rest.
pub fn warnings(texts: &[String], width: usize, rows: usize) -> String {
    let mut shown = Vec::from_iter(texts.iter().map(|text| warning(text, width)));
    let mut needed: usize = shown.iter().map(|text| text.lines().count()).sum();
    if needed <= rows {
        return shown.concat();
    }
    while let Some(last) = shown.pop_if(|_| needed >= rows) {
        needed -= last.lines().count();
    }
    let left = crate::units::quantity(texts.len() - shown.len(), "warning");
    shown.concat() + &warning(&format!("--all lists {left} that would not fit here."), width)
}

/// Its lines are not wrapped, so that a path can be clicked and a message searched for.
pub fn error(text: &str) -> String {
    let (cause, remedy) = text.rsplit_once("\nhelp: ").map_or((text, None), |(cause, remedy)| (cause, Some(remedy)));
    let remedy = remedy.map(|remedy| format!("{BOLD}help:{BOLD:#} {}\n", printable(remedy)));
    format!("{BAD}error:{BAD:#} {}\n{}", printable(cause), remedy.unwrap_or_default())
}

fn labelled(label: &str, style: Style, text: &str, width: usize) -> String {
    let lines = wrapped(&[label, text].concat(), Style::new(), "  ", width);
    format!("{style}{label}{style:#}{}", lines.trim_start().strip_prefix(label).unwrap_or(&lines))
}

/// Lines after the first are indented as far as `bullet` reaches.
fn wrapped(text: &str, style: Style, bullet: &str, width: usize) -> String {
    let indent = " ".repeat(bullet.len());
    let options = textwrap::Options::new(width)
        .initial_indent(bullet)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).iter().map(|line| format!("{style}{line}{style:#}\n")).collect()
}

fn render_table(table: &TextTable, width: usize) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_style(RULE_UNDER_HEADER).set_content_arrangement(ContentArrangement::Dynamic).set_width(width as u16);
    grid.set_header(table.columns.iter().map(|column| printable(&column.header)));
    grid.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    // Figures stay on one line, unless their marks would leave no room for the rest.
    let widths = grid.column_max_content_widths();
    let needed =
        |(own, column): (&u16, &Column)| 2 + usize::from(if column.is_figure { *own } else { NARROW.min(*own) });
    let has_room = widths.iter().zip(&table.columns).map(needed).sum::<usize>() <= width + 2;
    for (i, (drawn, column)) in grid.column_iter_mut().zip(&table.columns).enumerate() {
        drawn.set_padding((if i == 0 { 0 } else { 2 }, 0));
        if column.is_figure {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        if column.is_figure && (has_room || widths[i] <= NARROW) {
            drawn.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    grid.trim_fmt() + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_that_do_not_fit_are_counted() {
        let texts = ["One.", "Two.", "Three."].map(String::from);
        let shown = |rows| anstream::adapter::strip_str(&warnings(&texts, 80, rows)).to_string();
        assert_eq!(shown(3), "warning: One.\nwarning: Two.\nwarning: Three.\n");
        assert_eq!(shown(2), "warning: One.\nwarning: --all lists 2 warnings that would not fit here.\n");
        assert_eq!(shown(0), "warning: --all lists 3 warnings that would not fit here.\n");
    }
}
