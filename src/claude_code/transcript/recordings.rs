//! All the sessions that some files hold.

use std::sync::Arc;

use super::period::Period;
use super::recording::{Recording, Turn};
use super::telemetry::{Fleet, TeamUse};
use crate::error::Result;

#[derive(Debug, Default)]
pub struct Recordings {
    /// The files that have requests of their own, in the order of their paths, and then a sample of `fleet`.
    pub sessions: Vec<Recording>,
    /// Subagents whose session is in none of the files.
    pub stray_subagents: Vec<Recording>,
    pub skipped_lines: usize,
    /// For each subagent whose transcript is in none of the files, the time of the request that started it.
    pub missing_subagents: Vec<Option<f64>>,
    /// Every session of the telemetry, if there is any.
    pub fleet: Option<Arc<Fleet>>,
}

impl Recordings {
    /// Every subagent, whether or not its session was read.
    pub fn subagents(&self) -> impl Iterator<Item = &Recording> {
        self.sessions.iter().flat_map(|session| &session.subagents).chain(&self.stray_subagents)
    }

    pub fn subagent_turns(&self) -> impl Iterator<Item = &Turn> {
        self.subagents().flat_map(|subagent| &subagent.turns)
    }

    /// The sessions that are not from telemetry.
    pub fn transcripts(&self) -> &[Recording] {
        &self.sessions[..self.sessions.partition_point(|session| session.reported.is_none())]
    }

    /// The team of this name in the telemetry, in any letter case.
    pub fn team(&self, name: &str) -> Option<&TeamUse> {
        self.fleet.as_ref()?.teams.iter().find(|team| team.name.to_lowercase() == name.to_lowercase())
    }

    /// A sample that is drawn for one team, or from the days of a period. None where these sessions serve as they are.
    pub fn narrowed(&self, team: Option<&str>, period: Option<&Period>) -> Result<Option<Self>> {
        let (Some(fleet), team) = (&self.fleet, team.and_then(|name| self.team(name))) else { return Ok(None) };
        if team.is_none() && (period.is_none() || !self.transcripts().is_empty()) {
            return Ok(None);
        }
        let (sessions, skipped_lines) = (fleet.sample(team, period)?, self.skipped_lines);
        Ok((!sessions.is_empty()).then(|| Self {
            sessions,
            skipped_lines,
            fleet: self.fleet.clone(),
            ..Self::default()
        }))
    }
}
