//! Which option won, if any did, and what would settle a tie.

use serde::Serialize;

use super::arm::{Arm, Difference};
use super::saved::{COST, SUCCESS, SavedRun};
use crate::compare::Status;
use crate::compare::judge::{self, RankKey};
use crate::statement::Statement;
use crate::stats::{comparable_means, variance};
use crate::units::{less_or_more, percent, quantity, signed};

/// Each difference is `best` less `rival`.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Verdict {
    /// It passes no fewer tasks than any other option. Each of those is measurably dearer, or fails measurably more.
    Winner {
        best: String,
        rival: String,
        difference: Difference,
    },
    /// The rival is measurably cheaper but passed fewer tasks, by a margin that may be chance.
    CheaperFailsMore {
        best: String,
        rival: String,
        difference: Difference,
    },
    Tie {
        best: String,
        rival: String,
        difference: Difference,
        remedy: Remedy,
    },
    /// They have fewer than two finished pairs.
    TooFewRuns {
        best: String,
        rival: String,
    },
    NothingPassed,
    OneOption,
}

/// What would settle a tie, if the difference stayed as it was measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
pub enum Remedy {
    /// This many more runs of each task, under each option.
    #[display("If that difference is real, about {} of each task would show it.", quantity(*_0 as usize, "more run"))]
    MoreRuns(u64),
    /// The tasks disagree, which no number of runs mends.
    #[display("The tasks disagree, so more runs would not settle it. If that difference is real, about {} would.",
              quantity(*_0 as usize, "more task"))]
    MoreTasks(u64),
    /// The difference is too small for any practical series.
    #[display("So small a difference does not matter.")]
    None,
}

/// More than this many runs or tasks would cost far more than so small a difference could save.
const MOST_WORTH_ADDING: f64 = 1000.0;
/// Success rates are means of fractions, so equal ones can differ by rounding.
const SAME_RATE: f64 = 1e-9;

impl Verdict {
    pub fn winner(&self) -> Option<&str> {
        if let Self::Winner { best, .. } = self { Some(best) } else { None }
    }
}

pub(super) fn decide(arms: &[Arm]) -> Verdict {
    if arms.len() < 2 {
        return Verdict::OneOption;
    }
    if !arms.iter().flat_map(|arm| &arm.runs).any(|run| run.succeeded()) {
        return Verdict::NothingPassed;
    }
    let keys = rank_keys(arms);
    let (best, equals) = (judge::winner(&keys).unwrap_or(0), judge::equals(&keys));
    let rivals = (0..arms.len()).filter(|&rival| rival != best);
    let against_each = rivals.map(|rival| against(&arms[best], &arms[rival], equals.contains(&rival)));
    // The weakest claim is the one that holds against them all.
    let weakest = against_each.min_by(|one, other| strength(one).partial_cmp(&strength(other)).expect("no NaN"));
    weakest.expect("there are two options")
}

/// Success comes before cost: to the judge, an option that passes fewer tasks than another does not do the work.
fn rank_keys(arms: &[Arm]) -> Vec<RankKey> {
    let units = arms.iter().map(|arm| arm.units.len()).max().unwrap_or(0);
    let means = |figure| {
        comparable_means(arms.iter().map(move |arm| arm.column(figure).chain(std::iter::repeat(None)).take(units)))
    };
    let (rates, costs) = (means(SUCCESS), means(COST));
    let best_rate = rates.iter().flatten().copied().fold(0.0, f64::max);
    let key = |(arm, (rate, cost)): (&Arm, (Option<f64>, Option<f64>))| RankKey {
        status: Status::Works,
        does_the_work: rate.is_none_or(|rate| rate > best_rate - SAME_RATE),
        score: cost.or_else(|| super::saved::mean(&arm.runs, COST)).unwrap_or(f64::INFINITY),
    };
    arms.iter().zip(rates.into_iter().zip(costs)).map(key).collect()
}

/// `is_equal` is whether the judge found the difference too small to matter.
fn against(best_arm: &Arm, rival_arm: &Arm, is_equal: bool) -> Verdict {
    let (best, rival) = (best_arm.name.to_owned(), rival_arm.name.to_owned());
    let Some(difference) = best_arm.versus(rival_arm).filter(|difference| difference.pairs > 1) else {
        return Verdict::TooFewRuns { best, rival };
    };
    let Difference { cost_usd, success_rate, .. } = difference;
    if is_equal {
        Verdict::Tie { best, rival, difference, remedy: Remedy::None }
    } else if success_rate.low > SAME_RATE || (cost_usd.high < 0.0 && success_rate.mean > -SAME_RATE) {
        Verdict::Winner { best, rival, difference }
    } else if cost_usd.includes_zero() {
        Verdict::Tie { best, rival, difference, remedy: remedy(best_arm, rival_arm, &difference) }
    } else {
        Verdict::CheaperFailsMore { best, rival, difference }
    }
}

