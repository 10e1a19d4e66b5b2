//! Arguments in; calls into the library, printing and an exit code out.

mod args;
mod audit;
mod bench;
mod builtin;
mod capture;
mod check;
mod command_line;
mod commands;
mod compare;
mod connecting;
mod count;
mod diff;
mod help;
mod output;
mod past_sessions;
mod paths;
mod plan;
mod profile;
mod progress;
mod project;
mod replay;
mod scenarios;
mod search;
mod serve;
mod slim;
mod sweep;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::answers::GateStatus;
use crate::error::Result;
use commands::{Cli, Command};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let arguments = paths::expanding_home(help::with_groups(Cli::command())).get_matches();
    let cli = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    let status = run(cli.command).unwrap_or_else(|error| {
        output::error(&error);
        GateStatus::Unknown
    });
    ExitCode::from(match status {
        GateStatus::Passes => 0,
        GateStatus::Fails => 1,
        GateStatus::Unknown => 2,
    })
}

fn run(command: Command) -> Result<GateStatus> {
    // Without a handler, an interruption only risks what it would in any program.
    drop(crate::system::signals::on_interruption(|| {
        let _no_more_writes = crate::files::hold_writes();
        crate::system::child::stop_all();
        crate::system::private_file::delete_all();
        std::process::exit(INTERRUPTED);
    }));
    match command {
        Command::Audit(args) => audit::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Count(args) => count::run(&args),
        Command::Slim(args) => slim::run(&args),
        Command::Search(args) => search::run(&args),
        Command::Sweep(args) => sweep::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Profile(args) => profile::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Init { file, force } => builtin::init(&file, &force),
        Command::Presets { word, model, measure, output } => {
            builtin::presets(word.as_deref(), model, &measure, &output)
        }
        Command::Models { output } => builtin::models(&output),
        Command::Schema => builtin::schema(),
        Command::Completions { shell } => builtin::completions(shell),
    }
}
