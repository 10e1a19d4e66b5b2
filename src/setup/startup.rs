//! A setup under one mode and one choice of `alwaysLoad` servers: the decision and the startup context.

use std::ops::Add;

use super::sums::Sums;
use super::{SizedSetup, SizedTool};
use crate::claude_code::client::decision::COUNT_ALLOWANCE;
use crate::claude_code::client::search::MAX_DEFERRED_TOOLS;
use crate::claude_code::client::{Decision, Mode, Rule};

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct StartupPart {
    pub name: &'static str,
    pub tokens: u64,
}

#[derive(Clone)]
pub struct StartupContext<'b> {
    pub sized: &'b SizedSetup,
    pub mode: Mode,
    /// Whether each server is pinned.
    pub pinned: Vec<bool>,
    /// The sums of all servers, once they have connected.
    pub sums: Sums,
    pub wait_seconds: f64,
    /// The servers that are still connecting after that wait, the first to arrive last.
    pub late: Vec<usize>,
    /// Each agent's startup context. None for a fork.
    pub agents: Vec<Option<StartupContext<'b>>>,
    other_groups: Vec<StartupContext<'b>>,
}

impl SizedSetup {
    pub fn pins(&self) -> Vec<bool> {
        self.servers.iter().map(|server| server.always_load).collect()
    }

    pub fn startup(&self, mode: Mode) -> StartupContext<'_> {
        self.startup_with(mode, &self.pins())
    }

    /// `pins` covers the session's servers. An agent's own servers keep their settings.
    pub fn startup_with(&self, mode: Mode, pins: &[bool]) -> StartupContext<'_> {
        let mut pinned = self.pins();
        pinned[..pins.len()].copy_from_slice(pins);
        let wait_seconds = self.wait_seconds(&pinned);
        let sums = (0..self.servers.len()).map(|server| self.server_sums(server, &pinned));
        let agents = self.agents.iter().map(|agent| Some(agent.sized.as_ref()?.startup_with(mode, pins)));
        StartupContext {
            sized: self,
            mode,
            sums: sums.fold(Sums::default(), Sums::add),
            pinned,
            wait_seconds,
            late: self.late_servers(wait_seconds),
            agents: agents.collect(),
            other_groups: self.other_groups.iter().map(|group| group.startup_with(mode, pins)).collect(),
        }
    }

    /// How long startup waits for servers to connect.
    fn wait_seconds(&self, pinned: &[bool]) -> f64 {
        let connect = &self.client.connect;
        let awaited = self.servers.iter().zip(pinned).filter(|(_, pinned)| **pinned || connect.waits_for_all);
        let last_arrival = awaited.map(|(server, _)| server.arrival.at_seconds).fold(0.0, f64::max);
        last_arrival.min(connect.longest_wait_seconds)
    }

    fn late_servers(&self, wait_seconds: f64) -> Vec<usize> {
        let arrival = |server: usize| self.servers[server].arrival;
        let name = |server: usize| &self.servers[server].name;
        let is_late = |server: &usize| arrival(*server).connected && arrival(*server).at_seconds > wait_seconds;
        let mut late: Vec<usize> = (0..self.servers.len()).filter(is_late).collect();
        late.sort_by(|&a, &b| arrival(a).at_seconds.total_cmp(&arrival(b).at_seconds).then(name(a).cmp(name(b))));
        late.reverse();
        late
    }

    fn server_sums(&self, server: usize, pinned: &[bool]) -> Sums {
        let sums = &self.servers[server].sums;
        if pinned[server] { sums.pinned } else { sums.unpinned }
    }

    /// The figure that `auto` compares with its threshold.
    pub fn counted(&self, sums: &Sums) -> u64 {
        (self.framing() + u64::from(self.client.baseline.deferrable_tools) + sums.deferrable)
            .saturating_sub(COUNT_ALLOWANCE)
    }

    /// The startup context that is not the servers'.
    pub fn own_parts(&self, decision: Decision) -> [StartupPart; 5] {
        let baseline = &self.client.baseline;
        let by_mode = match decision {
            Decision::Upfront => ("deferrable built-in tools", baseline.deferrable_tools),
            _ => ("ToolSearch and its notice", baseline.search_tool + baseline.search_notice),
        };
        [
            ("system prompt", self.framing() as u32 + baseline.system_prompt),
            ("preamble", baseline.preamble),
            ("core tools", baseline.core_tools),
            by_mode,
            ("memory and skills", self.memory_tokens),
        ]
        .map(|(name, tokens)| StartupPart { name, tokens: tokens.into() })
    }

    pub fn startup_tokens(&self, decision: Decision, sums: &Sums) -> u64 {
        self.own_parts(decision).iter().map(|part| part.tokens).sum::<u64>() + sums.at_startup(decision)
    }

    /// The front of the startup context that stays cached across a compaction. The rest of it is sent
    /// as the first message, which a compaction replaces.
    pub fn stable_prefix(&self, decision: Decision, sums: &Sums) -> u64 {
        let baseline = &self.client.baseline;
        let deferred_list = if decision == Decision::Upfront {
            0
        } else {
            u64::from(baseline.search_notice) + sums.names + sums.failure_notices
        };
        self.startup_tokens(decision, sums) - u64::from(baseline.preamble) - deferred_list
    }

    fn framing(&self) -> u64 {
        (self.client.model.frame + self.client.model.tool_prompt).into()
    }
}

