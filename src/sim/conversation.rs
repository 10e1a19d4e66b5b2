//! The state of one conversation: a session's own, or a subagent's.

use foldhash::HashMap;

use super::cache::Sender;
use super::context::{Context, FrontId};
use super::misses::Risk;
use super::servers::{Servers, ToolListChange};
use super::source::CostSource;
use crate::claude_code::client::{Decision, Tariff};
use crate::setup::{Route, StartupContext, ToolId};
use crate::workload::replay::REFERENCE_TOKENS;
use crate::workload::session::{Rules, Session};

/// The client gives up at this many rapid refills in a row. One is rapid within this many requests.
const RAPID_REFILLS: u32 = 3;
const RAPID_WITHIN_REQUESTS: u32 = 3;
/// The most of a skill that a compaction keeps.
const RESTORED_SKILL_TOKENS: u32 = 5000;

#[derive(Clone)]
pub struct Conversation<'a> {
    pub startup: &'a StartupContext<'a>,
    pub rules: Rules,
    pub sender: Sender,
    pub tariff: Tariff,
    pub window: u64,
    pub trigger: u64,
    pub servers: Servers<'a>,
    pub context: Context,
    pub risk: Risk,
    /// Requests so far, compactions aside.
    pub sent: u32,
    /// Whether no request has carried this front yet.
    pub has_new_front: bool,
    /// Whether the last request called a tool for the same prompt, so that a search can go along with it.
    pub follows_a_call: bool,
    /// The output of searches that went along with another request.
    pub unbilled_search_output: u32,
    /// By tool: the value of `sent` after the last search that loaded it.
    found_at: HashMap<ToolId, u32>,
    /// Tools that were found before this are lost.
    kept_from: u32,
    found_mcp_tools: u64,
    /// The servers whose gateway or skill has been loaded.
    entries: Vec<usize>,
    last_compaction_at: Option<u32>,
    rapid_refills: u32,
}

impl<'a> Conversation<'a> {
    /// `number` tells it from the other conversations of its session.
    pub fn new(
        startup: &'a StartupContext<'a>,
        servers: Servers<'a>,
        work: &Session,
        agent: Option<usize>,
        number: u32,
    ) -> Self {
        let client = &startup.sized.client;
        let front = FrontId { agent, tool_list: servers.changes, release: 0 };
        Self {
            startup,
            rules: work.rules,
            sender: Sender { agent, model: 0 },
            tariff: client.tariff,
            window: client.window(),
            trigger: client.compaction_trigger.map_or(u64::MAX, u64::from),
            context: Context::new(servers.startup(), front, number, work.steps.len()),
            servers,
            risk: Risk::new(client, work.rules.misses),
            sent: 0,
            has_new_front: true,
            follows_a_call: false,
            unbilled_search_output: 0,
            found_at: HashMap::default(),
            kept_from: 0,
            found_mcp_tools: 0,
            entries: Vec::new(),
            last_compaction_at: None,
            rapid_refills: 0,
        }
    }

    /// A subagent that goes on from this conversation, with its tools and its context.
    pub fn fork(&self, agent: usize, number: u32) -> Self {
        let mut fork = self.clone();
        fork.sender.agent = Some(agent);
        fork.context.diverge(number);
        fork
    }

    pub fn follow(&mut self, change: ToolListChange) {
        match change {
            ToolListChange::None => {}
            ToolListChange::Appended(tokens) => self.context.announce_server(tokens),
            ToolListChange::ToolList => {
                self.context.change_tools(self.servers.startup(), self.servers.changes);
                self.has_new_front = true;
            }
        }
    }

    #[inline]
    pub fn searches(&self) -> bool {
        self.servers.decision == Decision::Deferred
    }

    /// How many MCP definitions the context holds.
    #[inline]
    pub fn mcp_tools(&self) -> u64 {
        self.servers.sums.tools_at_startup(self.servers.decision) + self.found_mcp_tools
    }

    #[inline]
    pub fn route(&self, id: ToolId) -> Route {
        *self.startup.sized.route(self.startup.sized.tool(id))
    }

    #[inline]
    pub fn is_callable(&self, id: ToolId) -> bool {
        let Some(server) = self.startup.sized.tool(id).server else { return !self.is_missing(id) };
        let is_ready = self.servers.ready_at(Some(server)).is_none();
        match self.route(id) {
            Route::Direct => is_ready && !self.is_missing(id),
            Route::Gateway { .. } => is_ready && self.has_entry(server) && self.is_found(id),
            Route::Cli(_) => self.has_entry(server),
            Route::Agent(_) => true,
        }
    }

