//! What the user and the model want to do, in a form that holds in any mode.

use std::ops::Range;
use std::sync::Arc;

use crate::claude_code::client::Tariff;
use crate::setup::ToolId;

#[derive(Debug, Clone, Default)]
pub struct Session {
    pub steps: Vec<Step>,
    /// Requests point into this, which keeps a step small.
    pub needs: Vec<Need>,
    pub queries: Vec<Query>,
    pub delegations: Vec<Delegation>,
    /// Servers that start disconnected.
    pub absent: Vec<usize>,
    /// The models of a transcript, and their prices.
    pub switches: Vec<Switch>,
    pub rules: Rules,
    /// The group of a fitted workload on whose setup it runs.
    pub group: usize,
}

#[derive(Debug, Clone)]
pub struct Delegation {
    pub agent: usize,
    /// Its tools are those of the agent's setup.
    pub work: Session,
    /// What joins the parent's context when it is done.
    pub result: u32,
}

/// What holds for a whole session.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub compaction: Compacted,
    pub search_output: u32,
    pub start: Start,
    pub misses: Misses,
    pub overhead: SearchOverhead,
    pub rereading: Rereading,
    /// How much of a result that went to a file the model then reads.
    pub file_read_share: f32,
}

/// What the model reads again after an automatic compaction.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rereading {
    pub tokens: u32,
    /// The work already holds the re-reading of this many compactions, as a recording does of its own.
    pub held: u32,
}

/// Which cache misses a session has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Misses {
    /// Those that follow from how the cache works, which keeps a script exact.
    #[default]
    ByRuleOnly,
    /// Also those that real sessions of its release show.
    AsMeasured,
}

/// How the requests of a real model differ from one for each search that it needs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SearchOverhead {
    /// Searches that load nothing of use.
    pub searches: f32,
    pub other_requests: f32,
    /// The share of searches that go along with another call, and so take no request of their own.
    pub shared: f32,
}

/// How much of the first request is already cached.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Start {
    #[default]
    Cold,
    /// Another session used the same front this long ago. If the cache lasts that long, the first request finds the
    /// front and `beyond_front` tokens more, or fewer, as a real one did. That holds in any setup, whatever its front.
    After { idle_seconds: f32, beyond_front: i32 },
}

/// What a compaction leaves, beside the startup context and the last step.
#[derive(Debug, Clone, Copy, Default)]
pub struct Compacted {
    pub summary: u32,
    /// Negative where a transcript shows less than the modelled startup context.
    pub restored: i32,
}

#[derive(Debug, Clone)]
pub enum Step {
    Prompt {
        tokens: u32,
        pause_seconds: f32,
    },
    Request(Request),
    /// Sends this query of [`Session::queries`], if search is on.
    Search(u32),
    Compact,
    Server(usize, ServerEvent),
    /// Runs this one of [`Session::delegations`].
    Delegate(usize),
    Recorded(Recorded),
}

#[derive(Debug, Clone)]
pub struct Request {
    pub purpose: Purpose,
    pub output: u32,
    /// All that joins the context afterwards: the output, results and framing.
    pub growth: u32,
    pub tool_seconds: f32,
    /// Into [`Session::needs`].
    pub needs: Range<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Call,
    Reply,
    /// A later pass of the same request, as after the API consults an advisor.
    Continuation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ServerEvent {
    Connects,
    DropsOut,
    Disabled,
}

/// Things that only a transcript shows.
#[derive(Debug, Clone, Copy)]
pub enum Recorded {
    /// The next request is sent this long after the session's first.
    At { seconds: f64 },
    /// The session stood open for this long before the next request, waiting for the user.
    Idled { seconds: f32 },
    /// The context lost this many tokens.
    Shrank(u32),
    /// The context gained this many tokens after a search, beyond the search itself and what it loaded.
    GrewAfterSearch(u32),
    /// An old message changed, or so many were added that the API no longer finds the cached ones.
    MessagesUncached,
    /// The session was closed, and resumed from its transcript.
    Resumed,
    /// The client was upgraded.
    Upgraded,
    /// The next requests go by this one of [`Session::switches`].
    Switched(usize),
    /// The sizes of compactions from here on.
    Compacts(Compacted),
    /// A request only searched, and loaded the tools of this one of [`Session::queries`].
    Searched { query: u32, output: u32 },
    /// A request searched beside its other calls, and loaded the tools of this one of [`Session::queries`].
    AlsoSearched(u32),
}

/// A change of the model, of its prices or of the cache's lifetime.
#[derive(Debug, Clone, Copy)]
pub struct Switch {
    /// The same for the same model.
    pub model: u32,
    pub tariff: Tariff,
}

/// A tool that a request calls, and how the model looks for it when it is not loaded.
#[derive(Debug, Clone, Copy)]
pub struct Need {
    pub tool: ToolId,
    /// Into [`Session::queries`]. None selects the tool alone.
    pub query: Option<u32>,
    /// For an MCP tool: the part of the request's growth that is this call's result.
    pub result: u32,
}

#[derive(Debug, Clone)]
pub enum Query {
    Select(Vec<ToolId>),
    /// Matches, best first. The first five that are deferred at the time are loaded.
    Keywords(Arc<[ToolId]>),
}

impl Need {
    pub fn new(tool: ToolId, query: Option<u32>) -> Self {
        Self { tool, query, result: 0 }
    }
}

impl Start {
    /// The tools and the system prompt are cached.
    pub const WARM: Self = Self::After { idle_seconds: 0.0, beyond_front: 0 };
}

impl Rules {
    /// Without anything that happens by chance.
    pub fn exact(self) -> Self {
        Self { compaction: self.compaction, search_output: self.search_output, start: self.start, ..Self::default() }
    }
}

impl SearchOverhead {
    /// `miss_share` of all searches load nothing, so a needed one takes `1 / (1 - miss_share)` tries.
    pub fn new(extra_requests: f64, miss_share: f64, shared_share: f64) -> Self {
        const LARGEST_MISS_SHARE: f64 = 0.9;
        let miss_share = miss_share.min(LARGEST_MISS_SHARE);
        Self {
            searches: (miss_share / (1.0 - miss_share)) as f32,
            other_requests: extra_requests as f32,
            shared: shared_share as f32,
        }
    }
}

impl Session {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    #[inline]
    pub fn needs_of(&self, request: &Request) -> &[Need] {
        &self.needs[request.needs.start as usize..request.needs.end as usize]
    }

    pub fn add_query(&mut self, query: Query) -> u32 {
        self.queries.push(query);
        self.queries.len() as u32 - 1
    }

    /// Adds a request that needs the tools pushed to [`Self::needs`] from `first_need` on.
    pub fn add_request(&mut self, purpose: Purpose, output: u32, growth: u32, tool_seconds: f64, first_need: usize) {
        let needs = first_need as u32..self.needs.len() as u32;
        self.steps.push(Step::Request(Request { purpose, output, growth, tool_seconds: tool_seconds as f32, needs }));
    }
}
