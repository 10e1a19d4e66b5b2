//! One option's measured runs, in the units by which options are paired.

use indexmap::IndexSet;
use serde::Serialize;

use super::saved::{COST, Figure, REQUESTS, SECONDS, SUCCESS, SavedRun, mean};
use crate::stats::{Estimate, Pairs};

/// One option less another, paired by task, with 95% intervals.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// The tasks that both finished or, where there is only one task, its rounds. One pair has no interval.
    pub pairs: usize,
    pub cost_usd: Estimate,
    /// The other option's mean cost over the same pairs, of which `cost_usd` can be taken as a share.
    pub base_cost_usd: f64,
    pub requests: Estimate,
    pub seconds: Estimate,
    /// Unfinished runs count as failures.
    pub success_rate: Estimate,
}

pub struct Arm<'a> {
    pub name: &'a str,
    pub runs: Vec<&'a SavedRun>,
    /// Runs of one task are alike, so each task is a unit. A lone task has only its rounds to offer.
    pub units: Vec<Vec<&'a SavedRun>>,
    pub is_by_round: bool,
}

impl Difference {
    /// The difference in cost as a share of the other option's. Nothing saves more than all of that.
    pub fn cost_change(&self) -> Estimate {
        let share = |usd: f64| if self.base_cost_usd > 0.0 { (usd / self.base_cost_usd).max(-1.0) } else { 0.0 };
        Estimate { mean: share(self.cost_usd.mean), low: share(self.cost_usd.low), high: share(self.cost_usd.high) }
    }
}

impl<'a> Arm<'a> {
    pub fn new(name: &'a str, all_runs: &'a [SavedRun], tasks: &IndexSet<&str>) -> Self {
        let runs: Vec<&SavedRun> = all_runs.iter().filter(|run| run.option == name).collect();
        let is_by_round = tasks.len() == 1;
        let mut units = vec![Vec::new(); if is_by_round { runs.len() } else { tasks.len() }];
        for (round, run) in runs.iter().enumerate() {
            units[if is_by_round { round } else { tasks.get_index_of(&*run.task).unwrap_or(0) }].push(*run);
        }
        Self { name, runs, units, is_by_round }
    }

    /// By unit: the mean of the runs that have the figure.
    pub fn column(&self, figure: Figure) -> impl Iterator<Item = Option<f64>> + Clone {
        self.units.iter().map(move |runs| mean(runs, figure))
    }

    pub fn pairs(&self, other: &Self, figure: Figure) -> Pairs {
        Pairs::of(self.column(figure), other.column(figure))
    }

    pub fn versus(&self, other: &Self) -> Option<Difference> {
        let (costs, less) =
            (self.pairs(other, COST), |figure| Estimate::student(self.pairs(other, figure).gaps().into_iter()));
        (!costs.gaps().is_empty()).then(|| Difference {
            pairs: costs.gaps().len(),
            cost_usd: less(COST),
            base_cost_usd: costs.mean_of_other(),
            requests: less(REQUESTS),
            seconds: less(SECONDS),
            success_rate: less(SUCCESS),
        })
    }
}
