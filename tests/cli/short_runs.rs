//! Short, repeated runs: what earlier ones leave cached, the tools that they have, and where search starts to pay.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mean, synthetic};

fn off_and_on(scenario: &Value) -> Value {
    Sandbox::new().on(scenario, "compare", "--modes false,true --json").json()
}

fn change(answer: &Value) -> f64 {
    mean(&answer["options"][1], "costUsd") / mean(&answer["options"][0], "costUsd") - 1.0
}

fn headless(mut workload: Value) -> Value {
    workload["preset"] = "headless".into();
    json!({ "servers": { "github": { "preset": "github" } }, "workload": workload })
}

#[test]
fn a_warm_start_covers_the_front_of_a_late_server_and_of_a_subagent_for_one_lifetime() {
    let reads = |warm: bool, pause_seconds: u32| {
        let script = json!([
            { "prompt": 30 }, { "reply": 10 }, { "prompt": 30, "pauseSeconds": pause_seconds }, { "connect": "late" },
            { "agent": "scout", "script": [{ "prompt": 30 }, { "reply": 10 }] }, { "reply": 10 },
        ]);
        let workload = json!({ "warmStart": warm, "script": script });
        let scenario =
            json!({ "servers": { "late": synthetic(60, 500) }, "agents": { "scout": {} }, "workload": workload });
        let timeline = off_and_on(&scenario)["options"][0]["timeline"].take();
        Vec::from_iter(items(&timeline)[..3].iter().map(|request| request["cacheReadTokens"].as_u64().unwrap()))
    };
    let warm = reads(true, 10);
    assert!(warm[1] == warm[0] + 30_000 && warm[2] > 30_000, "{warm:?}");
    assert_eq!(reads(true, 400), [warm[0], 0, 0]);
    assert_eq!(reads(false, 10), [0, 0, 0]);
}

#[test]
fn a_run_without_built_in_tools_gains_none_with_search_off() {
    let gained = |answer: &Value| {
        mean(&answer["options"][0], "peakContextTokens") - mean(&answer["options"][1], "peakContextTokens")
    };
    let stated = |tools: Value| {
        let client = json!({ "entrypoint": "headless", "builtinTools": tools });
        gained(&off_and_on(&json!({ "servers": {}, "client": client, "workload": { "script": [{ "reply": 1 }] } })))
    };
    let recorded = |tools: Value| {
        let (sandbox, usage) = (Sandbox::new(), json!({ "cache_creation_input_tokens": 9000, "output_tokens": 50 }));
        let lines = [
            json!({ "type": "system", "subtype": "init", "claude_code_version": "2.1.358", "tools": tools }),
            json!({ "type": "assistant", "message": { "id": "m", "model": "claude-opus-5-6", "content": [], "usage": usage } }),
        ];
        sandbox.write("run.jsonl", lines.map(|line| format!("{line}\n")).concat());
        gained(&sandbox.json("replay run.jsonl --modes false,true"))
    };
    // Without search, the search tool and its notice go. WebFetch takes 298 tokens.
    assert_eq!([stated(json!([])), stated(json!(["Read", "WebFetch"]))], [-789.0, 298.0 - 789.0]);
    assert_eq!([recorded(json!(["ToolSearch"])), recorded(json!(["ToolSearch", "WebFetch"]))], [-789.0, 298.0 - 789.0]);
    assert!(stated(Value::Null) > 10_000.0);
}

#[test]
fn search_costs_more_on_warm_short_runs_and_the_answer_says_where_that_turns() {
    let answer = off_and_on(&headless(json!({})));
    assert!(change(&answer) > 0.0, "{}", answer["verdict"]);

    let turn = &answer["breakEven"];
    let (requests, minutes) = (turn["fromRequests"].as_u64().unwrap(), turn["minutesBetweenRuns"].as_f64().unwrap());
    assert!(answer["verdict"].as_str().unwrap().contains(&format!("Search pays from {requests} ")));
    let of_length =
        |requests| change(&off_and_on(&headless(json!({ "requestsPerPrompt": requests, "sessions": 400 }))));
    assert!(of_length(requests - 1) > 0.0 && of_length(requests) < 0.0);
    let of_gap = |minutes: f64| change(&off_and_on(&headless(json!({ "runsPerHour": 60.0 / minutes }))));
    assert!(of_gap(minutes) < 0.0 && (minutes == 1.0 || of_gap(minutes - 1.0) > 0.0));

    let interactive = json!({ "servers": { "github": { "preset": "github" } }, "workload": { "sessions": 20 } });
    assert!(off_and_on(&interactive)["breakEven"].is_null());
}

#[test]
fn how_often_runs_come_decides_how_many_start_cold_and_settles_that_doubt() {
    let run = |mut workload: Value| {
        workload["requestsPerPrompt"] = 1.into();
        off_and_on(&headless(workload))
    };
    let read = |answer: &Value| answer["options"][0]["costPartsUsd"]["cacheRead"].as_f64().unwrap();
    let (warm, twelve) = (run(json!({ "warmStart": true })), run(json!({ "runsPerHour": 12 })));
    // At a mean gap of one lifetime, 1 - 1/e of the gaps are shorter.
    assert!((read(&twelve) / read(&warm) - 0.632).abs() < 0.04);
    assert_eq!(read(&run(json!({ "runsPerHour": 0 }))), 0.0);
    assert!(!twelve["trials"].to_string().contains("warmStart"));
}

#[test]
fn the_answer_names_no_turn_that_the_scenario_rules_out() {
    let turn = |workload: Value| off_and_on(&headless(workload))["breakEven"].take();
    for workload in [json!({ "idleSeconds": 240 }), json!({ "runsPerHour": 1 })] {
        let turn = turn(workload);
        assert!(turn["meanRequests"].is_number() && turn["minutesBetweenRuns"].is_null());
    }
    assert!(turn(json!({ "requestsPerPrompt": 100, "sessions": 20 })).is_null());

    let mut with_team = headless(json!({}));
    with_team["teams"] = json!({ "ci": { "people": 1, "sessionsPerPersonMonth": 100 } });
    assert_eq!(off_and_on(&with_team)["breakEven"], turn(json!({})));
}

#[test]
fn a_saving_within_the_measured_error_on_short_runs_is_not_firm() {
    let with_tools = |tools: u32| {
        let workload = json!({ "preset": "headless", "warmStart": true });
        let client = json!({ "cacheTtl": "5m", "baselineScale": 1 });
        off_and_on(&json!({ "servers": { "a": synthetic(tools, 500) }, "client": client, "workload": workload }))
    };
    let (narrow, wide) = (with_tools(70), with_tools(300));
    assert!((-0.09..-0.04).contains(&change(&narrow)), "{}", change(&narrow));
    assert_eq!([&narrow["confidence"], &wide["confidence"]], ["depends", "firm"]);
}

#[test]
fn built_in_tools_may_be_in_any_letter_case_or_default_and_a_near_miss_is_refused() {
    let check = |tools: Value| {
        Sandbox::new().on(&json!({ "servers": {}, "client": { "builtinTools": tools } }), "check", "--json")
    };
    let tokens = |tools: Value| check(tools).json()["startupTokens"].take();
    assert_eq!([tokens(json!(["bash"])), tokens(json!("default"))], [tokens(json!(["Bash"])), tokens(Value::Null)]);
    assert_ne!(tokens(json!(["Bash"])), tokens(json!([])));
    check(json!(["Bassh"])).expect(2, "did you mean `Bash`?");
}
