//! What recorded sessions are billed. Unless a test says otherwise, the model is Sonnet 4.6: $3.75 for a million
//! tokens written, $0.30 for a million read and $15 for a million of output.

mod earlier_runs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mock, with_keys};

const SONNET: &str = "claude-sonnet-4-6";
const TODAY: &str = "2026-12-01";

/// Tokens written, read and put out.
type Tokens = [u64; 3];

const FIRST: Tokens = [40_000, 0, 1000];
const SECOND: Tokens = [2000, 40_000, 400];
const THIRD: Tokens = [4000, 42_000, 200];

fn usd(all: &[Tokens]) -> f64 {
    let [written, read, output] = sum(all).map(|tokens| tokens as f64 * 1e-6);
    3.75 * written + 0.3 * read + 15.0 * output
}

fn sum(all: &[Tokens]) -> Tokens {
    [0, 1, 2].map(|kind| all.iter().map(|tokens| tokens[kind]).sum())
}

fn usage([written, read, output]: Tokens) -> Value {
    json!({ "cache_creation_input_tokens": written, "cache_read_input_tokens": read, "output_tokens": output })
}

fn reply(id: &str, tokens: Tokens) -> Value {
    let message = json!({ "id": id, "model": SONNET, "stop_reason": "end_turn", "usage": usage(tokens) });
    json!({ "type": "assistant", "timestamp": format!("{TODAY}T10:00:00Z"), "message": message })
}

fn with_message(line: &Value, keys: Value) -> Value {
    with_keys(line, json!({ "message": with_keys(&line["message"], keys) }))
}

fn on(day: &str, line: &Value) -> Value {
    with_keys(line, json!({ "timestamp": format!("{day}T10:00:00Z") }))
}

fn init(release: &str) -> Value {
    json!({ "type": "system", "subtype": "init", "model": SONNET, "claude_code_version": release })
}

fn totals(all: &[Tokens]) -> Value {
    let [written, read, output] = sum(all);
    json!({ "cacheCreationInputTokens": written, "cacheReadInputTokens": read, "outputTokens": output })
}

fn result(own: Tokens, by_model: Value) -> Value {
    json!({ "type": "result", "subtype": "success", "session_id": "s", "uuid": format!("{own:?}"), "duration_ms": 3000,
        "usage": usage(own), "modelUsage": by_model })
}