/// A rank, and within it the saving, so that the rival that is named is the one that costs least.
fn strength(verdict: &Verdict) -> (u8, f64) {
    match verdict {
        Verdict::CheaperFailsMore { difference, .. } => (0, -difference.cost_usd.mean),
        Verdict::Tie { difference, .. } => (2, -difference.cost_usd.mean),
        Verdict::Winner { difference, .. } => (3, -difference.cost_usd.mean),
        Verdict::TooFewRuns { .. } | Verdict::NothingPassed | Verdict::OneOption => (1, 0.0),
    }
}

/// The gaps between two options vary from task to task, and from run to run. More runs shrink only the second.
fn remedy(best: &Arm, rival: &Arm, difference: &Difference) -> Remedy {
    let has_cost = |runs: &[&SavedRun]| runs.iter().any(|run| COST(run).is_some());
    let units = best.units.iter().zip(&rival.units).map(|(own, others)| (&own[..], &others[..]));
    let pairs: Vec<_> = units.filter(|(own, others)| has_cost(own) && has_cost(others)).collect();
    let count = pairs.len() as f64;
    // An interval narrows with the root of the sample, so this is how much of the variance may stay.
    let affordable_share = (difference.cost_usd.mean / difference.cost_usd.margin()).powi(2);
    let more = |now: f64, times: f64| {
        let more = (now * (times - 1.0)).ceil().max(1.0);
        (times.is_finite() && more <= MOST_WORTH_ADDING).then_some(more as u64)
    };
    if best.is_by_round {
        return more(count, 1.0 / affordable_share).map_or(Remedy::None, Remedy::MoreRuns);
    }

    let gaps = best.pairs(rival, COST).gaps();
    let noise_of_pair =
        |(own, others): &(&[&SavedRun], &[&SavedRun])| Some(variance_of_mean(own)? + variance_of_mean(others)?);
    let noises: Vec<f64> = pairs.iter().filter_map(noise_of_pair).collect();
    // One run of each task cannot tell the two kinds of variance apart, and a second one would.
    let run_share = match variance(&gaps) {
        Some(total) if !noises.is_empty() => (noises.iter().sum::<f64>() / noises.len() as f64 / total).min(1.0),
        _ => 1.0,
    };
    let room_for_noise = affordable_share - (1.0 - run_share);
    let rounds = pairs.iter().map(|(own, _)| own.len() as f64).sum::<f64>() / count;
    let by_runs = if room_for_noise > 0.0 { more(rounds, run_share / room_for_noise) } else { None };
    let by_tasks = more(count, 1.0 / affordable_share);
    by_runs.map(Remedy::MoreRuns).or(by_tasks.map(Remedy::MoreTasks)).unwrap_or(Remedy::None)
}

fn variance_of_mean(runs: &[&SavedRun]) -> Option<f64> {
    let costs: Vec<f64> = runs.iter().filter_map(|run| COST(run)).collect();
    Some(variance(&costs)? / costs.len() as f64)
}

impl Verdict {
    pub fn statement(&self) -> Statement {
        let sentences = match self {
            Self::Winner { best, rival, difference } => {
                let passes = match difference.cost_usd.high < 0.0 {
                    true => "no fewer tasks".into(),
                    false => format!("{} more of its runs", percent(difference.success_rate.mean)),
                };
                vec![format!("\"{best}\" wins."), format!("It passes {passes}, and {}.", costs(difference, rival))]
            }
            Self::CheaperFailsMore { best, rival, difference } => vec![
                format!(
                    "No winner: \"{rival}\" costs {} less than \"{best}\", but failed {} more of its runs.",
                    percent(difference.cost_usd.mean / (difference.base_cost_usd + difference.cost_usd.mean)),
                    percent(difference.success_rate.mean)
                ),
                "That may be chance, so read its failures before you choose it.".into(),
            ],
            Self::Tie { best, rival, difference, remedy } => {
                vec![format!("A tie: \"{best}\" {}.", costs(difference, rival)), remedy.to_string()]
            }
            Self::TooFewRuns { best, rival } => vec![
                format!("Cannot tell: \"{best}\" and \"{rival}\" have fewer than two finished pairs of runs."),
                "Add a task, or raise --runs.".into(),
            ],
            Self::NothingPassed => vec!["No run succeeded under any option.".into()],
            Self::OneOption => vec!["Only one option has runs, so there is nothing to compare.".into()],
        };
        sentences.into_iter().collect()
    }
}

fn costs(difference: &Difference, rival: &str) -> String {
    let change = difference.cost_change();
    let (low, high) = (signed(change.low, percent), signed(change.high, percent));
    format!("costs {} than \"{rival}\" (95% interval {low} to {high})", less_or_more(change.mean))
}
