//! The user's own setup: its files, and the servers that they name.
//!
//! `setup` reads the files into entries, `live` asks each entry's server for its tools, `captured` keeps the
//! answer without its secrets, and `save` makes a scenario of them all.

mod captured;
mod entry;
mod facts;
mod live;
mod references;
mod save;
mod secrets;
pub mod setup;

use std::path::PathBuf;
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;

pub use captured::{Captured, Estimate};
pub use entry::{Endpoint, Entry};
pub use facts::{SaveFact, ServerFact};
pub use live::Login;
pub use save::{add_inline_servers, save};

use crate::finding::Findings;
use crate::progress::Progress;

/// Servers mostly wait for a launcher or the network, so this need not follow the number of cores.
const AT_ONCE: usize = 12;

pub struct Options {
    /// For each server.
    pub timeout: Duration,
    pub run_headers_helper: bool,
    /// None if a server that asks for sign-in is to be left unmeasured.
    pub login: Option<Login>,
    /// The folder that a server is told of, when it asks for roots.
    pub root: PathBuf,
}

/// The JSON document of `capture`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    pub schema_version: u32,
    pub servers: Vec<Captured>,
    /// The scenario that was written.
    pub scenario: Option<String>,
    pub findings: Findings,
}

impl Capture {
    /// Starts nothing.
    pub fn listing(entries: &[Entry], mut findings: Findings) -> Self {
        findings.extend(entries.iter().flat_map(|entry| entry.findings.clone()));
        Self {
            schema_version: crate::json::SCHEMA_VERSION,
            servers: entries.iter().map(Captured::listed).collect(),
            scenario: None,
            findings,
        }
    }

    pub fn run(entries: &[Entry], options: &Options, findings: Findings, progress: &dyn Progress) -> Self {
        progress.expect(entries.len() as u64);
        let one = |entry| {
            let outcome = Captured::from_server(entry, options);
            progress.advance(1);
            outcome
        };
        let outcomes: Vec<(Captured, Findings)> =
            match rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE.min(entries.len())).build() {
                Ok(pool) => pool.install(|| entries.par_iter().with_max_len(1).map(one).collect()),
                Err(_) => entries.iter().map(one).collect(),
            };
        let mut capture = Self::listing(&[], findings);
        for (server, findings) in outcomes {
            capture.servers.push(server);
            capture.findings.extend(findings);
        }
        capture
    }

    /// Gives each server that failed the estimate that there may be for it.
    pub fn fill_in(&mut self, estimate_of: impl Fn(&str) -> Option<Estimate>) {
        for server in self.servers.iter_mut().filter(|server| server.error.is_some()) {
            if let Some(estimate) = estimate_of(&server.name) {
                self.findings.extend(server.replace_with(estimate));
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        self.servers.iter().any(|server| server.error.is_some())
    }
}
