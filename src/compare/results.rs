//! A study's runs, and the same runs again under each assumption that its scenario leaves open.

use rayon::prelude::*;

use super::accuracy::ACCURACY;
use super::added_calls;
use super::assessment::{self, Assessment, Means};
use super::assumptions::{Assumption, BillError};
use super::judge::{self, Judgement, RankKey};
use super::metric::Metric;
use super::options::OptionSet;
use super::ranking::share_more;
use super::runs::{Runs, pick};
use super::sample::Sample;
use super::sessions::{Sessions, refuse_if_too_long};
use super::study::Study;
use super::weighted::WeightedRuns;
use crate::error::Result;
use crate::progress::Progress;
use crate::scenario::Billing;
use crate::stats::Range;
use crate::workload::WorkloadKind;

/// Whether to find out how sure the answer is, which takes several times as long as the answer does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    AnswerOnly,
    WithConfidence,
}

/// An assumption, with the assessments by team. A team has None where it leaves nothing open.
type TrialAssessments = (Assumption, Vec<Option<Vec<Assessment>>>);

pub struct Results {
    pub study: Study,
    /// What the options are scored by.
    metric: Metric,
    /// Each team's runs.
    pub runs: Vec<Runs>,
    /// The assessments, by team and then by option.
    assessed: Vec<Vec<Assessment>>,
    /// By team and then by option: what `callsPerSession` adds to its difference from the first. Empty unless it was run.
    calls_usd: Vec<Vec<f64>>,
    trials: Option<Vec<TrialAssessments>>,
}

impl Results {
    pub fn of(study: Study, depth: Depth, progress: &dyn Progress) -> Result<Self> {
        let mut results = Self::run(study, Sample::All, Metric::CostUsd, progress)?;
        let of_team = |(options, runs)| added_calls::cost_by_option(options, runs);
        results.calls_usd = results.study.teams.iter().zip(&results.runs).map(of_team).collect::<Result<_>>()?;
        if depth == Depth::WithConfidence { results.with_trials() } else { Ok(results) }
    }

    pub fn run(study: Study, sample: Sample, metric: Metric, progress: &dyn Progress) -> Result<Self> {
        let sessions = study.teams.iter().map(Sessions::new).collect::<Result<Vec<_>>>()?;
        refuse_if_too_long(sessions.iter().map(Sessions::requests).sum())?;
        let runs = sessions.iter().map(|sessions| sessions.run(sample, progress)).collect();
        drop(sessions);
        Ok(Self::assess(study, metric, runs))
    }

    fn assess(study: Study, metric: Metric, runs: Vec<Runs>) -> Self {
        let of_team = |(options, runs)| assessment::of_team(options, runs, &Means::of(runs, metric));
        let assessed = study.teams.iter().zip(&runs).map(of_team).collect();
        Self { assessed, study, metric, runs, calls_usd: Vec::new(), trials: None }
    }

    /// Runs a sample of the sessions again under each open assumption, for all teams at once.
    pub fn with_trials(mut self) -> Result<Self> {
        let open_in = |team: usize| {
            let (options, runs) = (&self.study.teams[team], &self.runs[team]);
            let all = (0..options.all.len()).flat_map(|option| runs.column(option));
            let guesses_calls = (0..options.all.len()).any(|option| self.calls_usd(Some(team), option) != 0.0);
            Assumption::open_in(options, all.map(|run| &run.summary), guesses_calls)
        };
        let open: Vec<Vec<Assumption>> = (0..self.runs.len()).map(open_in).collect();
        let usual_means = |(options, runs): (&OptionSet, &Runs)| {
            let sessions = Sessions::new(options)?;
            let sample = runs.of_sessions(|option| sessions.numbers(option, Sample::Trial));
            Ok((Means::of(runs, self.metric), Means::of(&sample, self.metric)))
        };
        let usual: Vec<_> = self.study.teams.iter().zip(&self.runs).map(usual_means).collect::<Result<_>>()?;
        let try_in = |assumption: Assumption, team: usize| {
            match assumption {
                Assumption::ShortRunError => return Ok(self.with_dearer_search(team, &usual[team].0)),
                Assumption::CallRate(scale) => return Ok(self.with_calls_times(scale, team, &usual[team].0)),
                _ => {}
            }
            let options = assumption.made_in(&self.study.teams[team])?;
            let runs = Sessions::new(&options)?.run(Sample::Trial, &());
            let (mut means, (all, sample)) = (Means::of(&runs, self.metric), &usual[team]);
            // Another workload has other sessions, on which the usual ones have no bearing.
            if !matches!(assumption, Assumption::Workload(_)) {
                means = (0..means.len()).map(|option| means[option].corrected(all[option], sample[option])).collect();
            }
            Ok(assessment::of_team(&options, &runs, &means))
        };
        let try_out = |assumption: Assumption| {
            let teams = (0..open.len())
                .map(|team| open[team].contains(&assumption).then(|| try_in(assumption, team)).transpose());
            Ok((assumption, teams.collect::<Result<_>>()?))
        };
        self.trials = Some(Assumption::of_any(&open).into_par_iter().map(try_out).collect::<Result<_>>()?);
        Ok(self)
    }

