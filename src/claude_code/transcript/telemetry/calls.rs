//! Gives each tool's result to the request that called it. Telemetry links neither, so this goes by their times.

use foldhash::HashSet;

use super::event::{LogEvent, ToolResult};
use crate::claude_code::client::{RELEASES, full_name};
use crate::claude_code::transcript::names::Name;
use crate::claude_code::transcript::recording::{Call, Recording, Turn, UNNAMED_SERVER};

/// How many of the latest requests are looked at. Only parallel subagents make it more than two.
const MOST_CANDIDATES: usize = 64;

/// A request: its start, its conversation (0 for the session's own), and its place there.
type RequestAt = (f64, usize, usize);

pub fn attach(session: &mut Recording, results: &[(LogEvent, ToolResult)], words: &[Name]) {
    let starts = |(lane, conversation): (usize, &Recording)| {
        let turns = conversation.turns.iter().enumerate();
        Vec::from_iter(turns.filter_map(|(place, turn)| Some((turn.started?, lane, place))))
    };
    let lanes = session.conversations().enumerate().filter(|(_, conversation)| !conversation.is_summary);
    let mut requests: Vec<RequestAt> = lanes.flat_map(starts).collect();
    requests.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (event, result) in results {
        let call = Call {
            tool: result.tool.map_or_else(Name::default, |tool| words[tool as usize].clone()),
            result_chars: result.bytes,
            failed: result.bytes.is_none(),
            agent_type: result.agent_type.map(|kind| words[kind as usize].clone()),
            ..Call::default()
        };
        let ended = event.seconds().unwrap_or(0.0);
        let times = (ended - f64::from(result.duration_millis) / 1e3, ended);
        if let Some((lane, place)) = caller(session, &requests, times, call.is_delegation()) {
            let conversation = if lane == 0 { &mut *session } else { &mut session.subagents[lane - 1] };
            conversation.turns[place].calls.push(call);
        }
    }
    note_what_searches_loaded(&mut session.turns);
    session.subagents.iter_mut().for_each(|subagent| note_what_searches_loaded(&mut subagent.turns));
}

/// A tool starts while its request's reply streams, or soon after, and ends before that conversation's next request.
fn caller(
    session: &Recording,
    requests: &[RequestAt],
    (started, ended): (f64, f64),
    only_main: bool,
) -> Option<(usize, usize)> {
    let turns = |lane: usize| if lane == 0 { &session.turns } else { &session.subagents[lane - 1].turns };
    let earlier = requests[..requests.partition_point(|(start, ..)| *start <= started)].iter().rev();
    let could_have = |&&(_, lane, place): &&RequestAt| match turns(lane).get(place + 1) {
        _ if only_main && lane > 0 => false,
        Some(next) => next.started.is_none_or(|start| ended <= start + 0.001),
        // A subagent's last reply is its answer.
        None => lane == 0,
    };
    let distance =
        |&&(_, lane, place): &&RequestAt| (turns(lane)[place].ended.unwrap_or(0.0) - started).abs().to_bits();
    let of_main =
        || session.turns.partition_point(|turn| turn.started.is_none_or(|start| start <= started)).checked_sub(1);
    let nearest = earlier.take(MOST_CANDIDATES).filter(could_have).min_by_key(distance);
    let (lane, place) = nearest.map(|&(_, lane, place)| (lane, place)).or_else(|| Some((0, of_main()?)))?;
    // Only a call or a prompt leads to a request, so one that follows neither shows that its duration is too long.
    let (own, before) = (&turns(lane)[place], place.checked_sub(1).map(|before| &turns(lane)[before]));
    let lacks_a_cause = before.is_some_and(|before| before.calls.is_empty()) && !own.before.new_user_turn;
    let is_early = own.ended.is_some_and(|reply_ended| ended < reply_ended) && own.calls.is_empty();
    Some((lane, if lacks_a_cause && is_early { place - 1 } else { place }))
}

/// A search's result is not recorded, so it is taken to have loaded the deferrable tools that are first called after it.
/// MCP calls with no name count as one tool for each search.
fn note_what_searches_loaded(turns: &mut [Turn]) {
    let (mut last_search, mut searches, mut known) = (None, 0, HashSet::default());
    for place in 0..turns.len() {
        if turns[place].before.compaction.is_some() {
            (last_search, known) = Default::default();
        }
        for number in 0..turns[place].calls.len() {
            let call = &mut turns[place].calls[number];
            if call.tool.is_empty() {
                call.tool = full_name(UNNAMED_SERVER, &format!("tool_{}", searches.max(1))).into();
            }
            let is_deferrable =
                || call.is_mcp() || RELEASES.deferrable_builtins.iter().any(|(name, _)| **name == *call.tool);
            if call.is_search() {
                (last_search, searches) = (Some((place, number)), searches + 1);
            } else if let Some((turn, search)) = last_search.filter(|(turn, _)| *turn < place && is_deferrable())
                && known.insert(call.tool.clone())
            {
                let tool = call.tool.clone();
                let search = &mut turns[turn].calls[search];
                search.loaded = search.loaded.iter().cloned().chain([tool]).collect();
            }
        }
    }
}
