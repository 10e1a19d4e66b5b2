//! A saving as a total over recorded sessions.

use crate::compare::{Results, Runs};
use crate::workload::replay::History;

/// What the second option saves over recorded sessions. Each of a sample counts for those that it stands for.
#[derive(Clone, Copy, Default)]
pub struct RecordedSaving {
    pub usd: f64,
    pub sessions: f64,
    pub cheaper: f64,
    pub dearer: f64,
}

impl RecordedSaving {
    /// None unless all teams run the same recordings, or each its own part of one telemetry.
    pub fn of(results: &Results) -> Option<Self> {
        let (teams, lead) = (&results.study.teams, results.study.fullest_team());
        let histories: Vec<&History> =
            teams.iter().map(|team| Some(&*team.first().replayer()?.history)).collect::<Option<_>>()?;
        let has_its_own = |team: usize| {
            teams[team].first().team_name().is_some_and(|name| histories[team].recordings.team(name).is_some())
        };
        let own_parts = (0..teams.len()).filter(|&team| has_its_own(team)).count();
        let have_same_files =
            teams.iter().all(|team| team.first().scenario().has_the_recordings_of(teams[lead].first().scenario()));
        if !have_same_files || ![0, teams.len()].contains(&own_parts) {
            return None;
        }
        let usd_of = |runs: &Runs, history: &History| {
            runs.savings_by_session(1, 0).iter().zip(0..).map(|(usd, n)| usd * history.share(n)).sum::<f64>()
        };
        let mut total = Self::default();
        for team in (0..teams.len()).filter(|&team| own_parts > 0 || team == lead) {
            for (usd, session) in
                results.runs[team].savings_by_session(1, 0).into_iter().zip(histories[team].sessions())
            {
                total.sessions += session.stands_for();
                total.cheaper += if usd > 0.0 { session.stands_for() } else { 0.0 };
                total.dearer += if usd < 0.0 { session.stands_for() } else { 0.0 };
            }
        }
        let usd = match own_parts {
            0 => results.weighted(None).sum(|runs| usd_of(runs, histories[lead])),
            _ => results.runs.iter().zip(histories).map(|(runs, history)| usd_of(runs, history)).sum(),
        };
        Some(Self { usd, ..total })
    }
}
