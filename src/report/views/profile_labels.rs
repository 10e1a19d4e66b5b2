//! Names for the sources of a bill and the causes of a miss.

use crate::answers::profile::{Kind, MissCause, Profile};
use crate::units::{excerpt, percent, quantity};

/// All the sources of a kind.
pub fn kind_label(kind: Kind) -> &'static str {
    match kind {
        Kind::Startup => "startup context",
        Kind::Definitions => "loaded definitions",
        Kind::Prompts => "prompts",
        Kind::Output => "the model's output",
        Kind::Tool => "built-in tools' results",
        Kind::Server => "MCP results",
        Kind::Subagent => "subagents",
        Kind::Advisor => "advisors",
        Kind::Miss => "cache misses",
        Kind::Compaction => "summaries",
        Kind::Other => "other",
    }
}

pub fn source_label(kind: Kind, name: Option<&str>) -> String {
    match (kind, name.map(|name| excerpt(name, 40))) {
        (Kind::Tool, Some(tool)) => format!("{tool} results"),
        (Kind::Server, Some(server)) => format!("{server} results (MCP)"),
        (Kind::Subagent, Some(agent)) => format!("{agent} subagents"),
        (Kind::Tool | Kind::Server, None) => format!("other {}", kind_label(kind)),
        (_, Some(name)) => name,
        (_, None) => kind_label(kind).to_owned(),
    }
}

/// Completes "a miss after".
pub fn cause_label(cause: MissCause) -> &'static str {
    match cause {
        MissCause::Pause => "a pause past the cache's lifetime",
        MissCause::Model => "a switch of model or speed",
        MissCause::Compaction => "a compaction",
        MissCause::Upgrade => "an upgrade of Claude Code",
        MissCause::Tools => "a change of tools",
        MissCause::System => "a change of the system prompt",
        MissCause::Shrink => "an edit of earlier messages",
        MissCause::Parallel => "more than ten parallel calls",
        MissCause::Prompt => "a new prompt",
        MissCause::Unknown => "nothing that was recorded",
    }
}

/// What to try about a kind of source, beyond the levers. No replay can price these.
pub fn next_step(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Startup => {
            Some("Every request carries the startup context. `ctxbudget audit`, run in a project, shows what is in it.")
        }
        Kind::Output => Some(
            "The model's output is read again in every later request. Try /clear between tasks, and a lower effort \
             level for routine ones.",
        ),
        Kind::Tool | Kind::Server => Some(
            "A result is read again in every later request. Try /clear between tasks, and leave wide searches to a \
             subagent.",
        ),
        Kind::Miss => Some("A miss writes the context again. The table of misses below says what came before each."),
        Kind::Subagent => Some("Each subagent starts a context of its own. Give small jobs to the session itself."),
        Kind::Definitions | Kind::Prompts | Kind::Advisor | Kind::Compaction | Kind::Other => None,
    }
}

/// The kinds of source that the first sentence and a split name.
pub const KINDS_NAMED: usize = 3;

/// `12 sessions from 2026-08-01 to 2026-08-09`.
pub(super) fn scope(profile: &Profile) -> String {
    quantity(profile.session_count, "session") + &days(profile.first_day.as_deref(), profile.last_day.as_deref())
}

/// The days that some sessions cover, with a space in front. Empty where they have no dates.
pub(super) fn days(first: Option<&str>, last: Option<&str>) -> String {
    match (first, last) {
        (Some(first), Some(last)) if first != last => format!(" from {first} to {last}"),
        (Some(day), _) => format!(" on {day}"),
        _ => String::new(),
    }
}

pub(super) fn share(usd: f64, profile: &Profile) -> String {
    percent(if profile.cost_usd > 0.0 { usd / profile.cost_usd } else { 0.0 })
}

pub(super) fn costliest_kinds(profile: &Profile) -> Vec<(Kind, f64)> {
    let mut kinds: Vec<(Kind, f64)> = profile.cost_usd_by_kind.iter().filter(|(_, usd)| *usd > 0.0).collect();
    kinds.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    kinds
}
