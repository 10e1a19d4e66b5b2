//! Finds what each leg added to the totals.
//!
//! Totals run on from one `result` to the next within a process, and in newer releases into a resumed or forked
//! session too. No line says what they run on from, so that is taken to be the most that they have room for of what
//! their session had used. Anything else comes off them only if a count fits to the token.

use foldhash::HashMap;

use super::leg::{Leg, RunningTotals};
use super::logbook::Logbook;
use super::names::Id;
use super::run::{ModelUse, UseByModel};
use super::spellings::Spellings;

/// What a leg added to the totals, by the best name for each model.
#[derive(Default)]
pub(super) struct Added {
    pub used: UseByModel,
    /// By the client's own estimate.
    pub cost_usd: Option<f64>,
    /// What earlier runs used that no file accounts for. It is not in `used`.
    pub left_out: Option<ModelUse>,
    /// The part of `used` that could be such runs' as well as its own.
    pub in_doubt: Vec<ModelUse>,
}

/// All the totals that a leg could run on from.
pub(super) struct EarlierTotals<'a> {
    logbook: &'a Logbook,
    /// The smallest first.
    by_session: HashMap<Id, Vec<&'a RunningTotals>>,
    /// By their whole input, and by each model's writes and reads.
    by_count: HashMap<u64, Vec<&'a RunningTotals>>,
}

impl<'a> EarlierTotals<'a> {
    pub fn new(legs: impl Iterator<Item = &'a Leg>, logbook: &'a Logbook, ends: &'a [RunningTotals]) -> Self {
        let mut all = Self { logbook, by_session: HashMap::default(), by_count: HashMap::default() };
        let of_legs = legs.map(|leg| (leg.session, &leg.totals));
        for (session, totals) in of_legs.chain(ends.iter().map(|end| (None, end))) {
            session.into_iter().for_each(|id| all.by_session.entry(id).or_default().push(totals));
            let of_models = totals.by_model.values().flat_map(|used| [used.usage.cache_write, used.usage.cache_read]);
            for count in of_models.chain([totals.input()]).filter(|count| *count > 0) {
                all.by_count.entry(count).or_default().push(totals);
            }
        }
        all.by_session.values_mut().for_each(|totals| totals.sort_by_key(|one| one.input()));
        all
    }

    /// `before` are the legs that precede it in its file.
    pub fn added_by(&self, leg: &Leg, before: &[Leg], spellings: &Spellings) -> Added {
        let sums = LegSums::new(leg, spellings);
        let previous = before.iter().rfind(|earlier| !earlier.totals.are_zero());
        let previous = previous.filter(|earlier| earlier.session == leg.session && leg.place_in_process != Some(0));
        let previous = previous.map(|earlier| &earlier.totals).filter(|earlier| sums.has_room_for(earlier));
        if !leg.may_hold_history || previous.is_some() && leg.place_in_process.is_some() {
            return sums.beyond(previous);
        }
        let of_stream = largest(previous.into_iter().chain(self.resumed(&sums)));
        let carried =
            leg.session.zip(leg.first.as_ref()).and_then(|(id, next)| self.logbook.carry(id, of_stream, next));
        let carried = carried.filter(|earlier| sums.has_room_for(earlier));
        let earlier = largest(self.forked(&sums).into_iter().chain(of_stream).chain(&carried));
        let mut added = sums.beyond(earlier);
        sums.look_for_absent_runs(earlier, &mut added);
        added
    }

    fn resumed(&self, sums: &LegSums) -> Option<&'a RunningTotals> {
        let of_session = self.by_session.get(&sums.leg.session?)?;
        let input = sums.leg.totals.input();
        // Of two with the same input only the one read first is earlier, or each would come off the other.
        let mut smaller = &of_session[..of_session.partition_point(|other| other.input() <= input)];
        smaller = &smaller[..smaller.iter().rposition(|other| std::ptr::eq(*other, &sums.leg.totals))?];
        smaller.iter().copied().rfind(|earlier| sums.has_room_for(earlier))
    }

    /// A fork has a session of its own, so only an exact fit ties it to the run that it goes on from.
    fn forked(&self, sums: &LegSums) -> Option<&'a RunningTotals> {
        let first = sums.leg.first.as_ref()?;
        let rest = less(&sums.totals, &sums.listed);
        let with_count = |count: u64| self.by_count.get(&count).into_iter().flatten().copied();
        let input = rest.values().map(|used| used.usage.input()).sum();
        let whole = with_count(input).filter(|earlier| earlier.input() == input);
        // One count can fit by chance, but a new conversation seldom starts as long as another one ended.
        let is_continued = |one: &&RunningTotals| one.last.as_ref().is_some_and(|last| last.context <= first.context);
        let counts = rest.values().flat_map(|used| [used.usage.cache_write, sums.unexplained_reads(used)]);
        let fitting = whole.chain(counts.flat_map(with_count).filter(is_continued));
        // Where its lines name other models than its totals, a leg would fit itself.
        let fitting = fitting.filter(|earlier| earlier.input() < sums.leg.totals.input());
        largest(fitting.filter(|earlier| holds(&rest, &sums.spellings.merge(&earlier.by_model))))
    }
}

