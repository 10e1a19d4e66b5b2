//! Runs the user's tasks through their own `claude -p`, once for each option, and saves every run.
//!
//! `answers::bench` turns saved runs into an answer. Nothing here compares them.

mod arguments;
mod attempt;
mod expected;
mod invocation;
mod masks;
mod order;
mod outage;
mod process;
mod runnable;
mod runner;
mod series;
mod store;
mod tasks;
mod watcher;

pub use arguments::{Arguments, shown_arguments};
pub use invocation::{McpConfig, invocations};
pub use masks::Masks;
pub use runnable::refuse_managed_servers;
pub use runner::SeriesEnd;
pub use series::Series;
pub use store::Store;
pub use tasks::read_tasks;
