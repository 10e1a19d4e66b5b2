//! What is kept of a conversation.

use std::path::PathBuf;
use std::sync::Arc;

use super::names::{Id, Name};
use super::run::{ModelUse, StreamRun};
use crate::claude_code::client::tariff::Surcharges;
use crate::claude_code::client::{CacheTtl, Feature, Mode, Provider, SEARCH_TOOL, Usage, Version, server_of};

/// The API looks for a cached prefix no more than this many content blocks back.
pub const LOOKBACK_BLOCKS: usize = 20;
/// The team of the sessions that name none.
pub const NO_TEAM: &str = "no team";
/// The server of the MCP calls that telemetry does not name. No advice may name it.
pub const UNNAMED_SERVER: &str = "unnamed";
/// The search tool, its notice and the framing of tools take about this many tokens.
const SMALLEST_SEARCHING_REQUEST: u64 = 1000;

/// One conversation: a session's own, or a subagent's.
#[derive(Debug, Default)]
pub struct Recording {
    pub path: PathBuf,
    pub turns: Vec<Turn>,
    pub compactions: u32,
    /// The tools that were listed as deferred at any time.
    pub deferred: Vec<Name>,
    /// Whether it has any of the lines that such a list is among. Tools that share transcripts often strip them.
    pub has_attachments: bool,
    /// The last request that this file copied from another.
    pub inherited: Option<Turn>,
    /// As the client names it: `cli`, `sdk-cli` for `claude -p`, `sdk-ts`, `claude-vscode` and so on.
    pub entrypoint: Option<Name>,
    /// What the stream of a `claude -p` run has beyond its requests. None for a transcript.
    pub run: Option<Box<StreamRun>>,
    /// Set for a session from telemetry.
    pub reported: Option<Box<Reported>>,
    /// A session's subagents, and theirs, in the order in which they started.
    pub subagents: Vec<Recording>,
    /// For a subagent: the call in its session that started it, where that is known.
    pub started_by: Option<CallPlace>,
    /// For a subagent: its kind, where its own requests name that.
    pub(super) agent_type: Option<Name>,
    /// For a subagent: it is the request that summarised its session, which some releases record.
    pub is_summary: bool,
    pub parsed_lines: usize,
    pub skipped_lines: usize,
    pub(super) links: Links,
}

/// What telemetry gives of a session, beyond its conversations.
#[derive(Debug)]
pub struct Reported {
    pub team: Name,
    /// The likelier mode, and whether anything shows it.
    pub had_search_on: bool,
    pub mode_is_unknown: bool,
    /// The named servers that connected or were called.
    pub servers: Vec<Name>,
    /// Telemetry lists no tools, so these are the ones of the presets that its servers are recognised as.
    pub supposed_tools: Vec<Arc<[Name]>>,
    /// The requests for titles, suggestions and the like, which are in no conversation.
    pub side_requests: Vec<Turn>,
    /// How many sessions it stands for in a sample.
    pub stands_for: f64,
}

/// The ids that tie conversations to each other.
#[derive(Debug, Default)]
pub(super) struct Links {
    pub sessions: Vec<Id>,
    pub is_fork: bool,
    pub is_subagent: bool,
    /// For a subagent: its own id, and that of the call that started it.
    pub agent: Option<Id>,
    pub parent_call: Option<Id>,
    /// For a session: the calls that started subagents, by the call's id and by the subagent's.
    pub delegations: Vec<(Id, CallPlace)>,
}

/// A call, by its place in [`Recording::turns`] and then in [`Turn::calls`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallPlace {
    pub turn: usize,
    pub call: usize,
}

