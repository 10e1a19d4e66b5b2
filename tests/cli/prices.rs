//! The price of a change to the servers, and the lines that roll it out.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mode, synthetic, with_keys};

fn base() -> Value {
    json!({ "model": "claude-sonnet-4-6", "servers": { "a": synthetic(40, 500) }, "workload": { "preset": "mixed", "sessions": 40 } })
}

fn team(people: u32, keys: Value) -> Value {
    with_keys(&json!({ "people": people, "sessionsPerPersonMonth": 40 }), keys)
}

fn company() -> Value {
    let teams = json!({
        "on": team(50, json!({ "actualMonthlyUsd": 10_000 })),
        "off": team(20, mode("false")),
        "seats": team(10, json!({ "billing": "subscription" })),
    });
    with_keys(&base(), json!({ "teams": teams, "budget": { "startupPercent": 40 } }))
}

fn adding(calls: u32) -> Value {
    json!({ "servers": { "new": with_keys(&synthetic(60, 400), json!({ "callsPerSession": calls })) } })
}

fn total(change: &Value) -> f64 {
    change["carryingUsd"].as_f64().unwrap() + change["callsUsd"].as_f64().unwrap()
}

#[track_caller]
fn assert_close(own: f64, other: f64) {
    assert!((own - other).abs() <= 1e-6 * other.abs(), "{own} is not {other}");
}

#[test]
fn carrying_and_calls_add_up_for_a_session_and_a_month_in_every_team() {
    let options = json!({ "today": {}, "carried": adding(0), "used": adding(3) });
    let result = Sandbox::new().on(&with_keys(&company(), json!({ "options": options })), "compare", "--json").json();
    for part in items(&result["teams"]).iter().chain([&result]) {
        let [today, carried, used] = items(&part["options"]) else { panic!("three options") };
        assert_eq!(carried["costChange"]["callsUsd"], 0.0);
        assert_close(used["costChange"]["carryingUsd"].as_f64().unwrap(), total(&carried["costChange"]));
        assert_close(total(&used["costChange"]), used["versusFirst"]["costUsd"]["mean"].as_f64().unwrap());
        if let Some(bill) = today["monthlyUsd"].as_f64() {
            assert_close(total(&used["monthlyChange"]), used["monthlyUsd"].as_f64().unwrap() - bill);
        }
    }
}

#[test]
fn the_dollars_and_the_percent_of_a_month_agree_where_a_few_sessions_stop() {
    let result = Sandbox::new().json("compare scenarios/design-review.json --team data --sessions 100");
    let ([today, added, ..], price) = (items(&result["options"]), &result["priceOfChange"][0]) else { panic!() };
    assert!(added["outcomes"]["completed"].as_u64().unwrap() < 100 && added["hasFigures"] == true);
    let share = total(&price["monthlyChange"]) / today["monthlyUsd"].as_f64().unwrap();
    assert_close(share, price["change"].as_f64().unwrap());
}

#[test]
fn the_answer_is_the_price_with_the_budget_and_the_cheapest_way() {
    let (sandbox, options) = (Sandbox::new(), json!({ "today": {}, "add": adding(2) }));
    let ran = sandbox.on(&with_keys(&company(), json!({ "options": options })), "compare", "--out out");
    assert!(ran.stdout.starts_with("Adding new costs $") && !ran.stdout.contains("Change nothing"));
    for words in [
        "is for calls, at the rate that you guessed",
        "over the limit on startup context for the team “off”",
        "% of use",
    ] {
        ran.expect(0, words);
    }
    ran.expect(0, "The cheapest way to have it is to turn tool search on (for the team “off”)");
    assert!(sandbox.read("out/price.svg").contains("Adding new costs"));

    // The way's figure is that of the same change as an option.
    let way = &sandbox.json("compare s.json")["priceOfChange"][0]["cheaperWays"][0];
    let options = json!({ "today": {}, "add": with_keys(&adding(2), mode("true")) });
    let direct = sandbox.on(&with_keys(&company(), json!({ "options": options })), "compare", "--json").json();
    assert_close(way["monthlyChangeUsd"].as_f64().unwrap(), total(&direct["options"][1]["monthlyChange"]));
    assert_eq!(way["status"], "works");
}

#[test]
fn check_and_compare_give_add_the_price_that_an_option_has() {
    let sandbox = Sandbox::new();
    let as_option = sandbox.on(
        &with_keys(&company(), json!({ "options": { "today": {}, "add": adding(2) } })),
        "compare",
        "--json",
    );
    let expected = total(&as_option.json()["priceOfChange"][0]["monthlyChange"]);
    for (command, code) in [("check", 1), ("compare", 0)] {
        let flags = "--add 60x400 --set servers.new.callsPerSession=2";
        let ran = sandbox.on(&company(), command, flags);
        assert!(ran.code == code && ran.stdout.starts_with("Adding new costs $"), "{}", ran.stdout);
        let result = sandbox.json(&format!("{command} s.json {flags}"));
        assert_close(total(&result["change"]["priceOfChange"][0]["monthlyChange"]), expected);
    }
}

#[test]
fn the_range_allows_for_half_and_twice_the_guessed_calls() {
    let scenario = with_keys(&base(), json!({ "options": { "today": {}, "add": adding(10) } }));
    let result = Sandbox::new().on(&scenario, "compare", "--json").json();
    let (today, add) = (&result["options"][0], &result["options"][1]);
    let calls = add["costChange"]["callsUsd"].as_f64().unwrap();
    let doubled = (total(&add["costChange"]) + calls) / today["metrics"]["costUsd"]["mean"].as_f64().unwrap();
    assert!(add["range"]["high"].as_f64().unwrap() >= doubled - 1e-9);
}

