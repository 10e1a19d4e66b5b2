//! The reviews that undo and redo move between.

use std::collections::VecDeque;
use std::sync::Arc;

use super::origin::PageSource;
use super::review::{ResolvedReview, Review, SavedReview};
use crate::error::Result;
use crate::limits;

/// A review that was found to be valid.
pub struct Snapshot {
    /// Grows with every change, an undo included. A request names the one that its tab shows.
    pub revision: u64,
    pub review: Review,
    pub study: ResolvedReview,
}

pub struct UndoHistory {
    /// The oldest first.
    earlier: VecDeque<Review>,
    current: Arc<Snapshot>,
    /// The next to redo is last.
    undone: Vec<Review>,
}

impl Snapshot {
    pub fn saved(&self) -> SavedReview {
        SavedReview::of(&self.review, &self.study)
    }
}

impl UndoHistory {
    pub fn new(review: Review, origin: &PageSource) -> Result<Self> {
        let first = Snapshot { revision: 0, study: review.resolve(origin)?, review };
        Ok(Self { earlier: VecDeque::new(), current: Arc::new(first), undone: Vec::new() })
    }

    pub fn current(&self) -> &Arc<Snapshot> {
        &self.current
    }

    /// A review that changes nothing is no step to undo, and leaves what can be redone.
    pub fn push(&mut self, review: Review, origin: &PageSource) -> Result<()> {
        let before = self.show(review, origin)?;
        if before.saved() != self.current.saved() {
            self.undone.clear();
            self.earlier.push_back(before.review.clone());
        }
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

    pub fn undo(&mut self, origin: &PageSource) -> Result<()> {
        if let Some(review) = self.earlier.back().cloned() {
            let before = self.show(review, origin)?;
            self.earlier.pop_back();
            self.undone.push(before.review.clone());
        }
        Ok(())
    }

    pub fn redo(&mut self, origin: &PageSource) -> Result<()> {
        if let Some(review) = self.undone.last().cloned() {
            let before = self.show(review, origin)?;
            self.undone.pop();
            self.earlier.push_back(before.review.clone());
        }
        Ok(())
    }

    /// Returns the state that it replaces.
    fn show(&mut self, review: Review, origin: &PageSource) -> Result<Arc<Snapshot>> {
        let next = Snapshot { revision: self.current.revision + 1, study: review.resolve(origin)?, review };
        Ok(std::mem::replace(&mut self.current, Arc::new(next)))
    }
}
