//! Advice that must be given, and advice that must not.

use serde_json::{Value, json};

use crate::recordings::{Recorded, record};
use crate::sandbox::{Sandbox, items, mode, synthetic, with_keys};

/// A session with search off that only talks.
fn transcript(number: usize, requests: u32) -> String {
    let request = |request: u32| {
        let context = 30_000 + 100 * request;
        let usage = json!({ "input_tokens": 0, "cache_read_input_tokens": context - 100, "cache_creation_input_tokens": 100, "output_tokens": 50 });
        let content = json!([{ "type": "text", "text": "Done." }]);
        let message = json!({ "id": format!("{number}-{request}"), "model": "claude-opus-5", "stop_reason": "end_turn", "usage": usage, "content": content });
        let prompt = json!({ "type": "user", "message": { "content": "Go on." } });
        format!("{prompt}\n{}\n", json!({ "type": "assistant", "version": "2.1.220", "message": message }))
    };
    (0..requests).map(request).collect()
}

/// A scenario on recorded sessions of these lengths.
fn recorded(sandbox: &Sandbox, lengths: &[u32], servers: Value) -> Value {
    for (number, length) in lengths.iter().enumerate() {
        sandbox.write(format!("history/{number}.jsonl"), transcript(number, *length));
    }
    with_keys(
        &mode("false"),
        json!({ "model": "claude-opus-5", "servers": servers, "workload": { "transcripts": "history" } }),
    )
}

#[test]
fn a_large_saving_in_each_of_a_few_very_unequal_transcripts_is_advised() {
    for lengths in [&[2, 90][..], &[2, 3, 90], &[2, 2, 3, 3, 4, 90], &[2, 3, 2, 90, 2, 4, 3, 2]] {
        let sandbox = Sandbox::new();
        let plan =
            sandbox.on(&recorded(&sandbox, lengths, json!({ "big": synthetic(100, 500) })), "plan", "--json").json();
        assert!(plan["confirmedSaving"]["low"].as_f64() < Some(0.0), "in dollars, this is within the noise");
        assert_eq!(plan["recommended"]["decision"], "deferred", "{lengths:?}");
    }
}

#[test]
fn a_server_is_denied_only_once_enough_transcripts_have_offered_it() {
    let servers = json!({ "used": synthetic(2, 390), "idle": synthetic(100, 500), "yesterday": synthetic(100, 500) });
    let scenario = json!({ "servers": servers, "workload": { "transcripts": "history" } });
    for (sessions, rules) in [(4, Value::Null), (5, json!(["mcp__idle", "mcp__used__tool_2"]))] {
        let sandbox = Sandbox::new();
        (0..sessions)
            .for_each(|n| sandbox.write(format!("history/{n}.jsonl"), crate::replay::session(n, "2.1.220", n)));
        assert_eq!(sandbox.on(&scenario, "plan", "--json").json()["deny"]["rules"], rules);
    }
}

#[test]
fn a_deny_rule_needs_an_unwanted_server_that_is_worth_it() {
    let sandbox = Sandbox::new();
    let idle = |tools| with_keys(&synthetic(tools, 400), json!({ "usage": 0 }));
    let base = json!({ "model": "claude-opus-5", "servers": { "a": synthetic(30, 400), "idle": idle(80) }, "workload": { "sessions": 30 } });
    let rules = |scenario: &Value, flags: &str| {
        sandbox.on(scenario, "plan", &format!("{flags} --json")).json()["deny"]["rules"].clone()
    };
    assert_eq!(rules(&base, "--add just-added=80x400"), json!(["mcp__idle"]));

    let an_agents_only = json!({ "agents": { "tester": { "tools": "Read, mcp__idle", "usage": 0 } } });
    let tiny = json!({ "servers": { "a": synthetic(30, 400), "idle": idle(2) } });
    for keys in [an_agents_only, tiny] {
        assert_eq!(rules(&with_keys(&base, keys), ""), Value::Null);
    }
}

#[test]
fn no_deny_rule_takes_auto_below_its_threshold() {
    let servers = json!({ "a": synthetic(4, 400), "idle": with_keys(&synthetic(80, 400), json!({ "usage": 0 })) });
    let scenario =
        json!({ "model": "claude-sonnet-4-6", "servers": servers, "workload": { "script": [{ "reply": 9 }] } });
    let sandbox = Sandbox::new();
    let start = |flags: &str| {
        sandbox.on(&scenario, "check", &format!("--mode auto {flags} --json")).json()["startupTokens"].as_u64()
    };
    assert!(start("--remove idle") > start(""), "without the server, auto loads the rest up front");
    assert_eq!(sandbox.json("plan s.json --mode auto")["deny"], Value::Null);
}

