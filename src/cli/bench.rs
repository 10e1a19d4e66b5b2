//! `bench`: real runs of `claude -p` under each option, and the report on them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::args::{Force, Output};
use super::output;
use super::scenarios::read;
use crate::answers::GateStatus;
use crate::answers::bench::{self, BenchFact, NoRuns};
use crate::bench::{
    Arguments, Masks, McpConfig, Series, SeriesEnd, Store, invocations, read_tasks, refuse_managed_servers,
};
use crate::claude_code::client::Mode;
use crate::claude_code::config::{ClientConfig, Flags, Machine};
use crate::compare::{Question, Study, distinct_modes};
use crate::error::{Result, error};
use crate::finding::Finding;
use crate::limits;
use crate::report::csv;
use crate::report::views::{self, Detail};
use crate::scenario::{Patch, Scenario, ScenarioOption, TypedOption};
use crate::units::printable;

/// For a scenario with no options. `auto` always acts as one of them, so its runs would only cost money.
const DEFAULT_MODES: [Mode; 2] = [Mode::False, Mode::True];

#[derive(clap::Args)]
pub struct BenchArgs {
    /// The scenario whose options to run
    #[arg(required_unless_present = "from", requires_all = ["tasks", "max_usd", "out"])]
    pub scenario: Option<PathBuf>,
    /// Report on the runs in this folder, and make none
    #[arg(long, value_name = "DIR", conflicts_with_all = ["scenario", "tasks", "max_usd", "option", "modes", "arguments"])]
    pub from: Option<PathBuf>,
    /// The option that the others are compared with [default: the first]
    #[arg(long, value_name = "NAME")]
    pub first: Option<String>,
    /// The tasks, as {"NAME": {"prompt": "...", "check": ["PROGRAM", "ARG"]}}
    #[arg(long, value_name = "FILE")]
    pub tasks: Option<PathBuf>,
    /// How to start the scenario's servers, as Claude Code's flag of this name takes it
    #[arg(long, value_name = "FILE")]
    pub mcp_config: Option<PathBuf>,
    /// Run only this option: one of the scenario's by its name, or a new one as NAME:KEY=VALUE or NAME={JSON}
    #[arg(long, value_name = "OPTION")]
    pub option: Vec<TypedOption>,
    /// Run these values of ENABLE_TOOL_SEARCH in place of the options [default, with no options: false,true]
    #[arg(long, value_delimiter = ',', value_name = "MODE,...")]
    pub modes: Vec<Mode>,
    /// How often to run each task under each option
    #[arg(long, value_name = "N", default_value = "3", allow_negative_numbers = true, value_parser = clap::value_parser!(u32).range(1..))]
    pub runs: u32,
    /// Stop when the runs in the folder have cost this much
    #[arg(long, value_name = "DOLLARS", allow_negative_numbers = true, value_parser = parse_dollars)]
    pub max_usd: Option<f64>,
    /// End a run, or a task's own program, after this long
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = parse_seconds)]
    pub timeout: Duration,
    /// The Claude Code program
    #[arg(long, value_name = "PATH", default_value = "claude")]
    pub claude: PathBuf,
    /// Spend the money without asking
    #[arg(long, short)]
    pub yes: bool,
    /// The folder for the runs, the HTML report, its charts and CSV
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Further arguments for claude, such as --allowedTools
    #[arg(last = true)]
    pub arguments: Vec<String>,
    #[command(flatten)]
    pub force: Force,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &BenchArgs) -> Result<GateStatus> {
    match (&args.from, &args.scenario, &args.tasks, args.max_usd, &args.out) {
        (Some(folder), ..) => report(args, folder, None),
        (None, Some(scenario), Some(tasks), Some(max_usd), Some(folder)) => {
            let series = series(args, scenario, tasks, max_usd, folder)?;
            match run_series(&series, args)? {
                SeriesEnd::Complete => report(args, folder, None),
                SeriesEnd::LimitReached { runs_left } => {
                    report(args, folder, Some(BenchFact::SeriesStopped { runs_left, max_usd }))
                }
            }
        }
        _ => Err(error!("a series needs a scenario, --tasks, --max-usd and --out").remedy("see --help")),
    }
}

