//! Options and teams, and the order in which their patches apply.

use std::str::FromStr;

use indexmap::IndexMap;
use serde_json::Value;

use super::format::{Billing, TeamSection};
use super::patch::ScenarioOption;
use super::{Patch, Scenario, ScenarioDraft};
use crate::claude_code::client::MODE_VARIABLE;
use crate::error::{Error, Result, error, suggest};
use crate::units::{excerpt, listed};
use crate::{json, limits};

const MONTHLY_LIMIT: [&str; 2] = ["budget", "monthlyUsd"];

/// What `--option` was given: the name of one of the scenario's options, or a new one.
#[derive(Debug, Clone)]
pub enum TypedOption {
    Name(String),
    New(ScenarioOption),
}

/// People who share a setup, and how much they use it.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Team {
    pub name: String,
    pub people: u32,
    pub sessions_per_month: f64,
    pub billing: Billing,
    pub actual_monthly_usd: Option<f64>,
    /// The limit on this team's own bill.
    #[serde(skip)]
    pub own_limit_usd: Option<f64>,
    /// The limit on the bill of all teams together.
    #[serde(skip)]
    pub total_limit_usd: Option<f64>,
}

impl Team {
    /// What must be the same for two bills to be for the same work.
    pub fn size(&self) -> (f64, Billing) {
        (self.sessions_per_month, self.billing)
    }
}

impl FromStr for TypedOption {
    type Err = String;

    /// Reads `NAME`, `NAME={JSON}` or `NAME:KEY=VALUE`.
    fn from_str(typed: &str) -> Result<Self, String> {
        let Some((before, value)) = typed.split_once('=') else { return Ok(Self::Name(typed.trim().to_owned())) };
        let (name, patch) = match before.rsplit_once(':') {
            Some((name, key)) => (name, format!("{key}={value}").parse()?),
            None => {
                let expected = |_| r#"expected NAME, NAME:KEY=VALUE or NAME={"KEY": VALUE}"#;
                (before, serde_json::from_str(value).map_err(expected)?)
            }
        };
        Ok(Self::New(ScenarioOption::new(name.trim(), patch)))
    }
}

impl ScenarioDraft {
    /// The file's options, in its order.
    pub fn options(&self) -> Vec<ScenarioOption> {
        self.file.options.iter().flatten().map(|(name, patch)| ScenarioOption::new(name, patch.clone())).collect()
    }

    /// The first option, or the scenario as it is if it has none.
    pub fn first_option(&self) -> ScenarioOption {
        self.options().into_iter().next().unwrap_or_else(|| ScenarioOption::new("today", Patch::default()))
    }

    /// Leaves the file with just these options. Where all of them are new, they follow the first option.
    pub fn choose_options(&mut self, typed: &[TypedOption]) -> Result<()> {
        let mut chosen = IndexMap::new();
        let first = self.first_option();
        let all_are_new = typed.iter().all(|option| matches!(option, TypedOption::New(_)));
        if all_are_new {
            chosen.insert(first.name, first.patch);
        }
        for option in typed {
            let option = self.option(option)?;
            chosen.insert(option.name, option.patch);
        }
        self.replace_options(chosen);
        Ok(())
    }

    pub fn replace_options(&mut self, options: IndexMap<String, Patch>) {
        self.replaced_first = Some(self.today());
        self.file.options = Some(options);
    }

    /// The setup that a known bill is for: the file's first option, whichever are compared.
    pub fn today(&self) -> ScenarioOption {
        self.replaced_first.clone().unwrap_or_else(|| self.first_option())
    }

    pub fn option(&self, typed: &TypedOption) -> Result<ScenarioOption> {
        let name = match typed {
            TypedOption::New(option) => return Ok(option.clone()),
            TypedOption::Name(name) => name,
        };
        let options = self.options();
        if let Some(option) = options.iter().find(|option| option.name == *name) {
            return Ok(option.clone());
        }
        let names: Vec<&str> = options.iter().map(|option| &*option.name).collect();
        let otherwise = if names.is_empty() {
            "add `options` to it, or define one here, as in --option 'small:model=haiku'".to_owned()
        } else {
            format!("its options are {}", listed(&names, limits::OPTIONS))
        };
        let error = error!("--option: the scenario has no option `{}`", excerpt(name, 80));
        Err(error.suggest(name, names, &otherwise))
    }

