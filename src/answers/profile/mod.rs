//! Where did the money go, and what would have saved some of it?
//!
//! `growth` sizes what joins a `context`, and a `ledger` charges each request's bill to what the context holds. An
//! `account` sums one session's charges, and a `tally` sums the accounts.

mod account;
mod context;
mod groups;
mod growth;
mod ledger;
mod miss;

mod shares;
mod source;
mod split;
mod tally;
mod timeline;

use jiff::civil::Date;

use serde::Serialize;

pub use groups::{Group, Grouping};
pub use miss::MissCause;

pub use shares::{SetupShares, setup_shares};
pub use source::{ByKind, Kind};
pub use split::{Side, Split};
pub use tally::{CauseCost, CompactionCost, Missed, RequestPlace, SourceCost, Trigger};
pub use timeline::ContextHistory;

use crate::advise::{self, Advice};
use crate::claude_code::client::MODELS;
use crate::claude_code::client::settings_file::{LOCAL_FILE, USER_FILE};
use crate::claude_code::transcript::{Period, PriceList, Recordings};
use crate::compare::{Question, Study};
use crate::error::{Error, Result};
use crate::finding::{Finding, Findings, facts};
use crate::progress::Progress;
use crate::scenario::Scenario;
use crate::stats::percentile;
use crate::units::quantity;
use account::Charging;
use tally::Tally;

facts! {
    pub enum ProfileFact {
        #[display("Left out, as the dates cannot place them: {} with no time.", quantity(*requests, "request"))]
        UndatedRequests { requests: usize },
    }
}

pub struct ProfileQuestion {
    pub period: Period,
    /// By default, days or weeks as suits the history.
    pub grouping: Option<Grouping>,
    pub split: Option<Date>,
    pub with_levers: bool,
    /// Whether the sessions are all that the user has. Only those can speak for a setting of every project.
    pub is_whole_history: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    /// What was recorded, subagents included. Sources add up to it, and so do groups.
    pub cost_usd: f64,
    pub subagent_cost_usd: f64,
    /// An estimate for the requests that wrote summaries and were not recorded. It is in no other figure.
    pub unrecorded_summary_usd: f64,
    pub session_count: usize,
    pub requests: usize,
    pub first_day: Option<String>,
    pub last_day: Option<String>,
    pub prices_as_of: String,
    /// Whether the dollars are the client's own, from telemetry.
    #[serde(skip)]
    pub is_billed_as_reported: bool,
    pub cost_usd_by_kind: ByKind,
    /// The costliest first.
    pub sources: Vec<SourceCost>,
    pub cache_misses: Vec<CauseCost>,
    pub compactions: Vec<CompactionCost>,
    pub grouped_by: Grouping,
    pub groups: Vec<Group>,
    pub split: Option<Split>,
    /// The same advice as `audit` and `plan` give. None if it was not asked for.
    pub levers: Option<Vec<Advice>>,
    /// How many projects the sessions are of.
    #[serde(skip)]
    pub projects: usize,
    pub findings: Findings,
    /// The groups of the chart of cost over time, whatever `groups` are.
    #[serde(skip)]
    pub over_time: (Grouping, Vec<Group>),
    #[serde(skip)]
    pub misses: Vec<Missed>,
    /// The context of the costliest session, request by request.
    #[serde(skip)]
    pub timeline: ContextHistory,
}