    /// A team's assessments, if each option that searches costs more by the error that is usual on short runs.
    fn with_dearer_search(&self, team: usize, usual: &[Means]) -> Vec<Assessment> {
        let runs = &self.runs[team];
        let dearer = |(option, means): (usize, &Means)| match runs.mean(option, Metric::Searches) > 0.0 {
            true => means.with_cost_times(1.0 + ACCURACY.short_run_error, self.metric),
            false => *means,
        };
        assessment::of_team(&self.study.teams[team], runs, &Vec::from_iter(usual.iter().enumerate().map(dearer)))
    }

    /// A team's assessments, if the calls that options add cost this many times as much.
    fn with_calls_times(&self, scale: f64, team: usize, usual: &[Means]) -> Vec<Assessment> {
        let runs = &self.runs[team];
        let scaled = |(option, means): (usize, &Means)| {
            let share = self.calls_usd(Some(team), option) / runs.mean(option, Metric::CostUsd).max(f64::MIN_POSITIVE);
            means.with_cost_times(1.0 + (scale - 1.0) * share, self.metric)
        };
        assessment::of_team(&self.study.teams[team], runs, &Vec::from_iter(usual.iter().enumerate().map(scaled)))
    }

    /// What `callsPerSession` adds to a session's cost under an option, beyond what it adds under the first.
    pub(super) fn calls_usd(&self, team: Option<usize>, option: usize) -> f64 {
        let of_team = |team: usize| self.calls_usd.get(team).map_or(0.0, |own| own[option]);
        team.map_or_else(|| (0..).zip(self.session_shares()).map(|(team, share)| of_team(team) * share).sum(), of_team)
    }

    /// The results of just these options.
    pub fn only(&self, options: &[usize]) -> Self {
        self.only_by_team(|_| options.to_vec())
    }

    /// As [`Self::only`], where the teams each have options of their own, and as many as the others.
    pub fn only_by_team(&self, options_of: impl Fn(usize) -> Vec<usize>) -> Self {
        let shown = self.runs[0].shown();
        let places =
            Vec::from_iter((0..self.runs.len()).map(|team| [options_of(team), vec![shown, shown + 1]].concat()));
        let of_team =
            |(team, places): (&OptionSet, &Vec<usize>)| OptionSet { all: pick(&team.all, places), ..team.clone() };
        let of_trial = |(assumption, teams): &TrialAssessments| {
            (*assumption, teams.iter().zip(&places).map(|(team, places)| Some(pick(team.as_ref()?, places))).collect())
        };
        let study = Study { teams: self.study.teams.iter().zip(&places).map(of_team).collect() };
        let runs = self.runs.iter().zip(&places).map(|(runs, places)| runs.of_options(places)).collect();
        Self {
            trials: self.trials.as_ref().map(|trials| trials.iter().map(of_trial).collect()),
            ..Self::assess(study, self.metric, runs)
        }
    }

    pub fn has_trials(&self) -> bool {
        self.trials.is_some()
    }

    /// The judgement for one team, or with None for all of them together.
    pub fn judge(&self, team: Option<usize>) -> Judgement {
        let keys = |assessed: &[Assessment]| Vec::from_iter(assessed[..assessed.len() - 1].iter().map(|one| one.key));
        let trials = self.assessed_trials(team);
        let trials: Vec<_> = trials.iter().map(|(assumption, assessed)| (*assumption, keys(assessed))).collect();
        judge::judge(&keys(&self.assessed(team)), self.trials.as_ref().map(|_| &trials[..]), |a, b| {
            self.differ(team, a, b)
        })
    }

    /// The place of the option to use, among ever larger changes to the first. See [`judge::simplest_that_holds`].
    pub fn confirmed_by(&self, held_out: &Self) -> usize {
        let (statuses, assessed) = (self.judge(None).statuses, self.assessed(None));
        let keys = Vec::from_iter(
            (0..self.runs[0].shown()).map(|option| RankKey { status: statuses[option], ..assessed[option].key }),
        );
        // A mode was not searched for, so every session may speak for it.
        let options = &self.study.teams[0].all;
        let gain_holds = |next: usize, kept: usize| {
            let evidence = if options[next].mode_override().is_some() { self } else { held_out };
            let scores = evidence.assessed(None);
            scores[next].key.score < scores[kept].key.score && evidence.differ(None, next, kept)
        };
        judge::simplest_that_holds(&keys, gain_holds)
    }

    /// Each option's assessment, for one team or for all.
    pub fn assessed(&self, team: Option<usize>) -> Vec<Assessment> {
        team.map_or_else(
            || self.combined(self.assessed.iter().map(Vec::as_slice).collect()),
            |team| self.assessed[team].clone(),
        )
    }

    /// One option's assessment. With None, its breaches are those that only all teams together have.
    pub fn assessment(&self, team: Option<usize>, option: usize) -> Assessment {
        team.map_or_else(|| self.assessed(None).swap_remove(option), |team| self.assessed[team][option].clone())
    }

