//! What can go wrong in a series: outages, runs that are cut off, settings that overrule an option, and secrets.

use serde_json::{Value, json};

use crate::bench::{SECRET, bench, line, project, take_calls, with_options};
use crate::sandbox::{Ran, files_below, items, with_keys};

const MODEL: &str = "claude-sonnet-4-6";
const ONCE: &str = "--runs 1 --max-usd 9 -y";

fn value_of<'c>(call: &'c Value, flag: &str) -> Option<&'c str> {
    items(&call["arguments"]).iter().skip_while(|word| *word != flag).nth(1)?.as_str()
}

#[test]
fn a_run_that_an_outage_or_a_usage_limit_ends_is_no_result_and_is_made_again() {
    for (ending, cause) in [
        (
            json!({ "is_error": true, "terminal_reason": "api_error", "api_error_status": 429 }),
            "api_error, with HTTP status 429",
        ),
        (json!({ "terminal_reason": "five_hour_line_reached" }), "five_hour_line_reached"),
        (json!({ "is_error": true }), "api_error"),
    ] {
        let sandbox = project(&["One."]);
        sandbox.write_json("ending.json", &ending);
        bench(&sandbox, ONCE).expect(2, cause);
        sandbox.write("ending.json", "{}");
        let result = bench(&sandbox, &format!("{ONCE} --json")).json();
        assert_eq!([&result["options"][0]["runs"], &result["options"][0]["successes"]], [1, 1]);
        assert!((result["spentUsd"].as_f64().unwrap() - (2.0 * 0.1515 + 0.0765)).abs() < 1e-9);
        assert!(take_calls(&sandbox).len() == 3 && result["findings"].to_string().contains(cause));
    }
}

#[test]
fn the_last_error_tells_an_outage_from_a_runs_own_doing() {
    let failed = |keys: Value| with_keys(&json!({ "is_error": true }), keys);
    for (prompt, error, ending, is_outage) in [
        ("One.", None, failed(json!({ "terminal_reason": "prompt_too_long" })), false),
        ("One.", None, failed(json!({ "api_error_status": 400 })), false),
        ("One.", Some("max_output_tokens"), failed(json!({ "terminal_reason": "api_error" })), false),
        ("One.", Some("billing_error"), failed(json!({ "api_error_status": 400 })), true),
        ("One.", Some("server_error"), failed(json!({ "subtype": "error_during_execution" })), true),
        ("crash", Some("rate_limit"), json!({}), true),
        ("crash", None, json!({}), false),
    ] {
        let sandbox = project(&[prompt]);
        sandbox.write_json("ending.json", &ending);
        error.into_iter().for_each(|error| sandbox.write("error.txt", error));
        let (code, words) = if is_outage { (2, error.unwrap()) } else { (0, "0 of 1") };
        bench(&sandbox, ONCE).expect(code, words);
    }
}

#[test]
fn options_that_would_run_alike_are_refused() {
    let sandbox = project(&["One."]);
    sandbox.write_json(
        "../.claude/settings.json",
        &json!({ "enableArtifact": false, "permissions": { "deny": ["Agent(Explore)"] } }),
    );
    let (window, short) =
        (json!({ "CLAUDE_CODE_AUTO_COMPACT_WINDOW": "150000" }), json!({ "FORCE_PROMPT_CACHING_5M": "1" }));
    for (today, more, cause) in [
        (
            json!({ "env": window }),
            json!({ "client": { "autoCompactWindow": 120_000 } }),
            "outranks client.autoCompactWindow",
        ),
        (json!({ "env": short }), json!({ "client": { "cacheTtl": "1h" } }), "outranks client.cacheTtl"),
        (json!({}), json!({ "env": { "ANTHROPIC_MODEL": "haiku" } }), "outranks ANTHROPIC_MODEL"),
        (json!({}), json!({ "env": { "CLAUDE_CODE_DISABLE_ARTIFACT": "1" } }), "your setting `enableArtifact`"),
        (json!({}), json!({ "permissions": { "deny": ["Agent(Explore)"] } }), "no option can lift a rule"),
    ] {
        with_options(&sandbox, &json!({ "today": today, "other": with_keys(&today, more) }));
        bench(&sandbox, ONCE).expect(2, cause);
    }
    assert!(take_calls(&sandbox).is_empty());
    bench(&sandbox, &format!("{ONCE} -- --setting-sources project")).expect(0, "2 runs");
}

#[cfg(unix)]
#[test]
fn a_check_reads_the_stream_as_it_was_printed() {
    let sandbox = project(&[]);
    let check = ["sh", "-c", "grep -q hunter2 \"$CTXBUDGET_RUN\""];
    sandbox.write_json("tasks.json", &json!({ "t": { "prompt": "repeats its keys", "check": check } }));
    bench(&sandbox, ONCE).expect(0, "1 of 1");
    assert!(!sandbox.read("runs/on/t/1.jsonl").contains(SECRET));
}

