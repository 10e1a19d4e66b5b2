//! The days that a profile covers.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::claude_code::transcript::{Recording, Turn};

/// Both ends are inclusive.
#[derive(Debug, Clone)]
pub struct Period {
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
}

impl Period {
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

    pub fn day(&self, seconds: Option<f64>) -> Option<Date> {
        let time = Timestamp::from_second(seconds?.floor() as i64).ok()?;
        Some(self.zone.to_datetime(time).date())
    }
}

/// The Monday on or before a day.
pub fn week_of(day: Date) -> Date {
    day.saturating_sub(jiff::Span::new().days(day.weekday().to_monday_zero_offset()))
}
