//! Changes to the workload and to the size of teams, which every option shares.

use serde_json::{Value, json};

use super::Review;
use super::edit::no_such;
use crate::error::{Error, Result};
use crate::scenario::{Patch, ScenarioDraft, ScenarioOption, WorkloadPreset, WorkloadSection};

/// The keys of a workload that choosing a preset leaves alone. Any other would override the preset.
const SAMPLING_KEYS: [&str; 3] = ["sessions", "seed", "warmStart"];

/// Whether it is more than a preset: a script, transcripts or figures of its own.
pub fn has_own_shape(workload: &WorkloadSection) -> bool {
    !shaping_keys(&json!(workload)).is_empty()
}

fn shaping_keys(workload: &Value) -> Vec<String> {
    let keys = workload.as_object().into_iter().flat_map(|workload| workload.keys());
    keys.filter(|key| *key != "preset" && !SAMPLING_KEYS.contains(&key.as_str())).cloned().collect()
}

impl Review {
    pub(super) fn set_workload(&mut self, preset: WorkloadPreset) -> Result<()> {
        let mut change = Patch::setting(&["workload", "preset"], preset.name());
        for team in self.teams_in_view().into_iter().chain([None]) {
            let workload = self.base.under(team.as_deref(), &ScenarioOption::default())?.file.workload;
            for key in shaping_keys(&json!(workload)) {
                change = change.and(&Patch::setting(&["workload", &key], Value::Null));
            }
        }
        self.change_work(&change)
    }

    pub(super) fn set_sessions(&mut self, sessions: u32) -> Result<()> {
        self.change_work(&Patch::setting(&["workload", "sessions"], sessions))
    }

    fn change_work(&mut self, change: &Patch) -> Result<()> {
        for (name, team) in self.base.file.teams.iter_mut().flatten() {
            let patch = std::mem::take(&mut team.patch);
            team.patch = match &self.team {
                Some(chosen) if chosen == name => patch.and(change),
                Some(_) => patch,
                None => change
                    .entries(&["workload"])
                    .fold(patch, |patch, (key, _)| patch.without_nested(&["workload", key])),
            };
        }
        if self.team.is_none() {
            self.base = self.base.patched(change)?;
        }
        Ok(())
    }

    /// Gives a scenario without teams a monthly bill. The size is only a start, for the reviewer to change.
    pub(super) fn add_first_team(&mut self) -> Result<()> {
        if !self.base.team_names().is_empty() {
            return Err(Error::new("the scenario already has teams").remedy("reload the page"));
        }
        let size = json!({ "people": 10, "sessionsPerPersonMonth": 40 });
        self.base = self.base.patched(&Patch::setting(&["teams", "everyone"], size))?;
        Ok(())
    }

    /// A known bill was paid for the size in `original`. It grows with the team, or the dollars would not move.
    pub(super) fn resize_team(&mut self, name: &str, key: &str, size: f64, original: &ScenarioDraft) -> Result<()> {
        if !self.base.team_names().iter().any(|team| team == name) {
            return Err(no_such("team", name));
        }
        self.base = self.base.patched(&Patch::setting(&["teams", name, key], size))?;
        let sessions = self.base.team(name, &self.base.first_option())?.sessions_per_month;
        if let Ok(billed) = original.team(name, &original.first_option())
            && let Some(usd) = billed.actual_monthly_usd.filter(|_| billed.sessions_per_month > 0.0)
        {
            let usd = usd * (sessions / billed.sessions_per_month);
            self.base = self.base.patched(&Patch::setting(&["teams", name, "actualMonthlyUsd"], usd))?;
        }
        Ok(())
    }
}
