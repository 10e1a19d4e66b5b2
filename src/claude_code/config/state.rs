//! `~/.claude.json`, where Claude Code keeps the user's servers and its record of each project.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Machine;
use super::text_reader::folders_in;
use super::values::read_if_present;
use crate::error::Result;

pub struct UserState {
    pub document: Value,
    /// This project's record, or null.
    pub project: Value,
    /// The key of that record.
    pub project_key: String,
    /// The file, as it is shown.
    pub place: String,
}

impl UserState {
    pub fn read(machine: &Machine) -> Result<Self> {
        let path = machine.state_file().unwrap_or_default();
        let document = read_if_present(&path)?.unwrap_or_default();
        let own = keyed_record(&document, machine).map(|(key, record)| (key.clone(), record.clone()));
        let (project_key, project) = own.unwrap_or_default();
        Ok(Self { document, project, project_key, place: machine.shown(&path) })
    }

    /// The folders below `synced` that hold what the account gets from claude.ai. Each account that has signed in has
    /// one, so all are taken only where the present one's is not known.
    pub fn synced_folders(&self, synced: &Path) -> Vec<PathBuf> {
        let id = |key: &str| self.document["oauthAccount"][key].as_str().unwrap_or_default();
        let own = synced.join(format!("{}_{}", id("organizationUuid"), id("accountUuid")));
        if own.is_dir() { vec![own] } else { folders_in(synced) }
    }
}

pub fn record_of_project<'v>(document: &'v Value, machine: &Machine) -> Option<&'v Value> {
    keyed_record(document, machine).map(|(_, record)| record)
}

/// It is kept under the repository's root. Earlier releases kept it under the folder that they started in.
fn keyed_record<'v>(document: &'v Value, machine: &Machine) -> Option<(&'v String, &'v Value)> {
    let projects = document["projects"].as_object()?;
    let record_of = |folder: &Path| projects.iter().find(|(path, _)| Path::new(path) == folder);
    record_of(&machine.main_checkout()).or_else(|| machine.folders_to_root().find_map(record_of))
}
