//! What a recorded request cost. Every command that shows recorded dollars takes them from here.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::names::Name;
use super::recording::{Recording, Turn};
use super::run::ModelUse;
use crate::claude_code::client::tariff::{Surcharges, Terms, regional_factor};
use crate::claude_code::client::{CacheTtl, Model, Prices, Tariff, Usage};

/// A model of no known family is priced as this one.
const FALLBACK_MODEL: &str = "claude-opus-5-5";

/// List prices, or the user's own in their place.
#[derive(Debug, Default)]
pub struct PriceList {
    own: Prices<Option<f64>>,
    /// By recorded id, with the factor of its region. Finding a model takes far longer than a bill.
    models: RwLock<HashMap<Name, (Arc<Model>, f64)>>,
}

/// One request's dollars.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bill {
    /// For each kind of the request's own tokens.
    pub usd: Prices,
    /// Dollars for one token of each kind. That of a write is the mean over the request's two lifetimes.
    pub rates: Prices,
    /// For the advisors that it consulted, at their own models' prices.
    pub advisors_usd: f64,
}

impl Bill {
    pub fn total_usd(&self) -> f64 {
        self.usd.sum() + self.advisors_usd
    }
}

impl PriceList {
    pub fn new(own: Prices<Option<f64>>) -> Self {
        Self { own, ..Self::default() }
    }

    /// At the prices of the request's own model, day, region and speed.
    pub fn bill(&self, turn: &Turn) -> Bill {
        let rates_for = |ttl| self.tariff(turn, ttl).rates(turn.last_context());
        let rates = mixed_rates(&turn.usage, turn.cache_write_1h, rates_for);
        let advisors_usd = turn.advisors.iter().fold(0.0, |usd, advisor| usd + self.usd_beside(turn, advisor).sum());
        Bill { usd: rates.times(&turn.usage), rates, advisors_usd }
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
        self.unlisted_usd(session) + subagents.sum::<f64>()
    }

    pub fn unlisted_usd(&self, session: &Recording) -> f64 {
        self.unlisted(session).sum()
    }

    /// The dollars that only a stream's totals show. They sum many requests, so no long-context price applies.
    pub fn unlisted(&self, session: &Recording) -> Prices {
        let mut usd = Prices::default();
        for used in session.run.iter().flat_map(|run| &run.unlisted) {
            let tariff = self.tariff_of(&used.model, CacheTtl::FiveMinutes, None, Surcharges::default());
            usd.add(&tariff.rates(0).times(&used.usage), 1.0);
        }
        usd
    }

    /// The dollars of the advisors that a conversation consulted.
    pub fn advisors(&self, recording: &Recording) -> Prices {
        let mut usd = Prices::default();
        for turn in &recording.turns {
            turn.advisors.iter().for_each(|advisor| usd.add(&self.usd_beside(turn, advisor), 1.0));
        }
        usd
    }

    /// The prices that a request had, if it wrote with this lifetime.
    pub fn tariff(&self, turn: &Turn, ttl: CacheTtl) -> Tariff {
        self.tariff_of(&turn.model, ttl, turn.started, turn.surcharges)
    }

    pub fn model(&self, id: &Name) -> Arc<Model> {
        self.model_and_region(id).0
    }

    fn usd_beside(&self, turn: &Turn, advisor: &ModelUse) -> Prices {
        let surcharges = Surcharges { fast_mode: false, ..turn.surcharges };
        let rates_for =
            |ttl| self.tariff_of(&advisor.model, ttl, turn.started, surcharges).rates(advisor.usage.input());
        mixed_rates(&advisor.usage, advisor.cache_write_1h, rates_for).times(&advisor.usage)
    }

    fn tariff_of(&self, id: &Name, ttl: CacheTtl, sent_at: Option<f64>, surcharges: Surcharges) -> Tariff {
        let (model, regional_factor) = self.model_and_region(id);
        let terms = Terms { sent_at, factor: regional_factor * surcharges.factor(&model) };
        Tariff::new(&model, ttl, self.own, Some(terms))
    }

    fn model_and_region(&self, id: &Name) -> (Arc<Model>, f64) {
        if let Some(known) = self.models.read().unwrap_or_else(PoisonError::into_inner).get(id) {
            return known.clone();
        }
        let model = Model::find(id, FALLBACK_MODEL);
        let factor = regional_factor(id, &model);
        let found = (Arc::new(model), factor);
        self.models.write().unwrap_or_else(PoisonError::into_inner).insert(id.clone(), found.clone());
        found
    }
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
