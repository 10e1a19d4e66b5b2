//! `compare`: the same sessions under several options.

use super::args::{Folder, Modes, Output, ScenarioArgs};
use super::progress::Meter;
use super::scenarios::server_change;
use crate::answers::{GateStatus, compare};
use crate::compare::{Depth, Study};
use crate::error::Result;
use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct CompareArgs {
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub input: ScenarioArgs,
    #[command(flatten)]
    pub folder: Folder,

    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CompareArgs) -> Result<GateStatus> {
    let whole = args.input.load()?;
    let (chosen, question) = args.input.selection.question(&whole, &args.modes, args.input.changes.mode)?;
    let mut comparison =
        compare::compare(&Study::new(&chosen, &question)?, Depth::WithConfidence, &Meter::new("Simulating"))?;
    if let Some(change) = server_change(&whole, &chosen.draft.first_option(), &question.teams, Depth::WithConfidence)? {
        comparison.add_change(change);
    }
    let document = || views::compare::compare(&comparison);
    args.output.show(&comparison, document)?;
    args.folder.write(&comparison, || (document(), csv::of_comparison(&comparison)))?;
    Ok(GateStatus::Passes)
}
