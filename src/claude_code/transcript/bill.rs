//! What a recorded request cost. Every command that shows recorded dollars takes them from here.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::names::Name;
use super::recording::{Recording, Turn};
use super::run::ModelUse;
use crate::claude_code::client::tariff::{Surcharges, Terms, WEB_SEARCH_USD};
use crate::claude_code::client::{CacheTtl, Model, Prices, Settings, Tariff, Usage, region};
use crate::finding::Findings;

/// A model of no known family is priced as this one.
const FALLBACK_MODEL: &str = "claude-opus-5-5";

/// List prices, or the user's own in their place.
#[derive(Debug, Default)]
pub struct PriceList {
    /// They give the user's own prices, and the region of the requests that their provider served.
    settings: Settings,
    /// By recorded id. Finding a model takes far longer than a bill.
    models: RwLock<HashMap<Name, PricedModel>>,
}

#[derive(Debug, Clone)]
struct PricedModel {
    model: Arc<Model>,
    /// Of the region that its id names, and of the one that the settings lead to.
    factor_in_id: Option<f64>,
    factor_by_settings: f64,
}

/// One request's dollars.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bill {
    /// For each kind of the request's own tokens.
    pub usd: Prices,
    /// Dollars for one token of each kind. That of a write is the mean over the request's two lifetimes.
    pub rates: Prices,
    /// For all of its [`SideCost`]s.
    pub side_usd: f64,
}

/// Something that is billed beside the requests of a conversation, and that the engine does not send.
#[derive(Debug, Clone, Copy)]
pub struct SideCost<'a> {
    pub kind: SideKind,
    pub model: &'a Name,
    pub tokens: u64,
    pub usd: Prices,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SideKind {
    Advisor,
    DeclinedAttempt,
    WebSearches,
    /// Requests that only a stream's totals show.
    Unlisted,
}

impl Bill {
    pub fn total_usd(&self) -> f64 {
        self.usd.sum() + self.side_usd
    }

    /// The same shares of another sum. With no tokens to share it among, it counts as output.
    fn scaled_to(self, usd: f64) -> Self {
        let mut scaled = Self::default();
        if self.usd.sum() > 0.0 {
            scaled.usd.add(&self.usd, usd / self.usd.sum());
            scaled.rates.add(&self.rates, usd / self.usd.sum());
        } else {
            scaled.usd.output = usd;
        }
        scaled
    }
}