impl StartupContext<'_> {
    pub fn server_sums(&self, server: usize) -> Sums {
        self.sized.server_sums(server, &self.pinned)
    }

    pub fn other_groups(&self) -> &[Self] {
        &self.other_groups
    }

    /// The startup context of the sessions in this group of a fitted workload. Any other workload has only group 0.
    pub fn of_group(&self, group: usize) -> &Self {
        group.checked_sub(1).map_or(self, |other| &self.other_groups[other])
    }

    /// This startup context, then that of each agent that has its own, after the agent's name.
    pub fn contexts(&self) -> impl Iterator<Item = (Option<&String>, &Self)> {
        let agents = self.sized.agents.iter().zip(&self.agents);
        std::iter::once((None, self)).chain(agents.filter_map(|(agent, own)| Some((Some(&agent.name), own.as_ref()?))))
    }

    /// This startup context with more tools that no session calls, for the session and for its agents.
    pub fn with_more(&self, more: Sums) -> Self {
        let agents = self.agents.iter().map(|agent| agent.as_ref().map(|agent| agent.with_more(more))).collect();
        let other_groups = self.other_groups.iter().map(|group| group.with_more(more)).collect();
        Self { sums: self.sums + more, agents, other_groups, ..self.clone() }
    }

    /// What a tool costs once it is loaded.
    pub fn loaded_cost(&self, tool: &SizedTool, decision: Decision) -> u32 {
        if decision == Decision::Upfront || self.is_pinned(tool) { tool.upfront } else { tool.searched }
    }

    pub fn counted(&self) -> u64 {
        self.sized.counted(&self.sums)
    }

    pub fn rule(&self) -> Rule {
        self.sized.client.conditions.rule(self.mode, self.counted())
    }

    pub fn decision(&self) -> Decision {
        self.rule().decision()
    }

    /// The size of the first request. For a failing setup, it is the size of the request that is rejected.
    pub fn tokens(&self) -> u64 {
        self.sized.startup_tokens(self.decision(), &self.sums)
    }

    /// For two startup contexts of one setup: whether sessions in which no server comes or goes are the same in both.
    pub fn runs_like(&self, other: &Self) -> bool {
        let same_agents = self.agents.iter().flatten().zip(other.agents.iter().flatten()).all(|(a, b)| a.runs_like(b));
        let same_groups = self.other_groups.iter().zip(&other.other_groups).all(|(a, b)| a.runs_like(b));
        same_groups
            && self.late.is_empty()
            && self.pinned == other.pinned
            && self.decision() == other.decision()
            && same_agents
    }

    pub fn fits(&self) -> bool {
        self.tokens() <= self.sized.client.window()
    }

    pub fn defers_too_many(&self) -> bool {
        self.decision() == Decision::Deferred && self.sums.deferrable_tools > MAX_DEFERRED_TOOLS as u64
    }

    #[inline]
    pub fn is_pinned(&self, tool: &SizedTool) -> bool {
        tool.own_pin.unwrap_or_else(|| tool.server.is_some_and(|server| self.pinned[server]))
    }
}
