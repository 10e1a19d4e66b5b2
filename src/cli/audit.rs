//! `audit`: gathers the user's own setup into a scenario, and writes nothing.

use std::path::Path;

use super::args::{self, Sampling};
use super::progress::Bar;
use super::scenarios::resolve;
use crate::analysis::advice::{self, Provenance};
use crate::analysis::gate::Status;
use crate::budget::Budget;
use crate::capture::setup::context_report::ContextReport;
use crate::capture::setup::{Machine, Setup, memory};
use crate::capture::{self, Captured};
use crate::client::definitions::split_name;
use crate::client::{Client, Decision};
use crate::error::{Error, Result};
use crate::report::views;
use crate::scenario::format::{ScenarioFile, ServerSection};
use crate::scenario::values::Paths;
use crate::scenario::{Draft, Scenario};
use crate::tokens::Counter;
use crate::transcript::{self, Recordings};
use crate::{files, limits};

struct Places<'a> {
    setup: &'a Setup,
    servers: &'a [Captured],
    changes: &'a args::Changes,
}

pub fn audit(args: &args::Audit) -> Result<Status> {
    let flags = args.connecting.flags()?;
    let context = args.context.as_deref().map(read_context).transpose()?;
    let mut setup = Setup::read(Machine::current()?, &flags)?;
    let mut entries = setup.servers(&flags)?;
    let removed = |name: &String| args.changes.remove.contains(name);
    let unwanted: Vec<String> = entries.extract_if(.., |entry| removed(&entry.name)).map(|entry| entry.name).collect();
    args.connecting.ask(&entries)?;
    let captured = args.connecting.connect(&entries, std::mem::take(&mut setup.warnings));
    let memory = memory::read(&setup);
    let mut notes = [captured.warnings.clone(), memory.warnings].concat();

    let mut file = setup.settings.scenario(&setup.machine.project_name());
    let mut servers = capture::inline_servers(&captured);
    servers.extend(unwanted.into_iter().map(|name| (name, ServerSection::default())));
    (file.servers, file.agents) = (Some(servers), Some(memory.agents));
    file.client.get_or_insert_default().version = args.client_version;
    let history = setup.machine.history_folder();
    let has_sessions = |folder: &&std::path::PathBuf| transcript::files_at(folder).is_ok_and(|files| !files.is_empty());
    let read = history
        .as_ref()
        .filter(has_sessions)
        .map(|folder| transcript::read_all(std::slice::from_ref(folder), &Bar::new("Reading")));
    let unread =
        |error: Error| notes.push(format!("Your sessions are not used: {}", error.to_string().replace('\n', "; ")));
    let recordings = read.and_then(|read| read.map_err(unread).ok());
    if let Some((folder, recordings)) = history.zip(recordings.as_ref()) {
        file.workload.get_or_insert_default().transcripts = Some(Paths(vec![folder.to_string_lossy().into_owned()]));
        notes.extend(learn_from_last_session(&mut file, recordings, setup.settings.place_of_model().is_some()));
    }
    let mut scenario = resolve(Draft::new(file), &args.changes, &Sampling::default())?;
    recordings.into_iter().for_each(|recordings| scenario.set_recordings(recordings));

    let mut sizes = memory_sizes(&scenario, &memory.texts);
    if let Some(context) = context {
        let budget = Budget::new(&scenario);
        let searches = budget.layout(budget.client.mode).decision() == Decision::Deferred;
        scenario.settings.baseline = Some(context.baseline(&budget.client.baseline, searches).figures());
        sizes = context.memory.map_or(sizes, |tokens| vec![("as /context shows them".into(), tokens)]);
    }
    scenario.memory_tokens = sizes.iter().fold(0, |all, (_, tokens)| (all + tokens).min(limits::TOKENS));
    let mut audit =
        advice::audit(&scenario, &Places { setup: &setup, servers: &captured.servers, changes: &args.changes })?;
    audit.check.warnings.splice(..0, notes);
    args.output.show(&audit, || views::check::audit(&audit, &sizes, args.output.detail()))?;
    Ok(audit.check.status)
}

fn read_context(path: &Path) -> Result<ContextReport> {
    let text = if path == Path::new("-") {
        let stdin = std::io::Read::take(std::io::stdin(), limits::FILE_BYTES);
        std::io::read_to_string(stdin).map_err(|cause| Error::new(format!("cannot read stdin: {cause}")))?
    } else {
        files::read_text(path)?
    };
    ContextReport::parse(path, &text)
}

/// No file holds the release, the cache's lifetime or the claude.ai connectors, but a transcript shows them.
fn learn_from_last_session(file: &mut ScenarioFile, recordings: &Recordings, has_model: bool) -> Option<String> {
    let ended = |session: &&transcript::Recording| session.turns.last().and_then(|turn| turn.started).map(f64::to_bits);
    let session = recordings.sessions.iter().max_by_key(ended)?;
    let last = session.turns.last()?;
    let client = file.client.get_or_insert_default();
    client.version = client.version.or(last.version);
    client.cache_ttl = Some(session.cache_ttl());
    if !has_model {
        file.model = Some(last.model.to_string());
    }
    let connectors = session
        .deferred
        .iter()
        .filter_map(|name| split_name(name))
        .filter(|(server, _)| server.starts_with("claude_ai_"));
    for (connector, _) in connectors {
        let unmeasured = Some("a claude.ai connector, which cannot be captured".to_owned());
        file.servers.get_or_insert_default().entry(connector.to_owned()).or_insert(ServerSection {
            unmeasured,
            remote: Some(true),
            ..Default::default()
        });
    }
    Some("What your settings leave open (the release, the model, the cache's lifetime) is taken from your last session here.".into())
}

fn memory_sizes(scenario: &Scenario, texts: &[(String, String)]) -> Vec<(String, u32)> {
    let counter =
        Counter { tokenizer: scenario.tokenizer, generation: Client::new(&scenario.settings).model.generation };
    let mut sizes = indexmap::IndexMap::<String, u32>::new();
    for (name, text) in texts {
        let size = sizes.entry(name.clone()).or_default();
        *size = (*size + counter.text(text)).min(limits::TOKENS);
    }
    sizes.into_iter().collect()
}

impl Provenance for Places<'_> {
    fn of_variable(&self, name: &str) -> Option<String> {
        let by_flag = (name == "ENABLE_TOOL_SEARCH" && self.changes.mode.is_some()).then(|| "the --mode flag".into());
        by_flag.or_else(|| self.setup.settings.place_of_variable(name))
    }

    fn of_model(&self) -> Option<String> {
        self.changes.model.as_ref().map(|_| "the --model flag".into()).or_else(|| self.setup.settings.place_of_model())
    }

    fn of_server(&self, name: &str) -> Option<String> {
        self.servers.iter().find(|server| server.name == name).map(|server| server.source.clone())
    }

    fn file_for_mode(&self) -> String {
        self.setup.settings.file_setting("ENABLE_TOOL_SEARCH").unwrap_or(".claude/settings.json").to_owned()
    }

    fn of_search_deny_rule(&self) -> Option<String> {
        self.setup.settings.place_of_rule_denying(transcript::SEARCH_TOOL)
    }
}
