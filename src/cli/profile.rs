//! `profile`: where the recorded dollars went.

use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::args::{Folder, Output, TeamAttribute};
use super::progress::Meter;
use super::scenarios::load_on_transcripts;
use crate::answers::GateStatus;
use crate::answers::profile::{self, Grouping, ProfileQuestion};
use crate::claude_code::config::Machine;
use crate::claude_code::transcript::Period;
use crate::error::{Result, error};
use crate::report::{csv, views};

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// Transcripts or telemetry, or folders of them [default: your own history]
    pub transcripts: Vec<PathBuf>,
    /// The first day to count, in local time
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    pub since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    pub until: Option<Date>,
    /// How to group the bill [default: team where there are several, or else day, or week for a long history]
    #[arg(long, ignore_case = true)]
    pub by: Option<Grouping>,
    #[command(flatten)]
    pub teams: TeamAttribute,
    /// Compare the days before this one with the rest
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    pub split: Option<Date>,
    /// A scenario, whose keys replace those of each session's own setup
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
    /// Do not replay the sessions under other settings
    #[arg(long)]
    pub no_levers: bool,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &ProfileArgs) -> Result<GateStatus> {
    if let Some((since, until)) = args.since.zip(args.until).filter(|(since, until)| since > until) {
        return Err(error!("--since {since} is after --until {until}").remedy("swap them"));
    }

    let paths = if args.transcripts.is_empty() { vec![own_history()?] } else { args.transcripts.clone() };
    let (whole, recordings) = load_on_transcripts(args.scenario.as_deref(), &paths, &args.teams)?;

    let period = Period { since: args.since, until: args.until, zone: TimeZone::system() };
    let real = |path: &PathBuf| path.canonicalize().ok();
    let own = own_history().ok().as_ref().and_then(real);
    let is_whole_history = own.is_some_and(|own| paths.iter().filter_map(real).any(|path| own.starts_with(path)));
    let question = ProfileQuestion {
        period,
        grouping: args.by,
        split: args.split,
        with_levers: !args.no_levers,
        is_whole_history,
    };
    let profile = profile::profile(&recordings, &whole, &question, &Meter::new("Working"))?;
    let document = || views::profile::profile(&profile, args.output.detail());
    args.output.show(&profile, document)?;
    args.folder.write(&profile, || (document(), csv::profile::sheets(&profile)))?;
    Ok(GateStatus::Passes)
}

fn own_history() -> Result<PathBuf> {
    let remedy = "name a transcript or a folder of them, or set CLAUDE_CONFIG_DIR";
    match Machine::current()?.user_folder().map(|folder| folder.join("projects")) {
        Some(folder) if folder.is_dir() => Ok(folder),
        Some(folder) => Err(error!("Claude Code has no history here").in_file(&folder).remedy(remedy)),
        None => Err(error!("cannot find your home folder").remedy(remedy)),
    }
}

/// Only with the year first, since 03/04 is another day in another country.
fn parse_date(typed: &str) -> Result<Date, String> {
    let dashed = typed.trim().replace(['/', '.'], "-");
    let date = ["%Y-%m-%d", "%Y%m%d"].into_iter().find_map(|format| Date::strptime(format, &dashed).ok());
    date.filter(|date| date.year() >= 1970).ok_or_else(|| "expected a day as year-month-day, such as 2026-08-31".into())
}
