//! From runs to what the judge looks at: each option's breaches and bill, for one team and for all of them.

use super::breach::Breach;
use super::budget::{self, over_monthly_limit};
use super::judge::{RankKey, Status, too_many_stop};
use super::metric::Metric;
use super::options::OptionSet;
use super::runs::Runs;
use crate::scenario::{Billing, Team};

/// An option's means over some sessions.
#[derive(Debug, Clone, Copy)]
pub struct Means {
    session_usd: f64,
    /// What a month's bill counts for each session.
    billed_usd: f64,
    score: f64,
    unfinished_share: f64,
}

#[derive(Debug, Clone)]
pub struct Assessment {
    pub key: RankKey,
    /// For all teams together, this has only the breaches that no single team has.
    pub breaches: Vec<Breach>,
    /// False where so many sessions stop early that the dollars are only lower bounds.
    pub has_figures: bool,
    pub session_usd: f64,
    /// None without a team that pays by the token.
    pub monthly_usd: Option<f64>,
    /// What one dollar more in each of a team's sessions adds to its month.
    pub bill_per_usd: f64,
}

impl Means {
    pub fn of(runs: &Runs, metric: Metric) -> Vec<Self> {
        let of_option = |(option, score)| Self {
            session_usd: runs.mean(option, Metric::CostUsd),
            billed_usd: runs.mean_usd_of_whole_work(option),
            score,
            unfinished_share: runs.outcomes(option).unfinished_share(),
        };
        runs.comparable_means(metric).into_iter().enumerate().map(of_option).collect()
    }

    /// The same sessions, if they cost this many times as much.
    pub fn with_cost_times(self, factor: f64, metric: Metric) -> Self {
        let score = if metric == Metric::CostUsd { self.score * factor } else { self.score };
        Self { session_usd: self.session_usd * factor, billed_usd: self.billed_usd * factor, score, ..self }
    }

    /// Removes the sampling error, which the baseline shows as `all` less `sample`. The choice of sessions could else
    /// pass for the effect of an assumption.
    pub fn corrected(self, all: Self, sample: Self) -> Self {
        // Whatever every session of the sample does, all of them do.
        let is_certain = self.unfinished_share == 1.0;
        Self {
            session_usd: self.session_usd + (all.session_usd - sample.session_usd),
            billed_usd: self.billed_usd + (all.billed_usd - sample.billed_usd),
            score: self.score + (all.score - sample.score),
            unfinished_share: self.unfinished_share
                + if is_certain { 0.0 } else { all.unfinished_share - sample.unfinished_share },
        }
    }
}

/// The breaches that an option has before any session runs.
pub fn static_breaches(options: &OptionSet, option: usize) -> Vec<Breach> {
    let own = &options.all[option];
    budget::breaches(&own.startup(), &options.growth_baseline(own), &own.scenario().budget)
}

/// One for each of a team's options.
pub fn of_team(options: &OptionSet, runs: &Runs, means: &[Means]) -> Vec<Assessment> {
    let (present, billed) = (runs.shown(), runs.shown() + 1);
    let known_bill = |option: usize| options.all[option].team.as_ref()?.actual_monthly_usd;
    // A known bill sets the scale, so that the setup that it was paid for comes to just that.
    let scale_of = |option: usize| {
        let simulated = means[option].billed_usd * options.all[option].team.as_ref()?.sessions_per_month;
        known_bill(option)
            .filter(|_| simulated > 0.0 && !too_many_stop(means[option].unfinished_share))
            .map(|usd| usd / simulated)
    };
    let assess = |(place, own): (usize, &Means)| {
        let (option, has_figures) = (&options.all[place], !too_many_stop(own.unfinished_share));
        let scale = scale_of(if known_bill(place) == known_bill(billed) { billed } else { place }).unwrap_or(1.0);
        let paying = option.team.as_ref().filter(|team| team.billing == Billing::Api);
        let bill_per_usd = paying.map_or(0.0, |team| team.sessions_per_month * scale);
        let monthly_usd = paying.filter(|_| has_figures).map(|_| own.billed_usd * bill_per_usd);

        let mut breaches = static_breaches(options, place);
        if !has_figures {
            let outcomes = runs.outcomes(place);
            breaches
                .push(Breach::UnfinishedSessions { unfinished: outcomes.unfinished(), sessions: outcomes.sessions() });
        } else {
            breaches.extend(budget::over_session_limit(own.session_usd, &option.scenario().budget));
        }
        breaches.extend(over_monthly_limit(monthly_usd, paying.and_then(|team| team.own_limit_usd)));
        let key = RankKey {
            status: Breach::status_of(&breaches, runs.options[place].risks_gateway),
            does_the_work: option.paired && runs.calls_lost(place) <= runs.calls_lost(present),
            score: own.score,
        };
        Assessment { key, breaches, has_figures, session_usd: own.session_usd, monthly_usd, bill_per_usd }
    };
    means.iter().enumerate().map(assess).collect()
}

/// Each team's share of all sessions.
pub fn session_shares<'t>(teams: impl ExactSizeIterator<Item = Option<&'t Team>> + Clone) -> Vec<f64> {
    let sessions = teams.map(|team| team.map_or(1.0, |team| team.sessions_per_month));
    let (total, count) = (sessions.clone().sum::<f64>(), sessions.len() as f64);
    sessions.map(|own| if total > 0.0 { own / total } else { 1.0 / count }).collect()
}

/// By team: its weight in an option's score. Costs add up to a bill. Where no team pays by the token, list prices
/// still say which option uses least.
pub fn score_weights(by_team: &[&[Assessment]], shares: &[f64], option: usize, metric: Metric) -> Vec<f64> {
    let has_a_bill = metric == Metric::CostUsd && by_team.iter().any(|team| team[0].bill_per_usd > 0.0);
    if has_a_bill { by_team.iter().map(|team| team[option].bill_per_usd).collect() } else { shares.to_vec() }
}

/// One for each option, from every team's. `lead` has the options of any one team.
pub fn of_all_teams(by_team: &[&[Assessment]], lead: &OptionSet, shares: &[f64], metric: Metric) -> Vec<Assessment> {
    let assess = |option: usize| {
        let teams = || by_team.iter().map(move |team| &team[option]);
        let has_figures = teams().all(|team| team.has_figures);
        let monthly_usd = teams().filter_map(|team| team.monthly_usd).reduce(|a, b| a + b).filter(|_| has_figures);
        let limit = lead.all[option].team.as_ref().and_then(|team| team.total_limit_usd);
        let breaches = Vec::from_iter(over_monthly_limit(monthly_usd, limit));
        let weights = score_weights(by_team, shares, option, metric);
        let key = RankKey {
            status: teams().map(|team| team.key.status).fold(Breach::status_of(&breaches, false), Status::max),
            does_the_work: teams().all(|team| team.key.does_the_work),
            score: teams().zip(weights).map(|(team, weight)| team.key.score * weight).sum(),
        };
        let session_usd = teams().zip(shares).map(|(team, share)| team.session_usd * share).sum();
        Assessment { key, breaches, has_figures, session_usd, monthly_usd, bill_per_usd: 0.0 }
    };
    (0..lead.all.len()).map(assess).collect()
}

impl Assessment {
    /// The same team, if its real bill is this many times the simulated one.
    pub fn with_bill_times(&self, factor: f64) -> Self {
        Self {
            monthly_usd: self.monthly_usd.map(|usd| usd * factor),
            bill_per_usd: self.bill_per_usd * factor,
            ..self.clone()
        }
    }
}
