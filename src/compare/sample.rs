//! Which of a workload's sessions to run.

use crate::workload::WorkloadKind;

/// Paired sessions are so alike that this many place an assumption's effect to within a point or two.
const TRIAL_SESSIONS: usize = 250;
/// A sample that is kept in memory has about this many requests at most, unless it would then have too few sessions.
const MOST_REQUESTS: f64 = 250_000.0;
const FEWEST_SESSIONS: f64 = 30.0;
/// Fresh sessions are cheap to generate, and a narrow interval lets a small saving be told from noise.
const FEWEST_HELD_OUT: usize = 1000;
/// With fewer recorded sessions, half of them would say nothing.
const FEWEST_TO_SPLIT: usize = 6;
/// A few generated sessions usually miss the rare costly ones, and so cannot show how uncertain their mean
/// is. More are run for that alone, up to this many in all, unless that would take more than this many requests.
const SESSIONS_FOR_SPREAD: usize = 300;
const REQUESTS_FOR_SPREAD: f64 = 200_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sample {
    All,
    /// Further generated sessions, which show how much sessions vary and count for nothing else.
    Spread,
    /// The part of `All` that is run again under each assumption.
    Trial,
    /// The sessions on which settings are searched for.
    Training,
    /// Sessions that the search has not seen, where there are any.
    HeldOut,
}

impl Sample {
    /// The numbers of its sessions, in a workload of `all` sessions.
    pub(super) fn numbers(self, kind: WorkloadKind, all: usize, mean_requests: f64) -> Vec<usize> {
        let (is_generated, is_recorded) = (kind == WorkloadKind::Generated, kind == WorkloadKind::Transcripts);
        let most = (MOST_REQUESTS / mean_requests.max(1.0)).max(FEWEST_SESSIONS) as usize;
        let step = if is_recorded && all >= FEWEST_TO_SPLIT { 2 } else { 1 };
        // Recorded sessions come in the order of their projects, so a sample is spread over all of them.
        let evenly = |step: usize, most: usize| (0..all).step_by(step * all.div_ceil(step * most)).collect();
        match self {
            Self::All => (0..all).collect(),
            Self::Spread if is_generated => {
                (all..SESSIONS_FOR_SPREAD.min((REQUESTS_FOR_SPREAD / mean_requests) as usize)).collect()
            }
            Self::Spread => Vec::new(),
            Self::Trial if is_recorded => evenly(1, TRIAL_SESSIONS),
            Self::Trial => (0..all.min(TRIAL_SESSIONS)).collect(),
            Self::Training if is_recorded => evenly(step, most.min(TRIAL_SESSIONS)),
            Self::Training => (0..all.min(most)).collect(),
            Self::HeldOut if is_generated => (all..).take(all.max(FEWEST_HELD_OUT).min(most)).collect(),
            Self::HeldOut => (step - 1..all).step_by(step).collect(),
        }
    }
}
