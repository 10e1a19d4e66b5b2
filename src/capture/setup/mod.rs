//! Finds and reads the files that Claude Code would. It changes none of them.

mod config;
pub mod context_report;
pub mod memory;
mod plugins;
mod policy;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use settings::Settings;

use super::entry::{Entry, Scope};
use crate::error::{Error, Result};
use crate::json::Source;
use config::Written;
use plugins::Plugin;

/// Where Claude Code would run.
#[derive(Clone)]
pub struct Machine {
    pub working_folder: PathBuf,
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    pub managed_folder: PathBuf,
    pub variables: BTreeMap<String, String>,
}

/// Claude Code's flags of the same names.
#[derive(Debug, Clone, Default)]
pub struct Flags {
    pub mcp_config: Vec<PathBuf>,
    pub strict_mcp_config: bool,
    pub settings: Option<PathBuf>,
}

pub struct Setup {
    pub machine: Machine,
    pub settings: Settings,
    plugins: Vec<Plugin>,
    /// The process's variables, with those of the settings over them.
    variables: BTreeMap<String, String>,
    from_settings: BTreeMap<String, String>,
    pub warnings: Vec<String>,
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

    fn state_file(&self) -> Option<PathBuf> {
        Some(self.moved_folder().or(self.home.clone())?.join(".claude.json"))
    }

    /// This project's part of `~/.claude.json`.
    fn own_state<'v>(&self, state: &'v Value) -> Option<&'v Value> {
        let projects = state["projects"].as_object()?;
        let of = |folder: &PathBuf| projects.iter().find(|(path, _)| Path::new(path) == folder).map(|(_, own)| own);
        of(&self.working_folder).or_else(|| of(&self.project))
    }
}

impl Setup {
    pub fn read(machine: Machine, flags: &Flags) -> Result<Self> {
        let settings = Settings::read(&machine, flags.settings.as_deref())?;
        let mut warnings = Vec::new();
        let plugins = plugins::enabled(&machine, &settings, &mut warnings)?;
        let (mut variables, from_settings) = (machine.variables.clone(), settings.variables());
        variables.extend(from_settings.clone());
        Ok(Self { machine, settings, plugins, variables, from_settings, warnings })
    }

    /// One server, as an entry of a config would give it.
    pub fn entry(&self, name: &str, written: &Value, source: &str) -> Entry {
        Entry::new(name, written, source, self.scope(None))
    }

    /// The servers of one file, of Claude Code, Claude Desktop, Cursor or VS Code.
    pub fn servers_in(&mut self, path: &Path) -> Result<Vec<Entry>> {
        let document: Value = Source::read(path)?.parse()?;
        let written =
            config::servers(&document, &self.machine, &mut self.warnings).map_err(|error| error.in_file(path))?;
        let folder =
            std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_default();
        // An editor's config is in a folder of its own, inside the workspace that it speaks of.
        let workspace = folder.parent().filter(|_| folder.ends_with(".vscode") || folder.ends_with(".cursor"));
        let plugin_root = folder.parent().filter(|_| folder.ends_with(".claude-plugin")).unwrap_or(&folder);
        let written = [written, plugins::referenced(&document, plugin_root)?].concat();
        let scope = Scope { project: workspace.unwrap_or(&self.machine.project), ..self.scope(Some(plugin_root)) };
        Ok(written
            .iter()
            .map(|(name, written)| Entry::new(name, written, &path.display().to_string(), scope))
            .collect())
    }

    /// The servers that Claude Code would connect to here. Of two with one name, the first is used whole.
    pub fn servers(&mut self, flags: &Flags) -> Result<Vec<Entry>> {
        let state =
            self.machine.state_file().map(|path| read_if_present(&path)).transpose()?.flatten().unwrap_or_default();
        let own_state = self.machine.own_state(&state).cloned().unwrap_or_default();
        let managed = self.machine.managed_folder.join("managed-mcp.json");
        let mut entries = Vec::new();
        if managed.exists() {
            entries = self.servers_in(&managed)?;
        } else {
            for path in &flags.mcp_config {
                entries.extend(self.servers_in(path)?);
            }
            if !flags.strict_mcp_config {
                entries.extend(self.scoped_servers(&state, &own_state)?);
                self.add_plugin_servers(&mut entries)?;
            }
        }
        let mut names = std::collections::HashSet::new();
        entries.retain(|entry| names.insert(entry.name.clone()));
        entries.retain(|entry| match policy::exclusion(entry, &self.settings, &own_state) {
            Some(cause) => {
                self.warnings.push(format!("Server {} is left out: {cause}.", entry.name));
                false
            }
            None => true,
        });
        Ok(entries)
    }

    /// Local, then project, then user.
    fn scoped_servers(&mut self, state: &Value, own_state: &Value) -> Result<Vec<Entry>> {
        let project_file = self.machine.project.join(".mcp.json");
        let mut of_project = match read_if_present(&project_file)? {
            Some(document) => config::servers(&document, &self.machine, &mut self.warnings)
                .map_err(|error| error.in_file(&project_file))?,
            None => Vec::new(),
        };
        of_project.retain(|(name, _)| policy::is_approved(name, &self.settings, own_state, &mut self.warnings));
        let state_file = self.machine.state_file().map(|path| self.machine.shown(&path)).unwrap_or_default();
        let scopes: [(Vec<Written>, String); 3] = [
            (config::listed(&own_state["mcpServers"]), format!("{state_file} (local)")),
            (of_project, self.machine.shown(&project_file)),
            (config::listed(&state["mcpServers"]), format!("{state_file} (user)")),
        ];
        let mut entries = Vec::new();
        for (servers, source) in scopes {
            for (name, written) in servers {
                if written.get("url").is_some() && written.get("type").is_none() {
                    self.warnings.push(format!("Server {name} in {source} has a url and no type, so Claude Code skips it. Add \"type\": \"http\"."));
                } else {
                    entries.push(self.entry(&name, &written, &source));
                }
            }
        }
        Ok(entries)
    }

    /// A plugin's server gives way to one with the same endpoint.
    fn add_plugin_servers(&self, entries: &mut Vec<Entry>) -> Result<()> {
        for plugin in &self.plugins {
            for (name, written) in plugin.servers()? {
                let (name, source) = (format!("plugin_{}_{name}", plugin.name), format!("plugin {}", plugin.name));
                let entry = Entry::new(&name, &written, &source, self.scope(Some(&plugin.root)));
                if !entries.iter().any(|other| policy::same_endpoint(other, &entry)) {
                    entries.push(entry);
                }
            }
        }
        Ok(())
    }

    fn scope<'a>(&'a self, plugin_root: Option<&'a Path>) -> Scope<'a> {
        Scope {
            variables: &self.variables,
            from_settings: &self.from_settings,
            project: &self.machine.project,
            plugin_root,
        }
    }
}

/// As a plain value, whose errors quote none of the file. An empty file counts as absent.
fn read_if_present(path: &Path) -> Result<Option<Value>> {
    if !path.exists() {
        return Ok(None);
    }
    let source = Source::read(path)?;
    if source.strict().trim().is_empty() { Ok(None) } else { source.parse().map(Some) }
}

#[cfg(test)]
mod tests;
