//! `sweep --over quarters`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, items, mode, synthetic, with_keys};

fn company() -> Value {
    let teams = json!({
        "on": { "people": 50, "sessionsPerPersonMonth": 40, "actualMonthlyUsd": 10_000, "growth": { "tools": 0 } },
        "off": with_keys(&mode("false"), json!({ "people": 20, "sessionsPerPersonMonth": 40 })),
    });
    json!({
        "model": "claude-sonnet-4-6", "servers": { "a": synthetic(40, 500) }, "teams": teams,
        "workload": { "preset": "mixed", "sessions": 20 }, "budget": { "startupPercent": 50 },
        "growth": { "tools": 40, "tokensPerTool": 400, "peoplePercent": 10 },
    })
}

fn quarter(result: &Value, team: Value, kind: &str) -> Option<u64> {
    items(&result["events"]).iter().find(|event| event["team"] == team && event["kind"] == kind)?["value"].as_u64()
}

#[test]
fn the_quarters_are_those_in_which_a_check_of_the_grown_setup_first_breaks() {
    let sandbox = Sandbox::new();
    let result = sandbox.on(&company(), "sweep", "--over quarters=0,7 --json").json();
    let first = |code: &str| {
        let says = |quarter: &u64| {
            sandbox.json(&format!("check s.json --team off --add {}x400", 40 * quarter))["findings"]
                .to_string()
                .contains(code)
        };
        (1..=7).find(says)
    };
    let (over, fails) = (first("over-startup-percent").unwrap(), first("unfinished-sessions").unwrap());
    assert_eq!(["overBudget", "fails"].map(|kind| quarter(&result, json!("off"), kind)), [Some(over), Some(fails)]);
    assert_eq!((items(&result["events"]).len(), items(&result["points"]).len()), (2, 2));

    let ran = sandbox.run("sweep s.json --over quarters=0..7 --out out");
    ran.expect(
        0,
        &format!("off exceeds the limit on startup context in quarter {over}, and stops working in quarter {fails}"),
    );
    ran.expect(0, "on keeps working, within its budget, through quarter 7.");
    assert!(["budget 100K", "compacted at 167K"].iter().all(|limit| sandbox.read("out/startup.svg").contains(limit)));
    assert!(sandbox.path("out/bill.png").exists() && sandbox.read("out/teams.csv").lines().count() == 1 + 2 * 8);
}

#[test]
fn people_compound_on_a_known_bill_until_it_passes_the_limit() {
    let flags = "--over quarters=0..3 --team on --set budget.monthlyUsd=12000 --json";
    let result = Sandbox::new().on(&company(), "sweep", flags).json();
    for (point, expected) in items(&result["points"]).iter().zip([10_000.0, 11_000.0, 12_100.0, 13_310.0]) {
        assert!((point["options"][0]["monthlyUsd"].as_f64().unwrap() - expected).abs() < 1e-6);
    }
    assert_eq!(quarter(&result, Value::Null, "overBudget"), Some(2));
}

#[test]
fn auto_flips_and_each_option_has_its_own_outlook() {
    let options = json!({ "auto": mode("auto:30"), "on": mode("true") });
    let scenario = with_keys(&company(), json!({ "teams": null, "options": options }));
    let sandbox = Sandbox::new();
    let result = sandbox.on(&scenario, "sweep", "--over quarters=0..3 --json").json();
    let flips = (1..=3)
        .find(|quarter| sandbox.json(&format!("check s.json --add {}x400", 40 * quarter))["decision"] == "deferred");
    assert_eq!(result["events"], json!([{ "team": null, "option": "auto", "kind": "flips", "value": flips.unwrap() }]));
    assert_eq!(items(&result["outlooks"]).len(), 2);
}

#[test]
fn a_forecast_needs_growth_and_a_bounded_number_of_quarters() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep --add git --over quarters").expect(2, "needs `growth`");
    sandbox.on(&company(), "sweep", "--over quarters=0..400").expect(2, "from 0 to 40");
    sandbox.run("check s.json --set growth.peoplePercent=10%").expect(2, "from -100 to 100");
}
