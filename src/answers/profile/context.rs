//! A recorded context, as the tokens that each source holds in it.

use indexmap::IndexMap;

use super::source::{Amount, BillSource, Kind};

/// Every request visits every source, so further names share their kind's.
const MOST_NAMED_SOURCES: usize = 200;

#[derive(Default)]
pub struct Holdings<'a> {
    holdings: IndexMap<BillSource<'a>, Holding, foldhash::fast::RandomState>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Holding {
    /// An earlier request left these in the cache.
    cached: f64,
    /// These follow all the cached ones.
    uncached: f64,
    /// The tokens that no request has carried yet.
    new: f64,
}

/// What one request paid for the two parts of its context.
#[derive(Debug, Clone, Copy)]
pub struct Payment {
    pub for_cached: f64,
    pub for_uncached: f64,
}

impl Holding {
    fn tokens(&self) -> f64 {
        self.cached + self.uncached
    }
}

impl<'a> Holdings<'a> {
    pub fn tokens(&self) -> f64 {
        self.holdings.values().map(Holding::tokens).sum()
    }

    pub fn cached_tokens(&self) -> f64 {
        self.holdings.values().map(|holding| holding.cached).sum()
    }

    pub fn sources(&self) -> impl Iterator<Item = (BillSource<'a>, f64)> {
        self.holdings.iter().map(|(source, holding)| (*source, holding.tokens())).filter(|(_, tokens)| *tokens > 0.0)
    }

    pub fn add(&mut self, source: BillSource<'a>, tokens: f64) {
        let has_room = self.holdings.len() < MOST_NAMED_SOURCES || self.holdings.contains_key(&source);
        let holding = self.holdings.entry(if has_room { source } else { source.kind.unnamed() }).or_default();
        holding.uncached += tokens;
        holding.new += tokens;
    }

    /// Takes up to `tokens` from the sources of these kinds, from each in proportion. Returns what is left to take.
    pub fn remove(&mut self, tokens: f64, is_taken: impl Fn(Kind) -> bool) -> f64 {
        let held: f64 = self.sources().filter(|(source, _)| is_taken(source.kind)).map(|(_, tokens)| tokens).sum();
        if held <= 0.0 || tokens <= 0.0 {
            return tokens;
        }
        let kept = (1.0 - tokens / held).max(0.0);
        for (_, holding) in self.holdings.iter_mut().filter(|(source, _)| is_taken(source.kind)) {
            holding.cached *= kept;
            holding.uncached *= kept;
            holding.new *= kept;
        }
        (tokens - held).max(0.0)
    }

    /// Notes that the cache now holds this many tokens from the front.
    pub fn cache_up_to(&mut self, tokens: f64) {
        let cached = self.cached_tokens();
        let share = share_of(tokens - cached, self.tokens() - cached).clamp(0.0, 1.0);
        for holding in self.holdings.values_mut() {
            let moved = holding.uncached * share;
            holding.cached += moved;
            holding.uncached -= moved;
        }
    }

    /// Each source's share of a payment, with the tokens that it added since the last one.
    pub fn share(&mut self, payment: Payment) -> Vec<(BillSource<'a>, Amount)> {
        let cached = self.cached_tokens();
        let cached_rate = share_of(payment.for_cached, cached);
        let uncached_rate = share_of(payment.for_uncached, self.tokens() - cached);
        let held = self.holdings.iter_mut().filter(|(_, holding)| holding.tokens() > 0.0);
        held.map(|(source, holding)| {
            let usd = holding.cached * cached_rate + holding.uncached * uncached_rate;
            (*source, Amount { tokens: std::mem::take(&mut holding.new), usd })
        })
        .collect()
    }
}

fn share_of(part: f64, tokens: f64) -> f64 {
    if tokens > 0.0 { part / tokens } else { 0.0 }
}
