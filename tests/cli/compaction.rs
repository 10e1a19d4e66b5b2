//! What a compaction costs beyond its summary, idle compaction, and the advice that rests on them.

use serde_json::{Value, json};

use crate::recordings::Script;
use crate::sandbox::{Sandbox, items, mean, with_keys};

const OPUS: &str = "claude-opus-5";

fn on_opus(script: &Script, version: &str) -> String {
    script.text(&json!({ "version": version })).replace("claude-sonnet-4-6", OPUS)
}

/// It grows by 3,000 tokens in each request.
fn growing(script: &mut Script, from: u64, to: u64) {
    for context in (from..=to).step_by(3000) {
        script.request(context, &[("Bash", json!("ok"))]).for_an_hour().wait(10);
    }
}

#[test]
fn a_recording_reads_again_only_after_a_compaction_that_a_patch_adds() {
    let (sandbox, mut script) = (Sandbox::new(), Script::default());
    growing(script.defer(&["WebFetch"]).prompt(), 30_000, 165_000);
    growing(script.compact(168_000).lose_cache(), 45_000, 120_000);
    sandbox.write("t.jsonl", script.text(&json!({})));
    let answer = sandbox.json("replay t.jsonl --option small:client.autoCompactWindow=100000");
    let [today, small] = items(&answer["options"]) else { panic!("{answer}") };
    let recorded = answer["sessions"][0]["recorded"]["requests"].as_f64().unwrap();
    assert_eq!([mean(today, "compactions"), mean(today, "requests")], [1.0, recorded + 1.0]);
    let compactions = mean(small, "compactions");
    assert!(compactions > 2.0);
    assert_eq!(mean(small, "requests"), recorded + compactions + 3.0 * (compactions - 1.0));
}

#[test]
fn a_generated_session_reads_again_after_each_compaction_and_a_script_never_does() {
    let run = |workload: Value| {
        let scenario = json!({ "model": "claude-sonnet-4-6", "servers": {}, "workload": workload });
        Sandbox::new().on(&scenario, "compare", "--modes false --json").json()["options"][0].take()
    };
    let long = json!({ "prompts": 1, "requestsPerPrompt": 300, "sessions": 1 });
    let (usual, without) = (run(long.clone()), run(with_keys(&long, json!({ "rereadTokens": 0 }))));
    assert_eq!(mean(&usual, "requests"), 300.0 + 4.0 * mean(&usual, "compactions"));
    assert!(mean(&usual, "compactions") > 0.0 && mean(&usual, "costUsd") > mean(&without, "costUsd"));
    let script = run(json!({ "script": vec![json!({ "call": "Read", "result": 20_000 }); 12] }));
    assert_eq!([mean(&script, "compactions"), mean(&script, "requests")], [1.0, 13.0]);
}

#[test]
fn a_large_context_is_compacted_in_a_long_pause_while_its_cache_lasts() {
    let run = |size: u32, pause_minutes: u32, client: Value, env: Value| {
        let script = json!([{ "prompt": size }, { "reply": 10 }, { "prompt": 10, "pauseSeconds": pause_minutes * 60 }, { "reply": 10 }]);
        let client = with_keys(&json!({ "cacheTtl": "1h" }), client);
        let scenario =
            json!({ "model": OPUS, "servers": {}, "client": client, "env": env, "workload": { "script": script } });
        Sandbox::new().on(&scenario, "compare", "--modes true --json").json()["options"][0].take()
    };
    let none = || json!({});
    let (idle, off) = (run(300_000, 90, none(), none()), run(300_000, 90, json!({ "idleCompaction": false }), none()));
    let summary = &idle["timeline"][1];
    assert!(summary["kind"] == "compaction" && summary["cacheReadTokens"].as_u64() > Some(300_000), "{summary}");
    assert!(mean(&idle, "costUsd") < 0.7 * mean(&off, "costUsd") && mean(&idle, "seconds") < mean(&off, "seconds"));

    let least = |tokens: u32| json!({ "CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": tokens });
    for (size, minutes, client, env, compactions) in [
        (300_000, 53, none(), none(), 0.0),
        (150_000, 90, none(), none(), 0.0),
        (150_000, 90, none(), least(120_000), 1.0),
        (50_000, 90, none(), least(1000), 0.0),
        (300_000, 90, json!({ "cacheTtl": "5m" }), none(), 0.0),
        (300_000, 90, json!({ "version": "2.1.298" }), none(), 0.0),
        (300_000, 90, json!({ "entrypoint": "headless" }), none(), 0.0),
        (300_000, 90, json!({ "version": "2.1.313", "provider": "bedrock" }), none(), 0.0),
        (300_000, 90, json!({ "version": "2.1.314", "provider": "bedrock" }), none(), 1.0),
        (300_000, 90, none(), json!({ "DISABLE_AUTO_COMPACT": 1 }), 0.0),
    ] {
        let case = format!("{size} {minutes} {client} {env}");
        assert_eq!(mean(&run(size, minutes, client, env), "compactions"), compactions, "{case}");
    }
}

#[test]
fn a_recording_keeps_the_idle_compaction_that_it_shows_or_lacks() {
    let replay = |compacts: bool, version: &str, flags: &str| {
        let (sandbox, mut script) = (Sandbox::new(), Script::default());
        growing(script.defer(&["WebFetch"]).prompt(), 30_000, 240_000);
        script.wait(5400).lose_cache();
        let (from, to) = if compacts { (45_000, 300_000) } else { (243_000, 270_000) };
        if compacts {
            script.compact(243_000);
        }
        growing(script.prompt(), from, to);
        sandbox.write("t.jsonl", on_opus(&script, version));
        sandbox.json(&format!("replay t.jsonl {flags}"))
    };
    for compacts in [true, false] {
        let session = &replay(compacts, "2.1.330", "")["sessions"][0];
        let figures = |side: &str| [&session[side]["compactions"], &session[side]["requests"]];
        assert_eq!(figures("simulated"), figures("recorded"));
    }
    let compactions =
        |answer: Value| Vec::from_iter(items(&answer["options"]).iter().map(|one| mean(one, "compactions")));
    assert_eq!(compactions(replay(false, "2.1.260", "--option new:client.version=2.1.330")), [0.0, 1.0]);
    assert_eq!(compactions(replay(false, "2.1.330", "--option other:client.autoCompactWindow=500000")), [0.0, 0.0]);
    assert_eq!(compactions(replay(true, "2.1.330", "--option off:client.idleCompaction=false")), [1.0, 0.0]);
}

#[test]
fn compacting_earlier_is_an_estimate_with_a_range_and_follows_advice_that_saves_less() {
    let sandbox = Sandbox::new();
    for number in 0..6 {
        let mut script = Script::named(number);
        growing(script.defer(&["WebFetch"]).prompt(), 30_000, 600_000);
        sandbox.write(format!("t/{number}.jsonl"), on_opus(&script, "2.1.260"));
    }
    let levers = sandbox.json("profile t")["levers"].take();
    let [sure, estimate] = items(&levers) else { panic!("{levers}") };
    assert_eq!([&sure["id"], &estimate["id"]], ["cache-lifetime", "compaction-window"]);
    let share = |value: &Value| value.as_f64().unwrap();
    let (saving, range) = (share(&estimate["savingShare"]), &estimate["savingRange"]);
    assert!(share(&sure["savingShare"]) < saving && share(&range["low"]) < saving && saving < share(&range["high"]));
    assert_eq!([&sure["isEstimate"], &estimate["isEstimate"]], [false, true]);
    sandbox.run("profile t").expect(0, "This saves an estimated");
}
