//! The answers of check, compare, search, sweep, plan and diff.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, synthetic};

fn on_200k(servers: Value) -> Value {
    json!({ "model": "claude-sonnet-4-6", "servers": servers, "workload": { "sessions": 100 } })
}

fn with(mut scenario: Value, key: &str, value: Value) -> Value {
    scenario[key] = value;
    scenario
}

#[test]
fn check_exits_1_and_names_the_offender() {
    let sandbox = Sandbox::new();
    let base = with(
        on_200k(json!({ "light": synthetic(2, 100), "heavy": synthetic(20, 900) })),
        "env",
        json!({ "ENABLE_TOOL_SEARCH": false }),
    );
    for (budget, code, words) in [
        (json!({ "startupTokens": 59_722 }), 0, "59,722 tokens"),
        (json!({ "startupTokens": 59_721 }), 1, "The heaviest server is heavy"),
        (json!({ "startupPercent": 29.8 }), 1, "over budget.startupPercent"),
        (json!({ "toolTokens": 899 }), 1, "mcp__heavy__tool_1 (900)"),
    ] {
        sandbox.on(&with(base.clone(), "budget", budget), "check", "").expect(code, words);
    }
    let too_big_for_haiku =
        json!({ "servers": { "a": synthetic(600, 400) }, "agents": { "quick": { "model": "claude-haiku-4-5" } } });
    sandbox.on(&too_big_for_haiku, "check", "--mode false").expect(1, "Agent quick starts at");
    sandbox.on(&on_200k(json!({ "a": synthetic(10_001, 9) })), "check", "").expect(1, "search holds at most 10,000");
    sandbox
        .on(&on_200k(json!({ "crm": { "unmeasured": "needs sign-in" } })), "check", "")
        .expect(2, "crm could not be measured");
}

#[test]
fn check_gives_advice_with_its_basis() {
    let sandbox = Sandbox::new();
    let check = |tools, each, flags| sandbox.on(&on_200k(json!({ "a": synthetic(tools, each) })), "check", flags);
    check(31, 100, "--mode false").expect(0, "loaded at once, more than 30");
    check(51, 100, "--mode false").expect(0, "loaded at once, more than 50");
    check(9, 100, "").expect(0, "loading up front is likely faster");
    check(10, 700, "--mode auto").expect(0, "The decision is too close to call");
    let clear = check(10, 100, "--mode auto --json").json();
    assert_eq!(
        (&clear["auto"]["tooCloseToCall"], &clear["auto"]["flipPercent"], items(&clear["modes"]).len()),
        (&json!(false), &json!(7), 5)
    );
    sandbox
        .on(&with(on_200k(json!({})), "permissions", json!({ "deny": ["mcp__typo"] })), "check", "")
        .expect(0, "match no tool here: mcp__typo");
}

#[test]
fn a_mode_whose_sessions_stop_never_wins_and_gets_no_figures() {
    let result =
        Sandbox::new().on(&on_200k(json!({ "a": synthetic(300, 400) })), "compare", "--modes false,true --json").json();
    let [off, on] = items(&result["options"]) else { panic!("two modes") };
    assert!(off["outcomes"]["thrash"].as_u64() > Some(50) && on["outcomes"]["completed"] == 100);
    assert_eq!(
        (&result["winner"], &off["hasFigures"], &off["versusFirst"]),
        (&json!("true"), &json!(false), &Value::Null)
    );
}

#[test]
fn equal_modes_and_a_single_random_session_are_called_a_tie() {
    let sandbox = Sandbox::new();
    sandbox
        .run("compare --add slack --modes unset,true --sessions 20")
        .expect(0, "It does not matter which setting you choose, as they behave the same");
    sandbox.run("compare --add slack --sessions 1").expect(0, "One random session cannot tell");
}

#[test]
fn each_sweep_names_its_crossover() {
    let sandbox = Sandbox::new();
    let scenario = on_200k(json!({ "small": synthetic(5, 400), "large": synthetic(55, 400) }));
    for (over, value, change) in [
        ("threshold", json!(19), "automatic tool search turns off"),
        ("tools=10,500", json!(18), "automatic tool search turns on"),
        ("servers", json!(2), "automatic tool search turns on"),
        ("model=claude-sonnet-4-6,claude-opus-5", json!("claude-opus-5"), "automatic tool search turns off"),
    ] {
        let crossovers = &sandbox.on(&scenario, "sweep", &format!("--over {over} --json")).json()["crossovers"];
        assert_eq!(
            (items(crossovers).len(), &crossovers[0]["value"], &crossovers[0]["change"]),
            (1, &value, &json!(change)),
            "{over}"
        );
    }
    let map = sandbox.on(&scenario, "sweep", "--over prompts=1,8 --over mcp-share=0,50% --json --out map").json();
    let searches: Vec<f64> = items(&map["points"])
        .iter()
        .map(|point| point["options"][0]["metrics"]["searches"]["mean"].as_f64().unwrap())
        .collect();
    assert!(searches[0] < searches[1] && searches[1] < searches[3] && searches[0] < searches[2], "{searches:?}");
    assert!(sandbox.path("map/map.png").exists());
}

fn lopsided() -> Value {
    let turn = [
        json!({ "prompt": 100 }),
        json!({ "call": "mcp__tiny__tool_1", "output": 80, "result": 500 }),
        json!({ "compact": true }),
    ];
    let servers = json!({ "tiny": synthetic(1, 100), "huge": synthetic(150, 400), "billing": { "catalog": "scenarios/catalogs/billing.json" } });
    let scenario =
        with(on_200k(servers), "workload", json!({ "script": turn.iter().cycle().take(12).collect::<Vec<_>>() }));
    with(scenario, "env", json!({ "ENABLE_TOOL_SEARCH": "false", "API_KEY": "sesame" }))
}

