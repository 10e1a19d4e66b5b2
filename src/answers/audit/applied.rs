//! Did it work? Both sides of each saving are simulated, on the very same sessions.

use serde::Serialize;

use crate::apply::{Journal, MadeChange};
use crate::claude_code::transcript::Period;
use crate::compare::{Depth, Metric, ResolvedOption, Results, Study};
use crate::error::Result;
use crate::progress::Progress;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AppliedAdvice {
    pub id: String,
    pub name: String,
    pub day: Option<String>,
    /// Whether another setting now outranks it. No session then counts.
    pub is_overruled: bool,
    /// Those that started since, and agree with the change.
    pub sessions: usize,
    /// Those that started since, and show the old setting. They are in no figure.
    pub sessions_without_it: usize,
    /// What the old setting would have cost them more. None where no replay can show that.
    pub saving_usd: Option<f64>,
    /// That, as a share of their cost under the old setting.
    pub saving_share: Option<f64>,
    pub predicted_share: Option<f64>,
    /// How many of them would have stopped early under the old setting, and did not.
    pub sessions_rescued: usize,
}

pub fn of(study: &Study, journal: &Journal, progress: &dyn Progress) -> Result<Vec<AppliedAdvice>> {
    journal.in_force().into_iter().map(|(made_at, change)| follow_up(study, made_at, change, progress)).collect()
}

fn follow_up(study: &Study, made_at: f64, change: &MadeChange, progress: &dyn Progress) -> Result<AppliedAdvice> {
    let (present, proposal) = (study.teams[0].first(), &change.proposal);
    let (mut with_it, mut sessions_without_it) = (Vec::new(), 0);
    let is_overruled = proposal.is_overruled_in(present);
    if let Some(history) = present.replayer().map(|replayer| &replayer.history).filter(|_| !is_overruled) {
        for (number, session) in
            history.sessions().enumerate().filter(|(_, session)| session.started() >= Some(made_at))
        {
            match proposal.is_contradicted_by(session, present, history) {
                true => sessions_without_it += 1,
                false => with_it.push(number),
            }
        }
    }
    let day = Period::local().day(Some(made_at));
    let mut applied = AppliedAdvice {
        id: proposal.id(),
        name: proposal.to_string(),
        day: day.map(|day| day.to_string()),
        is_overruled,
        sessions: with_it.len(),
        sessions_without_it,
        saving_usd: None,
        saving_share: None,
        predicted_share: change.predicted_share,
        sessions_rescued: 0,
    };
    let sides = |present: &ResolvedOption| proposal.with_and_without(change.way_back.as_ref(), present);
    if with_it.is_empty() || sides(present).is_none() {
        return Ok(applied);
    }
    let both = study.varied(|present| sides(present).map(Vec::from).unwrap_or_default())?;
    let runs = Results::of(both, Depth::AnswerOnly, progress)?.runs.swap_remove(0);
    let (mut old_usd, mut new_usd) = (0.0, 0.0);
    for number in with_it {
        let [new, old] = [1, 2].map(|option| &runs.column(option)[number].summary);
        match [new, old].map(|summary| summary.outcome == crate::sim::Outcome::Completed) {
            [true, true] => (old_usd, new_usd) = (old_usd + Metric::CostUsd.of(old), new_usd + Metric::CostUsd.of(new)),
            [true, false] => applied.sessions_rescued += 1,
            _ => {}
        }
    }
    // Equal sums mean that nothing in these sessions bears on it, as where none started a subagent.
    if old_usd > 0.0 && old_usd != new_usd {
        (applied.saving_usd, applied.saving_share) = (Some(old_usd - new_usd), Some(1.0 - new_usd / old_usd));
    }
    Ok(applied)
}
