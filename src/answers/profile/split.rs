//! The days before a date against those from it on. The work differs too, so this shows a change and not its cause.

use jiff::civil::Date;
use serde::Serialize;

use super::account::{Account, Spend};
use super::source::ByKind;
use crate::error::{Result, error};
use crate::stats::{Estimate, ratio};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Split {
    /// The first day of `after`.
    pub date: String,
    pub before: Side,
    pub after: Side,
    /// After less before, with its 95% interval. None if a side has only one session.
    pub cost_usd_per_request: Option<Estimate>,
    pub input_tokens_per_request: Option<Estimate>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Side {
    /// The days that have a request.
    pub days: usize,
    pub sessions: usize,
    pub requests: usize,
    pub cost_usd: f64,
    pub cost_usd_by_kind: ByKind,
    pub cost_usd_per_request: Estimate,
    pub input_tokens_per_request: Estimate,
}

pub fn split(accounts: &[Account], date: Date) -> Result<Split> {
    let empty = |side: &str| error!("--split: no request is {side} {date}").remedy("choose a date inside the history");
    let before = side(accounts, |day| day < date).ok_or_else(|| empty("before"))?;
    let after = side(accounts, |day| day >= date).ok_or_else(|| empty("on or after"))?;
    let has_interval = before.sessions > 1 && after.sessions > 1;
    let change = |figure: fn(&Side) -> Estimate| has_interval.then(|| figure(&after).less(figure(&before)));
    Ok(Split {
        date: date.to_string(),
        cost_usd_per_request: change(|side| side.cost_usd_per_request),
        input_tokens_per_request: change(|side| side.input_tokens_per_request),
        before,
        after,
    })
}

/// A session's requests are much alike, so sessions are what is sampled.
fn side(accounts: &[Account], holds: impl Fn(Date) -> bool) -> Option<Side> {
    let mut days = foldhash::HashSet::default();
    let mut sessions = Vec::new();
    for account in accounts {
        let inside = || account.days.iter().filter(|(day, _)| day.is_some_and(&holds));
        days.extend(inside().map(|(day, _)| *day));
        sessions.extend(Some(Spend::sum(inside().map(|(_, spend)| spend))).filter(|spend| spend.requests > 0));
    }
    let per_request =
        |figure: fn(&Spend) -> f64| ratio(sessions.iter().map(|session| (figure(session), session.requests as f64)));
    let total = Spend::sum(&sessions);
    (!sessions.is_empty()).then(|| Side {
        days: days.len(),
        sessions: sessions.len(),
        requests: total.requests,
        cost_usd: total.usd.total(),
        cost_usd_by_kind: total.usd,
        cost_usd_per_request: per_request(|session| session.usd.total()),
        input_tokens_per_request: per_request(|session| session.input_tokens as f64),
    })
}
