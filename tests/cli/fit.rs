//! `replay --fit`: a fitted workload costs what its sessions cost, and a scenario can change it.

use serde_json::{Value, json};

use crate::recordings::{Recorded, Script, record};
use crate::sandbox::{Sandbox, items, mean, with_keys};

/// Long sessions that grow slowly on one model and the one-hour cache, and short ones that grow fast on another.
fn fitted() -> (Sandbox, f64) {
    let sandbox = Sandbox::new();
    for number in 0..12 {
        let (is_long, mut script) = (number % 3 == 0, Script::named(number));
        let (requests, growth, model) =
            if is_long { (90, 600, "claude-opus-5") } else { (8, 9000, "secret-model-name") };
        script.defer(&["WebFetch"]).prompt();
        for request in 0..requests + number {
            script.request(55_000 + growth * request, &[("Bash", json!("abc".repeat(1000)))]);
            if is_long {
                script.for_an_hour();
            }
        }
        sandbox.write(format!("t/{number}.jsonl"), script.text(&json!({})).replace("claude-sonnet-4-6", model));
    }
    let usd = mean(&sandbox.json("replay t --modes true --fit fit.json")["options"][0], "costUsd");
    (sandbox, usd)
}

fn only_option(sandbox: &Sandbox, keys: Value) -> Value {
    let scenario = json!({ "servers": {}, "client": { "version": "2.1.260" }, "workload": { "from": "fit.json" } });
    sandbox.on(&with_keys(&scenario, keys), "compare", "--modes true --json").json()["options"][0].take()
}

#[test]
fn it_keeps_the_models_the_lifetimes_the_startup_and_how_length_and_growth_go_together() {
    let (sandbox, usd) = fitted();
    let own = sandbox.json("compare fit.json --modes true")["options"][0].take();
    for option in [&own, &only_option(&sandbox, json!({}))] {
        assert!((mean(option, "costUsd") / usd - 1.0).abs() < 0.03, "{} for {usd}", mean(option, "costUsd"));
        assert!(option["startupTokens"].as_u64().unwrap().abs_diff(55_000) < 100);
    }
    let text = sandbox.read("fit.json");
    assert!(text.contains(r#""ENABLE_TOOL_SEARCH": "true""#) && !text.contains("secret"));
}

#[test]
fn what_a_scenario_states_replaces_what_was_fitted() {
    let (sandbox, usd) = fitted();
    let cost = |keys: Value| mean(&only_option(&sandbox, keys), "costUsd");
    assert!(cost(json!({ "model": "claude-haiku-4-5" })) < usd / 3.0);
    assert!(cost(json!({ "client": { "version": "2.1.260", "cacheTtl": "5m" } })) < 0.97 * usd);
    // The fitted startup context already holds the user's memory files.
    assert!((cost(json!({ "memoryTokens": 5000 })) / usd - 1.0).abs() < 0.03);
    let short =
        only_option(&sandbox, json!({ "workload": { "from": "fit.json", "prompts": 1, "requestsPerPrompt": 2 } }));
    assert!(mean(&short, "requests") < 2.1);

    let answer = sandbox.json("compare fit.json --option more:memoryTokens=5000 --option haiku:model=claude-haiku-4-5");
    let [today, more, haiku] = items(&answer["options"]) else { panic!("{answer}") };
    assert!((mean(more, "peakContextTokens") - mean(today, "peakContextTokens") - 5000.0).abs() < 1.0);
    assert!(mean(haiku, "costUsd") < mean(today, "costUsd") / 3.0 && haiku["handicap"].is_null());
}

#[test]
fn it_keeps_subagents_and_the_mode() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[Recorded { has_subagent: true, ..Recorded::plain(12, false) }; 6]);
    let recorded = sandbox.json(&format!("replay {history} --modes false --fit fit.json"))["options"][0].take();
    let answer = sandbox.json("compare fit.json --modes false");
    for metric in ["costUsd", "requests"] {
        assert!((mean(&answer["options"][0], metric) / mean(&recorded, metric) - 1.0).abs() < 0.08, "{metric}");
    }
    assert_eq!(sandbox.json("check fit.json")["decision"], "upfront");
}

#[test]
fn a_subagent_keeps_its_model_unless_it_is_the_sessions_own() {
    for (model, kept) in [("claude-opus-5", json!("claude-opus-5")), ("claude-opus-5-5", Value::Null)] {
        let sandbox = Sandbox::new();
        let of_subagent = json!({ "isSidechain": true, "agentId": "a" });
        let files = [("t/0.jsonl", "claude-opus-5-5", json!({})), ("t/0/subagents/agent-a.jsonl", model, of_subagent)];
        for (number, (path, model, keys)) in files.into_iter().enumerate() {
            let mut script = Script::named(number);
            script.prompt().request(30_000, &[]);
            sandbox.write(path, script.text(&keys).replace("claude-sonnet-4-6", model));
        }
        sandbox.json("replay t --fit fit.json");
        let fitted: Value = serde_json::from_str(&sandbox.read("fit.json")).unwrap();
        assert_eq!(items(&fitted["workload"]["subagentGroups"])[0]["model"], kept);
    }
}

#[test]
fn a_group_without_sessions_and_too_many_groups_are_refused() {
    let check =
        |groups: Value| Sandbox::new().on(&json!({ "servers": {}, "workload": { "groups": groups } }), "check", "");
    check(json!([{ "sessions": [{}] }, {}])).expect(2, "group 2 has no sessions");
    check(json!(vec![json!({ "sessions": [{}] }); 17])).expect(2, "the limit of 16");
}

#[test]
fn a_budget_holds_for_every_group() {
    let groups = ["claude-opus-5", "claude-haiku-4-5"].map(|model| json!({ "model": model, "sessions": [{}] }));
    let scenario = json!({ "servers": {}, "budget": { "startupPercent": 5 }, "workload": { "groups": groups } });
    Sandbox::new().on(&scenario, "check", "").expect(1, "A group of fitted sessions on claude-haiku-4-5 starts at");
}

#[test]
fn a_team_that_names_a_preset_does_not_run_the_fitted_sessions() {
    let (sandbox, _) = fitted();
    let team = json!({ "people": 1, "sessionsPerPersonMonth": 1, "workload": { "preset": "headless" } });
    let own = serde_json::from_str(&sandbox.read("fit.json")).unwrap();
    for base in [own, json!({ "servers": {}, "workload": { "from": "fit.json" } })] {
        let scenario = with_keys(&base, json!({ "teams": { "ci": team } }));
        let option = sandbox.on(&scenario, "compare", "--modes false --json").json()["options"][0].take();
        assert!((mean(&option, "requests") - 3.33).abs() < 0.3);
    }
}

#[test]
fn a_partly_warm_start_stays_so_and_guessed_sizes_stay_in_doubt() {
    let (sandbox, mut script) = (Sandbox::new(), Script::default());
    script.cached = 8000;
    script.defer(&["mcp__a__b"]).prompt().request(30_000, &[]);
    sandbox.write("t.jsonl", script.text(&json!({})));
    sandbox.json("replay t.jsonl --fit fit.json");
    let answer = sandbox.json("compare fit.json --modes true,false --sessions 5");
    assert!(answer["options"][0]["timeline"][0]["cacheReadTokens"].as_u64().unwrap().abs_diff(8000) < 50);
    assert!(answer["trials"].to_string().contains("the unknown tools are small"));
}
