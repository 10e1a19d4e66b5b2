//! Changes to the servers, the mode and the model, which make up the what-if.

use serde_json::{Map, Value, json};

use super::Review;
use super::edit::no_such;
use crate::catalog;
use crate::claude_code::client::Mode;
use crate::error::{Result, error};
use crate::scenario::{Patch, ScenarioOption, ServerSection};
use crate::serve::upload::NewServer;

/// The keys of a server that describe its tools. A replacement drops them, and keeps how the server is used.
const CATALOG_KEYS: [&str; 10] = [
    "preset",
    "catalog",
    "partial",
    "synthetic",
    "tools",
    "toolTokens",
    "estimated",
    "unmeasured",
    "instructions",
    "only",
];

/// None stands for the whole of a scenario without teams.
type Teams = [Option<String>];

impl Review {
    pub(super) fn set_mode(&mut self, mode: Mode) -> Result<()> {
        let value = json!((mode != Mode::Unset).then(|| mode.to_string()));
        self.set(&self.teams_in_view(), &["env", "ENABLE_TOOL_SEARCH"], &value)
    }

    pub(super) fn set_model(&mut self, model: Option<&str>) -> Result<()> {
        self.set(&self.teams_in_view(), &["model"], &json!(model))
    }

    pub(super) fn set_in_server(&mut self, name: &str, key: &str, value: &Value) -> Result<()> {
        self.set(&self.teams_in_view_with(name)?, &["servers", name, key], value)
    }

    pub(super) fn add_server(&mut self, server: &NewServer) -> Result<()> {
        let name = server.name.as_str();
        catalog::check_server_name(name)?;
        let have_it = self.teams_with(name, &self.shown().patch, &self.teams_in_view())?;
        let lack_it: Vec<_> = self.teams_in_view().into_iter().filter(|team| !have_it.contains(team)).collect();
        if lack_it.is_empty() {
            return Err(error!("there is already a server `{name}`").remedy("to replace it, remove it first"));
        }
        let patch = self.cleared(self.shown().patch, &lack_it, &["servers", name]);

        // Where the patch had removed a server of this name, the new entry is merged into the old one.
        let replacing = self.teams_with(name, &patch, &lack_it)?;
        let mut replacement: Map<_, _> = CATALOG_KEYS.iter().map(|key| ((*key).to_owned(), Value::Null)).collect();
        replacement.extend(server.entry.clone());
        let patch = self.written(patch, &replacing, &["servers", name], &replacement.into());

        let gaining: Vec<_> = lack_it.into_iter().filter(|team| !replacing.contains(team)).collect();
        let mut entry = server.entry.clone();
        if !self.is_first_draft() {
            // As with `--add`, the work stays the same, so the new server takes no calls from the others.
            entry.insert("usage".into(), json!(0));
        }
        self.settle(self.written(patch, &gaining, &["servers", name], &entry.into()))
    }

    pub(super) fn remove_server(&mut self, name: &str) -> Result<()> {
        let teams = self.teams_in_view_with(name)?;
        let patch = self.cleared(self.shown().patch, &teams, &["servers", name]);
        let still_have_it = self.teams_with(name, &patch, &teams)?;
        self.settle(self.written(patch, &still_have_it, &["servers", name], &Value::Null))
    }

    fn set(&mut self, teams: &Teams, keys: &[&str], value: &Value) -> Result<()> {
        let patch = self.cleared(self.shown().patch, teams, keys);
        self.settle(self.written(patch, teams, keys, value))
    }

    /// Takes out what the patch says about a key for just these teams.
    fn cleared(&self, mut patch: Patch, teams: &Teams, keys: &[&str]) -> Patch {
        for team in teams.iter().flatten() {
            patch = patch.without_nested(&[&["teams", team], keys].concat());
        }
        if teams == self.all_teams() { patch.without_nested(keys) } else { patch }
    }

    /// Sets a key once if it is for every team, and otherwise for each of these.
    fn written(&self, patch: Patch, teams: &Teams, keys: &[&str], value: &Value) -> Patch {
        if teams == self.all_teams() {
            return patch.and(&Patch::setting(keys, value.clone()));
        }
        let for_team = |team: &String| Patch::setting(&[&["teams", team], keys].concat(), value.clone());
        teams.iter().flatten().fold(patch, |patch, team| patch.and(&for_team(team)))
    }

    /// Makes the patch the what-if, unless it has come back to where it started.
    fn settle(&mut self, patch: Patch) -> Result<()> {
        if self.is_first_draft() {
            self.base = self.base.patched(&patch)?;
            return Ok(());
        }
        let changed = ScenarioOption::new(self.what_if_name(), patch);
        let mut differs = false;
        for team in self.all_teams() {
            differs |= self.outcome(team.as_deref(), &changed)? != self.outcome(team.as_deref(), &self.start)?;
        }
        self.what_if = differs.then_some(changed.patch);
        Ok(())
    }

    fn outcome(&self, team: Option<&str>, option: &ScenarioOption) -> Result<Value> {
        let mut file = self.base.under(team, option)?.file;
        // An empty variable is as good as none, unless it overrides that of a recorded session.
        let keeps_empty = self.base.has_transcripts();
        file.env.get_or_insert_default().retain(|_, value| keeps_empty || !value.0.is_empty());
        Ok(json!(file))
    }

    fn teams_in_view_with(&self, server: &str) -> Result<Vec<Option<String>>> {
        let teams = self.teams_with(server, &self.shown().patch, &self.teams_in_view())?;
        if teams.is_empty() { Err(no_such("server", server)) } else { Ok(teams) }
    }

    fn teams_with(&self, server: &str, patch: &Patch, among: &Teams) -> Result<Vec<Option<String>>> {
        let mut teams = Vec::new();
        for team in among {
            if self.server_of(team.as_deref(), server, patch)?.is_some() {
                teams.push(team.clone());
            }
        }
        Ok(teams)
    }

    fn server_of(&self, team: Option<&str>, name: &str, patch: &Patch) -> Result<Option<ServerSection>> {
        let setup = self.base.under(team, &ScenarioOption::new(self.what_if_name(), patch.clone()))?;
        Ok(setup.file.servers.and_then(|mut servers| servers.shift_remove(name)))
    }
}
