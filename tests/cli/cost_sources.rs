//! How `profile` shares a recorded bill among its sources.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::recordings::Script;
use crate::sandbox::{Ran, Sandbox, items};

/// Sonnet 4.6, in dollars for one token.
const READ: f64 = 0.3e-6;
const WRITE: f64 = 3.75e-6;
const INPUT: f64 = 3e-6;
const OUTPUT: f64 = 15e-6;

fn saved(scripts: &[&Script]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, script) in scripts.iter().enumerate() {
        sandbox.write(format!("t/{number}.jsonl"), script.text(&json!({})).replace("m-", &format!("m{number}-")));
    }
    sandbox
}

fn ask(scripts: &[&Script], zone: &str, flags: &str) -> Ran {
    Ran::of(saved(scripts).command(&format!("profile t --no-levers --json {flags}")).env("TZ", zone))
}

impl Script {
    fn profile(&self) -> Value {
        ask(&[self], "UTC", "").json()
    }

    fn bill(&self) -> f64 {
        usd(&saved(&[self]).json("replay t --modes false")["sessions"][0]["recorded"])
    }
}

fn usd(of: &Value) -> f64 {
    of["costUsd"].as_f64().unwrap()
}

fn source(profile: &Value, name: &str) -> (u64, f64) {
    let is_meant = |source: &&Value| source["name"].as_str().or(source["kind"].as_str()) == Some(name);
    items(&profile["sources"])
        .iter()
        .find(is_meant)
        .map_or((0, 0.0), |source| (source["tokens"].as_u64().unwrap(), usd(source)))
}

fn text(chars: usize) -> Value {
    "x".repeat(chars).into()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!((got - wanted).abs() <= 1e-9 + wanted.abs() * 1e-6, "got {got}, wanted {wanted}");
}

#[test]
fn a_token_pays_for_its_write_and_for_every_later_read() {
    let mut script = Script::default();
    script.request(30_000, &[("mcp__big__dump", text(60_000))]).request(50_100, &[]);
    let profile = script.request(50_200, &[]).request(50_300, &[]).profile();
    assert_eq!(source(&profile, "big").0, 20_000);
    assert_near(source(&profile, "big").1, 20_000.0 * (WRITE + 2.0 * READ));
    assert_near(source(&profile, "startup").1, 30_000.0 * (WRITE + 3.0 * READ));
    assert_eq!(source(&profile, "output").0, 400);
    assert_near(source(&profile, "output").1, 400.0 * OUTPUT + 300.0 * WRITE + 300.0 * READ);
}

#[test]
fn parallel_results_share_the_growth_by_length_and_a_short_one_cannot_explain_much() {
    let mut script = Script::default();
    script.request(10_000, &[("Read", text(90_000)), ("Bash", text(30_000))]);
    let profile = script.request(50_100, &[("Edit", text(20))]).request(55_200, &[]).profile();
    assert!((29_950..30_050).contains(&source(&profile, "Read").0));
    assert_eq!([source(&profile, "Edit").0, source(&profile, "other").0], [320, 4680]);
}

#[test]
fn a_screenshot_is_its_servers_though_it_has_no_text() {
    let mut script = Script::default();
    script.request(10_000, &[("mcp__browser__look", json!([{ "type": "image", "source": {} }]))]);
    assert_eq!(source(&script.request(14_100, &[]).profile(), "browser").0, 4000);
}

#[test]
fn without_a_cache_every_token_pays_in_full_and_nothing_is_a_miss() {
    let mut script = Script::default();
    for context in [10_000, 10_100, 10_200] {
        script.request(context, &[]).last()["message"]["usage"] =
            json!({ "input_tokens": context, "output_tokens": 100 });
    }
    let profile = script.profile();
    assert!(items(&profile["cacheMisses"]).is_empty());
    assert_near(source(&profile, "startup").1, 30_000.0 * INPUT);
}

#[test]
fn a_miss_costs_its_rewrite_less_a_read_and_has_a_cause() {
    let cause = |between: fn(&mut Script), edit: fn(&mut Value)| {
        let mut script = Script::default();
        between(script.request(40_000, &[]));
        edit(script.lose_cache().request(50_000, &[]).last());
        let profile = script.profile();
        assert_near(usd(&profile["cacheMisses"][0]), profile["costUsdByKind"]["miss"].as_f64().unwrap());
        (profile["cacheMisses"][0]["cause"].clone(), usd(&profile["cacheMisses"][0]))
    };
    let (unknown, cost) = cause(|_| {}, |_| {});
    assert_eq!(unknown, "unknown");
    assert_near(cost, 40_000.0 * (WRITE - READ));
    assert_eq!(cause(|script| _ = script.wait(301).prompt(), |_| {}).0, "pause");
    assert_eq!(cause(|script| _ = script.wait(299).prompt(), |_| {}).0, "prompt");
    assert_eq!(cause(|script| _ = script.compact(40_100), |_| {}).0, "compaction");
    assert_eq!(cause(|_| {}, |line| line["message"]["model"] = "claude-opus-5".into()).0, "model");
    assert_eq!(cause(|_| {}, |line| line["version"] = "2.1.261".into()).0, "upgrade");
    let changed_tools =
        |line: &mut Value| line["message"]["diagnostics"]["cache_miss_reason"]["type"] = "tools_changed".into();
    assert_eq!(cause(|_| {}, changed_tools).0, "tools");
}

