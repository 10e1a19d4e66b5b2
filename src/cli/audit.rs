//! `audit`: gathers the user's own setup into a scenario. It writes nothing without `--apply` or `--undo`.

use super::args::{Output, Sampling, SetupFlags};
use super::connecting::Connecting;
use super::past_sessions;
use super::progress::Meter;
use super::project::{Known, Project};
use super::scenarios::resolve_whole;
use crate::advise::Surroundings;
use crate::answers::GateStatus;
use crate::answers::audit::{self, Audit, Provenance};
use crate::apply::{self, ChosenAdvice, Journal};
use crate::capture;
use crate::claude_code::client::RELEASES;
use crate::claude_code::config::{ClientConfig, Machine};
use crate::error::Result;
use crate::finding::Findings;
use crate::report::views;
use crate::scenario::{Paths, ScenarioDraft, ServerSection};

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Make the edits of the advice with this id, or of all. It may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with_all = ["add", "remove", "set", "mode"])]
    pub apply: Vec<String>,
    /// Take back the edits of the last --apply in this folder
    #[arg(long, conflicts_with = "apply")]
    pub undo: bool,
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
    if args.undo {
        let edited = apply::undo(&Machine::current()?)?;
        args.output.show(&edited, || views::edited::undone(&edited))?;
        return Ok(GateStatus::Passes);
    }
    let setup = args.connecting.read_setup()?;
    let audit = audit(args, &setup)?;
    if args.apply.is_empty() {
        let SetupFlags { add, remove, set, mode, .. } = &args.changes;
        let is_as_it_is = add.is_empty() && remove.is_empty() && set.is_empty() && mode.is_none();
        let command = is_as_it_is.then(super::command_line::without_secrets);
        args.output.show(&audit, || views::audit::audit(&audit, command.as_deref(), args.output.detail()))?;
        return Ok(audit.check.status);
    }
    let chosen = apply::choose(&audit.advice, &args.apply)?.into_iter();
    let chosen = chosen.map(|advice| ChosenAdvice {
        proposal: &advice.proposal,
        edits: &advice.edits,
        way_back: audit.ways_back.get(&advice.id).cloned(),
        predicted_share: advice.saving_share,
    });
    let edited = apply::apply(&setup.machine, chosen.collect())?;

    args.output.show(&edited, || views::edited::applied(&edited, &audit.advice))?;
    Ok(GateStatus::Passes)
}

fn audit(args: &AuditArgs, setup: &ClientConfig) -> Result<Audit> {
    let journal = Journal::read(&setup.machine)?;
    let mut findings = Findings::default();
    let mut project = Project::read(setup, &args.known, &args.changes, &mut findings)?;
    let unwanted = project.entries.extract_if(.., |entry| args.changes.remove.contains(&entry.name));
    let unwanted: Vec<String> = unwanted.map(|entry| entry.name).collect();
    args.connecting.ask(&project.entries)?;
    let mut captured = args.connecting.connect(setup, &project.entries, findings);
    let once_pinned = journal.unpinned();
    project.complete(&mut captured, &once_pinned)?;

    let Project { mut file, history, memory_sizes, guessed_keys, entries, .. } = project;
    capture::add_inline_servers(&captured, &mut file);
    // They were never started, but --remove checks that its names exist.
    file.servers.get_or_insert_default().extend(unwanted.into_iter().map(|name| (name, ServerSection::default())));
    if let Some((folder, _)) = &history {
        // Recorded sessions would otherwise keep the releases that they ran on.
        file.client.get_or_insert_default().version.get_or_insert(RELEASES.newest);
        file.workload.get_or_insert_default().transcripts = Some(Paths(vec![folder.to_string_lossy().into_owned()]));
    }
    // The project's servers are all that there are from now on, even if it has none.
    let mut draft = ScenarioDraft::new(file);
    (draft.lists_servers, draft.guessed_keys) = (true, guessed_keys);
    let mut scenario =
        resolve_whole(past_sessions::since_unpinned(draft, &once_pinned)?, &args.changes, &Sampling::default())?;
    if let Some((_, recordings)) = history {
        scenario.set_recordings(recordings);
    }

    let (has_mode_flag, has_model_flag) = (args.changes.mode.is_some(), args.changes.model.is_some());
    let called_elsewhere = past_sessions::called_elsewhere(setup);
    let around = Surroundings { memory: &memory_sizes, called_elsewhere: &called_elsewhere, can_be_applied: true };
    let places =
        Provenance { config: setup, servers: &entries, around, journal: &journal, has_mode_flag, has_model_flag };
    let mut audit = audit::audit(&scenario, &places, &Meter::new("Simulating"))?;
    audit.check.findings.extend(captured.findings);
    Ok(audit)
}
