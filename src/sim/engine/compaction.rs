//! Compactions of each kind, and the re-reading that follows them.

use super::ask::Ask;
use super::{Engine, StepResult};
use crate::claude_code::client::{CacheTtl, IDLE_COMPACTION_SECONDS};
use crate::sim::conversation::Conversation;
use crate::sim::source::CostSource;
use crate::sim::{Outcome, RequestKind, Sent};

/// In public transcripts, the 20 requests after a compaction have 3.1 more file reads and searches than the 20 before.
const REREADING_REQUESTS: u32 = 3;

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    #[cold]
    pub(super) fn compact_when_full(&mut self) -> StepResult {
        let is_thrashing = self.active.note_refill();
        if is_thrashing {
            return Err(Outcome::Thrash);
        }
        self.compact()?;
        self.reread();
        Ok(())
    }

    pub(super) fn compact_on_request(&mut self) -> StepResult {
        if self.active.startup.sized.client.compacts_on_request {
            self.admit_servers()?;
            self.compact()?;
            self.active.forget_refills();
        }
        Ok(())
    }

    /// The clock stands at the end of a pause. Shortly before a one-hour cache would have expired in it, the client
    /// compacts a large context. Nobody waits for that.
    #[inline]
    pub(super) fn compact_if_idle(&mut self, pause_seconds: f64) -> StepResult {
        let Conversation { startup, context, tariff, sent, .. } = &self.active;
        let is_large = |least: u32| context.tokens() >= least.into();
        let applies = pause_seconds >= IDLE_COMPACTION_SECONDS
            && tariff.ttl == CacheTtl::OneHour
            && *sent > 0
            && startup.sized.client.idle_compaction_trigger.is_some_and(is_large);
        if applies {
            let (end_of_pause, waited) = (self.clock, self.ledger.summary.seconds);
            self.clock += IDLE_COMPACTION_SECONDS - pause_seconds;
            self.compact()?;
            (self.clock, self.ledger.summary.seconds) = (self.clock.max(end_of_pause), waited);
            self.active.forget_refills();
            self.reread();
        }
        Ok(())
    }

    /// The summary is of the whole context or, where that passes the window, of as much as fits. Only the
    /// last step can be cut, since it is kept anyway.
    #[cold]
    fn compact(&mut self) -> StepResult {
        let Conversation { context, window, sent, rules, .. } = &self.active;
        let left_out = context.tokens().saturating_sub(*window);
        let can_be_left_out = if *sent > 0 { context.last_step_tokens() } else { 0 };
        if left_out > can_be_left_out {
            return Err(Outcome::Overflow);
        }
        self.send(Ask::summary(rules.compaction.summary, left_out));
        self.active.replace_history();
        Ok(())
    }

    /// It was measured where compaction left ample room. With less, it is taken to fill no more than half of that.
    fn reread(&mut self) {
        let Conversation { rules, context, trigger, window, .. } = &mut self.active;
        if let Some(held) = rules.rereading.held.checked_sub(1) {
            rules.rereading.held = held;
            return;
        }
        let room = (*trigger).min(*window).saturating_sub(context.tokens());
        let each = u64::from(rules.rereading.tokens).min(room / 2) / u64::from(REREADING_REQUESTS);
        if each == 0 {
            return;
        }
        for _ in 0..REREADING_REQUESTS {
            self.send(Ask::new(RequestKind::Call, self.active.rules.search_output));
            self.active.context.append(CostSource::Compactions, each);
        }
        self.active.note_rereading();
        self.ledger.summary.has_reread = true;
    }
}