impl PriceList {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.as_read(&mut Findings::default()), ..Self::default() }
    }

    /// At the prices of the request's own model, day, region and speed. A cost that the client reported stands, unless
    /// the user has prices of their own.
    pub fn bill(&self, turn: &Turn) -> Bill {
        let rates_for = |ttl| self.tariff(turn, ttl).rates(turn.last_context());
        let rates = mixed_rates(&turn.usage, turn.cache_write_1h, rates_for);
        let bill = Bill { usd: rates.times(&turn.usage), rates, side_usd: total(self.side_costs(turn)).sum() };
        turn.reported_usd.filter(|_| self.settings.prices == Prices::default()).map_or(bill, |usd| bill.scaled_to(usd))
    }

    /// All that a conversation's own requests cost.
    pub fn conversation_usd(&self, recording: &Recording) -> f64 {
        recording.turns.iter().fold(0.0, |usd, turn| usd + self.bill(turn).total_usd())
    }

    /// All that a session cost, with its subagents.
    pub fn session_usd(&self, session: &Recording) -> f64 {
        self.conversation_usd(session) + self.subagents_usd(session)
    }

    /// All that a session cost beyond its own requests: its subagents, and what only a stream's totals show.
    pub fn subagents_usd(&self, session: &Recording) -> f64 {
        let subagents = session.subagents.iter().map(|subagent| self.conversation_usd(subagent));
        self.unlisted(session).sum() + subagents.sum::<f64>()
    }

    /// What a request's advisors, declined attempts and web searches cost, each at its own model's prices.
    pub fn side_costs<'a>(&self, turn: &'a Turn) -> impl Iterator<Item = SideCost<'a>> {
        let cost = move |kind, used: &'a ModelUse| self.side_cost(kind, used, turn, used.usage.input());
        let advisors = turn.advisors.iter().map(move |used| cost(SideKind::Advisor, used));
        let declined = turn.declined.iter().map(move |used| cost(SideKind::DeclinedAttempt, used));
        let of_calls = turn.calls.iter().map(|call| u64::from(call.web_searches));
        advisors.chain(declined).chain(web_searches(&turn.model, of_calls.sum::<u64>() + u64::from(turn.web_searches)))
    }

    /// The dollars of all the side costs of a conversation's requests.
    pub fn beside(&self, recording: &Recording) -> Prices {
        total(recording.turns.iter().flat_map(|turn| self.side_costs(turn)))
    }

    /// What only a stream's totals show.
    pub fn unlisted_costs<'a>(&self, session: &'a Recording) -> impl Iterator<Item = SideCost<'a>> {
        let unlisted = session.run.iter().flat_map(|run| &run.unlisted);
        unlisted.flat_map(move |used| self.costs_in_totals(session, used))
    }

    /// Totals sum many requests, so no long-context price applies.
    pub(super) fn costs_in_totals<'a>(
        &self,
        session: &Recording,
        used: &'a ModelUse,
    ) -> impl Iterator<Item = SideCost<'a>> + use<'a> {
        let tokens = self.side_cost(SideKind::Unlisted, used, session.turns.first().unwrap_or(&Turn::default()), 0);
        std::iter::once(tokens).chain(web_searches(&used.model, used.web_searches))
    }

    /// All that is in none of a session's conversations: what only a stream's totals show, and side requests.
    pub fn unlisted(&self, session: &Recording) -> Prices {
        let mut usd = total(self.unlisted_costs(session));
        session.side_requests().iter().for_each(|turn| usd.add(&self.bill(turn).usd, 1.0));
        usd
    }

    /// The prices that a request had, if it wrote with this lifetime.
    pub fn tariff(&self, turn: &Turn, ttl: CacheTtl) -> Tariff {
        self.tariff_of(&turn.model, ttl, turn, turn.surcharges)
    }

    pub fn model(&self, id: &Name) -> Arc<Model> {
        self.priced(id).model
    }

    /// Whether a request that a cloud served has list prices only because nothing gives its region.
    pub(super) fn lacks_region(&self, turn: &Turn) -> bool {
        let priced = self.priced(&turn.model);
        let is_given = priced.factor_in_id.is_some() || self.is_of_own_provider(turn);
        !is_given && region::has_regional_prices(&priced.model) && self.settings.prices.input.is_none()
    }

    /// On the day and in the region of `turn`. Of these, only an attempt at that same request has its speed.
    fn side_cost<'a>(&self, kind: SideKind, used: &'a ModelUse, turn: &Turn, context: u64) -> SideCost<'a> {
        let fast_mode = turn.surcharges.fast_mode && kind == SideKind::DeclinedAttempt;
        let surcharges = Surcharges { fast_mode, ..turn.surcharges };
        let rates_for = |ttl| self.tariff_of(&used.model, ttl, turn, surcharges).rates(context);
        let usd = mixed_rates(&used.usage, used.cache_write_1h, rates_for).times(&used.usage);
        SideCost { kind, model: &used.model, tokens: used.tokens(), usd }
    }

    fn tariff_of(&self, id: &Name, ttl: CacheTtl, turn: &Turn, surcharges: Surcharges) -> Tariff {
        let PricedModel { model, factor_in_id, factor_by_settings } = self.priced(id);
        let regional = factor_in_id.or(self.is_of_own_provider(turn).then_some(factor_by_settings)).unwrap_or(1.0);
        let terms = Terms { sent_at: turn.started, factor: regional * surcharges.factor(&model) };
        Tariff::new(&model, ttl, self.settings.prices, Some(terms))
    }

    fn is_of_own_provider(&self, turn: &Turn) -> bool {
        turn.cloud.is_some_and(|cloud| cloud == self.settings.provider())
    }

    fn priced(&self, id: &Name) -> PricedModel {
        if let Some(known) = self.models.read().unwrap_or_else(PoisonError::into_inner).get(id) {
            return known.clone();
        }
        let model = Model::find(id, FALLBACK_MODEL);
        let found = PricedModel {
            factor_in_id: region::factor_in_id(id, &model),
            factor_by_settings: self.settings.recorded_regional_factor(id, &model),
            model: Arc::new(model),
        };
        self.models.write().unwrap_or_else(PoisonError::into_inner).insert(id.clone(), found.clone());
        found
    }
}

/// They have no kind of token, and count as input, which their results become.
fn web_searches(model: &Name, searches: u64) -> Option<SideCost<'_>> {
    let usd = Prices { input: searches as f64 * WEB_SEARCH_USD, ..Prices::default() };
    (searches > 0).then_some(SideCost { kind: SideKind::WebSearches, model, tokens: 0, usd })
}

fn total<'a>(costs: impl Iterator<Item = SideCost<'a>>) -> Prices {
    let mut usd = Prices::default();
    costs.for_each(|cost| usd.add(&cost.usd, 1.0));
    usd
}

/// The rates of a request that wrote part of its tokens for an hour, and the rest for five minutes.
fn mixed_rates(usage: &Usage, written_for_an_hour: u64, rates_for: impl Fn(CacheTtl) -> Prices) -> Prices {
    if written_for_an_hour == 0 {
        return rates_for(CacheTtl::FiveMinutes);
    }
    let mut rates = rates_for(CacheTtl::OneHour);
    if written_for_an_hour < usage.cache_write {
        let short_share = 1.0 - written_for_an_hour as f64 / usage.cache_write as f64;
        rates.cache_write += short_share * (rates_for(CacheTtl::FiveMinutes).cache_write - rates.cache_write);
    }
    rates
}
