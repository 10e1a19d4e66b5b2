//! Named options, and how sure a comparison is.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mean, mode, synthetic, with_keys};

fn base() -> Value {
    json!({
        "model": "claude-sonnet-4-6",
        "servers": { "a": synthetic(40, 500), "b": synthetic(10, 300) },
        "workload": { "preset": "mcp-heavy", "sessions": 60 },
    })
}

fn compare(scenario: &Value, options: Value) -> Value {
    Sandbox::new().on(&with_keys(scenario, json!({ "options": options })), "compare", "--json").json()
}

#[test]
fn a_mode_is_an_option_like_any_other() {
    let modes = Sandbox::new().on(&base(), "compare", "--modes true,false --json").json();
    let named = compare(&base(), json!({ "on": mode("true"), "off": mode("false") }));
    for place in 0..2 {
        assert_eq!(named["options"][place]["metrics"], modes["options"][place]["metrics"]);
    }
    let [on, off] = items(&named["options"]) else { panic!("two options") };
    let difference = off["versusFirst"]["costUsd"]["mean"].as_f64().unwrap();
    assert!((difference - (mean(off, "costUsd") - mean(on, "costUsd"))).abs() < 1e-9);
    assert!(named["winner"] == "on");
}

#[test]
fn a_new_server_is_carried_and_its_own_calls_come_on_top() {
    let new = |keys: Value| json!({ "servers": { "new": with_keys(&synthetic(3, 200), keys) } });
    let scenario = with_keys(&with_keys(&base(), mode("false")), json!({ "model": "claude-opus-5" }));
    let result = compare(
        &scenario,
        json!({ "today": {}, "idle": new(json!({})), "used": new(json!({ "callsPerSession": 4 })) }),
    );
    let [today, idle, used] = items(&result["options"]) else { panic!("three options") };
    assert_eq!(mean(idle, "outputTokens"), mean(today, "outputTokens"));
    assert!((mean(used, "requests") - mean(idle, "requests") - 4.0).abs() < 0.1);
    let carried = items(&result["findings"]).iter().find(|finding| finding["code"] == "server-only-carried").unwrap();
    assert_eq!((&carried["option"], &carried["subject"]), (&json!("idle"), &json!("new")));
}

#[test]
fn an_option_that_loses_calls_or_changes_the_work_does_not_win() {
    let scenario = with_keys(&base(), mode("false"));
    for (patch, handicap) in [
        (json!({ "servers": { "a": null } }), "loses-calls"),
        (json!({ "permissions": { "deny": ["mcp__a"] } }), "loses-calls"),
        (json!({ "workload": { "prompts": 1, "requestsPerPrompt": 2 } }), "other-work"),
    ] {
        let result = compare(&scenario, json!({ "today": {}, "less": patch }));
        let [today, less] = items(&result["options"]) else { panic!("two options") };
        assert!(mean(less, "costUsd") < mean(today, "costUsd"));
        assert_eq!((&result["winner"], &less["handicap"]), (&json!("today"), &json!(handicap)));
    }
}

#[test]
fn a_toolset_moves_generated_calls_and_loses_scripted_ones() {
    let options = json!({ "all": {}, "few": { "servers": { "a": { "only": ["tool_1", "tool_2?"] } } } });
    let scenario = with_keys(&base(), mode("false"));
    let generated = compare(&scenario, options.clone());
    let [all, few] = items(&generated["options"]) else { panic!("two options") };
    assert_eq!(all["startupTokens"].as_u64().unwrap() - few["startupTokens"].as_u64().unwrap(), 29 * 500);
    assert_eq!((&few["callsLost"], &generated["winner"]), (&json!(0.0), &json!("few")));

    let script = json!([{ "call": "mcp__a__tool_1" }, { "call": "mcp__a__tool_7" }, { "call": "mcp__a__tool_7" }]);
    let scripted = compare(&with_keys(&scenario, json!({ "workload": { "script": script } })), options);
    assert_eq!((&scripted["options"][1]["callsLost"], &scripted["winner"]), (&json!(2.0), &json!("all")));
}

#[test]
fn another_model_counts_the_same_work_in_its_own_tokens() {
    let alone = Sandbox::new().on(&base(), "compare", "--model claude-opus-5 --modes unset --json").json();
    let result = compare(&base(), json!({ "today": {}, "opus": { "model": "claude-opus-5" } }));
    assert_eq!(result["options"][1]["metrics"], alone["options"][0]["metrics"]);
}