#[test]
fn check_warns_of_a_start_just_below_the_compaction_trigger() {
    let sandbox = Sandbox::new();
    let scenario = json!({ "model": "claude-sonnet-4-6", "servers": {} });
    let check = sandbox.on(&scenario, "check", "--json").json();
    let room = check["inputs"]["compactionTrigger"].as_u64().unwrap() - check["startupTokens"].as_u64().unwrap();
    let tight = format!("check s.json --set memoryTokens={}", room - 2000);
    sandbox.run(&tight).expect(1, "sessions do not finish");
    sandbox.run(&format!(r#"{tight} --set 'workload.script=[{{"reply":9}}]'"#)).expect(0, "only 2,000 tokens below");
}

#[test]
fn single_tools_behind_a_gateway_are_not_denied() {
    let sandbox = Sandbox::new();
    (0..5).for_each(|n| sandbox.write(format!("history/{n}.jsonl"), crate::replay::session(n, "2.1.220", n)));
    let rules = |server: Value| {
        let scenario = json!({ "servers": { "used": server }, "workload": { "transcripts": "history" } });
        sandbox.on(&scenario, "plan", "--json").json()["deny"]["rules"].clone()
    };
    let direct = synthetic(2, 390);
    let behind_a_gateway = with_keys(&direct, json!({ "via": { "gateway": { "listing": "summaries" } } }));
    assert_eq!([rules(direct), rules(behind_a_gateway)], [json!(["mcp__used__tool_2"]), Value::Null]);
}

fn profile_of(sessions: &[Recorded]) -> Value {
    let sandbox = Sandbox::new();
    record(&sandbox, sessions);
    sandbox.json("profile")
}

fn lever(sessions: &[Recorded], id: &str) -> Value {
    items(&profile_of(sessions)["levers"]).iter().find(|lever| lever["id"] == id).cloned().unwrap_or_default()
}

const PLAIN: Recorded = Recorded::plain(9, true);
const SLOW: Recorded = Recorded { pause_seconds: 600, has_search: false, ..PLAIN };

#[test]
fn a_lifetime_saves_what_the_session_really_costs_less_with_it() {
    for (work, lifetime) in [(SLOW, "1h"), (Recorded { has_long_cache: true, ..PLAIN }, "5m")] {
        let bill = |work| profile_of(&[work])["costUsd"].as_f64().unwrap();
        let (advice, saving) = (
            lever(&[work], "cache-lifetime"),
            bill(work) - bill(Recorded { has_long_cache: !work.has_long_cache, ..work }),
        );
        assert!(
            advice["lifetime"] == lifetime && (advice["savingUsd"].as_f64().unwrap() / saving - 1.0).abs() < 0.03,
            "{advice} against {saving}"
        );
    }
    assert_eq!(lever(&[PLAIN], "cache-lifetime"), Value::Null);
}

#[test]
fn a_change_that_the_latest_sessions_have_made_is_not_offered_again() {
    let mut history = [Recorded { has_long_cache: true, ..SLOW }; 6];
    history[0] = SLOW;
    assert_eq!(lever(&history[..5], "cache-lifetime")["cheaperSessions"], 1);
    assert_eq!(lever(&history, "cache-lifetime"), Value::Null);
}

#[test]
fn only_a_server_that_no_session_calls_is_denied() {
    let names = (0..200).flat_map(|n| ["idle", "rare"].map(|server| format!("mcp__{server}__tool_{n}")));
    let mut history = [Recorded { further_tools: Vec::from_iter(names).leak(), ..PLAIN }; 5];
    history[1].tool = "mcp__rare__tool_1";
    assert_eq!(lever(&history, "deny")["settings"], json!({ "permissions": { "deny": ["mcp__idle"] } }));
}

#[test]
fn large_results_are_capped_and_a_long_context_is_compacted() {
    let capping = lever(&[Recorded { result_tokens: 15_000, ..PLAIN }], "cap-results");
    assert_eq!(capping["settings"], json!({ "env": { "MAX_MCP_OUTPUT_TOKENS": "10000" } }));
    let compacting = lever(&[Recorded { requests: 200, result_tokens: 2000, ..PLAIN }], "compaction-window");
    assert!(compacting["tokens"] == 200_000 && (0.2..0.7).contains(&compacting["savingShare"].as_f64().unwrap()));
}
