//! Where a token, and so a dollar, comes from.

use enum_map::{Enum, EnumMap};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Enum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CostSource {
    /// The system prompt, built-in tools and memory.
    Startup,
    /// What servers add before they are used: definitions, names and instructions.
    Definitions,
    Prompts,
    /// What the model writes, and reading it again.
    Output,
    Results,
    /// Looking for tools, and the definitions that this loads.
    Searches,
    /// The requests that summarise, and their summaries.
    Compactions,
    /// What it costs to write tokens again that were cached, beyond reading them. No segment has this source.
    Misses,
}

/// A figure for each source.
pub type BySource<T> = EnumMap<CostSource, T>;
