//! What one session spent within the period, with its subagents.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use indexmap::IndexMap;
use jiff::civil::Date;

use super::ledger::{BillLedger, FullWindow};
use super::miss::CacheMiss;

use super::source::{Amount, BillSource, ByKind, Kind};
use crate::claude_code::transcript::{Name, Period, PriceList, Recording, SideCost, SideKind, Turn};

/// What every session is charged by.
pub struct Charging<'a> {
    pub prices: &'a PriceList,
    pub period: &'a Period,
    pub usual_startup_tokens: f64,
}

pub struct Account<'a> {
    pub recording: &'a Recording,
    pub sources: IndexMap<BillSource<'a>, Amount, foldhash::fast::RandomState>,
    pub days: BTreeMap<Option<Date>, Spend>,
    pub models: BTreeMap<&'a Name, Spend>,
    pub misses: Vec<(Moment, CacheMiss)>,
    pub compactions: Vec<(Moment, FullWindow<'a>)>,
    pub subagent_usd: f64,
    /// The requests without a date, which a bounded period has to leave out.
    pub undated_requests: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Spend {
    pub requests: usize,
    pub input_tokens: u64,
    pub usd: ByKind,
}

/// A request of the main conversation.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Counted from 1.
    pub request: usize,
    pub day: Option<Date>,
}

impl AddAssign<&Self> for Spend {
    fn add_assign(&mut self, other: &Self) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        other.usd.iter().for_each(|(kind, usd)| self.usd.add(kind, usd));
    }
}

impl Spend {
    pub fn sum<'s>(parts: impl IntoIterator<Item = &'s Self>) -> Self {
        let mut sum = Self::default();
        parts.into_iter().for_each(|part| sum += part);
        sum
    }
}

impl<'a> Account<'a> {
    pub fn of_session(session: &'a Recording, charging: &Charging<'a>) -> Self {
        let mut account = Self::new(session);
        account.add_conversation(charging);
        for subagent in &session.subagents {
            account.add_subagent(subagent, session.agent_type_of(subagent), charging);
        }
        account.add_unlisted(charging);
        account.add_side_requests(charging);
        account
    }

    /// The account of a subagent whose session is in none of the files.
    pub fn of_stray(subagent: &'a Recording, charging: &Charging<'a>) -> Self {
        let mut account = Self::new(subagent);
        account.add_subagent(subagent, None, charging);
        account
    }

    pub fn total(&self) -> Spend {
        Spend::sum(self.days.values())
    }

    /// The project's folder and the file's stem, since two projects can have files of one name.
    pub fn name(&self) -> String {
        let stem = self.recording.path.file_stem().unwrap_or_default().to_string_lossy();
        match self.recording.project() {
            project if project.is_empty() => stem.into_owned(),
            project => format!("{project}/{stem}"),
        }
    }

    fn new(recording: &'a Recording) -> Self {
        Self {
            recording,
            sources: IndexMap::default(),
            days: BTreeMap::new(),
            models: BTreeMap::new(),
            misses: Vec::new(),
            compactions: Vec::new(),
            subagent_usd: 0.0,
            undated_requests: 0,
        }
    }

    fn add_conversation(&mut self, charging: &Charging<'a>) {
        let mut ledger = BillLedger::new(self.recording, charging.prices, charging.usual_startup_tokens);
        for (request, (turn, day)) in (1..).zip(charging.period.dated(self.recording)) {
            // Requests before the period still fill the context that those inside it pay for.
            let entry = ledger.enter(turn);
            if self.admits(day, charging.period) {
                let moment = Moment { request, day };
                self.misses.extend(entry.miss.map(|miss| (moment, miss)));
                self.compactions.extend(entry.compaction.map(|full_window| (moment, full_window)));
                self.add_request(turn, day, &entry.charges);
                charging.prices.side_costs(turn).for_each(|cost| self.add_side_cost(cost, day));
            }
        }
    }

    /// A subagent has its own context, all of which is charged to it.
    fn add_subagent(&mut self, subagent: &'a Recording, agent_type: Option<&'a str>, charging: &Charging) {
        let kind = if subagent.is_summary { Kind::Compaction } else { Kind::Subagent };
        let mut last_context = 0;
        for (turn, day) in charging.period.dated(subagent) {
            let context = turn.last_context() + turn.usage.output;
            let tokens = context.saturating_sub(std::mem::replace(&mut last_context, context)) as f64;
            if self.admits(day, charging.period) {
                let usd = charging.prices.bill(turn).total_usd();
                self.subagent_usd += usd;
                self.add_request(turn, day, &[(BillSource { kind, name: agent_type }, Amount { tokens, usd })]);
            }
        }
    }

    fn add_unlisted(&mut self, charging: &Charging) {
        let day = charging.period.day(self.recording.started());
        if charging.period.holds(day) {
            charging.prices.unlisted_costs(self.recording).for_each(|cost| self.add_side_cost(cost, day));
        }
    }

    fn add_side_requests(&mut self, charging: &Charging) {
        for turn in self.recording.side_requests() {
            let day = charging.period.day(turn.started);
            if self.admits(day, charging.period) {
                let amount = Amount {
                    tokens: (turn.usage.uncached + turn.usage.cache_write + turn.usage.output) as f64,
                    usd: charging.prices.bill(turn).total_usd(),
                };
                self.add_request(turn, day, &[(Kind::Other.named("side requests"), amount)]);
            }
        }
    }

    fn add_side_cost(&mut self, cost: SideCost<'a>, day: Option<Date>) {
        let amount = Amount { tokens: cost.tokens as f64, usd: cost.usd.sum() };
        let source = match cost.kind {
            SideKind::Advisor => Kind::Advisor.unnamed(),
            SideKind::DeclinedAttempt => Kind::Other.named("declined attempts"),
            SideKind::WebSearches => Kind::Other.named("web searches"),
            // What a stream's totals hold beyond its lines is mostly the output of its subagents.
            SideKind::Unlisted => Kind::Subagent.unnamed(),
        };
        if source.kind == Kind::Subagent {
            self.subagent_usd += amount.usd;
        }
        self.add(Spend::default(), cost.model, day, &[(source, amount)]);
    }

    fn admits(&mut self, day: Option<Date>, period: &Period) -> bool {
        self.undated_requests += usize::from(day.is_none() && period.is_bounded());
        period.holds(day)
    }

    fn add_request(&mut self, turn: &'a Turn, day: Option<Date>, charges: &[(BillSource<'a>, Amount)]) {
        let request = Spend { requests: 1, input_tokens: turn.usage.input(), ..Spend::default() };
        self.add(request, &turn.model, day, charges);
    }

    fn add(&mut self, mut spend: Spend, model: &'a Name, day: Option<Date>, charges: &[(BillSource<'a>, Amount)]) {
        for (source, amount) in charges {
            *self.sources.entry(*source).or_default() += *amount;
            spend.usd.add(source.kind, amount.usd);
        }
        *self.days.entry(day).or_default() += &spend;
        *self.models.entry(model).or_default() += &spend;
    }
}
