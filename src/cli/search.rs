//! `search`: what a query loads, and which tools are missed.

use std::path::{Path, PathBuf};

use super::args::{Output, Sampling, SetupFlags};
use super::scenarios::{first_setup, load_whole};
use crate::answers::GateStatus;
use crate::error::Result;
use crate::report::views;
use crate::tools::search::{self, SearchQuestion, read_expectations};

#[derive(clap::Args)]
pub struct SearchArgs {
    /// A scenario file; optional with --add
    pub scenario: Option<String>,
    /// Keywords, or select:NAME,NAME. Without one, lists the tools that their own names fail to find
    pub query: Vec<String>,
    /// Check the queries in this file against the tools that they should load; exits 1 on a miss
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    pub expect: Option<PathBuf>,
    /// Exit 1 only if a smaller share of the queries load an expected tool, such as 0.75 or 75%
    #[arg(long, value_name = "SHARE", requires = "expect", value_parser = parse_share)]
    pub min_recall: Option<f64>,
    #[command(flatten)]
    pub changes: SetupFlags,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &SearchArgs) -> Result<GateStatus> {
    // With --add the scenario is optional, so the first word may already be the query's.
    let is_path = |word: &&String| args.changes.add.is_empty() || Path::new(word).is_file() || word.ends_with(".json");
    let path = args.scenario.as_ref().filter(is_path);
    let words: Vec<&str> =
        args.scenario.iter().filter(|_| path.is_none()).chain(&args.query).map(String::as_str).collect();
    let question = match &args.expect {
        Some(file) => SearchQuestion::Expectations { expectations: read_expectations(file)?, floor: args.min_recall },
        None if words.is_empty() => SearchQuestion::OwnNames,
        None => SearchQuestion::Query(words.join(" ")),
    };
    let scenario = first_setup(&load_whole(path.map(Path::new), &args.changes, &Sampling::default())?)?;
    let searched = search::search(&scenario, &question)?;
    args.output.show(&searched, || views::search::search(&searched, &question, args.output.detail()))?;
    Ok(GateStatus::of(&searched.findings, &[]))
}

fn parse_share(typed: &str) -> Result<f64, String> {
    let share = match typed.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => typed.trim().parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| "expected a share from 0 to 1, or a percentage such as 75%".into())
}