#[test]
fn a_change_that_stops_a_team_names_it_and_still_prices_the_others() {
    let sandbox = Sandbox::new();
    let ran = sandbox.on(&company(), "check", "--add 300x400");
    ran.expect(1, "Adding new does not work.");
    ran.expect(1, "Sessions fail or stop early for the team “off”.");
    let teams = &sandbox.json("check s.json --add 300x400")["change"]["priceOfChange"][0]["teams"];
    assert!(total(&teams[0]["monthlyChange"]) > 0.0 && teams[1]["monthlyChange"].is_null());
}

#[test]
fn a_gateway_is_mended_before_search_is_turned_on_and_a_toolset_is_the_other_way() {
    let rejecting = json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" }, "client": { "gatewayForwardsReferences": false } });
    let ran = Sandbox::new().on(&with_keys(&base(), rejecting), "check", "--add linear");
    ran.expect(0, "The cheapest way to have it is to have the gateway support tool search");
    ran.expect(0, "Another way is to offer only the tools that read");
    assert!(ran.stdout.find("First make the gateway").unwrap() < ran.stdout.find("\"ENABLE_TOOL_SEARCH\"").unwrap());
}

#[test]
fn flags_reach_a_server_that_only_one_team_has() {
    let sandbox = Sandbox::new();
    let teams =
        json!({ "has": team(5, json!({ "servers": { "linear": synthetic(10, 300) } })), "lacks": team(5, json!({})) });
    let scenario = with_keys(&with_keys(&base(), mode("false")), json!({ "teams": teams }));
    let change = |flags| {
        let result = sandbox.on(&scenario, "check", flags).json();
        Vec::from_iter(
            items(&result["change"]["priceOfChange"][0]["teams"]).iter().map(|team| total(&team["costChange"])),
        )
    };
    let (added, removed) = (change("--add linear --json"), change("--remove linear --json"));
    assert!(added[0] == 0.0 && added[1] > 0.0 && removed[0] < 0.0 && removed[1] == 0.0, "{added:?} {removed:?}");
}

#[test]
fn teams_get_lines_that_the_client_honours_in_managed_settings() {
    let sandbox = Sandbox::new();
    let lines = |scenario: &Value, flags: &str| {
        let result = sandbox.on(scenario, "check", &format!("{flags} --json")).json();
        let rollout = items(&result["change"]["priceOfChange"][0]["rollout"]).iter();
        Value::from_iter(rollout.map(|own| json!([own["teams"], own["paste"]["settingsJson"]])))
    };
    let hosted = json!({ "managedMcpServers": { "linear": { "type": "http", "url": "https://mcp.linear.app/mcp" } } });
    assert_eq!(
        lines(&company(), "--add linear"),
        json!([[["on", "seats"], hosted], [["off"], with_keys(&mode("true"), hosted)]])
    );
    assert_eq!(lines(&company(), "--remove a")[0][1], json!({ "deniedMcpServers": [{ "serverName": "a" }] }));
    // A program cannot be given there, nor any server before that setting's release.
    assert_eq!(lines(&company(), "--add git")[0][1], Value::Null);
    assert_eq!(lines(&company(), "--add linear --set client.version=2.1.250")[0][1], Value::Null);

    let forced = json!({ "today": {}, "force": { "client": { "managedToolSearch": true } } });
    let no_betas = json!({ "env": { "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1" }, "teams": { "all": team(9, json!({})) }, "options": forced });
    assert_eq!(
        sandbox.on(&with_keys(&base(), no_betas), "compare", "--json").json()["teams"][0]["paste"]["settingsJson"],
        mode("force")
    );
    for command in ["compare", "plan"] {
        let ran = sandbox.on(&company(), command, "");
        ran.expect(0, "For the team “off”, merge this into managed-settings.json");
        assert!(!ran.stdout.contains(".claude/settings.json"), "{command}");
    }
}

#[test]
fn the_cheapest_way_is_found_for_a_swap_a_pinned_server_and_a_replacement() {
    let sandbox = Sandbox::new();
    let way = |flags: &str| {
        sandbox.on(&company(), "check", &format!("{flags} --json")).json()["change"]["priceOfChange"][0].clone()
    };
    let swap = way("--add 400x400 --remove a");
    assert_eq!((&swap["status"], &swap["cheaperWays"][0]["status"]), (&json!("fails"), &json!("works")));
    let [plain, pinned] = ["", "--set servers.linear.alwaysLoad=true"].map(|pin| way(&format!("--add linear {pin}")));
    let month = |price: &Value| price["cheaperWays"][0]["monthlyChangeUsd"].as_f64().unwrap();
    assert_close(month(&pinned), month(&plain));
    let lines = &way("--remove a --add a=linear")["rollout"][0]["paste"]["settingsJson"];
    assert_eq!(lines["managedMcpServers"]["a"]["url"], "https://mcp.linear.app/mcp");
}

#[test]
fn a_pilot_in_one_team_and_the_same_server_for_all_each_get_a_price() {
    let options = json!({ "today": {}, "pilot": { "teams": { "on": adding(1) } }, "all": adding(1) });
    let result = Sandbox::new().on(&with_keys(&company(), json!({ "options": options })), "compare", "--json").json();
    assert_eq!(
        Value::from_iter(items(&result["priceOfChange"]).iter().map(|price| price["option"].clone())),
        json!(["pilot", "all"])
    );
}
