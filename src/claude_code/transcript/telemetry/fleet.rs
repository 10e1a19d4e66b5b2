//! Every session of an organisation's telemetry. Only their outlines are in memory, and any can be put together again.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::assemble::{Assembled, assemble};
use super::event::Word;
use super::findings::TelemetryFact;
use super::outline::{SessionOutline, Sightings, fill_in_modes};
use super::sample;
use super::store::EventStore;
use super::teams::{self, TeamUse};
use crate::claude_code::client::{full_name, recognise, split_name};
use crate::claude_code::transcript::bill::PriceList;
use crate::claude_code::transcript::names::{Id, Name};
use crate::claude_code::transcript::period::Period;
use crate::claude_code::transcript::recording::{NO_TEAM, Recording, Reported};
use crate::error::Result;
use crate::finding::{Finding, Findings};
use crate::limits::REPLAYED_SESSIONS;

/// A small team has at least this many sessions in its own sample, or all of them.
const FEWEST_OF_A_TEAM: usize = 200;
/// How many sessions are in memory at a time, where all are gone through.
const BATCH: usize = 256;

#[derive(Debug)]
pub struct Fleet {
    /// The costliest first.
    pub teams: Vec<TeamUse>,
    /// The named MCP tools that any session calls.
    pub called_tools: HashSet<Name>,
    /// In the order of their starts.
    sessions: Vec<SessionOutline>,
    store: EventStore,
    words: Vec<Name>,
    team_names: HashMap<Word, Name>,
    seen: Sightings,
    team_attribute: String,
    lacks_session_ids: bool,
    /// How many transcripts were left out, since this has their sessions.
    pub(in crate::claude_code::transcript) transcripts_replaced: usize,
    /// The client's own, by which it worked out each cost.
    list_prices: PriceList,
    /// By server: the tools of the preset that it is. Worked out on first use.
    supposed_tools: Mutex<HashMap<Name, Option<Arc<[Name]>>>>,
}

impl Fleet {
    pub(super) fn new(
        store: EventStore,
        words: Vec<Name>,
        team_attribute: String,
        names_a_group: bool,
        lacks_session_ids: bool,
    ) -> Result<Self> {
        let (list_prices, ids) = (PriceList::default(), Vec::from_iter(store.ids()));
        let outline = |ids: &[Id]| {
            let (mut seen, mut outlines) = (Sightings::default(), Vec::new());
            for &id in ids {
                outlines.extend(SessionOutline::new(id, &store.events(id)?, &words, &list_prices, &mut seen));
            }
            Ok((outlines, seen))
        };
        let (mut sessions, mut seen) = (Vec::new(), Sightings::default());
        for (outlines, own) in ids.par_chunks(BATCH).map(outline).collect::<Result<Vec<_>>>()? {
            sessions.extend(outlines);
            seen.add(own);
        }
        sessions
            .sort_by_key(|session| (session.span.map(|(first, _)| first.to_bits()), session.usd.to_bits(), session.id));
        let team_names = teams::settle_names(&mut sessions, &words, names_a_group);
        teams::fill_in(&mut sessions);
        fill_in_modes(&mut sessions);
        let called = seen.called_tools.iter().map(|&tool| words[tool as usize].clone());
        Ok(Self {
            teams: teams::uses(&sessions, &team_names),
            called_tools: called.filter(|tool| split_name(tool).is_some()).collect(),
            supposed_tools: Mutex::default(),
            sessions,
            store,
            words,
            team_names,
            seen,
            team_attribute,
            lacks_session_ids,
            transcripts_replaced: 0,
            list_prices,
        })
    }

    pub fn session_count(&self) -> usize {
        self.sessions.len()
    }

    /// Whether it has records of connections, and all of those and of the calls name their server.
    pub fn names_every_server(&self) -> bool {
        self.seen.named_connections > 0 && self.seen.unnamed_connections + self.seen.unnamed_calls == 0
    }

    pub fn has_unnamed_calls(&self) -> bool {
        self.seen.unnamed_calls > 0
    }

    pub(in crate::claude_code::transcript) fn has(&self, session: Id) -> bool {
        self.store.has(session)
    }

    /// Every session, some at a time. One may have no conversation of its own.
    pub fn batches(&self) -> impl Iterator<Item = Result<Vec<Recording>>> {
        let batch = |start: usize| start..self.sessions.len().min(start + BATCH);
        (0..self.sessions.len())
            .step_by(BATCH)
            .map(move |start| batch(start).into_par_iter().map(|place| self.recording(place, 1.0)).collect())
    }

