//! `audit`: gathers the user's own setup into a scenario, and writes nothing.

use super::args::{Output, Sampling, SetupFlags};
use super::connecting::Connecting;
use super::progress::Meter;
use super::project::{Known, Project};
use super::scenarios::resolve;
use crate::answers::audit::{self, Provenance};
use crate::answers::gate::GateStatus;
use crate::capture::{self, Captured};
use crate::claude_code::config::ClientConfig;
use crate::error::Result;
use crate::finding::Findings;
use crate::report::views;
use crate::scenario::{Paths, ScenarioDraft, ServerSection};

struct Places<'a> {
    setup: &'a ClientConfig,
    servers: &'a [Captured],
    changes: &'a SetupFlags,
}

#[derive(clap::Args)]
pub struct AuditArgs {
    #[command(flatten)]
    pub known: Known,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub changes: SetupFlags,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &AuditArgs) -> Result<GateStatus> {
    let setup = args.connecting.read_setup()?;
    let mut findings = Findings::default();
    let mut project = Project::read(&setup, &args.known, &args.changes, &mut findings)?;
    let unwanted = project.entries.extract_if(.., |entry| args.changes.remove.contains(&entry.name));
    let unwanted: Vec<String> = unwanted.map(|entry| entry.name).collect();
    args.connecting.ask(&project.entries)?;
    let mut captured = args.connecting.connect(&setup, &project.entries, findings);
    project.complete(&mut captured)?;

    let Project { mut file, history, memory_sizes, guessed_keys, .. } = project;
    capture::add_inline_servers(&captured, &mut file);
    // They were never started, but --remove checks that its names exist.
    file.servers.get_or_insert_default().extend(unwanted.into_iter().map(|name| (name, ServerSection::default())));
    if let Some((folder, _)) = &history {
        file.workload.get_or_insert_default().transcripts = Some(Paths(vec![folder.to_string_lossy().into_owned()]));
    }
    // The project's servers are all that there are from now on, even if it has none.
    let mut draft = ScenarioDraft::new(file);
    (draft.lists_servers, draft.guessed_keys) = (true, guessed_keys);
    let mut scenario = resolve(draft.restated(), &args.changes, &Sampling::default())?;
    if let Some((_, recordings)) = history {
        scenario.set_recordings(recordings);
    }

    let places = Places { setup: &setup, servers: &captured.servers, changes: &args.changes };
    let mut audit = audit::audit(&scenario, &places, &Meter::new("Simulating"))?;
    audit.check.findings.extend(captured.findings);
    args.output.show(&audit, || views::check::audit(&audit, &memory_sizes, args.output.detail()))?;
    Ok(audit.check.status)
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

    fn file_for_variable(&self, name: &str) -> Option<String> {
        self.setup.settings.file_setting(name).map(str::to_owned)
    }

    fn of_search_deny_rule(&self) -> Option<String> {
        self.setup.settings.place_of_rule_denying(crate::claude_code::client::SEARCH_TOOL)
    }
}
