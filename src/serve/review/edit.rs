//! All that the page can do to a review. It sends no patch, so it has no way to name a file.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::{Map, json};

use super::{Comparing, Review};
use crate::catalog::presets;
use crate::claude_code::client::Mode;
use crate::error::{Error, Result, error};
use crate::limits;
use crate::scenario::{ScenarioDraft, WorkloadPreset};
use crate::serve::upload::NewServer;
use crate::units::{excerpt, grouped};

const MODEL_BYTES: usize = 200;
const CALLS_PER_SESSION: u32 = 1_000;
const PEOPLE: u32 = 10_000_000;
const SESSIONS_PER_PERSON: u32 = 10_000_000;

/// A `value` is its field's text, as it was typed.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", deny_unknown_fields)]
pub enum Edit {
    AddPreset {
        value: String,
    },
    #[serde(skip)]
    AddUploaded(NewServer),
    RemoveServer {
        server: String,
    },
    Pin {
        server: String,
        value: bool,
    },
    Calls {
        server: String,
        value: String,
    },
    Mode {
        value: String,
    },
    Threshold {
        value: String,
    },
    /// Empty for the client's default.
    Model {
        value: String,
    },
    Workload {
        value: WorkloadPreset,
    },
    Sessions {
        value: String,
    },
    AddTeam,
    People {
        team: String,
        value: String,
    },
    SessionsPerPerson {
        team: String,
        value: String,
    },
    /// Empty for every team.
    ShowTeam {
        value: String,
    },
    ShowOption {
        value: String,
    },
    Keep {
        value: String,
    },
    Discard,
    RemoveOption {
        option: String,
    },
    Compare {
        value: Comparing,
    },
}

impl Review {
    /// `original` is the scenario as it was before any edit.
    pub fn apply(&mut self, edit: Edit, original: &ScenarioDraft) -> Result<()> {
        match edit {
            Edit::AddPreset { value } => self.add_server(&preset(&value)?),
            Edit::AddUploaded(server) => self.add_server(&server),
            Edit::RemoveServer { server } => self.remove_server(&server),
            Edit::Pin { server, value } => self.set_in_server(&server, "alwaysLoad", &json!(value.then_some(true))),
            Edit::Calls { server, value } => {
                self.set_in_server(&server, "callsPerSession", &json!(number(&value, CALLS_PER_SESSION)?))
            }
            Edit::Mode { value } => self.set_mode(value.parse()?),
            Edit::Threshold { value } => self.set_mode(Mode::AutoAt(whole_number(&value, 0..=100)? as u8)),
            Edit::Model { value } => self.set_model(model(&value)?),
            Edit::Workload { value } => self.set_workload(value),
            Edit::Sessions { value } => self.set_sessions(whole_number(&value, 1..=limits::PAGE_SESSIONS)?),
            Edit::AddTeam => self.add_first_team(),
            Edit::People { team, value } => {
                self.resize_team(&team, "people", whole_number(&value, 0..=PEOPLE)?.into(), original)
            }
            Edit::SessionsPerPerson { team, value } => {
                self.resize_team(&team, "sessionsPerPersonMonth", number(&value, SESSIONS_PER_PERSON)?, original)
            }
            Edit::ShowTeam { value } => self.show_team(value),
            Edit::ShowOption { value } => self.show_option(&value),
            Edit::Keep { value } => self.keep(value.trim()),
            Edit::Discard => {
                self.what_if = None;
                Ok(())
            }
            Edit::RemoveOption { option } => self.remove_option(&option),
            Edit::Compare { value } => {
                self.compare(value);
                Ok(())
            }
        }
    }

    fn show_team(&mut self, name: String) -> Result<()> {
        if !name.is_empty() && !self.base.team_names().contains(&name) {
            return Err(no_such("team", &name));
        }
        self.team = Some(name).filter(|name| !name.is_empty());
        Ok(())
    }
}

/// Another tab may have removed what this one still shows.
pub fn no_such(what: &str, name: &str) -> Error {
    error!("there is no {what} `{}`", excerpt(name, 80)).remedy("reload the page")
}

fn preset(name: &str) -> Result<NewServer> {
    if name.is_empty() {
        return Err(error!("choose a preset first"));
    }
    let name = presets::find(name)?.name;
    Ok(NewServer { entry: Map::from_iter([("preset".to_owned(), json!(name))]), name })
}

fn model(typed: &str) -> Result<Option<&str>> {
    if typed.len() > MODEL_BYTES {
        return Err(error!("a model's name has at most {MODEL_BYTES} bytes"));
    }
    Ok(Some(typed.trim()).filter(|model| !model.is_empty()))
}

fn number(typed: &str, most: u32) -> Result<f64> {
    let number = typed.trim().parse().ok().filter(|number| (0.0..=f64::from(most)).contains(number));
    number.ok_or_else(|| error!("enter a number from 0 to {}", grouped(most)))
}

fn whole_number(typed: &str, range: RangeInclusive<u32>) -> Result<u32> {
    let (least, most) = range.into_inner();
    let whole = number(typed, most).ok().filter(|number| number.fract() == 0.0 && *number >= f64::from(least));
    let whole = whole.ok_or_else(|| error!("enter a whole number from {least} to {}", grouped(most)))?;
    Ok(whole as u32)
}
