//! The window and the compaction size that a recorded conversation had.

use crate::claude_code::client::Client;
use crate::claude_code::client::models::STANDARD_WINDOW;
use crate::claude_code::transcript::Recording;

/// An automatic compaction this far below the rule's trigger shows that the user had moved it.
const EARLY_COMPACTION: f64 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContextLimits {
    window: u32,
    trigger: Option<u32>,
}

impl ContextLimits {
    pub fn of(client: &Client) -> Self {
        Self { window: client.conditions.window, trigger: client.compaction_trigger }
    }

    /// The variables that move the trigger are not recorded, so the rule gives way where the transcript
    /// contradicts it.
    pub fn as_shown_by(self, recording: &Recording) -> Self {
        let compactions = recording.turns.iter().filter_map(|turn| turn.before.compaction);
        let earliest = compactions.filter(|one| !one.manual).filter_map(|one| one.context_before).min();
        let by_rule = self.trigger.unwrap_or(u32::MAX);
        let moved = earliest.filter(|size| f64::from(*size) < EARLY_COMPACTION * f64::from(by_rule));
        let trigger = moved.unwrap_or(by_rule).max(recording.peak_context() as u32 + 1);
        let window = if trigger < STANDARD_WINDOW { self.window.min(STANDARD_WINDOW) } else { self.window };
        Self { window: window.max(trigger), trigger: Some(trigger) }
    }

    pub fn impose_on(self, client: &mut Client) {
        client.conditions.window = self.window;
        client.compaction_trigger = self.trigger;
    }
}
