//! What changed inside each tool, and whether that can break a caller.

mod change;
mod forms;
mod pair;
mod structure;
#[cfg(test)]
mod tests;
mod tools;

pub use change::{ChangeKind, SchemaChange};
pub use pair::Pair;
pub use tools::{SizeChange, ToolChange, changes, size_changes};
