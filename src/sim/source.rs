//! Where a token, and so a dollar, comes from.

use std::ops::{Index, IndexMut};

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct BySource<T>([T; CostSource::ALL.len()]);

impl CostSource {
    pub const ALL: [Self; 8] = [
        Self::Startup,
        Self::Definitions,
        Self::Prompts,
        Self::Output,
        Self::Results,
        Self::Searches,
        Self::Compactions,
        Self::Misses,
    ];
}

impl<T> BySource<T> {
    pub fn from_fn(figure: impl FnMut(CostSource) -> T) -> Self {
        Self(CostSource::ALL.map(figure))
    }
}

impl<T> Index<CostSource> for BySource<T> {
    type Output = T;

    #[inline]
    fn index(&self, source: CostSource) -> &T {
        &self.0[source as usize]
    }
}

impl<T> IndexMut<CostSource> for BySource<T> {
    #[inline]
    fn index_mut(&mut self, source: CostSource) -> &mut T {
        &mut self.0[source as usize]
    }
}
