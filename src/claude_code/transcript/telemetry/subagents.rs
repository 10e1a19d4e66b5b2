//! Sorts subagents' requests into conversations. Parallel subagents of one kind look the same in telemetry, but each
//! request goes on from the context of the one before.

use crate::claude_code::transcript::names::Name;
use crate::claude_code::transcript::recording::{Recording, Turn};

/// No more subagents than this run at once.
const MOST_OPEN: usize = 64;
/// A request's start is worked out from its duration, which is rounded.
const SLACK_SECONDS: f64 = 1.0;

/// Adds a request to the subagent that it continues, or starts another.
pub fn add(subagents: &mut Vec<Recording>, kind: Option<Name>, mut turn: Turn) {
    let fit = |(place, subagent): (usize, &Recording)| {
        let last = subagent.turns.last().filter(|last| last.model == turn.model && subagent.agent_type == kind)?;
        let (read, cached) = (turn.usage.cache_read, last.usage.cache_read + last.usage.cache_write);
        let reads_it_all = read > 0 && read == cached;
        let had_ended = last.ended.zip(turn.started).is_none_or(|(ended, started)| ended <= started + SLACK_SECONDS);
        // A reply joins the context, so the next request is larger by that much at least.
        let has_grown = turn.first_context() >= last.last_context() + last.usage.output;
        // A new subagent reads only the tools and the system prompt, which the first of its kind had to write.
        let front = if last.usage.cache_read > 0 { last.usage.cache_read } else { cached };
        let may_follow = had_ended && (read == 0 || read > front || subagent.turns.len() > 1);
        (!subagent.is_summary
            && (reads_it_all && turn.first_context() > last.last_context() || has_grown && may_follow))
            .then_some((reads_it_all, last.last_context(), place))
    };
    match subagents.iter().enumerate().rev().take(MOST_OPEN).filter_map(fit).max() {
        Some((.., place)) => subagents[place].turns.push(turn),
        None => {
            turn.before.new_user_turn = true;
            subagents.push(of_one(turn, kind));
        }
    }
}

pub fn of_one(turn: Turn, agent_type: Option<Name>) -> Recording {
    let mut subagent = Recording { turns: vec![turn], agent_type, ..Recording::default() };
    subagent.links.is_subagent = true;
    subagent
}
