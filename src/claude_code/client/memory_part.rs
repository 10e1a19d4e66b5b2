//! The parts of `memoryTokens`: the user's own text that every request carries.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryKind {
    /// A `CLAUDE.md`, a rule or an import of the user or the project.
    Instructions,
    /// The organisation's, which the user cannot change.
    Policy,
    /// The notes that Claude keeps for itself.
    Notes,
    /// The list of skills and commands.
    Skills,
    /// The list of agents.
    Agents,
    /// Several of these, which are not told apart.
    Mixed,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MemoryPart {
    /// A file as it is shown, or the name of a list.
    pub name: String,
    pub kind: MemoryKind,
    pub tokens: u32,
}
