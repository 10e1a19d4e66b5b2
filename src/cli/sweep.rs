//! `sweep`: a comparison at each value of an axis.

use std::path::PathBuf;

use super::args::{Folder, Modes, Output, Sampling, Selection, SetupFlags};
use super::progress::Meter;
use super::scenarios::load_whole;

use crate::answers::gate::GateStatus;
use crate::answers::sweep::{self, Over};
use crate::error::Result;

use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct SweepArgs {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    /// threshold, tools, servers, prompts, mcp-share or model; with =A,B,C or =FROM..TO:STEP for
    /// your own values. Give it twice for a map
    #[arg(long, required = true, value_name = "AXIS")]
    pub over: Vec<Over>,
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

pub fn run(args: &SweepArgs) -> Result<GateStatus> {
    let whole = load_whole(args.scenario.as_deref(), &args.changes, &args.sampling)?;
    let (chosen, question) = args.selection.question(&whole, &args.modes, args.changes.mode)?;
    let sweep = sweep::sweep(&chosen, &question, &args.over, &Meter::new("Sweeping"))?;

    args.output.show(&sweep, || views::sweep::sweep(&sweep))?;
    args.folder.write(&sweep, || (views::sweep::sweep(&sweep), vec![("sweep.csv", csv::sweep(&sweep))]))?;
    Ok(GateStatus::Passes)
}