/// `whole` is the user's scenario, or an empty one, on these recordings.
pub fn profile(
    recordings: &Recordings,
    whole: &Scenario,
    question: &ProfileQuestion,
    progress: &dyn Progress,
) -> Result<Profile> {
    let (prices, period) = (&PriceList::new(&whole.settings), &question.period);
    let charging = Charging { prices, period, usual_startup_tokens: usual_startup_tokens(recordings) };
    let has_teams = recordings.fleet.as_ref().is_some_and(|fleet| fleet.teams.len() > 1);
    let grouping = question.grouping.or(has_teams.then_some(Grouping::Team));
    let mut tally = Tally { grouping, split_date: question.split, ..Tally::default() };
    tally.add_sessions(recordings.transcripts(), &charging);
    tally.add_strays(&recordings.stray_subagents, &charging);
    if let Some(fleet) = &recordings.fleet {
        progress.expect(fleet.session_count() as u64);
        for batch in fleet.batches() {
            let sessions = batch?;
            tally.add_sessions(&sessions, &charging);
            progress.advance(sessions.len() as u64);
        }
    }
    let Some(timeline) = tally.costliest.take() else { return Err(nothing_in_period(recordings, period)) };

    let span = tally.groups.span();
    let grouping = grouping.unwrap_or(Grouping::for_span(span));
    let unit_of_time = if grouping.is_by_time() { grouping } else { Grouping::for_span(span) };
    let split = question.split.map(|date| split::split(&tally.sides, date)).transpose()?;
    let mut findings = recordings.findings_within(prices, |time| period.holds(period.day(time)));
    let projects = crate::units::distinct(recordings.sessions.iter().map(|session| session.project())).len();
    let covers_all_projects = question.is_whole_history && projects > 1;
    let mut levers = question.with_levers.then(Vec::new);
    if question.with_levers && tally.sessions > 0 && !recordings.sessions.is_empty() {
        let mut whole = whole.clone();
        whole.period = period.is_bounded().then(|| period.clone());
        let study = Study::new(&whole, &Question::of_one(&whole, None))?;
        let replayers = study.teams.iter().filter_map(|team| team.first().replayer());
        findings.extend(Findings::from_iter(replayers.flat_map(|replayer| replayer.findings())).distinct());
        let mut advice = advise::advise(&study, advise::Surroundings::default(), progress)?;
        advice.iter_mut().for_each(|advice| advice.direct_to(if covers_all_projects { USER_FILE } else { LOCAL_FILE }));
        levers = Some(advice);
    }
    if tally.undated_requests > 0 {
        findings
            .push(Finding::warning("transcripts", ProfileFact::UndatedRequests { requests: tally.undated_requests }));
    }
    Ok(Profile {
        cost_usd: tally.total.usd.total(),
        subagent_cost_usd: tally.subagent_usd,
        unrecorded_summary_usd: tally.unrecorded_summary_usd,
        session_count: tally.sessions,
        requests: tally.total.requests,
        first_day: span.map(|(first, _)| first.to_string()),
        last_day: span.map(|(_, last)| last.to_string()),
        prices_as_of: MODELS.prices_as_of.clone(),
        is_billed_as_reported: recordings.fleet.is_some() && whole.settings.prices == Default::default(),
        cost_usd_by_kind: tally.total.usd,
        sources: tally.sources(),
        cache_misses: tally.misses_by_cause(),
        grouped_by: grouping,
        groups: tally.groups.groups(grouping),
        over_time: (unit_of_time, tally.groups.groups(unit_of_time)),
        compactions: tally.compactions,
        misses: tally.misses,
        split,
        levers,
        projects,
        findings,
        timeline,
    })
}

/// The median first context of the sessions that begin at their start.
fn usual_startup_tokens(recordings: &Recordings) -> f64 {
    let firsts = recordings.sessions.iter().filter(|session| session.inherited.is_none());
    let firsts = firsts.filter_map(|session| session.turns.first()).filter(|first| first.before.compaction.is_none());
    percentile(&mut firsts.map(|first| first.first_context() as f64).collect::<Vec<_>>(), 50)
}

fn span(days: impl Iterator<Item = Option<Date>>) -> Option<(Date, Date)> {
    days.flatten().map(|day| (day, day)).reduce(|(first, last), (day, _)| (first.min(day), last.max(day)))
}

fn nothing_in_period(recordings: &Recordings, period: &Period) -> Error {
    let days = recordings.sessions.iter().flat_map(|session| period.dated(session)).map(|(_, day)| day);
    Error::new("no request is within these dates").remedy(match span(days) {
        Some((first, last)) => format!("the sessions run from {first} to {last}"),
        None => "these transcripts have no times, so leave out --since and --until".to_owned(),
    })
}
