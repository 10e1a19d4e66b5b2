//! Sets the totals that end a stream against its turns.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::bill::PriceList;
use super::earlier::{Added, EarlierTotals, less};
use super::leg::Leg;
use super::logbook::Logbook;
use super::names::Name;
use super::recording::{Recording, Turn};
use super::run::{Doubt, Ending, ModelUse, StreamRun, UseByModel};
use super::spellings::Spellings;
use crate::limits;

/// About what the framing of one reply weighs, so that a reply whose text is not shown still has a share.
const REPLY_FRAMING_BYTES: u64 = 100;

/// A file as it was read, with the legs of its stream.
pub(super) type Unsettled = (Recording, Vec<Leg>);

impl Ending {
    /// A stream's lines have only placeholders for output. This shares the true total among the turns that
    /// it covers, by the size of their replies.
    pub(super) fn share_output(&self, turns: &mut [Turn]) {
        let turns: Vec<&mut Turn> = turns.iter_mut().filter(|turn| !turn.is_bare_refusal()).collect();
        let total = self.usage.as_ref().map_or(0, |usage| usage.tokens().output);
        let mut left = total.min(limits::TOKENS.into());
        if left < turns.iter().map(|turn| turn.usage.output).sum() {
            // A crash can zero the totals.
            return;
        }
        let weight = |turn: &Turn| u64::from(turn.reply_bytes) + REPLY_FRAMING_BYTES;
        let mut weight_left: u64 = turns.iter().map(|turn| weight(turn)).sum();
        for turn in turns {
            turn.usage.output = left * weight(turn) / weight_left;
            turn.output_is_final = true;
            left -= turn.usage.output;
            weight_left -= weight(turn);
        }
    }
}

/// Drops each leg that another file has too. A file that is only a copy gives way to one that has requests.
pub(super) fn drop_copied_legs(files: &mut [Unsettled]) {
    let mut originals_first: Vec<&mut Unsettled> = files.iter_mut().collect();
    originals_first.sort_by_key(|(file, _)| file.turns.is_empty());
    let mut seen = HashSet::default();
    for (_, legs) in originals_first {
        legs.retain(|leg| leg.id.is_none_or(|id| seen.insert(id)));
    }
}

/// The requests that a stream's totals could hold. It must be made while forks still have the ones that they copied.
pub(super) fn logbook_of(files: &[Unsettled]) -> Logbook {
    let is_needed = files.iter().flat_map(|(_, legs)| legs).any(|leg| leg.may_hold_history);
    Logbook::of(files.iter().filter(|(_, legs)| is_needed && legs.is_empty()).map(|(file, _)| file))
}

/// Works out what each stream paid for beyond its lines. One file's totals can include another's requests.
pub(super) fn settle(files: Vec<Unsettled>, logbook: &Logbook) -> Vec<Recording> {
    let (mut files, legs): (Vec<Recording>, Vec<Vec<Leg>>) = files.into_iter().unzip();
    let ends: Vec<_> = logbook.ends().collect();
    let (earlier, prices) = (EarlierTotals::new(legs.iter().flatten(), logbook, &ends), PriceList::default());
    for (file, legs) in files.iter_mut().zip(&legs) {
        if let Some(mut run) = file.run.take() {
            let spellings = spellings_of(file, &run);
            respell(file, &spellings);
            let added = legs.iter().enumerate().map(|(place, leg)| earlier.added_by(leg, &legs[..place], &spellings));
            let added: Vec<Added> = added.collect();
            if let Some(ending) = &mut run.ending {
                ending.total_cost_usd = added.iter().filter_map(|added| added.cost_usd).reduce(|sum, usd| sum + usd);
            }
            run.unlisted = unlisted(legs, &added, &spellings);
            if !spellings.are_matched && !run.unlisted.is_empty() {
                // No remainder is safer than a bill counted twice.
                run.unlisted.clear();
                run.doubt = Some(Doubt { models_are_unmatched: true, ..Doubt::default() });
            } else {
                run.doubt = doubt_about(file, &added, &prices);
            }
            file.run = Some(run);
        }
    }
    files
}

fn respell(session: &mut Recording, spellings: &Spellings) {
    let of_subagents = session.subagents.iter_mut().flat_map(|subagent| &mut subagent.turns);
    for turn in session.turns.iter_mut().chain(of_subagents) {
        turn.model = spellings.best(&turn.model).clone();
        turn.advisors.iter_mut().chain(&mut turn.declined).for_each(|used| {
            used.model = spellings.best(&used.model).clone();
        });
    }
}

/// Over all the legs at once, since a subagent's lines can come after the totals that hold them.
fn unlisted(legs: &[Leg], added: &[Added], spellings: &Spellings) -> Vec<ModelUse> {
    let (mut totals, mut listed) = (UseByModel::new(), UseByModel::new());
    // Totals that a crash zeroed leave their lines to stand alone.
    for (leg, added) in legs.iter().zip(added).filter(|(leg, _)| !leg.totals.are_zero()) {
        added.used.values().for_each(|used| used.add_to(&mut totals, &used.model));
        leg.listed.values().for_each(|used| used.add_to(&mut listed, spellings.best(&used.model)));
    }
    less(&totals, &listed).into_values().collect()
}

fn doubt_about(session: &Recording, added: &[Added], prices: &PriceList) -> Option<Doubt> {
    let usd = |used| prices.costs_in_totals(session, used).map(|cost| cost.usd.sum()).sum::<f64>();
    let left_out_usd: f64 = added.iter().flat_map(|added| &added.left_out).map(usd).sum();
    let billed_usd: f64 = added.iter().flat_map(|added| &added.in_doubt).map(usd).sum();
    (left_out_usd + billed_usd > 0.0).then_some(Doubt { left_out_usd, billed_usd, models_are_unmatched: false })
}

fn spellings_of(session: &Recording, run: &StreamRun) -> Spellings {
    let totals = run.ending.iter().flat_map(|ending| &ending.by_model);
    let keys = totals.map(|(key, totals)| (key, totals.canonical_model.as_ref())).collect();
    let turns = || session.conversations().flat_map(|conversation| &conversation.turns);
    let beside = turns().flat_map(Turn::side_uses).map(|used| &used.model);
    let needed: BTreeSet<&Name> = turns().filter(|turn| turn.usage.input() > 0).map(|turn| &turn.model).collect();
    Spellings::new(&keys, &needed, &beside.collect(), run.launch.as_ref().map_or("", |launch| &launch.model))
}
