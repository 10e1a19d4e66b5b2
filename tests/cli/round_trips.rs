//! The searches that the engine puts into recorded sessions, and what a transcript shows of its mode.

use serde_json::{Value, json};

use crate::recordings::Script;
use crate::sandbox::{Sandbox, items, mean};

/// The mean round trips for search, in sessions that call these deferred tools and show no search.
fn round_trips(tools: &[&str], workload: Value) -> f64 {
    let sandbox = Sandbox::new();
    for number in 0..200 {
        let mut script = Script::named(number);
        script.defer(tools).prompt().request(30_000, &[("Bash", json!("ok"))]);
        for (tool, step) in tools.iter().zip(1..) {
            script.request(30_000 + step * (2000 + number), &[(tool, json!("ok"))]);
        }
        sandbox.write(format!("t/{number}.jsonl"), script.text(&json!({})));
    }
    sandbox.write_json("s.json", &json!({ "servers": {}, "workload": workload }));
    let answer = sandbox.json("replay t --scenario s.json --modes true");
    mean(&answer["options"][0], "requests") - (1 + tools.len()) as f64
}

#[test]
fn one_search_loads_related_built_in_tools() {
    let exact = json!({ "searchMissShare": 0, "sharedSearchShare": 0 });
    assert_eq!(round_trips(&["TaskCreate", "TaskUpdate", "TaskList"], exact.clone()), 1.0);
    assert_eq!(round_trips(&["TaskCreate", "ExitPlanMode", "WebFetch"], exact), 3.0);
}

#[test]
fn a_search_can_share_a_request_and_can_miss() {
    let with = |missing: f64, shared: f64| {
        round_trips(&["WebFetch"], json!({ "searchMissShare": missing, "sharedSearchShare": shared }))
    };
    assert_eq!([with(0.0, 1.0), with(0.5, 0.0)], [0.0, 2.0]);
    assert!((with(0.0, 0.25) - 0.75).abs() < 0.03);
}

#[test]
fn a_transcript_without_its_attachments_leaves_the_mode_in_doubt() {
    let replay = |attachment: Option<&str>, tool: &str| {
        let (sandbox, mut script) = (Sandbox::new(), Script::default());
        if let Some(kind) = attachment {
            script.line(json!({ "type": "attachment", "attachment": { "type": kind } }));
        }
        script.prompt();
        for request in 0..20 {
            script.request(45_000 + 500 * request, &[(tool, json!("ok"))]);
        }
        sandbox.write("t.jsonl", script.text(&json!({})));
        (sandbox.json("replay t.jsonl"), sandbox.json("profile t.jsonl")["levers"].to_string())
    };
    let (stripped, advice) = replay(None, "Bash");
    assert_eq!(stripped["sessions"][0]["recordedMode"], "true");
    assert_eq!((&stripped["confidence"], &stripped["keepCurrent"]), (&json!("depends"), &json!(true)));
    assert!(items(&stripped["dependsOn"]).contains(&json!("recordedMode")) && !advice.contains("search on"));

    for (shown, advice) in [replay(Some("skill_listing"), "Bash"), replay(None, "mcp__a__b")] {
        assert_eq!((&shown["sessions"][0]["recordedMode"], &shown["keepCurrent"]), (&json!("false"), &json!(false)));
        assert!(advice.contains("search on"));
    }
}