    pub fn monthly_limit_needs_teams(&self) -> Error {
        let error = error!("budget.monthlyUsd needs `teams`, to know how many sessions a month has");
        self.locate(
            error.remedy(r#"add "teams": {"all": {"people": 10, "sessionsPerPersonMonth": 40}}"#),
            &MONTHLY_LIMIT,
        )
    }

    pub fn team_names(&self) -> Vec<String> {
        self.file.teams.iter().flatten().map(|(name, _)| name.clone()).collect()
    }

    /// The team as it is under an option, which may change its size or its billing.
    pub fn team(&self, name: &str, option: &ScenarioOption) -> Result<Team> {
        let (own, changed) = (self.team_section(name), self.team_change(name, option)?);
        let (Some(people), Some(each)) =
            (changed.people.or(own.people), changed.sessions_per_person_month.or(own.sessions_per_person_month))
        else {
            let error = error!("team `{name}` has no size").remedy("give it people and sessionsPerPersonMonth");
            return Err(self.locate(error, &["teams", name]));
        };
        let limit = |patch: &Patch| patch.get(&MONTHLY_LIMIT).map(Value::as_f64);
        let of_flags = limit(&self.flags).filter(|_| option.flags_last);
        let of_file = self.file.budget.as_ref().and_then(|budget| budget.monthly_usd).map(|usd| usd.0);
        Ok(Team {
            own_limit_usd: limit(&changed.patch).or(limit(&own.patch)).flatten(),
            total_limit_usd: of_flags.or(limit(&option.patch)).unwrap_or(of_file),
            name: name.to_owned(),
            people: people.0,
            sessions_per_month: f64::from(people.0) * each.0,
            billing: changed.billing.or(own.billing).unwrap_or_default(),
            actual_monthly_usd: own.actual_monthly_usd.map(|usd| usd.0),
        })
    }

    /// The one setup that a team has under an option. The patches apply in this order: the team's, the
    /// command line's, the option's, and then the option's own for that team.
    pub fn under(&self, team: Option<&str>, option: &ScenarioOption) -> Result<Self> {
        let mut draft = self.clone();
        (draft.file.options, draft.file.teams) = (None, None);
        if let Some(team) = team {
            let patch = self.team_section(team).patch;
            draft = draft.patched_from(&["teams", team], &patch)?.with_flags_again()?;
            draft.lists_servers |= patch.described_servers().next().is_some();
            draft.team = Some(team.to_owned());
        }
        draft = draft.patched_from(&["options", &option.name], &option.patch.clone().without("teams"))?;
        if let Some(team) = team {
            draft = draft
                .patched_from(&["options", &option.name, "teams", team], &self.team_change(team, option)?.patch)?;
        }
        if option.flags_last {
            draft = draft.with_flags_again()?;
        }
        if let Some(mode) = option.mode {
            draft = draft.patched(&Patch::mode(mode))?;
        }
        if draft.file.options.is_some() || draft.file.teams.is_some() {
            let error =
                error!("a team or an option has teams or options of its own").remedy("move them to the top level");
            return Err(self.locate(error, &team.map_or(["options", &option.name], |team| ["teams", team])));
        }
        Ok(draft)
    }

    /// The draft with an option made part of the scenario itself, and with just these teams. `change` gives a further
    /// patch for the scenario (None) and for each team.
    pub fn flattened(
        &self,
        option: &ScenarioOption,
        teams: &[String],
        change: impl Fn(Option<&str>) -> Patch,
    ) -> Result<Self> {
        let mut flat = self.under(None, option)?.patched(&change(None))?;
        for name in teams {
            let (own, of_option) = (self.team_section(name), self.team_change(name, option)?);
            // A team's own keys would undo the top-level ones, so those that were changed there are repeated.
            let flags = self.flags_for(&self.under(Some(name), option)?).without_nested(&MONTHLY_LIMIT);
            let of_all = option.patch.clone().without_nested(&MONTHLY_LIMIT).overlapping(&own.patch);
            let patch = own.patch.clone().and(&of_all).and(&of_option.patch);
            let section = TeamSection {
                people: of_option.people.or(own.people),
                sessions_per_person_month: of_option.sessions_per_person_month.or(own.sessions_per_person_month),
                billing: of_option.billing.or(own.billing),
                actual_monthly_usd: own.actual_monthly_usd,
                patch: patch.clone().and(&flags.overlapping(&patch)).and(&change(Some(name))),
            };
            flat.file.teams.get_or_insert_default().insert(name.clone(), section);
        }
        Ok(flat)
    }

    /// A flattened draft as the only option of the file that it came from. Recorded sessions are read against the
    /// file, so with them a change to its servers or memory has to stay a patch.
    pub fn as_option_of_its_file(&self, name: &str, whole: &Self) -> Result<Self> {
        let written = whole.written();
        let mut file = written.flattened(&ScenarioOption::default(), &[], |_| Patch::default())?;
        let teams = self.file.teams.iter().flatten().map(|(team, own)| {
            let patch = written.team_section(team).patch;
            (team.clone(), TeamSection { patch, ..own.clone() })
        });
        (file.file.teams, file.file.budget) =
            (self.file.teams.as_ref().map(|_| teams.collect()), self.file.budget.clone());
        file.file.workload.clone_from(&self.file.workload);
        let [old, new] = [&file, self].map(|draft| serde_json::json!(draft.file));
        let patch = Patch::between(&old, &new);
        let sets_only_the_mode = patch.leaves().iter().all(|(key, _)| key.ends_with(MODE_VARIABLE));
        file.file.options = Some([(name.to_owned(), patch)].into());
        Ok(if sets_only_the_mode { self.clone() } else { file })
    }

    /// Finds the mistakes in every option and team, so that none waits until its option is run.
    pub(super) fn check_options_and_teams(&self) -> Result<()> {
        let (options, teams) = (self.options(), self.team_names());
        for (key, count, limit) in [("options", options.len(), limits::OPTIONS), ("teams", teams.len(), limits::TEAMS)]
        {
            if count > limit {
                let error = error!("there are more {key} than the limit of {limit}");
                return Err(self.locate(error.remedy("split the scenario"), &[key]));
            }
        }
        let names =
            options.iter().map(|option| ("options", &option.name)).chain(teams.iter().map(|team| ("teams", team)));
        for (key, name) in names {
            if name.trim().is_empty() || name.len() > limits::OPTION_NAME_BYTES {
                let error = error!("a name in `{key}` is empty, or longer than {} bytes", limits::OPTION_NAME_BYTES);
                return Err(self.locate(error.remedy("give it a short name"), &[key, name]));
            }
        }
        let first = self.first_option();
        for option in options.iter().chain([&first]) {
            self.check_names_in(option, &teams)?;
            if teams.is_empty() && !option.patch.is_empty() {
                self.under(None, option)?;
            }
            for team in &teams {
                self.team(team, option)?;
                self.under(Some(team), option)?;
            }
        }
        Ok(())
    }

    /// A merge patch would pass over a misspelt team, or a misspelt server that it is to remove.
    fn check_names_in(&self, option: &ScenarioOption, teams: &[String]) -> Result<()> {
        let unknown = |what: &str, key: &str, name: &str, known: &[String]| {
            let remedy = suggest(name, known.iter().map(String::as_str), "check the name");
            let error = error!("option `{}` names the {what} `{name}`, which the scenario lacks", option.name);
            Err(self.locate(error.remedy(remedy), &["options", &option.name, key, name]))
        };
        if let Some((name, _)) = option.patch.entries(&["teams"]).find(|(name, _)| !teams.contains(name)) {
            return unknown("team", "teams", name, teams);
        }
        let servers = self.all_names("servers");
        // Recorded sessions have servers of their own, which are not known yet.
        match option.patch.removed_names(&["servers"]).find(|name| !servers.contains(name) && !self.has_transcripts()) {
            Some(name) => unknown("server", "servers", name, &servers),
            None => Ok(()),
        }
    }

    /// The names under `servers`, `agents`, `teams` or `options`, with those that only a team has.
    pub(super) fn all_names(&self, key: &str) -> Vec<String> {
        let file = &self.file;
        let mut names: Vec<String> = match key {
            "servers" => file.servers.iter().flat_map(IndexMap::keys).chain(&self.removed).cloned().collect(),
            "agents" => file.agents.iter().flat_map(IndexMap::keys).cloned().collect(),
            "teams" => self.team_names(),
            _ => file.options.iter().flat_map(IndexMap::keys).cloned().collect(),
        };
        for (_, team) in file.teams.iter().flatten() {
            names.extend(team.patch.entries(&[key]).map(|(name, _)| name.clone()));
        }
        names
    }

    pub fn team_section(&self, name: &str) -> TeamSection {
        self.file.teams.as_ref().and_then(|teams| teams.get(name)).cloned().unwrap_or_default()
    }

    fn team_change(&self, team: &str, option: &ScenarioOption) -> Result<TeamSection> {
        let change = option.patch.get(&["teams", team]).cloned().unwrap_or_else(|| Value::Object(Default::default()));
        json::from_value(change).map_err(|(error, _)| self.locate(error, &["options", &option.name, "teams", team]))
    }
}

impl Scenario {
    pub(crate) fn patched(&self, patch: &Patch) -> Result<Self> {
        self.redrafted(self.draft.patched(patch)?)
    }

