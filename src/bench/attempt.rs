//! One try at one run: prepare the task, run `claude`, judge its work and save it.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use super::process::{self, End};
use super::series::Series;
use super::store::{self, RunFiles, RunOutcome};
use super::tasks::{Task, Words};
use crate::answers::bench::SavedRun;
use crate::claude_code::transcript::{self, Interner, Launch, PriceList};
use crate::error::{Error, Result, error};
use crate::system::child::Program;
use crate::system::private_file::PrivateFile;

/// Tells a task's check where the run's output is.
const RUN_VARIABLE: &str = "CTXBUDGET_RUN";
const RESUME: &str = "the same command then resumes";

pub struct Attempt<'s> {
    pub series: &'s Series,
    pub invocation: &'s Invocation,
    pub task: &'s Task,
    pub place: RunFiles,
    pub left_usd: f64,
}

/// What `claude` printed.
struct RunOutput {
    path: PathBuf,
    timed_out: bool,
    /// Whether it had the line that shows its servers and its mode.
    was_checked: bool,
}

impl Attempt<'_> {
    /// None if the limit of dollars cut the run short. An error is a fault that every further run would meet too.
    pub fn make(&self) -> Result<Option<SavedRun>> {
        let (option, task) = (self.invocation.name.clone(), self.task.name.clone());
        let see_log = format!("read {}; {RESUME}", self.place.log().display());
        if let Some(prepare) = &self.task.prepare
            && !self.passes(prepare, Vec::new())?
        {
            return Err(error!("the `prepare` of task `{task}` failed").remedy(see_log));
        }

        let RunOutput { path, timed_out, was_checked } = self.run_claude()?;
        let measured = store::measure(&path, &PriceList::default())?;
        if measured.hit_spending_limit {
            return Ok(None);
        }
        if measured.requests == 0 && !timed_out {
            let error = error!("`claude` made no request for task `{task}` under `{option}`");
            return Err(error.in_file(&path).remedy(format!("check that it is logged in, and {see_log}")));
        }
        if measured.requests > 0 && !was_checked {
            let error = error!("`claude` printed no `init` line, so its servers and mode cannot be checked");
            return Err(error.in_file(&path).remedy("check that --claude names Claude Code itself"));
        }

        // With a check that cannot start, the attempt stays unsaved, since nothing can judge it later.
        let success = match &self.task.check {
            _ if !measured.ended_well => Some(false),
            Some(check) => {
                let whole_path = self.series.working_folder.join(&path).display().to_string();
                Some(self.passes(check, vec![(RUN_VARIABLE.to_owned(), whole_path)])?)
            }
            None => None,
        };
        self.place.keep(&path, &RunOutcome { success, timed_out })?;
        Ok(Some(SavedRun { option, task, round: self.place.round.to_string(), measured, judged: success, timed_out }))
    }

    fn run_claude(&self) -> Result<RunOutput> {
        // In files, as any user of the machine can read a process's arguments.
        let private =
            |content| PrivateFile::of_json(&content).map_err(|cause| store::unwritable(&std::env::temp_dir(), &cause));
        let (settings, mcp_config) = (private(self.invocation.settings())?, private(self.invocation.mcp_config())?);
        let program = self.program(self.command(settings.path(), mcp_config.path()), Vec::new());

        let (path, mut file) = self.place.new_attempt()?;
        let mut was_checked = false;
        let watch = |line: &[u8]| {
            if let Err(cause) = file.write_all(line) {
                return ControlFlow::Break(store::unwritable(&path, &cause));
            }
            let Some(launch) = (!was_checked).then(|| launch_in(line)).flatten() else {
                return ControlFlow::Continue(());
            };
            was_checked = true;
            match self.invocation.mismatch(&launch) {
                Some(fault) => ControlFlow::Break(self.not_as_asked(&fault).in_file(&path)),
                None => ControlFlow::Continue(()),
            }
        };
        match process::run(&program, self.task.prompt.clone(), self.place.open_log()?, self.series.timeout, watch) {
            Ok(End::Exited(_)) => Ok(RunOutput { path, timed_out: false, was_checked }),
            Ok(End::TimedOut) => Ok(RunOutput { path, timed_out: true, was_checked }),
            Ok(End::Stopped(error)) => Err(error),
            Err(cause) => {
                drop(std::fs::remove_file(&path));
                Err(error!("cannot start `{}`: {cause}", self.series.claude)
                    .remedy("install Claude Code, or give its path with --claude"))
            }
        }
    }

    /// The prompt goes to stdin, since a flag that takes a list would swallow it as an argument.
    fn command(&self, settings: &Path, mcp_config: &Path) -> Vec<String> {
        let switches = [self.series.claude.as_str(), "--print", "--verbose", "--strict-mcp-config"];
        let mut command: Vec<String> = switches.map(str::to_owned).into();
        let mut add_flag = |flag: &str, value: String| command.extend([flag.to_owned(), value]);
        add_flag("--mcp-config", mcp_config.display().to_string());
        add_flag("--settings", settings.display().to_string());
        add_flag("--output-format", "stream-json".into());
        add_flag("--max-budget-usd", ((self.left_usd * 1e4).floor() / 1e4).to_string());
        if let Some(model) = &self.invocation.model {
            add_flag("--model", model.clone());
        }
        command.extend(self.series.arguments.iter().cloned());
        command
    }

    /// Whether one of a task's own programs exits with 0 in time. What it prints goes to the run's log.
    fn passes(&self, words: &Words, env: Vec<(String, String)>) -> Result<bool> {
        let mut log = self.place.open_log()?;
        let watch = |line: &[u8]| match log.write_all(line) {
            Ok(()) => ControlFlow::Continue(()),
            Err(cause) => ControlFlow::Break(store::unwritable(&self.place.log(), &cause)),
        };
        let program = self.program(words.0.clone(), env);
        match process::run(&program, String::new(), self.place.open_log()?, self.series.timeout, watch) {
            Ok(End::Exited(status)) => Ok(status.success()),
            Ok(End::TimedOut) => Ok(false),
            Ok(End::Stopped(error)) => Err(error),
            Err(cause) => Err(error!("cannot start `{}`: {cause}", words.program())
                .remedy(format!("give a task's program and its arguments as separate strings; {RESUME}"))),
        }
    }

    fn program(&self, command: Vec<String>, env: Vec<(String, String)>) -> Program {
        Program { command, env, folder: self.series.working_folder.clone(), ..Program::default() }
    }

    fn not_as_asked(&self, fault: &str) -> Error {
        error!("a run of option `{}` was stopped at its start: {fault}", self.invocation.name)
            .remedy(format!("mend the server, or the managed setting or gateway that decides the mode; {RESUME}"))
    }
}

fn launch_in(line: &[u8]) -> Option<Launch> {
    transcript::read(Path::new("claude"), line, &Interner::default()).ok()?.run?.launch
}
