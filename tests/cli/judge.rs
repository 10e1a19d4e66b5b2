//! Cases in which a verdict or a gate could mislead.

use serde_json::{Value, json};

use crate::capture::configure;
use crate::recordings::{Recorded, record};
use crate::sandbox::{Sandbox, items, mean, mock, mode, synthetic, with_keys};

fn base() -> Value {
    let workload = json!({ "preset": "mixed", "sessions": 40 });
    json!({ "model": "claude-sonnet-4-6", "servers": { "a": synthetic(20, 400) }, "workload": workload })
}

fn team(keys: Value) -> Value {
    with_keys(&json!({ "people": 10, "sessionsPerPersonMonth": 10 }), keys)
}

fn with_teams(second: Value) -> Value {
    with_keys(&base(), json!({ "teams": { "first": team(json!({})), "second": team(second) } }))
}

fn unknown_gateway() -> Value {
    json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" } })
}

#[test]
fn a_setup_that_will_thrash_fails_the_check_with_teams_and_without() {
    let sandbox = Sandbox::new();
    let flags = "--add big=330x400 --mode false";
    sandbox.on(&base(), "check", flags).expect(1, "will stall at once");
    let ran = sandbox.on(&with_teams(json!({})), "check", flags);
    ran.expect(1, "will stall at once");
    assert!(!ran.stdout.contains("setup works"));
}

#[test]
fn an_option_that_stops_in_a_trial_is_marked_wherever_it_appears() {
    let options = json!({ "today": {}, "more": { "servers": { "big": synthetic(330, 400) } } });
    let sandbox = Sandbox::new();
    let ran =
        sandbox.on(&with_keys(&with_teams(unknown_gateway()), json!({ "options": options })), "compare", "--out out");
    let result: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
    let more = &result["options"][1];
    assert_eq!((&more["status"], &more["statusByTeam"]), (&json!("mayFail"), &json!({ "second": "mayFail" })));
    assert!(
        result["verdict"].as_str().unwrap().contains("Sessions fail for the team “second” if the gateway does not")
    );
    ran.expect(0, "more (may fail)");
    assert!(
        sandbox.read("out/monthly.svg").contains("may fail") && sandbox.read("out/options.csv").contains("mayFail")
    );
}

#[test]
fn where_nothing_works_nothing_wins_in_the_answer_in_a_trial_or_at_a_point() {
    let sandbox = Sandbox::new();
    let crowded = with_keys(&with_keys(&base(), unknown_gateway()), json!({ "servers": { "a": synthetic(330, 400) } }));
    let result = sandbox.on(&crowded, "compare", "--json").json();
    let rejecting =
        items(&result["trials"]).iter().find(|trial| trial["assumption"].to_string().contains("does not support"));
    assert_eq!(rejecting.unwrap()["winner"], Value::Null);
    let known = sandbox.json("compare s.json --set client.gatewayForwardsReferences=false");
    assert_eq!((&known["winner"], &known["equals"]), (&Value::Null, &json!([])));

    sandbox.on(&base(), "sweep", "--modes false --over tools=20,400 --out out").expect(0, "nothing works");
    let last = sandbox.read("out/sweep.csv").lines().last().unwrap().to_owned();
    assert!(last.contains("fails,false,false") && last.ends_with(",,"), "{last}");
}

#[test]
fn every_gate_reads_every_limit() {
    let sandbox = Sandbox::new();
    let limits = [
        ("startupTokens", 900),
        ("startupPercent", 1),
        ("definitionTokens", 9),
        ("toolTokens", 9),
        ("sessionUsd", 0),
        ("monthlyUsd", 1),
    ];
    for (key, limit) in limits {
        let budget = json!({ "budget": { key: limit } });
        for scenario in [with_keys(&with_teams(json!({})), budget.clone()), with_teams(budget)] {
            sandbox.write_json("s.json", &scenario);
            for gate in ["check s.json", "plan s.json", "diff s.json s.json"] {
                sandbox.run(gate).expect(1, key);
            }
            let compared = sandbox.json("compare s.json --modes true");
            assert_eq!(
                (&compared["options"][0]["status"], &compared["options"][0]["overBudget"]),
                (&json!("overBudget"), &json!([format!("budget.{key}")]))
            );
        }
    }
}

