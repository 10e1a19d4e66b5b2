//! Sets the totals that end a stream against its turns.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::leg::{Added, Leg, added_by};
use super::names::Name;
use super::recording::{Recording, Turn};
use super::run::{Doubt, Ending, ModelUse, StreamRun};
use super::spellings::Spellings;
use crate::claude_code::client::Usage;
use crate::limits;

/// About what the framing of one reply weighs, so that a reply whose text is not shown still has a share.
const REPLY_FRAMING_BYTES: u64 = 100;
/// The tools that send requests of their own, which a stream does not show in full.
const TOOLS_WITH_REQUESTS: [&str; 6] = ["Agent", "Task", "Skill", "Workflow", "WebFetch", "WebSearch"];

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

/// Works out what each stream paid for beyond its lines. One file's totals can include another's.
pub(super) fn settle(files: Vec<Unsettled>) -> Vec<Recording> {
    let (mut files, legs): (Vec<Recording>, Vec<Vec<Leg>>) = files.into_iter().unzip();
    for ((file, legs), added) in files.iter_mut().zip(&legs).zip(added_by(&legs)) {
        if let Some(mut run) = file.run.take() {
            settle_one(file, &mut run, legs, &added);
            file.run = Some(run);
        }
    }
    files
}

fn settle_one(session: &mut Recording, run: &mut StreamRun, legs: &[Leg], added: &[Added]) {
    let spellings = spellings_of(session, run);
    let of_subagents = session.subagents.iter_mut().flat_map(|subagent| &mut subagent.turns);
    for turn in session.turns.iter_mut().chain(of_subagents) {
        turn.model = spellings.best(&turn.model).clone();
        turn.advisors.iter_mut().chain(&mut turn.declined).for_each(|used| {
            used.model = spellings.best(&used.model).clone();
        });
    }
    let Some(ending) = &mut run.ending else { return };
    ending.total_cost_usd = added.iter().filter_map(|added| added.cost_usd).reduce(|sum, usd| sum + usd);

    let (mut totals, mut listed) = (BTreeMap::new(), BTreeMap::new());
    // Totals that a crash zeroed leave their lines to stand alone.
    for (leg, added) in legs.iter().zip(added).filter(|(leg, _)| leg.has_totals()) {
        added.used.iter().for_each(|used| used.add_to(&mut totals, spellings.best(&used.model)));
        leg.listed.values().for_each(|used| used.add_to(&mut listed, spellings.best(&used.model)));
    }
    let left = totals.values().map(|total| total.less(listed.get(&total.model).unwrap_or(&ModelUse::default())));
    run.unlisted = left.filter(|used| used.tokens() + used.web_searches > 0).collect();

    if !spellings.are_matched && !run.unlisted.is_empty() {
        run.doubt = Some(Doubt::ModelsUnmatched);
    } else if legs.iter().any(|leg| leg.may_hold_history) {
        run.doubt = signs_of_earlier_runs(session, run);
    }
    // No remainder is safer than a bill counted twice.
    if matches!(run.doubt, Some(Doubt::ModelsUnmatched | Doubt::EarlierRunsLeftOut)) {
        run.unlisted.clear();
    }
}

fn spellings_of(session: &Recording, run: &StreamRun) -> Spellings {
    let totals = run.ending.iter().flat_map(|ending| &ending.by_model);
    let keys = totals.map(|(key, totals)| (key, totals.canonical_model.as_ref())).collect();
    let turns = || session.conversations().flat_map(|conversation| &conversation.turns);
    let beside = turns().flat_map(|turn| turn.advisors.iter().chain(&turn.declined)).map(|used| &used.model);
    let needed: BTreeSet<&Name> = turns().filter(|turn| turn.usage.input() > 0).map(|turn| &turn.model).collect();
    Spellings::new(&keys, &needed, &beside.collect(), run.launch.as_ref().map_or("", |launch| &launch.model))
}

/// No line says that a run was resumed. The sign is a remainder that looks like a conversation.
fn signs_of_earlier_runs(session: &Recording, run: &StreamRun) -> Option<Doubt> {
    let first = session.metered_turns().next()?;
    // The client's own small requests go to another model, and read no conversation.
    let is_own =
        |used: &&ModelUse| used.usage.cache_read > 0 || session.turns.iter().any(|turn| turn.model == used.model);
    let conversations = run.unlisted.iter().filter(is_own).filter(|used| is_conversation(&used.usage, first));
    let unexplained = conversations.map(|used| used.usage.input()).reduce(|sum, more| sum + more)?;

    let has_classifier = run.launch.as_ref().is_some_and(|launch| launch.permission_mode.as_deref() == Some("auto"));
    let sends_requests = session.calls().any(|call| has_classifier || TOOLS_WITH_REQUESTS.contains(&&*call.tool));
    if !sends_requests && session.subagents.is_empty() && session.compactions == 0 {
        return Some(Doubt::EarlierRunsLeftOut);
    }
    // Each subagent has a last request that is not shown, and each compaction one that summarises. Either can be
    // well above the largest one that is shown.
    let of_subagents: u64 = session.subagents.iter().map(Recording::peak_context).sum();
    let explained = 2 * (of_subagents + u64::from(session.compactions) * session.peak_context());
    (first.first_read() > 0 && unexplained > explained).then_some(Doubt::MayHoldEarlierRuns)
}

/// Whether these tokens could be those of the conversation that `first` goes on with.
fn is_conversation(usage: &Usage, first: &Turn) -> bool {
    let caches = first.usage.cache_read + first.usage.cache_write > 0;
    // With no read it was a single request, which `first` then holds.
    let is_one_request = (1..=first.first_context()).contains(&usage.cache_write);
    usage.output > 0 && if caches { usage.cache_read > 0 || is_one_request } else { usage.uncached > 0 }
}
