//! Makes a scenario of the user's own setup: `to_scenario` translates the settings, `captured` keeps each server's
//! answer without its secrets, and `save` writes them all.

mod captured;
mod save;
mod to_scenario;

use rayon::prelude::*;
use serde::Serialize;

use crate::claude_code::client::Client;
use crate::claude_code::config::Clues;
pub use captured::Captured;
pub use save::{add_inline_servers, save};

use crate::finding::Findings;
use crate::mcp::entry::{Endpoint, ServerEntry, ToolFilter};
use crate::mcp::live::ConnectOptions;
use crate::progress::Progress;

/// Servers mostly wait for a launcher or the network, so this need not follow the number of cores.
const AT_ONCE: usize = 12;

/// The JSON document of `capture`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    pub servers: Vec<Captured>,
    /// The scenario that was written.
    pub scenario: Option<String>,
    pub findings: Findings,
}

impl Capture {
    /// Starts nothing.
    pub fn listing(entries: &[ServerEntry], mut findings: Findings) -> Self {
        findings.extend(entries.iter().flat_map(|entry| entry.findings.clone()));
        Self { servers: entries.iter().map(Captured::listed).collect(), scenario: None, findings }
    }

    pub fn run(entries: &[ServerEntry], options: &ConnectOptions, findings: Findings, progress: &dyn Progress) -> Self {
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

    /// Gives each server that failed the estimate that there may be for it. `entries` are those that were run.
    pub fn fill_in(&mut self, entries: &[ServerEntry], clues: &Clues, client: &Client) {
        for (server, entry) in self.servers.iter_mut().zip(entries).filter(|(server, _)| server.error.is_some()) {
            let target = if let Endpoint::Remote(remote) = &entry.endpoint { &remote.url } else { &entry.shown };
            if let Some(mut estimate) = clues.estimate(&server.name, target, client) {
                if entry.filter != ToolFilter::default() {
                    estimate.tool_tokens.retain(|tool, _| entry.filter.admits(tool));
                    estimate.preset = None;
                }
                self.findings.extend(server.replace_with(estimate));
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        self.servers.iter().any(|server| server.error.is_some())
    }
}
