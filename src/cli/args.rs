//! The commands and their flags. Help and completions are generated from these.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::analysis::compare::DEFAULT_MODES;
use crate::analysis::plan::Objective;
use crate::analysis::sweep::Over;
use crate::client::Mode;
use crate::client::release::Version;
use crate::limits;
use crate::tokens::Tokenizer;

/// What MCP servers cost in Claude Code: context, round trips, dollars and time.
#[derive(Parser)]
#[command(name = "ctxbudget", version, max_term_width = 100)]
#[command(after_help = "Examples:\n  ctxbudget audit\n  ctxbudget compare --add github --add slack --out report\n\n\
    Exit codes: 0 fine; 1 over budget, not fitting or failing; 2 could not tell.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// What does my own setup cost, and what should I change?
    #[command(after_help = "Example:\n  ctxbudget audit --context context.txt")]
    Audit(Audit),
    /// Does it fit, does search turn on, and why?
    #[command(after_help = "Example:\n  ctxbudget check --add github --add notion --mode auto")]
    Check(Check),
    /// Which mode is best for this work?
    #[command(after_help = "Example:\n  ctxbudget compare --add github --add slack --out report")]
    Compare(Compare),
    /// What do these definitions cost, as written?
    #[command(after_help = "Example:\n  ctxbudget count tools.json --server billing")]
    Count(Count),
    /// What would this search load?
    #[command(after_help = "Example:\n  ctxbudget search --add github \"create pull request\"")]
    Search(Search),
    /// Where does the answer flip?
    #[command(after_help = "Example:\n  ctxbudget sweep --add github --over tools=10,100,1000 --out report")]
    Sweep(Sweep),
    /// Which settings are best, and how much more fits?
    #[command(after_help = "Example:\n  ctxbudget plan --add github --add time --sessions-per-month 400")]
    Plan(Plan),
    /// What does this change cost?
    #[command(after_help = "Example:\n  ctxbudget diff old-tools.json tools.json --max-growth 10%")]
    Diff(Diff),
    /// What do my real servers offer?
    #[command(
        after_help = "Examples:\n  ctxbudget capture .mcp.json --out captured\n  ctxbudget capture -- npx -y @playwright/mcp"
    )]
    Capture(Capture),
    /// What would my own sessions have cost in another mode?
    #[command(after_help = "Example:\n  ctxbudget replay ~/.claude/projects --fit workload.json")]
    Replay(Replay),
    /// Write a commented scenario to start from
    #[command(after_help = "Example:\n  ctxbudget init team.json")]
    Init {
        /// The file to write
        #[arg(default_value = "scenario.json")]
        file: PathBuf,
        #[command(flatten)]
        force: Force,
    },
    /// List the built-in servers
    #[command(after_help = "Example:\n  ctxbudget presets --model sonnet")]
    Presets {
        /// The model whose tokens to show
        #[arg(long)]
        model: Option<String>,
        /// Print the presets' data file, as measured from these catalogs
        #[arg(long, hide = true, num_args = 1..)]
        measure: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// List the known models, with their windows and prices
    #[command(after_help = "Example:\n  ctxbudget models --json")]
    Models {
        #[command(flatten)]
        output: Output,
    },
    /// Print the JSON Schema of scenario files
    #[command(after_help = "Example:\n  ctxbudget schema > scenario.schema.json")]
    Schema,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  ctxbudget completions bash > ctxbudget.bash")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

named_enum! {
    #[derive(Default)]
    pub enum Format {
        #[default]
        Text = "text",
        #[value(alias = "md")]
        Markdown = "markdown",
        Json = "json",
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print JSON; short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// How to print the result
    #[arg(long, ignore_case = true, default_value = "text")]
    pub format: Format,
    /// Show every row of long tables
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Force {
    /// Replace files that an earlier run did not write, or that were changed since
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Folder {
    /// Write an HTML report, with any charts and CSV, to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub force: Force,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Changes to the scenario")]
pub struct Changes {
    /// Add a server: a preset or a catalog file, or NAME= either
    #[arg(long, value_name = "PRESET_OR_FILE")]
    pub add: Vec<String>,
    /// Remove a server
    #[arg(long, value_name = "NAME")]
    pub remove: Vec<String>,
    /// A model id or an alias, with [1m] for the long window
    #[arg(long)]
    pub model: Option<String>,
    /// A value of ENABLE_TOOL_SEARCH: unset, true, false, auto or auto:N
    #[arg(long)]
    pub mode: Option<Mode>,
    /// What counts the tokens
    #[arg(long, ignore_case = true)]
    pub tokenizer: Option<Tokenizer>,
}

#[derive(Args, Default)]
pub struct Sampling {
    /// How many sessions to generate
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..=i64::from(limits::SESSIONS)))]
    pub sessions: Option<u32>,
    /// The seed of the generator
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct Modes {
    /// Values of ENABLE_TOOL_SEARCH to compare, or unset [default: true,false,auto]
    #[arg(long, value_delimiter = ',', value_name = "MODE,...")]
    modes: Vec<Mode>,
}

impl Modes {
    /// The default three gain the mode that `--mode` names.
    pub fn or_default(&self, named: Option<Mode>) -> Vec<Mode> {
        if self.modes.is_empty() { DEFAULT_MODES.into_iter().chain(named).collect() } else { self.modes.clone() }
    }
}

#[derive(Args)]
pub struct Check {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Compare {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Count {
    /// Catalog files: saved tools/list replies, in any usual shape
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// The model whose tokenizer to use
    #[arg(long)]
    pub model: Option<String>,
    /// What counts the tokens
    #[arg(long, ignore_case = true, default_value = "claude")]
    pub tokenizer: Tokenizer,
    /// The server in the tools' full names [default: the file's stem]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["bare", "text"])]
    pub server: Option<String>,
    /// Leave the tools' names as they are
    #[arg(long, conflicts_with = "text")]
    pub bare: bool,
    /// Count the files as plain text
    #[arg(long)]
    pub text: bool,
    /// Accept a list that ends with a cursor, and so lacks pages
    #[arg(long)]
    pub partial: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Search {
    /// A scenario file; optional with --add
    pub scenario: Option<String>,
    /// Keywords, or select:NAME,NAME. Without one, lists the tools that their own names fail to find
    pub query: Vec<String>,
    /// Check the queries in this file against the tools that they should load; exits 1 on a miss
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    pub expect: Option<PathBuf>,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Sweep {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    /// threshold, tools, servers, prompts, mcp-share or model; with =A,B,C or =FROM..TO:STEP for
    /// your own values. Give it twice for a map
    #[arg(long, required = true, value_name = "AXIS")]
    pub over: Vec<Over>,
    #[command(flatten)]
    pub modes: Modes,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Plan {
    /// A scenario file; optional with --add
    pub scenario: Option<PathBuf>,
    /// What to lower
    #[arg(long, ignore_case = true, default_value = "cost")]
    pub minimize: Objective,
    /// Scale the cost to a team
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub sessions_per_month: Option<u32>,
    /// Save the scenario with the recommended settings
    #[arg(long, value_name = "FILE")]
    pub write: Option<PathBuf>,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Diff {
    /// A scenario or a catalog
    pub old: PathBuf,
    /// Another of the same kind
    pub new: PathBuf,
    /// Exit 1 if the definitions or the startup context grow by more: tokens, or a percentage such as 10%
    #[arg(long, value_name = "LIMIT", value_parser = parse_growth)]
    pub max_growth: Option<Growth>,
    /// Exit 1 if any one tool costs more
    #[arg(long, value_name = "N")]
    pub max_tool_tokens: Option<u32>,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Clone, Copy)]
pub enum Growth {
    Tokens(u32),
    Percent(f64),
}

#[derive(Args)]
pub struct Connecting {
    /// Start and contact the servers without asking
    #[arg(long, short)]
    pub yes: bool,
    /// The time limit for each server
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    pub timeout: std::time::Duration,
    /// Also run each headersHelper, which is a shell command
    #[arg(long)]
    pub run_headers_helper: bool,
    /// More servers, as Claude Code's flag of this name gives them
    #[arg(long, value_name = "FILE")]
    pub mcp_config: Vec<PathBuf>,
    /// Use only the servers of --mcp-config
    #[arg(long)]
    pub strict_mcp_config: bool,
    /// More settings, as Claude Code's flag of this name gives them
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
}

#[derive(Args)]
pub struct Capture {
    /// An MCP config of Claude Code, Claude Desktop, Cursor or VS Code [default: those that Claude Code would use]
    #[arg(group = "what", conflicts_with_all = ["mcp_config", "strict_mcp_config"])]
    pub config: Option<PathBuf>,
    /// One server, by its address
    #[arg(long, group = "what")]
    pub url: Option<String>,
    /// One server, by the command that starts it
    #[arg(last = true, group = "what")]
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
    pub connecting: Connecting,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Audit {
    /// A file with the output of /context, for your own fixed costs; - reads it from stdin
    #[arg(long, value_name = "FILE")]
    pub context: Option<PathBuf>,
    /// Your release of Claude Code [default: that of your last session here, or the newest known]
    #[arg(long, value_name = "VERSION")]
    pub client_version: Option<Version>,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Replay {
    /// Transcripts, or folders of them
    #[arg(required = true)]
    pub transcripts: Vec<PathBuf>,
    /// A scenario to take tool sizes and prices from
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub modes: Modes,
    /// Write a workload of figures only, which a scenario takes as workload.from
    #[arg(long, value_name = "FILE")]
    pub fit: Option<PathBuf>,
    #[command(flatten)]
    pub force: Force,
    #[command(flatten)]
    pub output: Output,
}

fn parse_growth(typed: &str) -> Result<Growth, String> {
    let growth = match typed.trim().strip_suffix('%') {
        Some(percent) => {
            percent.trim().parse().ok().filter(|percent| (0.0..=1e6).contains(percent)).map(Growth::Percent)
        }
        None => typed.trim().parse().ok().map(Growth::Tokens),
    };
    growth.ok_or_else(|| "expected a number of tokens, or a percentage such as 10%".into())
}

fn parse_timeout(typed: &str) -> Result<std::time::Duration, String> {
    let seconds = typed.trim().trim_end_matches('s').parse().ok().filter(|seconds| (0.01..=3600.0).contains(seconds));
    seconds.map(std::time::Duration::from_secs_f64).ok_or_else(|| "expected seconds, from 0.01 to 3600".into())
}