#[test]
fn a_plan_pins_the_busy_server_denies_the_unused_and_saves_what_it_says() {
    let sandbox = Sandbox::new();
    let plan = sandbox.on(&lopsided(), "plan", "--json --write elsewhere/best.json --sessions-per-month 10").json();
    assert_eq!((&plan["recommended"]["alwaysLoad"], &plan["deny"]["rules"]), (&json!(["tiny"]), &json!(["mcp__huge"])));
    assert_eq!(plan["team"]["recommendedUsd"].as_f64(), plan["recommended"]["costUsd"].as_f64().map(|usd| usd * 10.0));
    assert_eq!(
        sandbox.json("compare elsewhere/best.json --modes true")["options"][0]["metrics"]["costUsd"]["mean"],
        plan["recommended"]["costUsd"]
    );
    assert!(!sandbox.read("elsewhere/best.json").contains("sesame"));
    sandbox.run("plan elsewhere/best.json").expect(0, "Leave tool search as it is");
    sandbox.run("plan s.json --write s.json").expect(2, "--force");
}

#[test]
fn a_plan_keeps_to_the_budget_and_its_headroom_is_exact() {
    let sandbox = Sandbox::new();
    let limited = |tokens: u64| with(lopsided(), "budget", json!({ "startupTokens": tokens }));
    let unpinned = sandbox.on(&lopsided(), "check", "--mode true --json").json()["startupTokens"].as_u64().unwrap();
    assert_eq!(sandbox.on(&limited(unpinned), "plan", "--json").json()["recommended"]["alwaysLoad"], json!([]));
    sandbox.on(&limited(unpinned - 1), "plan", "").expect(1, "over budget.startupTokens");

    let forced_off = |tools| {
        let scenario =
            with(on_200k(json!({ "a": synthetic(tools, 400) })), "permissions", json!({ "deny": ["ToolSearch"] }));
        with(scenario, "budget", json!({ "startupTokens": 50_000 }))
    };
    let headroom = &sandbox.on(&forced_off(5), "plan", "--json").json()["headroom"];
    assert_eq!(headroom["untilAutoFlips"]["tokens"], 20_000 - (504 + 12_936 + 2000 - 500) - 1);
    let room = headroom["untilBudgetBreaks"]["tools"].as_u64().unwrap() as u32;
    assert_eq!([room, room + 1].map(|more| sandbox.on(&forced_off(5 + more), "check", "").code), [0, 1]);
}

#[test]
fn a_gain_that_does_not_hold_on_fresh_sessions_is_not_recommended() {
    // On one session, pinning whichever large server it happens to call most looks like a gain in time.
    let sandbox = Sandbox::new();
    let scenario =
        on_200k((0..6).map(|n| (format!("s{n}"), synthetic(4, 5000))).collect::<serde_json::Map<_, _>>().into());
    let plans: Vec<Value> = (1..=6)
        .map(|seed| sandbox.on(&scenario, "plan", &format!("--minimize time --sessions 1 --seed {seed} --json")).json())
        .collect();
    assert!(plans.iter().any(|plan| plan["rejectedAsNoise"] == true));
    assert!(
        plans
            .iter()
            .all(|plan| plan["recommended"] == plan["current"] || plan["confirmedSaving"]["low"].as_f64() > Some(0.0))
    );
}

#[test]
fn sessions_that_mostly_stop_get_no_price_and_fail_the_gates() {
    let sandbox = Sandbox::new();
    let crowded =
        |tools| with(on_200k(json!({ "a": synthetic(tools, 1000) })), "permissions", json!({ "deny": ["ToolSearch"] }));
    sandbox.write_json("roomy.json", &crowded(10));
    sandbox.on(&crowded(134), "check", "").expect(1, "will stall");
    sandbox.run("compare s.json").expect(0, "No setting works");
    sandbox.run("plan s.json").expect(1, "sessions do not finish");
    sandbox.run("diff roomy.json s.json").expect(1, "sessions do not finish");
}

#[test]
fn a_plan_tries_auto_where_only_a_subagent_needs_search() {
    let calls = (1..=40).map(|n| json!({ "call": format!("mcp__a__tool_{n}") }));
    let script: Vec<Value> = calls.chain([json!({ "agent": "quick", "script": [{ "reply": 9 }] })]).collect();
    let scenario = json!({ "servers": { "a": synthetic(300, 600) }, "agents": { "quick": { "model": "claude-haiku-4-5" } }, "workload": { "script": script } });
    let plan = Sandbox::new().on(&scenario, "plan", "--minimize time --json").json();
    assert_eq!(
        (&plan["recommended"]["mode"], &plan["recommended"]["unfinishedSessions"]),
        (&json!("auto:20"), &json!(0))
    );
}

#[test]
fn adding_a_server_shows_before_and_after_and_the_flip() {
    let sandbox = Sandbox::new();
    for command in ["check", "compare"] {
        sandbox
            .on(&on_200k(json!({})), command, "--mode auto --add github")
            .expect(0, "The change turns tool search on");
    }
    sandbox
        .on(&with(on_200k(json!({})), "budget", json!({ "growthTokens": 10 })), "check", "--add github")
        .expect(1, "over the limit of 10 tokens");
    sandbox.run("check scenarios/gateway.json --add github").expect(2, "--add OTHER=github");
    sandbox.run("check scenarios/gateway.json --remove githb").expect(2, "did you mean `github`");
}
