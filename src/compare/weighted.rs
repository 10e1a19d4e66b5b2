//! The runs of several teams as one whole, each weighted by its share.

use super::metric::Metric;
use super::runs::{OptionInfo, Outcomes, Runs, SessionRun};
use crate::claude_code::client::Decision;
use crate::stats::{Estimate, Stat};
use crate::workload::WorkloadKind;

/// Each team's runs with their weight. There is at least one team, and all have the same options.
pub struct WeightedRuns<'r>(Vec<(&'r Runs, f64)>);

impl<'r> WeightedRuns<'r> {
    pub(super) fn new(teams: Vec<(&'r Runs, f64)>) -> Self {
        Self(teams)
    }

    /// Generated if any team's sessions are.
    pub fn kind(&self) -> WorkloadKind {
        let is_generated = self.all().any(|runs| runs.kind == WorkloadKind::Generated);
        if is_generated { WorkloadKind::Generated } else { self.largest().kind }
    }

    pub fn sessions(&self) -> usize {
        self.all().map(Runs::sessions).max().unwrap_or(0)
    }

    /// The option's settings are those of a team whose first request fails, or else of the largest. Its startup context
    /// is the mean over the teams, and it is unpaired, assumed or at risk if it is so for any team.
    pub fn info(&self, option: usize) -> OptionInfo {
        let all = || self.all().map(|runs| &runs.options[option]);
        let mean =
            |tokens: fn(&OptionInfo) -> u64| self.sum(|runs| tokens(&runs.options[option]) as f64).round() as u64;
        let failing = all().find(|info| info.decision == Decision::Fails);
        OptionInfo {
            startup_tokens: mean(|info| info.startup_tokens),
            server_startup_tokens: mean(|info| info.server_startup_tokens),
            paired: all().all(|info| info.paired),
            assumes_a_route: all().any(|info| info.assumes_a_route),
            risks_gateway: all().any(|info| info.risks_gateway),
            has_budget: all().any(|info| info.has_budget),
            ..failing.unwrap_or(&self.largest().options[option]).clone()
        }
    }

    pub fn mean(&self, option: usize, metric: Metric) -> f64 {
        self.sum(|runs| runs.mean(option, metric))
    }

    pub fn mean_of(&self, option: usize, figure: impl Fn(&SessionRun) -> f64) -> f64 {
        self.sum(|runs| runs.mean_of(option, &figure))
    }

    pub fn sum(&self, figure: impl Fn(&Runs) -> f64) -> f64 {
        self.0.iter().map(|(runs, weight)| figure(runs) * weight).sum()
    }

    pub(super) fn stat(&self, option: usize, metric: Metric) -> Stat {
        let samples = self.0.iter().map(|(runs, weight)| (runs.values(option, metric).collect(), *weight));
        let means = self.0.iter().map(|(runs, weight)| (runs.estimate(option, metric), *weight));
        Stat::new(Estimate::weighted_sum(means), samples.collect())
    }

    pub fn outcomes(&self, option: usize) -> Outcomes {
        self.all().map(|runs| runs.outcomes(option)).fold(Outcomes::default(), |all, own| all + own)
    }

    pub(super) fn are_twins(&self, option: usize, other: usize) -> bool {
        self.all().all(|runs| runs.are_twins(option, other))
    }

    pub fn difference(&self, option: usize, other: usize, metric: Metric) -> Estimate {
        Estimate::weighted_sum(self.0.iter().map(|(runs, weight)| (runs.difference(option, other, metric), *weight)))
    }

    /// Whether the difference is more than noise: in the sum, or in each team that has one, and all in one direction.
    pub(super) fn differ(&self, option: usize, other: usize, metric: Metric) -> bool {
        let sum = self.difference(option, other, metric);
        let agrees = |(runs, weight): &(&Runs, f64)| {
            let gap = runs.difference(option, other, metric).mean * weight;
            gap == 0.0 || gap * sum.mean > 0.0 && runs.differ(option, other, metric)
        };
        sum.mean != 0.0 && self.0.iter().all(agrees) || self.0.len() > 1 && !sum.includes_zero()
    }

    fn all(&self) -> impl Iterator<Item = &'r Runs> {
        self.0.iter().map(|(runs, _)| *runs)
    }

    /// The first of the largest teams.
    fn largest(&self) -> &'r Runs {
        self.0.iter().min_by(|(_, a), (_, b)| b.total_cmp(a)).expect("there is a team").0
    }
}
