//! Teams, and the bill of a month.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mean, mode, synthetic, with_keys};

fn base() -> Value {
    json!({ "model": "claude-sonnet-4-6", "servers": { "a": synthetic(60, 500) }, "workload": { "preset": "mixed", "sessions": 40 } })
}

fn rejecting() -> Value {
    json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" }, "client": { "gatewayForwardsReferences": false } })
}

fn company() -> Value {
    let teams = json!({
        "backend": { "people": 60, "sessionsPerPersonMonth": 40, "actualMonthlyUsd": 9000 },
        "data": with_keys(&rejecting(), json!({ "people": 25, "sessionsPerPersonMonth": 40 })),
        "frontend": { "people": 35, "sessionsPerPersonMonth": 60, "billing": "subscription" },
    });
    let fix = json!({ "teams": { "data": { "client": { "gatewayForwardsReferences": true } } } });
    with_keys(&base(), json!({ "teams": teams, "options": { "today": {}, "force": mode("true"), "fix": fix } }))
}

fn month(option: &Value) -> f64 {
    option["monthlyUsd"].as_f64().unwrap()
}

#[test]
fn the_bill_is_the_sum_of_the_teams_that_pay_by_the_token() {
    let sandbox = Sandbox::new();
    let result = sandbox.on(&company(), "compare", "--json").json();
    let [backend, data, frontend] = items(&result["teams"]) else { panic!("three teams") };
    let [backend, data, frontend, all] = [backend, data, frontend, &result].map(|team| &team["options"][0]);
    let alone = sandbox.on(&with_keys(&base(), rejecting()), "compare", "--modes unset --json").json();
    assert_eq!(data["metrics"], alone["options"][0]["metrics"]);
    assert!((month(data) - 1000.0 * mean(data, "costUsd")).abs() < 1e-6);
    assert!((month(backend) - 9000.0).abs() < 1e-6);
    assert!(frontend["monthlyUsd"].is_null() && frontend["monthlyTokens"].as_f64() > Some(1e6));
    assert!((month(all) - 9000.0 - month(data)).abs() < 1e-6);
    let range = &all["monthlyRangeUsd"];
    assert!(Some(9000.0) < range["low"].as_f64() && range["low"].as_f64() < range["high"].as_f64());
}

#[test]
fn an_option_that_breaks_one_team_says_why_and_does_not_win() {
    let sandbox = Sandbox::new();
    let result = sandbox.on(&company(), "compare", "--json").json();
    assert_eq!(
        (&result["winner"], &result["options"][1]["statusByTeam"]),
        (&json!("fix"), &json!({ "data": "fails" }))
    );
    assert!(result["options"][1]["monthlyUsd"].is_null());
    let ran = sandbox.run("compare s.json --out out");
    ran.expect(0, "For the team “data” with “force”, every request fails, as the gateway");
    ran.expect(0, "Make the gateway forward tool_reference blocks");
    ran.expect(0, "There is no setting to change for the teams “backend” and “frontend”");
    assert!(
        ["startup", "monthly", "round-trips"].iter().all(|chart| sandbox.path(format!("out/{chart}.png")).exists())
    );
    assert_eq!(sandbox.read("out/options.csv").lines().count(), 1 + 3 * 4);
}

#[test]
fn a_smaller_team_is_no_saving() {
    let options = json!({ "today": {}, "fewer": { "teams": { "backend": { "people": 30 } } } });
    let result = Sandbox::new().on(&with_keys(&company(), json!({ "options": options })), "compare", "--json").json();
    assert!((month(&result["teams"][0]["options"][1]) - 4500.0).abs() < 1e-6);
    assert_eq!(result["winner"], "today");
}

#[test]
fn check_judges_every_team_and_the_limits_in_dollars() {
    let sandbox = Sandbox::new();
    sandbox.on(&company(), "check", "").expect(0, "Every team's setup works");
    sandbox.run("check s.json --option force").expect(1, "Team data: The session fails at its first request");
    sandbox.run("check s.json --option force --team backend").expect(0, "backend");
    sandbox.run("check s.json --team bakend").expect(2, "did you mean `backend`");
    sandbox.run("check s.json --set budget.monthlyUsd=9000").expect(1, "over budget.monthlyUsd of $9,000");
    sandbox.run("check s.json --set budget.monthlyUsd=9000 --team backend").expect(0, "A month costs about $9,000");
    sandbox.run("check s.json --set budget.sessionUsd=0.05").expect(1, "over budget.sessionUsd of $0.05");
    sandbox.run("plan s.json").expect(0, "Have the gateway support tool search");
    sandbox.on(&base(), "check", "--set budget.sessionUsd=100").expect(0, "on average");
    sandbox.run("check s.json --set budget.monthlyUsd=1").expect(2, "needs `teams`");
}

