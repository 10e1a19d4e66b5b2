//! The list of commands. Help and completions are generated from it.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::args::{Force, Output};

/// What MCP servers cost in Claude Code: context, round trips, dollars and time.
#[derive(Parser)]
#[command(name = "ctxbudget", version, max_term_width = 100)]
#[command(after_help = "Examples:\n  ctxbudget audit\n  ctxbudget compare --add github --add slack --out report\n\n\
    `ctxbudget COMMAND --help` gives a command's flags and an example.\n\
    Exit codes: 0 fine; 1 over budget, not fitting or failing; 2 could not tell.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// What does my own setup cost, and what should I change?
    #[command(
        after_help = "Examples:\n  ctxbudget audit --all\n  ctxbudget audit --apply mode\n  ctxbudget audit --undo"
    )]
    Audit(super::audit::AuditArgs),
    /// Where did my money go, and what would have saved some?
    #[command(
        after_help = "Examples:\n  ctxbudget profile\n  ctxbudget profile --since 2026-08-01 --by project --out report"
    )]
    Profile(super::profile::ProfileArgs),
    /// Does it fit, does search turn on, and why?
    #[command(after_help = "Example:\n  ctxbudget check --add github --add notion --mode auto")]
    Check(super::check::CheckArgs),
    /// Which mode, or which of my options, is best for this work?
    #[command(after_help = "Examples:\n  ctxbudget compare --add github --add slack --out report\n  \
        ctxbudget compare --add github --option 'small:model=haiku'")]
    Compare(super::compare::CompareArgs),
    /// What if? Open the comparison as a live page
    #[command(after_help = "Examples:\n  ctxbudget serve\n  ctxbudget serve scenarios/design-review.json")]
    Serve(super::serve::ServeArgs),
    /// What do these definitions cost, as written?
    #[command(after_help = "Example:\n  ctxbudget count tools.json --server billing")]
    Count(super::count::CountArgs),
    /// How can these definitions cost less, and mean the same?
    #[command(after_help = "Example:\n  ctxbudget slim tools.json --write slim-tools.json")]
    Slim(super::slim::SlimArgs),
    /// What would this search load?
    #[command(after_help = "Example:\n  ctxbudget search --add github \"create pull request\"")]
    Search(super::search::SearchArgs),
    /// Where does the answer flip, and when do we run out of room?
    #[command(after_help = "Examples:\n  ctxbudget sweep --add github --over tools=10,100,1000 --out report\n  \
        ctxbudget sweep --add github --model haiku --mode false --set growth.tools=40 --over quarters")]
    Sweep(super::sweep::SweepArgs),
    /// Which settings are best, and how much more fits?
    #[command(after_help = "Example:\n  ctxbudget plan --add github --add time --sessions-per-month 400")]
    Plan(super::plan::PlanArgs),
    /// What does this change cost?
    #[command(after_help = "Example:\n  ctxbudget diff old-tools.json tools.json --max-growth 10%")]
    Diff(super::diff::DiffArgs),
    /// What do my real servers offer?
    #[command(
        after_help = "Examples:\n  ctxbudget capture .mcp.json --out captured\n  ctxbudget capture --login\n  ctxbudget capture -- npx -y @playwright/mcp"
    )]
    Capture(super::capture::CaptureArgs),
    /// What would my own sessions have cost under another option?
    #[command(after_help = "Example:\n  ctxbudget replay ~/.claude/projects --fit workload.json")]
    Replay(super::replay::ReplayArgs),
    /// What does each option really cost on my tasks?
    #[command(after_help = "Examples:\n  \
        ctxbudget bench options.json --tasks tasks.json --mcp-config .mcp.json --max-usd 5 --out runs\n  \
        ctxbudget bench --from runs\n\n\
        A series runs your own claude, and spends money. It shows its plan and asks first.")]
    Bench(super::bench::BenchArgs),
    /// Write a commented scenario to start from
    #[command(after_help = "Example:\n  ctxbudget init team.json")]
    Init {
        /// The file to write
        #[arg(default_value = "scenario.json")]
        file: PathBuf,
        #[command(flatten)]
        force: Force,
    },
    /// List the built-in servers, or find one
    #[command(after_help = "Example:\n  ctxbudget presets linear --model sonnet")]
    Presets {
        /// List only the servers that have this word in their name, package, address or tools
        word: Option<String>,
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