fn write(sandbox: &Sandbox, name: &str, lines: &[Value]) {
    sandbox.write(name, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

fn history(files: &[&[Value]]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().enumerate().for_each(|(number, lines)| write(&sandbox, &format!("t/{number}.jsonl"), lines));
    sandbox
}

fn profile(files: &[&[Value]]) -> Value {
    history(files).json("profile t")
}

fn has_finding(answer: &Value, code: &str) -> bool {
    items(&answer["findings"]).iter().any(|finding| finding["code"] == code)
}

#[track_caller]
fn assert_usd(found: &Value, wanted: f64) {
    assert!((found.as_f64().unwrap() - wanted).abs() < 1e-6, "{found} for {wanted}");
}

/// The bill of `profile` and of `replay`, whose simulation must come near it.
#[track_caller]
fn assert_billed(sandbox: &Sandbox, flags: &str, wanted: f64) {
    assert_usd(&sandbox.json(&format!("profile t {flags}"))["costUsd"], wanted);
    let session = &sandbox.json(&format!("replay t {flags}"))["sessions"][0];
    assert_usd(&session["recorded"]["costUsd"], wanted);
    let simulated = session["simulated"]["costUsd"].as_f64().unwrap();
    assert!((simulated / wanted - 1.0).abs() < 0.02, "simulated {simulated} for {wanted}");
}

/// What `bench` makes of these streams, as the runs of one option.
fn bench(runs: &[&[Value]]) -> Value {
    let sandbox = Sandbox::new();
    runs.iter().enumerate().for_each(|(number, lines)| write(&sandbox, &format!("runs/a/task/{number}.jsonl"), lines));
    sandbox.json("bench --from runs")
}

#[test]
fn a_streams_totals_are_billed_by_lifetime_search_and_region_under_any_name() {
    let hidden = [100_000, 0, 5000];
    let all = |keys| with_keys(&totals(&[FIRST, hidden]), keys);
    let (listed, arn) = (usd(&[FIRST, hidden]), "arn:aws:bedrock:us-east-1:1:application-inference-profile/x");
    for (by_model, wanted) in [
        (json!({ SONNET: all(json!({ "webSearchRequests": 12 })) }), listed + 0.12),
        (json!({ SONNET: all(json!({ "cacheCreationEphemeral1hInputTokens": 100_000 })) }), listed + 0.225),
        (json!({ arn: all(json!({ "canonicalModel": SONNET })), "other": totals(&[]) }), listed),
        (json!({ "sonnet[1m]": all(json!({})) }), listed),
        (json!({ "global.anthropic.claude-sonnet-4-6": all(json!({})) }), listed),
        (json!({ "eu.anthropic.claude-sonnet-4-6": all(json!({ "canonicalModel": SONNET })) }), listed * 1.1),
    ] {
        let stream = [init("2.1.358"), reply("a", FIRST), result(FIRST, by_model)];
        assert_usd(&profile(&[&stream])["costUsd"], wanted);
        assert_usd(&bench(&[&stream])["spentUsd"], wanted);
    }

    let unmatched = json!({ "one": all(json!({})), "other": all(json!({})) });
    let profile = profile(&[&[init("2.1.358"), reply("a", FIRST), result(FIRST, unmatched)]]);
    assert_usd(&profile["costUsd"], usd(&[FIRST]));
    assert!(has_finding(&profile, "totals-unmatched"));
}

#[test]
fn a_web_search_costs_a_cent_once() {
    let mut searching = reply("a", FIRST);
    searching["message"]["usage"]["server_tool_use"] = json!({ "web_search_requests": 3 });
    let call = json!({ "content": [{ "type": "tool_use", "id": "call", "name": "WebSearch" }] });
    let found = json!({ "type": "user", "toolUseResult": { "searchCount": 2 },
        "message": { "content": [{ "type": "tool_result", "tool_use_id": "call" }] } });
    let lines = [searching.clone(), with_message(&searching, call), found, reply("b", SECOND)];
    assert_billed(&history(&[&lines]), "", usd(&[FIRST, SECOND]) + 0.05);

    let by_model = json!({ SONNET: with_keys(&totals(&[FIRST]), json!({ "webSearchRequests": 3 })) });
    assert_usd(&profile(&[&[init("2.1.358"), searching, result(FIRST, by_model)]])["costUsd"], usd(&[FIRST]) + 0.03);
}

/// A reply that Sonnet wrote after Opus 5 declined, which costs five thirds as much.
fn after_fallback(declined: Tokens, category: &str) -> Value {
    let attempt = |kind, model, tokens| with_keys(&usage(tokens), json!({ "type": kind, "model": model }));
    let attempts = [attempt("message", "claude-opus-5", declined), attempt("fallback_message", SONNET, FIRST)];
    let keys = json!({
        "model": "claude-opus-5",
        "content": [{ "type": "fallback", "trigger": { "type": "refusal", "category": category } }],
        "usage": with_keys(&usage(FIRST), json!({ "iterations": attempts })),
    });
    with_message(&reply("a", FIRST), keys)
}

#[test]
fn a_declined_attempt_is_billed_at_its_own_price_if_it_wrote_or_its_category_is_billed() {
    let (wrote, silent) = ([40_000, 0, 600], [40_000, 0, 0]);
    for (declined, category, billed) in [(wrote, "cyber", wrote), (silent, "cyber", [0; 3]), (silent, "bio", silent)] {
        let line = after_fallback(declined, category);
        let wanted = usd(&[FIRST]) + usd(&[billed]) * 5.0 / 3.0;
        assert_billed(&history(&[std::slice::from_ref(&line)]), "", wanted);

        let of_subagent = with_keys(&line, json!({ "isSidechain": true }));
        assert_usd(&profile(&[&[reply("b", SECOND), of_subagent]])["costUsd"], wanted + usd(&[SECOND]));
        let by_model = json!({ SONNET: totals(&[FIRST]), "claude-opus-5": totals(&[declined]) });
        assert_usd(&profile(&[&[init("2.1.358"), line, result(FIRST, by_model)]])["costUsd"], wanted);
    }
}

#[test]
fn a_declined_attempt_with_no_model_has_that_of_the_fallback_block() {
    let declined = [40_000, 0, 600];
    let mut line = with_message(&after_fallback(declined, "cyber"), json!({ "model": SONNET }));
    line["message"]["usage"]["iterations"][0]["model"] = Value::Null;
    line["message"]["content"][0]["from"] = json!({ "model": "claude-opus-5" });
    assert_billed(&history(&[&[line]]), "", usd(&[FIRST]) + usd(&[declined]) * 5.0 / 3.0);
}

#[test]
fn a_free_refusal_comes_off_a_streams_totals_only_if_they_count_it() {
    let (refused, hidden) = ([2000, 40_000, 0], [9000, 20_000, 900]);
    let refusal = with_message(&reply("b", refused), json!({ "stop_reason": "refusal" }));
    for counted in [FIRST, sum(&[FIRST, refused])] {
        let ending = result(counted, json!({ SONNET: totals(&[counted, hidden]) }));
        let stream = [init("2.1.300"), reply("a", FIRST), refusal.clone(), ending];
        assert_usd(&profile(&[&stream])["costUsd"], usd(&[FIRST, hidden]));
    }
}

#[test]
fn an_unknown_model_that_only_the_totals_have_is_named() {
    let by_model = json!({ SONNET: totals(&[FIRST]), "house-model": totals(&[[0, 0, 500]]) });
    let profile = profile(&[&[init("2.1.300"), reply("a", FIRST), result(FIRST, by_model)]]);
    assert!(has_finding(&profile, "models-priced-as-others"));
}

#[test]
fn a_refusal_with_no_output_is_free_but_for_some_categories_and_days() {
    for (day, category, output, is_billed) in [
        (TODAY, json!("cyber"), 0, false),
        (TODAY, json!(null), 0, false),
        (TODAY, json!("cyber"), 5, true),
        ("2026-09-24", json!("frontier_llm"), 0, true),
        ("2026-09-23", json!("frontier_llm"), 0, false),
        ("2026-06-01", json!("cyber"), 0, true),
    ] {
        let refused = [2000, 40_000, output];
        let keys = json!({ "stop_reason": "refusal", "stop_details": { "category": category } });
        let lines = [reply("a", FIRST), with_message(&reply("b", refused), keys)].map(|line| on(day, &line));
        let sandbox = history(&[&lines]);
        assert_billed(&sandbox, "", usd(&[FIRST, if is_billed { refused } else { [0; 3] }]));
        assert!(!has_finding(&sandbox.json("profile t"), "requests-without-usage"));
    }
}

#[test]
fn a_zeroed_line_is_a_copy_wherever_it_stands() {
    let (first, second, zeroed) = (reply("a", FIRST), reply("b", SECOND), reply("a", [0; 3]));
    let with_request = |line, id| with_keys(line, json!({ "requestId": id }));
    let with_uuid = |line| with_keys(line, json!({ "uuid": "one" }));
    let mut of_absent = reply("gone", [0; 3]);
    of_absent["message"]["usage"]["cache_creation"] = json!({ "ephemeral_5m_input_tokens": 900 });
    for files in [
        vec![vec![first.clone(), zeroed.clone(), second.clone()]],
        vec![vec![zeroed.clone(), first.clone(), second.clone()]],
        vec![vec![with_request(&first, "1"), second.clone(), with_request(&zeroed, "2")]],
        vec![vec![with_uuid(&zeroed), with_uuid(&first), with_uuid(&zeroed), second.clone()]],
        vec![vec![first.clone()], vec![zeroed.clone(), second.clone()]],
        vec![vec![zeroed, second.clone()], vec![first.clone()]],
        vec![vec![of_absent, first, second]],
    ] {
        let profile = profile(&files.iter().map(Vec::as_slice).collect::<Vec<_>>());
        assert_usd(&profile["costUsd"], usd(&[FIRST, SECOND]));
        assert!(profile["requests"] == 2 && !has_finding(&profile, "requests-without-usage"));
    }
}

#[test]
fn a_price_that_changed_in_mid_session_holds_from_its_day() {
    let at = |time, id, tokens| {
        let line = with_message(&reply(id, tokens), json!({ "model": "claude-sonnet-5-5" }));
        with_keys(&line, json!({ "timestamp": time }))
    };
    let mut lines =
        vec![at("2026-10-06T23:59:00Z", "a", [100_000, 0, 0]), at("2026-10-06T23:59:30Z", "b", [0, 100_000, 0])];
    lines.extend(["c", "d"].map(|id| at("2026-10-07T00:00:30Z", id, [0, 100_000, 0])));
    assert_billed(&history(&[&lines]), "", 0.25 + 0.02 + 2.0 * 0.01);
}

#[test]
fn a_clouds_requests_take_their_region_from_the_scenario() {
    for (mark, provider, global) in [
        ("bdrk", "bedrock", json!({ "model": "global.anthropic.claude-sonnet-4-6" })),
        ("vrtx", "vertex", json!({ "env": { "CLOUD_ML_REGION": "global" } })),
    ] {
        let sandbox = history(&[&[reply(&format!("msg_{mark}_a"), FIRST), reply(&format!("msg_{mark}_b"), SECOND)]]);
        assert_billed(&sandbox, "", usd(&[FIRST, SECOND]));
        assert!(has_finding(&sandbox.json("profile t"), "region-not-recorded"));

        let regional = json!({ "servers": {}, "client": { "provider": provider } });
        for (scenario, factor) in [(with_keys(&regional, global), 1.0), (regional, 1.1)] {
            sandbox.write_json("s.json", &scenario);
            assert_billed(&sandbox, "--scenario s.json", factor * usd(&[FIRST, SECOND]));
        }
    }
}

#[test]
fn a_subagent_whose_file_is_missing_is_named() {
    let call = json!({ "content": [{ "type": "tool_use", "id": "call", "name": "Agent" }] });
    let session = |is_error: bool, agent: Value| {
        let block = json!({ "type": "tool_result", "tool_use_id": "call", "is_error": is_error });
        let done = json!({ "type": "user", "toolUseResult": { "agentId": agent }, "message": { "content": [block] } });
        history(&[&[with_message(&reply("a", FIRST), call.clone()), done]])
    };
    let is_named = |sandbox: &Sandbox, command| has_finding(&sandbox.json(command), "subagent-files-missing");
    assert!(is_named(&session(false, json!(null)), "profile t") && !is_named(&session(true, json!(null)), "profile t"));

    let sandbox = session(false, json!("x"));
    assert!(is_named(&sandbox, "profile t") && is_named(&sandbox, "replay t"));
    write(&sandbox, "t/later.jsonl", &[on("2026-12-20", &reply("c", FIRST))]);
    assert!(is_named(&sandbox, "profile t --until 2026-12-05") && !is_named(&sandbox, "profile t --since 2026-12-05"));
    let line = with_keys(&reply("b", SECOND), json!({ "isSidechain": true, "agentId": "x" }));
    write(&sandbox, "t/0/subagents/agent-x.jsonl", &[line]);
    assert!(!is_named(&sandbox, "profile t/0.jsonl"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_each_file_is_read_once() {
    let sandbox = history(&[&[reply("a", FIRST), json!("not an entry")]]);
    write(&sandbox, "elsewhere/s.jsonl", &[reply("b", SECOND)]);
    for (link, target) in [
        ("t/linked", "elsewhere"),
        ("t/twice", "elsewhere"),
        ("t/same.jsonl", "t/0.jsonl"),
        ("elsewhere/back", "t"),
        ("t/broken", "gone"),
        ("t/itself", "t/itself"),
    ] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    assert_usd(&sandbox.json("profile t")["costUsd"], usd(&[FIRST, SECOND]));
    sandbox.run("profile t elsewhere").expect(0, "Skipped 1 line ");
}

#[cfg(unix)]
#[test]
fn a_linked_session_has_the_subagents_beside_its_target() {
    let sandbox = history(&[&[reply("a", FIRST)]]);
    write(&sandbox, "elsewhere/s.jsonl", &[reply("b", SECOND)]);
    let inner = with_keys(&reply("c", THIRD), json!({ "isSidechain": true }));
    write(&sandbox, "elsewhere/s/subagents/agent-x.jsonl", &[inner]);
    std::os::unix::fs::symlink(sandbox.path("elsewhere/s.jsonl"), sandbox.path("t/link.jsonl")).unwrap();
    assert_usd(&sandbox.json("profile t")["costUsd"], usd(&[FIRST, SECOND, THIRD]));
    assert_usd(&sandbox.json("profile t/link.jsonl")["costUsd"], usd(&[SECOND, THIRD]));
}

#[test]
fn only_the_first_fast_request_is_blamed_for_a_miss() {
    let missing = |(id, speed)| {
        let mut line = reply(id, FIRST);
        line["message"]["usage"]["speed"] = json!(speed);
        line
    };
    let lines = [("a", "standard"), ("b", "fast"), ("c", "standard"), ("d", "fast")].map(missing);
    let profile = profile(&[&lines]);
    let of_model = items(&profile["cacheMisses"]).iter().find(|misses| misses["cause"] == "model").unwrap();
    assert_eq!(of_model["tokens"], 40_000);
}

#[test]
fn an_unknown_models_assumed_window_is_a_warning_until_its_own_is_given() {
    let check = |flags| Sandbox::new().json(&format!("check --add git --model house-model {flags}"));
    let (assumed, given) = (check(""), check("--set env.CLAUDE_CODE_MAX_CONTEXT_TOKENS=128000"));
    assert!(assumed["window"] == 1_000_000 && has_finding(&assumed, "unknown-model-window"));
    assert!(given["window"] == 128_000 && !has_finding(&given, "unknown-model-window"));
}

#[test]
fn a_shells_region_is_captured_only_for_its_own_provider() {
    let sandbox = Sandbox::new();
    sandbox.write_json(".mcp.json", &json!({ "mcpServers": { "depot": mock("plain") } }));
    for (on_bedrock, is_kept) in [("1", true), ("0", false)] {
        let mut command = sandbox.command(&format!("capture --yes --out {on_bedrock}"));
        command.env("AWS_REGION", "sa-east-1").env("CLAUDE_CODE_USE_BEDROCK", on_bedrock).output().unwrap();
        assert_eq!(sandbox.read(&format!("{on_bedrock}/scenario.json")).contains("sa-east-1"), is_kept);
    }
}
