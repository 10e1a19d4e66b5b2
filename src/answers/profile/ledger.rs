//! Follows one conversation, and charges each request's bill to the sources of its context.

use super::context::{Holdings, Payment};
use super::growth::{self, GrowthPart};
use super::miss::{self, CacheMiss};
use super::source::{Amount, BillSource, EARLIER_SESSION, Kind};
use crate::claude_code::client::{CacheTtl, Prices, Usage};
use crate::claude_code::transcript::{Bill, Compaction, PriceList, Recording, Turn};
use crate::tokens::Generation;

/// The median in public transcripts, for a compaction whose summary is not in the file.
const USUAL_SUMMARY_TOKENS: f64 = 4100.0;

pub struct BillLedger<'a> {
    prices: &'a PriceList,
    context: Holdings<'a>,
    /// The latest request that had usage.
    previous: Option<&'a Turn>,
    /// The cache lifetime of the latest write.
    lifetime: CacheTtl,
    /// Whether a request since the last compaction was in fast mode.
    was_fast: bool,
    /// The startup context to assume for a conversation that does not begin at its start.
    usual_startup_tokens: f64,
}

/// One request. Its charges and its side costs add up to its bill.
pub struct Charged<'a> {
    pub charges: Vec<(BillSource<'a>, Amount)>,
    pub miss: Option<CacheMiss>,
    /// The compaction just before it.
    pub compaction: Option<FullWindow<'a>>,
}

pub struct FullWindow<'a> {
    pub is_manual: bool,
    /// Each source with its tokens, the largest first.
    pub sources: Vec<(BillSource<'a>, f64)>,
    /// An estimate for the request that wrote the summary, which most releases do not record.
    pub summary_usd: f64,
}

impl<'a> BillLedger<'a> {
    pub fn new(recording: &'a Recording, prices: &'a PriceList, usual_startup_tokens: f64) -> Self {
        let (context, lifetime) = (Holdings::default(), recording.cache_ttl());
        let mut ledger = Self { prices, context, previous: None, lifetime, was_fast: false, usual_startup_tokens };
        let is_before_the_first = |copied: &&Turn| recording.started().zip(copied.started).is_none_or(|(a, b)| b <= a);
        if let Some(copied) =
            recording.inherited.as_ref().filter(|copied| copied.usage.input() > 0).filter(is_before_the_first)
        {
            ledger.take_over(copied.last_context() as f64, Kind::Other.named(EARLIER_SESSION));
            ledger.context.cache_up_to((copied.usage.cache_read + copied.usage.cache_write) as f64);
            (ledger.previous, ledger.was_fast) = (Some(copied), copied.surcharges.fast_mode);
        }
        ledger
    }

