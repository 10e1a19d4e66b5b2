//! `audit`: gathers the user's own setup into a scenario, and writes nothing.

use super::args::{Changes, Output, Sampling};
use super::connecting::Connecting;
use super::project::{Known, Project};
use super::scenarios::resolve;
use crate::analysis::advice::{self, Provenance};
use crate::analysis::gate::Status;
use crate::capture::setup::Setup;
use crate::capture::{self, Captured};
use crate::error::Result;
use crate::finding::Findings;
use crate::report::views;
use crate::scenario::Draft;
use crate::scenario::format::ServerSection;
use crate::scenario::values::Paths;

struct Places<'a> {
    setup: &'a Setup,
    servers: &'a [Captured],
    changes: &'a Changes,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub known: Known,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &Args) -> Result<Status> {
    let setup = args.connecting.read_setup()?;
    let mut findings = Findings::default();
    let mut project = Project::read(&setup, &args.known, &args.changes, &mut findings)?;
    let unwanted = project.entries.extract_if(.., |entry| args.changes.remove.contains(&entry.name));
    let unwanted: Vec<String> = unwanted.map(|entry| entry.name).collect();
    args.connecting.ask(&project.entries)?;
    let mut captured = args.connecting.connect(&setup, &project.entries, findings);
    project.complete(&mut captured)?;

    let Project { mut file, history, memory_sizes, .. } = project;
    capture::add_inline_servers(&captured, &mut file);
    // They were never started, but --remove checks that its names exist.
    file.servers.get_or_insert_default().extend(unwanted.into_iter().map(|name| (name, ServerSection::default())));
    if let Some((folder, _)) = &history {
        file.workload.get_or_insert_default().transcripts = Some(Paths(vec![folder.to_string_lossy().into_owned()]));
    }
    let mut scenario = resolve(Draft::new(file), &args.changes, &Sampling::default())?;
    if let Some((_, recordings)) = history {
        scenario.set_recordings(recordings);
    }

    let places = Places { setup: &setup, servers: &captured.servers, changes: &args.changes };
    let mut audit = advice::audit(&scenario, &places)?;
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

    fn file_for_mode(&self) -> String {
        self.setup.settings.file_setting("ENABLE_TOOL_SEARCH").unwrap_or(".claude/settings.json").to_owned()
    }

    fn of_search_deny_rule(&self) -> Option<String> {
        self.setup.settings.place_of_rule_denying(crate::client::SEARCH_TOOL)
    }
}
