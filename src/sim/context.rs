//! What a conversation sends with each request: an ordered list of segments, each with its source.

use super::source::{BySource, CostSource};

#[derive(Debug, Clone, Copy)]
struct Segment {
    source: CostSource,
    tokens: u64,
}

/// The startup context, in the order in which it is sent.
#[derive(Debug, Clone, Copy)]
pub struct StartupSegments {
    /// The tools, the system prompt and memory.
    pub front: Shares,
    /// What the client puts into the first message.
    pub opening: Shares,
}

/// A part of the startup context, split by whose it is.
#[derive(Debug, Clone, Copy)]
pub struct Shares {
    pub client: u64,
    pub servers: u64,
}

/// Stands for the text of the front. Two contexts with the same one share that much of the cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FrontId {
    pub agent: Option<usize>,
    pub tool_list: u32,
    pub release: u32,
}

/// Stands for the text of the messages. It stays the same for as long as they are only added to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct MessagesId {
    conversation: u32,
    rewrites: u32,
}

/// The beginning of a context, as the cache holds it. The client marks two places at which a later request
/// can pick it up: the end of the front, and the end of the whole.
#[derive(Debug, Clone, Copy)]
pub struct Prefix {
    front: FrontId,
    messages: MessagesId,
    front_tokens: u64,
    tokens: u64,
}

#[derive(Debug, Clone)]
pub struct Context {
    /// The startup context takes the first [`STARTUP_SEGMENTS`], and messages the rest.
    segments: Vec<Segment>,
    by_source: BySource<f64>,
    /// All of it, as it stands.
    whole: Prefix,
    /// For a fork: its parent's messages, with which its own begin.
    forked_from: Option<MessagesId>,
    /// The segments from here on are the last step, which a compaction keeps.
    last_step: usize,
    /// The segments from here on have not been in a request yet.
    unsent: usize,
    /// The messages before this have been emptied.
    oldest_message: usize,
    /// The messages that tell of a server that connected late.
    announcements: Vec<usize>,
}

const FRONT_SEGMENTS: usize = 2;
const STARTUP_SEGMENTS: usize = 4;

impl StartupSegments {
    fn segments(self) -> [Segment; STARTUP_SEGMENTS] {
        [
            Segment { source: CostSource::Startup, tokens: self.front.client },
            Segment { source: CostSource::Definitions, tokens: self.front.servers },
            Segment { source: CostSource::Startup, tokens: self.opening.client },
            Segment { source: CostSource::Definitions, tokens: self.opening.servers },
        ]
    }
}

impl Prefix {
    /// No more of it than its first `tokens`.
    pub fn cut_to(self, tokens: u64) -> Self {
        Self { front_tokens: self.front_tokens.min(tokens), tokens: self.tokens.min(tokens), ..self }
    }
}

impl Context {
    /// `conversation` tells it from the others of its session. `steps` only reserves room.
    pub fn new(startup: StartupSegments, front: FrontId, conversation: u32, steps: usize) -> Self {
        let messages = MessagesId { conversation, rewrites: 0 };
        let mut context = Self {
            segments: Vec::with_capacity(STARTUP_SEGMENTS + 2 * steps),
            by_source: BySource::default(),
            whole: Prefix { front, messages, front_tokens: startup.front.client + startup.front.servers, tokens: 0 },
            forked_from: None,
            last_step: STARTUP_SEGMENTS,
            unsent: 0,
            oldest_message: STARTUP_SEGMENTS,
            announcements: Vec::new(),
        };
        startup.segments().into_iter().for_each(|segment| context.push(segment));
        context
    }

    /// Makes a copy of a context that of another conversation, which goes its own way from here.
    pub fn diverge(&mut self, conversation: u32) {
        self.forked_from = Some(self.whole.messages);
        self.whole.messages = MessagesId { conversation, rewrites: 0 };
    }

    #[inline]
    pub fn tokens(&self) -> u64 {
        self.whole.tokens
    }

    #[inline]
    pub fn front_tokens(&self) -> u64 {
        self.whole.front_tokens
    }

    pub fn startup_tokens(&self) -> u64 {
        self.segments[..STARTUP_SEGMENTS].iter().map(|segment| segment.tokens).sum()
    }

    pub fn last_step_tokens(&self) -> u64 {
        self.segments[self.last_step..].iter().map(|segment| segment.tokens).sum()
    }

