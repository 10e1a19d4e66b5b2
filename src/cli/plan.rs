//! `plan`: the best settings, and the room that they leave.

use std::path::PathBuf;

use clap::value_parser;
use serde_json::json;

use super::args::{Folder, Output, ScenarioArgs};
use super::output;
use super::progress::Meter;
use crate::answers::GateStatus;
use crate::answers::plan::{self, Objective};
use crate::error::Result;
use crate::files;
use crate::report::views;
use crate::scenario::Patch;

#[derive(clap::Args)]
pub struct PlanArgs {
    /// What to lower
    #[arg(long, ignore_case = true, default_value = "cost")]
    pub minimize: Objective,
    /// Scale the cost to a month of this many sessions [default: the teams' own]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub sessions_per_month: Option<u32>,
    /// Save the scenario with the recommended settings
    #[arg(long, value_name = "FILE")]
    pub write: Option<PathBuf>,
    #[command(flatten)]
    pub input: ScenarioArgs,
    #[command(flatten)]
    pub folder: Folder,

    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &PlanArgs) -> Result<GateStatus> {
    let mut whole = args.input.load()?;
    let needs_a_month = whole.budget.monthly_usd.is_some() && whole.draft.team_names().is_empty();
    if let Some(sessions) = args.sessions_per_month.filter(|_| needs_a_month) {
        whole = whole
            .patched(&Patch::setting(&["teams", "all"], json!({ "people": 1, "sessionsPerPersonMonth": sessions })))?;
    }
    let question = args.input.selection.one_question(&whole)?;
    let plan = plan::plan(&whole, &question, args.minimize, args.sessions_per_month, &Meter::new("Planning"))?;
    let document = || views::plan::plan(&plan, args.output.detail());
    args.output.show(&plan, document)?;
    if let Some(path) = &args.write {
        files::write_file(path, plan.draft.text_for(path).as_bytes(), args.folder.force.existing())?;
        output::wrote(path);
    }
    args.folder.write(&plan, || (document(), Vec::new()))?;
    Ok(plan.status)
}
