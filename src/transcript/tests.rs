//! One case for each trap of the format.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn answer(id: &str, context: u32, output: u32, tools: &[&str]) -> Value {
    let calls: Vec<Value> = tools.iter().map(|tool| json!({ "type": "tool_use", "id": format!("{id}-{tool}"), "name": tool, "input": { "query": "select:x" } })).collect();
    let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": context - 11, "cache_creation_input_tokens": 10, "output_tokens": output });
    json!({ "type": "assistant", "message": { "id": id, "model": "claude-opus-5", "usage": usage, "content": calls } })
}

fn user(content: impl Into<Value>) -> Value {
    json!({ "type": "user", "message": { "content": content.into() } })
}

fn with(mut line: Value, key: &str, value: impl Into<Value>) -> Value {
    line[key] = value.into();
    line
}

fn text_of(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn parse(bytes: &[u8]) -> Recording {
    read(Path::new("t.jsonl"), bytes, &Names::default()).unwrap()
}

fn recording(lines: &[Value]) -> Recording {
    parse(text_of(lines).as_bytes())
}

#[test]
fn lines_of_one_response_are_one_request_with_the_last_usage() {
    let result = user(json!([{ "type": "tool_result", "tool_use_id": "m-Read", "content": "é".repeat(30) }]));
    let turns = recording(&[answer("m", 100, 2, &["Read"]), result, answer("m", 100, 90, &["Read", "Bash"])]).turns;
    assert_eq!((turns.len(), turns[0].usage.input(), turns[0].usage.output), (1, 100, 90));
    assert_eq!(turns[0].calls.iter().map(|call| call.result_chars).collect::<Vec<_>>(), [Some(30), None]);
    assert!(!turns[0].output_is_final, "no line had a stop reason");
}

#[test]
fn sidechains_repeats_progress_and_synthetic_messages_are_not_requests() {
    let mut synthetic = answer("s", 100, 0, &[]);
    synthetic["message"]["model"] = "<synthetic>".into();
    let read = recording(&[
        with(answer("a", 100, 1, &[]), "uuid", "1"),
        with(answer("b", 100, 1, &[]), "uuid", "1"),
        with(answer("c", 100, 1, &[]), "isSidechain", true),
        with(answer("d", 100, 1, &[]), "isApiErrorMessage", true),
        json!({ "type": "progress", "data": answer("e", 100, 1, &[]) }),
        synthetic,
    ]);
    assert_eq!((read.turns.len(), read.side_turns.len()), (1, 1));
}

#[test]
fn only_typed_text_that_led_to_a_request_is_a_prompt() {
    let prompt_of =
        |lines: &[Value]| recording(&[lines, &[answer("m", 100, 1, &[])]].concat()).turns[0].before.prompt_chars;
    assert_eq!(prompt_of(&[user("hello"), with(user("skill"), "isMeta", true)]), Some(10));
    assert_eq!(prompt_of(&[user("<command-name>/cost"), user("<local-command-stdout>1"), user("hi")]), Some(2));
    assert_eq!(prompt_of(&[user("<task-notification>done"), user("[Request interrupted]")]), None);
}

#[test]
fn a_boundary_is_a_compaction_and_a_microcompaction_is_not() {
    let read = recording(&[
        json!({ "type": "system", "subtype": "microcompact_boundary" }),
        answer("a", 100, 1, &[]),
        json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": { "trigger": "manual", "preTokens": 900 } }),
        with(user("four"), "isCompactSummary", true),
        answer("b", 100, 1, &[]),
    ]);
    let compaction = read.turns[1].before.compaction.unwrap();
    assert!(read.turns[0].before.old_results_cleared && read.turns[0].before.compaction.is_none());
    assert_eq!(
        (read.compactions, compaction.manual, compaction.context_before, compaction.summary_chars),
        (1, true, Some(900), 4)
    );
}

#[test]
fn with_several_passes_the_context_is_the_last_ones() {
    let mut line = answer("m", 210, 5, &[]);
    let pass = |kind, input| json!({ "type": kind, "input_tokens": input });
    line["message"]["usage"]["iterations"] =
        json!([pass("message", 100), pass("advisor_message", 999), pass("message", 110)]);
    let turn = &recording(&[line]).turns[0];
    assert_eq!((turn.usage.input(), turn.first_context(), turn.last_context()), (210, 100, 110));
}

#[test]
fn a_search_gives_the_tools_that_it_loaded() {
    let references = json!([{ "type": "tool_reference", "tool_name": "mcp__a__x" }]);
    let read = recording(&[
        json!({ "type": "attachment", "attachment": { "type": "deferred_tools_delta", "addedNames": ["mcp__a__x", "WebFetch", "WebFetch"] } }),
        answer("m", 100, 1, &[SEARCH_TOOL]),
        user(json!([{ "type": "tool_result", "tool_use_id": "m-ToolSearch", "content": references }])),
    ]);
    assert_eq!(read.turns[0].loaded().map(|name| &**name).collect::<Vec<_>>(), ["mcp__a__x"]);
    assert!(read.turns[0].calls[0].is_select && read.deferred.len() == 2 && read.had_search_on());
}

#[test]
fn bad_lines_are_skipped_and_counted_but_half_an_emoji_is_not_one() {
    let good = text_of(&[answer("m", 100, 1, &[])]);
    let read = parse(
        format!("\0\0\0\n\n[1]\n{{\"type\":\"user\",\"message\":{{\"content\":\"\\ud83d\"}}}}\n{good}{}", &good[..40])
            .as_bytes(),
    );
    assert_eq!((read.turns.len(), read.parsed_lines, read.skipped_lines), (1, 2, 3));
}

#[test]
fn a_forks_copied_requests_count_once_and_stay_with_the_original() {
    let folder = tempfile::tempdir().unwrap();
    let shared = answer("shared", 100, 1, &[]);
    std::fs::write(
        folder.path().join("a-fork.jsonl"),
        text_of(&[with(shared.clone(), "forkedFrom", json!({})), answer("own", 200, 1, &[])]),
    )
    .unwrap();
    std::fs::write(folder.path().join("b.jsonl"), text_of(&[shared])).unwrap();
    let all = read_all(&[folder.path().to_owned()], &()).unwrap();
    let contexts: Vec<Vec<u64>> =
        all.sessions.iter().map(|session| session.turns.iter().map(Turn::last_context).collect()).collect();
    assert_eq!(contexts, [[200], [100]]);
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn damage_to_one_line_costs_at_most_that_line(place in any::<prop::sample::Index>(), damage in prop::collection::vec(1..=255_u8, 1..20)) {
        let [first, mut second, third] = ["a", "b", "c"].map(|id| text_of(&[answer(id, 100, 1, &["Read"])]).into_bytes());
        let place = place.index(second.len() - 1);
        second.splice(place..place, damage);
        prop_assert!((2..=3).contains(&parse(&[first, second, third].concat()).turns.len()));
    }
}