/// One request, and what happened since the one before.
#[derive(Debug, Clone, Default)]
pub struct Turn {
    pub(super) id: Id,
    /// The API's id for its reply.
    pub(super) message: Id,
    /// Seconds since 1970 at which the request was sent, and at which its reply ended.
    pub started: Option<f64>,
    pub ended: Option<f64>,
    pub model: Name,
    /// The cloud provider that served it, where its id shows one.
    pub cloud: Option<Provider>,
    pub version: Option<Version>,
    pub usage: Usage,
    /// The part of `usage.cache_write` that went to the one-hour cache.
    pub cache_write_1h: u64,
    pub surcharges: Surcharges,
    /// What the client says that it cost, in telemetry.
    pub(super) reported_usd: Option<f64>,
    /// Each pass, if the request made several. `usage` is then their sum.
    pub passes: Box<[Pass]>,
    /// What other models were asked between passes. It is not in `usage`.
    pub advisors: Box<[ModelUse]>,
    /// The billed attempts that other models declined before its own answered. They are not in `usage`.
    pub declined: Box<[ModelUse]>,
    pub(super) refusals: Refusals,
    /// Those that the API made within the request. The `WebSearch` tool's are in its calls.
    pub(super) web_searches: u32,
    /// Whether a line of it shows that the client zeroed its usage, as it does in a copy.
    pub(super) was_zeroed: bool,
    /// Why the API says that the cache missed. It explains the past, and no prediction may read it.
    pub miss_reason: Option<MissReason>,
    /// False if the output count is a placeholder from the start of the stream.
    pub output_is_final: bool,
    /// The size as written of the reply's text, thinking and calls.
    pub reply_bytes: u32,
    pub thought: bool,
    pub calls: Vec<Call>,
    pub before: Interlude,
}

/// What a response's lines say of refusals.
#[derive(Debug, Clone, Default)]
pub(super) struct Refusals {
    /// Whether the reply itself is one.
    pub ends_reply: bool,
    /// Whether the reply's, and that of the attempts before it, are of a category that is billed.
    pub reply_has_billed_category: bool,
    pub attempts_have_billed_category: bool,
    /// The models that declined, in order, as its `fallback` blocks name them.
    pub declined_by: Vec<Name>,
}

#[derive(Debug, Clone, Copy)]
pub struct Pass {
    pub context: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissReason {
    Tools,
    System,
    Messages,
    Model,
}

#[derive(Debug, Clone, Default)]
pub struct Interlude {
    /// The size of a typed prompt, with its expansion.
    pub prompt_chars: Option<u32>,
    /// The size of what hooks added, which only telemetry gives.
    pub hook_chars: u32,
    /// Whether any text came in the user's role, typed or not.
    pub new_user_turn: bool,
    /// Whether the session was closed and then resumed.
    pub resumed: bool,
    pub compaction: Option<Compaction>,
    pub old_results_cleared: bool,
    pub servers: Vec<(Name, ListChange)>,
}

/// What became of a server in the list of deferred tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListChange {
    /// Its first tool came into the list.
    Listed,
    /// Its last tool left the list.
    Unlisted,
}

impl Interlude {
    /// Takes in what happened before the request before this one.
    pub(super) fn follow(&mut self, earlier: Self) {
        self.prompt_chars = earlier.prompt_chars.into_iter().chain(self.prompt_chars).reduce(u32::saturating_add);
        self.new_user_turn |= earlier.new_user_turn;
        self.resumed |= earlier.resumed;
        self.compaction = self.compaction.or(earlier.compaction);
        self.old_results_cleared |= earlier.old_results_cleared;
        self.servers.splice(..0, earlier.servers);
    }

    pub fn listed_servers(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().filter(|(_, change)| *change == ListChange::Listed).map(|(name, _)| &**name)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Compaction {
    pub manual: bool,
    pub context_before: Option<u32>,
    pub summary_chars: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub tool: Name,
    pub result_chars: Option<u32>,
    /// The images and documents in its result, which have no characters.
    pub result_attachments: u32,
    /// For a search: the tools that it loaded, and whether it named them.
    pub loaded: Box<[Name]>,
    pub is_select: bool,
    /// For a call that starts a subagent: the kind that it asks for, such as `Explore`.
    pub agent_type: Option<Name>,
    pub(super) started_agent: Option<Id>,
    pub(super) web_searches: u32,
    pub(super) failed: bool,
}

impl Recording {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().flat_map(|turn| &turn.calls)
    }

    /// A request with no usage says nothing of the context, which must not seem to vanish.
    pub fn metered_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(|turn| turn.usage.input() > 0)
    }

    pub fn call(&self, place: CallPlace) -> &Call {
        &self.turns[place.turn].calls[place.call]
    }

