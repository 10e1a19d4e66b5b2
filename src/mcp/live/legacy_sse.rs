//! The transport of protocol 2024-11-05: one event stream names where to post, and carries every reply.

use std::ops::ControlFlow;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Instant;

use serde_json::Value;
use ureq::http::Method;
use url::Url;

use super::Failure;
use super::rpc::{self, Event, Link, Outbox};
use super::web::{HttpCall, Web, successful, within_origin};
use crate::mcp::entry::Transport;

struct SsePoster {
    web: Web,
    endpoint: Url,
}

pub fn connect(web: Web) -> Result<Link, Failure> {
    let headers = [("Accept", "text/event-stream")];
    let call = HttpCall { method: Method::GET, url: &web.url, headers: &headers, body: None, step: "the request" };
    let stream = successful(web.send(&call)?)?.into_body();

    let (sender, events) = rpc::channel();
    let (endpoint_sender, endpoints) = channel();
    let reader = web.clone();
    thread::spawn(move || {
        let read = reader.read_events(stream, |kind, data| {
            if kind == "endpoint" {
                // Only the first is waited for.
                drop(endpoint_sender.send(data.to_owned()));
            } else if sender.send(Event::of_text(data, &reader.allowance)).is_err() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        if let Err(failure) = read {
            drop(sender.send(Event::Failed(failure)));
        }
    });

    let endpoint = endpoints
        .recv_timeout(web.time_left())
        .map_err(|_| Failure::plain("its event stream named no endpoint; check the url and the type"))?;
    let endpoint = within_origin(&web.url, &endpoint)?;
    Ok(Link { transport: Transport::Sse, events, outbox: Box::new(SsePoster { web, endpoint }) })
}

impl Outbox for SsePoster {
    fn send(&mut self, message: &Value, _: Option<&str>, deadline: Instant) -> Result<(), Failure> {
        let body = message.to_string();
        let response = self.web.until(deadline).send(&HttpCall {
            method: Method::POST,
            url: &self.endpoint,
            headers: &[("Content-Type", "application/json")],
            body: Some(body.as_bytes()),
            step: message["method"].as_str().unwrap_or("the request"),
        })?;
        successful(response).map(drop)
    }
}
