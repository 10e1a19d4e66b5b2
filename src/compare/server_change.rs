//! The servers that an option adds or removes. The question about such an option is its price.

use std::fmt;

use serde::Serialize;

use super::options::{OptionSet, ResolvedOption};
use crate::units::{distinct, excerpt, listed, short_name};

/// It displays as the subject of a sentence, such as "Adding linear".
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ServerChange {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Whether the option changes anything else, such as the mode.
    #[serde(skip)]
    pub changes_more: bool,
    /// The places of the teams whose servers change. A pilot in one team is another change than the same for all.
    #[serde(skip)]
    teams: Vec<usize>,
}

impl ServerChange {
    /// What an option does to the first one's servers, for any of these teams. None if it keeps them all.
    pub fn of(teams: &[OptionSet], option: usize) -> Option<Self> {
        let by_team: Vec<Self> = teams.iter().map(|team| Self::between(team.first(), &team.all[option])).collect();
        let added = distinct(by_team.iter().flat_map(|own| own.added.clone()));
        let removed = distinct(by_team.iter().flat_map(|own| own.removed.clone()));
        if added.is_empty() && removed.is_empty() {
            return None;
        }
        let changes_more = teams.iter().any(|team| {
            let (old, new) = (team.first().scenario(), team.all[option].scenario());
            let rest = old.draft.changes_to(&new.draft).without("name").without("budget").without("growth");
            let rest = added.iter().chain(&removed).fold(rest, |rest, name| rest.without_nested(&["servers", name]));
            let has_same_variables = old.settings.env.iter().eq(new.settings.env.iter());
            !rest.is_empty() || !has_same_variables || old.settings.deny != new.settings.deny
        });
        let teams = (0..teams.len()).filter(|&team| by_team[team] != Self::default()).collect();
        Some(Self { added, removed, changes_more, teams })
    }

    /// The drafts also know of a server that was replaced, and of one that only earlier recordings had.
    fn between(old: &ResolvedOption, new: &ResolvedOption) -> Self {
        let (old, new) = (old.scenario(), new.scenario());
        let beyond =
            |own: &[String], other: &[String]| Vec::from_iter(own.iter().filter(|name| !other.contains(name)).cloned());
        let [had, has] = [old, new].map(|side| Vec::from_iter(side.servers.iter().map(|server| server.name.clone())));
        let mut added = beyond(&has, &had);
        added.retain(|name| new.servers.iter().any(|server| server.name == *name && !server.takes_recorded_tools));
        added.extend(beyond(&new.draft.added, &old.draft.added));
        let mut removed = beyond(&had, &has);
        removed.extend(beyond(&new.draft.dropped_servers, &old.draft.dropped_servers));
        Self { added, removed, ..Self::default() }
    }

    pub fn has_the_servers_of(&self, other: &Self) -> bool {
        let same =
            |own: &[String], other: &[String]| own.len() == other.len() && own.iter().all(|name| other.contains(name));
        same(&self.added, &other.added) && same(&self.removed, &other.removed) && self.teams == other.teams
    }
}

impl fmt::Display for ServerChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |names: &[String]| listed(names.iter().map(|name| excerpt(&short_name(name), 40)), 3);
        match (&self.added[..], &self.removed[..]) {
            (added, []) => write!(f, "Adding {}", names(added)),
            ([], removed) => write!(f, "Removing {}", names(removed)),
            (added, removed) if added == removed => write!(f, "Replacing {}", names(added)),
            (added, removed) => write!(f, "Replacing {} with {}", names(removed), names(added)),
        }
    }
}
