//! `diff`: what changed between two scenarios or two catalogs.

use std::path::{Path, PathBuf};

use super::args::{Folder, Output, Sampling, Selection, SetupFlags};
use super::scenarios::resolve_whole;
use crate::answers::GateStatus;
use crate::answers::compare::CompareFact;
use crate::answers::diff::{self, DiffQuestion, FailOn};
use crate::catalog::{self, Catalog, Partial};
use crate::compare::Depth;
use crate::error::{Result, error};
use crate::files;
use crate::finding::Finding;
use crate::report::views::{self, Detail};
use crate::scenario::{self, Patch, Scenario, ScenarioDraft, ScenarioFile};
use crate::tools::diff::Pair;
use crate::units::listed;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// A scenario or a catalog, or - for stdin
    pub old: PathBuf,
    /// Another of the same kind
    pub new: PathBuf,
    /// For catalogs: the server in the tools' full names [default: the new file's stem]
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,
    /// Take limits from this file, which holds the keys of a scenario's `budget`
    #[arg(long, value_name = "FILE")]
    pub budget: Option<PathBuf>,
    /// Exit 1 on a change of these kinds
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', ignore_case = true)]
    pub fail_on: Vec<FailOn>,
    /// Exit 1 if the definitions or the startup context grow by more: tokens, or a percentage such as 10%
    #[arg(long, value_name = "LIMIT", value_parser = parse_growth)]
    pub max_growth: Option<Growth>,
    /// Exit 1 if any one tool costs more
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(crate::limits::TOKENS)))]
    pub max_tool_tokens: Option<u32>,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub changes: SetupFlags,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Clone, Copy)]
pub enum Growth {
    Tokens(u32),
    Percent(f64),
}

/// One of the two files.
enum DiffInput {
    Scenario(Box<ScenarioDraft>),
    Catalogs(Vec<Catalog>),
}

pub fn run(args: &DiffArgs) -> Result<GateStatus> {
    let inputs = [&args.old, &args.new].into_iter().chain(&args.budget);
    if inputs.filter(|path| files::is_stdin(path)).count() > 1 {
        return Err(error!("only one file can come from stdin").remedy("save the other, and give its path"));
    }
    let (old, new) = scenarios(args)?;
    let (sides, is_inherited) = with_limits(args, old, new)?;
    let (teams, options) = (args.selection.teams(&sides.new)?, sides.map(|side| args.selection.one_option(side)));
    let month_has_no_size = teams.is_empty() && sides.new.budget.monthly_usd.is_some();
    if month_has_no_size && !is_inherited {
        return Err(sides.new.draft.monthly_limit_needs_teams());
    }
    let sides = Pair { old: (&sides.old, options.old?), new: (&sides.new, options.new?) };
    let mut diff = diff::diff(&DiffQuestion {
        sides,
        teams,
        fail_on: &args.fail_on,
        depth: Depth::WithConfidence,
        with_prices: false,
    })?;
    if month_has_no_size {
        diff.budget.monthly_usd = None;
        diff.findings.push(Finding::warning("budget.monthlyUsd", CompareFact::MonthlyLimitNotJudged));
    }
    args.output.show(&diff, || views::diff::diff(&diff, args.output.detail()))?;
    args.folder.write(&diff, || (views::diff::diff(&diff, Detail::Full), Vec::new()))?;
    Ok(diff.status)
}

fn scenarios(args: &DiffArgs) -> Result<(Scenario, Scenario)> {
    // A server that is added or removed is the change, so only the new side has it.
    let shared = SetupFlags { add: Vec::new(), remove: Vec::new(), ..args.changes.clone() };
    match (DiffInput::read(&args.old)?, DiffInput::read(&args.new)?) {
        (DiffInput::Catalogs(_), DiffInput::Catalogs(_)) if !args.selection.option.is_empty() => {
            Err(error!("--option is for scenarios").remedy("change a key on both sides with --set"))
        }
        (DiffInput::Catalogs(old), DiffInput::Catalogs(new)) => {
            Ok((of_catalogs(old, &args.old, &shared, args)?, of_catalogs(new, &args.new, &args.changes, args)?))
        }
        (DiffInput::Scenario(_), DiffInput::Scenario(_)) if args.server.is_some() => {
            Err(error!("--server is for catalogs, and a scenario names its own servers").remedy("leave it out"))
        }
        (DiffInput::Scenario(old), DiffInput::Scenario(new)) => {
            Ok((resolve_whole(*old, &shared, &args.sampling)?, resolve_whole(*new, &args.changes, &args.sampling)?))
        }
        _ => {
            Err(error!("one file is a scenario and the other a catalog").remedy("give two scenarios, or two catalogs"))
        }
    }
}

