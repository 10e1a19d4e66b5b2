//! What to change in Claude Code's own files, to get from one setup to another.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::claude_code::client::definitions::can_have_an_entry;
use crate::claude_code::client::removes_something;
use crate::claude_code::client::settings_file::{
    Restated, URL_VARIABLE, denied_servers_json, forced_search_json, managed_server_json, merge_into, merge_patch,
    pins_json, rivals, settings_json,
};
use crate::compare::{ResolvedOption, Study};
use crate::scenario::{Patch, RecordedKey, Scenario, Server};
use crate::units::distinct;

/// Each part is None or empty where nothing changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsChange {
    /// Whether `settings_json` is for managed settings, and not for the user's own.
    pub managed: bool,
    pub settings_json: Option<Value>,
    /// Variables and settings that outrank `settings_json`, and so must not be set anywhere.
    pub outranked_by: Vec<&'static str>,
    pub mcp_json: Option<Value>,
    /// Servers to delete `alwaysLoad` from. Setting it to false would also override their tools' own marks.
    pub unpin: Vec<String>,
    pub lift_deny_rules: Vec<String>,
    pub add_servers: Vec<String>,
    pub remove_servers: Vec<String>,
    /// Keys of the scenario that no line of a settings file stands for, such as what a gateway does.
    pub other_changes: BTreeMap<String, Value>,
}

/// The teams that get the same change.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rollout {
    /// Empty for a scenario without teams.
    pub teams: Vec<String>,
    pub paste: SettingsChange,
}

impl Rollout {
    /// Who gets what, to go from the first option to another.
    pub fn to(study: &Study, option: usize) -> Vec<Self> {
        Self::of(
            study
                .teams
                .iter()
                .map(|team| (team.first().team_name(), SettingsChange::between(team.first(), &team.all[option]))),
        )
    }

    pub fn of<'t>(changes: impl IntoIterator<Item = (Option<&'t str>, SettingsChange)>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (team, paste) in changes {
            match all.iter_mut().find(|same| same.paste == paste) {
                Some(same) => same.teams.extend(team.map(str::to_owned)),
                None => all.push(Self { teams: Vec::from_iter(team.map(str::to_owned)), paste }),
            }
        }
        all
    }
}