#[test]
fn options_can_be_chosen_and_defined_on_the_command_line() {
    let sandbox = Sandbox::new();
    let scenario = with_keys(&base(), json!({ "options": { "today": {}, "off": mode("false") } }));
    let names = |flags: &str| {
        let result = sandbox.on(&scenario, "compare", &format!("{flags} --json")).json();
        items(&result["options"]).iter().map(|option| option["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("--option off --option today"), ["off", "today"]);
    assert_eq!(names("--option small:model=haiku"), ["today", "small"]);
    assert_eq!(names("--modes true,false"), ["true", "false"]);
    assert_eq!(sandbox.json("check s.json --option off")["decision"], "upfront");
    sandbox.run("compare s.json --option of").expect(2, "did you mean `off`");
    sandbox.run("check s.json --option off --option today").expect(2, "takes one --option");
    sandbox
        .on(&with_keys(&base(), json!({ "options": { "a": {}, "b": { "modle": "haiku" } } })), "compare", "")
        .expect(2, "`model`");
}

#[test]
fn flags_say_what_a_file_says() {
    let sandbox = Sandbox::new();
    let flags =
        sandbox.json("check --add big=200x350 --set client.provider=bedrock --set memoryTokens=900 --mode false");
    let file =
        json!({ "servers": { "big": synthetic(200, 350) }, "client": { "provider": "bedrock" }, "memoryTokens": 900 });
    assert_eq!(flags["parts"], sandbox.on(&file, "check", "--mode false --json").json()["parts"]);
    sandbox.run("check --add jira").expect(2, "the preset `atlassian`");
    sandbox.run("check --add githb").expect(2, "did you mean `github`");
}

#[test]
fn a_large_setup_gets_a_firm_answer_with_a_range_around_it() {
    let result =
        Sandbox::new().json("compare --add github --add playwright --add notion --add slack --modes false,true");
    assert_eq!(
        (&result["winner"], &result["confidence"], &result["dependsOn"]),
        (&json!("true"), &json!("firm"), &json!([]))
    );
    let [off, on] = items(&result["options"]) else { panic!("two modes") };
    let change = mean(on, "costUsd") / mean(off, "costUsd") - 1.0;
    let [low, high] = ["low", "high"].map(|end| on["range"][end].as_f64().unwrap());
    assert!(low <= change && change <= high && high < 0.0 && high - low > 0.05, "{low} {change} {high}");
}

#[test]
fn an_answer_that_an_unstated_key_overturns_names_it_and_is_firm_once_it_is_stated() {
    // Ten minutes outlast the default cache but not the long one, which costs more to write.
    let turn = [json!({ "prompt": 10, "pauseSeconds": 600 }), json!({ "reply": 10 })];
    let script: Vec<&Value> = turn.iter().cycle().take(12).collect();
    let options = json!({ "large": { "memoryTokens": 20_000 }, "long cache": { "memoryTokens": 30_000, "client": { "cacheTtl": "1h" } } });
    let scenario =
        json!({ "model": "claude-sonnet-4-6", "servers": {}, "workload": { "script": script }, "options": options });
    let sandbox = Sandbox::new();
    let open = sandbox.on(&scenario, "compare", "--json").json();
    assert_eq!((&open["winner"], &open["confidence"]), (&json!("long cache"), &json!("depends")));
    assert_eq!(open["dependsOn"], json!(["client.cacheTtl"]));
    sandbox.run("compare s.json").expect(0, "It depends on how long the cache lasts.");
    assert_eq!(sandbox.json("compare s.json --set client.cacheTtl=5m")["confidence"], "firm");
}

#[test]
fn a_difference_within_the_noise_is_a_tie_and_the_same_one_on_more_sessions_is_not() {
    // Whether a session calls the server at all decides if pinning it pays, so sessions disagree in sign.
    let scenario = json!({
        "model": "claude-opus-5",
        "servers": { "a": synthetic(1, 600) },
        "workload": { "prompts": 1, "requestsPerPrompt": 3, "mcpShare": 0.3, "builtinSearchesPer100Requests": 0 },
        "options": { "deferred": {}, "pinned": { "servers": { "a": { "alwaysLoad": true } } } },
    });
    let sandbox = Sandbox::new();
    let few = sandbox.on(&scenario, "compare", "--sessions 4 --json").json();
    let gap = &few["options"][1]["versusFirst"]["costUsd"];
    assert!(gap["low"].as_f64() < Some(0.0) && gap["high"].as_f64() > Some(0.0) && gap["mean"] != 0.0, "{gap}");
    assert_eq!(few["confidence"], "tie");
    assert_ne!(sandbox.json("compare s.json --sessions 3000")["confidence"], "tie");
}

#[test]
fn a_gateway_that_may_reject_references_gets_the_mode_that_cannot_fail() {
    let sandbox = Sandbox::new();
    let unknown = with_keys(&base(), json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" } }));
    let result = sandbox.on(&unknown, "compare", "--json").json();
    assert_eq!((&result["winner"], &result["options"][0]["handicap"]), (&json!("unset"), &json!("risks-gateway")));
    let forced = sandbox.json("compare s.json --modes true,false");
    assert_eq!(
        (&forced["winner"], &forced["dependsOn"]),
        (&json!("false"), &json!(["client.gatewayForwardsReferences"]))
    );
    assert_eq!(sandbox.json("plan s.json --mode false")["recommended"]["mode"], "unset");

    let rejecting = "s.json --set client.gatewayForwardsReferences=false";
    for command in ["compare", "plan"] {
        sandbox
            .run(&format!("{command} {rejecting}"))
            .expect(0, "If it forwarded tool_reference blocks, the cost would be");
    }
    let failing = sandbox.json(&format!("compare {rejecting} --out out"))["options"][0].take();
    assert_eq!((&failing["hasFigures"], mean(&failing, "costUsd")), (&json!(false), 0.0));
    assert!(sandbox.read("out/modes.svg").contains("every session fails"));
}

#[test]
fn named_options_can_be_swept() {
    let scenario = with_keys(&base(), json!({ "options": { "on": mode("true"), "off": mode("false") } }));
    let sweep = Sandbox::new().on(&scenario, "sweep", "--over prompts=1,4 --json").json();
    let [short, long] = items(&sweep["points"]) else { panic!("two points") };
    assert_eq!(short["options"][1]["name"], "off");
    assert!(mean(&short["options"][1], "requests") < mean(&long["options"][1], "requests"));
}

#[test]
fn a_job_that_would_run_for_hours_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep --add github --sessions 1000000 --over tools=1..2000").expect(2, "and the limit is");
    sandbox.run("sweep --add github --sessions 1 --over tools=99000..100000").expect(2, "and the limit is");
    sandbox.run("sweep --add github --over tools=100,1,000").expect(2, "write 1,000 as 1000");
}

#[test]
fn a_cli_is_marked_as_assumed_and_its_unstated_calls_widen_the_range() {
    let width = |cli: Value| {
        let options = json!({ "today": {}, "cli": { "servers": { "a": { "via": { "cli": cli } } } } });
        let option = compare(&with_keys(&base(), mode("false")), options)["options"][1].take();
        assert_eq!(option["assumesARoute"], true);
        option["range"]["high"].as_f64().unwrap() - option["range"]["low"].as_f64().unwrap()
    };
    assert!(width(json!({ "skillTokens": 1500 })) > width(json!({ "skillTokens": 1500, "callScale": 1 })) + 0.05);
}

#[test]
fn the_report_repeats_no_secret_of_its_command() {
    let sandbox = Sandbox::new();
    let flags =
        "--set env.ANTHROPIC_BASE_URL=https://me:sesame@llm.example --set=env.KEY=sesame --option x:env.KEY=sesame";
    sandbox.on(&base(), "compare", &format!("{flags} --out out")).expect(0, "Wrote");
    let page = sandbox.read("out/report.html");
    assert!(!page.contains("sesame") && page.contains("llm.example"));
}

#[test]
fn a_server_that_is_added_can_be_changed_by_the_same_command() {
    let check = Sandbox::new().on(&base(), "check", "--add time --set servers.time.callsPerSession=9 --json").json();
    assert!(check["change"]["costChangeUsd"]["mean"].as_f64() > Some(0.1));
}

#[test]
fn an_option_that_takes_a_scripted_agent_away_loses_its_calls() {
    let script = json!([{ "agent": "scout", "script": [{ "call": "mcp__a__tool_1" }] }, { "reply": 9 }]);
    let scenario = with_keys(&base(), json!({ "agents": { "scout": {} }, "workload": { "script": script } }));
    for patch in [json!({ "agents": { "scout": null } }), json!({ "permissions": { "deny": ["Agent(scout)"] } })] {
        assert_eq!(compare(&scenario, json!({ "today": {}, "without": patch }))["options"][1]["callsLost"], 2.0);
    }
}

#[test]
fn lifting_a_deny_rule_is_among_the_steps() {
    let scenario = with_keys(&base(), json!({ "permissions": { "deny": ["ToolSearch"] } }));
    let result = compare(&scenario, json!({ "today": {}, "lifted": { "permissions": null } }));
    assert_eq!(result["paste"]["liftDenyRules"], json!(["ToolSearch"]));
}

#[test]
fn a_new_base_url_is_named_by_its_host_and_is_not_offered_to_paste() {
    let gateway = json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example/v1/sesame" }, "model": "haiku", "client": { "gatewayForwardsReferences": true } });
    let scenario = with_keys(&base(), json!({ "options": { "today": {}, "gateway": gateway } }));
    let result = Sandbox::new().on(&scenario, "compare", "--json").json();
    let paste = &result["paste"];
    assert_eq!(paste["settingsJson"], json!({ "model": "haiku" }));
    assert!(paste["otherChanges"]["env.ANTHROPIC_BASE_URL"].as_str().unwrap().contains("llm.example"));
    assert!(!result.to_string().contains("sesame"));
}
