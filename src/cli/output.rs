//! Results go to stdout, and everything else to stderr. A pipe gets no colour.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::args::{Folder, Force, Format, Output};
use crate::error::{Error, Result, error};
use crate::files::{self, Existing};
use crate::json::Versioned;
use crate::report::format::{html, markdown, terminal};
use crate::report::views::{self, Detail};
use crate::report::{Document, chart};
use crate::units::{distinct, excerpt, listed, printable};

const DEFAULT_WIDTH: usize = 80;
const WIDEST: usize = 110;
const NARROWEST: usize = 40;

impl Force {
    pub fn existing(&self) -> Existing {
        if self.force { Existing::Replace } else { Existing::Refuse }
    }
}

impl Folder {
    /// Writes the report if `--out` asks for one.
    pub fn write(
        &self,
        result: &impl Serialize,
        report: impl FnOnce() -> (Document, Vec<(&'static str, Vec<u8>)>),
    ) -> Result<()> {
        let Some(folder) = &self.out else { return Ok(()) };
        let (document, sheets) = report();
        write_report(folder, &self.force, result, document, sheets)
    }
}

impl Output {
    pub fn detail(&self) -> Detail {
        if self.all { Detail::Full } else { Detail::Summary }
    }

    /// The document is built only if it is the one shown.
    pub fn show(&self, result: &impl Serialize, document: impl FnOnce() -> Document) -> Result<()> {
        match if self.json { Format::Json } else { self.format } {
            Format::Json => print(&json(result)),
            Format::Markdown => print(markdown::render(&document()).as_bytes()),
            Format::Text => {
                let document = document();
                let text = terminal::render(&document, width());
                written(anstream::stdout().write_all(text.as_bytes()))?;
                let size = terminal_size::terminal_size_of(std::io::stdout()).filter(|_| document.keeps_to_one_screen);
                // The shell's prompt takes a row too.
                let rows = size
                    .map_or(usize::MAX, |(_, height)| usize::from(height.0).saturating_sub(text.lines().count() + 1));
                to_stderr(&terminal::warnings(&document.warnings, width(), rows));
                Ok(())
            }
        }
    }
}

fn json(result: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(&Versioned::new(result)).expect("every key of a result is a string");
    bytes.push(b'\n');
    bytes
}

pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn warning(text: &str) {
    to_stderr(&terminal::warning(text, width()));
}

pub fn error(error: &Error) {
    to_stderr(&terminal::error(&error.to_string()));
}

pub fn document_to_stderr(document: &Document) {
    to_stderr(&terminal::render(document, width()));
}

/// Asks on the terminal. Without one, or if the answer cannot be read, it is no.
pub fn is_confirmed(question: &str) -> bool {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        to_stderr(&format!("\n{question} [y/N] "));
        drop(std::io::stdin().read_line(&mut answer));
    }
    matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}

pub fn wrote(path: &Path) {
    to_stderr(&format!("Wrote {}\n", printable(&path.display().to_string())));
}

/// If even this fails, there is nowhere left to say so.
pub fn to_stderr(text: &str) {
    drop(anstream::stderr().write_all(text.as_bytes()));
}

/// Writes the page, the result, each chart as SVG and PNG, and `sheets`: all of them or none.
pub fn write_report(
    folder: &Path,
    force: &Force,
    result: &impl Serialize,
    mut document: Document,
    sheets: Vec<(&str, Vec<u8>)>,
) -> Result<()> {
    views::add_reproduction(&mut document, &super::command_line::without_secrets());
    let draw = |chart: &&chart::Chart| {
        let svg = chart.svg(chart::WIDE);
        Ok((chart.name, chart::png(&svg)?, svg))
    };
    let (page, charts) =
        rayon::join(|| html::render(&document), || document.charts().par_iter().map(draw).collect::<Result<Vec<_>>>());
    let mut all = vec![("report.html".to_owned(), page.into_bytes()), ("result.json".to_owned(), json(result))];
    let mut missing = String::new();
    for (name, png, svg) in charts? {
        missing += &png.missing;
        all.extend([(format!("{name}.png"), png.bytes), (format!("{name}.svg"), svg.into_bytes())]);
    }
    all.extend(sheets.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)));
    files::write_folder(folder, &all, force.existing())?;
    // Other commands write scenarios and catalogs to such a folder, and those are not this report's to remove.
    let removed = files::remove_stale(folder, &all, &["png", "svg", "csv"])?;
    if !removed.is_empty() {
        to_stderr(&format!("Removed from an earlier report: {}\n", printable(&listed(removed, 2))));
    }
    if !missing.is_empty() {
        let missing = excerpt(&String::from_iter(distinct(missing.chars())), 12);
        warning(&format!(
            "This machine has no font for {missing}, so the PNG files have boxes there. Install one, such as a Noto \
             font, or use the SVG files."
        ));
    }
    wrote(&folder.join("report.html"));
    Ok(())
}

fn width() -> usize {
    let of_terminal = terminal_size::terminal_size_of(std::io::stdout());
    of_terminal.map_or(DEFAULT_WIDTH, |(width, _)| usize::from(width.0).clamp(NARROWEST, WIDEST))
}

/// A reader that has seen enough, as `head` has, is no error.
fn written(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(error!("cannot write the output: {cause}")),
        _ => Ok(()),
    }
}
