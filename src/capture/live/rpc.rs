//! JSON-RPC over any transport: replies matched by id, the server's own requests answered, one deadline.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Failure;
use crate::json::replace_lone_surrogates;
use crate::limits;

pub const METHOD_NOT_FOUND: i64 = -32601;

pub enum Event {
    Message(Value),
    /// Output that is not a message, such as a banner or a log line.
    Noise,
    Closed,
    Failed(Failure),
}

pub trait Transport {
    fn name(&self) -> &'static str;
    /// `version` is the protocol's, once it is settled.
    fn send(&mut self, message: &Value, version: Option<&str>, deadline: Instant) -> Result<(), Failure>;
    /// How the other side went away.
    fn ending(&self) -> String {
        "closed the connection".into()
    }
    fn stderr(&self) -> String {
        String::new()
    }
}

pub struct Link {
    pub events: Receiver<Event>,
    pub transport: Box<dyn Transport>,
}

pub struct Peer {
    link: Link,
    pub deadline: Instant,
    pub version: Option<String>,
    pub noise: usize,
    pub list_changed: bool,
    pub opened: Instant,
    last_id: u64,
}

/// Bounded, so that a server that floods its output is held up rather than buffered.
pub fn channel() -> (SyncSender<Event>, Receiver<Event>) {
    sync_channel(16)
}

impl Event {
    pub fn of_text(text: &str) -> Self {
        let is_message = |value: &Value| ["method", "result", "error"].iter().any(|key| value.get(key).is_some());
        match serde_json::from_str::<Value>(&replace_lone_surrogates(text.trim_start_matches('\u{FEFF}'))) {
            Ok(value) if is_message(&value) && (value.get("jsonrpc").is_some() || value.get("id").is_some()) => {
                Self::Message(value)
            }
            Err(cause) if text.starts_with('{') && text.contains("\"jsonrpc\"") && text.contains("\"result\"") => {
                let deep = format!("it is nested deeper than the limit of {} levels", limits::NESTING);
                let cause = if cause.to_string().contains("recursion limit") { deep } else { cause.to_string() };
                Self::Failed(Failure::Plain(format!("its reply cannot be read: {cause}")))
            }
            _ => Self::Noise,
        }
    }
}

impl Peer {
    pub fn new(link: Link, deadline: Instant) -> Self {
        Self { link, deadline, version: None, noise: 0, list_changed: false, opened: Instant::now(), last_id: 0 }
    }

    pub fn transport(&self) -> &'static str {
        self.link.transport.name()
    }

    pub fn notify(&mut self, method: &str) -> Result<(), Failure> {
        self.send(&json!({ "jsonrpc": "2.0", "method": method }))
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Result<Value, Failure> {
        self.last_id += 1;
        let (id, step) = (self.last_id, method.to_owned());
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        loop {
            let mut reply = match self.receive(self.deadline) {
                Some(Event::Message(reply)) => reply,
                Some(Event::Failed(failure)) => return Err(failure),
                Some(_) => {
                    return Err(Failure::Ended {
                        step,
                        how: self.link.transport.ending(),
                        stderr: self.link.transport.stderr(),
                    });
                }
                None => return Err(Failure::Silent { step, stderr: self.link.transport.stderr() }),
            };
            // A first request that cannot be parsed gets an error with no id. Later, such an error is about a notification.
            let is_ours = reply["id"] == id
                || reply["id"].as_str().and_then(|id| id.parse().ok()) == Some(id)
                || id == 1 && reply["id"].is_null() && reply["error"].is_object();
            match reply.get("error").filter(|error| !error.is_null()) {
                _ if !is_ours => {}
                Some(error) => {
                    let message = error["message"].as_str().unwrap_or("no message").to_owned();
                    return Err(Failure::Refused { step, code: error["code"].as_i64().unwrap_or(0), message });
                }
                None => return Ok(reply["result"].take()),
            }
        }
    }

    /// Serves the other side for a while.
    pub fn linger(&mut self, time: Duration) {
        let until = self.deadline.min(Instant::now() + time);
        while matches!(self.receive(until), Some(Event::Message(_))) {}
    }

    /// The next reply, or the end of the link. None once `until` has passed.
    fn receive(&mut self, until: Instant) -> Option<Event> {
        loop {
            match self.link.events.recv_timeout(until.checked_duration_since(Instant::now())?) {
                Ok(Event::Noise) => self.noise += 1,
                Ok(Event::Message(message)) if message["method"].is_string() => self.serve(&message),
                Ok(event) => return Some(event),
                Err(RecvTimeoutError::Disconnected) => return Some(Event::Closed),
                Err(RecvTimeoutError::Timeout) => return None,
            }
        }
    }

    fn serve(&mut self, message: &Value) {
        self.list_changed |= message["method"] == "notifications/tools/list_changed";
        let Some(id) = message.get("id") else { return };
        let (key, answer) = match message["method"].as_str() {
            Some("ping") => ("result", json!({})),
            Some("roots/list") => ("result", json!({ "roots": [] })),
            _ => ("error", json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" })),
        };
        // If this is lost, the request that waits on it reports the failure.
        drop(self.send(&json!({ "jsonrpc": "2.0", "id": id, key: answer })));
    }

    fn send(&mut self, message: &Value) -> Result<(), Failure> {
        self.link.transport.send(message, self.version.as_deref(), self.deadline)
    }
}
