//! Claude Code's OpenTelemetry logs, as a collector's file exporter writes them.
//!
//! A `collection` reads the files once. `otlp` reduces each record to an `event` of figures, and the `store` keeps those
//! by session, on disk if they are many. A `fleet` then knows each session's `outline`, and can `assemble` any of them
//! into a recording: `subagents` and `calls` work out what belongs to which conversation, and `lifetime` how long the
//! cache lasted.

mod assemble;
mod calls;
mod collection;
mod event;
mod findings;
mod fleet;
mod lifetime;
mod otlp;
mod outline;
mod sample;
mod store;
mod subagents;
mod teams;

pub(super) use collection::Collection;
pub use fleet::Fleet;
pub use teams::TeamUse;
