//! The check of a whole scenario. It runs sessions only where they could stop, or where dollars are limited.

use super::setup::{Checked, of_option};
use crate::answers::gate::{self, GateStatus};
use crate::compare::{Depth, Results, Study};
use crate::error::Result;
use crate::finding::Findings;

/// Judges the study's first option for every team.
pub fn check(study: &Study) -> Result<Checked> {
    study.require_teams_for_a_monthly_limit()?;
    let mut checks = Vec::new();
    let overall = match study.breaches_without_running() {
        Some(by_team) => {
            let teams = study.teams.iter().zip(by_team);
            checks.extend(teams.map(|(options, breaches)| of_option(options.first(), &breaches)));
            None
        }
        None => {
            let results = Results::of(study.clone(), Depth::AnswerOnly, &())?;
            for (team, options) in study.teams.iter().enumerate() {
                let own = results.assessment(Some(team), 0);
                let (session_usd, monthly_usd) = (own.has_figures.then_some(own.session_usd), own.monthly_usd);
                checks.push(Checked { session_usd, monthly_usd, ..of_option(options.first(), &own.breaches) });
            }
            Some(results.assessment(None, 0))
        }
    };
    if !study.has_teams() {
        return Ok(checks.swap_remove(0));
    }

    let mut findings = Findings::of_teams(checks.iter().map(|check| (check.team.as_deref(), &check.findings)));
    findings.extend(overall.iter().flat_map(|overall| gate::problems(&overall.breaches)));
    let (unmeasured, fullest) = (study.unmeasured_servers(), checks[study.fullest_team()].clone());
    let (status, monthly_usd) =
        (GateStatus::of(&findings, &unmeasured), overall.and_then(|overall| overall.monthly_usd));
    Ok(Checked { status, findings, unmeasured, monthly_usd, teams: checks, ..fullest })
}
