//! An organisation's telemetry: its bill by team, its advice and its scenario.

mod export;
mod files;
mod sessions;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_below, items, mean};
pub use export::company;
use export::{PRIVATE, Session, text};

fn bill(sessions: &[Session]) -> f64 {
    sessions.iter().map(|session| session.usd).sum()
}

fn bill_of(team: &str, sessions: &[Session]) -> f64 {
    sessions.iter().filter(|session| session.resource["team.id"] == team).map(|session| session.usd).sum()
}

#[track_caller]
fn assert_usd(got: &Value, expected: f64) {
    assert!((got.as_f64().unwrap() / expected - 1.0).abs() < 1e-6, "{got} is not {expected}");
}

#[track_caller]
fn finding<'v>(result: &'v Value, code: &str) -> &'v Value {
    items(&result["findings"]).iter().find(|finding| finding["code"] == code).unwrap_or_else(|| panic!("no {code}"))
}

fn advice<'v>(profile: &'v Value, id: &str) -> Option<&'v Value> {
    items(&profile["levers"]).iter().find(|advice| advice["id"] == id)
}

fn holding(sessions: &[Session]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("otel/logs.json", text(sessions));
    sandbox
}

#[test]
fn profile_gives_the_bill_by_team_and_advice_for_managed_settings() {
    let sessions = export::sessions(8);
    let profile = holding(&sessions).json("profile otel");
    for (group, team) in items(&profile["groups"]).iter().zip(["off", "on"]) {
        assert_eq!(group["name"], team);
        assert_usd(&group["costUsd"], bill_of(team, &sessions));
    }
    assert_usd(
        &items(&profile["sources"]).iter().map(|source| source["costUsd"].as_f64().unwrap()).sum::<f64>().into(),
        bill(&sessions),
    );
    assert_eq!(advice(&profile, "mode").unwrap()["file"], "managed-settings.json");
    // Only the whole server is denied, since the names of GitHub's other tools are only those of its preset.
    assert_eq!(advice(&profile, "deny").unwrap()["rules"], json!(["mcp__linear"]));
}

#[test]
fn a_team_is_named_by_any_attribute_as_people_type_it_but_never_by_a_person() {
    let mut sessions = export::sessions(2);
    for (session, name) in sessions.iter_mut().zip(["R%26D%20Tools", "\"R&D Tools\"", "r&d tools", PRIVATE]) {
        session.resource["department"] = name.into();
    }
    let sandbox = holding(&sessions);
    let groups = &sandbox.json("profile otel --no-levers --team-attribute department")["groups"];
    assert_eq!(Vec::from_iter(items(groups).iter().map(|group| &group["name"])), ["R&D Tools", "unnamed team 1"]);
    for key in ["user.email", "user.id", "session.id", "prompt"] {
        sandbox.run(&format!("profile otel --team-attribute {key}")).expect(2, "cannot name a team");
    }
}

#[test]
fn nothing_private_reaches_any_output() {
    let sandbox = holding(&export::sessions(3));
    for line in
        ["profile otel --by session --all --out out", "replay otel --all --fit out/org.json", "replay otel --json"]
    {
        let ran = sandbox.run(line);
        assert!(ran.code == 0 && !(ran.stdout + &ran.stderr).contains("private"), "{line}");
    }
    for file in files_below(&sandbox.path("out")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("private"), "{file:?}");
    }
}

#[test]
fn two_commands_lead_from_the_files_to_the_price_of_a_server() {
    let sessions = export::sessions(28);
    let sandbox = holding(&sessions);
    sandbox.run("replay otel --fit org.json").expect(0, "Tool search is off for off, and telemetry does not show why");
    let org: Value = serde_json::from_str(&sandbox.read("org.json")).unwrap();
    let result = sandbox.json("compare org.json --add gmail --sessions 200");
    for (fitted, (team, mode)) in items(&result["change"]["teams"]).iter().zip([("off", "false"), ("on", "true")]) {
        let (written, usd) = (&org["teams"][team], bill_of(team, &sessions));
        assert_eq!((&written["people"], &written["env"]["ENABLE_TOOL_SEARCH"]), (&json!(3), &json!(mode)));
        assert!((written["actualMonthlyUsd"].as_f64().unwrap() - usd * 30.4375 / 28.0).abs() < 0.01);
        assert!((mean(&fitted["options"][0], "costUsd") * 28.0 / usd - 1.0).abs() < 0.15, "{team}");
    }
    // The startup context was measured, so a doubt about the tools' share of it cannot move its cost.
    let (off, usual) = (&result["change"]["teams"][0], mean(&result["change"]["teams"][0]["options"][0], "costUsd"));
    let resized =
        Vec::from_iter(items(&off["trials"]).iter().filter(|trial| trial["assumption"]["keys"] == json!(["servers"])));
    assert!(
        resized.len() == 2
            && resized.iter().all(|trial| (trial["costUsd"][0].as_f64().unwrap() / usual - 1.0).abs() < 0.02)
    );
}

