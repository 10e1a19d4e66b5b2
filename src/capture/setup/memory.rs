//! The user's own text in the startup context: CLAUDE.md files, and what skills and agents say of themselves.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::Setup;
use super::config::{self, Written};
use super::front_matter::FrontMatter;
use crate::files::read_text;
use crate::limits;
use crate::scenario::format::AgentSection;
use crate::scenario::values::Names;

const IMPORT_DEPTH: usize = 5;
const AUTOMATIC_MEMORY_LINES: usize = 200;
const FOLDER_DEPTH: usize = 5;

#[derive(Default)]
pub struct Memory {
    /// Each text, after the name of its file or its kind.
    pub texts: Vec<(String, String)>,
    pub agents: IndexMap<String, Agent>,
    pub warnings: Vec<String>,
    seen: HashSet<PathBuf>,
}

pub struct Agent {
    pub section: AgentSection,
    pub prompt: String,
    pub(super) path: PathBuf,
    /// Those that its file defines. One that it only names is the session's.
    pub(super) servers: Vec<Written>,
}

pub fn read(setup: &Setup) -> Memory {
    let machine = &setup.machine;
    let mut memory = Memory::default();
    let own_folders: Vec<PathBuf> =
        [Some(machine.project.join(".claude")), machine.user_folder()].into_iter().flatten().collect();
    let in_ancestors = machine
        .working_folder
        .ancestors()
        .flat_map(|folder| ["CLAUDE.md", "CLAUDE.local.md"].map(|name| folder.join(name)));
    for path in
        in_ancestors.chain(own_folders.iter().chain([&machine.managed_folder]).map(|folder| folder.join("CLAUDE.md")))
    {
        memory.add_file(setup, &path, 0);
    }
    for path in own_folders.iter().flat_map(|folder| markdown_files(&folder.join("rules"))) {
        // A rule with `paths` is loaded only when such a file is touched.
        if read_text(&path).is_ok_and(|text| FrontMatter::of(&text).fields.get("paths").is_none()) {
            memory.add_file(setup, &path, 0);
        }
    }
    if let Some(text) = machine.history_folder().and_then(|folder| memory.text_of(&folder.join("memory/MEMORY.md"))) {
        memory
            .texts
            .push(("MEMORY.md".into(), text.lines().take(AUTOMATIC_MEMORY_LINES).collect::<Vec<_>>().join("\n")));
    }
    for folder in own_folders.iter().chain(setup.plugins.iter().map(|plugin| &plugin.root)) {
        let skills = markdown_files(&folder.join("skills"))
            .into_iter()
            .filter(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md")));
        skills.chain(markdown_files(&folder.join("commands"))).for_each(|path| memory.add_skill(&path));
        for path in markdown_files(&folder.join("agents")) {
            memory.add_agent(path, own_folders.contains(folder));
        }
    }
    memory
}

impl Memory {
    fn add_file(&mut self, setup: &Setup, path: &Path, depth: usize) {
        let Some(text) = self.text_of(path) else { return };
        let imported = |word: &str| match word.strip_prefix("~/") {
            Some(in_home) => Some(setup.machine.home.as_ref()?.join(in_home)),
            None => Some(path.parent()?.join(word)),
        };
        // Splitting at backticks leaves code spans and fenced blocks at the odd places.
        let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
        let imports: Vec<PathBuf> =
            words.filter_map(|word| imported(word.strip_prefix('@')?.trim_end_matches([',', '.', ';', ')']))).collect();
        self.texts.push((setup.machine.shown(path), text));
        imports.iter().filter(|_| depth < IMPORT_DEPTH).for_each(|import| self.add_file(setup, import, depth + 1));
    }

    fn add_skill(&mut self, path: &Path) {
        let Some(about) = self.front_matter_of(path) else { return };
        if about.fields["disable-model-invocation"] != true {
            self.texts.push(("skill descriptions".into(), about.listing(path)));
        }
    }

    /// The client ignores the servers of a plugin's agent.
    fn add_agent(&mut self, path: PathBuf, may_have_servers: bool) {
        let Some(about) = self.front_matter_of(&path).filter(FrontMatter::is_present) else { return };
        self.texts.push(("agent descriptions".into(), about.listing(&path)));
        let names = |key| match &about.fields[key] {
            Value::String(names) => Some(Names(names.split(',').map(|name| name.trim().to_owned()).collect())),
            names => Some(Names(names.as_array()?.iter().filter_map(Value::as_str).map(str::to_owned).collect())),
        };
        let section = AgentSection {
            model: about.fields["model"].as_str().map(str::to_owned),
            tools: names("tools"),
            disallowed_tools: names("disallowedTools"),
            ..Default::default()
        };
        let listed = config::one_or_many(&about.fields["mcpServers"]).iter().filter(|_| may_have_servers);
        let servers = listed.flat_map(config::listed).collect();
        if self.agents.len() < limits::AGENTS {
            self.agents.entry(about.name(&path)).or_insert(Agent { section, prompt: about.body, path, servers });
        }
    }

    fn front_matter_of(&mut self, path: &Path) -> Option<FrontMatter> {
        let about = FrontMatter::of(&self.text_of(path)?);
        self.warnings.extend(about.past_limits.then(|| {
            let limit = format!("{} levels or {} aliases", limits::NESTING, limits::YAML_ALIASES);
            format!("The front matter of {} passes the limit of {limit}, so it is read as plain text.", path.display())
        }));
        Some(about)
    }

    /// None for a file that is absent or already counted.
    fn text_of(&mut self, path: &Path) -> Option<String> {
        if !path.is_file() || !self.seen.insert(path.canonicalize().ok()?) {
            return None;
        }
        read_text(path)
            .map_err(|error| self.warnings.push(format!("Not counted: {}", error.to_string().replace('\n', "; "))))
            .ok()
    }
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .max_depth(FOLDER_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
        .collect()
}
