//! The page's HTML, style and scripts. The report in it is the one that `compare --out` writes.

mod adding;
mod bar;
mod client;
mod controls;
mod fields;
mod message;
mod notices;
mod options;
mod server_settings;
mod servers;
mod work;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use adding::preset_list;
pub use message::message;

use super::desk::Desk;
use super::origin::PageSource;
use crate::report::Document;
use crate::report::format::html as report_html;
use crate::units::printable;

pub fn script(name: &str) -> Option<&'static str> {
    Some(match name {
        "page.js" => include_str!("script/page.js"),
        "changes.js" => include_str!("script/changes.js"),
        "connection.js" => include_str!("script/connection.js"),
        "dom.js" => include_str!("script/dom.js"),
        "downloads.js" => include_str!("script/downloads.js"),
        "fields.js" => include_str!("script/fields.js"),
        "presets.js" => include_str!("script/presets.js"),
        "report.js" => include_str!("script/report.js"),
        "status.js" => include_str!("script/status.js"),
        "copy.js" => report_html::SCRIPT,
        _ => return None,
    })
}

pub fn style() -> String {
    [report_html::STYLE, include_str!("page.css")].concat()
}

/// All that shows the state, apart from the report. Each part has the id of the element that holds it.
pub fn parts(desk: &Desk, origin: &PageSource) -> [(&'static str, Markup); 3] {
    [
        ("actions", bar::actions(&desk.history)),
        ("notices", notices::notices(desk, origin)),
        ("controls", controls::controls(desk, origin)),
    ]
}

/// The script fills in the report, so that the controls are there before the first answer is.
pub fn whole(desk: &Desk, origin: &PageSource) -> String {
    let [(_, actions), (_, notices), (_, controls)] = parts(desk, origin);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(origin.title())) " · ctxbudget" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="page.css";
                script type="module" src="page.js" {}
                script type="module" src="copy.js" {}
            }
            body.live data-revision=(desk.revision()) {
                header #bar {
                    div #summary {
                        button #toggle type="button" aria-controls="controls" aria-expanded="true" { "Hide the controls" }
                        p #status role="status" {}
                        p #headline aria-live="polite" {}
                    }
                    div #actions { (actions) }
                }
                div #messages {
                    div.notice.failure #alert hidden { p role="alert" {} button #close-alert type="button" { "Close" } }
                    div #notices { (notices) }
                }
                aside #controls aria-label="Controls" { (controls) }
                main #report tabindex="-1" aria-busy="true" {
                    noscript { "This page needs JavaScript. `ctxbudget compare` writes a report that does not." }
                }
            }
        }
    };
    page.into_string()
}

/// `width` is that of the charts.
pub fn report(document: &Document, width: f64) -> Markup {
    report_html::article(document, |chart| {
        html! {
            figure {
                div role="img" aria-label=(printable(&chart.title)) { (PreEscaped(chart.svg(width))) }
                figcaption {
                    @for format in ["PNG", "SVG"] {
                        button id={ (chart.name) "-" (format) } type="button"
                            data-download={ (chart.name) "." (format.to_lowercase()) }
                            aria-label={ "Download the " (chart.name) " chart as " (format) } { "↓ " (format) }
                    }
                }
            }
        }
    })
}
