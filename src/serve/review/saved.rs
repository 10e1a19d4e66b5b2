//! A review in a form that outlasts the command.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{PageChoices, ResolvedReview, Review};
use crate::error::Result;
use crate::serve::origin::{PageSource, Unedited};

/// Its scenarios are as they are downloaded, and so hold no secret. It needs nothing from the user's scenario file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedReview {
    original: String,
    edited: String,
    /// Whether the last option of `edited` is the what-if.
    has_what_if: bool,
    choices: PageChoices,
}

impl SavedReview {
    pub fn of(review: &Review, resolved: &ResolvedReview) -> Self {
        Self {
            original: review.original.text.clone(),
            edited: resolved.text.clone(),
            has_what_if: review.has_what_if(),
            choices: review.choices.clone(),
        }
    }

    /// Whether it holds more than a way to look at the scenario file as it now is.
    pub fn is_work(&self, origin: &PageSource) -> bool {
        self.edited != origin.original.text || self.choices.hides_first
    }

    pub fn restore(&self, origin: &PageSource) -> Result<Review> {
        let original = Arc::new(Unedited { text: self.original.clone(), draft: origin.draft_of(&self.original)? });
        let mut base = origin.draft_of(&self.edited)?;
        let what_if = base.file.options.as_mut().filter(|_| self.has_what_if).and_then(|options| options.pop());
        Ok(Review { original, base, what_if: what_if.map(|(_, patch)| patch), choices: self.choices.clone() })
    }
}
