//! `capture`: asks servers for their tools, and saves them as a scenario.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::args::{Force, Output, SetupFlags};
use super::connecting::Connecting;
use super::output;
use super::project::{self, Known, Project};
use crate::answers::GateStatus;
use crate::apply::Journal;
use crate::capture::{self, Capture};
use crate::claude_code::config::{ClientConfig, Clues};
use crate::error::{Error, Result};
use crate::finding::Findings;
use crate::mcp::entry::ServerEntry;
use crate::report::views;
use crate::scenario::ScenarioFile;

#[derive(clap::Args)]
pub struct CaptureArgs {
    /// An MCP config of Claude Code or of another client [default: those that Claude Code would use]
    #[arg(group = "what", conflicts_with_all = ["mcp_config", "strict_mcp_config", "context"])]
    pub config: Option<PathBuf>,
    /// One server, by its address
    #[arg(long, group = "what", conflicts_with = "context")]
    pub url: Option<String>,
    /// One server, by the command that starts it
    #[arg(last = true, group = "what", conflicts_with = "context")]
    pub command: Vec<String>,
    /// With --url: a header to send. ${VAR} in it is expanded
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "url")]
    pub header: Vec<String>,
    /// With --url or a command: the server's name
    #[arg(long, default_value = "server")]
    pub name: String,
    /// Show the servers, and start none
    #[arg(long)]
    pub list: bool,
    /// Where to write scenario.json and catalogs/
    #[arg(long, value_name = "DIR", default_value = "captured")]
    pub out: PathBuf,
    #[command(flatten)]
    pub force: Force,
    #[command(flatten)]
    pub known: Known,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CaptureArgs) -> Result<GateStatus> {
    let setup = args.connecting.read_setup()?;
    let mut findings = Findings::default();
    if let Some(entries) = named_servers(args, &setup, &mut findings)? {
        let (scenario, client) = project::settings_only(&setup, &args.known, &mut findings)?;
        if args.list {
            return list(args, &entries, findings);
        }
        let mut capture = connect(args, &setup, &entries, findings)?;
        capture.fill_in(&entries, &Clues::default(), &client);
        return save(args, capture, scenario);
    }
    let mut project = Project::read(&setup, &args.known, &SetupFlags::default(), &mut findings)?;
    if args.list {
        return list(args, &project.entries, findings);
    }
    let mut capture = connect(args, &setup, &project.entries, findings)?;
    project.complete(&mut capture, &Journal::read(&setup.machine)?.unpinned())?;
    save(args, capture, project.file)
}

/// None if the arguments name no file, address or command.
fn named_servers(
    args: &CaptureArgs,
    setup: &ClientConfig,
    findings: &mut Findings,
) -> Result<Option<Vec<ServerEntry>>> {
    let written = if let Some(path) = &args.config {
        return setup.servers_in(path, findings).map(Some);
    } else if let Some(url) = &args.url {
        json!({ "type": "http", "url": url, "headers": headers(&args.header)? })
    } else if let Some((program, rest)) = args.command.split_first() {
        json!({ "command": program, "args": rest, "cwd": setup.machine.working_folder.to_string_lossy() })
    } else {
        return Ok(None);
    };
    Ok(Some(vec![setup.typed_entry(&args.name, &written)?]))
}

fn headers(typed: &[String]) -> Result<Map<String, Value>> {
    let header = |typed: &String| {
        let missing = || Error::new("a --header has no colon").remedy("write it as \"Name: value\"");
        let (name, value) = typed.split_once(':').ok_or_else(missing)?;
        Ok((name.trim().to_owned(), value.trim().into()))
    };
    typed.iter().map(header).collect()
}

fn list(args: &CaptureArgs, entries: &[ServerEntry], findings: Findings) -> Result<GateStatus> {
    let listing = Capture::listing(entries, findings);
    args.output.show(&listing, || views::capture::listing(&listing))?;
    Ok(GateStatus::Passes)
}

fn connect(args: &CaptureArgs, setup: &ClientConfig, entries: &[ServerEntry], findings: Findings) -> Result<Capture> {
    if entries.is_empty() {
        findings.iter().for_each(|finding| output::warning(&finding.to_string()));
        return Err(Error::new("no MCP server is configured here")
            .remedy("name a config file, or one server with --url or after --"));
    }
    // Typing a server's own command or address is consent enough.
    if args.url.is_none() && args.command.is_empty() {
        args.connecting.ask(entries)?;
    }
    Ok(args.connecting.connect(setup, entries, findings))
}

fn save(args: &CaptureArgs, mut capture: Capture, scenario: ScenarioFile) -> Result<GateStatus> {
    let saved = capture::save(&mut capture, scenario, &args.out, args.force.existing());
    args.output.show(&capture, || views::capture::capture(&capture))?;
    saved.map(|()| if capture.has_failures() { GateStatus::Unknown } else { GateStatus::Passes })
}
