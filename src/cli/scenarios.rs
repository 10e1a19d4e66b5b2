//! The commands that answer a question about a scenario.

use std::path::Path;
use std::sync::Arc;

use super::args::{self, Changes, Growth, Sampling};
use super::output;
use super::progress::Bar;
use crate::analysis::diff::Diff;
use crate::analysis::gate::Status;
use crate::analysis::search::Question;
use crate::analysis::{self, compare};
use crate::catalog::{self, Partial};
use crate::error::{Error, Result};
use crate::report::{csv, views};
use crate::scenario::format::{FORMAT_VERSION, ScenarioFile};
use crate::scenario::values::{Real, Whole};
use crate::scenario::{self, Draft, Overrides, Scenario, Server};
use crate::{files, transcript, workload};

pub fn check(args: &args::Check) -> Result<Status> {
    let (path, sampling) = (args.scenario.as_deref(), Sampling::default());
    let scenario = load(path, &args.changes, &sampling)?;
    let mut check = analysis::check::check(&scenario);
    if let Some(change) = change(path, &args.changes, &sampling, &scenario)? {
        check.add_change(change);
    }
    args.output.show(&check, || views::check::check(&check, args.output.detail()))?;
    Ok(check.status)
}

pub fn compare(args: &args::Compare) -> Result<Status> {
    let (path, modes) = (args.scenario.as_deref(), args.modes.or_default(args.changes.mode));
    let scenario = load(path, &args.changes, &args.sampling)?;
    let mut comparison = compare::compare(&scenario, &modes, &Bar::new("Simulating"))?;
    comparison.change = change(path, &args.changes, &args.sampling, &scenario)?;
    args.output.show(&comparison, || views::compare::compare(&comparison, &[]))?;
    if let Some(folder) = &args.folder.out {
        let page = views::compare::compare(&comparison, &compare::under_presets(&scenario, &modes)?);
        let sheets = vec![
            ("sessions.csv", csv::sessions(&comparison)),
            ("timeline.csv", csv::timeline(&comparison.ranking.modes)),
            ("startup.csv", csv::startup(&comparison)),
        ];
        output::write_report(folder, &args.folder.force, &comparison, page, sheets)?;
    }
    Ok(Status::Passes)
}

pub fn search(args: &args::Search) -> Result<Status> {
    // With --add the scenario is optional, so the first word may already be the query's.
    let is_path = |word: &&String| args.changes.add.is_empty() || Path::new(word).is_file() || word.ends_with(".json");
    let path = args.scenario.as_ref().filter(is_path);
    let words: Vec<&str> =
        args.scenario.iter().filter(|_| path.is_none()).chain(&args.query).map(String::as_str).collect();
    let question = match &args.expect {
        Some(file) => Question::Expectations(analysis::search::read_expectations(file)?),
        None if words.is_empty() => Question::OwnNames,
        None => Question::Query(words.join(" ")),
    };
    let scenario = load(path.map(Path::new), &args.changes, &Sampling::default())?;
    let searched = analysis::search::search(&scenario, &question)?;
    args.output.show(&searched, || views::search::search(&searched, &question))?;
    Ok(if args.expect.is_some() && !searched.misses.is_empty() { Status::Fails } else { Status::Passes })
}

pub fn sweep(args: &args::Sweep) -> Result<Status> {
    let scenario = load(args.scenario.as_deref(), &args.changes, &args.sampling)?;
    let sweep = analysis::sweep::sweep(
        &scenario,
        &args.over,
        &args.modes.or_default(args.changes.mode),
        &Bar::new("Sweeping"),
    )?;
    args.output.show(&sweep, || views::sweep::sweep(&sweep))?;
    if let Some(folder) = &args.folder.out {
        output::write_report(
            folder,
            &args.folder.force,
            &sweep,
            views::sweep::sweep(&sweep),
            vec![("sweep.csv", csv::sweep(&sweep))],
        )?;
    }
    Ok(Status::Passes)
}

pub fn plan(args: &args::Plan) -> Result<Status> {
    let scenario = load(args.scenario.as_deref(), &args.changes, &args.sampling)?;
    let plan = analysis::plan::plan(&scenario, args.minimize, args.sessions_per_month, &Bar::new("Planning"))?;
    let document = || views::plan::plan(&plan, args.output.detail());
    args.output.show(&plan, document)?;
    if let Some(path) = &args.write {
        files::write_file(path, plan.applied_to(&scenario).text_for(path).as_bytes(), args.folder.force.existing())?;
        output::wrote(path);
    }
    if let Some(folder) = &args.folder.out {
        output::write_report(folder, &args.folder.force, &plan, document(), Vec::new())?;
    }
    Ok(plan.status)
}

