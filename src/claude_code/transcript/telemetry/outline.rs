//! The few figures of a session that stay in memory, for the totals and for drawing a sample.

use foldhash::{HashMap, HashSet};

use super::event::{Happening, LogEvent, RequestSource, Word};
use crate::claude_code::client::{Feature, SEARCH_TOOL, Version};
use crate::claude_code::transcript::bill::PriceList;
use crate::claude_code::transcript::names::{Id, Name};

/// With search on, public transcripts search for a built-in tool about once in a hundred requests. So this many with no
/// search suggest that it is off.
const REQUESTS_THAT_WOULD_SEARCH: usize = 1_000;

#[derive(Debug, Clone)]
pub struct SessionOutline {
    pub id: Id,
    pub team: Option<Word>,
    pub person: Option<Id>,
    /// The times of its first and its last request, in seconds since 1970.
    pub span: Option<(f64, f64)>,
    pub usd: f64,
    requests: usize,
    /// Whether it has a conversation of its own, without which it is only billed.
    pub can_be_replayed: bool,
    /// None if nothing in it shows the mode.
    pub had_search_on: Option<bool>,
    /// The mode that others like it had, for where it shows none.
    pub likely_had_search_on: bool,
}

/// What all the sessions show together, which a sample could miss.
#[derive(Debug, Default)]
pub struct Sightings {
    pub called_tools: HashSet<Word>,
    pub unnamed_calls: usize,
    pub unnamed_connections: usize,
    pub named_connections: usize,
    pub requests_without_cost: usize,
}

impl Sightings {
    pub fn add(&mut self, other: Self) {
        self.called_tools.extend(other.called_tools);
        self.unnamed_calls += other.unnamed_calls;
        self.unnamed_connections += other.unnamed_connections;
        self.named_connections += other.named_connections;
        self.requests_without_cost += other.requests_without_cost;
    }
}

impl SessionOutline {
    /// None for a session that made no request.
    pub fn new(id: Id, events: &[LogEvent], words: &[Name], prices: &PriceList, seen: &mut Sightings) -> Option<Self> {
        let (mut requests, mut usd, mut span, mut can_be_replayed) = (0, 0.0, None, false);
        let (mut searches, mut calls_mcp) = (false, false);
        for event in events {
            match event.what {
                Happening::Request(request) => {
                    seen.requests_without_cost += usize::from(request.picodollars.is_none());
                    let by_list = || prices.bill(&event.turn(&request, words)).total_usd();
                    requests += 1;
                    usd += request.usd().unwrap_or_else(by_list);
                    span = event.seconds().map(|time| (span.map_or(time, |(first, _)| first), time)).or(span);
                    let is_main = matches!(request.purpose, RequestSource::Main { .. } | RequestSource::Unstated);
                    can_be_replayed |= is_main && request.tokens[..3] != [0; 3];
                }
                Happening::Call(call) => {
                    let name = call.tool.map(|tool| &*words[tool as usize]);
                    searches |= name == Some(SEARCH_TOOL);
                    calls_mcp |= name.is_none_or(|name| name.starts_with("mcp__"));
                    seen.unnamed_calls += usize::from(name.is_none());
                    seen.called_tools.extend(call.tool);
                }
                Happening::Connection { server: None } => seen.unnamed_connections += 1,
                Happening::Connection { .. } => seen.named_connections += 1,
                _ => {}
            }
        }
        let senders = || events.iter().map(|event| event.sender);
        let version = senders().find_map(|sender| words[sender.version? as usize].parse::<Version>().ok());
        let predates_search = version.is_some_and(|version| version < Feature::DeferredListUnrecorded.since());
        let stated = senders().find_map(|sender| sender.had_search_on);
        (requests > 0).then(|| Self {
            id,
            team: senders().find_map(|sender| sender.team),
            person: senders().find_map(|sender| sender.person),
            span,
            usd,
            requests,
            can_be_replayed,
            had_search_on: searches.then_some(true).or(stated).or((calls_mcp || predates_search).then_some(false)),
            likely_had_search_on: true,
        })
    }

    pub fn mode_is_unknown(&self) -> bool {
        self.had_search_on.is_none()
    }
}

/// Most sessions neither search nor call an MCP tool. One takes the mode that all of its person's other sessions show.
/// Failing that, its mode stays unknown, and the likelier is the one that more of its team's show.
pub fn fill_in_modes(sessions: &mut [SessionOutline]) {
    let (mut by_person, mut by_team) = (HashMap::<Id, [usize; 2]>::default(), HashMap::<_, [usize; 2]>::default());
    for (session, was_on) in sessions.iter().filter_map(|session| Some((session, session.had_search_on?))) {
        by_team.entry(session.team).or_default()[usize::from(was_on)] += 1;
        session.person.iter().for_each(|person| by_person.entry(*person).or_default()[usize::from(was_on)] += 1);
    }
    let mut requests = HashMap::<_, usize>::default();
    sessions.iter().for_each(|session| *requests.entry(session.team).or_default() += session.requests);
    for session in sessions.iter_mut().filter(|session| session.mode_is_unknown()) {
        let own = session.person.and_then(|person| by_person.get(&person));
        session.had_search_on = own.filter(|counts| counts.contains(&0)).map(|[off, _]| *off == 0);
        session.likely_had_search_on = own
            .or(by_team.get(&session.team))
            .map_or(requests[&session.team] < REQUESTS_THAT_WOULD_SEARCH, |[off, on]| on >= off);
    }
}
