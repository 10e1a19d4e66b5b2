//! `audit`: gathers the user's own setup into a scenario, and writes nothing.

use super::args::{Output, Sampling, SetupFlags};
use super::connecting::Connecting;
use super::progress::Meter;
use super::project::{Known, Project};
use super::scenarios::resolve_whole;
use crate::answers::GateStatus;
use crate::answers::audit::{self, Provenance};
use crate::capture::{self};
use crate::error::Result;
use crate::finding::Findings;
use crate::report::views;
use crate::scenario::{Paths, ScenarioDraft, ServerSection};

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
    let mut scenario = resolve_whole(draft.restated(), &args.changes, &Sampling::default())?;
    if let Some((_, recordings)) = history {
        scenario.set_recordings(recordings);
    }

    let servers = captured.servers.iter().map(|server| (&*server.name, &*server.source)).collect();
    let (has_mode_flag, has_model_flag) = (args.changes.mode.is_some(), args.changes.model.is_some());
    let places = Provenance { settings: &setup.settings, servers, has_mode_flag, has_model_flag };
    let mut audit = audit::audit(&scenario, &places, &Meter::new("Simulating"))?;
    audit.check.findings.extend(captured.findings);
    args.output.show(&audit, || views::check::audit(&audit, &memory_sizes, args.output.detail()))?;
    Ok(audit.check.status)
}