    /// Whether the context holds the way into a server: its gateway's own tools, or its CLI's skill.
    pub fn has_entry(&self, server: usize) -> bool {
        let is_gateway = matches!(self.startup.sized.servers[server].route, Route::Gateway { .. });
        let loads_at_startup = is_gateway && (!self.searches() || self.startup.pinned[server]);
        loads_at_startup || self.entries.contains(&server)
    }

    #[inline]
    pub fn is_searchable(&self, id: ToolId) -> bool {
        let tool = self.startup.sized.tool(id);
        self.searches()
            && !self.startup.is_pinned(tool)
            && self.servers.is_connected(tool.server)
            && matches!(self.route(id), Route::Direct)
    }

    /// Whether the tool has yet to be found, by the client's search or a gateway's.
    pub fn must_search_for(&self, tool: ToolId) -> bool {
        self.is_missing(tool) || matches!(self.route(tool), Route::Gateway { .. }) && !self.is_found(tool)
    }

    /// Whether a search has to load the tool before it can be called.
    #[inline]
    pub fn is_missing(&self, tool: ToolId) -> bool {
        self.is_searchable(tool) && !self.is_found(tool)
    }

    /// Whether a compaction has dropped the tool since a search loaded it.
    pub fn has_lost(&self, tool: ToolId) -> bool {
        self.found_at.contains_key(&tool) && !self.is_found(tool)
    }

    /// Changes with each compaction that can have dropped a tool.
    pub fn tools_kept_from(&self) -> u32 {
        self.kept_from
    }

    /// Takes in a tool that the client's search returned.
    pub fn load(&mut self, id: ToolId) {
        self.load_as_text(id);
        self.context.append(CostSource::Searches, REFERENCE_TOKENS.into());
        self.risk.note_loaded_tool();
    }

    /// A tool that is returned again costs its definition again.
    pub fn load_as_text(&mut self, id: ToolId) {
        let tool = self.startup.sized.tool(id);
        self.found_mcp_tools += u64::from(tool.server.is_some() && !self.is_found(id));
        self.found_at.insert(id, self.sent);
        self.context.append(CostSource::Searches, tool.searched.into());
    }

    pub fn load_entry(&mut self, server: usize, tokens: u32) {
        self.entries.push(server);
        self.context.append(CostSource::Searches, tokens.into());
    }

    /// Notes that the context has filled up. True if it does so too fast for the client to go on.
    pub fn note_refill(&mut self) -> bool {
        let is_rapid = self.last_compaction_at.is_some_and(|at| self.sent - at <= RAPID_WITHIN_REQUESTS);
        self.rapid_refills = if is_rapid { self.rapid_refills + 1 } else { 0 };
        self.last_compaction_at = Some(self.sent);
        self.rapid_refills == RAPID_REFILLS
    }

    /// Re-reading is part of a compaction, so the count towards a rapid refill starts after it.
    pub fn note_rereading(&mut self) {
        self.last_compaction_at = self.last_compaction_at.and(Some(self.sent));
    }

    /// A compaction of a context that is not full says nothing of how fast the context fills.
    pub fn forget_refills(&mut self) {
        self.last_compaction_at = None;
        self.rapid_refills = 0;
    }

    /// Replaces the history with its summary. Only the tools that the last step found stay loaded.
    pub fn replace_history(&mut self) {
        let sizes = self.rules.compaction;
        let left = i64::from(sizes.summary) + i64::from(sizes.restored) + self.keep_only_skills();
        self.context.compact(self.servers.startup(), left.max(0).cast_unsigned());
        self.context.shrink(left.min(0).unsigned_abs());

        self.kept_from = self.sent;
        let is_mcp = |tool: &ToolId| self.startup.sized.tool(*tool).server.is_some();
        self.found_mcp_tools = self.found_at.keys().filter(|tool| self.is_found(**tool) && is_mcp(tool)).count() as u64;
    }

    /// A compaction drops a gateway's tools like any others, but attaches each skill again. Returns their tokens.
    fn keep_only_skills(&mut self) -> i64 {
        let skill_tokens = |server: &usize| match self.startup.sized.servers[*server].route {
            Route::Cli(cli) => Some(i64::from(cli.skill_tokens.min(RESTORED_SKILL_TOKENS))),
            _ => None,
        };
        self.entries.retain(|server| skill_tokens(server).is_some());
        self.entries.iter().filter_map(skill_tokens).sum()
    }

    #[inline]
    fn is_found(&self, tool: ToolId) -> bool {
        self.found_at.get(&tool).is_some_and(|at| *at >= self.kept_from)
    }
}