impl DiffInput {
    fn read(path: &Path) -> Result<Self> {
        let text = files::read_input(path)?;
        if scenario::is_scenario(path, &text) {
            return Ok(Self::Scenario(Box::new(ScenarioDraft::parse(path, &text, std::env::home_dir().as_deref())?)));
        }
        catalog::parse(path, &text, Partial::Refuse).map(Self::Catalogs)
    }
}

/// Both sides get one server name, so that their tools match.
fn of_catalogs(mut catalogs: Vec<Catalog>, path: &Path, changes: &SetupFlags, args: &DiffArgs) -> Result<Scenario> {
    if let Some(server) = &args.server {
        catalogs =
            vec![Catalog { server: None, ..only_catalog(catalogs, server).map_err(|error| error.in_file(path))? }];
    }
    let named_file = if files::is_stdin(&args.new) { &args.old } else { &args.new };
    let name = args.server.clone().unwrap_or_else(|| files::stem(named_file));
    let draft = ScenarioDraft::new(ScenarioFile { name: Some(name.clone()), ..Default::default() });
    let named = catalogs.into_iter().map(|catalog| (catalog.server.clone().unwrap_or_else(|| name.clone()), catalog));
    resolve_whole(draft, changes, &args.sampling)?.with_catalogs(named.collect())
}

/// A file's one catalog, or that of `server` among several.
fn only_catalog(mut catalogs: Vec<Catalog>, server: &str) -> Result<Catalog> {
    let is_meant = |catalog: &Catalog| catalogs.len() == 1 || catalog.server.as_deref() == Some(server);
    let Some(place) = catalogs.iter().position(is_meant) else {
        let names = catalogs.iter().filter_map(|catalog| catalog.server.as_deref());
        let error = error!("the file holds the servers {}, and none is `{server}`", listed(names, 8));
        return Err(error.remedy("give --server one of them"));
    };
    Ok(catalogs.swap_remove(place))
}

/// Both sides with the limits of `--budget`, and over those, the limits of the other flags. A new side with no limits
/// takes the old side's, as a fresh capture has none. Also returns whether any monthly limit came from elsewhere.
fn with_limits(args: &DiffArgs, old: Scenario, mut new: Scenario) -> Result<(Pair<Scenario>, bool)> {
    let has_no_own_month = new.budget.monthly_usd.is_none();
    if new.budget.limits().is_empty() {
        new = new.patched(&Patch::setting(&["budget"], old.budget.limits()))?;
    }
    let mut limits = args.budget.as_deref().map(diff::read_limits).transpose()?.unwrap_or_default();
    if let Some(growth) = args.max_growth {
        let (tokens, percent) = match growth {
            Growth::Tokens(tokens) => (Some(tokens), None),
            Growth::Percent(percent) => (None, Some(percent)),
        };
        limits.extend([("growthTokens".into(), tokens.into()), ("growthPercent".into(), percent.into())]);
    }
    limits.extend(args.max_tool_tokens.map(|tokens| ("toolTokens".into(), tokens.into())));
    let limited = |side: Scenario| side.redrafted(side.draft.with_flags(&Patch::setting(&["budget"], limits.clone()))?);
    Ok((Pair { old: limited(old)?, new: limited(new)? }, has_no_own_month))
}

fn parse_growth(typed: &str) -> Result<Growth, String> {
    let growth = match typed.trim().strip_suffix('%') {
        Some(percent) => {
            percent.trim().parse().ok().filter(|percent| (0.0..=1e6).contains(percent)).map(Growth::Percent)
        }
        None => typed.trim().parse().ok().map(|tokens: u32| Growth::Tokens(tokens.min(crate::limits::TOKENS))),
    };
    growth.ok_or_else(|| "expected a number of tokens, or a percentage such as 10%".into())
}
