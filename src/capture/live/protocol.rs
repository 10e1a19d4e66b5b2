//! MCP's two handshakes, and `tools/list` to its last page.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Failure;
use super::rpc::{METHOD_NOT_FOUND, Peer};
use crate::limits;

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
const UNSUPPORTED_VERSION: i64 = -32022;
const NEWEST_LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
const MOST_PAGES: usize = 10_000;
/// How long to wait for tools that register late: from any server, and from one that says that its list
/// may change or that gave an empty one.
const SETTLE: Duration = Duration::from_millis(300);
const SETTLE_WHEN_LIKELY: Duration = Duration::from_millis(1200);
const MOST_RELISTINGS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// Up to 2025-11-25, with `initialize`.
    Legacy,
    /// 2026-07-28, with none. `probe` is a shorter time limit for the first request.
    Modern { probe: Option<Duration> },
}

#[derive(Default)]
pub struct Listing {
    pub transport: &'static str,
    pub tools: Vec<Value>,
    pub pages: usize,
    pub cursor_loops: bool,
    /// The list was different each time that it was asked for.
    pub unsettled: bool,
    /// From opening the connection to having the list.
    pub seconds: f64,
    pub noise: usize,
    /// The result of the handshake.
    about: Value,
    version: String,
}

impl Listing {
    /// Lists vary with the client's name and capabilities, so the catalog records them.
    pub fn into_catalog(self) -> Value {
        let server = self.about.get("serverInfo").unwrap_or(&self.about["_meta"]["io.modelcontextprotocol/serverInfo"]);
        let mut catalog = json!({
            "schemaVersion": 1,
            "source": { "transport": self.transport, "clientInfo": client_info(), "clientCapabilities": capabilities() },
            "protocolVersion": self.version,
            "serverInfo": { "name": server["name"], "version": server["version"] },
            "instructions": self.about["instructions"],
        });
        catalog["tools"] = self.tools.into();
        if self.cursor_loops {
            catalog["nextCursor"] = "repeated".into();
        }
        catalog
    }
}

fn client_info() -> Value {
    json!({ "name": "ctxbudget", "version": env!("CARGO_PKG_VERSION") })
}

fn capabilities() -> Value {
    json!({ "roots": {} })
}

pub fn list(mut peer: Peer, era: Era) -> Result<Listing, Failure> {
    let (about, params) = handshake(&mut peer, era)?;
    let declared = about["capabilities"].get("tools");
    let mut listing = match pages(&mut peer, &params, era) {
        Err(Failure::Refused { code: METHOD_NOT_FOUND, .. }) if declared.is_none() => Listing::default(),
        listed => listed?,
    };
    // Over HTTP the notice of a change comes on a stream of its own, so a server that may send one is asked again.
    let may_change = declared.is_some_and(|tools| tools["listChanged"] == true);
    for relisting in 1..=MOST_RELISTINGS {
        peer.linger(if may_change || listing.tools.is_empty() { SETTLE_WHEN_LIKELY } else { SETTLE });
        let announced = std::mem::take(&mut peer.list_changed);
        if !announced && !may_change {
            break;
        }
        match pages(&mut peer, &params, era) {
            Ok(again) if again.tools != listing.tools => {
                listing = Listing { unsettled: relisting == MOST_RELISTINGS, ..again }
            }
            Err(failure) if announced => return Err(failure),
            _ => break,
        }
    }
    Ok(Listing {
        transport: peer.transport(),
        noise: peer.noise,
        about,
        version: peer.version.take().unwrap_or_default(),
        ..listing
    })
}

/// What the server says of itself, and the parameters that each later request needs.
fn handshake(peer: &mut Peer, era: Era) -> Result<(Value, Value), Failure> {
    let Era::Modern { probe } = era else {
        let offer =
            json!({ "protocolVersion": NEWEST_LEGACY, "capabilities": capabilities(), "clientInfo": client_info() });
        let about = peer.request(INITIALIZE, &offer)?;
        peer.version = Some(about["protocolVersion"].as_str().unwrap_or(NEWEST_LEGACY).to_owned());
        peer.notify("notifications/initialized")?;
        return Ok((about, json!({})));
    };
    let params = json!({ "_meta": {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities(),
        "io.modelcontextprotocol/clientInfo": client_info(),
    }});
    peer.version = Some(MODERN.into());
    let deadline = peer.deadline;
    peer.deadline = probe.map_or(deadline, |probe| deadline.min(Instant::now() + probe));
    let about = peer.request(DISCOVER, &params)?;
    peer.deadline = deadline;
    if !about["supportedVersions"].as_array().is_some_and(|versions| versions.iter().any(|version| version == MODERN)) {
        return Err(Failure::Refused {
            step: DISCOVER.into(),
            code: UNSUPPORTED_VERSION,
            message: format!("it does not list {MODERN}"),
        });
    }
    Ok((about, params))
}

fn pages(peer: &mut Peer, params: &Value, era: Era) -> Result<Listing, Failure> {
    let mut listing = Listing::default();
    let (mut params, mut cursors, mut names) = (params.clone(), HashSet::new(), HashSet::new());
    loop {
        let mut page = peer.request("tools/list", &params)?;
        if page["resultType"].as_str().is_some_and(|kind| kind != "complete") {
            return Err(Failure::Plain("it asks for input before it will list its tools".into()));
        }
        let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
            return Err(Failure::Plain("its reply to tools/list holds no list of tools".into()));
        };
        let known = listing.tools.len();
        listing.tools.extend(tools.into_iter().filter(|tool| !names.contains(&tool["name"])));
        names.extend(listing.tools[known..].iter().map(|tool| tool["name"].clone()));
        listing.pages += 1;
        listing.seconds = peer.opened.elapsed().as_secs_f64();
        // An empty cursor is a cursor in the modern protocol, but older servers end their list with it.
        let cursor = &page["nextCursor"];
        if cursor.is_null() || cursor == "" && (era == Era::Legacy || listing.tools.len() == known) {
            return Ok(listing);
        } else if cursor != "" && !cursors.insert(cursor.clone()) {
            return Ok(Listing { cursor_loops: true, ..listing });
        } else if listing.pages == MOST_PAGES || listing.tools.len() > limits::TOOLS as usize {
            return Err(Failure::Plain(format!(
                "its cursor does not end within {MOST_PAGES} pages or {} tools",
                limits::TOOLS
            )));
        }
        params["cursor"] = cursor.clone();
    }
}
