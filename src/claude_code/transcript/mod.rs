//! Claude Code transcripts and `claude -p` streams, reduced to figures and tool names. No prompt or result
//! text is kept.
//!
//! Data flows one way: `scan` walks the JSON of a line, `entry` keeps the fields that matter, `chain` gathers
//! entries into requests, `reader` sorts one file's entries into chains, and `folder` joins the files.

mod bill;
mod chain;
mod entry;
mod findings;
mod folder;
mod names;
mod reader;
mod recording;
mod run;
mod scan;
#[cfg(test)]
mod tests;
mod totals;

pub use bill::{Bill, PriceList};
pub use folder::{files_at, read_all, read_file};
pub use names::{Interner, Name};
pub use reader::read;
pub use recording::{
    Call, Compaction, Interlude, LOOKBACK_BLOCKS, ListChange, MissReason, Recording, Recordings, Turn,
};
pub use run::Launch;
