//! Sets the totals that end a stream against its turns.

use std::collections::BTreeMap;

use super::recording::Turn;
use super::run::{Ending, ModelUse};
use crate::claude_code::client::Usage;
use crate::limits;

impl Ending {
    /// A stream's lines have only placeholders for output. This shares the true total among the turns that
    /// it covers, by the size of their replies.
    pub(super) fn share_output(&self, turns: &mut [Turn]) {
        let total = self.usage.as_ref().map_or(0, |usage| usage.output_tokens);
        let mut left = total.min(limits::TOKENS.into());
        if left < turns.iter().map(|turn| turn.usage.output).sum() {
            // A crash can zero the totals.
            return;
        }
        let weight = |turn: &Turn| u64::from(turn.reply_bytes) + REPLY_FRAMING_BYTES;
        let mut weight_left: u64 = turns.iter().map(weight).sum();
        for turn in turns {
            turn.usage.output = left * weight(turn) / weight_left;
            turn.output_is_final = true;
            left -= turn.usage.output;
            weight_left -= weight(turn);
        }
    }

    /// What the totals hold beyond these turns, by model.
    pub(super) fn beyond<'t>(&self, turns: impl Iterator<Item = &'t Turn>) -> Vec<ModelUse> {
        let mut left = BTreeMap::<&str, Usage>::new();
        for (model, totals) in &self.by_model {
            // The totals name a model as the user did, and the lines as the API does.
            let usage = left.entry(model.trim_end_matches("[1m]")).or_default();
            usage.uncached += totals.input_tokens.min(u32::MAX.into());
            usage.cache_write += totals.cache_creation_input_tokens.min(u32::MAX.into());
            usage.cache_read += totals.cache_read_input_tokens.min(u32::MAX.into());
            usage.output += totals.output_tokens.min(u32::MAX.into());
        }
        for turn in turns {
            let advisors = turn.advisors.iter().map(|advisor| (&advisor.model, advisor.usage));
            for (model, listed) in advisors.chain([(&turn.model, turn.usage)]) {
                // Where the names differ in another way, no remainder is safer than a bill counted twice.
                let Some(usage) = left.get_mut(&**model) else { return Vec::new() };
                *usage = usage.less(&listed);
            }
        }
        let used = left.into_iter().filter(|(_, usage)| usage.input() + usage.output > 0);
        used.map(|(model, usage)| ModelUse { model: model.into(), usage, cache_write_1h: 0 }).collect()
    }
}

/// About what the framing of one reply weighs, so that a reply whose text is not shown still has a share.
const REPLY_FRAMING_BYTES: u64 = 100;
