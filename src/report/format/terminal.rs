//! Text for a terminal. It always has colour codes; the stream that prints it strips them where unwanted.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, LineStyle, TableStyle};

use textwrap::core::display_width;

use super::sketch;
use crate::report::document::{Block, Column, Document, KeyFigure, TextTable, Tone};
use crate::units::printable;

/// A column of at most this many characters gains nothing from being wrapped.
const NARROW: u16 = 8;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const RULE_UNDER_HEADER: TableStyle = TableStyle::new().header_separator(LineStyle::none().fill('─'));

pub fn render(document: &Document, width: usize) -> String {
    // The answer comes first, as whoever typed the command knows what it is for.
    let purpose = (!document.purpose.is_empty()).then(|| Block::Note(document.purpose.clone()));
    let decision = render_blocks(document.decision.iter().chain(&purpose), width);
    match render_blocks(document.details.iter().filter(|block| !matches!(block, Block::Chart(_))), width) {
        details if details.is_empty() => decision,
        details => format!("{decision}\n{BOLD}{:═<width$}{BOLD:#}\n{details}", "Details "),
    }
}

fn render_blocks<'b>(blocks: impl Iterator<Item = &'b Block>, width: usize) -> String {
    let mut out = String::new();
    let mut after_heading = true;
    for block in blocks {
        let text = match block {
            Block::Lead(Tone::Good, text) | Block::Heading(text) => wrapped(text, BOLD, "", width),
            Block::Lead(tone, text) => wrapped(text, style_of(*tone), "", width),
            Block::Figures(figures) => render_figures(figures, width),
            Block::Text(text) => wrapped(text, Style::new(), "", width),
            Block::Note(text) => wrapped(text, DIM, "", width),
            Block::List(items) => items.iter().map(|item| wrapped(item, Style::new(), "- ", width)).collect(),
            Block::Table(table) => render_table(table, width),
            Block::Code(code) => code.lines().flat_map(|line| ["  ".into(), printable(line), "\n".into()]).collect(),
            Block::Chart(chart) => sketch::lines(chart, width).into_iter().map(|line| line + "\n").collect(),
        };
        if !text.is_empty() {
            out.extend([if after_heading { "" } else { "\n" }, &text]);
            after_heading = matches!(block, Block::Heading(_));
        }
    }
    out
}

fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => BOLD,
        Tone::Good => GOOD,
        Tone::Notable => NOTABLE,
        Tone::Bad => BAD,
    }
}

/// One under the other, with their values in a column.
fn render_figures(figures: &[KeyFigure], width: usize) -> String {
    let widest = |text: fn(&KeyFigure) -> &String| figures.iter().map(|figure| display_width(text(figure))).max();
    let labels = widest(|figure| &figure.label).unwrap_or(0).min(width / 2);
    let values = widest(|figure| &figure.value).unwrap_or(0).min(width / 5);
    let line = |figure: &KeyFigure| {
        let (label, value, style) = (printable(&figure.label), printable(&figure.value), style_of(figure.tone));
        let text = format!("{label:labels$}  {style}{value:values$}{style:#}  {}", printable(&figure.note));
        let indent = " ".repeat(labels + values + 4);
        let options = textwrap::Options::new(width).subsequent_indent(&indent);
        textwrap::fill(text.trim_end(), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
    };
    figures.iter().map(line).collect()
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
    grid.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text))));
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
