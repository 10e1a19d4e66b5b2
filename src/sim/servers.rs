//! Which servers a session has at the moment, and the decision that follows from them.

use super::context::{Shares, StartupSegments};
use crate::claude_code::client::search::MAX_DEFERRED_TOOLS;
use crate::claude_code::client::{Decision, Feature};
use crate::setup::{StartupContext, Sums};
use crate::workload::session::ServerEvent;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Presence {
    Connected,
    Connecting,
    /// Dropped out, with its definitions and names still in place.
    Lingering,
    Gone,
}

/// What a server's coming or going does to the context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolListChange {
    None,
    /// This many tokens join the messages, and the cache holds.
    Appended(u64),
    /// The tools at the front of the prompt are different, so nothing cached is of use.
    ToolList,
}

#[derive(Clone)]
pub struct Servers<'a> {
    startup: &'a StartupContext<'a>,
    pub sums: Sums,
    pub decision: Decision,
    /// How often a server has come or gone.
    pub changes: u32,
    /// Each server's state. Empty while all are connected, as in most sessions.
    presence: Vec<Presence>,
    /// The first to arrive is last.
    arriving: &'a [usize],
}

impl<'a> Servers<'a> {
    pub fn at_launch(startup: &'a StartupContext<'a>, absent: &[usize]) -> Self {
        let connecting = startup.late.iter().map(|&server| (server, Presence::Connecting));
        Self::lacking(startup, connecting.chain(absent.iter().map(|&server| (server, Presence::Gone))))
    }

    /// A subagent has the servers that its parent has at the moment, and its own.
    pub fn inherited_by(&self, startup: &'a StartupContext<'a>) -> Self {
        let is_lacking = |(server, presence): &(usize, Presence)| match presence {
            Presence::Connecting => startup.late.contains(server),
            presence => *presence == Presence::Gone,
        };
        let lacking = self.presence.iter().copied().enumerate().filter(is_lacking);
        Self { changes: self.changes, ..Self::lacking(startup, lacking) }
    }

    fn lacking(startup: &'a StartupContext<'a>, lacking: impl Iterator<Item = (usize, Presence)>) -> Self {
        let mut servers = Self {
            startup,
            sums: startup.sums,
            decision: Decision::Upfront,
            changes: 0,
            presence: Vec::new(),
            arriving: &startup.late,
        };
        for (server, presence) in lacking {
            if servers.set(server, presence) == Presence::Connected {
                servers.sums = servers.sums - startup.server_sums(server);
            }
        }
        servers.decide();
        servers
    }

    #[inline]
    pub fn is_connected(&self, server: Option<usize>) -> bool {
        self.presence(server) == Presence::Connected
    }

    /// When a server that is still connecting will be ready.
    #[inline]
    pub fn ready_at(&self, server: Option<usize>) -> Option<f64> {
        let server = server.filter(|_| self.presence(server) == Presence::Connecting)?;
        Some(self.startup.sized.servers[server].arrival.at_seconds)
    }

    /// Connects the next server that is ready by `now`, if any is.
    #[inline]
    pub fn next_arrival(&mut self, now: f64) -> Option<ToolListChange> {
        let (&server, later) = self.arriving.split_last()?;
        let ready_at = self.ready_at(Some(server));
        if ready_at.is_some_and(|at| at > now) {
            return None;
        }
        self.arriving = later;
        Some(ready_at.map_or(ToolListChange::None, |_| self.apply(server, ServerEvent::Connects)))
    }

    pub fn apply(&mut self, server: usize, event: ServerEvent) -> ToolListChange {
        let was = self.presence(Some(server));
        let is_listed = matches!(was, Presence::Connected | Presence::Lingering);
        let lingers = is_listed && self.startup.sized.client.has(Feature::DroppedServerKeepsDefinitions);
        let now = match event {
            ServerEvent::Connects => Presence::Connected,
            ServerEvent::DropsOut if lingers => Presence::Lingering,
            _ => Presence::Gone,
        };
        self.set(server, now);
        if is_listed == (now != Presence::Gone) {
            return ToolListChange::None;
        }
        let (own, before) = (self.startup.server_sums(server), self.decision);
        self.sums = if is_listed { self.sums - own } else { self.sums + own };
        self.changes += 1;
        self.decide();
        match self.decision {
            decision if decision != before || own.tools_at_startup(decision) > 0 => ToolListChange::ToolList,
            _ if is_listed => ToolListChange::None,
            decision => ToolListChange::Appended(own.at_startup(decision)),
        }
    }

    pub fn startup(&self) -> StartupSegments {
        let (sized, none) = (self.startup.sized, Sums::default());
        let all = |sums| sized.startup_tokens(self.decision, sums);
        let front = |sums| sized.stable_prefix(self.decision, sums);
        let (own_front, own_opening) = (front(&none), all(&none) - front(&none));
        let whole_front = front(&self.sums);
        StartupSegments {
            front: Shares { client: own_front, servers: whole_front - own_front },
            opening: Shares { client: own_opening, servers: all(&self.sums) - whole_front - own_opening },
        }
    }

    /// `auto` turns search on when the tools grow past its threshold, and leaves it on when they shrink.
    fn decide(&mut self) {
        let sized = self.startup.sized;
        if self.decision == Decision::Upfront {
            self.decision = sized.client.conditions.rule(self.startup.mode, sized.counted(&self.sums)).decision();
        }
        let defers_too_many =
            self.decision == Decision::Deferred && self.sums.deferrable_tools > MAX_DEFERRED_TOOLS as u64;
        if defers_too_many || self.sums.refused_at_startup(self.decision) > 0 {
            self.decision = Decision::Fails;
        }
    }

    #[inline]
    fn presence(&self, server: Option<usize>) -> Presence {
        server.and_then(|server| self.presence.get(server)).copied().unwrap_or(Presence::Connected)
    }

    fn set(&mut self, server: usize, presence: Presence) -> Presence {
        self.presence.resize(self.startup.pinned.len(), Presence::Connected);
        std::mem::replace(&mut self.presence[server], presence)
    }
}
