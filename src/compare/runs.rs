//! What each session came to under each option, and the paired differences between options.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::judge::too_many_stop;
use super::metric::Metric;
use super::options::{OptionName, OptionSet, ResolvedOption};
use crate::claude_code::client::{Decision, Mode, Prices, Rule};
use crate::progress::Progress;
use crate::sim::{Outcome, Summary};
use crate::stats::{Estimate, Pairs, comparable_means};
use crate::workload::WorkloadKind;

/// What is known of an option before any session runs.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OptionInfo {
    pub name: OptionName,
    pub mode: Mode,
    pub decision: Decision,
    pub rule: Rule,
    pub startup_tokens: u64,
    /// The part of the startup context that is the MCP servers'.
    pub server_startup_tokens: u64,
    pub window: u64,
    pub compaction_trigger: Option<u32>,
    /// False if the option changes the work, so that its sessions are not the reference's.
    pub paired: bool,
    /// Whether a server is reached through a gateway, an agent or a CLI, whose figures are partly assumed.
    pub assumes_a_route: bool,
    /// Whether every request would fail if a gateway, of which nothing is known, rejects tool references.
    #[serde(skip)]
    pub risks_gateway: bool,
    /// Whether it is held to any limit.
    #[serde(skip)]
    pub has_budget: bool,
    /// The largest startup context that the budget allows.
    #[serde(skip)]
    pub startup_limit: Option<f64>,
    #[serde(skip)]
    pub limits_usd: DollarLimits,
    #[serde(skip)]
    pub prices: Prices,
}

/// What the budget allows for a session, for the month of the option's own team, and for that of all teams.
#[derive(Debug, Clone, Copy)]
pub struct DollarLimits {
    pub session: Option<f64>,
    pub team: Option<f64>,
    pub all_teams: Option<f64>,
}

/// One session under one option.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SessionRun {
    pub summary: Summary,
    /// Calls of the reference's work that the option has no tool for.
    pub calls_lost: f32,
}

#[derive(Debug, Clone)]
pub struct Runs {
    pub options: Vec<OptionInfo>,
    pub kind: WorkloadKind,
    /// The runs, by option and then by session.
    columns: Vec<Arc<Vec<SessionRun>>>,
    /// Further sessions, which show how much sessions vary and count for nothing else. There may be none.
    pub(super) for_spread: Vec<Arc<Vec<SessionRun>>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, derive_more::Add)]
pub struct Outcomes {
    pub completed: usize,
    pub overflow: usize,
    pub thrash: usize,
    pub failed: usize,
}

impl OptionInfo {
    pub(super) fn new(option: &ResolvedOption, options: &OptionSet) -> Self {
        let (startup, client) = (option.startup(), &option.sized().client);
        Self {
            name: option.name.clone(),
            mode: startup.mode,
            decision: startup.decision(),
            rule: startup.rule(),
            startup_tokens: startup.tokens(),
            server_startup_tokens: startup.sums.at_startup(startup.decision()),
            window: client.window(),
            compaction_trigger: client.compaction_trigger,
            startup_limit: super::budget::startup_limit(&option.scenario().budget, client.window()),
            limits_usd: DollarLimits {
                session: option.scenario().budget.session_usd.map(|usd| usd.0),
                team: option.team.as_ref().and_then(|team| team.own_limit_usd),
                all_teams: option.team.as_ref().and_then(|team| team.total_limit_usd),
            },
            prices: client.tariff.prices,
            paired: option.paired,

            assumes_a_route: option.scenario().servers.iter().any(|server| server.via.is_some()),
            risks_gateway: options.risks_gateway(option, &startup),
            has_budget: option.limits_dollars() || !option.scenario().budget.limits().is_empty(),
        }
    }
}

impl SessionRun {
    fn finishes(&self) -> bool {
        self.summary.outcome == Outcome::Completed
    }

    fn figure(&self, metric: Metric, must_finish: bool) -> Option<f64> {
        (self.finishes() || !must_finish).then(|| metric.of(&self.summary))
    }
}

impl Outcomes {
    pub fn unfinished(&self) -> usize {
        self.overflow + self.thrash + self.failed
    }

    pub fn sessions(&self) -> usize {
        self.completed + self.unfinished()
    }

    pub fn unfinished_share(&self) -> f64 {
        self.unfinished() as f64 / self.sessions() as f64
    }
}