#[test]
fn an_outage_that_a_folder_holds_as_a_run_is_left_out_and_made_again() {
    let sandbox = project(&["One."]);
    bench(&sandbox, "--runs 2 --max-usd 9 -y").expect(0, "wins");
    let saved = "runs/off/task 0/2.jsonl";
    sandbox
        .write(saved, sandbox.read(saved).replace(r#""subtype":"success""#, r#""subtype":"success","is_error":true"#));
    assert_eq!(sandbox.json("bench --from runs")["options"][0]["runs"], 1);
    assert_eq!(bench(&sandbox, "--runs 2 --max-usd 9 -y --json").json()["options"][0]["runs"], 2);
    assert!(take_calls(&sandbox).len() == 5 && sandbox.path("runs/off/task 0/2.attempt-1").exists());
}

#[cfg(unix)]
#[test]
fn a_run_that_is_cut_off_is_charged_for_its_output_so_that_the_limit_holds() {
    for (prompt, limit) in [("hang after a long reply", 1), ("hang after a long reply", 2), ("hang after totals", 2)] {
        let sandbox = project(&[prompt]);
        let ran = bench(&sandbox, &format!("--max-usd {limit} -y --timeout 3 --json"));
        assert!(ran.code == 1 && ran.json()["spentUsd"].as_f64() > Some(0.9 + 0.15), "{}", ran.stdout);
        assert_eq!(take_calls(&sandbox).len(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_run_is_interrupted_so_that_it_gives_its_totals_and_stays_unfinished() {
    let sandbox = project(&["ends when interrupted"]);
    sandbox.write_json("ending.json", &json!({ "total_cost_usd": 2 }));
    let result = bench(&sandbox, &format!("{ONCE} --timeout 3 --json")).json();
    assert_eq!([&result["spentUsd"], &result["options"][0]["unfinished"]], [&json!(4.0), &json!(1)]);
    bench(&project(&["hang in retries"]), &format!("{ONCE} --timeout 3")).expect(2, "still trying a request again");
    bench(&project(&["hang before a reply"]), &format!("{ONCE} --timeout 3")).expect(2, "no reply came in time");
}

#[test]
fn a_run_that_ignores_its_own_limit_is_stopped() {
    let ran = bench(&project(&["never ends"]), "--max-usd 1 -y --json");
    let spent = ran.json()["spentUsd"].as_f64().unwrap();
    assert!(ran.code == 1 && (1.0..20.0).contains(&spent), "{spent}, where all of it would cost 90");
}

/// The cost of the run with search on, whose one request costs $0.0765, if its totals have these further counts.
fn cost_with_totals(key: &str, counts: Value) -> f64 {
    let sandbox = project(&["One."]);
    let totals = json!({ "outputTokens": 100, "cacheCreationInputTokens": 20_000, "canonicalModel": MODEL });
    sandbox.write_json("ending.json", &json!({ "modelUsage": { key: with_keys(&totals, counts) } }));
    let result = bench(&sandbox, &format!("{ONCE} --option on --json")).json();
    (items(&result["options"]).last().unwrap()["costUsd"]["mean"].as_f64().unwrap() * 1e4).round() / 1e4
}

#[test]
fn a_subagents_output_is_charged() {
    assert_eq!(cost_with_totals(MODEL, json!({ "outputTokens": 50_100 })), 0.8265);
}

#[test]
fn totals_under_a_providers_id_are_charged_at_its_regions_prices() {
    let cost = cost_with_totals(&format!("us.anthropic.{MODEL}"), json!({ "outputTokens": 50_100 }));
    assert!((cost - 1.1 * 0.8265).abs() < 1e-4, "{cost}");
}

#[test]
fn web_searches_are_charged() {
    assert_eq!(cost_with_totals(MODEL, json!({ "webSearchRequests": 30 })), 0.3765);
}

#[test]
fn writes_for_an_hour_that_only_the_totals_show_are_charged_as_such() {
    let counts = json!({ "cacheCreationInputTokens": 120_000, "cacheCreationEphemeral1hInputTokens": 100_000 });
    assert_eq!(cost_with_totals(MODEL, counts), 0.6765);
}

#[test]
fn a_policy_that_refuses_the_series_is_named() {
    let sandbox = project(&["refuses its flags"]);
    let ran = bench(&sandbox, ONCE);
    ran.expect(2, "and said: You cannot configure MCP servers here");
    assert!(!ran.stderr.contains("logged in"));
    for (policy, cause) in [
        (json!({ "disableSideloadFlags": true }), "disableSideloadFlags keeps bench"),
        (
            json!({ "env": { "ENABLE_TOOL_SEARCH": "true" } }),
            "option `off` cannot really be run: managed settings outrank it",
        ),
    ] {
        sandbox.write_json("../.claude/remote-settings.json", &policy);
        bench(&sandbox, ONCE).expect(2, cause);
    }
    assert_eq!(take_calls(&sandbox).len(), 1);
}

#[test]
fn an_option_outranks_the_users_own_variables_and_settings() {
    let sandbox = project(&["One."]);
    sandbox.write_json("../.claude/settings.json", &json!({ "autoCompactWindow": 120_000, "promptCacheTtl": "5m" }));
    let other = json!({ "model": "Sonnet 4.6", "client": { "autoCompactWindow": 120_000, "cacheTtl": "1h" } });
    with_options(&sandbox, &json!({ "today": {}, "other": other }));
    Ran::of(sandbox.command(&line(ONCE)).env("FORCE_PROMPT_CACHING_5M", "1")).expect(0, "2 runs");
    let [today, other] = &take_calls(&sandbox)[..] else { panic!("each option runs once") };
    let variables = ["CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_CODE_PROMPT_CACHE_TTL", "FORCE_PROMPT_CACHING_5M"];
    let given = [today, other].map(|call| variables.map(|name| call["settings"]["env"][name].as_str().unwrap()));
    assert_eq!(given, [["200000", "5m", ""], ["120000", "1h", ""]]);
    assert_eq!(value_of(other, "--model"), Some(MODEL));
}

#[test]
fn a_run_whose_stream_contradicts_its_option_stops_the_series() {
    for (prompt, other, cause) in [
        ("five minutes", json!({ "client": { "cacheTtl": "1h" } }), "its cache lasted 5m, and the option has 1h"),
        ("One.", json!({ "model": "haiku" }), "the model was claude-sonnet-4-6, and the option has haiku"),
        ("One.", json!({ "permissions": { "deny": ["WebFetch"] } }), "it had no tool of `WebFetch`"),
    ] {
        let sandbox = project(&[prompt]);
        with_options(&sandbox, &json!({ "today": {}, "other": other }));
        bench(&sandbox, ONCE).expect(2, cause);
    }
}

#[test]
fn a_rule_that_a_file_keeps_and_a_missing_check_are_found_before_any_run() {
    let sandbox = project(&["One."]);
    with_options(&sandbox, &json!({ "today": { "permissions": { "deny": ["mcp__depot"] } }, "lifted": {} }));
    sandbox.write_json(".claude/settings.json", &json!({ "permissions": { "deny": ["mcp__depot"] } }));
    bench(&sandbox, ONCE).expect(2, "no option can lift a rule of a file");

    with_options(&sandbox, &json!({}));
    for program in ["no-such-program", "./check.sh"] {
        sandbox.write_json(
            "tasks.json",
            &json!({ "first": { "prompt": "One." }, "last": { "prompt": "Two.", "prepare": [env!("CARGO_BIN_EXE_ctxbudget"), "-V"], "check": [program] } }),
        );
        bench(&sandbox, ONCE).expect(2, &format!("cannot start `{program}` of task `last`"));
    }
    assert!(take_calls(&sandbox).is_empty());
}

#[test]
fn runs_stay_out_of_the_history_and_of_each_others_cache_and_gain_no_permission() {
    let sandbox = project(&["auto mode"]);
    bench(&sandbox, "--runs 2 --max-usd 9 -y -- --append-system-prompt 'Be brief.'")
        .expect(0, "the permission mode was auto");
    let calls = take_calls(&sandbox);
    let marks: std::collections::HashSet<&str> =
        calls.iter().filter_map(|call| value_of(call, "--append-system-prompt")).collect();
    assert!(marks.len() == 4 && marks.iter().all(|mark| mark.starts_with("Be brief. (Run ")), "{marks:?}");
    for call in &calls {
        assert!(
            call["prompt"] == "auto mode" && items(&call["arguments"]).contains(&json!("--no-session-persistence"))
        );
        assert_eq!(value_of(call, "--permission-mode"), Some("default"));
    }
    sandbox.write_json(".claude/settings.json", &json!({ "permissions": { "defaultMode": "acceptEdits" } }));
    bench(&sandbox, "--runs 3 --max-usd 9 -y -- --append-system-prompt 'Be brief.'").expect(0, "6 runs");
    assert_eq!(value_of(&take_calls(&sandbox)[0], "--permission-mode"), None);
}

#[test]
fn no_key_in_the_arguments_or_the_config_reaches_any_output() {
    let sandbox = project(&["repeats its keys"]);
    let agents = r#"--agents '{"x":{"env":{"API_KEY":"sk-FAKE1234567890abcdef"}}}'"#;
    let rules = r#"--allowedTools 'mcp__depot__*' 'Bash(curl -H "Authorization: Bearer FAKE1234567890token" *)'"#;
    let ran = bench(&sandbox, &format!("{ONCE} -- {agents} {rules} --api-key=FAKE-plain-words"));
    ran.expect(0, "--allowedTools 'mcp__depot__*' 'Bash(***)'");
    let written = files_below(&sandbox.path("runs")).into_iter().map(|file| std::fs::read(file).unwrap());
    for bytes in written.chain([ran.stdout.into_bytes(), ran.stderr.into_bytes()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("FAKE") && !text.contains(SECRET), "{text}");
    }
}
