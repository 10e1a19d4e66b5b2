//! A report, apart from its format. Every string in it is plain text, which each format escapes.

use super::chart::Chart;

#[derive(Default)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
    /// On a terminal these go to stderr.
    pub warnings: Vec<String>,
    /// Whether a terminal should hold back the warnings that would push its start out of view. `--all` then lists them.
    pub keeps_to_one_screen: bool,
}

pub enum Block {
    /// The answer.
    Lead(Tone, String),
    Heading(String),
    Text(String),
    /// Small print.
    Note(String),
    List(Vec<String>),
    Table(TextTable),
    Code(String),
    /// Shown only in HTML.
    Chart(Box<Chart>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Notable,
    Bad,
}

pub struct TextTable {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub struct Column {
    pub header: String,
    /// Figures are aligned right and never wrapped.
    pub is_figure: bool,
}

impl TextTable {
    /// A header that starts with `>` is over figures.
    pub fn new<S: AsRef<str>>(
        headers: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let column = |header: S| {
            let figure = header.as_ref().strip_prefix('>');
            Column { header: figure.unwrap_or(header.as_ref()).to_owned(), is_figure: figure.is_some() }
        };
        Self { columns: headers.into_iter().map(column).collect(), rows: rows.into_iter().collect() }
    }
}

impl Document {
    pub fn new(title: impl Into<String>, warnings: &[String]) -> Self {
        Self { title: title.into(), blocks: Vec::new(), warnings: warnings.to_vec(), keeps_to_one_screen: false }
    }

    pub fn lead(&mut self, tone: Tone, text: impl Into<String>) {
        self.blocks.push(Block::Lead(tone, text.into()));
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let items: Vec<String> = items.into_iter().collect();
        self.blocks.extend((!items.is_empty()).then_some(Block::List(items)));
    }

    pub fn table<S: AsRef<str>>(
        &mut self,
        headers: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let table = TextTable::new(headers, rows);
        self.blocks.extend((!table.rows.is_empty()).then_some(Block::Table(table)));
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Code(text.into()));
    }

    pub fn chart(&mut self, chart: Chart) {
        self.blocks.push(Block::Chart(Box::new(chart)));
    }

    pub fn charts(&self) -> Vec<&Chart> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Chart(chart) = block { Some(&**chart) } else { None })
            .collect()
    }
}