    /// The kind of one of a session's subagents, such as `Explore`.
    pub fn agent_type_of<'r>(&'r self, subagent: &'r Self) -> Option<&'r str> {
        subagent.agent_type.as_deref().or_else(|| self.call(subagent.started_by?).agent_type.as_deref())
    }

    /// Empty for a transcript.
    pub fn side_requests(&self) -> &[Turn] {
        self.reported.as_ref().map_or(&[], |reported| &reported.side_requests)
    }

    /// The servers that it shows to have been there, called or not.
    pub fn listed_servers(&self) -> impl Iterator<Item = &str> {
        let reported = self.reported.iter().flat_map(|reported| &reported.servers).map(|server| &**server);
        self.listed_tools().filter_map(|tool| server_of(tool)).chain(reported)
    }

    /// Only telemetry names a team.
    pub fn team(&self) -> &str {
        self.reported.as_ref().map_or(NO_TEAM, |reported| &reported.team)
    }

    /// How many sessions it stands for, which is one unless it is of a sample.
    pub fn stands_for(&self) -> f64 {
        self.reported.as_ref().map_or(1.0, |reported| reported.stands_for)
    }

    pub fn started(&self) -> Option<f64> {
        self.turns.iter().find_map(|turn| turn.started)
    }

    /// When its last request was sent.
    pub fn ended(&self) -> Option<f64> {
        self.turns.iter().rev().find_map(|turn| turn.started)
    }

    pub fn version(&self) -> Option<Version> {
        self.turns.iter().find_map(|turn| turn.version)
    }

    pub fn peak_context(&self) -> u64 {
        self.turns.iter().map(Turn::last_context).max().unwrap_or(0)
    }

    /// The name of the folder that holds a session's file. The client keeps one for each project. Telemetry names no
    /// project, so there it is the team.
    pub fn project(&self) -> String {
        if let Some(reported) = &self.reported {
            return reported.team.to_string();
        }
        let folder = self.path.parent().and_then(|folder| folder.file_name());
        folder.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether a program ran the session, through `claude -p` or an SDK.
    pub fn is_headless(&self) -> bool {
        self.run.is_some() || self.entrypoint.as_ref().is_some_and(|entrypoint| entrypoint.starts_with("sdk-"))
    }

    /// The tools that a stream's first line lists, deferred or not.
    pub fn launch_tools(&self) -> &[Name] {
        self.run.as_ref().and_then(|run| run.launch.as_ref()).map_or(&[], |launch| &launch.tools)
    }

    /// The built-in tools that a stream's first line lists. None where there is no such line.
    pub fn builtin_tools(&self) -> Option<Vec<String>> {
        let tools = self.run.as_ref()?.launch.as_ref()?.tools.iter();
        Some(tools.filter(|tool| !tool.starts_with("mcp__")).map(ToString::to_string).collect())
    }

    /// The tools that it names, whether it calls them or not.
    pub fn listed_tools(&self) -> impl Iterator<Item = &Name> {
        self.deferred.iter().chain(self.launch_tools())
    }

    /// A session's own conversation, and then its subagents'.
    pub fn conversations(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.subagents)
    }

    pub fn is_subagent(&self) -> bool {
        self.links.is_subagent
    }

    /// Whether it names the tools that it did not use, too.
    pub fn lists_its_tools(&self) -> bool {
        !self.deferred.is_empty() || !self.launch_tools().is_empty()
    }

    /// Whether it holds a search, or a list of deferred tools.
    pub fn shows_search(&self) -> bool {
        !self.deferred.is_empty() || self.calls().any(Call::is_search)
    }

    /// `ENABLE_TOOL_SEARCH` is not recorded, so this goes by the signs of it.
    pub fn had_search_on(&self) -> bool {
        if let Some(reported) = &self.reported {
            return reported.had_search_on;
        }
        if self.shows_search() {
            return true;
        }
        if !self.launch_tools().is_empty() {
            return self.launch_tools().iter().any(|tool| &**tool == SEARCH_TOOL);
        }
        self.mode_is_unknown()
    }

