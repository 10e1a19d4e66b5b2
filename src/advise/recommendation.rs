//! The best mode and pins together, for any figure that is to be as low as it can be.

use serde::Serialize;

use super::advice::Advice;
use super::proposal::Proposal;
use super::search::PinSearch;
use super::usage::CallCounts;
use super::{advisers, deny};
use crate::claude_code::client::Mode;
use crate::compare::{Depth, Metric, ResolvedOption, Results, Sample, Sessions, Study, Variation};
use crate::error::Result;
use crate::progress::Progress;
use crate::stats::Estimate;

pub struct Recommendation {
    /// Empty where the present settings are the best that were found.
    pub changes: Vec<Proposal>,
    /// The results of the present setup, and then of the recommended one.
    pub results: Results,
    /// The saving in a session, on sessions that the search did not see. A script has only its one session.
    pub held_out_saving: Estimate,
    pub held_out_sessions: usize,
    /// Whether something that the search found was turned down, as its gain did not hold on those sessions.
    pub rejected_as_noise: bool,
    pub settings_tried: usize,
}

/// Rules, and what they save on top of the recommended settings.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DenyRules {
    pub rules: Vec<String>,

    pub saved_usd: f64,
}

/// `advice` is the list for the same study, whose mode is always among the candidates.
pub fn recommend(study: &Study, metric: Metric, advice: &[Advice], progress: &dyn Progress) -> Result<Recommendation> {
    let present = study.varied(|_| Vec::new())?;
    let is_advised = |mode: &Mode| advice.iter().any(|advice| advice.proposal == Proposal::Mode { mode: *mode });
    let mut modes = advisers::modes(&present);
    // Plain `auto` nearly always is one of the others over again.
    modes.retain(|mode| *mode != Mode::Auto || is_advised(mode));

    let lead = &present.teams[present.fullest_team()];
    let sessions = Sessions::new(lead)?;
    let usage = CallCounts::of(lead, &sessions);
    let unpins = advisers::unpins_of_other_teams(&present)?;
    let mut candidates = vec![Vec::new()];
    let mut add = |changes: Vec<Proposal>| {
        if !candidates.contains(&changes) {
            candidates.push(changes);
        }
    };
    modes.iter().for_each(|&mode| add(vec![Proposal::Mode { mode }]));
    // Where something else is to be lowered, the cheapest settings may be the only ones within a limit in dollars.
    let (mut settings_tried, also_cost) =
        (0, metric != Metric::CostUsd && present.teams.iter().any(|team| team.first().limits_dollars()));
    for metric in also_cost.then_some(Metric::CostUsd).into_iter().chain([metric]) {
        let mut search = PinSearch::new(lead, &sessions, &usage, metric, progress);
        for choice in search.best_in_any_mode(&modes)? {
            let mut changes = search.as_proposals(&choice);
            let pins = changes.pop_if(|change| matches!(change, Proposal::Pins { .. }));
            changes.extend(advisers::with_unpins(pins, &unpins));
            add(changes);
        }
        settings_tried += search.trials();
    }

    let vary = |present: &ResolvedOption| {
        candidates[1..].iter().map(|changes| Proposal::variation(changes, &present.scenario().draft)).collect()
    };
    let varied = study.varied(vary)?;
    let held_out = Results::run(varied.clone(), Sample::HeldOut, metric, progress)?;
    let results = Results::run(varied, Sample::All, metric, progress)?.with_trials()?;
    let chosen = results.confirmed_by(&held_out);
    Ok(Recommendation {
        rejected_as_noise: results.judge(None).winner.is_some_and(|best| best > chosen),
        held_out_saving: held_out.weighted(None).difference(0, chosen, metric),
        held_out_sessions: held_out.weighted(None).sessions(),
        results: results.only(&[0, chosen]),
        changes: candidates.swap_remove(chosen),
        settings_tried,
    })
}

impl Recommendation {
    /// A study with the recommended settings as each team's only option.
    pub fn as_study(&self) -> Result<Study> {
        let teams = self.results.study.teams.iter().map(|team| team.varied(&team.all[1], Vec::new()));
        Ok(Study { teams: teams.collect::<Result<_>>()? })
    }

    /// Fewer tools can cost more, as when they take `auto` below its threshold, so the rules are judged too.
    pub fn deny_rules(&self) -> Result<Option<DenyRules>> {
        let study = self.as_study()?;
        let lead = &study.teams[study.fullest_team()];
        let Some(proposal) = deny::propose(&study, &CallCounts::of(lead, &Sessions::new(lead)?), &[], false)? else {
            return Ok(None);
        };
        let denying = study.varied(|present| vec![Variation::Patch(proposal.patch(&present.scenario().draft))])?;
        let results = Results::of(denying, Depth::AnswerOnly, &())?;
        let (Proposal::Deny { rules }, Some(1)) = (proposal, results.judge(None).winner) else { return Ok(None) };
        let runs = results.weighted(None);
        let saved_usd = runs.mean(0, Metric::CostUsd) - runs.mean(1, Metric::CostUsd);
        Ok((saved_usd > 0.0).then_some(DenyRules { rules, saved_usd }))
    }
}
