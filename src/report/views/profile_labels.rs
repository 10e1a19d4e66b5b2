//! Names for the sources of a bill and the causes of a miss.

use crate::answers::profile::{Cause, Kind};
use crate::units::excerpt;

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
pub fn cause_label(cause: Cause) -> &'static str {
    match cause {
        Cause::Pause => "a pause past the cache's lifetime",
        Cause::Model => "a switch of model or speed",
        Cause::Compaction => "a compaction",
        Cause::Upgrade => "an upgrade of Claude Code",
        Cause::Tools => "a change of tools",
        Cause::System => "a change of the system prompt",
        Cause::Shrink => "an edit of earlier messages",
        Cause::Parallel => "more than ten parallel calls",
        Cause::Prompt => "a new prompt",
        Cause::Unknown => "nothing that a transcript shows",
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
        Kind::Subagent => Some("Subagents can run on a cheaper model, which CLAUDE_CODE_SUBAGENT_MODEL chooses."),
        Kind::Definitions | Kind::Prompts | Kind::Advisor | Kind::Compaction | Kind::Other => None,
    }
}