/// Calls `run_session` with each number below `sessions`, on all cores, and gives one column for each option.
/// Only the runs are kept, so memory does not hold the sessions. A batch is one parallel task.
pub(super) fn run_in_batches(
    options: usize,
    sessions: usize,
    batch_size: usize,
    progress: &dyn Progress,
    run_session: impl Fn(usize) -> Vec<SessionRun> + Sync,
) -> Vec<Vec<SessionRun>> {
    let mut columns = vec![vec![SessionRun::default(); sessions]; options];
    let mut batches: Vec<Vec<&mut [SessionRun]>> = (0..sessions.div_ceil(batch_size)).map(|_| Vec::new()).collect();
    for column in &mut columns {
        batches.iter_mut().zip(column.chunks_mut(batch_size)).for_each(|(batch, cells)| batch.push(cells));
    }
    progress.expect(sessions as u64);
    batches.into_par_iter().enumerate().for_each(|(batch, mut cells_by_option)| {
        let numbers = batch * batch_size..sessions.min((batch + 1) * batch_size);
        progress.advance(numbers.len() as u64);
        for (row, number) in numbers.enumerate() {
            for (cells, run) in cells_by_option.iter_mut().zip(run_session(number)) {
                cells[row] = run;
            }
        }
    });
    columns
}

impl Runs {
    pub(super) fn new(options: Vec<OptionInfo>, kind: WorkloadKind, columns: Vec<Arc<Vec<SessionRun>>>) -> Self {
        Self { for_spread: vec![Arc::default(); options.len()], options, kind, columns }
    }

    pub(super) fn of_options(&self, options: &[usize]) -> Self {
        let (columns, for_spread) = (pick(&self.columns, options), pick(&self.for_spread, options));
        Self { options: pick(&self.options, options), kind: self.kind, columns, for_spread }
    }

    /// `numbers` gives the sessions to keep for an option.
    pub(super) fn of_sessions(&self, numbers: impl Fn(usize) -> Vec<usize>) -> Self {
        let columns = self.columns.iter().enumerate().map(|(option, column)| Arc::new(pick(column, &numbers(option))));
        Self::new(self.options.clone(), self.kind, columns.collect())
    }

    /// The number of options that were asked for. See [`OptionSet::all`] for the two that follow them.
    pub fn shown(&self) -> usize {
        self.options.len() - 2
    }

    /// The reference's number of sessions.
    pub fn sessions(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }

    pub fn column(&self, option: usize) -> &[SessionRun] {
        &self.columns[option]
    }

