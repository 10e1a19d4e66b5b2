//! A leg is a stream's lines from one `result` to the next. This finds what each leg added to the totals.
//!
//! Totals run on from one `result` to the next within a process, and in newer releases into a resumed session too.
//! No line says what they run on from, so that is taken to be the largest earlier totals that they have room for.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::names::{Id, Name};
use super::recording::Turn;
use super::run::{Ending, ModelUse};

#[derive(Debug, Default)]
pub(super) struct Leg {
    /// Of its `result` line, if that has an id by which a copy is known.
    pub id: Option<Id>,
    pub session: Option<Id>,
    /// Whether its release counts the earlier runs of a resumed session in its totals.
    pub may_hold_history: bool,
    /// What its lines show, the subagents' too, by the API's name for each model.
    pub listed: BTreeMap<Name, ModelUse>,
    totals: BTreeMap<Name, ModelUse>,
    cost_usd: Option<f64>,
    is_first_of_process: bool,
    total_input: u64,
    /// The main conversation's input, by which the totals have grown at least.
    own_input: u64,
}

/// What a leg added to the totals.
pub(super) struct Added {
    pub used: Vec<ModelUse>,
    /// By the client's own estimate.
    pub cost_usd: Option<f64>,
}

/// A leg by the place of its file, and its own place there.
type Place = (usize, usize);

impl Leg {
    /// `turns` are the main conversation's since the `result` before.
    pub fn new(ending: &Ending, turns: &[Turn]) -> Self {
        let totals: BTreeMap<Name, ModelUse> =
            ending.by_model.iter().map(|(key, totals)| (key.clone(), totals.used_by(key))).collect();
        let on_lines: u64 = turns.iter().filter(|turn| !turn.is_bare_refusal()).map(|turn| turn.usage.input()).sum();
        // The lines can include those of a run that was cut short, which no totals hold.
        let stated = ending.usage.as_ref().map(|usage| usage.tokens().input()).filter(|input| *input > 0);
        let mut leg = Self {
            total_input: totals.values().map(|used| used.usage.input()).sum(),
            own_input: stated.map_or(on_lines, |stated| stated.min(on_lines)),
            is_first_of_process: ending.result_index == Some(0),
            cost_usd: ending.total_cost_usd,
            totals,
            ..Self::default()
        };
        leg.list(turns);
        leg
    }

    pub fn list(&mut self, turns: &[Turn]) {
        for turn in turns {
            for used in turn.advisors.iter().chain(&turn.declined).chain([&turn.own_use()]) {
                used.add_to(&mut self.listed, &used.model);
            }
        }
    }

    pub fn has_totals(&self) -> bool {
        self.totals.values().any(|used| used.tokens() + used.web_searches > 0)
    }

    fn has_room_for(&self, earlier: &Self) -> bool {
        let is_held = |(key, used): (&Name, &ModelUse)| self.totals.get(key).is_some_and(|now| now.holds(used));
        earlier.total_input + self.own_input <= self.total_input && earlier.totals.iter().all(is_held)
    }

    fn beyond(&self, earlier: Option<&Self>) -> Added {
        let added = |(key, now): (&Name, &ModelUse)| match earlier.and_then(|earlier| earlier.totals.get(key)) {
            Some(then) => now.less(then),
            None => now.clone(),
        };
        let earlier_usd = earlier.and_then(|earlier| earlier.cost_usd).unwrap_or(0.0);
        Added {
            used: self.totals.iter().map(added).collect(),
            cost_usd: self.cost_usd.map(|usd| (usd - earlier_usd).max(0.0)),
        }
    }
}

/// For each leg of each file, whatever order the files are in.
pub(super) fn added_by(files: &[Vec<Leg>]) -> Vec<Vec<Added>> {
    let at = |(file, place): Place| &files[file][place];
    let rank = |place: Place| (at(place).total_input, place);
    let mut by_session = HashMap::<Id, Vec<Place>>::default();
    for (file, legs) in files.iter().enumerate() {
        for (place, leg) in legs.iter().enumerate() {
            leg.session.into_iter().for_each(|id| by_session.entry(id).or_default().push((file, place)));
        }
    }
    let by_input: HashMap<u64, &Leg> = files.iter().flatten().map(|one| (one.total_input, one)).collect();
    by_session.values_mut().for_each(|places| places.sort_by_key(|place| rank(*place)));

    let added = |(file, place): Place| {
        let leg = at((file, place));
        // A crash can zero the totals, which the next ones then pass over.
        let previous = files[file][..place].iter().rfind(|earlier| earlier.has_totals()).filter(|earlier| {
            let may_be_same_process = earlier.session == leg.session && !leg.is_first_of_process;
            (may_be_same_process || leg.may_hold_history) && leg.has_room_for(earlier)
        });
        let of_session = leg.session.filter(|_| leg.may_hold_history).map_or(&[][..], |id| &by_session[&id]);
        let smaller = &of_session[..of_session.partition_point(|other| rank(*other) < rank((file, place)))];
        let resumed = smaller.iter().map(|place| at(*place)).rfind(|earlier| leg.has_room_for(earlier));
        // A fork has a session of its own, so only an exact fit ties it to the run that it goes on from.
        let on_lines: u64 = leg.listed.values().map(|used| used.usage.input()).sum();
        let rest = leg.total_input.checked_sub(on_lines).filter(|_| leg.may_hold_history && on_lines > 0);
        let forked = rest.and_then(|rest| by_input.get(&rest).copied()).filter(|earlier| leg.has_room_for(earlier));
        leg.beyond(previous.into_iter().chain(resumed).chain(forked).max_by_key(|earlier| earlier.total_input))
    };
    let of_file = |(file, legs): (usize, &Vec<Leg>)| (0..legs.len()).map(|at| added((file, at))).collect();
    files.iter().enumerate().map(of_file).collect()
}
