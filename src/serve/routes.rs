//! What each path answers. Only the page's own script uses them, and they may change in any release.
//!
//! A path that starts with a revision is answered only while that revision is the present one. So a tab that is
//! behind can neither change nor download what it does not show.

use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::{Request, StatusCode};
use serde_json::json;

use super::answers::Answers;
use super::desk::Desk;
use super::history::Snapshot;
use super::origin::PageSource;
use super::replies::{CSS, HTML, HttpReply, SCRIPT, json_reply, not_found, plain, reply, with_remark};
use super::review::Edit;
use super::sizes::PresetSizes;
use super::{downloads, page, upload};
use crate::compare::Depth;
use crate::error::{Result, error};
use crate::limits;
use crate::report::chart;
use crate::units::{excerpt, printable};

const EDIT_BYTES: usize = 64 << 10;
const REMARK_CHARS: usize = 600;
/// How long a tab waits for news in one request. It is short, so that a command which hangs is noticed.
const WATCH: Duration = Duration::from_secs(2);

type PageRequest = Request<Vec<u8>>;

pub struct Site {
    origin: PageSource,
    desk: Mutex<Desk>,
    /// The desk's revision, which can be read while the desk is busy with a large upload.
    announced: Mutex<u64>,
    news: Condvar,
    answers: Answers,
    preset_sizes: PresetSizes,
}

impl Site {
    pub fn new(origin: PageSource, state_folder: Result<PathBuf>) -> Result<Self> {
        let desk = Desk::open(&origin, state_folder)?;
        Ok(Self {
            announced: Mutex::new(desk.revision()),
            desk: Mutex::new(desk),
            news: Condvar::new(),
            answers: Answers::new()?,
            preset_sizes: PresetSizes::default(),
            origin,
        })
    }

    pub fn answer(&self, route: &str, request: &PageRequest) -> HttpReply {
        let segments: Vec<&str> = route.split('/').collect();
        let response = match (request.method().as_str(), &segments[..], segments[0].parse::<u64>()) {
            ("GET", [""], _) => Ok(reply(HTML, page::whole(&locked(&self.desk), &self.origin))),
            ("GET", ["page.css"], _) => Ok(reply(CSS, page::style())),
            ("GET", ["state"], _) => Ok(self.state(&locked(&self.desk))),
            ("GET", ["presets"], _) => Ok(self.presets(&parameter(request, "search"))),
            ("GET", [name], _) => Ok(page::script(name).map_or_else(not_found, |script| reply(SCRIPT, script))),
            ("GET", [_, "news"], Ok(seen)) => Ok(self.news_after(seen)),
            ("GET", [_, name], Ok(seen)) => self.of_state(seen, name, request),
            ("POST", [_, "edit"], Ok(seen)) => edit_in(request).and_then(|edit| self.edit(seen, edit)),
            ("POST", [_, "upload"], Ok(seen)) => self.upload(seen, request),
            ("POST", [_, step], Ok(seen)) => match step.parse() {
                Ok(step) => self.change(seen, |desk| desk.step(step, &self.origin)),
                Err(_) => Ok(not_found()),
            },
            _ => Ok(not_found()),
        };
        response.unwrap_or_else(|error| plain(StatusCode::UNPROCESSABLE_ENTITY, page::message(&error, &self.origin)))
    }

    fn state(&self, desk: &Desk) -> HttpReply {
        let parts = page::parts(desk, &self.origin).map(|(id, markup)| (id.to_owned(), markup.0.into()));
        json_reply(&json!({ "revision": desk.revision(), "parts": serde_json::Map::from_iter(parts) }))
    }

    fn presets(&self, search: &str) -> HttpReply {
        let state = locked(&self.desk).history.current().clone();
        let setups = &state.study.setups;
        reply(HTML, page::preset_list(search, setups, &self.preset_sizes.under(&setups[0].scenario)).0)
    }

    fn news_after(&self, seen: u64) -> HttpReply {
        let waited = self.news.wait_timeout_while(locked(&self.announced), WATCH, |revision| *revision <= seen);
        json_reply(&json!(*waited.unwrap_or_else(PoisonError::into_inner).0))
    }

    fn edit(&self, seen: u64, edit: Edit) -> Result<HttpReply> {
        self.change(seen, |desk| desk.edit(edit, &self.origin))
    }

    fn upload(&self, seen: u64, request: &PageRequest) -> Result<HttpReply> {
        if request.body().len() > limits::UPLOAD_BYTES {
            return Err(error!("the file is larger than the limit of {} MiB", limits::UPLOAD_BYTES >> 20)
                .remedy("name it as a `catalog` in a scenario file"));
        }
        let upload = upload::read(&parameter(request, "file"), &parameter(request, "name"), request.body())?;
        let response = self.edit(seen, Edit::AddUploaded(upload.servers))?;
        Ok(with_remark(response, &printable(&excerpt(&upload.remarks.join(" "), REMARK_CHARS))))
    }

    fn change(&self, seen: u64, change: impl FnOnce(&mut Desk) -> Result<()>) -> Result<HttpReply> {
        let mut desk = locked(&self.desk);
        if desk.revision() != seen {
            return Ok(behind());
        }
        change(&mut desk)?;
        *locked(&self.announced) = desk.revision();
        self.news.notify_all();
        Ok(self.state(&desk))
    }

    fn of_state(&self, seen: u64, name: &str, request: &PageRequest) -> Result<HttpReply> {
        let state = locked(&self.desk).history.current().clone();
        match name {
            _ if state.revision != seen => Ok(behind()),
            "answer" => self.report(&state, Depth::AnswerOnly, request),
            "confidence" => self.report(&state, Depth::WithConfidence, request),
            _ => downloads::file(name, &state, &self.answers, &self.origin),
        }
    }

    fn report(&self, state: &Snapshot, depth: Depth, request: &PageRequest) -> Result<HttpReply> {
        let is_current = || *locked(&self.announced) == state.revision;
        let Some(comparison) = self.answers.get(state, depth, is_current)? else { return Ok(behind()) };
        let width = if parameter(request, "layout") == "narrow" { chart::NARROW } else { chart::WIDE };
        let document = downloads::document(&comparison, state);
        Ok(json_reply(&json!({ "headline": printable(document.answer()), "report": page::report(&document, width).0 })))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn behind() -> HttpReply {
    plain(StatusCode::CONFLICT, "Another tab had changed the scenario.")
}

fn edit_in(request: &PageRequest) -> Result<Edit> {
    if request.body().len() > EDIT_BYTES {
        return Err(error!("this value is too long"));
    }
    serde_json::from_slice(request.body()).map_err(|cause| error!("this is not a change that can be made: {cause}"))
}

/// Empty if it is not given.
fn parameter(request: &PageRequest, name: &str) -> String {
    let mut pairs = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
}
