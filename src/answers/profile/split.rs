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

/// What the sessions on one side of the date have added so far.
#[derive(Default)]
pub struct SideSums {
    days: foldhash::HashSet<Date>,
    total: Spend,
    /// A session's requests are much alike, so sessions are what is sampled: their requests, dollars and input tokens.
    sessions: Vec<[f64; 3]>,
}

pub fn split([before, after]: &[SideSums; 2], date: Date) -> Result<Split> {
    let empty = |side: &str| error!("--split: no request is {side} {date}").remedy("choose a date inside the history");
    let before = before.side().ok_or_else(|| empty("before"))?;
    let after = after.side().ok_or_else(|| empty("on or after"))?;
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

impl SideSums {
    pub fn add(&mut self, account: &Account, holds: impl Fn(Date) -> bool) {
        let inside = || account.days.iter().filter(|(day, _)| day.is_some_and(&holds));
        self.days.extend(inside().filter_map(|(day, _)| *day));
        let spend = Spend::sum(inside().map(|(_, spend)| spend));
        if spend.requests > 0 {
            self.total += &spend;
            self.sessions.push([spend.requests as f64, spend.usd.total(), spend.input_tokens as f64]);
        }
    }

    fn side(&self) -> Option<Side> {
        (!self.sessions.is_empty()).then(|| Side {
            days: self.days.len(),
            sessions: self.sessions.len(),
            requests: self.total.requests,
            cost_usd: self.total.usd.total(),
            cost_usd_by_kind: self.total.usd,
            cost_usd_per_request: ratio(self.sessions.iter().map(|&[requests, usd, _]| (usd, requests))),
            input_tokens_per_request: ratio(self.sessions.iter().map(|&[requests, _, tokens]| (tokens, requests))),
        })
    }
}
