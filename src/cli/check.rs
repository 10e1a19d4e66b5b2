//! `check`: whether a scenario fits, and why.

use std::path::PathBuf;

use super::args::{Output, Sampling, Selection, SetupFlags};
use super::scenarios::{load_whole, server_change};
use crate::answers::{GateStatus, check};
use crate::compare::{Depth, Study};
use crate::error::Result;
use crate::report::views;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub changes: SetupFlags,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CheckArgs) -> Result<GateStatus> {
    let whole = load_whole(args.scenario.as_deref(), &args.changes, &Sampling::default())?;
    let question = args.selection.one_question(&whole)?;
    let mut check = check::check(&Study::new(&whole, &question)?)?;
    if let Some(change) = server_change(&whole, &question.options[0], &question.teams, Depth::AnswerOnly)? {
        check.add_change(change);
    }
    args.output.show(&check, || views::check::check(&check, args.output.detail()))?;
    Ok(check.status)
}
