//! What is particular to Claude Code: the rules that it follows, the files that set it up, and its transcripts.

pub mod client;
#[cfg(feature = "cli")]
pub mod config;
pub mod transcript;