#[test]
fn a_pause_within_the_one_hour_cache_is_no_cause() {
    let mut script = Script::default();
    script.request(40_000, &[]).last()["message"]["usage"]["cache_creation"]["ephemeral_1h_input_tokens"] =
        40_000.into();
    let profile = script.wait(1800).lose_cache().request(41_000, &[]).profile();
    assert_eq!(profile["cacheMisses"][0]["cause"].clone(), "unknown");
}

#[test]
fn a_compaction_names_what_filled_the_window_and_ends_its_cost() {
    let mut script = Script::default();
    script.request(20_000, &[("Read", text(150_000))]).request(70_100, &[("mcp__big__dump", text(290_000))]);
    script.compact(170_200).cached = 20_000;
    let profile = script.request(32_000, &[]).request(32_100, &[]).profile();
    let compacted = &profile["compactions"][0];
    assert_eq!(
        json!([compacted["largest"], compacted["contextTokens"], compacted["request"]]),
        json!(["big", 170_200, 3])
    );
    assert_near(source(&profile, "Read").1, 50_000.0 * WRITE);
    assert_near(source(&profile, "compaction").1, 12_000.0 * (WRITE + READ));
    assert!(items(&profile["cacheMisses"]).is_empty() && profile["unrecordedSummaryUsd"].as_f64() > Some(0.3));
}

#[test]
fn an_advisor_is_billed_under_its_own_model_and_a_second_pass_is_no_growth() {
    let mut script = Script::default();
    script.request(20_000, &[]).request(20_100, &[]).last()["message"]["usage"] = json!({
        "cache_read_input_tokens": 40_100, "cache_creation_input_tokens": 600, "output_tokens": 100,
        "iterations": [
            { "type": "message", "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 100 },
            { "type": "advisor_message", "model": "claude-opus-5", "input_tokens": 20_000 },
            { "type": "message", "cache_read_input_tokens": 20_100, "cache_creation_input_tokens": 500 },
        ],
    });
    let profile = ask(&[&script], "UTC", "--by model").json();
    assert_near(source(&profile, "advisor").1, 0.1 + 500.0 * WRITE);
    assert_eq!(profile["groups"][0]["name"], "claude-opus-5");
    assert_near(usd(&profile["groups"][0]), 0.1);
    assert_near(usd(&profile), script.bill());
}

#[test]
fn dates_select_requests_in_local_time_and_earlier_results_are_still_read() {
    let mut script = Script::default();
    script.request(10_000, &[("Read", text(30_000))]).request(20_100, &[]).wait(5 * 3600).request(20_200, &[]);
    let since_second = |zone| ask(&[&script], zone, "--since 2026-08-02");
    let in_tokyo = since_second("JST-9").json();
    assert_eq!((in_tokyo["requests"].as_u64().unwrap(), source(&in_tokyo, "Read").0), (1, 0));
    assert_near(source(&in_tokyo, "Read").1, 10_000.0 * READ);
    since_second("UTC").expect(2, "from 2026-08-01 to 2026-08-01");
}

#[test]
fn a_split_compares_the_cost_of_a_request_and_samples_sessions() {
    let session = |day: i64, context: u64| {
        let mut script = Script::default();
        script.wait(day * 86_400).request(context, &[]);
        script
    };
    let scripts = [session(0, 40_000), session(1, 42_000), session(2, 20_000), session(3, 22_000)];
    let on = |day: u8| ask(&scripts.each_ref(), "UTC", &format!("--split 2026-08-{day:02}"));
    let split = on(3).json()["split"].take();
    let [change, before] = [&split, &split["before"]]
        .map(|of| ["mean", "high"].map(|key| of["inputTokensPerRequest"][key].as_f64().unwrap()));
    assert_near(change[0], -20_000.0);
    assert_near(change[1] - change[0], (before[1] - before[0]) * 2_f64.sqrt());
    assert!(on(2).json()["split"]["costUsdPerRequest"].is_null(), "one session has no interval");
    on(9).expect(2, "no request is on or after");
}

proptest! {
    #![proptest_config(crate::properties::seeded(100))]

    #[test]
    fn sources_add_up_to_the_bill_whatever_the_context_does(
        requests in prop::collection::vec((0..60_000_u64, 0..60_000_u64, 0..9000_u64, 0..6_u8), 1..12),
    ) {
        let mut script = Script::default();
        for (read, written, uncached, event) in requests {
            match event {
                0 => script.prompt(),
                1 => script.compact(read),
                _ => &mut script,
            };
            let usage = match event {
                2 => json!({ "output_tokens": uncached }),
                3 => json!({ "input_tokens": uncached, "output_tokens": 5 }),
                _ => json!({ "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "input_tokens": uncached }),
            };
            script.request(0, &[("Read", text(written as usize / 9))]).last()["message"]["usage"] = usage;
        }
        let (profile, bill) = (script.profile(), script.bill());
        assert_near(usd(&profile), bill);
        assert_near(items(&profile["sources"]).iter().map(usd).sum(), bill);
    }
}
