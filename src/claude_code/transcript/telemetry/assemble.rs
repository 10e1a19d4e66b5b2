//! Puts one session's events back together as a recording.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::event::{ApiRequest, Happening, LogEvent, RequestSource, ToolResult, Word};
use super::{calls, lifetime, subagents};
use crate::claude_code::client::{Version, server_of};
use crate::claude_code::transcript::bill::PriceList;
use crate::claude_code::transcript::names::Name;
use crate::claude_code::transcript::recording::{Compaction, Interlude, Recording, Turn, UNNAMED_SERVER};

pub struct Assembled {
    pub session: Recording,
    pub side_requests: Vec<Turn>,
    /// The named servers that connected or were called.
    pub servers: Vec<Name>,
}

struct SessionBuilder<'a> {
    words: &'a [Name],
    prices: &'a PriceList,
    session: Recording,
    side_requests: Vec<Turn>,
    since_last_turn: Interlude,
    last_prompt: Option<f64>,
    /// The size of the summary since the last request.
    summary_chars: u32,
    /// That of the last event.
    sequence: u32,
    version: Option<(Word, Option<Version>)>,
}

pub fn assemble(events: &[LogEvent], words: &[Name], prices: &PriceList) -> Assembled {
    let mut own = SessionBuilder {
        words,
        prices,
        session: Recording::default(),
        side_requests: Vec::new(),
        since_last_turn: Interlude::default(),
        last_prompt: None,
        summary_chars: 0,
        sequence: 0,
        version: None,
    };
    let (mut results, mut servers) = (Vec::<(LogEvent, ToolResult)>::new(), IndexSet::<Name>::new());
    let main_model = costliest_unstated_model(events);
    for event in events {
        // The count starts again with each process.
        own.since_last_turn.resumed |= event.sequence < own.sequence / 2 && own.has_paused_until(event);
        own.sequence = event.sequence;
        let since = &mut own.since_last_turn;
        match event.what {
            Happening::Connection { server } => servers.extend(server.map(|server| words[server as usize].clone())),
            Happening::Prompt { chars } => {
                since.prompt_chars = Some(since.prompt_chars.unwrap_or(0).saturating_add(chars));
                (since.new_user_turn, own.last_prompt) = (true, event.seconds());
            }
            Happening::HookText { chars } => since.hook_chars = since.hook_chars.saturating_add(chars),
            Happening::Compaction { manual, context_before } => {
                since.compaction = Some(Compaction { manual, context_before, summary_chars: 0 })
            }
            Happening::Request(request) => own.request(event, &request, main_model),
            Happening::Call(result) => results.push((*event, result)),
        }
    }
    let SessionBuilder { mut session, side_requests, .. } = own;
    calls::attach(&mut session, &results, words);
    note_a_late_start(&mut session, &results);
    mark_lifetimes(&mut session, &side_requests, prices);
    let called = session.conversations().flat_map(Recording::calls).filter_map(|call| server_of(&call.tool));
    servers
        .extend(called.filter(|server| *server != UNNAMED_SERVER).collect::<IndexSet<_>>().into_iter().map(Name::from));
    Assembled { session, side_requests, servers: servers.into_iter().collect() }
}

/// Where requests do not say what they are for, the conversation is taken to be on the model that carried most.
fn costliest_unstated_model(events: &[LogEvent]) -> Option<Word> {
    let mut by_model = HashMap::<Word, (u64, u64)>::default();
    for event in events {
        if let Happening::Request(request @ ApiRequest { purpose: RequestSource::Unstated, .. }) = event.what {
            let (input, last) = by_model.entry(request.model).or_default();
            (*input, *last) = (*input + request.tokens[..3].iter().copied().map(u64::from).sum::<u64>(), event.millis);
        }
    }
    by_model.into_iter().max_by_key(|(_, size)| *size).map(|(model, _)| model)
}