pub fn diff(args: &args::Diff) -> Result<Status> {
    // A server that is added or removed is the change, so only the new side has it.
    let shared = Changes { add: Vec::new(), remove: Vec::new(), ..args.changes.clone() };
    let server = scenario::stem(&args.new);
    let (old, old_is_catalog) = side(&args.old, &server, &shared, &args.sampling)?;
    let (mut new, new_is_catalog) = side(&args.new, &server, &args.changes, &args.sampling)?;
    if old_is_catalog != new_is_catalog {
        return Err(
            Error::new("one file is a scenario and the other a catalog").remedy("give two scenarios, or two catalogs")
        );
    }
    match args.max_growth {
        Some(Growth::Tokens(tokens)) => {
            (new.limits.growth_tokens, new.limits.growth_percent) = (Some(Whole(tokens)), None)
        }
        Some(Growth::Percent(percent)) => {
            (new.limits.growth_tokens, new.limits.growth_percent) = (None, Some(Real(percent)))
        }
        None => {}
    }
    new.limits.tool_tokens = args.max_tool_tokens.map(Whole).or(new.limits.tool_tokens);
    let diff = analysis::diff::diff(&old, &new)?;
    args.output.show(&diff, || views::diff::diff(&diff, args.output.detail()))?;
    Ok(diff.status)
}

pub fn replay(args: &args::Replay) -> Result<Status> {
    let scenario = args.scenario.as_deref().map(|path| Scenario::resolve(read(path)?)).transpose()?;
    let recordings = transcript::read_all(&args.transcripts, &Bar::new("Reading"))?;
    let replay =
        analysis::replay::replay(&recordings, scenario.as_ref(), &args.modes.or_default(None), &Bar::new("Replaying"))?;
    args.output.show(&replay, || views::replay::replay(&replay, args.output.detail()))?;
    if let Some(path) = &args.fit {
        let fitted = ScenarioFile {
            schema_version: Some(Whole(FORMAT_VERSION)),
            servers: Some(Default::default()),
            workload: Some(workload::fit(&recordings)),
            ..ScenarioFile::default()
        };
        files::write_file(path, fitted.to_text().as_bytes(), args.force.existing())?;
        output::wrote(path);
    }
    Ok(Status::Passes)
}

pub fn resolve(draft: Draft, changes: &Changes, sampling: &Sampling) -> Result<Scenario> {
    let Changes { add, remove, model, mode, tokenizer } = changes.clone();
    let overrides = Overrides { add, remove, model, mode, tokenizer, sessions: sampling.sessions, seed: sampling.seed };
    let mut scenario = Scenario::resolve(draft.apply(&overrides)?)?;
    scenario.servers_removed = !changes.remove.is_empty();
    Ok(scenario)
}

fn read(path: &Path) -> Result<Draft> {
    Draft::read(path, std::env::home_dir().as_deref())
}

fn load(path: Option<&Path>, changes: &Changes, sampling: &Sampling) -> Result<Scenario> {
    if path.is_none() && changes.add.is_empty() {
        return Err(Error::new("there is no scenario")
            .remedy("name a file, such as `ctxbudget init` writes, or add a preset: --add github"));
    }
    resolve(path.map(read).transpose()?.unwrap_or_default(), changes, sampling)
}

/// What `--add` and `--remove` did to a scenario file.
fn change(path: Option<&Path>, changes: &Changes, sampling: &Sampling, after: &Scenario) -> Result<Option<Diff>> {
    if path.is_none() || changes.add.is_empty() && changes.remove.is_empty() {
        return Ok(None);
    }
    let mut before = load(path, &Changes { add: Vec::new(), remove: Vec::new(), ..changes.clone() }, sampling)?;
    before.servers_removed = true;
    analysis::diff::diff(&before, after).map(Some)
}

/// One side of a diff, and whether it is a catalog. Both catalogs get one server name, so that their tools match.
fn side(path: &Path, server: &str, changes: &Changes, sampling: &Sampling) -> Result<(Scenario, bool)> {
    let text = files::read_text(path)?;
    if scenario::is_scenario(path, &text) {
        return Ok((resolve(Draft::parse(path, &text, std::env::home_dir().as_deref())?, changes, sampling)?, false));
    }
    let mut scenario =
        resolve(Draft::new(ScenarioFile { name: Some(server.to_owned()), ..Default::default() }), changes, sampling)?;
    for catalog in catalog::parse(path, &text, Partial::Refuse)? {
        scenario
            .servers
            .push(Server::new(&catalog.server.clone().unwrap_or_else(|| server.to_owned()), Arc::new(catalog)));
    }
    Ok((scenario, true))
}
