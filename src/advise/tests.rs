use serde_json::json;

use super::*;
use crate::claude_code::client::CacheTtl;
use crate::claude_code::transcript::{self, Interner, PriceList, Recording, Recordings};
use crate::compare::{Question, Study};
use crate::scenario::Scenario;

/// A made-up session on Sonnet 4.6, whose cache works by the rules.
#[derive(Clone, Copy)]
struct Work {
    day: i64,
    requests: u64,
    pause_seconds: i64,
    lifetime: CacheTtl,
    /// Every request calls this tool, and the context grows by its result.
    tool: &'static str,
    result_tokens: u64,
    deferred: &'static [&'static str],
}

const PLAIN: Work = Work {
    day: 0,
    requests: 8,
    pause_seconds: 10,
    lifetime: CacheTtl::FiveMinutes,
    tool: "Bash",
    result_tokens: 100,
    deferred: &["WebFetch"],
};

fn recording(work: Work) -> Recording {
    let mut lines = vec![
        json!({ "type": "attachment", "attachment": { "type": "deferred_tools_delta", "addedNames": work.deferred } }),
    ];
    let (mut input, mut cached) = (json!("Go."), 0);
    for request in 0..work.requests {
        let sent =
            jiff::Timestamp::from_second(1_785_000_000 + work.day * 86_400 + request as i64 * work.pause_seconds);
        let (timestamp, id) = (sent.unwrap().to_string(), format!("{}-{request}", work.day));
        let context = 40_000 + request * (work.result_tokens + 50);
        let read = if work.pause_seconds as f64 > work.lifetime.seconds() { 0 } else { cached };
        let for_an_hour = if work.lifetime == CacheTtl::OneHour { context - read } else { 0 };
        let usage = json!({
            "cache_read_input_tokens": read, "cache_creation_input_tokens": context - read, "output_tokens": 50,
            "cache_creation": { "ephemeral_1h_input_tokens": for_an_hour },
        });
        let call = json!({ "type": "tool_use", "id": id, "name": work.tool });
        let message = json!({ "id": id, "model": "claude-sonnet-4-6", "stop_reason": "tool_use", "usage": usage, "content": [call] });
        lines.push(json!({ "type": "user", "timestamp": timestamp, "message": { "content": input } }));
        lines.push(json!({ "type": "assistant", "timestamp": timestamp, "version": "2.1.260", "message": message }));
        input =
            json!([{ "type": "tool_result", "tool_use_id": id, "content": "abc".repeat(work.result_tokens as usize) }]);
        cached = context;
    }
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    transcript::read("project/session.jsonl".as_ref(), text.as_bytes(), &Interner::default()).unwrap()
}

fn advice(sessions: &[Work]) -> Vec<Advice> {
    let history = Recordings { sessions: sessions.iter().copied().map(recording).collect(), ..Recordings::default() };
    let scenario = Scenario::of_recordings(history.into());
    advise(&Study::new(&scenario, &Question::of_one(&scenario, None)).unwrap(), &()).unwrap()
}

fn bill(work: Work) -> f64 {
    PriceList::default().session_usd(&recording(work))
}

#[test]
fn a_lifetime_saves_what_the_session_really_costs_less_with_it() {
    for (pause_seconds, from, to) in
        [(600, CacheTtl::FiveMinutes, CacheTtl::OneHour), (10, CacheTtl::OneHour, CacheTtl::FiveMinutes)]
    {
        let work = Work { pause_seconds, lifetime: from, ..PLAIN };
        let [one] = &advice(&[work])[..] else { panic!("only the lifetime helps") };
        assert_eq!(one.proposal, Proposal::CacheLifetime { lifetime: to });
        let saving = bill(work) - bill(Work { lifetime: to, ..work });
        assert!((one.saving_usd.unwrap() / saving - 1.0).abs() < 0.03, "{one:?} against {saving}");
    }
    assert!(advice(&[PLAIN]).is_empty());
}

#[test]
fn a_change_that_the_latest_sessions_have_made_is_not_offered_again() {
    let slow = Work { pause_seconds: 600, ..PLAIN };
    let mut history = vec![slow];
    history.extend((1..5).map(|day| Work { day, lifetime: CacheTtl::OneHour, ..slow }));
    assert_eq!(advice(&history)[0].cheaper_sessions, 1);
    history.push(Work { day: 5, lifetime: CacheTtl::OneHour, ..slow });
    assert!(advice(&history).is_empty());
}

#[test]
fn only_a_server_that_no_session_calls_is_denied() {
    let names = (0..200).flat_map(|n| ["idle", "rare"].map(|server| &*format!("mcp__{server}__tool_{n}").leak()));
    let listing = Work { deferred: Vec::from_iter(names).leak(), ..PLAIN };
    let advice = advice(&[0, 1, 2, 3, 4].map(|day| Work {
        day,
        tool: if day == 1 { "mcp__rare__tool_1" } else { "Bash" },
        ..listing
    }));
    let denying = advice.iter().find(|one| matches!(one.proposal, Proposal::Deny { .. })).unwrap();
    assert_eq!(denying.settings, Some(json!({ "permissions": { "deny": ["mcp__idle"] } })));
}

#[test]
fn large_results_are_capped_and_a_long_context_is_compacted() {
    let advice = advice(&[Work { tool: "mcp__big__dump", result_tokens: 15_000, ..PLAIN }]);
    assert_eq!(advice[0].settings, Some(json!({ "env": { "MAX_MCP_OUTPUT_TOKENS": "10000" } })));

    let advice = self::advice(&[Work { requests: 200, result_tokens: 2000, ..PLAIN }]);
    let [one] = &advice[..] else { panic!("one window is offered") };
    assert_eq!(one.proposal, Proposal::CompactionWindow { tokens: 200_000 });
    assert!(one.text.contains("compactions") && (0.2..0.7).contains(&one.saving_share.unwrap()), "{one:?}");
}
