//! The states that undo and redo move between.

use std::collections::VecDeque;
use std::sync::Arc;

use super::origin::PageSource;
use super::review::{Edit, ResolvedReview, Review};
use crate::error::Result;
use crate::limits;

/// A review that was found to be valid.
pub struct Snapshot {
    /// Names this state in the page's requests, so that a download is of what the page shows.
    pub revision: u64,
    pub review: Review,
    pub study: ResolvedReview,
}

pub struct UndoHistory {
    /// The oldest first.
    earlier: VecDeque<Arc<Snapshot>>,
    current: Arc<Snapshot>,
    /// The next to redo is last.
    undone: Vec<Arc<Snapshot>>,
    revisions: u64,
}

impl UndoHistory {
    pub fn new(origin: &PageSource) -> Result<Self> {
        let review = Review::new(origin.scenario.draft.clone());
        let first = Snapshot { revision: 0, study: review.study(origin)?, review };
        Ok(Self { earlier: VecDeque::new(), current: Arc::new(first), undone: Vec::new(), revisions: 0 })
    }

    pub fn current(&self) -> &Arc<Snapshot> {
        &self.current
    }

    pub fn find(&self, revision: u64) -> Option<Arc<Snapshot>> {
        self.earlier.iter().chain([&self.current]).chain(&self.undone).find(|state| state.revision == revision).cloned()
    }

    /// Makes all the edits as one step, or none of them.
    pub fn apply(&mut self, edits: Vec<Edit>, origin: &PageSource) -> Result<()> {
        let mut review = self.current.review.clone();
        for edit in edits {
            review.apply(edit, &origin.scenario.draft)?;
        }
        let next = Snapshot { revision: self.revisions + 1, study: review.study(origin)?, review };
        self.revisions = next.revision;
        self.undone.clear();
        self.earlier.push_back(std::mem::replace(&mut self.current, Arc::new(next)));
        if self.earlier.len() > limits::UNDO_STEPS {
            self.earlier.pop_front();
        }
        Ok(())
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some(state) = self.earlier.pop_back() {
            self.undone.push(std::mem::replace(&mut self.current, state));
        }
    }

    pub fn redo(&mut self) {
        if let Some(state) = self.undone.pop() {
            self.earlier.push_back(std::mem::replace(&mut self.current, state));
        }
    }
}