    pub fn context(&self) -> &Holdings<'a> {
        &self.context
    }

    pub fn enter(&mut self, turn: &'a Turn) -> Charged<'a> {
        let bill = self.prices.bill(turn);
        let mut entry = Charged { charges: Vec::new(), miss: None, compaction: None };
        // A request with no input says nothing of the context, which must not seem to vanish.
        if turn.usage.input() > 0 {
            entry.compaction = self.advance_to(turn);
            self.was_fast &= turn.before.compaction.is_none();
            let payment;
            (payment, entry.miss) = self.price(turn, &bill);
            entry.charges = self.context.share(payment);
            self.context.cache_up_to((turn.usage.cache_read + turn.usage.cache_write) as f64);
            self.lifetime = turn.cache_ttl().unwrap_or(self.lifetime);
            self.was_fast |= turn.surcharges.fast_mode;
            self.previous = Some(turn);
        }

        // Output is counted where the model wrote it, and not again when it joins the context.
        let of_output = entry.charges.iter_mut().filter(|(source, _)| source.kind == Kind::Output);
        of_output.for_each(|(_, own)| own.tokens = 0.0);
        entry.charges.push((Kind::Output.unnamed(), Amount { tokens: turn.usage.output as f64, usd: bill.usd.output }));
        if let Some(miss) = entry.miss {
            entry.charges.push((Kind::Miss.unnamed(), Amount { tokens: miss.tokens, usd: miss.usd }));
        }
        entry
    }

    /// Brings the context to the size that `turn` recorded.
    fn advance_to(&mut self, turn: &'a Turn) -> Option<FullWindow<'a>> {
        let size = turn.first_context() as f64;
        let mut full_window = None;
        match (self.previous, turn.before.compaction) {
            (None, None) => self.start(turn),
            (None, Some(_)) => self.take_over(size, Kind::Compaction.unnamed()),
            (Some(previous), None) => self.step(previous, turn),
            (Some(previous), Some(compaction)) => {
                full_window = Some(self.fill(previous, compaction));
                self.context.remove(f64::INFINITY, |kind| kind != Kind::Startup);
                self.resize(size, Kind::Compaction.unnamed());
            }
        }
        let between_passes = if turn.advisors.is_empty() { Kind::Other } else { Kind::Advisor };
        self.resize(turn.last_context() as f64, between_passes.unnamed());
        full_window
    }

    fn start(&mut self, first: &Turn) {
        let size = first.first_context() as f64;
        let prompt = first.before.prompt_chars.map_or(0.0, |chars| growth::text_tokens(chars, self.generation(first)));
        self.context.add(Kind::Startup.unnamed(), (size - prompt).max(0.0));
        self.context.add(Kind::Prompts.unnamed(), prompt.min(size));
    }

    /// Starts from a context whose past is in another file.
    fn take_over(&mut self, size: f64, past: BillSource<'a>) {
        self.context.add(Kind::Startup.unnamed(), self.usual_startup_tokens.min(size));
        self.resize(size, past);
    }

    fn step(&mut self, previous: &'a Turn, turn: &'a Turn) {
        let (size, generation) = (turn.first_context() as f64, self.generation(turn));
        let mut parts = growth::after(previous, generation);
        parts.extend(growth::before(&turn.before, generation));
        let growth = size - self.context.tokens();
        if growth >= 0.0 {
            growth::fit(&mut parts, growth);
            return self.add(&parts);
        }

        // What shrank is not recorded, so the likeliest sources give first.
        self.add(&parts);
        let excess = self.context.tokens() - size;
        if turn.before.old_results_cleared {
            self.context.remove(excess, |kind| matches!(kind, Kind::Tool | Kind::Server));
        } else if turn.before.new_user_turn {
            self.context.remove(excess, |kind| kind == Kind::Output);
        }
        self.resize(size, Kind::Other.unnamed());
    }

    /// The context that a compaction replaced, with the last results, which no request carried.
    fn fill(&mut self, previous: &'a Turn, compaction: Compaction) -> FullWindow<'a> {
        let generation = self.generation(previous);
        let mut parts = growth::after(previous, generation);
        if let Some(size) = compaction.context_before {
            growth::fit(&mut parts, (f64::from(size) - self.context.tokens()).max(0.0));
        }
        self.add(&parts);
        let mut sources: Vec<(BillSource, f64)> = self.context.sources().collect();
        sources.sort_by(|(_, one), (_, other)| other.total_cmp(one));

        let summary_tokens = match compaction.summary_chars {
            0 => USUAL_SUMMARY_TOKENS,
            chars => growth::text_tokens(chars, generation),
        };
        let (rates, cached) = (self.prices.bill(previous).rates, self.context.cached_tokens());
        let input_usd = cached * rates.cache_read + (self.context.tokens() - cached) * rates.input;
        FullWindow { is_manual: compaction.manual, sources, summary_usd: input_usd + summary_tokens * rates.output }
    }

    /// Growth goes to `source`. A loss comes from the messages, and from the startup only when they are gone.
    fn resize(&mut self, size: f64, source: BillSource<'a>) {
        let growth = size - self.context.tokens();
        if growth >= 0.5 {
            self.context.add(source, growth);
        } else if growth <= -0.5 {
            let left = self.context.remove(-growth, |kind| kind != Kind::Startup);
            self.context.remove(left, |_| true);
        }
    }

    fn add(&mut self, parts: &[GrowthPart<'a>]) {
        parts.iter().for_each(|part| self.context.add(part.source, part.tokens));
    }

    /// Splits what a request paid for input between its cached tokens, its new ones, and any miss.
    fn price(&self, turn: &Turn, bill: &Bill) -> (Payment, Option<CacheMiss>) {
        let input_usd = bill.usd.sum() - bill.usd.output;
        let (cached, size) = (self.context.cached_tokens(), self.context.tokens());
        let Some(previous) = self.previous.filter(|_| cached >= 0.5) else {
            return (Payment { for_cached: 0.0, for_uncached: input_usd }, None);
        };
        let usage = last_pass(turn);
        let front_usd = usd_of_first(cached, &usage, &bill.rates);
        let lost = cached - usage.cache_read as f64;
        let miss = miss::is_miss(lost, cached).then(|| CacheMiss {
            cause: miss::cause(previous, turn, self.lifetime, self.was_fast),
            tokens: lost,
            usd: (front_usd - cached * bill.rates.cache_read).max(0.0),
        });
        let for_uncached = if size > cached { usd_of_first(size, &usage, &bill.rates) - front_usd } else { 0.0 };
        // By subtraction, so that it holds the reads of any earlier passes too.
        let for_cached = input_usd - for_uncached - miss.map_or(0.0, |miss| miss.usd);
        (Payment { for_cached, for_uncached }, miss)
    }

    fn generation(&self, turn: &Turn) -> Generation {
        self.prices.model(&turn.model).generation
    }
}

/// A request's usage is the sum of its passes. Each later pass reads what the earlier ones sent.
fn last_pass(turn: &Turn) -> Usage {
    let reread = turn.usage.input().saturating_sub(turn.last_context());
    Usage { cache_read: turn.usage.cache_read.saturating_sub(reread), ..turn.usage }
}

/// A prompt's front is read, its middle is written, and its end is not cached.
fn usd_of_first(tokens: f64, usage: &Usage, rates: &Prices) -> f64 {
    let read = tokens.min(usage.cache_read as f64);
    let written = (tokens - read).min(usage.cache_write as f64);
    let uncached = (tokens - read - written).min(usage.uncached as f64);
    read * rates.cache_read + written * rates.cache_write + uncached * rates.input
}
