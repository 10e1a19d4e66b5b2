//! The what-if's patch, and the changes of mode and model that go into it.

use serde_json::{Value, json};

use super::Review;
use crate::claude_code::client::{Client, MODE_VARIABLE, Mode, Settings};
use crate::error::Result;
use crate::scenario::{Patch, ScenarioDraft, ScenarioOption};

/// None stands for the whole of a scenario without teams.
pub type Teams = [Option<String>];

impl Review {
    /// Plain `auto` brings back the N that it last had.
    pub(super) fn set_mode(&mut self, mode: Mode) -> Result<()> {
        let teams = self.teams_in_view();
        let env = self.under(teams[0].as_deref(), &self.shown().patch)?.env();
        let last = match Client::new(&Settings { env, ..Settings::default() }).mode {
            Mode::AutoAt(percent) => Some(percent),
            Mode::Auto => None,
            _ => self.choices.threshold,
        };
        let mode = last.filter(|_| mode == Mode::Auto).map_or(mode, Mode::AutoAt);
        self.choices.threshold = last.filter(|_| mode.percent().is_none());
        self.set(&teams, &["env", MODE_VARIABLE], &json!((mode != Mode::Unset).then(|| mode.to_string())))
    }

    pub(super) fn set_model(&mut self, model: Option<&str>) -> Result<()> {
        self.set(&self.teams_in_view(), &["model"], &json!(model))
    }

    fn set(&mut self, teams: &Teams, keys: &[&str], value: &Value) -> Result<()> {
        let patch = self.cleared(self.shown().patch, teams, keys);
        self.settle(self.written(patch, teams, keys, value))
    }

    /// Takes out what the patch says about a key for just these teams.
    pub(super) fn cleared(&self, mut patch: Patch, teams: &Teams, keys: &[&str]) -> Patch {
        for team in teams.iter().flatten() {
            patch = patch.without_nested(&[&["teams", team], keys].concat());
        }
        if teams == self.all_teams() { patch.without_nested(keys) } else { patch }
    }

    /// Sets a key once if it is for every team, and otherwise for each of these.
    pub(super) fn written(&self, patch: Patch, teams: &Teams, keys: &[&str], value: &Value) -> Patch {
        if teams == self.all_teams() {
            return patch.and(&Patch::setting(keys, value.clone()));
        }
        let for_team = |team: &String| Patch::setting(&[&["teams", team], keys].concat(), value.clone());
        teams.iter().flatten().fold(patch, |patch, team| patch.and(&for_team(team)))
    }

    /// Makes the patch the what-if, unless it has come back to where it started. A new what-if is priced.
    pub(super) fn settle(&mut self, patch: Patch) -> Result<()> {
        let (start, mut differs) = (self.start().patch, false);
        for team in self.all_teams() {
            differs = differs || self.outcome(team.as_deref(), &patch)? != self.outcome(team.as_deref(), &start)?;
        }
        self.choices.prices_change |= differs && !self.has_what_if();
        self.what_if = differs.then_some(patch);
        Ok(())
    }

    pub(super) fn under(&self, team: Option<&str>, patch: &Patch) -> Result<ScenarioDraft> {
        self.base.under(team, &ScenarioOption::new(self.what_if_name(), patch.clone()))
    }

    fn outcome(&self, team: Option<&str>, patch: &Patch) -> Result<Value> {
        let mut file = self.under(team, patch)?.file;
        // An empty variable is as good as none, unless it overrides that of a recorded session.
        let keeps_empty = self.base.has_transcripts();
        file.env.get_or_insert_default().retain(|_, value| keeps_empty || !value.0.is_empty());
        file.agents.get_or_insert_default();
        Ok(json!(file))
    }
}
