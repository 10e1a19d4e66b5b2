//! `capture`, and the asking that comes before any server is started.

use std::io::IsTerminal;

use serde_json::{Map, Value, json};

use super::args::{self, Connecting};
use super::output;
use super::progress::Bar;
use super::project::Project;
use crate::analysis::gate::Status;
use crate::capture::setup::{Flags, Machine, Setup};
use crate::capture::{self, Capture, Endpoint, Entry, Options};
use crate::error::{Error, Result};
use crate::report::views;
use crate::scenario::{Draft, Scenario};

pub fn capture(args: &args::Capture) -> Result<Status> {
    let flags = args.connecting.flags()?;
    let mut setup = Setup::read(Machine::current()?, &flags)?;
    let direct = direct_server(args)?;
    let settings = setup.settings.scenario(&setup.machine.project_name());
    let (entries, scenario) = match (&direct, &args.config) {
        (Some(written), _) => (vec![setup.entry(&args.name, written, "the command line")], settings),
        (_, Some(path)) => (setup.servers_in(path)?, settings),
        _ => {
            let mut project = Project::read(&mut setup, &flags)?;
            project.size_texts(&Scenario::resolve(Draft::new(project.file.clone()))?);
            (project.entries, project.file)
        }
    };
    if args.list {
        let listing = Capture::listing(&entries, setup.warnings);
        args.output.show(&listing, || views::capture::listing(&listing))?;
        return Ok(Status::Passes);
    } else if entries.is_empty() {
        setup.warnings.iter().for_each(|warning| output::warning(warning));
        return Err(Error::new("no MCP server is configured here")
            .remedy("name a config file, or one server with --url or after --"));
    }
    // Typing a server's own command or address is consent enough.
    if direct.is_none() {
        args.connecting.ask(&entries)?;
    }
    let mut capture = args.connecting.connect(&entries, std::mem::take(&mut setup.warnings));
    let saved = capture::save(&mut capture, scenario, &args.out, args.force.existing());
    args.output.show(&capture, || views::capture::capture(&capture))?;
    saved.map(|()| if capture.has_failures() { Status::Unknown } else { Status::Passes })
}

fn direct_server(args: &args::Capture) -> Result<Option<Value>> {
    if let Some((program, rest)) = args.command.split_first() {
        return Ok(Some(
            json!({ "command": program, "args": rest, "cwd": std::env::current_dir().unwrap_or_default().to_string_lossy() }),
        ));
    }
    let header =
        |header: &String| header.split_once(':').map(|(name, value)| (name.trim().to_owned(), value.trim().into()));
    let headers: Map<String, Value> = args
        .header
        .iter()
        .map(header)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::new("a --header has no colon").remedy("write it as \"Name: value\""))?;
    Ok(args.url.as_ref().map(|url| json!({ "type": "http", "url": url, "headers": headers })))
}

impl Connecting {
    pub fn flags(&self) -> Result<Flags> {
        // Claude Code takes JSON here too, and an error about a missing file would quote its secrets.
        if self.mcp_config.iter().chain(&self.settings).any(|path| path.to_string_lossy().trim_start().starts_with('{'))
        {
            return Err(
                Error::new("--mcp-config and --settings take files, not JSON").remedy("save the JSON to a file")
            );
        }
        Ok(Flags {
            mcp_config: self.mcp_config.clone(),
            strict_mcp_config: self.strict_mcp_config,
            settings: self.settings.clone(),
        })
    }

    /// A config names programs to run, and may have come with a cloned repository.
    pub fn ask(&self, entries: &[Entry]) -> Result<()> {
        if self.yes || entries.iter().all(|entry| matches!(entry.endpoint, Endpoint::Unusable { .. })) {
            return Ok(());
        }
        output::document_to_stderr(&views::capture::listing(&Capture::listing(entries, Vec::new())));
        let mut answer = String::new();
        if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            output::to_stderr("\nRun these programs and contact these servers? [y/N] ");
            // An answer that cannot be read is a no.
            drop(std::io::stdin().read_line(&mut answer));
        }
        match &*answer.trim().to_lowercase() {
            "y" | "yes" => Ok(()),
            _ => Err(Error::new("nothing was started")
                .remedy("pass --yes to run the programs and contact the servers above")),
        }
    }

    pub fn connect(&self, entries: &[Entry], warnings: Vec<String>) -> Capture {
        Capture::run(
            entries,
            Options { timeout: self.timeout, run_headers_helper: self.run_headers_helper },
            warnings,
            &Bar::new("Connecting"),
        )
    }
}
