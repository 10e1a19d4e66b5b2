//! Adds a session's requests up.

use super::context::Context;
use super::source::{BySource, CostSource};
use super::{Outcome, RequestKind, Sent, Summary, TOOL_MARKS};
use crate::claude_code::client::Prices;

pub struct Ledger<'o, F> {
    pub summary: Summary,
    usd_by_source: BySource<f64>,
    observe: &'o mut F,
}

impl<'o, F: FnMut(&Sent)> Ledger<'o, F> {
    pub fn new(observe: &'o mut F) -> Self {
        Self { summary: Summary::default(), usd_by_source: BySource::default(), observe }
    }

    /// `bill` is the request's dollars for each kind of token, and `mcp_tools` the definitions that it carried.
    #[inline(always)]
    pub fn record(&mut self, sent: &Sent, bill: &Prices, mcp_tools: u64) {
        let summary = &mut self.summary;
        summary.seconds += sent.seconds;
        summary.usd.add(bill, 1.0);
        summary.input_tokens += sent.usage.input();
        summary.output_tokens += sent.usage.output;
        if !sent.continuation {
            summary.requests += 1;
            for (count, mark) in summary.over_marks.iter_mut().zip(TOOL_MARKS) {
                *count += u32::from(mcp_tools > mark);
            }
        }
        if sent.agent.is_none() {
            summary.peak_context = summary.peak_context.max(sent.usage.input().try_into().unwrap_or(u32::MAX));
        }
        summary.compactions += u32::from(sent.kind == RequestKind::Compaction);
        summary.searches += u32::from(sent.kind == RequestKind::Search);
        summary.rediscoveries += u32::from(sent.rediscovery);
        (self.observe)(sent);
    }

    /// A token is charged for its first write and for every later read. Any further write is a miss. A request
    /// that only searches or summarises would not be sent otherwise, so all of it is charged to that.
    /// `search_output` is the part of its output that a search took without a request of its own.
    #[inline(always)]
    pub fn attribute(&mut self, sent: &Sent, context: &Context, rates: &Prices, search_output: u32) {
        let usd = &mut self.usd_by_source;
        match sent.kind {
            RequestKind::Compaction => return usd[CostSource::Compactions] += sent.usd,
            RequestKind::Search => {
                usd[CostSource::Searches] += rates.output * real(sent.usage.output);
                usd[CostSource::Searches] += rates.cache_read * real(sent.usage.input());
            }
            RequestKind::Call | RequestKind::Reply => {
                usd[CostSource::Searches] += rates.output * f64::from(search_output);
                usd[CostSource::Output] += rates.output * real(sent.usage.output - u64::from(search_output));
                for source in CostSource::ALL {
                    usd[source] += rates.cache_read * context.by_source()[source];
                }
            }
        }

        let rate = if sent.usage.uncached > 0 { rates.input } else { rates.cache_write };
        let beyond_a_read = rate - rates.cache_read;
        let mut unread = sent.usage.input() - sent.usage.cache_read;
        for (source, tokens) in context.unsent() {
            let written = tokens.min(unread);
            usd[source] += beyond_a_read * real(written);
            unread -= written;
        }
        usd[CostSource::Misses] += beyond_a_read * real(unread);
    }

    pub fn close(self, outcome: Outcome) -> Summary {
        let usd_by_source = BySource::from_fn(|source| self.usd_by_source[source] as f32);
        Summary { outcome, usd_by_source, ..self.summary }
    }
}

/// x86 converts a signed integer in one instruction, and an unsigned one in several.
#[inline]
fn real(tokens: u64) -> f64 {
    tokens.cast_signed() as f64
}
