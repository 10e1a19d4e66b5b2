//! `replay`: recorded sessions under other options.

use std::path::PathBuf;

use super::args::{Force, Modes, Output, Selection};
use super::output;
use super::progress::Meter;
use super::scenarios::load_on_transcripts;
use crate::answers::{GateStatus, replay};
use crate::compare::Study;
use crate::error::Result;
use crate::report::views;
use crate::scenario::TypedOption;
use crate::{files, workload};

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// Transcripts, or folders of them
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
    /// Write a scenario of figures only, which another can take as workload.from
    #[arg(long, value_name = "FILE")]
    pub fit: Option<PathBuf>,
    #[command(flatten)]
    pub force: Force,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &ReplayArgs) -> Result<GateStatus> {
    let (whole, _) = load_on_transcripts(args.scenario.as_deref(), &args.transcripts)?;
    let (chosen, question) =
        Selection { option: args.option.clone(), team: None }.question(&whole, &args.modes, None)?;
    let study = Study::new(&chosen, &question)?;
    let replay = replay::replay(&study, &Meter::new("Replaying"))?;
    args.output.show(&replay, || views::replay::replay(&replay, args.output.detail()))?;
    if let Some((path, replayer)) = args.fit.as_ref().zip(study.teams[0].first().replayer()) {
        let fitted = workload::fit(&replayer.history)?;
        files::write_file(path, fitted.to_text().as_bytes(), args.force.existing())?;
        output::wrote(path);
    }
    Ok(GateStatus::Passes)
}
