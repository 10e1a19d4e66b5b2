//! The days that a question about recorded sessions covers.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::bill::PriceList;
use super::recording::{Recording, Turn};

/// Both ends are inclusive.
#[derive(Debug, Clone)]
pub struct Period {
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
}

impl Period {
    /// Every day, in this machine's time zone.
    pub fn local() -> Self {
        Self { since: None, until: None, zone: TimeZone::system() }
    }

    pub fn is_bounded(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    /// A request with no date is in no bounded period.
    pub fn holds(&self, day: Option<Date>) -> bool {
        let is_inside =
            |day| self.since.is_none_or(|since| since <= day) && self.until.is_none_or(|until| day <= until);
        day.map_or(!self.is_bounded(), is_inside)
    }

    /// Each request with its day. One that has no time is put with the one before it.
    pub fn dated<'a>(&self, recording: &'a Recording) -> impl Iterator<Item = (&'a Turn, Option<Date>)> {
        recording.turns.iter().scan(recording.started(), |time, turn| {
            *time = turn.started.or(*time);
            Some((turn, self.day(*time)))
        })
    }

    /// The share of a session's cost that falls within it.
    pub fn share_of(&self, session: &Recording, prices: &PriceList) -> f64 {
        let turns = session.conversations().flat_map(|conversation| self.dated(conversation));
        let side_requests = session.side_requests().iter().map(|turn| (turn, self.day(turn.started)));
        let within = turns.chain(side_requests).filter(|(_, day)| self.holds(*day));
        let unlisted = prices.unlisted_costs(session).filter(|_| self.holds(self.day(session.started())));
        let usd: f64 =
            within.map(|(turn, _)| prices.bill(turn).total_usd()).chain(unlisted.map(|cost| cost.usd.sum())).sum();
        let whole_usd = prices.session_usd(session);
        if whole_usd > 0.0 { usd / whole_usd } else { 0.0 }
    }

    pub fn day(&self, seconds: Option<f64>) -> Option<Date> {
        let time = Timestamp::from_second(seconds?.floor() as i64).ok()?;
        Some(self.zone.to_datetime(time).date())
    }
}
