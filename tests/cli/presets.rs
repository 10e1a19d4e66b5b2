//! The built-in servers, and the servers that are recognised as one of them.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mean};

fn names(listing: &Value) -> Vec<&str> {
    items(&listing["presets"]).iter().map(|preset| preset["name"].as_str().unwrap()).collect()
}

fn codes(result: &Value) -> Vec<&str> {
    items(&result["findings"]).iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

fn tokens_of(sandbox: &Sandbox, preset: &str) -> f64 {
    sandbox.json(&format!("presets {preset} --model claude-opus-5"))["presets"][0]["tokens"].as_f64().unwrap()
}

/// A session with no calls, which lists a preset's tools under another server's name.
fn listing(sandbox: &Sandbox, preset: &str, server: &str) -> String {
    let check = sandbox.json(&format!("check --add {server}={preset}"));
    let listed = Vec::from_iter(items(&check["tools"]).iter().map(|tool| &tool["name"]));
    let usage = json!({ "input_tokens": 0, "cache_creation_input_tokens": 30_000, "output_tokens": 50 });
    let message =
        json!({ "id": "m", "model": "claude-opus-5", "stop_reason": "end_turn", "content": [], "usage": usage });
    let list = json!({ "type": "attachment", "attachment": { "type": "deferred_tools_delta", "addedNames": listed } });
    format!("{list}\n{}\n", json!({ "type": "assistant", "version": "2.1.260", "message": message }))
}

#[test]
fn a_word_finds_presets_by_name_or_by_product_and_a_slip_gets_a_suggestion() {
    let sandbox = Sandbox::new();
    assert_eq!(names(&sandbox.json("presets Slack"))[..2], ["slack", "slack-hosted"]);
    assert_eq!(names(&sandbox.json("presets jira"))[0], "atlassian");
    let linear = &sandbox.json("presets linear")["presets"][0];
    assert_eq!(
        (&linear["recorded"], &linear["hosted"], &linear["estimated"]),
        (&json!("2026-08-10"), &json!(true), &json!(false))
    );
    assert_eq!(linear["credit"], "github.com/pome-sh/digital-twins");
    sandbox.run("presets linaer").expect(2, "did you mean `linear`?");
    sandbox.run("check --add claude_ai_Datadog").expect(2, "did you mean `datadog`?");
    sandbox.run("check --add 'Google Calendar'").expect(0, "google-calendar");
}

#[test]
fn a_report_says_when_a_size_is_old_hosted_or_only_an_estimate() {
    let sandbox = Sandbox::new();
    let about = |preset| {
        let result = sandbox.json(&format!("check --add {preset}"));
        codes(&result).into_iter().find(|code| code.starts_with("preset-")).map(str::to_owned)
    };
    let expected = [Some("preset-old"), Some("preset-hosted"), Some("preset-of-names"), None];
    assert_eq!(["notion-hosted", "linear", "datadog", "git"].map(about), expected.map(|code| code.map(str::to_owned)));
}

#[test]
fn a_preset_of_names_is_tried_at_other_sizes() {
    let result = Sandbox::new().json("compare --add honeycomb --sessions 20");
    let cost_if = |words: &str| {
        let trial =
            items(&result["trials"]).iter().find(|trial| trial["assumption"]["if"].as_str().unwrap().contains(words));
        trial.unwrap()["costUsd"][1].as_f64().unwrap()
    };
    let with_search_off = mean(&result["options"][1], "costUsd");
    assert!(cost_if("tools are small") < with_search_off && with_search_off < cost_if("tools are large"));
}

#[test]
fn a_transcripts_server_takes_a_presets_sizes_whatever_it_is_called() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", listing(&sandbox, "google-calendar", "diary"));
    let replay = sandbox.json("replay t.jsonl");
    let unused = replay["servers"][0]["unusedTokens"].as_f64().unwrap();
    assert!((unused / tokens_of(&sandbox, "google-calendar") - 1.0).abs() < 0.01, "{unused}");
    assert!(codes(&replay).contains(&"servers-recognised"));
}

#[test]
fn a_connector_in_the_last_session_takes_a_presets_sizes() {
    let sandbox = Sandbox::new();
    sandbox.write_transcript("t.jsonl", &listing(&sandbox, "gmail", "claude_ai_Post"));
    let audit = sandbox.json("audit --yes --model claude-opus-5");
    assert_eq!(audit["servers"][0]["upfrontTokens"].as_f64(), Some(tokens_of(&sandbox, "gmail")));
}

/// A WebSocket is never opened, so this contacts nothing.
#[test]
fn a_server_that_cannot_be_measured_is_known_by_its_address() {
    let sandbox = Sandbox::new();
    let entry = |url: &str| json!({ "mcpServers": { "tickets": { "type": "ws", "url": url } } });
    sandbox.write_json(".mcp.json", &entry("wss://mcp.linear.app/mcp"));
    for line in ["capture --yes", "capture .mcp.json --yes"] {
        sandbox.run(line).expect(0, "those of the preset linear, recorded 2026-08-10");
        assert_eq!(sandbox.json("check captured/scenario.json")["servers"][0]["tools"], 58);
    }
    sandbox.write_json(".mcp.json", &entry("wss://linear.example/mcp"));
    sandbox.run("audit --yes").expect(2, "could not be measured");
}

#[test]
fn a_longer_form_of_a_name_finds_its_preset() {
    Sandbox::new().run("check --add postgresql").expect(2, "did you mean `postgres");
}
