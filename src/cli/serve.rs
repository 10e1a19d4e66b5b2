//! `serve`: the comparison as a live page.

use std::path::PathBuf;

use clap::{Args, FromArgMatches};

use super::compare::CompareArgs;
use super::{output, scenarios};
use crate::answers::GateStatus;
use crate::apply::Journal;
use crate::claude_code::config::Machine;
use crate::compare::Study;
use crate::error::{Result, error};
use crate::scenario::Scenario;
use crate::serve::{self, PageSource};
use crate::system::loopback;

#[derive(Args)]
pub struct ServeArgs {
    /// A scenario file, which is never changed [default: start from the presets]
    pub scenario: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Print the page's address, and do not open a browser
    #[arg(long)]
    pub no_open: bool,
}

pub fn run(args: &ServeArgs) -> Result<GateStatus> {
    let origin = match &args.scenario {
        Some(path) => PageSource::of_file(path, scenarios::read(path)?, study_of)?,
        None => PageSource::of_presets(study_of)?,
    };
    // The page's work lies beside the records of `audit --apply`, outside any project.
    let state_folder = Machine::current().and_then(|machine| Journal::path(&machine));
    let url = serve::start(origin, state_folder.map(|record| record.with_file_name("serve")), args.port)?;
    output::print(format!("{url}\n").as_bytes())?;
    output::to_stderr("Press Ctrl-C to stop.\n");
    if !args.no_open {
        loopback::open_in_browser(&url);
    }
    // Other threads answer the page, and the handler of Ctrl-C ends the process.
    loop {
        std::thread::park();
    }
}

/// What `compare` runs for these arguments, where `whole` is the file that they name.
fn study_of(whole: &Scenario, arguments: &[String]) -> Result<Study> {
    let parser = CompareArgs::augment_args(clap::Command::new("compare").no_binary_name(true));
    let args = parser.try_get_matches_from(arguments).and_then(|matches| CompareArgs::from_arg_matches(&matches));
    let args = args.map_err(|cause| error!("no command gives this comparison: {}", cause.kind()))?;
    let (chosen, question) = args.input.selection.question(whole, &args.modes, args.input.changes.mode)?;
    Study::new(&chosen, &question)
}
