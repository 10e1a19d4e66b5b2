//! An organisation's scenario from its telemetry: each team with its size, its bill and a fit of its own sessions.

use std::sync::Arc;

use serde_json::json;

use super::fit::fit;
use super::replay::History;
use crate::claude_code::client::MODE_VARIABLE;
use crate::claude_code::transcript::Recordings;
use crate::claude_code::transcript::telemetry::TeamUse;
use crate::error::{Result, error};
use crate::finding::{Finding, Findings, facts};
use crate::progress::Progress;
use crate::scenario::format::TeamSection;
use crate::scenario::{FORMAT_VERSION, Patch, Real, Scenario, ScenarioFile, Whole};
use crate::units::{listed, quantity};

/// Less than two weeks mostly shows the days of the week that it happens to hold.
const FEWEST_DAYS: i64 = 14;

facts! {
    pub enum FitFact {
        #[display("The month of {} is scaled up from {} or fewer. Check sessionsPerPersonMonth and actualMonthlyUsd \
                   against a real bill.", listed(teams, 5), quantity(*days as usize, "day"))]
        MonthFromFewDays { teams: Vec<String>, days: i64 },
        #[display("Tool search is off for {}, and telemetry does not show why. If a gateway keeps it off, give the team \
                   its ANTHROPIC_BASE_URL and client.gatewayForwardsReferences, or the advice will be to turn it on.",
            listed(teams, 5))]
        SearchOffForUnknownCause { teams: Vec<String> },
        #[display("No session of {} shows whether tool search was on, so the file holds a guess. A server costs many \
                   times as much with it off. Check each team's ENABLE_TOOL_SEARCH before you price one.", listed(teams, 5))]
        ModeGuessed { teams: Vec<String> },
    }
}

/// `stated` is the user's scenario on these recordings, which may give the sizes of tools.
pub fn fit_teams(stated: &Scenario, all: &Recordings, progress: &dyn Progress) -> Result<(ScenarioFile, Findings)> {
    if !all.transcripts().is_empty() {
        return Err(
            error!("--fit takes telemetry or transcripts, and these files hold both").remedy("fit each kind by itself")
        );
    }
    let teams = all.fleet.as_ref().map_or(&[][..], |fleet| &fleet.teams);
    let (mut file, mut without_search, mut guessed) = (ScenarioFile::default(), Vec::new(), Vec::new());
    (file.schema_version, file.servers) = (Some(Whole(FORMAT_VERSION)), Some(Default::default()));
    progress.expect(teams.len() as u64);
    for team in teams {
        let own = all.narrowed(Some(&team.name), None)?;
        let shows_no_mode = |own: &&Recordings| own.sessions.iter().all(|session| session.mode_is_unknown());
        guessed.extend(own.as_ref().filter(shows_no_mode).map(|_| team.name.to_string()));
        let own = own.map(|own| fit(&History::new(stated, Arc::new(own))?));
        let patch = Patch::of(&json!(own.transpose()?)).without("schemaVersion");
        without_search
            .extend(patch.get(&["env", MODE_VARIABLE]).filter(|mode| *mode == "false").map(|_| team.name.to_string()));
        file.teams.get_or_insert_default().insert(team.name.to_string(), section(team, patch));
        progress.advance(1);
    }
    without_search.retain(|team| !guessed.contains(team));
    let brief = || teams.iter().filter(|team| team.days < FEWEST_DAYS);
    let facts = [
        brief()
            .map(|team| team.days)
            .max()
            .map(|days| FitFact::MonthFromFewDays { teams: brief().map(|team| team.name.to_string()).collect(), days }),
        (!guessed.is_empty()).then_some(FitFact::ModeGuessed { teams: guessed }),
        (!without_search.is_empty()).then_some(FitFact::SearchOffForUnknownCause { teams: without_search }),
    ];
    Ok((file, facts.into_iter().flatten().map(|fact| Finding::warning("teams", fact)).collect()))
}

fn section(team: &TeamUse, patch: Patch) -> TeamSection {
    let people = team.people.max(1) as f64;
    let rounded = |number: f64, per_unit: f64| (number * per_unit).round() / per_unit;
    TeamSection {
        people: Some(Whole::nearest(people)),
        sessions_per_person_month: Some(Real(rounded(team.sessions_per_month() / people, 1e3))),
        actual_monthly_usd: Some(Real(rounded(team.monthly_usd(), 1e2))),
        billing: None,
        patch,
    }
}