    /// The least and the greatest share of the first option's score that another saves, over the usual runs and every
    /// trial in which both have figures.
    pub fn range_of_saving(&self, option: usize) -> Option<Range> {
        let in_trials = self.assessed_trials(None).into_iter().map(|(_, assessed)| assessed);
        let saving = |assessed: Vec<Assessment>| {
            let score = |option: usize| assessed[option].has_figures.then_some(assessed[option].key.score);
            share_more(score(option), score(0)).map(|more| -more)
        };
        Range::of(in_trials.chain([self.assessed(None)]).filter_map(saving))
    }

    pub fn weighted(&self, team: Option<usize>) -> WeightedRuns<'_> {
        match team {
            Some(team) => WeightedRuns::new(vec![(&self.runs[team], 1.0)]),
            None => WeightedRuns::new(self.runs.iter().zip(self.session_shares()).collect()),
        }
    }

    pub(super) fn assessed_trials(&self, team: Option<usize>) -> Vec<(Assumption, Vec<Assessment>)> {
        let Some(trials) = &self.trials else { return Vec::new() };
        let of_trial = |(assumption, teams): &TrialAssessments| {
            let or_usual = teams.iter().zip(&self.assessed).map(|(own, usual)| &own.as_ref().unwrap_or(usual)[..]);
            let assessed = team.map_or_else(|| Some(self.combined(or_usual.collect())), |team| teams[team].clone());
            Some((*assumption, assessed?))
        };
        let of_bills = if team.is_none() { self.trials_of_bills() } else { Vec::new() };
        trials.iter().filter_map(of_trial).chain(of_bills).collect()
    }

    /// Whether a team's dollars are only those of typical sessions.
    pub fn has_rough_bill(&self, team: usize) -> bool {
        let own = self.study.teams[team].first().team.as_ref();
        self.runs[team].kind == WorkloadKind::Generated
            && own.is_some_and(|team| team.billing == Billing::Api && team.actual_monthly_usd.is_none())
    }

    /// Whether a team's known bill has finished sessions to be set against.
    pub fn can_scale_bill(&self, team: usize) -> bool {
        self.assessed[team].last().is_some_and(|billed| billed.has_figures)
    }

    /// The same runs, with the rough bills of teams off by as much as they typically are.
    fn trials_of_bills(&self) -> Vec<(Assumption, Vec<Assessment>)> {
        let rough: Vec<usize> = (0..self.runs.len()).filter(|&team| self.has_rough_bill(team)).collect();
        let keys: Vec<RankKey> = self.assessed(None)[..self.runs[0].shown()].iter().map(|one| one.key).collect();
        let equals = judge::equals(&keys);
        let rival = judge::best_of(&keys, (0..keys.len()).filter(|option| !equals.contains(option)));
        let gains = |team: usize| {
            let score = |option: usize| self.assessed[team][option].key.score;
            judge::winner(&keys).zip(rival).is_some_and(|(winner, rival)| score(winner) < score(rival))
        };
        let mut errors = if rough.is_empty() { Vec::new() } else { vec![BillError::AllLower, BillError::AllHigher] };
        errors.extend(rough.iter().any(|&team| gains(team) != gains(rough[0])).then_some(BillError::AgainstTheWinner));
        let trial = |error: BillError| {
            let scaled = |team: usize| {
                let factor = match error {
                    _ if !rough.contains(&team) => 1.0,
                    BillError::AllLower => 1.0 / ACCURACY.typical_bill_factor,
                    BillError::AgainstTheWinner if gains(team) => 1.0 / ACCURACY.typical_bill_factor,
                    BillError::AllHigher | BillError::AgainstTheWinner => ACCURACY.typical_bill_factor,
                };
                Vec::from_iter(self.assessed[team].iter().map(|option| option.with_bill_times(factor)))
            };
            let teams: Vec<Vec<Assessment>> = (0..self.runs.len()).map(scaled).collect();
            (Assumption::TeamBills(error), self.combined(teams.iter().map(Vec::as_slice).collect()))
        };
        errors.into_iter().map(trial).collect()
    }

    fn combined(&self, by_team: Vec<&[Assessment]>) -> Vec<Assessment> {
        assessment::of_all_teams(&by_team, &self.study.teams[0], &self.session_shares(), self.metric)
    }

    fn session_shares(&self) -> Vec<f64> {
        assessment::session_shares(self.study.teams.iter().map(|options| options.first().team.as_ref()))
    }

    /// Whether the scores of two options differ by more than sampling noise.
    fn differ(&self, team: Option<usize>, option: usize, other: usize) -> bool {
        if let Some(team) = team {
            return self.runs[team].differ(option, other, self.metric);
        }
        let by_team: Vec<&[Assessment]> = self.assessed.iter().map(Vec::as_slice).collect();
        let weights = assessment::score_weights(&by_team, &self.session_shares(), option, self.metric);
        WeightedRuns::new(self.runs.iter().zip(weights).collect()).differ(option, other, self.metric)
    }
}
