//! Runs the user's tasks through their own `claude -p`, once for each option, and saves every run.
//!
//! `answers::bench` turns saved runs into an answer. Nothing here compares them.

mod attempt;
mod invocation;
mod order;
mod process;
mod runnable;
mod runner;
mod series;
mod store;
mod tasks;

pub use invocation::{McpConfig, invocations, refuse_own_flags};
pub use runner::SeriesEnd;
pub use series::Series;
pub use store::Store;
pub use tasks::read_tasks;
