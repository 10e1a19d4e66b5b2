//! What is kept of one record: figures, hashes of ids, and the numbers of names. It has no text of the user's.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::claude_code::client::Usage;
use crate::claude_code::transcript::names::{Id, Name};
use crate::claude_code::transcript::recording::Turn;
use crate::units::excerpt;

const LONGEST_NAME: usize = 200;

/// A name, by its place in [`WordTable`].
pub type Word = u32;

/// Events sort by their time, so the order of these fields matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogEvent {
    /// Since 1970, or 0 if the record has no time. That of a request or a call is its end.
    pub millis: u64,
    /// It counts from the start of the client's process.
    pub sequence: u32,
    pub what: Happening,
    pub sender: EventSender,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EventSender {
    pub team: Option<Word>,
    pub person: Option<Id>,
    pub version: Option<Word>,
    /// Whether tool search was on, where the organisation has an attribute that says so.
    pub had_search_on: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Happening {
    Connection { server: Option<Word> },
    Prompt { chars: u32 },
    HookText { chars: u32 },
    Compaction { manual: bool, context_before: Option<u32> },
    Request(ApiRequest),
    Call(ToolResult),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ApiRequest {
    pub id: Option<Id>,
    pub purpose: RequestSource,
    pub model: Word,
    /// Uncached input, cache writes, cache reads and output.
    pub tokens: [u32; 4],
    /// In millionths of a millionth of a dollar, since events have to compare exactly.
    pub picodollars: Option<u64>,
    pub duration_millis: u32,
    pub is_fast: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RequestSource {
    Main {
        is_headless: bool,
    },
    Summary,
    Subagent {
        kind: Option<Word>,
    },
    /// For a title, a suggestion or the like.
    Side,
    /// Older releases do not say.
    Unstated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: Option<Id>,
    /// None for an MCP tool that the record does not name.
    pub tool: Option<Word>,
    pub agent_type: Option<Word>,
    /// None for a call that failed.
    pub bytes: Option<u32>,
    pub duration_millis: u32,
}

impl LogEvent {
    pub fn seconds(&self) -> Option<f64> {
        (self.millis > 0).then(|| self.millis as f64 / 1e3)
    }

    /// The request with no calls, and with nothing before it.
    pub fn turn(&self, request: &ApiRequest, words: &[Name]) -> Turn {
        let [uncached, cache_write, cache_read, output] = request.tokens.map(u64::from);
        let mut turn = Turn {
            started: self.seconds().map(|ended| ended - f64::from(request.duration_millis) / 1e3),
            ended: self.seconds(),
            model: words[request.model as usize].clone(),
            usage: Usage { uncached, cache_write, cache_read, output },
            reported_usd: request.usd(),
            output_is_final: true,
            // Telemetry does not say, and most replies do think.
            thought: true,
            ..Turn::default()
        };
        turn.surcharges.fast_mode = request.is_fast;
        turn
    }
}

impl ApiRequest {
    pub fn usd(&self) -> Option<f64> {
        self.picodollars.map(|picodollars| picodollars as f64 / 1e12)
    }
}

/// Every name that the events hold: those of teams, releases, models, tools, servers and agents.
#[derive(Debug, Default)]
pub struct WordTable(Mutex<IndexSet<Name>>);

/// One thread's view of [`WordTable`], which spares it the lock for a name that it has seen.
pub struct WordCache<'w> {
    words: &'w WordTable,
    seen: HashMap<Box<str>, Word>,
}

impl WordTable {
    pub fn cache(&self) -> WordCache<'_> {
        WordCache { words: self, seen: HashMap::default() }
    }

    pub fn into_names(self) -> Vec<Name> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
    }
}

impl WordCache<'_> {
    pub fn word(&mut self, name: &str) -> Word {
        if let Some(word) = self.seen.get(name) {
            return *word;
        }
        let mut all = self.words.0.lock().unwrap_or_else(PoisonError::into_inner);
        let word = all.insert_full(excerpt(name, LONGEST_NAME).into()).0 as Word;
        self.seen.insert(name.into(), word);
        word
    }
}
