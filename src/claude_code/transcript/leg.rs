//! A leg is a stream's lines from one `result` to the next.

use super::names::{Id, Name};
use super::recording::Turn;
use super::run::{Ending, ModelUse, UseByModel};

#[derive(Debug, Default)]
pub(super) struct Leg {
    /// Of its `result` line, if that has an id by which a copy is known.
    pub id: Option<Id>,
    pub session: Option<Id>,
    /// Whether its release counts the earlier runs of a resumed session in its totals.
    pub may_hold_history: bool,
    /// How many legs its process ended before it.
    pub place_in_process: Option<u64>,
    pub totals: RunningTotals,
    pub first: Option<RequestMark>,
    /// What its lines show, the subagents' too, by the API's name for each model.
    pub listed: UseByModel,
    /// What each subagent's last line left in the cache. Its last request, which has no line, reads that.
    pub unshown_reads: UseByModel,
    /// The main conversation's input, by which the totals have grown at least.
    pub own_input: u64,
}

/// What a session had used at some point.
#[derive(Debug, Clone, Default)]
pub(super) struct RunningTotals {
    pub by_model: UseByModel,
    /// By the client's own estimate.
    pub cost_usd: Option<f64>,
    /// The main conversation's last request by then.
    pub last: Option<RequestMark>,
}

/// What shows whether one request goes on from another.
#[derive(Debug, Clone)]
pub(super) struct RequestMark {
    pub message: Id,
    pub model: Name,
    pub context: u64,
    pub read: u64,
    /// What it left in the cache.
    pub cached: u64,
}

impl RequestMark {
    pub fn of(turn: &Turn) -> Option<Self> {
        (turn.usage.input() > 0).then(|| Self {
            message: turn.message,
            model: turn.model.clone(),
            context: turn.first_context(),
            read: turn.first_read(),
            cached: turn.last_context().saturating_sub(turn.usage.uncached),
        })
    }
}

impl RunningTotals {
    pub fn input(&self) -> u64 {
        self.by_model.values().map(|used| used.usage.input()).sum()
    }

    /// A crash can zero them.
    pub fn are_zero(&self) -> bool {
        self.by_model.values().all(ModelUse::is_nothing)
    }
}

impl Leg {
    /// `turns` are the main conversation's since the `result` before.
    pub fn new(ending: &Ending, turns: &[Turn]) -> Self {
        let answered: u64 = turns.iter().filter(|turn| !turn.is_bare_refusal()).map(|turn| turn.usage.input()).sum();
        // The lines can include those of a run that was cut short, which no totals hold.
        let stated = ending.usage.as_ref().map(|usage| usage.tokens().input()).filter(|input| *input > 0);
        let mut leg = Self {
            place_in_process: ending.result_index,
            totals: RunningTotals {
                by_model: ending.by_model.iter().map(|(key, totals)| (key.clone(), totals.used_by(key))).collect(),
                cost_usd: ending.total_cost_usd,
                last: turns.iter().rev().find_map(RequestMark::of),
            },
            first: turns.iter().find_map(RequestMark::of),
            own_input: stated.map_or(answered, |stated| stated.min(answered)),
            ..Self::default()
        };
        // A refusal that the client did not count must not be taken off its totals.
        let counts_refusals = stated.is_none_or(|stated| stated > answered);
        for turn in turns {
            let own = Some(turn.own_use()).filter(|_| counts_refusals || !turn.is_bare_refusal());
            turn.side_uses().chain(&own).for_each(|used| used.add_to(&mut leg.listed, &used.model));
        }
        leg
    }

    pub fn list_subagent(&mut self, turns: &[Turn]) {
        for turn in turns {
            turn.side_uses().chain([&turn.own_use()]).for_each(|used| used.add_to(&mut self.listed, &used.model));
        }
        if let Some(last) = turns.iter().rev().find_map(RequestMark::of) {
            let mut unshown = ModelUse::default();
            unshown.usage.cache_read = last.cached;
            unshown.add_to(&mut self.unshown_reads, &last.model);
        }
    }
}