#[test]
fn growth_is_judged_for_a_team_that_alone_limits_it() {
    let scenario = with_teams(json!({ "budget": { "growthTokens": 10 } }));
    Sandbox::new().on(&scenario, "check", "--add new=9x300").expect(1, "Team second");
}

#[test]
fn a_flag_overrides_the_option_in_the_startup_context_and_in_the_cost() {
    let pinned = json!({ "servers": { "a": { "alwaysLoad": true } } });
    let keys = json!({ "options": { "today": {}, "pinned": pinned }, "budget": { "sessionUsd": 900 } });
    let figures = |flags: &str| {
        let check = Sandbox::new().on(&with_keys(&base(), keys.clone()), "check", &format!("{flags} --json")).json();
        json!([check["startupTokens"], check["sessionUsd"]])
    };
    assert_eq!(
        figures("--option pinned --set servers.a.alwaysLoad=false"),
        figures("--set servers.a.alwaysLoad=false")
    );
}

#[test]
fn one_empty_catalog_among_several_cannot_be_judged() {
    let sandbox = Sandbox::new();
    sandbox.write("none.json", r#"{ "tools": [] }"#);
    let scenario = json!({ "servers": { "a": synthetic(3, 300), "b": { "catalog": "none.json" } } });
    sandbox.on(&scenario, "check", "").expect(2, "b could not be measured");
}

#[test]
fn a_server_that_now_lists_nothing_keeps_its_catalog() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "a": mock("plain") }));
    sandbox.run("capture --yes").expect(0, "Captured");
    let catalog = sandbox.read("captured/catalogs/a.json");
    sandbox.write("none.json", r#"{ "tools": [] }"#);
    configure(
        &sandbox,
        &[],
        json!({ "a": with_keys(&mock("plain"), json!({ "args": ["plain", sandbox.path("none.json")] })) }),
    );
    assert_eq!((sandbox.run("capture --yes").code, sandbox.read("captured/catalogs/a.json")), (2, catalog));
}

#[test]
fn a_diff_opens_with_any_limit_that_the_change_loosens() {
    let sandbox = Sandbox::new();
    let limited = |budget: Value| with_keys(&base(), json!({ "budget": budget }));
    sandbox.write_json("old.json", &limited(json!({ "startupTokens": 50_000, "toolTokens": 500 })));
    sandbox.write_json("new.json", &limited(json!({ "startupTokens": 90_000 })));
    let opening = sandbox.run("diff old.json new.json").stdout.lines().take(8).collect::<Vec<_>>().join(" ");
    assert!(
        opening.contains("startupTokens, from 50,000 to 90,000") && opening.contains("toolTokens of 500"),
        "{opening}"
    );
}

#[test]
fn a_plan_for_one_team_has_its_month_and_writes_a_file_that_opens() {
    let sandbox = Sandbox::new();
    let scenario =
        with_teams(with_keys(&mode("false"), json!({ "actualMonthlyUsd": 700, "budget": { "monthlyUsd": 800 } })));
    let plan = sandbox.on(&scenario, "plan", "--team second --write best.json --json").json();
    let [current, recommended] = ["currentUsd", "recommendedUsd"].map(|key| plan["team"][key].as_f64().unwrap());
    assert!((current - 700.0).abs() < 1e-6 && recommended < 690.0 && plan["team"]["sessionsPerMonth"] == 100);
    let month = sandbox.json("compare best.json --modes true")["options"][0]["monthlyUsd"].as_f64().unwrap();
    assert!((month - recommended).abs() < 0.01 && sandbox.run("check best.json").code == 0);
}

