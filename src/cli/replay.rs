//! `replay`: recorded sessions under other options.

use std::path::PathBuf;

use super::args::{Force, Modes, Output, Selection, TeamAttribute};
use super::output;
use super::progress::Meter;
use super::scenarios::{first_setup, load_on_transcripts};
use crate::answers::{GateStatus, replay};
use crate::compare::Study;
use crate::error::Result;
use crate::finding::Findings;
use crate::report::views;
use crate::scenario::TypedOption;
use crate::{files, workload};

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// Transcripts or telemetry, or folders of them
    #[arg(required = true)]
    pub transcripts: Vec<PathBuf>,
    /// A scenario, whose keys replace those of each session's own setup
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
    /// One of the scenario's options by its name, or a new one as NAME:KEY=VALUE or NAME={JSON}
    #[arg(long, value_name = "OPTION", conflicts_with = "modes")]
    pub option: Vec<TypedOption>,
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub teams: TeamAttribute,
    /// Write a scenario of figures only: a workload or, from telemetry, the teams
    #[arg(long, value_name = "FILE")]
    pub fit: Option<PathBuf>,
    #[command(flatten)]
    pub force: Force,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &ReplayArgs) -> Result<GateStatus> {
    let (whole, recordings) = load_on_transcripts(args.scenario.as_deref(), &args.transcripts, &args.teams)?;
    let (chosen, question) =
        Selection { option: args.option.clone(), team: None }.question(&whole, &args.modes, None)?;
    let study = Study::new(&chosen, &question)?;
    let replay = replay::replay(&study, &Meter::new("Replaying"))?;
    args.output.show(&replay, || views::replay::replay(&replay, args.output.detail()))?;
    if let Some((path, replayer)) = args.fit.as_ref().zip(study.teams[0].first().replayer()) {
        let (fitted, findings) = match recordings.fleet {
            Some(_) => workload::fit_teams(&first_setup(&whole)?, &recordings, &Meter::new("Fitting"))?,
            None => (workload::fit(&replayer.history)?, Findings::default()),
        };
        findings.iter().for_each(|finding| output::warning(&finding.to_string()));
        files::write_file(path, fitted.to_text().as_bytes(), args.force.existing())?;
        output::wrote(path);
    }
    Ok(GateStatus::Passes)
}
