//! ToolSearch: which tools a query finds, and in what order.

mod index;
mod query;
mod score;
#[cfg(test)]
mod tests;

pub use index::{Hit, SearchIndex};
pub use query::{Keywords, Term, name_words, selected_names};
pub use score::{Candidate, IndexedTool, Points, tie_key};

pub const SEARCH_TOOL: &str = "ToolSearch";
pub const RESULTS_PER_SEARCH: usize = 5;
pub const MAX_DEFERRED_TOOLS: usize = 10_000;