    /// The scenario with catalogs that are already in memory, each for the server of its name.
    pub(crate) fn with_catalogs(&self, catalogs: Vec<(String, crate::catalog::Catalog)>) -> Result<Self> {
        let mut draft = self.draft.clone();
        for (name, catalog) in catalogs {
            let entry = draft.file.servers.get_or_insert_default().entry(name).or_default();
            *entry = std::mem::take(entry).holding(catalog.into());
        }
        self.redrafted(draft)
    }

    /// See [`ScenarioDraft::under`].
    pub(crate) fn under(&self, team: Option<&str>, option: &ScenarioOption) -> Result<Self> {
        let is_whole = self.draft.file.options.is_none() && self.draft.file.teams.is_none();
        if is_whole && option.patch.is_empty() && option.mode.is_none() {
            return Ok(self.clone());
        }
        self.redrafted(self.draft.under(team, option)?)
    }

    /// The setup as its file describes it, before any flag or option.
    pub(crate) fn as_written(&self) -> Result<Self> {
        let Some(written) = &self.draft.as_written else { return Ok(self.clone()) };
        let mut draft = written.under(self.draft.team.as_deref(), &ScenarioOption::default())?;
        draft.file.workload.clone_from(&self.draft.file.workload);
        self.redrafted(draft)
    }

    /// The setup that a team's known bill was paid for, and the team as it then was. A flag is a change to that setup,
    /// unless it describes the work or gives the bill itself.
    pub(crate) fn as_billed(&self, team: Option<&str>) -> Result<Option<(Self, Team)>> {
        let bill = |draft: &ScenarioDraft| Some(draft.team_section(team?).actual_monthly_usd?.0);
        let (Some(name), Some(usd)) = (team, bill(&self.draft)) else { return Ok(None) };
        let earlier = [&self.draft.as_written, &self.draft.before_server_flags].map(Option::as_deref);
        let billed = earlier.into_iter().flatten().find(|draft| bill(draft) == Some(usd)).unwrap_or(&self.draft);
        let mut draft = billed.under(team, &billed.today())?;
        draft.file.workload = self.draft.under(team, &self.draft.today())?.file.workload;
        Ok(Some((self.redrafted(draft)?, billed.team(name, &billed.today())?)))
    }

    /// The whole scenario without `--add` and `--remove`. None if they did not change a scenario that was there before.
    pub(crate) fn before_server_flags(&self) -> Result<Option<Self>> {
        self.draft.before_server_flags.as_ref().map(|draft| self.redrafted(ScenarioDraft::clone(draft))).transpose()
    }
}