    #[inline]
    pub fn by_source(&self) -> &BySource<f64> {
        &self.by_source
    }

    #[inline]
    pub fn whole(&self) -> Prefix {
        self.whole
    }

    /// How much of this context a cached prefix covers.
    #[inline]
    pub fn covered_by(&self, cached: &Prefix) -> u64 {
        if cached.front != self.whole.front {
            0
        } else if cached.messages == self.whole.messages || Some(cached.messages) == self.forked_from {
            cached.tokens.min(self.whole.tokens)
        } else {
            cached.front_tokens.min(self.whole.front_tokens)
        }
    }

    /// The source and size of what no request has carried yet, the newest first.
    #[inline]
    pub fn unsent(&self) -> impl Iterator<Item = (CostSource, u64)> {
        self.segments[self.unsent..].iter().rev().map(|segment| (segment.source, segment.tokens))
    }

    /// A request has carried it. What is added from now on is the next step.
    #[inline]
    pub fn begin_step(&mut self) {
        self.unsent = self.segments.len();
        self.last_step = self.segments.len();
    }

    #[inline]
    pub fn append(&mut self, source: CostSource, tokens: u64) {
        if tokens > 0 {
            self.push(Segment { source, tokens });
        }
    }

    pub fn announce_server(&mut self, tokens: u64) {
        self.announcements.push(self.segments.len());
        self.push(Segment { source: CostSource::Definitions, tokens });
    }

    /// Takes tokens out of the oldest messages. The startup context stays whole.
    pub fn shrink(&mut self, mut tokens: u64) {
        while tokens > 0 && self.oldest_message < self.segments.len() {
            let held = self.segments[self.oldest_message].tokens;
            let taken = held.min(tokens);
            self.resize(self.oldest_message, held - taken);
            tokens -= taken;
            self.oldest_message += usize::from(taken == held);
        }
    }

    /// The messages no longer begin as they did, so of what is cached only the front is of use.
    pub fn rewrite_messages(&mut self) {
        self.whole.messages.rewrites += 1;
        self.forked_from = None;
    }

    /// Where a transcript shows at which place the client's front ended.
    pub fn end_front_at(&mut self, tokens: u64) {
        self.whole.front_tokens = tokens.min(self.startup_tokens());
    }

    pub fn upgrade(&mut self) {
        self.whole.front.release += 1;
    }

    pub fn change_tools(&mut self, startup: StartupSegments, tool_list: u32) {
        self.whole.front.tool_list = tool_list;
        self.replace_startup(startup);
    }

    /// Leaves the startup context, then `summary` tokens in place of the history, then the last step.
    pub fn compact(&mut self, startup: StartupSegments, summary: u64) {
        self.replace_startup(startup);
        let last_step = self.segments.split_off(self.last_step);
        let kept: Vec<Segment> = self.segments.drain(..).take(STARTUP_SEGMENTS).collect();
        self.by_source = BySource::default();
        self.whole.tokens = 0;

        kept.into_iter().for_each(|segment| self.push(segment));
        self.append(CostSource::Compactions, summary);
        self.last_step = self.segments.len();
        last_step.into_iter().for_each(|segment| self.append(segment.source, segment.tokens));

        self.unsent = STARTUP_SEGMENTS;
        self.oldest_message = STARTUP_SEGMENTS;
        self.rewrite_messages();
    }

    /// The new startup context covers every server, so their announcements go.
    fn replace_startup(&mut self, startup: StartupSegments) {
        let front = |context: &Self| context.segments[..FRONT_SEGMENTS].iter().map(|part| part.tokens).sum::<u64>();
        let old_front = front(self);
        for (index, segment) in startup.segments().into_iter().enumerate() {
            self.resize(index, segment.tokens);
        }
        self.whole.front_tokens = (self.whole.front_tokens + front(self)).saturating_sub(old_front);
        while let Some(index) = self.announcements.pop() {
            self.resize(index, 0);
        }
    }

    #[inline]
    fn push(&mut self, segment: Segment) {
        self.by_source[segment.source] += segment.tokens.cast_signed() as f64;
        self.whole.tokens += segment.tokens;
        self.segments.push(segment);
    }

    fn resize(&mut self, index: usize, tokens: u64) {
        let segment = &mut self.segments[index];
        self.by_source[segment.source] += tokens as f64 - segment.tokens as f64;
        self.whole.tokens = self.whole.tokens - segment.tokens + tokens;
        segment.tokens = tokens;
    }
}
