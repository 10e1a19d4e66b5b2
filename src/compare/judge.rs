//! The one judge. It alone decides which options work, which wins, and how sure that is. Exit codes, verdicts, advice,
//! tables and charts only show what it found.

use serde::Serialize;

use super::assumptions::{Assumption, Uncertainty};
use crate::units::distinct;

/// A smaller difference than this share of the winner's figure does not matter.
pub(super) const LEAST_DIFFERENCE: f64 = 0.01;
/// With more sessions than this stopping early, an option fails, and a mean of its costs would mislead.
const MOST_UNFINISHED_SHARE: f64 = 0.05;

/// An option ranks below those that come earlier here, whatever it costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    #[display("works")]
    Works,
    /// It fails under an assumption that was tried.
    #[display("may fail")]
    MayFail,
    #[display("over budget")]
    OverBudget,
    #[display("fails")]
    Fails,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// The winner or one of its equals is best under every assumption.
    Firm,
    Depends,
    /// Nothing is worse than the winner, or its lead is within sampling noise.
    Tie,
}

/// All that the judge looks at in an option.
#[derive(Debug, Clone, Copy)]
pub struct RankKey {
    pub status: Status,
    /// False if it does not do the work that the others do. It then neither wins nor equals.
    pub does_the_work: bool,
    /// The cost, or whatever else is to be as low as it can be.
    pub score: f64,
}

/// Options are referred to by their places.
#[derive(Debug, Clone)]
pub struct Judgement {
    pub statuses: Vec<Status>,
    /// By option: the assumptions under which it fails, unless it fails in any case.
    pub fails_if: Vec<Vec<Assumption>>,
    /// None where nothing works.
    pub winner: Option<usize>,
    /// The winner, and the options of its status that are within 1% of it.
    pub equals: Vec<usize>,
    /// The best of the other options.
    pub runner_up: Option<usize>,
    /// None without a winner, or if it would take trials that were not run.
    pub confidence: Option<Confidence>,
    /// Whether the present setup is as good as the winner.
    pub keep_current: bool,
    pub trials: Vec<TrialJudgement>,
}

#[derive(Debug, Clone)]
pub struct TrialJudgement {
    pub assumption: Assumption,
    pub winner: Option<usize>,
    /// Whether something works under the assumption, and the usual answer does not hold there.
    pub overturns: bool,
}

pub fn too_many_stop(unfinished_share: f64) -> bool {
    unfinished_share > MOST_UNFINISHED_SHARE + 1e-12
}

impl RankKey {
    fn beats(&self, other: &Self) -> bool {
        (!self.does_the_work, self.status, self.score) < (!other.does_the_work, other.status, other.score)
    }

    fn is_as_good_as(&self, winner: &Self) -> bool {
        !Self { score: winner.score * (1.0 + LEAST_DIFFERENCE), ..*winner }.beats(self)
    }
}

/// The best option, and the first of several that are exactly alike. None if each one fails or does other work.
pub fn winner(keys: &[RankKey]) -> Option<usize> {
    best_of(keys, 0..keys.len()).filter(|&best| keys[best].does_the_work && keys[best].status != Status::Fails)
}

/// The winner, and the options that it does not beat by enough to matter.
pub fn equals(keys: &[RankKey]) -> Vec<usize> {
    let winner = winner(keys);
    (0..keys.len()).filter(|&option| winner.is_some_and(|winner| keys[option].is_as_good_as(&keys[winner]))).collect()
}

/// The least bad of these options, even if it fails.
pub fn best_of(keys: &[RankKey], options: impl Iterator<Item = usize>) -> Option<usize> {
    options.reduce(|best, next| if keys[next].beats(&keys[best]) { next } else { best })
}

/// `keys` has the options, and last the present setup. So has each trial. `differ` says whether the scores of two
/// options differ by more than sampling noise.
pub fn judge(
    keys: &[RankKey],
    trials: Option<&[(Assumption, Vec<RankKey>)]>,
    differ: impl Fn(usize, usize) -> bool,
) -> Judgement {
    let (shown, tried) = (keys.len() - 1, trials.unwrap_or_default());
    let fails_if = |option: usize| {
        let failing =
            tried.iter().filter(|(_, own)| own[option].status == Status::Fails && keys[option].status != Status::Fails);
        failing.map(|(assumption, _)| *assumption).collect()
    };
    let fails_if: Vec<Vec<Assumption>> = (0..keys.len()).map(fails_if).collect();
    // A trial settles one uncertainty, and an option may still fail by any other.
    let with_risks = |keys: &[RankKey], settled: Option<Uncertainty>| -> Vec<RankKey> {
        let marked = |(key, risks): (&RankKey, &Vec<Assumption>)| {
            let may_fail = risks.iter().any(|risk| Some(risk.uncertainty()) != settled);
            RankKey { status: key.status.max(if may_fail { Status::MayFail } else { Status::Works }), ..*key }
        };
        keys.iter().zip(&fails_if).map(marked).collect()
    };

    let keys = with_risks(keys, None);
    let (best, as_good) = (winner(&keys[..shown]), equals(&keys[..shown]));
    let runner_up = best.and(best_of(&keys, (0..shown).filter(|option| !as_good.contains(option))));
    let keep_current = keeps_present(&keys);
    let judge_trial = |(assumption, own): &(Assumption, Vec<RankKey>)| {
        let with_present = with_risks(own, Some(assumption.uncertainty()));
        let own = &with_present[..shown];
        // Where the present setup is itself in doubt, so is the answer that it may stay.
        let unseats_present =
            assumption.uncertainty() == Uncertainty::RecordedMode && keep_current && !keeps_present(&with_present);
        let has_other_winner = !equals(own).iter().any(|option| as_good.contains(option));
        let overturns = best.is_some() && winner(own).is_some() && (has_other_winner || unseats_present);
        TrialJudgement { assumption: *assumption, winner: winner(own), overturns }
    };
    let judged_trials: Vec<TrialJudgement> = tried.iter().map(judge_trial).collect();
    let confidence = best.and_then(|best| match runner_up {
        Some(other) if !is_ahead_by_score_alone(&keys[best], &keys[other]) || differ(best, other) => trials.map(|_| {
            if judged_trials.iter().any(|trial| trial.overturns) { Confidence::Depends } else { Confidence::Firm }
        }),
        _ => Some(Confidence::Tie),
    });
    Judgement {
        statuses: keys.iter().map(|key| key.status).collect(),
        keep_current,
        fails_if,
        winner: best,
        equals: as_good,
        runner_up,
        confidence,
        trials: judged_trials,
    }
}