    /// Some releases searched by default and recorded no list, and a later transcript can have lost its list. There,
    /// only a search, or an MCP call that no search preceded, shows the mode.
    pub fn mode_is_unknown(&self) -> bool {
        if let Some(reported) = &self.reported {
            return reported.mode_is_unknown;
        }
        let is_stripped = || {
            !self.has_attachments && self.builtin_tools().is_none() && self.peak_context() >= SMALLEST_SEARCHING_REQUEST
        };
        let rule = Feature::DeferredListUnrecorded;
        let leaves_no_sign =
            self.version().is_some_and(|version| version.has(rule) || version > rule.since() && is_stripped());
        leaves_no_sign && !self.lists_its_tools() && !self.calls().any(|call| call.is_mcp() || call.is_search())
    }

    /// The likelier value of `ENABLE_TOOL_SEARCH`.
    pub fn mode(&self) -> Mode {
        if self.had_search_on() { Mode::True } else { Mode::False }
    }

    /// The lifetime that most of its writes had.
    pub fn cache_ttl(&self) -> CacheTtl {
        let written: u64 = self.turns.iter().map(|turn| turn.usage.cache_write).sum();
        let for_an_hour: u64 = self.turns.iter().map(|turn| turn.cache_write_1h).sum();
        if for_an_hour * 2 > written { CacheTtl::OneHour } else { CacheTtl::FiveMinutes }
    }
}

impl Turn {
    /// The day on which it was sent, counted from 1970 in UTC. Prices change only between days.
    pub fn day(&self) -> Option<i64> {
        self.started.map(|seconds| seconds as i64 / 86_400)
    }

    pub(super) fn own_use(&self) -> ModelUse {
        let (usage, cache_write_1h, web_searches) = (self.usage, self.cache_write_1h, self.web_searches.into());
        ModelUse { model: self.model.clone(), usage, cache_write_1h, web_searches }
    }

    /// Those of its advisors and declined attempts.
    pub(super) fn side_uses(&self) -> impl Iterator<Item = &ModelUse> {
        self.advisors.iter().chain(&self.declined)
    }

    pub fn first_context(&self) -> u64 {
        self.passes.first().map_or(self.usage.input(), |pass| pass.context.into())
    }

    /// What its first pass found cached. Each later pass reads the one before.
    pub fn first_read(&self) -> u64 {
        let read_later: u64 = self.passes.iter().rev().skip(1).map(|pass| u64::from(pass.context)).sum();
        self.usage.cache_read.saturating_sub(read_later)
    }

    pub fn last_context(&self) -> u64 {
        self.passes.last().map_or(self.usage.input(), |pass| pass.context.into())
    }

    /// The lifetime that most of its write had, if it wrote anything.
    pub fn cache_ttl(&self) -> Option<CacheTtl> {
        let is_mostly_an_hour = self.cache_write_1h * 2 > self.usage.cache_write;
        let ttl = if is_mostly_an_hour { CacheTtl::OneHour } else { CacheTtl::FiveMinutes };
        (self.usage.cache_write > 0).then_some(ttl)
    }

    /// How long the session stood open after `previous`, waiting for the user. None if it did not, or was closed.
    pub fn idle_seconds_after(&self, previous: &Self) -> Option<f64> {
        let stood_open = self.before.new_user_turn && !self.before.resumed && self.version == previous.version;
        Some(self.started? - previous.ended?).filter(|_| stood_open)
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Name> {
        self.calls.iter().flat_map(|call| &call.loaded)
    }

    /// A call and its result are one content block each.
    pub fn call_blocks(&self) -> usize {
        2 * self.calls.len()
    }

    /// Whether the request made so many parallel calls that the next one cannot find the cached messages.
    pub fn calls_pass_the_lookback(&self) -> bool {
        self.call_blocks() > LOOKBACK_BLOCKS
    }

    pub fn only_searches(&self) -> bool {
        !self.calls.is_empty() && self.calls.iter().all(Call::is_search)
    }
}

impl Call {
    pub fn is_search(&self) -> bool {
        &*self.tool == SEARCH_TOOL
    }

    pub fn is_mcp(&self) -> bool {
        self.tool.starts_with("mcp__")
    }

    /// The tool that starts a subagent was renamed from `Task` to `Agent`.
    pub fn is_delegation(&self) -> bool {
        matches!(&*self.tool, "Task" | "Agent")
    }
}
