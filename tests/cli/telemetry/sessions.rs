//! Sessions, as they are put back together from events.

use serde_json::{Value, json};

use super::export::{Session, text};
use super::{assert_usd, finding};
use crate::sandbox::{Sandbox, items};

fn run(command: &str, sessions: &[Session]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("logs.json", text(sessions));
    sandbox.json(&format!("{command} logs.json"))
}

fn source<'v>(profile: &'v Value, name: &str) -> &'v Value {
    items(&profile["sources"]).iter().find(|source| source["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

/// The simulator leaves a few tokens of each request uncached, as the client does and these sessions do not.
#[track_caller]
fn assert_replays_at(session: Session, usd: f64) {
    let simulated = run("replay", &[session])["sessions"][0]["simulated"]["costUsd"].as_f64().unwrap();
    assert!((simulated / usd - 1.0).abs() < 0.002, "{simulated} is not {usd}");
}

#[test]
fn the_bill_is_what_the_client_reported_and_the_lifetime_follows_from_it() {
    let priced = |number, write_price| {
        let mut session = Session::new("on", number, 30_000);
        session.write_price = write_price;
        session.prompt().call("Read", 1000).reply().now += 1800.0;
        session.prompt().reply();
        session
    };
    assert_replays_at(priced(0, 6.0), priced(0, 6.0).usd);
    // A release that prices an hour's writes as five minutes' still shows its cache after a long pause.
    assert_replays_at(priced(0, 3.75), priced(0, 6.0).usd);
    assert_usd(&run("profile", &[priced(0, 1.234)])["costUsd"], priced(0, 1.234).usd);
}

#[test]
fn a_result_that_comes_while_its_reply_streams_belongs_to_that_request() {
    let mut session = Session::new("on", 0, 30_000);
    session.prompt().call("Read", 1000).now += 1.0;
    session.result("Grep", 5000).now -= 1.1;
    session.reply().context += 5000;
    session.reply();
    let profile = run("profile", &[session]);
    assert_eq!([&source(&profile, "Read")["tokens"], &source(&profile, "Grep")["tokens"]], [1000, 5000]);
}

#[test]
fn parallel_subagents_summaries_and_side_requests_are_told_from_the_conversation() {
    let (mut session, explore) = (Session::new("on", 0, 30_000), "agent:builtin:Explore");
    session.prompt().send("generate_session_title", 0, 500).reply();
    session.send(explore, 0, 9000).send(explore, 8000, 1400).result("WebFetch", 700);
    session.send(explore, 9400, 800).send(explore, 9000, 3000).result("Agent", 200).reply();
    session.send("compact", 30_200, 100).event("compaction", json!({ "trigger": "manual", "success": "true" }));
    session.prompt().send("repl_main_thread:outputStyle:Learning", 25_000, 3000);
    let usd = session.usd;
    let sessions = [session];
    let (profile, replay) = (run("profile", &sessions), run("replay", &sessions));
    assert_usd(&profile["costUsd"], usd);
    assert_usd(&source(&profile, "side requests")["costUsd"], (500.0 * 3.75 + 1500.0) / 1e6);
    assert_eq!(
        (&source(&profile, "Explore")["kind"], &profile["compactions"][0]["trigger"]),
        (&json!("subagent"), &json!("manual"))
    );
    assert_eq!(profile["unrecordedSummaryUsd"], 0.0);
    let replayed = &replay["sessions"][0];
    assert_eq!(
        [
            &replayed["recorded"]["requests"],
            &replayed["subagents"]["count"],
            &replayed["subagents"]["recorded"]["requests"]
        ],
        [3, 2, 4]
    );
}

#[test]
fn a_session_whose_start_was_rotated_away_is_not_all_startup() {
    let (mut whole, mut late) = (Session::new("on", 0, 30_000), Session::new("on", 1, 120_000));
    whole.prompt().reply();
    late.send("repl_main_thread", 110_000, 9000).prompt().reply();
    assert!(source(&run("profile", &[whole, late]), "earlier session")["costUsd"].as_f64() > Some(0.0));
}

#[test]
fn a_mode_that_nothing_shows_goes_by_the_person_and_the_team_and_is_tried_both_ways() {
    let session = |number, tool| {
        let mut session = Session::new("off", number, 70_000);
        session.prompt().call(tool, 500).reply();
        session
    };
    // Sessions 0 and 3 are one person's.
    let replay = run("replay", &[session(0, "github/list_issues"), session(3, "Read"), session(4, "Read")]);
    assert!(items(&replay["sessions"]).iter().all(|session| session["recordedMode"] == "false"));
    assert_eq!(finding(&replay, "mode-not-reported")["figures"]["sessions"], 1);
    assert!(replay["trials"].to_string().contains("show no mode had search on"));

    let mut stated = session(0, "Read");
    stated.resource["tool_search"] = "False".into();
    let replay = run("replay", &[stated]);
    assert!(replay["sessions"][0]["recordedMode"] == "false" && !replay["trials"].to_string().contains("show no mode"));
}

#[test]
fn what_is_not_reported_gets_a_finding_that_names_its_variable() {
    let (mut unnamed, mut loose) = (Session::new("", 0, 30_000), Session::new("on", 1, 30_000));
    unnamed.prompt().call("ToolSearch", 400).call("mcp_tool", 900).reply();
    loose.common["session.id"] = Value::Null;
    loose.prompt().reply();
    let usd = unnamed.usd + loose.usd;
    let profile = run("profile", &[unnamed, loose]);
    assert_usd(&profile["costUsd"], usd);
    for (code, variable) in [
        ("teams-not-reported", "OTEL_RESOURCE_ATTRIBUTES=team.id"),
        ("servers-not-reported", "OTEL_LOG_TOOL_DETAILS=1"),
        ("sessions-not-reported", "OTEL_METRICS_INCLUDE_SESSION_ID"),
    ] {
        assert!(finding(&profile, code)["message"].as_str().unwrap().contains(variable));
    }
    assert!(!profile["levers"].to_string().contains("unnamed"));
}