    /// The sessions to replay, of one team or of all: every one, or past the limit a sample. If none of them is in the
    /// period, they are drawn from all days.
    pub fn sample(&self, team: Option<&TeamUse>, period: Option<&Period>) -> Result<Vec<Recording>> {
        let mut places = team.map_or_else(|| (0..self.sessions.len()).collect(), |team| team.sessions.clone());
        places.retain(|&place| self.sessions[place].can_be_replayed);
        let share = (REPLAYED_SESSIONS * places.len()).div_ceil(self.sessions.len()).max(FEWEST_OF_A_TEAM);
        let is_within = |place: &usize| {
            let (Some(period), Some((first, last))) = (period, self.sessions[*place].span) else { return true };
            period.since.is_none_or(|since| period.day(Some(last)) >= Some(since))
                && period.until.is_none_or(|until| period.day(Some(first)) <= Some(until))
        };
        if places.iter().any(is_within) {
            places.retain(is_within);
        }
        let size = if team.is_some() { share } else { REPLAYED_SESSIONS };
        let sample = sample::by_cost(places, size, |place| self.sessions[place].usd);
        sample.into_par_iter().map(|(place, stands_for)| self.recording(place, stands_for)).collect()
    }

    pub fn findings(&self) -> Findings {
        let count = |is_so: fn(&SessionOutline) -> bool| self.sessions.iter().filter(|session| is_so(session)).count();
        let (teamless, modeless) =
            (count(|one| one.team.is_none()), count(|one| one.can_be_replayed && one.mode_is_unknown()));
        let (of_sessions, attribute) = (self.sessions.len(), self.team_attribute.clone());
        let Sightings {
            unnamed_calls: calls, unnamed_connections: connections, requests_without_cost: requests, ..
        } = self.seen;
        let warnings = [
            (teamless > 0).then_some(TelemetryFact::TeamsNotReported { sessions: teamless, of_sessions, attribute }),
            (calls + connections > 0).then_some(TelemetryFact::ServersNotReported { calls, connections }),
            self.lacks_session_ids.then_some(TelemetryFact::SessionsNotReported),
            (count(|one| one.person.is_some()) == 0).then_some(TelemetryFact::PeopleNotReported),
            (modeless > 0).then_some(TelemetryFact::ModeNotReported { sessions: modeless }),
            (requests > 0).then_some(TelemetryFact::CostsNotReported { requests }),
            (self.transcripts_replaced > 0)
                .then_some(TelemetryFact::TranscriptsReplaced { sessions: self.transcripts_replaced }),
        ];
        let is_sampled = count(|one| one.can_be_replayed) > REPLAYED_SESSIONS;
        let sampled =
            is_sampled.then_some(TelemetryFact::SessionsSampled { sessions: of_sessions, sample: REPLAYED_SESSIONS });
        let warnings = warnings.into_iter().flatten().map(|fact| Finding::warning("telemetry", fact));
        warnings.chain(sampled.map(|fact| Finding::assumption("telemetry", fact))).collect()
    }

    /// A session's own id leads to its person, so it is known only by its number.
    fn recording(&self, place: usize, stands_for: f64) -> Result<Recording> {
        let outline = &self.sessions[place];
        let Assembled { mut session, side_requests, servers } =
            assemble(&self.store.events(outline.id)?, &self.words, &self.list_prices);
        session.path = format!("session-{}", place + 1).into();
        session.reported = Some(Box::new(Reported {
            team: outline.team.map_or_else(|| NO_TEAM.into(), |team| self.team_names[&team].clone()),
            had_search_on: outline.had_search_on.unwrap_or(outline.likely_had_search_on),
            mode_is_unknown: outline.mode_is_unknown(),
            supposed_tools: servers.iter().filter_map(|server| self.supposed_tools(server)).collect(),
            servers,
            side_requests,
            stands_for,
        }));
        Ok(session)
    }

    /// A server is known by the tools that anyone has called or, if no one has, by its name.
    fn supposed_tools(&self, server: &Name) -> Option<Arc<[Name]>> {
        let of_preset = || {
            let called = self.called_tools.iter().filter_map(|tool| split_name(tool));
            let called = Vec::from_iter(called.filter(|(own, _)| *own == &**server).map(|(_, tool)| tool));
            let known =
                if called.is_empty() { recognise::by_name(server) } else { recognise::by_tools(server, &called) }?;
            Some(known.tool_names().map(|tool| full_name(server, &tool).into()).collect())
        };
        self.supposed_tools
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(server.clone())
            .or_insert_with(of_preset)
            .clone()
    }
}
