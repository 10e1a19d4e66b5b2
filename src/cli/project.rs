//! The project as Claude Code would start in it, which `audit` judges and `capture` saves.

use std::path::PathBuf;

use super::progress::Bar;
use crate::capture::Entry;
use crate::capture::setup::memory::{self, Memory};
use crate::capture::setup::{Flags, Setup};
use crate::client::definitions::split_name;
use crate::client::{Client, Settings};
use crate::error::Result;
use crate::limits;
use crate::scenario::Scenario;
use crate::scenario::format::ScenarioFile;
use crate::scenario::values::Whole;
use crate::tokens::Counter;
use crate::transcript::{self, Recording, Recordings};

pub struct Project {
    /// All but the servers and the sizes of the user's own texts.
    pub file: ScenarioFile,
    /// The session's servers, its agents' and its claude.ai connectors.
    pub entries: Vec<Entry>,
    pub history: Option<(PathBuf, Recordings)>,
    pub memory: Memory,
}

impl Project {
    pub fn read(setup: &mut Setup, flags: &Flags) -> Result<Self> {
        let mut memory = memory::read(setup);
        setup.warnings.append(&mut memory.warnings);
        let mut file = setup.settings.scenario(&setup.machine.project_name());
        let agents = memory.agents.iter().map(|(name, agent)| (name.clone(), agent.section.clone()));
        file.agents = (agents.len() > 0).then(|| agents.collect());

        let history = read_history(setup);
        let last = history.as_ref().and_then(|(_, recordings)| last_session(recordings));
        if let Some(session) = last {
            learn_from(session, &mut file, setup);
        }
        let mut entries = setup.servers(flags)?;
        entries.extend(setup.unlisted_servers(flags, &memory, &last.map(connectors).unwrap_or_default())?);
        Ok(Self { file, entries, history, memory })
    }

    /// Counts the user's own texts into `file`, for the models of `scenario`. Returns the memory's parts.
    pub fn size_texts(&mut self, scenario: &Scenario) -> Vec<(String, u32)> {
        let counter = |own_model: Option<&String>| {
            let model = own_model.or(scenario.settings.model.as_ref()).cloned();
            let client = Client::new(&Settings { model, ..scenario.settings.clone() });
            Counter { tokenizer: scenario.tokenizer, generation: client.model.generation }
        };
        let sections = self.file.agents.iter_mut().flat_map(|agents| agents.values_mut());
        for (section, agent) in sections.zip(&scenario.agents) {
            let tokens = counter(agent.model.as_ref()).text(&self.memory.agents[&agent.name].prompt);
            section.prompt_tokens = Some(Whole(tokens.min(limits::TOKENS)));
        }
        let (counter, mut sizes) = (counter(None), indexmap::IndexMap::<String, u32>::new());
        for (name, text) in &self.memory.texts {
            let size = sizes.entry(name.clone()).or_default();
            *size = (*size + counter.text(text)).min(limits::TOKENS);
        }
        let total = sizes.values().fold(0, |all, tokens| (all + tokens).min(limits::TOKENS));
        self.file.memory_tokens = (total > 0).then_some(Whole(total));
        sizes.into_iter().collect()
    }
}

fn read_history(setup: &mut Setup) -> Option<(PathBuf, Recordings)> {
    let has_sessions = |folder: &PathBuf| transcript::files_at(folder).is_ok_and(|files| !files.is_empty());
    let folder = setup.machine.history_folder().filter(has_sessions)?;
    match transcript::read_all(std::slice::from_ref(&folder), &Bar::new("Reading")) {
        Ok(recordings) => Some((folder, recordings)),
        Err(error) => {
            setup.warnings.push(format!("Your sessions are not used: {}", error.to_string().replace('\n', "; ")));
            None
        }
    }
}

fn last_session(recordings: &Recordings) -> Option<&Recording> {
    let ended = |session: &&Recording| session.turns.last().and_then(|turn| turn.started).map(f64::to_bits);
    recordings.sessions.iter().max_by_key(ended)
}

/// No file holds the release or the cache's lifetime, but a transcript shows them.
fn learn_from(session: &Recording, file: &mut ScenarioFile, setup: &mut Setup) {
    let Some(last) = session.turns.last() else { return };
    let client = file.client.get_or_insert_default();
    (client.version, client.cache_ttl) = (last.version, Some(session.cache_ttl()));
    if setup.settings.place_of_model().is_none() {
        file.model = Some(last.model.to_string());
    }
    setup.warnings.push(
        "What your settings leave open (the release, the model, the cache's lifetime) is taken from your last session here."
            .into(),
    );
}

fn connectors(session: &Recording) -> Vec<&str> {
    let servers = session.deferred.iter().filter_map(|name| Some(split_name(name)?.0));
    let connectors: indexmap::IndexSet<&str> = servers.filter(|server| server.starts_with("claude_ai_")).collect();
    connectors.into_iter().collect()
}
