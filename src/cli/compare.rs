//! `compare`: the same sessions under several options.

use std::path::PathBuf;

use super::args::{Folder, Modes, Output, Sampling, Selection, SetupFlags};
use super::progress::Meter;
use super::scenarios::{load_whole, server_change};
use crate::answers::compare;
use crate::answers::gate::GateStatus;
use crate::compare::{Depth, Study};
use crate::error::Result;
use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub changes: SetupFlags,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CompareArgs) -> Result<GateStatus> {
    let path = args.scenario.as_deref();
    let whole = load_whole(path, &args.changes, &args.sampling)?;
    let (chosen, question) = args.selection.question(&whole, &args.modes, args.changes.mode)?;
    let mut comparison =
        compare::compare(&Study::new(&chosen, &question)?, Depth::WithConfidence, &Meter::new("Simulating"))?;
    if question.teams.is_empty() {
        comparison.change = server_change(&whole, &whole.draft.first_option(), &[])?;
    }
    let document = || views::compare::compare(&comparison);
    args.output.show(&comparison, document)?;
    args.folder.write(&comparison, || (document(), csv::of_comparison(&comparison)))?;
    Ok(GateStatus::Passes)
}
