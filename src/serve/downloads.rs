//! The files that the page hands out.

use super::answers::Answers;
use super::history::Snapshot;
use super::origin::PageSource;
use super::replies::{HTML, HttpReply, JSON, download, not_found, with_remark};
use crate::answers::compare::Compared;
use crate::compare::Depth;
use crate::error::{Result, error};
use crate::json::Versioned;
use crate::report::format::html;
use crate::report::{Document, chart, views};
use crate::units::excerpt;

const MISSING_CHARS_SHOWN: usize = 12;

pub fn document(comparison: &Compared, state: &Snapshot) -> Document {
    let mut document = views::compare::compare(comparison);
    views::add_reproduction(&mut document, &state.study.command);
    document
}

pub fn file(name: &str, state: &Snapshot, answers: &Answers, origin: &PageSource) -> Result<HttpReply> {
    // What is handed out always has its confidence, even if the page does not yet.
    let comparison = || answers.get(state, Depth::WithConfidence, || true).map(|found| found.expect("it was wanted"));
    Ok(match name.rsplit_once('.') {
        Some(("scenario", "json")) => download(JSON, &origin.download_name(), state.study.text.as_str()),
        Some(("figures", "json")) => {
            download(JSON, name, format!("{:#}\n", serde_json::json!(Versioned::new(&*comparison()?))))
        }
        Some(("report", "html")) => download(HTML, name, html::render(&document(&*comparison()?, state))),
        Some((chart_name, ending @ ("svg" | "png"))) => {
            let document = document(&*comparison()?, state);
            let chart = document.charts().into_iter().find(|chart| chart.name == chart_name);
            let svg = chart.ok_or_else(|| error!("the report no longer has this chart"))?.svg(chart::WIDE);
            if ending == "svg" { download("image/svg+xml", name, svg) } else { png(name, &svg)? }
        }
        _ => not_found(),
    })
}

fn png(name: &str, svg: &str) -> Result<HttpReply> {
    let png = chart::png(svg)?;
    let remark = (!png.missing.is_empty()).then(|| {
        let missing = excerpt(&png.missing, MISSING_CHARS_SHOWN);
        format!("This machine has no font for {missing}, so the PNG has boxes there. Download the SVG in its place.")
    });
    Ok(with_remark(download("image/png", name, png.bytes), &remark.unwrap_or_default()))
}
