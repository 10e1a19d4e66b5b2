//! A report, apart from its format. Every string in it is plain text, which each format escapes.

use super::chart::Chart;
use crate::statement::Statement;

const MOST_KEY_FIGURES: usize = 4;
/// What a printed page has left under the answer, the figures and the tallest chart.
const MOST_LINES_OF_STEPS: usize = 28;
const PRINTED_LINE_CHARS: usize = 110;

/// Every answer has one shape: the decision, which is the answer, its key figures, one chart and what to do, and then
/// the details.
#[derive(Default)]
pub struct Document {
    pub title: String,
    /// What the report is for, for a reader who did not ask for it. It may be empty.
    pub purpose: String,
    pub decision: Vec<Block>,
    pub details: Vec<Block>,
    /// On a terminal these go to stderr.
    pub warnings: Vec<String>,
    /// Whether a terminal should hold back the warnings that would push its start out of view. `--all` then lists them.
    pub keeps_to_one_screen: bool,
    is_past_decision: bool,
}

pub enum Block {
    /// The answer, or a problem that must not be missed.
    Lead(Tone, String),
    Figures(Vec<KeyFigure>),
    Heading(String),
    Text(String),
    /// Small print.
    Note(String),
    List(Vec<String>),
    Table(TextTable),
    /// Lines to paste.
    Code(String),
    /// Formats without pictures sketch a chart of the decision, and leave out those of the details.
    Chart(Box<Chart>),
}

/// A tone only adds colour to words that say the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Good,
    Notable,
    Bad,
}

pub struct KeyFigure {
    pub label: String,
    pub value: String,
    pub note: String,
    pub tone: Tone,
}

pub struct TextTable {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<TableCell>>,
}

pub struct TableCell {
    pub text: String,
    pub tone: Tone,
}

pub struct Column {
    pub header: String,
    /// Figures are aligned right and never wrapped.
    pub is_figure: bool,
}

impl Block {
    /// About how many lines of a page it takes, with its margins.
    fn printed_lines(&self) -> usize {
        let of_text = |text: &String| text.chars().count().div_ceil(PRINTED_LINE_CHARS);
        1 + match self {
            Self::Lead(_, text) | Self::Heading(text) | Self::Text(text) | Self::Note(text) => of_text(text),
            Self::List(items) => items.iter().map(of_text).sum(),
            Self::Code(code) => code.lines().count(),
            Self::Table(table) => table.rows.len() + 1,
            Self::Figures(_) | Self::Chart(_) => MOST_LINES_OF_STEPS,
        }
    }
}

impl KeyFigure {
    pub fn new(label: impl Into<String>, value: impl Into<String>, note: impl Into<String>) -> Self {
        Self { label: label.into(), value: value.into(), note: note.into(), tone: Tone::Plain }
    }

    pub fn in_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl From<String> for TableCell {
    fn from(text: String) -> Self {
        Self { text, tone: Tone::Plain }
    }
}

impl TextTable {
    /// A header that starts with `>` is over figures.
    pub fn new<S: AsRef<str>, C: Into<TableCell>>(
        headers: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<C>>,
    ) -> Self {
        let column = |header: S| {
            let figure = header.as_ref().strip_prefix('>');
            Column { header: figure.unwrap_or(header.as_ref()).to_owned(), is_figure: figure.is_some() }
        };
        let rows = rows.into_iter().map(|row| row.into_iter().map(Into::into).collect());
        Self { columns: headers.into_iter().map(column).collect(), rows: rows.collect() }
    }
}

impl Document {
    pub fn new(title: impl Into<String>, warnings: &[String]) -> Self {
        Self { title: title.into(), warnings: warnings.to_vec(), ..Self::default() }
    }

    /// Ends the decision. All that is added from here on is a detail.
    pub fn start_details(&mut self) {
        self.is_past_decision = true;
    }

    /// Adds details while the decision is still being written.
    pub fn in_details(&mut self, add: impl FnOnce(&mut Self)) {
        let was_past = std::mem::replace(&mut self.is_past_decision, true);
        add(self);
        self.is_past_decision = was_past;
    }

    /// What to do. Steps that would not let the decision print on one page go to the details.
    pub fn steps(&mut self, add: impl FnOnce(&mut Self)) {
        let mut steps = Self::default();
        add(&mut steps);
        self.heading("What to do");
        if !self.is_past_decision
            && steps.decision.iter().map(Block::printed_lines).sum::<usize>() > MOST_LINES_OF_STEPS
        {
            self.text("There are several steps. The details have them, under “The steps”.");
            self.details.push(Block::Heading("The steps".into()));
            self.details.append(&mut steps.decision);
        }
        steps.decision.into_iter().for_each(|block| self.push(block));
    }

    /// The statement's opening leads, and the rest of it is a detail.
    pub fn state(&mut self, tone: Tone, statement: &Statement) {
        self.lead(tone, statement.opening());
        self.details.extend((!statement.rest().is_empty()).then(|| Block::List(statement.rest().to_vec())));
    }

    pub fn lead(&mut self, tone: Tone, text: impl Into<String>) {
        self.push(Block::Lead(tone, text.into()));
    }

    pub fn figures(&mut self, figures: impl IntoIterator<Item = KeyFigure>) {
        self.push(Block::Figures(figures.into_iter().take(MOST_KEY_FIGURES).collect()));
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.push(Block::Heading(text.into()));
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.push(Block::Text(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.push(Block::Note(text.into()));
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let items: Vec<String> = items.into_iter().collect();
        if !items.is_empty() {
            self.push(Block::List(items));
        }
    }

    pub fn table<S: AsRef<str>>(
        &mut self,
        headers: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.grid(TextTable::new(headers, rows));
    }

    /// For a table whose cells have tones.
    pub fn grid(&mut self, table: TextTable) {
        if !table.rows.is_empty() {
            self.push(Block::Table(table));
        }
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.push(Block::Code(text.into()));
    }

    pub fn chart(&mut self, chart: Chart) {
        self.push(Block::Chart(Box::new(chart)));
    }

    fn push(&mut self, block: Block) {
        if self.is_past_decision { &mut self.details } else { &mut self.decision }.push(block);
    }

    /// Empty for a document that only lists.
    pub fn answer(&self) -> &str {
        let mut leads =
            self.decision.iter().filter_map(|block| if let Block::Lead(_, text) = block { Some(text) } else { None });
        leads.next().map_or("", String::as_str)
    }

    pub fn charts(&self) -> Vec<&Chart> {
        let blocks = self.decision.iter().chain(&self.details);
        blocks.filter_map(|block| if let Block::Chart(chart) = block { Some(&**chart) } else { None }).collect()
    }
}
