//! `sweep`: a comparison at each value of an axis.

use super::args::{Folder, Modes, Output, ScenarioArgs};
use super::progress::Meter;
use crate::answers::GateStatus;
use crate::answers::sweep::{self, Axis, Over};
use crate::compare::Question;
use crate::error::Result;
use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct SweepArgs {
    /// threshold, tools, servers, prompts, mcp-share, model or quarters; with =A,B,C or
    /// =FROM..TO:STEP for your own values. Give it twice for a map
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
    let (chosen, mut question) = args.input.selection.question(&whole, &args.modes, args.input.changes.mode)?;
    // A forecast is of the setup as it is, unless options or modes are named.
    let is_forecast = args.over.iter().any(|over| over.axis == Axis::Quarters);
    if is_forecast && args.modes.modes.is_empty() && chosen.draft.options().is_empty() {
        question = Question { teams: question.teams, ..Question::of_one(&chosen, None) };
    }
    let sweep = sweep::sweep(&chosen, &question, &args.over, &Meter::new("Sweeping"))?;

    args.output.show(&sweep, || views::sweep::sweep(&sweep))?;
    args.folder.write(&sweep, || (views::sweep::sweep(&sweep), csv::of_sweep(&sweep)))?;
    Ok(GateStatus::Passes)
}
