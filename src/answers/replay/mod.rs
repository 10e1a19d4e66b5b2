//! What would my own sessions have cost under another option, and how close does the simulator come to their bill?

mod accuracy;

use rayon::prelude::*;
use serde::Serialize;

pub use accuracy::{ReplayedSession, Totals};

use super::compare::{self, Compared};
use crate::advise::{CallCounts, ServerUse};
use crate::compare::{Depth, Sessions, Study};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::stats::percentile;
use crate::workload::replay::{Guess, History, Replayer};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    /// The same as `compare` gives for these sessions.
    #[serde(flatten)]
    pub comparison: Compared,
    pub sessions: Vec<ReplayedSession>,
    /// The errors of the simulated cost, as shares of the recorded cost.
    pub median_cost_error: f64,
    pub p90_cost_error: f64,
    pub worst_cost_error: f64,
    /// The most unused tokens first.
    pub servers: Vec<ServerUse>,
    /// What the subagents cost as they were recorded.
    pub subagent_cost_usd: f64,
}

pub fn replay(study: &Study, progress: &dyn Progress) -> Result<Replay> {
    let no_sessions = || Error::new("the first option has no recorded sessions").remedy("take `workload` out of it");
    let replayer = study.teams[0].first().replayer().ok_or_else(no_sessions)?;
    let comparison = compare::compare(study, Depth::WithConfidence, progress)?;
    // Teams that telemetry names each have sessions of their own. Any others all have the same.
    let mut replayers: Vec<&Replayer> = study.teams.iter().filter_map(|team| team.first().replayer()).collect();
    replayers.retain(|own| own.stated.team_name().is_some_and(|team| own.history.recordings.team(team).is_some()));
    if replayers.is_empty() {
        replayers.push(replayer);
    }
    let sessions: Vec<ReplayedSession> = replayers.iter().flat_map(|own| as_they_were(own)).collect();
    let options = &study.teams[0];
    let mut errors: Vec<f64> = sessions.iter().map(|session| session.cost_error().abs()).collect();
    let mut servers = CallCounts::of(options, &Sessions::new(options)?).by_server();
    servers.sort_by_key(|server| std::cmp::Reverse(server.unused_tokens));

    Ok(Replay {
        comparison,
        sessions,
        median_cost_error: percentile(&mut errors, 50),
        p90_cost_error: percentile(&mut errors, 90),
        worst_cost_error: percentile(&mut errors, 100),
        servers,

        subagent_cost_usd: replayers.iter().fold(0.0, |all, own| all + subagents_usd(&own.history)),
    })
}

fn as_they_were(replayer: &Replayer) -> Vec<ReplayedSession> {
    let history = &replayer.history;
    let as_it_was = |number| {
        let inferred = history.infer(number, Guess::Likeliest);
        ReplayedSession::new(&inferred, &replayer.as_recorded(&inferred), &history.prices)
    };
    (0..history.sessions().len()).into_par_iter().with_max_len(4).map(as_it_was).collect()
}

fn subagents_usd(history: &History) -> f64 {
    let (recordings, prices) = (&history.recordings, &history.prices);
    let of_sessions = recordings.sessions.iter().map(|session| prices.subagents_usd(session));
    let of_strays = recordings.stray_subagents.iter().map(|subagent| prices.conversation_usd(subagent));
    of_sessions.chain(of_strays).fold(0.0, |all, usd| all + usd)
}
