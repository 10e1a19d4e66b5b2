//! `sweep`: a comparison at each value of an axis.

use super::args::{Folder, Modes, Output, ScenarioArgs};
use super::progress::Meter;
use crate::answers::GateStatus;
use crate::answers::sweep::{self, Over};
use crate::error::Result;
use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct SweepArgs {
    /// threshold, tools, servers, prompts, mcp-share or model; with =A,B,C or =FROM..TO:STEP for
    /// your own values. Give it twice for a map
    #[arg(long, required = true, value_name = "AXIS")]
    pub over: Vec<Over>,
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub input: ScenarioArgs,
    #[command(flatten)]
    pub folder: Folder,

    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &SweepArgs) -> Result<GateStatus> {
    let whole = args.input.load()?;
    let (chosen, question) = args.input.selection.question(&whole, &args.modes, args.input.changes.mode)?;
    let sweep = sweep::sweep(&chosen, &question, &args.over, &Meter::new("Sweeping"))?;

    args.output.show(&sweep, || views::sweep::sweep(&sweep))?;
    args.folder.write(&sweep, || (views::sweep::sweep(&sweep), vec![("sweep.csv", csv::sweep(&sweep))]))?;
    Ok(GateStatus::Passes)
}
