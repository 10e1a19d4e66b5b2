//! Turns a session into requests, with their cache use, cost and time. `docs/model.md` has the rules.
//!
//! `engine` is the loop. It works on a `conversation`, whose `context` is a list of segments, looks prefixes of that
//! up in the `cache`, and enters each request in the `ledger`.

mod cache;
mod context;
mod conversation;
mod engine;
mod ledger;
mod misses;
mod reroute;
mod servers;
mod source;
mod summary;
#[cfg(test)]
mod tests;

pub use source::CostSource;
pub use summary::{Outcome, RequestKind, Sent, Summary, TOOL_MARKS};

use crate::setup::StartupContext;
use crate::workload::session::Session;

pub fn run(startup: &StartupContext, session: &Session) -> Summary {
    trace(startup, session, &mut |_| {})
}

/// Runs a session, and shows each request to `observe`.
pub fn trace(startup: &StartupContext, session: &Session, observe: &mut impl FnMut(&Sent)) -> Summary {
    let startup = startup.of_group(session.group);
    engine::run(startup, &reroute::rerouted(startup.sized, session), observe)
}
