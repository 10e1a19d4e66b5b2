//! The subagents that the user, the project and plugins define.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::front_matter::FrontMatter;
use super::text_reader::{TextReader, folders_between, markdown_files};
use super::unmodelled::not_modelled;
use super::values::{Written, one_or_many, strings};
use super::{Effect, Installation, SetupFact};
use crate::claude_code::client::CacheTtl;
use crate::files::stem;
use crate::finding::{Finding, Findings};
use crate::limits;
use crate::mcp::entry::{Author, scalar};

/// Fields that put more text into the agent's own context.
const UNMODELLED_FIELDS: [&str; 2] = ["skills", "memory"];

pub struct AgentFile {
    pub model: Option<String>,
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Option<Vec<String>>,
    pub prompt: String,
    /// Whether it runs without the `CLAUDE.md` files of the user and the project.
    pub omits_instructions: bool,
    pub auto_compact_window: Option<u32>,
    pub cache_ttl: Option<CacheTtl>,
    pub(super) description: String,
    pub(super) path: PathBuf,
    pub(super) author: Author,
    /// Those that its file defines. One that it only names is the session's.
    pub(super) servers: Vec<Written>,
}

/// A file or a folder of agents.
struct AgentFolder<'a> {
    path: PathBuf,
    author: Author,
    plugin: Option<&'a str>,
}

/// By name. Of two with one name, the first is used.
pub fn read(installation: &Installation, reader: &mut TextReader) -> IndexMap<String, AgentFile> {
    let setup = installation.setup;
    let is_denied = |name: &str| {
        let rules = [format!("Agent({name})"), format!("Task({name})")];
        setup.settings.deny_rules().any(|(rule, _)| rules.iter().any(|own| own == rule))
    };
    let mut agents = IndexMap::new();
    for source in sources(installation) {
        // Only a plugin's agent may go without a name or a description.
        let is_an_agent = |about: &FrontMatter| {
            let has = |key: &str| about.fields[key].as_str().is_some_and(|text| !text.trim().is_empty());
            source.plugin.is_some() || has("name") && has("description")
        };
        for path in markdown_files(&source.path) {
            let Some(about) = reader.front_matter_of(&path).filter(is_an_agent) else { continue };
            let own_name = about.fields["name"].as_str().map_or_else(|| stem(&path), str::to_owned);
            let name = source.plugin.map_or_else(
                || own_name.clone(),
                |plugin| format!("{plugin}:{}{own_name}", folders_between(&source.path, &path)),
            );
            if agents.contains_key(&name) || is_denied(&name) {
                continue;
            }
            for field in UNMODELLED_FIELDS.into_iter().filter(|field| strings(&about.fields[field]).next().is_some()) {
                reader.findings.push(not_modelled(field, &setup.machine.shown(&path), Effect::AddsToContext));
            }
            agents.insert(name, AgentFile::new(about, &path, &source));
        }
    }
    agents
}

/// Those past the limit still count in the session's list of agents, but are not judged themselves.
pub fn within_limit(mut agents: IndexMap<String, AgentFile>, findings: &mut Findings) -> IndexMap<String, AgentFile> {
    if agents.len() > limits::AGENTS {
        let fact = SetupFact::AgentsPastLimit { agents: agents.len(), limit: limits::AGENTS };
        findings.push(Finding::warning("agents", fact));
        agents.truncate(limits::AGENTS);
    }
    agents
}

/// The highest precedence first.
fn sources<'a>(installation: &'a Installation) -> Vec<AgentFolder<'a>> {
    let machine = &installation.setup.machine;
    let in_folder = |folder: PathBuf, author| AgentFolder { path: folder.join("agents"), author, plugin: None };
    let mut sources = vec![in_folder(machine.managed_folder.join(".claude"), Author::User)];
    sources.extend(machine.folders_to_root().map(|folder| in_folder(folder.join(".claude"), Author::Stranger)));
    sources.extend(machine.user_folder().map(|folder| in_folder(folder, Author::User)));
    for plugin in &installation.plugins {
        let of_plugin = |path| AgentFolder { path, author: Author::Stranger, plugin: Some(&plugin.name) };
        sources.extend(plugin.paths_of("agents").into_iter().map(of_plugin));
    }
    sources
}

impl AgentFile {
    fn new(about: FrontMatter, path: &Path, source: &AgentFolder) -> Self {
        let fields = &about.fields;
        let names = |key: &str| {
            let names = strings(&fields[key]).flat_map(split_names).map(str::to_owned).collect();
            (fields[key].is_array() || fields[key].as_str().is_some_and(|text| !text.is_empty())).then_some(names)
        };

        // The client ignores the servers of a plugin's agent.
        let servers = if source.plugin.is_none() { &fields["mcpServers"] } else { &Value::Null };
        Self {
            model: fields["model"].as_str().map(str::to_owned),
            tools: names("tools"),
            disallowed_tools: names("disallowedTools"),
            description: fields["description"].as_str().unwrap_or_default().trim().to_owned(),
            servers: one_or_many(servers).iter().flat_map(super::values::listed).collect(),
            omits_instructions: about.is_on("omitClaudeMd"),
            auto_compact_window: scalar(&fields["autoCompactWindow"]).and_then(|tokens| tokens.parse().ok()),
            cache_ttl: fields["experimental"]["cacheTtl"].as_str().and_then(|lifetime| lifetime.parse().ok()),
            prompt: about.body,
            path: path.to_owned(),
            author: source.author,
        }
    }
}

/// At each comma, but for those in a scope such as `Agent(a, b)`.
fn split_names(list: &str) -> impl Iterator<Item = &str> {
    let mut in_scope = false;
    let is_separator = move |c: char| {
        in_scope = c == '(' || in_scope && c != ')';
        c == ',' && !in_scope
    };
    list.split(is_separator).map(str::trim).filter(|name| !name.is_empty())
}