#[test]
fn sessions_that_ran_in_the_best_mode_get_change_nothing() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[Recorded::plain(20, true); 6]);
    sandbox.write_json("s.json", &json!({ "servers": { "a": synthetic(60, 400) } }));
    let ran = sandbox.run(&format!("replay {history} --scenario s.json"));
    ran.expect(0, "Change nothing");
    assert!(!ran.stdout.contains("Merge this"));
}

#[test]
fn a_difference_under_one_percent_does_not_matter() {
    let options = json!({ "today": { "memoryTokens": 100 }, "shorter": { "memoryTokens": 0 } });
    let scenario = with_keys(&base(), json!({ "model": "claude-opus-5", "options": options }));
    let result = Sandbox::new().on(&scenario, "compare", "--json").json();
    assert_eq!(
        json!([result["winner"], result["equals"], result["confidence"], result["keepCurrent"]]),
        json!(["shorter", ["today", "shorter"], "tie", true])
    );
    assert!(result["verdict"].as_str().unwrap().starts_with("Change nothing. It does not matter"));
}

#[test]
fn the_startup_context_that_audit_advises_is_the_one_that_it_then_finds() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[Recorded::plain(20, false); 6]);
    sandbox.write_json(".claude/settings.json", &mode("false"));
    let advice = sandbox.json("audit --yes")["advice"][0].take();
    assert_eq!(advice["id"], "mode");
    sandbox.write_json(".claude/settings.json", &advice["settings"]);
    let after = sandbox.json("audit --yes");
    assert_eq!(after["startupTokens"], advice["startupTokens"]);
    assert!(items(&after["advice"]).iter().all(|one| one["id"] != "mode"));
}

#[test]
fn less_memory_makes_recorded_sessions_cheaper() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[Recorded::plain(9, true); 3]);
    sandbox.write_json("s.json", &json!({ "servers": {}, "memoryTokens": 5771 }));
    let result = sandbox.json(&format!("replay {history} --scenario s.json --option short:memoryTokens=1000"));
    let [today, short] = [0, 1].map(|option| mean(&result["options"][option], "peakContextTokens"));
    assert_eq!((today - short, &result["winner"]), (4771.0, &json!("short")));
}

#[test]
fn a_stated_size_of_the_fixed_costs_is_not_tried_at_other_values() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[Recorded::plain(9, false); 3]);
    let tries_it = |client: Value| {
        sandbox.write_json("s.json", &json!({ "servers": {}, "client": client }));
        sandbox.json(&format!("replay {history} --scenario s.json --modes true,false"))["trials"]
            .to_string()
            .contains("baselineScale")
    };
    assert_eq!([tries_it(json!({})), tries_it(json!({ "baselineScale": 1.1 }))], [true, false]);
}

#[test]
fn a_null_for_a_name_or_a_key_that_is_not_there_is_refused() {
    let sandbox = Sandbox::new();
    for (flag, words) in [("servers.typo", "`typo`"), ("agents.typo", "`typo`"), ("modle", "`model`")] {
        sandbox.on(&base(), "check", &format!("--set {flag}=null")).expect(2, words);
    }
}

#[test]
fn profile_and_replay_blame_parallel_calls_from_the_same_count() {
    for (calls, is_blamed) in [(10, false), (11, true)] {
        let sandbox = Sandbox::new();
        sandbox.write("t.jsonl", crate::replay::parallel_calls_then_a_miss(calls));
        let cause = sandbox.json("profile t.jsonl")["cacheMisses"][0]["cause"].to_string();
        let is_predicted = sandbox.json("replay t.jsonl")["worstCostError"].as_f64() < Some(0.005);
        assert_eq!((cause.contains("parallel"), is_predicted), (is_blamed, is_blamed), "{cause}");
    }
}