#[test]
fn each_team_of_a_scenario_replays_its_own_sessions() {
    let sessions = export::sessions(6);
    let sandbox = holding(&sessions);
    let size = json!({ "people": 3, "sessionsPerPersonMonth": 2 });
    let scenario = json!({ "servers": {}, "workload": { "transcripts": "otel" }, "teams": { "On": size, "off": size }, "options": { "today": {} } });
    let result = sandbox.on(&scenario, "compare", "--json").json();
    for (team, name) in items(&result["teams"]).iter().zip(["on", "off"]) {
        assert!((team["options"][0]["monthlyUsd"].as_f64().unwrap() / bill_of(name, &sessions) - 1.0).abs() < 0.01);
    }
    let saving =
        |flags: &str| advice(&sandbox.json(&format!("profile otel {flags}")), "mode").unwrap()["savingUsd"].clone();
    assert_usd(&saving("--scenario s.json"), saving("").as_f64().unwrap());
    sandbox
        .run("compare s.json --set teams.new.people=1 --set teams.new.sessionsPerPersonMonth=1")
        .expect(0, "no sessions of a team `new`");
}

#[test]
fn past_the_limit_totals_stay_exact_and_a_sample_stands_for_the_rest() {
    let brief = |number: u32| {
        let mut session = Session::new("off", number, 60_000 + u64::from(number % 50) * 500);
        session
            .connect("linear")
            .prompt()
            .call(if number == 7 { "linear/get_issue" } else { "git/git_status" }, 300)
            .reply();
        session
    };
    let sessions = Vec::from_iter((0..2600).map(brief));
    let (all, tenth) = (holding(&sessions).json("profile otel"), holding(&sessions[100..360]).json("profile otel"));
    assert_usd(&all["costUsd"], bill(&sessions));
    assert_eq!(finding(&all, "sessions-sampled")["figures"], json!({ "sessions": 2600, "sample": 2000 }));
    let [of_all, of_tenth] = [&all, &tenth].map(|profile| advice(profile, "mode").unwrap());
    assert!((of_all["savingUsd"].as_f64().unwrap() / of_tenth["savingUsd"].as_f64().unwrap() - 10.0).abs() < 0.1);
    assert_eq!(of_all["cheaperSessions"], 2600);
    // One call keeps a server, whether or not the sample has it.
    assert!(advice(&tenth, "deny").is_some() && advice(&all, "deny").is_none());
}

#[test]
fn an_attribute_that_turns_out_to_be_a_persons_own_is_hidden() {
    let mut sessions = export::sessions(3);
    for (number, session) in sessions.iter_mut().enumerate() {
        session.resource["badge"] = format!("private-{number}").into();
    }
    let profile = holding(&sessions).json("profile otel --no-levers --team-attribute badge");
    assert!(items(&profile["groups"]).len() == 6 && !profile.to_string().contains("private"));
}

#[test]
fn people_count_once_where_teams_were_named_only_later() {
    let mut sessions = export::sessions(28);
    let usd = bill(&sessions);
    sessions[..42].iter_mut().for_each(|session| session.resource["team.id"] = Value::Null);
    let sandbox = holding(&sessions);
    sandbox.run("replay otel --fit org.json").expect(0, "Wrote");
    let org: Value = serde_json::from_str(&sandbox.read("org.json")).unwrap();
    let sum =
        |key: &str| org["teams"].as_object().unwrap().values().map(|team| team[key].as_f64().unwrap()).sum::<f64>();
    assert!(sum("people") == 6.0 && (sum("actualMonthlyUsd") - usd * 30.4375 / 28.0).abs() < 0.02);
}

#[test]
fn a_budget_without_teams_holds_for_the_team_that_starts_fullest() {
    let mut sessions = export::sessions(6);
    let mut latest = Session::new("on", 20, 28_000);
    latest.prompt().call("ToolSearch", 400).reply();
    sessions.push(latest);
    let scenario =
        json!({ "servers": {}, "workload": { "transcripts": "otel" }, "budget": { "startupTokens": 60_000 } });
    holding(&sessions).on(&scenario, "check", "").expect(1, "over budget.startupTokens");
}

#[test]
fn a_team_that_never_searches_in_many_requests_is_fitted_with_search_off() {
    let session = |team, number, calls| {
        let mut session = Session::new(team, number, 70_000);
        (0..calls).fold(session.prompt(), |session, _| session.call("Read", 100)).reply();
        session
    };
    let busy = (0..12).map(|number| session("busy", number, 90));
    let sandbox = holding(&Vec::from_iter(busy.chain([session("new", 0, 3)])));
    sandbox.run("replay otel --fit org.json").expect(0, "No session of busy and new shows whether tool search was on");
    let org: Value = serde_json::from_str(&sandbox.read("org.json")).unwrap();
    assert_eq!(["busy", "new"].map(|team| &org["teams"][team]["env"]["ENABLE_TOOL_SEARCH"]), ["false", "true"]);
}

#[test]
fn a_file_that_starts_with_zeros_or_within_a_line_is_read_and_a_cost_of_zero_is_none() {
    let sessions = export::sessions(2);
    let whole = text(&sessions);
    let cut = format!("{}\n{whole}", r#"y": "type", "value": {"stringValue": "x"}}, {"key": "type", "#.repeat(200));
    let free = whole.replace(
        "\"cost_usd\",\"value\":{\"doubleValue\":",
        "\"cost_usd\",\"value\":{\"doubleValue\":0},\"was\":{\"x\":",
    );
    assert_ne!(free, whole);
    for content in ["\0".repeat(20_000) + &whole, cut, free] {
        let sandbox = Sandbox::new();
        sandbox.write("otel/logs.json.1", content);
        assert_usd(&sandbox.json("profile otel --no-levers")["costUsd"], bill(&sessions));
    }
}