/// A leg's counts, by the best name for each model.
struct LegSums<'a> {
    leg: &'a Leg,
    spellings: &'a Spellings,
    totals: UseByModel,
    listed: UseByModel,
    unshown_reads: UseByModel,
}

impl<'a> LegSums<'a> {
    fn new(leg: &'a Leg, spellings: &'a Spellings) -> Self {
        let [totals, listed, unshown_reads] =
            [&leg.totals.by_model, &leg.listed, &leg.unshown_reads].map(|uses| spellings.merge(uses));
        Self { leg, spellings, totals, listed, unshown_reads }
    }

    fn has_room_for(&self, earlier: &RunningTotals) -> bool {
        earlier.input() + self.leg.own_input <= self.leg.totals.input()
            && holds(&self.totals, &self.spellings.merge(&earlier.by_model))
    }

    fn beyond(&self, earlier: Option<&RunningTotals>) -> Added {
        let then = earlier.map(|earlier| self.spellings.merge(&earlier.by_model)).unwrap_or_default();
        let earlier_usd = earlier.and_then(|earlier| earlier.cost_usd).unwrap_or(0.0);
        let cost_usd = self.leg.totals.cost_usd.map(|usd| (usd - earlier_usd).max(0.0));
        Added { used: less(&self.totals, &then), cost_usd, ..Added::default() }
    }

    fn unexplained_reads(&self, rest: &ModelUse) -> u64 {
        let of_subagents = self.unshown_reads.get(&rest.model).map_or(0, |unshown| unshown.usage.cache_read);
        rest.usage.cache_read.saturating_sub(of_subagents)
    }

    /// Hooks, skills and summaries send requests with no lines too, so the size of a remainder proves nothing.
    fn look_for_absent_runs(&self, earlier: Option<&RunningTotals>, added: &mut Added) {
        let mut rest = less(&added.used, &self.listed);
        let first = self.leg.first.as_ref();
        if let Some(first) = first.filter(|first| first.read > 0) {
            let cached = earlier.and_then(|earlier| earlier.last.as_ref()).map_or(0, |last| last.cached);
            if first.read == cached {
                // It goes straight on from the known requests, so no run came between.
                return;
            }
            let model = self.spellings.best(&first.model);
            // The remainder wrote just what this run began by reading, so it is the same conversation.
            if rest.get(model).is_some_and(|own| cached + own.usage.cache_write == first.read) {
                added.left_out = rest.remove(model);
                added.used.entry(model.clone()).and_modify(|own| {
                    added.left_out.iter().for_each(|absent| *own = own.less(absent));
                });
            }
        }
        let caches = first.is_none_or(|first| first.cached > 0);
        let could_be_a_run = |used: &ModelUse| {
            let is_of_subagents = caches && self.unshown_reads.contains_key(&used.model);
            let new_input = if caches { used.usage.cache_write } else { used.usage.uncached };
            new_input > 0 && used.usage.output > 0 && !(is_of_subagents && self.unexplained_reads(used) == 0)
        };
        if added.left_out.is_some() || rest.values().any(could_be_a_run) {
            added.in_doubt = rest.into_values().collect();
        }
    }
}

fn largest<'a>(totals: impl Iterator<Item = &'a RunningTotals>) -> Option<&'a RunningTotals> {
    totals.max_by_key(|one| (one.input(), one.cost_usd.is_some()))
}

fn holds(all: &UseByModel, part: &UseByModel) -> bool {
    part.values().all(|used| used.is_nothing() || all.get(&used.model).is_some_and(|whole| whole.holds(used)))
}

/// It has only the models of which something is left.
pub(super) fn less(all: &UseByModel, part: &UseByModel) -> UseByModel {
    let left = all.values().map(|whole| part.get(&whole.model).map_or_else(|| whole.clone(), |used| whole.less(used)));
    left.filter(|used| !used.is_nothing()).map(|used| (used.model.clone(), used)).collect()
}
