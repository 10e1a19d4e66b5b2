//! Files that users stored in format version 1, which every later release must still open. Never regenerate them.

use serde_json::{Value, json};

use crate::sandbox::{MOCK_SERVER, Ran, Sandbox};

fn in_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/fixtures/v1");
    sandbox
}

#[test]
fn a_stored_bench_folder_is_read_and_can_be_resumed() {
    let sandbox = in_fixtures();
    let run = |line: &str| Ran::of(sandbox.command(line).current_dir(sandbox.path("tests/fixtures/v1/bench")));
    let result = run("bench --from runs --json").json();
    let on = &result["options"][1];
    assert_eq!((&result["winner"], &on["runs"], &on["successes"]), (&json!("on"), &json!(2), &json!(2)));
    assert!((on["predicted"]["costUsd"].as_f64().unwrap() - 0.1149).abs() < 1e-4);

    let more = "bench s.json --tasks tasks.json --mcp-config mcp.json --out runs --runs 2 --max-usd 9";
    run(&format!("{more} --claude '{MOCK_SERVER}'")).expect(2, "The folder has 4 saved runs");
}

#[test]
fn a_stored_record_of_changes_is_reported_and_can_be_undone() {
    let (sandbox, settings) = (in_fixtures(), r#"{"env":{"ENABLE_TOOL_SEARCH":"true"}}"#);
    sandbox.write("settings.json", settings);
    let id = crc32fast::hash(sandbox.home().join("project").as_os_str().as_encoded_bytes());
    sandbox.write(
        format!("../.local/state/ctxbudget/project-{id:08x}.json"),
        sandbox.read("tests/fixtures/v1/changes.json"),
    );
    assert_eq!(sandbox.json("audit")["applied"][0]["predictedShare"], 0.15);
    sandbox.run("audit --undo").expect(0, "Took back 1 change");
    assert_eq!(sandbox.read("settings.json"), settings.replace("true", "false"));
}

#[test]
fn a_stored_scenario_and_catalog_open_whole() {
    let sandbox = in_fixtures();
    let stored: Value = serde_json::from_str(&sandbox.read("tests/fixtures/v1/check.json")).unwrap();
    let current = sandbox.json("check tests/fixtures/v1/scenario.json");
    for field in ["decision", "startupTokens", "startupWaitSeconds", "unmeasured"] {
        assert_eq!(current[field], stored[field], "{field}");
    }
    // The stored result charges an agent for built-in tools that its own list leaves out.
    for field in ["name", "model", "window", "fits"] {
        assert_eq!(current["agents"][0][field], stored["agents"][0][field], "{field}");
    }
    assert_eq!(current["agents"][1], stored["agents"][1]);
    assert_eq!(sandbox.json("check tests/fixtures/v1/fitted.json")["status"], "passes");
}

#[test]
fn the_schema_describes_every_key_and_is_as_reviewed() {
    let text = Sandbox::new().run("schema").stdout;
    let schema: Value = serde_json::from_str(&text).unwrap();
    let sections = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    let keys = sections.filter_map(|section| section["properties"].as_object()).flatten();
    assert!(keys.clone().count() > 100);
    assert_eq!(keys.filter(|(_, key)| !key["description"].is_string()).map(|(name, _)| name).next(), None);
    insta::assert_snapshot!("schema", text);
}

#[test]
fn a_result_of_the_library_serialises_to_the_json_of_its_command() {
    let (sandbox, path) = (Sandbox::new(), "scenarios/scripted.json");
    let scenario = ctxbudget::Scenario::load(sandbox.path(path)).unwrap();
    let results = [
        ("check", json!(ctxbudget::check(&scenario))),
        ("compare", json!(ctxbudget::compare_options(&scenario).unwrap())),
    ];
    for (command, result) in results {
        let as_text: Value = serde_json::from_str(&result.to_string()).unwrap();
        assert_eq!((&as_text["schemaVersion"], &as_text), (&json!(2), &sandbox.json(&format!("{command} {path}"))));
    }
}
