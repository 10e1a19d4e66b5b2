//! Where did the money go, and what would have saved some of it?
//!
//! `growth` sizes what joins a `context`, and a `ledger` charges each request's bill to what the context holds. An
//! `account` sums one session's charges, and this module sums the accounts.

mod account;
mod context;
mod groups;
mod growth;
mod ledger;
mod miss;
mod period;
mod source;
mod split;
mod timeline;

use indexmap::IndexMap;
use jiff::civil::Date;
use rayon::prelude::*;
use serde::Serialize;

pub use groups::{Group, Grouping};
pub use miss::MissCause;
pub use period::Period;
pub use source::{ByKind, Kind};
pub use split::{Side, Split};
pub use timeline::ContextHistory;

use crate::advise::{self, Advice};
use crate::claude_code::client::MODELS;
use crate::claude_code::transcript::{PriceList, Recordings};
use crate::compare::{Question, Study};
use crate::error::{Error, Result};
use crate::finding::{Finding, Findings, facts};
use crate::progress::Progress;
use crate::scenario::Scenario;
use crate::stats::percentile;
use crate::units::quantity;
use account::{Account, Charging, Spend};
use source::{Amount, BillSource};

/// How many of a full window's sources are kept.
const SOURCES_OF_A_COMPACTION: usize = 3;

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

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceCost {
    pub kind: Kind,
    pub name: Option<String>,
    /// Each counted once, however often it was read.
    pub tokens: u64,
    pub cost_usd: f64,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CauseCost {
    pub cause: MissCause,
    pub count: usize,
    pub tokens: u64,
    pub cost_usd: f64,
}

/// Where to find a request.
#[derive(Debug, Clone, Serialize)]
pub struct RequestPlace {
    pub session: String,
    /// Counted from 1.
    pub request: usize,
    pub day: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Missed {
    pub place: RequestPlace,
    pub cause: MissCause,
    pub tokens: u64,
    pub cost_usd: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Auto,
    Manual,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionCost {
    /// The place of the request that followed the compaction.
    #[serde(flatten)]
    pub place: RequestPlace,
    pub trigger: Trigger,
    pub context_tokens: u64,
    /// The name of the first of `sources`, or its kind if it has none.
    pub largest: String,
    pub sources: Vec<Held>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Held {
    pub kind: Kind,
    pub name: Option<String>,
    pub tokens: u64,
}

/// `whole` is the user's scenario, or an empty one, on these recordings.
pub fn profile(
    recordings: &Recordings,
    whole: &Scenario,
    question: &ProfileQuestion,
    progress: &dyn Progress,
) -> Result<Profile> {
    let prices = &PriceList::new(&whole.settings);
    let charging =
        Charging { prices, period: &question.period, usual_startup_tokens: usual_startup_tokens(recordings) };
    let mut accounts: Vec<Account> =
        recordings.sessions.par_iter().map(|session| Account::of_session(session, &charging)).collect();
    let shares: Vec<f64> = accounts.iter().map(|account| share_in_period(account, &charging)).collect();
    let session_count = accounts.iter().filter(|account| !account.days.is_empty()).count();
    accounts.extend(recordings.stray_subagents.iter().map(|subagent| Account::of_stray(subagent, &charging)));
    let undated_requests = accounts.iter().map(|account| account.undated_requests).sum();
    accounts.retain(|account| !account.days.is_empty());

    let totals: Vec<Spend> = accounts.iter().map(Account::total).collect();
    let by_cost =
        |one: &(&Account, &Spend), other: &(&Account, &Spend)| one.1.usd.total().total_cmp(&other.1.usd.total());
    let Some((costliest, _)) = accounts.iter().zip(&totals).max_by(by_cost) else {
        return Err(nothing_in_period(recordings, &question.period));
    };
    let total = Spend::sum(&totals);
    let span = span(accounts.iter().flat_map(|account| account.days.keys().copied()));
    let grouping = question.grouping.unwrap_or(Grouping::for_span(span));
    let unit_of_time = if grouping.is_by_time() { grouping } else { Grouping::for_span(span) };
    let misses = misses(&accounts);

    let split = question.split.map(|date| split::split(&accounts, date)).transpose()?;
    let mut findings = recordings.findings_within(prices, |time| question.period.holds(question.period.day(time)));
    let mut levers = question.with_levers.then(Vec::new);
    if question.with_levers && shares.iter().any(|share| *share > 0.0) {
        let mut whole = whole.clone();
        whole.session_shares = Some(shares.into());
        let study = Study::new(&whole, &Question::of_one(&whole, None))?;
        findings.extend(study.teams[0].first().replayer().iter().flat_map(|replayer| replayer.findings()));
        levers = Some(advise::advise(&study, progress)?);
    }
    if undated_requests > 0 {
        findings.push(Finding::warning("transcripts", ProfileFact::UndatedRequests { requests: undated_requests }));
    }
    Ok(Profile {
        cost_usd: total.usd.total(),
        subagent_cost_usd: accounts.iter().fold(0.0, |usd, account| usd + account.subagent_usd),
        unrecorded_summary_usd: accounts.iter().fold(0.0, |usd, account| usd + unrecorded_summary_usd(account)),
        session_count,
        requests: total.requests,
        first_day: span.map(|(first, _)| first.to_string()),
        last_day: span.map(|(_, last)| last.to_string()),
        prices_as_of: MODELS.prices_as_of.clone(),
        cost_usd_by_kind: total.usd,
        sources: sources(&accounts),
        cache_misses: by_cause(&misses),
        compactions: accounts.iter().flat_map(compactions).collect(),
        grouped_by: grouping,
        groups: groups::groups(&accounts, grouping, prices),
        split,
        levers,
        findings,
        over_time: (unit_of_time, groups::groups(&accounts, unit_of_time, prices)),
        misses,
        timeline: timeline::timeline(costliest, &charging),
    })
}

/// A session is replayed whole, so its saving counts by the share of its cost that the period holds.
fn share_in_period(account: &Account, charging: &Charging) -> f64 {
    if !charging.period.is_bounded() {
        return 1.0;
    }
    let whole_usd = charging.prices.session_usd(account.recording);
    if whole_usd > 0.0 { account.total().usd.total() / whole_usd } else { 0.0 }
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
        Some((first, last)) => format!("the transcripts run from {first} to {last}"),
        None => "these transcripts have no times, so leave out --since and --until".to_owned(),
    })
}

fn unrecorded_summary_usd(account: &Account) -> f64 {
    let recorded = account.recording.subagents.iter().filter(|subagent| subagent.is_summary).count();
    account.compactions.iter().skip(recorded).map(|(_, full_window)| full_window.summary_usd).sum()
}

fn sources(accounts: &[Account]) -> Vec<SourceCost> {
    let mut amounts = IndexMap::<BillSource, Amount>::new();
    for (source, amount) in accounts.iter().flat_map(|account| &account.sources) {
        *amounts.entry(*source).or_default() += *amount;
    }
    amounts.retain(|_, amount| amount.usd > 0.0);
    amounts.sort_by(|_, one, _, other| other.usd.total_cmp(&one.usd));
    let row = |(source, amount): (BillSource, Amount)| SourceCost {
        kind: source.kind,
        name: source.name.map(str::to_owned),
        tokens: amount.tokens.round() as u64,
        cost_usd: amount.usd,
    };
    amounts.into_iter().map(row).collect()
}

fn place(account: &Account, moment: account::Moment) -> RequestPlace {
    RequestPlace { session: account.name(), request: moment.request, day: moment.day.map(|day| day.to_string()) }
}

fn misses(accounts: &[Account]) -> Vec<Missed> {
    let mut misses = Vec::new();
    for account in accounts {
        misses.extend(account.misses.iter().map(|(moment, miss)| Missed {
            place: place(account, *moment),
            cause: miss.cause,
            tokens: miss.tokens.round() as u64,
            cost_usd: miss.usd,
        }));
    }
    misses
}

fn by_cause(misses: &[Missed]) -> Vec<CauseCost> {
    let mut causes = IndexMap::new();
    for &Missed { cause, tokens, cost_usd, .. } in misses {
        let sum = causes.entry(cause).or_insert(CauseCost { cause, count: 0, tokens: 0, cost_usd: 0.0 });
        sum.count += 1;
        sum.tokens += tokens;
        sum.cost_usd += cost_usd;
    }
    causes.sort_by(|_, one, _, other| other.cost_usd.total_cmp(&one.cost_usd));
    causes.into_values().collect()
}

fn compactions(account: &Account) -> Vec<CompactionCost> {
    let held = |&(source, tokens): &(BillSource, f64)| Held {
        kind: source.kind,
        name: source.name.map(str::to_owned),
        tokens: tokens.round() as u64,
    };
    let mut compactions = Vec::new();
    for (moment, full_window) in &account.compactions {
        let largest = full_window.sources.first().map_or(Kind::Other.unnamed(), |(source, _)| *source);
        compactions.push(CompactionCost {
            place: place(account, *moment),
            trigger: if full_window.is_manual { Trigger::Manual } else { Trigger::Auto },
            context_tokens: full_window.sources.iter().map(|(_, tokens)| tokens).sum::<f64>().round() as u64,
            largest: largest.name.unwrap_or(largest.kind.name()).to_owned(),
            sources: full_window.sources.iter().take(SOURCES_OF_A_COMPACTION).map(held).collect(),
        });
    }
    compactions
}
