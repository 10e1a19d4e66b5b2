//! One try at one run: prepare the task, run `claude`, judge its work and save it.

use std::path::{Path, PathBuf};

use super::arguments::{APPEND_FILE_FLAG, APPEND_FLAG};
use super::invocation::Invocation;
use super::process::{self, End, ProgramEvent, Reaction};
use super::series::Series;
use super::store::{self, RunFiles, RunOutcome};
use super::tasks::{Task, Words};
use super::watcher::{Halt, Log, Seen, Watcher};
use crate::answers::bench::SavedRun;
use crate::claude_code::client::SEARCH_TOOL;

use crate::error::{Error, Result, error};
use crate::system::child::Program;
use crate::system::private_file::PrivateFile;
use crate::units::excerpt;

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

impl Attempt<'_> {
    /// None if the limit of dollars cut the run short. An error is a fault that every further run would meet too.
    pub fn make(&self) -> Result<Option<SavedRun>> {
        let (option, task) = (self.invocation.name.clone(), self.task.name.clone());
        let see_log = format!("read {}; {RESUME}", self.place.log().display());
        self.prepare()?;
        let (path, seen) = self.run_claude()?;
        let (measured, timed_out) = (store::measure(&path, seen.timed_out)?, seen.timed_out);
        if measured.hit_spending_limit || seen.passed_limit && !measured.ended_well {
            return Ok(None);
        }
        if let Some(cause) = &measured.outage {
            let error = error!("the API ended the run of task `{task}` under `{option}`, so it is no result: {cause}");
            let wait = "wait for an outage or a usage limit to pass, or mend the login";
            return Err(error.in_file(&path).remedy(format!("{wait}; {RESUME}, and makes this run again")));
        }
        if measured.requests == 0 && !timed_out {
            let (said, remedy) = match excerpt(seen.last_complaint.trim(), 300) {
                said if said.is_empty() => (said, format!("check that it is logged in, and {see_log}")),
                said => (format!(", and said: {said}"), see_log),
            };
            let error = error!("`claude` made no request for task `{task}` under `{option}`{said}");
            return Err(error.in_file(&path).remedy(remedy));
        }
        if measured.requests > 0 && !seen.launch {
            let error = error!("`claude` printed no `init` line, so its servers and mode cannot be checked");
            return Err(error.in_file(&path).remedy("check that --claude names Claude Code itself"));
        }

        // With a check that cannot start, the attempt stays unsaved, since nothing can judge it later.
        let success = match &self.task.check {
            _ if timed_out || !measured.ended_well => Some(false),
            Some(check) => {
                // A mask could hide the very answer that it looks for.
                let unmasked = seen.unmasked.as_deref().map(private).transpose()?;
                let stream = unmasked.as_ref().map_or(&*path, PrivateFile::path);
                let whole_path = self.series.working_folder.join(stream).display().to_string();
                Some(self.passes(check, vec![(RUN_VARIABLE.to_owned(), whole_path)])?)
            }
            None => None,
        };
        self.place.keep(&path, &RunOutcome { success, timed_out })?;
        Ok(Some(SavedRun { option, task, round: self.place.round.to_string(), measured, judged: success, timed_out }))
    }

    pub fn prepare(&self) -> Result<()> {
        if let Some(prepare) = &self.task.prepare
            && !self.passes(prepare, Vec::new())?
        {
            let error = error!("the `prepare` of task `{}` failed", self.task.name);
            return Err(error.remedy(format!("read {}; {RESUME}", self.place.log().display())));
        }
        Ok(())
    }

    /// Returns the file of its stream.
    fn run_claude(&self) -> Result<(PathBuf, Seen)> {
        let (settings, servers) = (self.invocation.settings().to_string(), self.invocation.mcp_config().to_string());
        let (settings, mcp_config) = (private(settings.as_bytes())?, private(servers.as_bytes())?);
        let mut command = self.command(settings.path(), mcp_config.path());

        // Without a mark of its own, a repeat would read an earlier run's whole conversation from the cache.
        let mark = getrandom::u64().map_err(|cause| error!("cannot make a random number: {cause}"))?;
        let arguments = &self.series.arguments;
        let appended = format!("{} (Run {mark:016x})", arguments.appended_prompt).trim_start().to_owned();
        let in_file = arguments.appends_a_file.then(|| private(appended.as_bytes())).transpose()?;
        command.extend(match &in_file {
            Some(file) => [APPEND_FILE_FLAG.into(), file.path().display().to_string()],
            None => [APPEND_FLAG.into(), appended],
        });
        command.extend(arguments.passed_on.iter().cloned());
        let program = self.program(command, Vec::new());

        let ((path, file), expected) = (self.place.new_attempt()?, &self.invocation.expected);
        let mut watcher =
            Watcher { path, file, log: self.log()?, expected, left_usd: self.left_usd, seen: Seen::default() };
        let end = process::run(&program, self.task.prompt.clone(), self.series.timeout, |event| watcher.watch(event));
        let Watcher { path, seen, .. } = watcher;
        match end {
            Ok(End::Exited(_) | End::Interrupted) => Ok((path, seen)),
            Ok(End::Stopped(Halt::NotAsAsked(fault))) => Err(self.not_as_asked(&fault).in_file(&path)),
            Ok(End::Stopped(Halt::Failed(error))) => Err(error),
            Err(cause) => {
                drop(std::fs::remove_file(&path));
                Err(error!("cannot start `{}`: {cause}", self.series.claude)
                    .remedy("install Claude Code, or give its path with --claude"))
            }
        }
    }

    /// The prompt goes to stdin, since a flag that takes a list would swallow it as an argument.
    fn command(&self, settings: &Path, mcp_config: &Path) -> Vec<String> {
        let arguments = &self.series.arguments;
        let switches =
            [&*self.series.claude, "--print", "--verbose", "--strict-mcp-config", "--no-session-persistence"];
        let mut command: Vec<String> = switches.map(str::to_owned).into();
        let mut add_flag = |flag: &str, value: String| command.extend([flag.to_owned(), value]);
        add_flag("--mcp-config", mcp_config.display().to_string());
        add_flag("--settings", settings.display().to_string());
        add_flag("--output-format", "stream-json".into());
        add_flag("--max-budget-usd", ((self.left_usd * 1e4).floor() / 1e4).to_string());
        if let Some(model) = &self.invocation.expected.model {
            add_flag("--model", model.clone());
        }
        if let Some(tools) = self.invocation.builtin_tools().filter(|_| !arguments.has("--tools")) {
            add_flag("--tools", [tools, &[SEARCH_TOOL.into()]].concat().join(","));
        }
        // Some releases would start in a mode in which a classifier approves calls.
        if !self.series.has_permission_mode {
            add_flag("--permission-mode", "default".into());
        }
        command
    }

    fn log(&self) -> Result<Log<'_>> {
        Ok(Log { path: self.place.log(), file: self.place.open_log()?, masks: &self.series.masks })
    }

    /// Whether one of a task's own programs exits with 0 in time. What it prints goes to the run's log.
    fn passes(&self, words: &Words, env: Vec<(String, String)>) -> Result<bool> {
        let mut log = self.log()?;
        let watch = |event: ProgramEvent| match event {
            ProgramEvent::Output(line) | ProgramEvent::Log(line) => {
                log.write(line).map_or_else(Reaction::Stop, |_| Reaction::Go)
            }
            ProgramEvent::TimeIsUp | ProgramEvent::Quiet => Reaction::Go,
        };
        match process::run(&self.program(words.0.clone(), env), String::new(), self.series.timeout, watch) {
            Ok(End::Exited(status)) => Ok(status.success()),
            Ok(End::Interrupted) => Ok(false),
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
            .remedy(format!("mend the server, or the setting, release or gateway that overrules the option; {RESUME}"))
    }
}

/// For what may be secret, since any user of the machine can read a process's arguments.
fn private(content: &[u8]) -> Result<PrivateFile> {
    PrivateFile::holding(content).map_err(|cause| store::unwritable(&std::env::temp_dir(), &cause))
}