impl SettingsChange {
    pub fn between(old: &ResolvedOption, new: &ResolvedOption) -> Self {
        // Recorded sessions that had several modes have no present one, so any mode is a change.
        let had_no_one_mode = old.replayer().is_some()
            && old.mode_override().is_none()
            && !old.scenario().draft.states(RecordedKey::Mode);
        let new_mode =
            (new.mode() != old.mode() || had_no_one_mode && new.mode_override().is_some()).then(|| new.mode());
        let (managed, mode, old, new) = (new.is_managed(), new.mode(), old.scenario(), new.scenario());
        let find =
            |scenario: &Scenario, name: &str| scenario.servers.iter().find(|server| server.name == name).cloned();
        let is_pinned = |server: &Server| server.always_load == Some(true);
        let lifetime = new.draft.states(RecordedKey::CacheLifetime) && !old.draft.states(RecordedKey::CacheLifetime);
        let settings_json = settings_json(&old.settings, &new.settings, Restated { mode: new_mode, lifetime });
        let outranked_by = settings_json.iter().flat_map(|lines| rivals(lines, &new.settings)).collect();
        let mut change = Self { managed, settings_json, outranked_by, ..Self::default() };

        let mut pins = Vec::new();
        for server in &new.servers {
            let is_replaced = new.draft.added.contains(&server.name) && !old.draft.added.contains(&server.name);
            let before = find(old, &server.name).filter(|_| !is_replaced);
            let url = server.catalog.preset.as_ref().filter(|own| own.hosted).and_then(|own| own.url.as_ref());
            let url = url.filter(|_| managed && before.is_none() && server.via.is_none());
            if let Some(lines) =
                url.and_then(|url| managed_server_json(&server.name, url, is_pinned(server), &new.settings))
            {
                change.add_servers.push(server.name.clone());
                change.add_lines(lines);
                continue;
            }
            match (before.as_ref().is_some_and(is_pinned), is_pinned(server)) {
                _ if !can_have_an_entry(&server.name) => {}
                (false, true) => pins.push(&*server.name),
                (true, false) => change.unpin.push(server.name.clone()),
                _ => {}
            }
            if before.is_none() && !server.takes_recorded_tools {
                change.add_servers.push(server.name.clone());
            }
        }
        change.mcp_json = pins_json(&pins);
        let removed = old.servers.iter().filter(|server| find(new, &server.name).is_none());
        change.remove_servers = removed.map(|server| server.name.clone()).collect();

        if managed && !change.remove_servers.is_empty() {
            change.add_lines(denied_servers_json(&change.remove_servers));
        }
        let forced = forced_search_json(&old.settings, &new.settings, mode, new_mode.is_some());
        let is_forced = forced.is_some();
        forced.into_iter().for_each(|lines| change.add_lines(lines));
        change.managed |= is_forced;
        let changes =
            old.draft.changes_to(&new.draft).without("model").without("name").without("budget").without("growth");
        let is_told = |key: &str| {
            let mut whole_servers = change.add_servers.iter().chain(&change.remove_servers);
            let pinned = key.strip_prefix("servers.").and_then(|rest| rest.strip_suffix(".alwaysLoad"));
            pinned.is_some_and(can_have_an_entry)
                || matches!(key, "client.idleCompaction" | "client.cacheTtl")
                || key == "client.autoCompactWindow" && new.settings.auto_compact_window.is_some()
                || key == "client.managedToolSearch" && is_forced
                || !key.ends_with(".only")
                    && whole_servers.any(|name| format!("{key}.").starts_with(&format!("servers.{name}.")))
        };
        change.other_changes = changes.leaves().into_iter().filter(|(key, _)| !is_told(key)).collect();
        let (old_url, new_url) = (old.settings.env.text(URL_VARIABLE), new.settings.env.text(URL_VARIABLE));
        if old_url != new_url {
            change.other_changes.insert(format!("env.{URL_VARIABLE}"), new_url.into());
        }
        let lifted =
            old.settings.deny.iter().filter(|rule| !new.settings.deny.contains(rule) && removes_something(rule));
        change.lift_deny_rules = lifted.cloned().collect();
        change
    }

    /// What all the teams have to change between their first two options. They share the settings, and differ in servers.
    pub fn for_all_teams(study: &Study) -> Self {
        let merged = |mut all: Self, own: Self| {
            let pins = [all.mcp_json, own.mcp_json].into_iter().flatten().map(|json| Patch::of(&json));
            all.mcp_json = pins.reduce(|all, own| all.and(&own)).map(|pins| pins.to_value());
            all.settings_json = all.settings_json.or(own.settings_json);
            all.outranked_by = distinct([all.outranked_by, own.outranked_by].concat());
            all.other_changes.extend(own.other_changes);
            Self { managed: all.managed || own.managed, unpin: distinct([all.unpin, own.unpin].concat()), ..all }
        };
        study.teams.iter().map(|team| Self::between(&team.all[0], &team.all[1])).fold(Self::default(), merged)
    }

    /// The lines of settings, with their rivals removed. None where they are not the user's to set, or where a step of
    /// another kind has to come first.
    pub fn as_merge_patch(&self) -> Option<Value> {
        let lines = self.settings_json.as_ref().filter(|_| !self.managed && self.other_changes.is_empty())?;
        Some(merge_patch(lines, &self.outranked_by))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self { managed: self.managed, ..Self::default() }
    }

    /// The added servers that no line of `settings_json` gives.
    pub fn servers_to_install(&self) -> Vec<&String> {
        let is_given = |name: &&String| {
            self.settings_json.as_ref().is_some_and(|lines| lines["managedMcpServers"][name].is_object())
        };
        self.add_servers.iter().filter(|name| !is_given(name)).collect()
    }

    fn add_lines(&mut self, lines: Value) {
        merge_into(self.settings_json.get_or_insert_default(), lines);
    }
}