    pub fn values(&self, option: usize, metric: Metric) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.columns[option].iter().map(move |run| metric.of(&run.summary))
    }

    pub fn mean(&self, option: usize, metric: Metric) -> f64 {
        self.mean_of(option, |run| metric.of(&run.summary))
    }

    /// The mean with its interval.
    pub fn estimate(&self, option: usize, metric: Metric) -> Estimate {
        let values = |column: &[SessionRun]| Vec::from_iter(column.iter().map(|run| metric.of(&run.summary)));
        Estimate::with_spread_of(&values(&self.columns[option]), &values(&self.for_spread[option]))
    }

    pub fn mean_of(&self, option: usize, figure: impl Fn(&SessionRun) -> f64) -> f64 {
        let column = &self.columns[option];
        column.iter().map(figure).sum::<f64>() / column.len() as f64 + 0.0
    }

    pub fn calls_lost(&self, option: usize) -> f64 {
        self.mean_of(option, |run| run.calls_lost.into())
    }

    pub fn outcomes(&self, option: usize) -> Outcomes {
        let mut outcomes = Outcomes::default();
        for run in self.column(option) {
            match run.summary.outcome {
                Outcome::Completed => outcomes.completed += 1,
                Outcome::Overflow => outcomes.overflow += 1,
                Outcome::Thrash => outcomes.thrash += 1,
                Outcome::Failed => outcomes.failed += 1,
            }
        }
        outcomes
    }

    /// False where so many sessions stop early that the means are only lower bounds.
    pub fn has_figures(&self, option: usize) -> bool {
        !too_many_stop(self.outcomes(option).unfinished_share())
    }

    /// Each option's mean over the same sessions. A session that stops early looks cheap, so the few that do under any
    /// paired option are left out for all of them.
    pub(super) fn comparable_means(&self, metric: Metric) -> Vec<f64> {
        let is_comparable = |option: &usize| self.options[*option].paired && self.has_figures(*option);
        let comparable: Vec<usize> = (0..self.options.len()).filter(is_comparable).collect();
        let finished = |&option: &usize| self.columns[option].iter().map(move |run| run.figure(metric, true));
        let mut means: Vec<f64> = (0..self.options.len()).map(|option| self.mean(option, metric)).collect();
        for (&option, mean) in comparable.iter().zip(comparable_means(comparable.iter().map(finished))) {
            means[option] = mean.unwrap_or(means[option]);
        }
        means
    }

    /// A session that stops early looks cheap, and its work still has to be done. So where a few stop, they are taken to
    /// differ from another setup's by the same share as the sessions that finish. That is the billed setup if all its
    /// sessions finish, so that an option's bill does not depend on which others are compared. Otherwise it is the first.
    pub(super) fn mean_usd_of_whole_work(&self, option: usize) -> f64 {
        let billed = self.options.len() - 1;
        let is_whole =
            self.outcomes(billed).unfinished() == 0 && self.column(billed).len() == self.column(option).len();
        let anchor = if is_whole { billed } else { 0 };
        let few_stop = self.outcomes(option).unfinished() > 0 && self.has_figures(option) && self.has_figures(anchor);
        if !few_stop || !self.are_paired(option, 0) {
            return self.mean(option, Metric::CostUsd);
        }
        let pairs = self.pairs(&self.columns, option, anchor, Metric::CostUsd);
        self.mean(anchor, Metric::CostUsd) * pairs.ratio().unwrap_or(1.0)
    }

    /// How much more `option` has than `other`, session by session.
    pub fn difference(&self, option: usize, other: usize, metric: Metric) -> Estimate {
        if option == other {
            Estimate::default()
        } else if self.are_paired(option, other) {
            let gaps = |columns| self.pairs(columns, option, other, metric).gaps();
            Estimate::with_spread_of(&gaps(&self.columns), &gaps(&self.for_spread))
        } else {
            self.estimate(option, metric).less(self.estimate(other, metric))
        }
    }

    /// By session: the dollars that `option` saves against `other`, or zero where either stops early.
    pub fn savings_by_session(&self, option: usize, other: usize) -> Vec<f64> {
        let cost = |run: &SessionRun| run.figure(Metric::CostUsd, true);
        let saving = |(own, other)| cost(other).zip(cost(own)).map_or(0.0, |(other, own)| other - own);
        self.column(option).iter().zip(self.column(other)).map(saving).collect()
    }

    /// Whether the difference between two options is more than noise.
    pub fn differ(&self, option: usize, other: usize, metric: Metric) -> bool {
        let difference = self.difference(option, other, metric);
        match self.kind {
            WorkloadKind::Generated if self.sessions() == 1 => false,
            _ if !difference.includes_zero() => true,
            WorkloadKind::Transcripts if self.are_paired(option, other) => {
                self.pairs(&self.columns, option, other, metric).agree_in_proportion()
            }
            _ => false,
        }
    }

    /// A session that stops early looks cheap, so the few that do under either option are left out.
    fn pairs(&self, columns: &[Arc<Vec<SessionRun>>], option: usize, other: usize, metric: Metric) -> Pairs {
        let few_stop = self.has_figures(option) && self.has_figures(other);
        let figures = |option: usize| columns[option].iter().map(move |run| run.figure(metric, few_stop));
        Pairs::of(figures(option), figures(other))
    }

    fn are_paired(&self, option: usize, other: usize) -> bool {
        self.options[option].paired && self.options[other].paired
    }

    /// Whether two options start alike and give exactly the same sessions.
    pub fn are_twins(&self, option: usize, other: usize) -> bool {
        let start = |info: &OptionInfo| (info.decision, info.paired, info.risks_gateway);
        start(&self.options[option]) == start(&self.options[other]) && self.columns[option] == self.columns[other]
    }

    /// The session that ends as most do under each option, and is nearest to the means in cost and searches.
    pub fn typical(&self) -> usize {
        const OTHER_ENDING: f64 = 1e3;
        let mut distances = vec![0.0; self.sessions()];
        for option in (0..self.shown()).filter(|&option| self.options[option].paired) {
            let most_finish = self.mean_of(option, |run| run.finishes().into()) >= 0.5;
            let means = [Metric::CostUsd, Metric::Searches].map(|metric| (metric, self.mean(option, metric)));
            for (distance, run) in distances.iter_mut().zip(self.column(option)) {
                let off = |(metric, mean): (Metric, f64)| (metric.of(&run.summary) - mean).abs() / mean.max(1e-9);
                *distance += means.map(off).iter().sum::<f64>();
                *distance += if run.finishes() == most_finish { 0.0 } else { OTHER_ENDING };
            }
        }
        (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0)
    }
}

pub(super) fn pick<T: Clone>(items: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| items[place].clone()).collect()
}
