//! One request: what it reads from the cache, what it costs and how long it takes.

use super::Engine;
use super::ask::Ask;
use crate::claude_code::client::{Tariff, Usage};
use crate::sim::cache::EarlierSessions;
use crate::sim::{RequestKind, Sent};
use crate::workload::session::Start;

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    #[inline(always)]
    pub(super) fn send(&mut self, ask: Ask) {
        if self.active.has_new_front {
            self.warm_cache();
        }
        let active = &mut self.active;
        let input = active.context.tokens() - ask.left_out;

        let cached = self.cache.find(&active.context, active.sender.model, self.clock).min(input);
        let lost = active.risk.take_expected_loss(cached.saturating_sub(active.context.front_tokens()));
        let shared_output = std::mem::take(&mut active.unbilled_search_output);
        let usage = split(input, cached - lost, ask.output + shared_output, &active.tariff);

        let rates = active.tariff.rates(input);
        let bill = rates.times(&usage);
        let sent = Sent {
            kind: ask.kind,
            usage,
            usd: bill.sum(),
            seconds: active.tariff.seconds(&usage),
            rediscovery: ask.rediscovery,
            continuation: ask.continuation,
            agent: active.sender.agent,
        };
        self.clock += sent.seconds;
        self.ledger.attribute(&sent, &active.context, &rates, shared_output);
        self.ledger.record(&sent, &bill, active.mcp_tools());

        // The lifetime runs from the end of the reply. In public transcripts, 13 of the 16 requests that came
        // too late counting from its start, but not from its end, still found their prefix.
        let expires_at = self.clock + active.tariff.ttl.seconds();
        self.cache.store(active.sender, active.context.whole().cut_to(input), expires_at);
        if ask.kind != RequestKind::Compaction {
            active.sent += 1;
            active.context.begin_step();
        }
    }

    /// Puts into the cache what earlier sessions have left there.
    #[cold]
    fn warm_cache(&mut self) {
        self.active.has_new_front = false;
        let found = if self.ledger.summary.requests == 0 { self.start() } else { self.active.context.front_tokens() };
        let active = &self.active;
        let lifetime = active.tariff.ttl.seconds();
        let is_alive = |earlier: EarlierSessions| earlier.idle_seconds.max(self.clock - earlier.since) <= lifetime;
        if self.earlier_sessions.is_some_and(is_alive) {
            self.cache.store(active.sender, active.context.whole().cut_to(found), self.clock);
        }
    }

    /// Notes what came before the session. Returns how much of its first request that can have left cached.
    fn start(&mut self) -> u64 {
        let active = &mut self.active;
        active.risk.waive();
        let Start::After { idle_seconds, beyond_front } = active.rules.start else { return 0 };
        self.earlier_sessions = Some(EarlierSessions { idle_seconds: idle_seconds.into(), since: self.clock });
        let found = active.context.front_tokens().saturating_add_signed(beyond_front.into());
        active.context.end_front_at(found);
        found
    }
}

/// A request reads what is cached and writes the rest. The API caches nothing that is shorter than its minimum.
#[inline]
fn split(input: u64, cached: u64, output: u32, tariff: &Tariff) -> Usage {
    let output = output.into();
    if input < tariff.min_cacheable {
        return Usage { uncached: input, output, ..Usage::default() };
    }
    let cache_read = if cached < tariff.min_cacheable { 0 } else { cached };
    Usage { uncached: 0, cache_read, cache_write: input - cache_read, output }
}
