//! Where Claude Code keeps its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::read_if_present;
use crate::error::{Error, Result};

/// Where Claude Code would run.
#[derive(Clone)]
pub struct Machine {
    pub working_folder: PathBuf,
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    pub managed_folder: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Machine {
    pub fn current() -> Result<Self> {
        let working_folder =
            std::env::current_dir().map_err(|cause| Error::new(format!("cannot find the working folder: {cause}")))?;
        let home = std::env::home_dir();
        let nearest_with = |marks: &[&str]| {
            let mut below_home = working_folder.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
            below_home.find(|folder| marks.iter().any(|mark| folder.join(mark).exists()))
        };
        let project = nearest_with(&[".mcp.json", ".git"]).or_else(|| nearest_with(&[".claude"]));
        let managed_folder = match std::env::consts::OS {
            "macos" => "/Library/Application Support/ClaudeCode",
            "windows" => r"C:\Program Files\ClaudeCode",
            _ => "/etc/claude-code",
        };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        Ok(Self {
            project: project.unwrap_or(&working_folder).to_owned(),
            working_folder,
            home,
            managed_folder: managed_folder.into(),
            variables,
        })
    }

    /// `~/.claude`, unless `CLAUDE_CONFIG_DIR` moves it.
    pub fn user_folder(&self) -> Option<PathBuf> {
        self.moved_folder().or_else(|| Some(self.home.as_ref()?.join(".claude")))
    }

    /// Where this project's transcripts and automatic memory are, if it has any.
    pub fn history_folder(&self) -> Option<PathBuf> {
        let encoded = |folder: &Path| folder.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let projects = self.user_folder()?.join("projects");
        [&self.working_folder, &self.project]
            .into_iter()
            .map(|folder| projects.join(encoded(folder)))
            .find(|folder| folder.is_dir())
    }

    pub fn project_name(&self) -> String {
        self.project.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A path as its owner would say it.
    pub fn shown(&self, path: &Path) -> String {
        let in_home = || Some(Path::new("~").join(path.strip_prefix(self.home.as_ref()?).ok()?));
        path.strip_prefix(&self.project)
            .ok()
            .map(Path::to_owned)
            .or_else(in_home)
            .unwrap_or_else(|| path.to_owned())
            .display()
            .to_string()
    }

    fn moved_folder(&self) -> Option<PathBuf> {
        self.variables.get("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    pub(super) fn state_file(&self) -> Option<PathBuf> {
        Some(self.moved_folder().or(self.home.clone())?.join(".claude.json"))
    }

    /// `~/.claude.json`, and this project's part of it.
    pub(super) fn state(&self) -> Result<(Value, Value)> {
        let state = self.state_file().map(|path| read_if_present(&path)).transpose()?.flatten().unwrap_or_default();
        let own = self.own_state(&state).cloned().unwrap_or_default();
        Ok((state, own))
    }

    pub(super) fn managed_servers(&self) -> PathBuf {
        self.managed_folder.join("managed-mcp.json")
    }

    /// This project's part of `~/.claude.json`.
    pub(super) fn own_state<'v>(&self, state: &'v Value) -> Option<&'v Value> {
        let projects = state["projects"].as_object()?;
        let of = |folder: &PathBuf| projects.iter().find(|(path, _)| Path::new(path) == folder).map(|(_, own)| own);
        of(&self.working_folder).or_else(|| of(&self.project))
    }
}
