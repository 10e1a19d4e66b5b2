//! What holds for any scenario. The cases are random, and the same on every run.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};

use crate::sandbox::{Sandbox, items, mean, mode, synthetic, with_keys};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 8, ..Config::default() }
}

fn scenarios() -> impl Strategy<Value = Value> {
    let servers = prop::collection::vec((1..40_u32, 80..900_u32, 0..4_u32), 1..4);
    let model = prop::sample::select(&["claude-sonnet-4-6", "claude-opus-5", "claude-haiku-4-5"][..]);
    let setting = prop::sample::select(&["", "true", "false", "auto", "auto:15"][..]);
    let preset = prop::sample::select(&["coding", "mixed", "mcp-heavy"][..]);
    (servers, model, setting, preset, 1..1000_u32).prop_map(|(servers, model, setting, preset, seed)| {
        let server = |(place, (tools, size, usage))| {
            (format!("s{place}"), with_keys(&synthetic(tools, size), json!({ "usage": usage })))
        };
        let servers: Map<String, Value> = servers.into_iter().enumerate().map(server).collect();
        let workload = json!({ "preset": preset, "sessions": 20, "seed": seed, "prompts": 2 });
        with_keys(&mode(setting), json!({ "model": model, "servers": servers, "workload": workload }))
    })
}

fn reversed(object: &Value) -> Value {
    object.as_object().unwrap().clone().into_iter().rev().collect::<Map<_, _>>().into()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn following_the_advice_saves_what_it_said(scenario in scenarios()) {
        let sandbox = Sandbox::new();
        let plan = sandbox.on(&scenario, "plan", "--json").json();
        let mut followed = plan["paste"]["settingsJson"].as_object().cloned().unwrap_or_default();
        followed.extend(plan["paste"]["mcpJson"].get("mcpServers").map(|pins| ("servers".into(), pins.clone())));
        let denying = with_keys(&followed.clone().into(), json!({ "permissions": { "deny": plan["deny"]["rules"] } }));
        let options = json!({ "options": { "today": {}, "followed": followed, "denying": denying } });
        let result = sandbox.on(&with_keys(&scenario, options), "compare", "--json").json();
        let [today, followed, denying] = [0, 1, 2].map(|option| mean(&result["options"][option], "costUsd"));

        prop_assert_eq!([&plan["current"]["costUsd"], &plan["recommended"]["costUsd"]], [today, followed]);
        prop_assert!(followed <= today || plan["current"]["unfinishedSessions"] != 0);
        if let Some(saved) = plan["deny"]["savedUsd"].as_f64() {
            prop_assert!(saved > 0.0 && (followed - denying - saved).abs() < 1e-9);
        }
        prop_assert!(items(&result["options"]).iter().all(|option| option["callsLost"] == 0.0));
    }

    #[test]
    fn the_headroom_fits_and_one_tool_more_does_not(scenario in scenarios(), spare in 0..9000_u64) {
        let sandbox = Sandbox::new();
        let limit = sandbox.on(&scenario, "check", "--json").json()["startupTokens"].as_u64().unwrap() + spare;
        let plan = sandbox.json(&format!("plan s.json --set budget.startupTokens={limit} --write best.json"));
        let headroom = &plan["headroom"];
        prop_assert_eq!(headroom["startupTokens"].as_u64(), Some(limit - plan["recommended"]["startupTokens"].as_u64().unwrap()));
        let (tools, size) = (headroom["untilBudgetBreaks"]["tools"].as_u64().unwrap(), &headroom["typicalToolTokens"]);
        let exit_with = |tools| sandbox.run(&format!("check best.json --add {tools}x{size} --set workload.sessions=1")).code;
        prop_assert_eq!([exit_with(tools), exit_with(tools + 1)], [0, 1]);
    }

    #[test]
    fn the_order_of_servers_and_of_later_options_changes_nothing(scenario in scenarios()) {
        let sandbox = Sandbox::new();
        let added = json!({ "servers": { "new": with_keys(&synthetic(9, 300), json!({ "callsPerSession": 1.5 })) } });
        let later = json!({ "off": mode("false"), "added": added, "opus": { "model": "opus" } });
        let figures = |servers: Value, later: Value| {
            let options = with_keys(&json!({ "today": {} }), later);
            let result = sandbox.on(&with_keys(&scenario, json!({ "servers": servers, "options": options })), "compare", "--json").json();
            let of = |option: &Value| (option["name"].to_string(), [option["metrics"].clone(), option["versusFirst"].clone()]);
            items(&result["options"]).iter().map(of).collect::<std::collections::BTreeMap<_, _>>()
        };
        prop_assert_eq!(figures(scenario["servers"].clone(), later.clone()), figures(reversed(&scenario["servers"]), reversed(&later)));
    }

    #[test]
    fn a_carried_server_never_lowers_the_cost_up_front(scenario in scenarios(), tools in 1..30_u32, size in 50..600_u32) {
        // A larger start compacts sooner, which can pay. The long window keeps that out of the question.
        let options = json!({ "today": {}, "more": { "servers": { "new": synthetic(tools, size) } } });
        let scenario = with_keys(&scenario, with_keys(&mode("false"), json!({ "model": "claude-opus-5", "options": options })));
        let result = Sandbox::new().on(&scenario, "compare", "--json").json();
        prop_assert!(result["options"][1]["versusFirst"]["costUsd"]["mean"].as_f64() > Some(0.0));
        prop_assert_eq!(mean(&result["options"][0], "requests"), mean(&result["options"][1], "requests"));
    }
}
