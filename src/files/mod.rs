//! Reading users' files within limits, and writing results without losing anything.

mod read;
#[cfg(feature = "cli")]
mod write;

pub use read::{decode, is_stdin, open, place, read_input, read_text, stem};
#[cfg(feature = "cli")]
pub use write::{Existing, hold_writes, is_users_own, remove_stale, replace_files, write_file, write_folder};
