//! The project as Claude Code would start in it, which `audit` judges and `capture` saves.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{Sampling, SetupFlags};
use super::past_sessions::{last_session, learn_long_window, learn_release, read_history, since_unpinned};
use super::scenarios::resolve;
use crate::capture::{self, Capture};
use crate::claude_code::client::{Client, MODE_VARIABLE, MemoryKind, MemoryPart, Model, Settings, Version};
use crate::claude_code::config::context_report::ContextReport;
use crate::claude_code::config::{ClientConfig, Clues, Installation, OwnText, OwnTexts, SetupFact};
use crate::claude_code::transcript::Recordings;
use crate::error::Result;
use crate::finding::{Finding, Findings};
use crate::mcp::entry::ServerEntry;
use crate::scenario::values::TokenChange;
use crate::scenario::{EnvValue, RecordedKey, Scenario, ScenarioDraft, ScenarioFile, Whole};
use crate::setup::SizedSetup;

use crate::workload::replay::{History, startup_offset};
use crate::{files, limits};

/// What the user knows of their client, and no file holds.
#[derive(clap::Args)]
pub struct Known {
    /// A file with the output of /context, for your own fixed costs and connectors; - reads it from stdin
    #[arg(long, value_name = "FILE")]
    pub context: Option<PathBuf>,
    /// Your release of Claude Code [default: that of a recent session here, or the newest known]
    #[arg(long, value_name = "VERSION")]
    pub client_version: Option<Version>,
}

pub struct Project {
    /// All but the servers.
    pub file: ScenarioFile,
    /// The session's servers, its agents' and its claude.ai connectors.
    pub entries: Vec<ServerEntry>,
    pub history: Option<(PathBuf, Arc<Recordings>)>,
    /// The keys of `file` that no setting gives, and that were taken from the last session.
    pub guessed_keys: Vec<RecordedKey>,
    /// The parts of `memoryTokens`.
    pub memory_sizes: Vec<MemoryPart>,
    context: Option<ContextReport>,
    clues: Clues,
    client: Client,
}

impl Project {
    /// What is read depends on the model, which `changes` may name. Their servers are left to the caller.
    pub fn read(setup: &ClientConfig, known: &Known, changes: &SetupFlags, findings: &mut Findings) -> Result<Self> {
        let context = known.context.as_deref().map(read_context).transpose()?;
        let installation = Installation::read(setup, findings)?;
        let history = read_history(setup, findings);
        let last_session = history.as_ref().and_then(|(_, recordings)| last_session(recordings));

        let mut file = installation.scenario(findings);
        // A mode that no setting gives is `unset`, whatever mode past sessions had.
        file.env.get_or_insert_default().entry(MODE_VARIABLE.into()).or_insert(EnvValue(String::new()));
        let mut guessed_keys = Vec::new();
        if let Some(session) = last_session {
            learn_release(session, known.client_version, &mut file, findings);
        }
        if let Some(version) = known.client_version {
            file.client.get_or_insert_default().version = Some(version);
        }
        if setup.settings.place_of_model().is_none() {
            let last_model = || Some(last_session?.turns.last()?.model.to_string());
            file.model = context.as_ref().and_then(ContextReport::model_setting).or_else(last_model);
            guessed_keys.push(RecordedKey::Model);
        }
        if let Some((last, (_, all))) = last_session.zip(history.as_ref()) {
            findings.extend(learn_long_window(last, &all.sessions, &mut file)?);
        }
        let client = Client::new(&without_servers(&file, changes)?.settings);
        setup.add_settings_of(&client, &mut file, findings);
        if let Some(session) = last_session.filter(|_| file.client.as_ref().is_none_or(|own| own.cache_ttl.is_none())) {
            file.client.get_or_insert_default().cache_ttl = Some(session.cache_ttl());
            guessed_keys.push(RecordedKey::CacheLifetime);
        }
        findings.extend(context.as_ref().and_then(|context| mismatch(context, &client)));

        let texts = installation.own_texts(&client, findings);
        let memory_sizes = add_texts(&texts, &mut file, changes)?;
        let mut clues = Clues::new(context.as_ref(), last_session);
        history.iter().for_each(|(_, recordings)| clues.add_denied(&recordings.sessions, &client));
        let mut entries = installation.servers(&client, findings)?;
        entries.extend(installation.servers_of_agents(&texts, findings)?);
        entries.extend(installation.connectors(&clues, findings));
        Ok(Self { file, entries, history, guessed_keys, memory_sizes, context, clues, client })
    }

