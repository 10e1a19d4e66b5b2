//! The bill by day, week, project, model or session.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;

use super::account::{Account, Spend};
use super::period::week_of;
use super::source::ByKind;
use crate::claude_code::transcript::PriceList;

/// The group of requests that have no time.
const UNDATED: &str = "undated";
/// A longer history is shown by week.
const MOST_DAYS: i32 = 45;

named_enum! {
    pub enum Grouping {
        Day = "day",
        /// Named by its Monday.
        Week = "week",
        Project = "project",
        Model = "model",
        Session = "session",
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub name: String,
    pub cost_usd: f64,
    pub requests: usize,
    pub cost_usd_by_kind: ByKind,
}

impl Grouping {
    /// The unit of time that suits a history with these first and last days.
    pub fn for_span(span: Option<(Date, Date)>) -> Self {
        if span.is_some_and(|(first, last)| (last - first).get_days() > MOST_DAYS) { Self::Week } else { Self::Day }
    }

    pub fn is_by_time(self) -> bool {
        matches!(self, Self::Day | Self::Week)
    }
}

/// Days and weeks are in their order, and other groups have the costliest first.
pub fn groups(accounts: &[Account], grouping: Grouping, prices: &PriceList) -> Vec<Group> {
    let mut spends = BTreeMap::<String, Spend>::new();
    let mut add = |name: String, spend: &Spend| *spends.entry(name).or_default() += spend;
    let name_of = |day: Option<Date>| day.map_or(UNDATED.to_owned(), |day| day.to_string());
    for account in accounts {
        match grouping {
            Grouping::Day => account.days.iter().for_each(|(day, spend)| add(name_of(*day), spend)),
            Grouping::Week => account.days.iter().for_each(|(day, spend)| add(name_of(day.map(week_of)), spend)),
            Grouping::Model => account.models.iter().for_each(|(id, spend)| add(prices.model(id).id.clone(), spend)),
            Grouping::Project => add(account.recording.project(), &account.total()),
            Grouping::Session => add(account.name(), &account.total()),
        }
    }
    let group = |(name, spend): (String, Spend)| Group {
        name,
        cost_usd: spend.usd.total(),
        requests: spend.requests,
        cost_usd_by_kind: spend.usd,
    };
    let mut groups: Vec<Group> = spends.into_iter().map(group).collect();
    if !grouping.is_by_time() {
        groups.sort_by(|one, other| other.cost_usd.total_cmp(&one.cost_usd));
    }
    groups
}
