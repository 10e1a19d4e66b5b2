//! What a report says of a workload, and what it finds in one.

use std::fmt;

use crate::finding::{Finding, Findings, facts};
use crate::scenario::Scenario;
use crate::units::grouped;

pub const DEFAULT_SESSIONS: u32 = 1000;
pub const DEFAULT_SEED: u64 = 1;

facts! {
    pub enum WorkloadFact {
        SessionsGenerated,
        KeywordsRankNamesOnly,
        SameWorkInEveryMode,

        ScriptedResultOverCap { tool: String, cap_tokens: u32 },
        ScriptedToolUnavailable { tool: String },
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkloadKind {
    Generated,
    Script,
    Transcripts,
}

named_enum! {
    /// How many of a workload's sessions find their tools and system prompt already cached.
    pub enum Warmth {
        /// None.
        Cold = "cold",
        /// Some.
        PartlyWarm = "partly warm",
        /// All.
        Warm = "warm",
    }
}

/// What a report says of the sessions, whatever their source.
#[derive(Debug, Clone, serde::Serialize)]
pub struct WorkloadInfo {
    pub kind: WorkloadKind,
    /// The preset's name, or the kind's.
    pub name: String,
    pub sessions: usize,
    pub seed: Option<u64>,
    pub start: Warmth,
    #[serde(skip)]
    pub findings: Findings,
}

impl WorkloadInfo {
    pub(super) fn of(kind: WorkloadKind, name: &str, sessions: usize) -> Self {
        Self { kind, name: name.to_owned(), sessions, seed: None, start: Warmth::Cold, findings: Findings::default() }
    }

    /// Adds what holds for sessions of any source.
    pub(super) fn complete(&mut self, scenario: &Scenario, mut findings: Findings) {
        findings.push(Finding::assumption("workload", WorkloadFact::SameWorkInEveryMode));
        self.findings = findings.distinct();
        if scenario.workload.warm_start == Some(true) {
            self.start = Warmth::Warm;
        }
    }
}

impl fmt::Display for WorkloadFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SessionsGenerated => write!(
                f,
                "Sessions are drawn from public transcripts' statistics; workload.transcripts takes your own."
            ),
            Self::KeywordsRankNamesOnly => {
                write!(f, "Keyword search over preset and synthetic tools ranks names only.")
            }
            Self::SameWorkInEveryMode => write!(
                f,
                "The model is assumed to do the same work in every mode, and to search whenever it needs a deferred \
                 tool."
            ),

            Self::ScriptedResultOverCap { tool, cap_tokens } => write!(
                f,
                "A result of {tool} is over the cap of {} tokens, so a short file reference replaces it.",
                grouped(*cap_tokens)
            ),
            Self::ScriptedToolUnavailable { tool } => {
                write!(f, "The script calls {tool}, which is not available; a built-in tool is assumed to do its work.")
            }
        }
    }
}
