//! The window that a recorded conversation had, and the sizes at which it was compacted.

use crate::claude_code::client::models::STANDARD_WINDOW;
use crate::claude_code::client::{CacheTtl, Client, IDLE_COMPACTION_SECONDS, SMALLEST_IDLE_TRIGGER, Settings};
use crate::claude_code::transcript::{Recording, Turn};

/// An automatic compaction this far below the rule's trigger shows that the user had moved it.
const EARLY_COMPACTION: f64 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContextLimits {
    window: u32,
    trigger: Option<u32>,
    idle_trigger: Option<u32>,
}

impl ContextLimits {
    pub fn of(client: &Client) -> Self {
        let (trigger, idle_trigger) = (client.compaction_trigger, client.idle_compaction_trigger);
        Self { window: client.conditions.window, trigger, idle_trigger }
    }

    /// The settings that move the triggers are not recorded, so the rule gives way where the transcript
    /// contradicts it.
    pub fn as_shown_by(self, recording: &Recording) -> Self {
        let can_idle = self.idle_trigger.is_some() && recording.cache_ttl() == CacheTtl::OneHour;
        let (mut earliest, mut idle_trigger, mut largest_left_idle) = (u32::MAX, self.idle_trigger, 0);
        for (place, turn) in recording.turns.iter().enumerate() {
            let pause = place.checked_sub(1).and_then(|before| turn.idle_seconds_after(&recording.turns[before]));
            let was_idle = can_idle && pause.is_some_and(|seconds| seconds >= IDLE_COMPACTION_SECONDS);
            match automatic_compaction_size(turn) {
                Some(size) if was_idle && size >= SMALLEST_IDLE_TRIGGER => idle_trigger = idle_trigger.min(Some(size)),
                Some(size) => earliest = earliest.min(size),
                None if was_idle => largest_left_idle = largest_left_idle.max(turn.first_context()),
                None => {}
            }
        }
        let by_rule = self.trigger.unwrap_or(u32::MAX);
        let is_moved = f64::from(earliest) < EARLY_COMPACTION * f64::from(by_rule);
        let trigger = if is_moved { earliest } else { by_rule }.max(recording.peak_context() as u32 + 1);
        let window = if trigger < STANDARD_WINDOW { self.window.min(STANDARD_WINDOW) } else { self.window };
        let idle_trigger = idle_trigger.filter(|least| largest_left_idle < u64::from(*least));
        Self { window: window.max(trigger), trigger: Some(trigger), idle_trigger }
    }

    /// The limits under `stated`, where these are the rule's for it. What it leaves as `by_rule` has it stays as `shown`.
    pub fn unless_changed_from(self, by_rule: Self, shown: Self, stated: &Settings) -> Self {
        let keeps_window =
            (self.window, self.trigger) == (by_rule.window, by_rule.trigger) && !stated.sets_compaction_window();
        let keeps_idle = self.idle_trigger == by_rule.idle_trigger && stated.idle_compaction.is_none();
        let idle_trigger = if keeps_idle { shown.idle_trigger } else { self.idle_trigger };
        Self { idle_trigger, ..if keeps_window { shown } else { self } }
    }

    pub fn impose_on(self, client: &mut Client) {
        client.conditions.window = self.window;
        (client.compaction_trigger, client.idle_compaction_trigger) = (self.trigger, self.idle_trigger);
    }
}

fn automatic_compaction_size(turn: &Turn) -> Option<u32> {
    turn.before.compaction.filter(|compaction| !compaction.manual)?.context_before
}
