//! Arguments in; calls into the library, printing and an exit code out.

mod args;
mod audit;
mod builtin;
mod capture;
mod output;
mod progress;
mod project;
mod scenarios;

use std::process::ExitCode;

use clap::Parser;

use crate::analysis::gate::Status;
use crate::error::Result;
use args::{Cli, Command};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let status = run(Cli::parse().command).unwrap_or_else(|error| {
        output::error(&error);
        Status::Unknown
    });
    ExitCode::from(match status {
        Status::Passes => 0,
        Status::Fails => 1,
        Status::Unknown => 2,
    })
}

fn run(command: Command) -> Result<Status> {
    // Without a handler, an interruption only risks what it would in any program.
    drop(ctrlc::set_handler(|| {
        let _no_more_writes = crate::files::hold_writes();
        crate::capture::stop_all_children();
        std::process::exit(INTERRUPTED);
    }));
    match command {
        Command::Audit(args) => audit::audit(&args),
        Command::Check(args) => scenarios::check(&args),
        Command::Compare(args) => scenarios::compare(&args),
        Command::Count(args) => builtin::count(&args),
        Command::Search(args) => scenarios::search(&args),
        Command::Sweep(args) => scenarios::sweep(&args),
        Command::Plan(args) => scenarios::plan(&args),
        Command::Diff(args) => scenarios::diff(&args),
        Command::Capture(args) => capture::capture(&args),
        Command::Replay(args) => scenarios::replay(&args),
        Command::Init { file, force } => builtin::init(&file, &force),
        Command::Presets { model, measure, output } => builtin::presets(model, &measure, &output),
        Command::Models { output } => builtin::models(&output),
        Command::Schema => builtin::schema(),
        Command::Completions { shell } => builtin::completions(shell),
    }
}
