//! JSON-RPC over any transport: replies matched by id, the server's own requests answered, one deadline.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Failure;
use super::allowance::Allowance;
use super::failure::METHOD_NOT_FOUND;
use crate::json::replace_lone_surrogates;
use crate::limits;
use crate::mcp::entry::Transport;

const FIRST_ID: u64 = 1;

pub enum Event {
    Message(Value),
    /// Output that is not a message, such as a banner or a log line.
    Noise,
    Closed,
    Failed(Failure),
}

/// The sending half of a transport.
pub trait Outbox {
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
    pub transport: Transport,
    pub events: Receiver<Event>,
    pub outbox: Box<dyn Outbox>,
}

pub struct Peer {
    link: Link,
    pub deadline: Instant,
    pub version: Option<String>,
    pub noise: usize,
    pub list_changed: bool,
    pub opened: Instant,
    root: Option<url::Url>,
    next_id: u64,
}

/// Bounded, so that a server that floods its output is held up rather than buffered.
pub fn channel() -> (SyncSender<Event>, Receiver<Event>) {
    sync_channel(16)
}

impl Event {
    pub fn of_text(text: &str, allowance: &Allowance) -> Self {
        let text = text.trim_start_matches('\u{FEFF}').trim_start();
        if !text.starts_with('{') {
            return Self::Noise;
        }
        if let Err(failure) = allowance.take_values_of(text) {
            return Self::Failed(failure);
        }
        let has_any = |value: &Value, keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
        match serde_json::from_str::<Value>(&replace_lone_surrogates(text)) {
            Ok(value) if has_any(&value, &["method", "result", "error"]) && has_any(&value, &["jsonrpc", "id"]) => {
                Self::Message(value)
            }
            Err(cause) if text.contains("\"jsonrpc\"") && text.contains("\"result\"") => {
                let deep = format!("it is nested deeper than the limit of {} levels", limits::NESTING);
                let cause = if cause.to_string().contains("recursion limit") { deep } else { cause.to_string() };
                Self::Failed(Failure::Plain(format!("its reply cannot be read: {cause}")))
            }
            _ => Self::Noise,
        }
    }
}

impl Peer {
    pub fn new(link: Link, deadline: Instant, root: &Path) -> Self {
        Self {
            link,
            deadline,
            version: None,
            noise: 0,
            list_changed: false,
            opened: Instant::now(),
            root: url::Url::from_file_path(root).ok(),
            next_id: FIRST_ID,
        }
    }

    pub fn transport(&self) -> Transport {
        self.link.transport
    }

    pub fn notify(&mut self, method: &str) -> Result<(), Failure> {
        self.send(&json!({ "jsonrpc": "2.0", "method": method }))
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Result<Value, Failure> {
        let (id, step) = (self.next_id, method.to_owned());
        self.next_id += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        let mut reply = loop {
            match self.receive(self.deadline) {
                Some(Event::Message(reply)) if answers(&reply, id) => break reply,
                Some(Event::Message(_) | Event::Noise) => {}
                Some(Event::Failed(failure)) => return Err(failure),
                Some(Event::Closed) => {
                    let how = self.link.outbox.ending();
                    return Err(Failure::Ended { step, how, stderr: self.link.outbox.stderr() });
                }
                None => return Err(Failure::Silent { step, stderr: self.link.outbox.stderr() }),
            }
        };
        match &reply["error"] {
            Value::Null => Ok(reply["result"].take()),
            error => {
                let message = error["message"].as_str().unwrap_or("no message").to_owned();
                Err(Failure::Refused { step, code: error["code"].as_i64().unwrap_or(0), message })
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
        let roots = self.root.iter().map(|root| json!({ "uri": root.as_str() }));
        let (key, answer) = match message["method"].as_str() {
            Some("ping") => ("result", json!({})),
            Some("roots/list") => ("result", json!({ "roots": roots.collect::<Value>() })),
            Some("elicitation/create") => ("result", json!({ "action": "cancel" })),
            _ => ("error", json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" })),
        };
        // If this is lost, the request that waits on it reports the failure.
        drop(self.send(&json!({ "jsonrpc": "2.0", "id": id, key: answer })));
    }

    fn send(&mut self, message: &Value) -> Result<(), Failure> {
        self.link.outbox.send(message, self.version.as_deref(), self.deadline)
    }
}

fn answers(reply: &Value, id: u64) -> bool {
    let has_id = reply["id"] == id || reply["id"].as_str().and_then(|id| id.parse().ok()) == Some(id);
    // A first request that cannot be parsed gets an error with no id. Later, such an error is about a notification.
    let is_unparsed = id == FIRST_ID && reply["id"].is_null() && reply["error"].is_object();
    has_id || is_unparsed
}