#[test]
fn a_team_that_is_new_or_renamed_has_grown_from_the_old_scenario() {
    let sandbox = Sandbox::new();
    sandbox
        .write_json("new.json", &with_keys(&with_teams(json!({})), json!({ "servers": { "a": synthetic(90, 400) } })));
    let limited = json!({ "teams": { "former": team(json!({ "budget": { "startupTokens": 40_000 } })) } });
    for old in [base(), with_keys(&base(), limited)] {
        sandbox.on(&old, "diff", "new.json --max-growth 5%").expect(1, "over the limit of 5%");
    }
    sandbox.write_json("none.json", &base());
    sandbox.run("diff s.json none.json").expect(0, "removes the limit teams.former.budget.startupTokens");
}

#[test]
fn a_known_bill_moves_alike_by_a_flag_and_by_an_option() {
    let teams = json!({ "all": team(json!({ "actualMonthlyUsd": 900 })) });
    let keys =
        json!({ "teams": teams, "budget": { "monthlyUsd": 950 }, "options": { "today": {}, "off": mode("false") } });
    let sandbox = Sandbox::new();
    sandbox.on(&with_keys(&base(), keys), "check", "--set workload.seed=5").expect(0, "$900");
    let month = |flags: &str| sandbox.json(&format!("check s.json {flags}"))["monthlyUsd"].as_f64().unwrap();
    assert!(month("--mode false") > 950.0 && (month("--mode false") - month("--option off")).abs() < 1e-6);
    assert!((month("--set teams.all.people=20") - 1800.0).abs() < 1e-6);
    sandbox.run("diff s.json s.json --option off").expect(1, "over budget.monthlyUsd");
}

#[test]
fn two_teams_that_are_alike_get_the_answer_that_one_gets() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[2, 2, 3, 90].map(|requests| Recorded::plain(requests, false)));
    let advice = |teams: Value| {
        let scenario =
            json!({ "servers": { "a": synthetic(60, 400) }, "workload": { "transcripts": history }, "teams": teams });
        let advice = sandbox.on(&scenario, "plan", "--json").json()["advice"][0].take();
        json!([advice["id"], advice["confidence"], format!("{:.6}", advice["savingUsd"].as_f64().unwrap())])
    };
    assert_eq!(advice(json!({ "a": team(json!({})), "b": team(json!({})) })), advice(json!({ "a": team(json!({})) })));
}

#[test]
fn a_plan_deletes_the_pin_of_a_team_that_is_not_the_fullest() {
    let pinned = with_keys(&synthetic(30, 400), json!({ "alwaysLoad": true }));
    let small = team(json!({ "servers": { "own": pinned }, "budget": { "startupTokens": 35_000 } }));
    let scenario =
        with_keys(&base(), json!({ "teams": { "full": team(json!({ "memoryTokens": 40_000 })), "small": small } }));
    let sandbox = Sandbox::new();
    let plan = sandbox.on(&scenario, "plan", "--json --write best.json");
    assert_eq!(
        (plan.code, &plan.json()["paste"]["unpin"], sandbox.run("check best.json").code),
        (0, &json!(["own"]), 0)
    );
}

#[test]
fn a_saved_plan_gives_the_planned_figures_on_recorded_sessions() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[Recorded::plain(9, true); 3]);
    let servers = json!({ "idle": with_keys(&synthetic(10, 400), json!({ "alwaysLoad": true })) });
    let alone = json!({ "servers": servers, "workload": { "transcripts": history } });
    let generated = team(json!({ "workload": { "transcripts": null, "sessions": 20 } }));
    for scenario in
        [with_keys(&alone, json!({ "teams": { "recorded": team(json!({})), "generated": generated } })), alone]
    {
        let planned = sandbox.on(&scenario, "plan", "--json --force --write best.json").json()["recommended"].take();
        let saved = sandbox.json("plan best.json")["current"].take();
        assert_eq!((&planned["alwaysLoad"].to_string().contains("idle"), &saved), (&false, &planned));
    }
}

#[test]
fn a_sweep_says_so_where_even_the_best_is_over_budget() {
    Sandbox::new()
        .on(&base(), "sweep", "--set budget.startupTokens=9 --over prompts=1,2")
        .expect(0, "At 2 of 2 points the best is marked: over budget");
}
