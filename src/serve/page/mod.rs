//! The page's HTML, style and script. The report in it is the one that `compare --out` writes.

mod controls;
mod fields;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use controls::controls;

use super::history::UndoHistory;
use super::origin::PageSource;
use crate::error::Error;
use crate::report::Document;
use crate::report::format::html as report_html;
use crate::units::printable;

pub const SCRIPT: &str = include_str!("page.js");

pub fn style() -> String {
    [report_html::STYLE, include_str!("page.css")].concat()
}

/// The script fills in the report, so that the controls are there before the first answer is.
pub fn whole(history: &UndoHistory, origin: &PageSource) -> String {
    let state = history.current();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(&origin.scenario.name)) " · ctxbudget" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="page.css";
                script type="module" src="page.js" {}
            }
            body.live data-revision=(state.revision) {
                header {
                    div #summary role="status" { p #headline { "ctxbudget" } p #status {} }
                    div.buttons {
                        button #toggle type="button" aria-controls="controls" aria-expanded="true" { "Controls" }
                        div #actions { (actions(history)) }
                    }
                }
                aside #controls aria-label="Controls" {
                    (controls(state, origin))
                }
                main #report tabindex="-1" aria-busy="true" {
                    noscript { "This page needs JavaScript. `ctxbudget compare --out` writes one that does not." }
                }
            }
        }
    };
    page.into_string()
}

pub fn actions(history: &UndoHistory) -> Markup {
    let revision = history.current().revision;
    // A disabled button would lose the keyboard's focus at the last step.
    html! {
        button #undo type="button" data-step="undo" aria-disabled=(!history.can_undo()) { "Undo" }
        button #redo type="button" data-step="redo" aria-disabled=(!history.can_redo()) { "Redo" }
        a #scenario href={ (revision) "/scenario.json" } aria-label="Download scenario" download { "↓ Scenario" }
        a #handout href={ (revision) "/report.html" } aria-label="Download report" download { "↓ Report" }
    }
}

/// `width` is that of the charts.
pub fn report(document: &Document, revision: u64, width: f64) -> Markup {
    report_html::article(document, |chart| {
        html! {
            figure {
                div role="img" aria-label=(printable(&chart.title)) { (PreEscaped(chart.svg(width))) }
                figcaption {
                    @for format in ["PNG", "SVG"] {
                        a id={ (chart.name) "-" (format) } href={ (revision) "/" (chart.name) "." (format.to_lowercase()) }
                            aria-label={ "Download the " (chart.name) " chart as " (format) } download { "↓ " (format) }
                    }
                }
            }
        }
    })
}

/// An error as it stands beside a field.
pub fn message(error: &Error) -> String {
    const MOST_CHARS: usize = 600;
    let text = error.to_string().replace("\nhelp: ", "; ");
    printable(&crate::units::excerpt(&text, MOST_CHARS)).into_owned()
}
