//! What each path answers. Only the page's own script uses them, and they may change in any release.

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oxhttp::model::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use oxhttp::model::{Body, HeaderValue, Request, Response, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::answers::Answers;
use super::history::{Snapshot, UndoHistory};
use super::origin::PageSource;
use super::review::Edit;
use super::{page, upload};
use crate::answers::compare::Compared;
use crate::compare::Depth;
use crate::error::{Result, error};
use crate::limits;
use crate::report::format::html;
use crate::report::{Document, chart, views};

const EDIT_BYTES: usize = 64 << 10;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
const JSON: &str = "application/json";

pub struct Site {
    origin: PageSource,
    history: Mutex<UndoHistory>,
    answers: Answers,
}

impl Site {
    pub fn new(origin: PageSource) -> Result<Self> {
        Ok(Self { history: Mutex::new(UndoHistory::new(&origin)?), answers: Answers::new()?, origin })
    }

    pub fn answer(&self, route: &str, request: &mut Request<Body>) -> Response<Body> {
        let method = request.method().clone();
        let segments: Vec<&str> = route.split('/').collect();
        let response = match (method.as_str(), &segments[..]) {
            ("GET", [""]) => Ok(reply(HTML, page::whole(&self.history(), &self.origin))),
            ("GET", ["page.css"]) => Ok(reply(CSS, page::style())),
            ("GET", ["page.js"]) => Ok(reply(SCRIPT, page::SCRIPT)),
            ("POST", ["edit"]) => edit_in(request).and_then(|edit| self.edit(vec![edit])),
            ("POST", ["upload"]) => uploaded_in(request).and_then(|edits| self.edit(edits)),
            ("POST", ["undo"]) => Ok(self.step(UndoHistory::undo)),
            ("POST", ["redo"]) => Ok(self.step(UndoHistory::redo)),
            ("GET", [revision, file]) => self.state(revision).and_then(|state| self.of_state(&state, file, request)),
            _ => Ok(not_found()),
        };
        response.unwrap_or_else(|error| plain(StatusCode::UNPROCESSABLE_ENTITY, page::message(&error)))
    }

    fn history(&self) -> MutexGuard<'_, UndoHistory> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self, revision: &str) -> Result<Arc<Snapshot>> {
        let state = revision.parse().ok().and_then(|revision| self.history().find(revision));
        state.ok_or_else(|| error!("this page is out of date").remedy("reload it"))
    }

    fn edit(&self, edits: Vec<Edit>) -> Result<Response<Body>> {
        let mut history = self.history();
        history.apply(edits, &self.origin)?;
        Ok(self.controls(&history))
    }

    fn step(&self, step: fn(&mut UndoHistory)) -> Response<Body> {
        let mut history = self.history();
        step(&mut history);
        self.controls(&history)
    }

    fn controls(&self, history: &UndoHistory) -> Response<Body> {
        let (actions, controls) = (page::actions(history), page::controls(history.current(), &self.origin));
        json_reply(&json!({ "revision": history.current().revision, "actions": actions.0, "controls": controls.0 }))
    }

    fn of_state(&self, state: &Snapshot, file: &str, request: &Request<Body>) -> Result<Response<Body>> {
        match file {
            "answer" => self.report(state, Depth::AnswerOnly, request),
            "confidence" => self.report(state, Depth::WithConfidence, request),
            "scenario.json" => {
                let text = state.study.draft.text_for(&self.origin.download_path);
                Ok(download(JSON, &self.origin.download_name(), text))
            }
            "report.html" => Ok(download(HTML, file, html::render(&self.finished_document(state)?))),
            _ => self.chart(state, file),
        }
    }

    fn report(&self, state: &Snapshot, depth: Depth, request: &Request<Body>) -> Result<Response<Body>> {
        let is_current = || self.history().current().revision == state.revision;
        let Some(comparison) = self.answers.get(state, depth, is_current)? else {
            return Ok(plain(StatusCode::CONFLICT, "Another tab has changed the scenario. Reload this one."));
        };
        let width = if parameter(request, "layout").as_deref() == Some("narrow") { chart::NARROW } else { chart::WIDE };
        let document = document(&comparison, state);
        let (report, headline) = (page::report(&document, state.revision, width), document.answer());
        Ok(json_reply(&json!({ "headline": crate::units::printable(headline), "report": report.0 })))
    }

    fn chart(&self, state: &Snapshot, file: &str) -> Result<Response<Body>> {
        let Some((name, ending @ ("svg" | "png"))) = file.rsplit_once('.') else { return Ok(not_found()) };
        let document = self.finished_document(state)?;
        let Some(chart) = document.charts().into_iter().find(|chart| chart.name == name) else {
            return Ok(not_found());
        };
        let svg = chart.svg(chart::WIDE);
        Ok(if ending == "png" {
            download("image/png", file, chart::png(&svg)?.bytes)
        } else {
            download("image/svg+xml", file, svg)
        })
    }

    /// What is handed out always has its confidence, even if the page does not yet.
    fn finished_document(&self, state: &Snapshot) -> Result<Document> {
        let comparison = self.answers.get(state, Depth::WithConfidence, || true)?;
        Ok(document(&comparison.expect("it was wanted"), state))
    }
}

fn document(comparison: &Compared, state: &Snapshot) -> Document {
    let mut document = views::compare::compare(comparison);
    views::add_reproduction(&mut document, &state.study.command);
    document
}

fn edit_in(request: &mut Request<Body>) -> Result<Edit> {
    let bytes = body(request, EDIT_BYTES)?.ok_or_else(|| error!("this value is too long"))?;
    serde_json::from_slice(&bytes).map_err(|cause| error!("this is not a change that can be made: {cause}"))
}

fn uploaded_in(request: &mut Request<Body>) -> Result<Vec<Edit>> {
    let bytes = body(request, limits::UPLOAD_BYTES)?.ok_or_else(|| {
        error!("the file is larger than the limit of {} MiB", limits::UPLOAD_BYTES >> 20)
            .remedy("name it as a `catalog` in a scenario file")
    })?;
    let servers = upload::servers(&parameter(request, "name").unwrap_or_default(), &bytes)?;
    Ok(servers.into_iter().map(Edit::AddUploaded).collect())
}

/// None if it has more than `most_bytes`.
fn body(request: &mut Request<Body>, most_bytes: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = request.body_mut().take(most_bytes as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| error!("cannot read the request: {cause}"))?;
    Ok((bytes.len() <= most_bytes).then_some(bytes))
}

fn parameter(request: &Request<Body>, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub fn refused(reason: &'static str) -> Response<Body> {
    plain(StatusCode::FORBIDDEN, reason)
}

fn not_found() -> Response<Body> {
    plain(StatusCode::NOT_FOUND, "There is no such page.")
}

fn plain(status: StatusCode, text: impl Into<Body>) -> Response<Body> {
    let mut response = reply(TEXT, text);
    *response.status_mut() = status;
    response
}

fn json_reply(value: &Value) -> Response<Body> {
    reply(JSON, value.to_string())
}

fn download(content_type: &'static str, name: &str, body: impl Into<Body>) -> Response<Body> {
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
    let mut response = reply(content_type, body);
    response.headers_mut().insert(CONTENT_DISPOSITION, disposition.try_into().expect("it is printable ASCII"));
    response
}

fn reply(content_type: &'static str, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
