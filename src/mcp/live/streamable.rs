//! Streamable HTTP: each message is a POST, and a request's reply is its response or an event in it.

use std::ops::ControlFlow;
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Body;
use ureq::http::{Method, Response};

use super::Failure;
use super::failure::INITIALIZE;
use super::rpc::{self, Event, Link, Outbox};
use super::web::{HttpCall, Resumption, Web, authorised, header, successful};
use crate::mcp::entry::Transport;

const GOODBYE: Duration = Duration::from_secs(1);
/// For a server that closes a stream and does not say when to resume it.
const RESUME_AFTER: Duration = Duration::from_millis(500);

/// What every request repeats, once the handshake has settled it.
#[derive(Clone)]
struct HttpSession {
    web: Web,
    id: Option<String>,
    version: Option<String>,
}

struct Poster {
    session: HttpSession,
    events: SyncSender<Event>,
}

/// Reads the response to one request.
struct ResponseReader {
    session: HttpSession,
    events: SyncSender<Event>,
    request_id: Value,
    step: String,
    /// The reply has come, or nothing waits for it any more.
    is_done: bool,
}

pub fn connect(web: Web) -> Link {
    let (sender, events) = rpc::channel();
    let poster = Poster { session: HttpSession { web, id: None, version: None }, events: sender };
    Link { transport: Transport::Http, events, outbox: Box::new(poster) }
}

impl HttpSession {
    fn headers(&self) -> Vec<(&str, &str)> {
        let headers = [("Mcp-Session-Id", &self.id), ("MCP-Protocol-Version", &self.version)];
        headers.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))).collect()
    }
}

impl Outbox for Poster {
    fn send(&mut self, message: &Value, version: Option<&str>, deadline: Instant) -> Result<(), Failure> {
        self.session.version = version.map(str::to_owned);
        let method = message["method"].as_str();
        let step = method.unwrap_or("the request");
        let mut headers = self.session.headers();
        headers.extend([("Accept", "application/json, text/event-stream"), ("Content-Type", "application/json")]);
        headers.extend(method.map(|method| ("Mcp-Method", method)));

        let (web, body) = (self.session.web.until(deadline), message.to_string());
        let call =
            HttpCall { method: Method::POST, url: &web.url, headers: &headers, body: Some(body.as_bytes()), step };
        let response = authorised(web.send(&call)?)?;
        if method == Some(INITIALIZE) {
            self.session.id = header(&response, "mcp-session-id").map(str::to_owned);
        }
        if let (Some(id), Some(method)) = (message.get("id"), method) {
            let mut reader = ResponseReader {
                session: self.session.clone(),
                events: self.events.clone(),
                request_id: id.clone(),
                step: method.to_owned(),
                is_done: false,
            };
            // The stream may hold requests of the server's, which must be answered before it goes on.
            thread::spawn(move || {
                if let Err(failure) = reader.read(response) {
                    drop(reader.events.send(Event::Failed(failure)));
                }
            });
        }
        Ok(())
    }

    fn ending(&self) -> String {
        "ended a response that held no MCP reply".into()
    }
}

impl Drop for Poster {
    fn drop(&mut self) {
        if self.session.id.is_some() {
            let (web, headers) = (self.session.web.until(Instant::now() + GOODBYE), self.session.headers());
            // A courtesy: the server would expire the session anyway.
            drop(web.send(&HttpCall {
                method: Method::DELETE,
                url: &web.url,
                headers: &headers,
                body: None,
                step: "",
            }));
        }
    }
}

impl ResponseReader {
    fn read(&mut self, response: Response<Body>) -> Result<(), Failure> {
        let status = response.status();
        if header(&response, "content-type").is_some_and(|kind| kind.to_lowercase().contains("event-stream")) {
            self.read_stream(response.into_body())?;
        } else {
            let body = self.session.web.read_all(response.into_body())?;
            _ = self.pass_on(&String::from_utf8_lossy(&body));
        }
        if self.is_done {
            return Ok(());
        }
        if !status.is_success() {
            return Err(Failure::Status(status.as_u16()));
        }
        drop(self.events.send(Event::Closed));
        Ok(())
    }

    /// A server may close the stream after an event with an id, and send the rest when it is resumed.
    fn read_stream(&mut self, mut body: Body) -> Result<(), Failure> {
        let web = self.session.web.clone();
        let mut resumption = Resumption::default();
        loop {
            let latest = web.read_events(body, |_, data| self.pass_on(data))?;
            resumption.last_event_id = latest.last_event_id.or(resumption.last_event_id);
            resumption.delay = latest.delay.or(resumption.delay);
            let Some(last_event_id) = resumption.last_event_id.as_deref().filter(|_| !self.is_done) else {
                return Ok(());
            };
            thread::sleep(resumption.delay.unwrap_or(RESUME_AFTER).min(web.time_left()));
            let mut headers = self.session.headers();
            headers.extend([("Accept", "text/event-stream"), ("Last-Event-ID", last_event_id)]);
            let call = HttpCall { method: Method::GET, url: &web.url, headers: &headers, body: None, step: &self.step };
            body = successful(web.send(&call)?)?.into_body();
        }
    }

    fn pass_on(&mut self, text: &str) -> ControlFlow<()> {
        let mut event = Event::of_text(text, &self.session.web.allowance);
        match &mut event {
            Event::Noise => return ControlFlow::Continue(()),
            Event::Message(message) => {
                // Whatever id an error carries, it is this response's request that failed.
                if message["error"].is_object() {
                    message["id"] = self.request_id.clone();
                }
                self.is_done = message["id"] == self.request_id && message.get("method").is_none();
            }
            Event::Closed | Event::Failed(_) => self.is_done = true,
        }
        self.is_done |= self.events.send(event).is_err();
        if self.is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
