//! What a request costs in dollars and seconds, and how long its prompt stays cached.

use super::env::Env;
use super::models::{Latency, ListPrices, MODELS, Model};

/// Measured on public transcripts. Cached input adds nothing measurable.
const SECONDS_PER_UNCACHED_TOKEN: f64 = 3.26 / 100_000.0;

named_enum! {
    #[derive(Default)]
    pub enum CacheTtl {
        /// Five minutes, as on API keys, usage credits and cloud providers.
        #[default]
        FiveMinutes = "5m",
        /// One hour, as on a subscription within its limits.
        OneHour = "1h",
    }
}

/// A figure for each kind of token: a price in USD per million, or the dollars spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prices<T = f64> {
    pub input: T,
    pub output: T,
    pub cache_write: T,
    pub cache_read: T,
}

/// One request's tokens, by how each is billed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub uncached: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tariff {
    pub ttl: CacheTtl,
    pub prices: Prices,
    /// Above this input size, these prices apply to the whole request.
    long_context: (u64, Prices),
    /// A shorter prompt is not cached.
    pub min_cacheable: u64,
    latency: Latency,
}

impl CacheTtl {
    pub fn seconds(self) -> f64 {
        match self {
            Self::FiveMinutes => 300.0,
            Self::OneHour => 3600.0,
        }
    }

    pub fn under(self, env: &Env) -> Self {
        match self {
            _ if env.is_on("FORCE_PROMPT_CACHING_5M") => Self::FiveMinutes,
            _ if env.is_on("ENABLE_PROMPT_CACHING_1H") => Self::OneHour,
            asked => asked,
        }
    }
}

impl Prices {
    pub fn sum(&self) -> f64 {
        self.input + self.output + self.cache_write + self.cache_read
    }

    pub fn add(&mut self, other: &Self, times: f64) {
        self.input += other.input * times;
        self.output += other.output * times;
        self.cache_write += other.cache_write * times;
        self.cache_read += other.cache_read * times;
    }
}

impl Usage {
    pub fn input(&self) -> u64 {
        self.uncached + self.cache_write + self.cache_read
    }
}

impl Tariff {
    /// `date` is an ISO date or timestamp, for a past request. A price of the user's own replaces the
    /// list price at every prompt size.
    pub fn new(model: &Model, ttl: CacheTtl, own: Prices<Option<f64>>, date: Option<&str>) -> Self {
        let resolve = |list: &ListPrices| Prices {
            input: own.input.unwrap_or(list.input),
            output: own.output.unwrap_or(list.output),
            cache_write: own.cache_write.unwrap_or(if ttl == CacheTtl::OneHour {
                list.cache_write_1h
            } else {
                list.cache_write_5m
            }),
            cache_read: own.cache_read.unwrap_or(list.cache_read),
        };
        let in_force = |until: &str| date.is_some_and(|date| date < until);
        let tier = model.long_context.as_ref().filter(|tier| tier.until.as_deref().is_none_or(in_force));
        let prices = resolve(&model.prices);
        Self {
            ttl,
            prices,
            long_context: tier.map_or((u64::MAX, prices), |tier| (tier.above.into(), resolve(&tier.prices))),
            min_cacheable: model.min_cacheable.into(),
            latency: model.latency.unwrap_or(MODELS.latency),
        }
    }

    /// The dollars that each kind of token costs.
    #[inline]
    pub fn bill(&self, usage: &Usage) -> Prices {
        let prices = if usage.input() > self.long_context.0 { &self.long_context.1 } else { &self.prices };
        let usd = |tokens: u64, per_million: f64| real(tokens) * per_million * 1e-6;
        Prices {
            input: usd(usage.uncached, prices.input),
            output: usd(usage.output, prices.output),
            cache_write: usd(usage.cache_write, prices.cache_write),
            cache_read: usd(usage.cache_read, prices.cache_read),
        }
    }

    pub fn usd(&self, usage: &Usage) -> f64 {
        self.bill(usage).sum()
    }

    #[inline]
    pub fn seconds(&self, usage: &Usage) -> f64 {
        let Latency { base, per_output_token, mean_over_fit } = self.latency;
        (base + per_output_token * real(usage.output)) * mean_over_fit
            + real(usage.uncached + usage.cache_write) * SECONDS_PER_UNCACHED_TOKEN
    }
}

/// x86 converts a signed integer in one instruction, and an unsigned one in several.
#[inline]
fn real(tokens: u64) -> f64 {
    tokens.cast_signed() as f64
}