fn series(args: &BenchArgs, scenario: &Path, tasks: &Path, max_usd: f64, folder: &Path) -> Result<Series> {
    let (arguments, mut client) =
        (Arguments::new(&args.arguments)?, ClientConfig::read(Machine::current()?, &Flags::default())?);
    arguments.value_of("--setting-sources").into_iter().for_each(|sources| client.settings.keep_sources(sources));
    refuse_managed_servers(&client)?;
    let mut draft = read(scenario)?;
    if !args.option.is_empty() {
        draft.choose_options(&args.option)?;
    }
    // The runs are of `claude -p`, so the prediction is too, unless the scenario describes the work.
    if draft.file.workload.is_none() {
        draft = draft.patched(&Patch::setting(&["workload", "preset"], "headless"))?;
    }
    let whole = Scenario::resolve(draft)?;
    let options = options(&whole, args)?;
    let resolve = |option: &ScenarioOption| Ok((option.name.clone(), whole.under(None, option)?));
    let scenarios: Vec<(String, Scenario)> = options.iter().map(resolve).collect::<Result<_>>()?;
    let mcp_config = args.mcp_config.as_deref().map(McpConfig::read).transpose()?.unwrap_or_default();
    let (invocations, tasks) = (invocations(&scenarios, &mcp_config, &client)?, read_tasks(tasks)?);
    let by_flag = ["--permission-mode", "--dangerously-skip-permissions"].iter().any(|flag| arguments.has(flag));
    let by_setting = client.settings.layers().any(|layer| layer.document["permissions"]["defaultMode"].is_string());
    Ok(Series {
        masks: Masks::new(&invocations, &mcp_config, &arguments, &tasks, &client),
        has_permission_mode: by_flag || by_setting,
        invocations,
        tasks,
        predictions: bench::predict(Study::new(
            &whole,
            &Question { reference: options[0].clone(), options, teams: Vec::new() },
        )?)?,
        rounds: args.runs,
        max_usd,
        timeout: args.timeout,
        claude: args.claude.display().to_string(),
        arguments,
        working_folder: client.machine.working_folder,
        store: Store::at(folder),
    })
}

fn options(whole: &Scenario, args: &BenchArgs) -> Result<Vec<ScenarioOption>> {
    let mut options = whole.draft.options();
    if options.is_empty() || !args.modes.is_empty() {
        let modes = if args.modes.is_empty() { &DEFAULT_MODES } else { &args.modes[..] };
        let modes = distinct_modes(modes)?;
        options = modes.into_iter().map(|mode| whole.draft.first_option().in_mode(mode)).collect();
    }
    if let Some(option) = options.iter().find(|option| option.patch.get(&["teams"]).is_some()) {
        let error = error!("option `{}` cannot really be run: it changes a team", option.name);
        return Err(whole
            .draft
            .locate(error.remedy("bench one team's setup as a scenario"), &["options", &option.name]));
    }
    // Found now, and not when the money is spent.
    bench::with_first(options.iter().map(|option| option.name.as_str()).collect(), args.first.as_deref())?;
    Ok(options)
}

fn run_series(series: &Series, args: &BenchArgs) -> Result<SeriesEnd> {
    let plan = series.plan()?;
    let total = plan.runs_left();
    if total == 0 {
        return Ok(SeriesEnd::Complete);
    }
    output::document_to_stderr(&views::bench::plan(&plan));
    if !args.yes && !output::is_confirmed("Start these runs?") {
        return Err(error!("nothing was run").remedy("pass --yes to spend the money above"));
    }
    output::to_stderr("\n");
    let mut done = 0;
    let end = series.run(|run, spent_usd| {
        done += 1;
        output::to_stderr(&format!("{}\n", printable(&views::bench::progress(run, done, total, spent_usd))));
    });
    output::to_stderr("\n");
    end
}

fn report(args: &BenchArgs, folder: &Path, stopped: Option<BenchFact>) -> Result<GateStatus> {
    let saved = Store::at(folder).read()?;
    let is_stopped = stopped.is_some();
    let stopped = stopped.map(|fact| Finding::warning("--max-usd", fact));
    if is_stopped && saved.runs.is_empty() {
        let result =
            NoRuns { spent_usd: saved.spent_usd(), findings: stopped.into_iter().collect(), ..NoRuns::default() };
        args.output.show(&result, || views::bench::no_runs(&result))?;
        return Ok(GateStatus::Fails);
    }
    let mut result = bench::bench(saved, args.first.as_deref()).map_err(|error| error.in_file(folder))?;
    let status = if is_stopped { GateStatus::Fails } else { GateStatus::Passes };
    result.findings.extend(stopped);
    args.output.show(&result, || views::bench::bench(&result, args.output.detail()))?;
    if let Some(out) = &args.out {
        let (page, sheets) =
            (views::bench::bench(&result, Detail::Full), vec![("runs.csv", csv::bench::runs(&result))]);
        output::write_report(out, &args.force, &result, page, sheets)?;
    }
    Ok(status)
}

fn parse_dollars(typed: &str) -> Result<f64, String> {
    let dollars = typed.trim().trim_start_matches('$').parse::<f64>().ok();
    dollars
        .filter(|usd| usd.is_finite() && *usd > 0.0)
        .ok_or_else(|| "expected dollars above 0, such as 5 or 0.50".into())
}

fn parse_seconds(typed: &str) -> Result<Duration, String> {
    let seconds = typed.trim().trim_end_matches('s').parse::<f64>().ok();
    let seconds = seconds.filter(|seconds| *seconds > 0.0 && *seconds <= f64::from(limits::SECONDS));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "expected seconds above 0, such as 600".into())
}