    /// Fills in what the servers did not tell, and takes the fixed costs from `/context`, or else from the
    /// first requests of the latest sessions. `once_pinned` are the servers that earlier sessions had pinned.
    pub fn complete(&mut self, capture: &mut Capture, once_pinned: &[&String]) -> Result<()> {
        capture.fill_in(&self.entries, &self.clues, &self.client);
        // Both show the setup as it is, so no flag's change applies here.
        let mut as_it_is = self.file.clone();
        capture::add_inline_servers(capture, &mut as_it_is);
        let Some(context) = &self.context else {
            if let Some((folder, recordings)) = &self.history {
                let draft = since_unpinned(ScenarioDraft::new(as_it_is), once_pinned)?;
                let mut scenario = Scenario::resolve(draft.on_transcripts(std::slice::from_ref(folder))?)?;
                scenario.set_recordings(recordings.clone());
                if let Some((offset, finding)) =
                    History::of(&scenario)?.and_then(|history| startup_offset(&history, &scenario))
                {
                    self.file.client.get_or_insert_default().baseline_offset = Some(TokenChange(offset));
                    capture.findings.push(finding);
                }
            }
            return Ok(());
        };
        let sized = SizedSetup::new(&Scenario::resolve(ScenarioDraft::new(as_it_is))?);
        let decision = sized.startup(sized.client.mode).decision();
        self.file.client.get_or_insert_default().baseline = Some(context.baseline(&sized.client.baseline, decision));
        if let Some(tokens) = context.memory {
            self.file.memory_tokens = Some(Whole(tokens));
            self.memory_sizes =
                vec![MemoryPart { name: "memory files and skills".into(), kind: MemoryKind::Mixed, tokens }];
        }
        Ok(())
    }
}

/// The scenario of the settings alone, for servers that are named by a file or on the command line.
pub fn settings_only(setup: &ClientConfig, known: &Known, findings: &mut Findings) -> Result<(ScenarioFile, Client)> {
    let mut file = setup.scenario(findings);
    if let Some(version) = known.client_version {
        file.client.get_or_insert_default().version = Some(version);
    }
    let client = Client::new(&Scenario::resolve(ScenarioDraft::new(file.clone()))?.settings);
    setup.add_settings_of(&client, &mut file, findings);
    Ok((file, client))
}

/// A `--set` that names a server cannot be applied yet. If it is at fault, that shows once it can.
fn without_servers(file: &ScenarioFile, changes: &SetupFlags) -> Result<Scenario> {
    let resolve_with = |set| {
        let changes = SetupFlags { add: Vec::new(), remove: Vec::new(), set, ..changes.clone() };
        resolve(ScenarioDraft::new(file.clone()), &changes, &Sampling::default())
    };
    resolve_with(changes.set.clone()).or_else(|_| resolve_with(Vec::new()))
}

/// Adds the agents and the size of every text, each for the model that reads it. Returns the memory's parts.
fn add_texts(texts: &OwnTexts, file: &mut ScenarioFile, changes: &SetupFlags) -> Result<Vec<MemoryPart>> {
    let sections = texts.agents.iter().map(|(name, agent)| (name.clone(), agent.section()));
    file.agents = (!texts.agents.is_empty()).then(|| sections.collect());
    let scenario = without_servers(file, changes)?;
    let counter_for = |settings: &Settings| Client::new(settings).counter(scenario.tokenizer);
    let counter = counter_for(&scenario.settings);
    let part = |own: &OwnText| MemoryPart { name: own.name.clone(), kind: own.kind, tokens: counter.text(&own.text) };
    let total = |parts: &[MemoryPart]| {
        parts.iter().fold(0, |sum: u32, part| sum.saturating_add(part.tokens).min(limits::TOKENS))
    };
    let parts = Vec::from_iter(texts.startup.iter().map(part).filter(|part| part.tokens > 0));
    let without_instructions =
        Vec::from_iter(parts.iter().filter(|part| part.kind != MemoryKind::Instructions).cloned());
    for (name, section) in file.agents.iter_mut().flatten() {
        let own = &texts.agents[name];
        let tokens = counter_for(&scenario.settings.of_agent(own.model.as_deref())).text(&own.prompt);
        section.prompt_tokens = Some(Whole(tokens.min(limits::TOKENS)));
        section.memory_tokens = own.omits_instructions.then(|| Whole(total(&without_instructions)));
    }
    file.memory_tokens = (!parts.is_empty()).then(|| Whole(total(&parts)));
    Ok(parts)
}

fn read_context(path: &Path) -> Result<ContextReport> {
    ContextReport::parse(path, &files::read_input(path)?)
}

fn mismatch(context: &ContextReport, client: &Client) -> Option<Finding> {
    let (report_model, report_window) = (client.model.id.clone(), client.window());
    let (model, window) = (context.model.clone()?, context.window.map_or(report_window, u64::from));
    let differs = Model::find(&model, &report_model).id != report_model || window != report_window;
    differs.then(|| {
        Finding::warning("--context", SetupFact::ContextOfAnotherModel { model, window, report_model, report_window })
    })
}
