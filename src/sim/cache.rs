//! The prompt cache, which holds a prefix of the context until it expires.

use crate::client::tariff::{Tariff, Usage};

#[derive(Debug, Clone, Copy, Default)]
pub struct Cache {
    tokens: u64,
    expires_at: f64,
}

impl Cache {
    pub fn holding(tokens: u64) -> Self {
        Self { tokens, expires_at: f64::INFINITY }
    }

    /// The context has changed beyond this many tokens.
    pub fn keep(&mut self, tokens: u64) {
        self.tokens = self.tokens.min(tokens);
    }

    /// A request reads what is cached and unexpired, writes the rest, and renews the lifetime.
    #[inline]
    pub fn serve(&mut self, context: u64, output: u64, now: f64, tariff: &Tariff) -> Usage {
        if context < tariff.min_cacheable {
            return Usage { uncached: context, output, ..Usage::default() };
        }
        let usable = now <= self.expires_at && self.tokens >= tariff.min_cacheable;
        let cache_read = if usable { self.tokens.min(context) } else { 0 };
        *self = Self { tokens: context, expires_at: now + tariff.ttl.seconds() };
        Usage { uncached: 0, cache_read, cache_write: context - cache_read, output }
    }
}