#[test]
fn a_winner_that_rests_on_a_guessed_bill_depends_on_that_bill() {
    // The option helps one team and costs the other about as much.
    let team = |keys: Value| with_keys(&json!({ "people": 10, "sessionsPerPersonMonth": 10 }), keys);
    let teams = json!({ "gains": team(json!({ "memoryTokens": 12_000 })), "loses": team(json!({})) });
    let shift = json!({ "teams": { "gains": { "memoryTokens": 0 }, "loses": { "memoryTokens": 10_000 } } });
    let scenario = with_keys(
        &base(),
        json!({ "model": "claude-opus-5", "teams": teams, "options": { "today": {}, "shift": shift } }),
    );
    let sandbox = Sandbox::new();
    let guessed = sandbox
        .on(
            &with_keys(&scenario, json!({ "workload": { "prompts": 1, "requestsPerPrompt": 5, "sessions": 300 } })),
            "compare",
            "--json",
        )
        .json();
    assert_eq!((&guessed["winner"], &guessed["dependsOn"]), (&json!("shift"), &json!(["actualMonthlyUsd"])));
    let known =
        sandbox.json("compare s.json --set teams.gains.actualMonthlyUsd=900 --set teams.loses.actualMonthlyUsd=100");
    assert_eq!((&known["winner"], &known["confidence"]), (&json!("shift"), &json!("firm")));
}

#[test]
fn a_known_bill_is_that_of_the_present_setup_whichever_options_are_compared() {
    let teams = json!({ "all": with_keys(&mode("false"), json!({ "people": 10, "sessionsPerPersonMonth": 40, "actualMonthlyUsd": 9000 })) });
    let scenario = with_keys(&base(), json!({ "teams": teams, "options": { "today": {}, "on": mode("true") } }));
    for flags in ["--modes true,false", "--option on --option today"] {
        let result = Sandbox::new().on(&scenario, "compare", &format!("{flags} --json")).json();
        let [on, off] = items(&result["options"]) else { panic!("two options") };
        assert!((month(off) - 9000.0).abs() < 1e-6 && month(on) < 8500.0, "{flags}");
    }
}

#[test]
fn a_limit_in_dollars_judges_the_same_setup_as_the_rest_of_the_check() {
    let keys = json!({ "options": { "today": {}, "small": { "model": "haiku" } }, "budget": { "sessionUsd": 1000 } });
    let cost = |flags: &str| {
        Sandbox::new().on(&with_keys(&base(), keys.clone()), "check", &format!("{flags} --json")).json()["sessionUsd"]
            .take()
    };
    assert_eq!(cost("--option small --model opus"), cost("--model opus"));
}

#[test]
fn each_monthly_range_is_in_dollars_a_month_and_holds_its_bill() {
    let result = Sandbox::new().on(&company(), "compare", "--json").json();
    let [backend, data, _subscription] = items(&result["teams"]) else { panic!("three teams") };
    for today in [backend, data, &result].map(|team| &team["options"][0]) {
        let [low, high] = ["low", "high"].map(|end| today["monthlyRangeUsd"][end].as_f64().unwrap() / month(today));
        assert!((0.1..=1.0).contains(&low) && (1.0..10.0).contains(&high), "{low} to {high} times the bill");
    }
}

#[test]
fn an_options_bill_is_the_same_whichever_others_are_compared() {
    let sandbox = Sandbox::new();
    let of_data = |flags: &str, option: usize| {
        sandbox.json(&format!("compare scenarios/design-review.json --team data --sessions 300 {flags}"))["options"]
            [option]
            .take()
    };
    let (beside_today, alone) = (of_data("--option today --option 'add both'", 1), of_data("--option 'add both'", 0));
    assert!(alone["outcomes"]["completed"].as_u64().unwrap() < 300, "a few sessions must stop");
    assert_eq!(beside_today["monthlyUsd"], alone["monthlyUsd"]);
}