impl SessionBuilder<'_> {
    /// Events of one moment can be out of their order by a little, which is no new process.
    fn has_paused_until(&self, event: &LogEvent) -> bool {
        let last_end = self.session.turns.last().and_then(|turn| turn.ended);
        last_end.zip(event.seconds()).is_some_and(|(ended, now)| now > ended + 1.0)
    }

    fn request(&mut self, event: &LogEvent, request: &ApiRequest, main_model: Option<Word>) {
        let mut turn = event.turn(request, self.words);
        if let Some(word) = event.sender.version.filter(|word| self.version.is_none_or(|(known, _)| known != *word)) {
            self.version = Some((word, self.words[word as usize].parse().ok()));
        }
        turn.version = self.version.and_then(|(_, version)| version);
        match request.purpose {
            RequestSource::Main { is_headless } => {
                self.session.entrypoint.get_or_insert_with(|| if is_headless { "sdk-cli" } else { "cli" }.into());
                self.main_request(turn);
            }
            RequestSource::Unstated if Some(request.model) == main_model => self.main_request(turn),
            RequestSource::Subagent { kind } => {
                subagents::add(&mut self.session.subagents, kind.map(|kind| self.words[kind as usize].clone()), turn);
            }
            RequestSource::Summary => {
                self.summary_chars =
                    (turn.usage.output as f64 * self.prices.model(&turn.model).generation.chars_per_token()) as u32;
                self.since_last_turn.compaction.get_or_insert_default();
                self.session.subagents.push(Recording { is_summary: true, ..subagents::of_one(turn, None) });
            }
            RequestSource::Side | RequestSource::Unstated => self.side_requests.push(turn),
        }
    }

    fn main_request(&mut self, mut turn: Turn) {
        let previous = self.session.turns.last();
        turn.before = std::mem::take(&mut self.since_last_turn);
        // A request starts neither before its prompt nor before the last reply has ended.
        let earliest = [self.last_prompt.take(), previous.and_then(|previous| previous.ended)].into_iter().flatten();
        turn.started = turn.started.map(|started| earliest.fold(started, f64::max));
        // A compaction that left this context as large as it was is a subagent's.
        let full = previous.map(|previous| previous.last_context() + previous.usage.output);
        turn.before.compaction.take_if(|_| full.is_some_and(|full| turn.usage.input() >= full));
        if let Some(compaction) = &mut turn.before.compaction {
            compaction.context_before = compaction.context_before.or(full.and_then(|full| full.try_into().ok()));
            compaction.summary_chars = std::mem::take(&mut self.summary_chars);
            self.session.compactions += 1;
        }
        self.session.turns.push(turn);
    }
}

/// A session whose start is in a file that was rotated away has more in its first request than a startup context.
fn note_a_late_start(session: &mut Recording, results: &[(LogEvent, ToolResult)]) {
    let Some((first, later)) = session.turns.split_first() else { return };
    let follows_a_call = results
        .first()
        .and_then(|(event, _)| event.seconds())
        .zip(first.started)
        .is_some_and(|(call, start)| call < start);
    let lacks_its_prompt = later.iter().any(|turn| turn.before.new_user_turn) || follows_a_call;
    if !first.before.new_user_turn && first.before.compaction.is_none() && lacks_its_prompt {
        let mut earlier = Turn {
            model: first.model.clone(),
            version: first.version,
            started: first.started,
            ended: first.started,
            ..Turn::default()
        };
        earlier.usage.cache_read = first.usage.cache_read;
        session.inherited = Some(earlier);
    }
}

fn mark_lifetimes(session: &mut Recording, side_requests: &[Turn], prices: &PriceList) {
    let others = session.subagents.iter().flat_map(|subagent| &subagent.turns).chain(side_requests);
    let mut other_starts: Vec<f64> = others.filter_map(|turn| turn.started).collect();
    other_starts.sort_by(f64::total_cmp);
    lifetime::mark(&mut session.turns, &other_starts, prices);
    for subagent in &mut session.subagents {
        lifetime::mark(&mut subagent.turns, &[], prices);
        subagent.entrypoint.clone_from(&session.entrypoint);
    }
}