/// Chooses among a search's options, each a larger change than the one before. A search overfits, so an option
/// replaces the best so far only by a better status, or if `gain_holds` on sessions that the search did not see.
pub fn simplest_that_holds(keys: &[RankKey], gain_holds: impl Fn(usize, usize) -> bool) -> usize {
    let replaces = |next: usize, kept: usize| {
        keys[next].beats(&keys[kept]) && (!is_ahead_by_score_alone(&keys[next], &keys[kept]) || gain_holds(next, kept))
    };
    let working = (1..keys.len()).filter(|&option| keys[option].status != Status::Fails);
    working.fold(0, |kept, next| if replaces(next, kept) { next } else { kept })
}

/// Whether the last of `keys`, which is the present setup, is as good as the winner among the rest.
fn keeps_present(keys: &[RankKey]) -> bool {
    let Some((present, options)) = keys.split_last() else { return false };
    winner(options).is_some_and(|best| present.is_as_good_as(&options[best]))
}

fn is_ahead_by_score_alone(key: &RankKey, other: &RankKey) -> bool {
    (key.status, key.does_the_work) == (other.status, other.does_the_work)
}

impl Judgement {
    /// Whether to leave the present setup: something else is better by enough to matter, and by more than noise.
    pub fn calls_for_a_change(&self) -> bool {
        self.winner.is_some() && !self.keep_current && self.confidence != Some(Confidence::Tie)
    }

    /// What the answer depends on. A tie depends on nothing.
    pub fn deciding_uncertainties(&self) -> Vec<Uncertainty> {
        let trials = self.trials.iter().filter(|trial| trial.overturns && self.confidence == Some(Confidence::Depends));
        distinct(trials.map(|trial| trial.assumption.uncertainty()))
    }

    /// The keys of a scenario that would settle the answer.
    pub fn depends_on(&self) -> Vec<&'static str> {
        self.deciding_uncertainties().into_iter().flat_map(Uncertainty::keys).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Status::{Fails, MayFail, OverBudget, Works};
    use super::*;

    /// The first option is also the present setup.
    fn keys(options: &[(Status, f64)]) -> Vec<RankKey> {
        options
            .iter()
            .chain(&options[..1])
            .map(|&(status, score)| RankKey { status, does_the_work: true, score })
            .collect()
    }

    #[test]
    fn status_comes_before_cost_and_nothing_that_fails_wins() {
        let winner = |options| judge(&keys(options), None, |_, _| true).winner;
        assert_eq!(winner(&[(Fails, 1.0), (OverBudget, 2.0), (MayFail, 3.0), (Works, 4.0)]), Some(3));
        assert_eq!(winner(&[(Fails, 1.0), (OverBudget, 3.0), (OverBudget, 2.0)]), Some(2));
        assert_eq!(winner(&[(Fails, 1.0), (Fails, 2.0)]), None);
    }

    #[test]
    fn one_percent_does_not_matter_in_the_answer_or_in_a_trial() {
        let usual = keys(&[(Works, 100.9), (Works, 100.0), (Works, 101.1)]);
        let confidence = |third: f64| {
            let trial = (Assumption::ColdStart, keys(&[(Works, 100.0), (Works, 105.0), (Works, third)]));
            let judged = judge(&usual, Some(&[trial]), |_, _| true);
            assert!(judged.winner == Some(1) && judged.equals == [0, 1] && judged.keep_current);
            judged.confidence.unwrap()
        };
        assert_eq!([99.1, 98.9].map(confidence), [Confidence::Firm, Confidence::Depends]);
    }

    #[test]
    fn an_option_that_fails_in_one_trial_loses_in_all_but_those_that_settle_the_risk() {
        let usual = keys(&[(Works, 2.0), (Works, 1.0)]);
        let trials = [
            (Assumption::GatewayForwards, usual.clone()),
            (Assumption::GatewayRejects, keys(&[(Works, 2.0), (Fails, 0.0)])),
            (Assumption::ColdStart, usual.clone()),
        ];
        let judged = judge(&usual, Some(&trials), |_, _| true);
        assert_eq!((judged.statuses[1], judged.winner), (MayFail, Some(0)));
        assert_eq!(judged.deciding_uncertainties(), [Uncertainty::Gateway]);
    }
}
