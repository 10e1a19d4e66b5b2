//! Every command and every format gives the one judge's answer. The cases are random, and the same on every run.

use std::collections::HashMap;

use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

use crate::properties::seeded;
use crate::recordings::{Recorded, record};
use crate::sandbox::{Sandbox, items, mean, mode, synthetic, with_keys};

const MODES: &str = "true,false,auto";

#[derive(Debug, Clone)]
struct Case {
    scenario: Value,
    /// Empty for generated sessions.
    recorded: Vec<Recorded>,
}

/// From a few tools to so many that sessions stop with search off.
fn servers() -> impl Strategy<Value = Value> {
    select(&[3, 40, 120, 330][..]).prop_map(|tools| synthetic(tools, 400))
}

fn teams() -> impl Strategy<Value = Value> {
    let gateway = |client: Value| json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" }, "client": client });
    let keys = select(vec![
        json!({}),
        json!({ "billing": "subscription" }),
        json!({ "actualMonthlyUsd": 400 }),
        json!({ "budget": { "monthlyUsd": 60 } }),
        json!({ "budget": { "startupTokens": 60_000 } }),
        gateway(json!({ "gatewayForwardsReferences": false })),
        gateway(json!({})),
    ]);
    let team = (keys, 1..20_u32, weighted(0.4, servers())).prop_map(|(keys, people, own)| {
        let servers = Map::from_iter(own.map(|own| ("own".to_owned(), own)));
        with_keys(&keys, json!({ "people": people, "sessionsPerPersonMonth": 10, "servers": servers }))
    });
    prop::collection::vec(team, 1..4)
        .prop_map(|teams| Map::from_iter(teams.into_iter().enumerate().map(|(n, team)| (format!("t{n}"), team))).into())
}

fn recordings() -> impl Strategy<Value = Vec<Recorded>> {
    let session = (3..25_u64, any::<bool>(), any::<bool>(), select(&[10, 10, 600][..])).prop_map(
        |(requests, has_search, has_subagent, pause_seconds)| Recorded {
            has_subagent,
            pause_seconds,
            ..Recorded::plain(requests, has_search)
        },
    );
    prop::collection::vec(session, 2..7)
}

/// `share_recorded` of the cases run on recorded sessions, and `share_with_teams` have teams.
fn cases(share_recorded: f64, share_with_teams: f64) -> impl Strategy<Value = Case> {
    let budget = select(vec![
        json!({}),
        json!({}),
        json!({ "startupTokens": 50_000 }),
        json!({ "startupPercent": 40 }),
        json!({ "definitionTokens": 30_000 }),
        json!({ "sessionUsd": 0.6 }),
        json!({ "monthlyUsd": 150 }),
    ]);
    let parts = (
        servers(),
        select(&["true", "false", "auto"][..]),
        budget,
        (0.0..1.0, teams()).prop_map(move |(draw, teams)| (draw < share_with_teams).then_some(teams)),
        (0.0..1.0, recordings()).prop_map(move |(draw, all)| if draw < share_recorded { all } else { Vec::new() }),
        1..1000_u32,
    );
    parts.prop_map(|(server, setting, mut budget, teams, recorded, seed)| {
        let workload = json!({ "preset": "mixed", "sessions": 20, "seed": seed, "prompts": 2 });
        let mut scenario = with_keys(
            &mode(setting),
            json!({ "model": "claude-sonnet-4-6", "servers": { "a": server }, "workload": workload }),
        );
        match teams {
            Some(teams) => scenario["teams"] = teams,
            None => drop(budget.as_object_mut().unwrap().shift_remove("monthlyUsd")),
        }
        Case { scenario: with_keys(&scenario, json!({ "budget": budget })), recorded }
    })
}

impl Case {
    /// The scenario is `s.json`.
    fn saved(&self) -> Sandbox {
        let (sandbox, mut scenario) = (Sandbox::new(), self.scenario.clone());
        if !self.recorded.is_empty() {
            scenario["workload"] = json!({ "transcripts": record(&sandbox, &self.recorded) });
        }
        sandbox.write_json("s.json", &scenario);
        sandbox
    }

    fn mode(&self) -> &str {
        self.scenario["env"]["ENABLE_TOOL_SEARCH"].as_str().unwrap()
    }
}

fn exit_code_for(status: &Value) -> i32 {
    (status == "fails" || status == "overBudget").into()
}

/// What the judge found, with each option's status and cost.
fn judgement(result: &Value) -> Value {
    let option = |option: &Value| json!([option["status"], mean(option, "costUsd"), option["monthlyUsd"]]);
    let options = Vec::from_iter(items(&result["options"]).iter().map(option));
    json!([result["winner"], result["equals"], result["confidence"], result["keepCurrent"], options])
}

fn named<'v>(result: &'v Value, name: &str) -> &'v Value {
    items(&result["options"]).iter().find(|option| option["name"] == name).unwrap()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_gates_exit_by_the_status_that_compare_gives(case in cases(0.3, 0.6)) {
        let sandbox = case.saved();
        // A first option that states nothing is the present setup, which is what a gate judges.
        let compared = sandbox.json("compare s.json --option same:name=same");
        let today = &compared["options"][0];
        let (check, diff, plan) = (sandbox.run("check s.json --json"), sandbox.run("diff s.json s.json --json"), sandbox.run("plan s.json --json --write best.json"));
        prop_assert_eq!([check.code, diff.code], [exit_code_for(&today["status"]); 2]);
        prop_assert_eq!(&diff.json()["options"][1]["status"], &today["status"]);
        prop_assert_eq!(&diff.json()["options"][1]["metrics"], &today["metrics"]);

        let (current, recommended) = (&plan.json()["current"], &plan.json()["recommended"]);
        prop_assert_eq!((&current["status"], current["costUsd"].as_f64()), (&today["status"], Some(mean(today, "costUsd"))));
        prop_assert_eq!(&plan.json()["team"]["currentUsd"], &today["monthlyUsd"]);
        prop_assert_eq!([plan.code, sandbox.run("check best.json").code], [exit_code_for(&recommended["status"]); 2]);
    }

    #[test]
    fn a_point_of_a_sweep_is_the_comparison(case in cases(0.3, 0.6)) {
        let sandbox = case.saved();
        let compared = sandbox.json(&format!("compare s.json --modes {MODES}"));
        let swept = sandbox.json(&format!("sweep s.json --modes {MODES} --over model=claude-sonnet-4-6"));
        prop_assert_eq!(judgement(&swept["points"][0]), judgement(&compared));

        let statuses = || items(&compared["options"]).iter().map(|option| &option["status"]);
        prop_assert_eq!(compared["winner"].is_null(), statuses().all(|status| status == "fails"));
        let best = ["works", "mayFail", "overBudget"].into_iter().find(|best| statuses().any(|status| status == best));
        prop_assert_eq!(compared["winner"].as_str().and_then(|name| named(&compared, name)["status"].as_str()), best);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_scenario_means_the_same_to_every_command_that_reads_recorded_sessions(case in cases(1.0, 0.0)) {
        let sandbox = case.saved();
        let compared = sandbox.json(&format!("compare s.json --modes {MODES}"));
        let replayed = sandbox.json(&format!("replay ../.claude/projects --scenario s.json --modes {MODES}"));
        prop_assert_eq!(judgement(&replayed), judgement(&compared));

        let levers = sandbox.json("profile --scenario s.json")["levers"].take();
        prop_assert_eq!(&levers, &sandbox.json("plan s.json")["advice"]);
        let lever = items(&levers).iter().find(|lever| lever["id"] == "mode");
        let calls_for_a_change = !compared["winner"].is_null() && compared["keepCurrent"] == false;
        prop_assert!(lever.is_some() == calls_for_a_change || compared["confidence"] == "tie");
        if let Some((mode, share)) = lever.and_then(|lever| lever["mode"].as_str().zip(lever["savingShare"].as_f64())) {
            let [new, old] = [mode, case.mode()].map(|name| mean(named(&compared, name), "costUsd"));
            prop_assert!(items(&compared["equals"]).contains(&mode.into()) && (share - (1.0 - new / old)).abs() < 1e-9);
        }
    }

    #[test]
    fn the_terminal_the_json_and_the_csv_say_the_same(case in cases(0.3, 0.5)) {
        let sandbox = case.saved();
        let terminal = sandbox.run(&format!("compare s.json --modes {MODES} --out out"));
        let result: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
        let answer = result["answer"].as_str().unwrap();
        terminal.expect(0, answer);
        prop_assert!(result["verdict"].as_str().unwrap().starts_with(answer) && answer.split(' ').count() <= 40);

        let sheet = sandbox.read("out/options.csv");
        let rows: Vec<HashMap<String, String>> = csv::Reader::from_reader(sheet.as_bytes()).deserialize().map(Result::unwrap).collect();
        let overall = Vec::from_iter(rows.iter().filter(|row| row["team"].is_empty()));
        prop_assert_eq!(overall.len(), 3);
        for (row, option) in overall.into_iter().zip(items(&result["options"])) {
            prop_assert_eq!(&option["status"], &row["status"]);
            prop_assert_eq!(row["winner"] == "true", result["winner"] == option["name"]);
            prop_assert_eq!(row["equalsWinner"] == "true", items(&result["equals"]).contains(&option["name"]));
            prop_assert_eq!(row["confidence"].as_str(), result["confidence"].as_str().unwrap_or_default());
            let cost = (option["hasFigures"] == true).then(|| mean(option, "costUsd"));
            prop_assert_eq!(row["costUsd"].parse::<f64>().ok().map(|usd| format!("{usd:.4}")), cost.map(|usd| format!("{usd:.4}")));
        }

        // With teams an option's row has its mark. Without them, a row has every option's status.
        let in_words = |option: &Value| option["status"].as_str().unwrap().replace("mayFail", "may fail").replace("overBudget", "over budget");
        let statuses = Vec::from_iter(items(&result["options"]).iter().map(in_words));
        for (name, status) in ["search on", "search off", "automatic"].into_iter().zip(&statuses).filter(|_| !case.scenario["teams"].is_null()) {
            let row = terminal.stdout.lines().skip_while(|line| !line.starts_with("all teams")).find(|line| line.starts_with(name));
            prop_assert!(row.unwrap().contains(&format!("  {status}")), "{}", terminal.stdout);
        }
        if case.scenario["teams"].is_null() {
            terminal.expect(0, &format!("status {}", statuses.join(" ")));
        }
    }
}

#[test]
fn audit_and_profile_give_one_list() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[Recorded { pause_seconds: 600, has_subagent: true, ..Recorded::plain(12, false) }; 6]);
    sandbox.write_json(".claude/settings.json", &mode("false"));
    let outline =
        |list: Value| Vec::from_iter(items(&list).iter().map(|one| json!([one["id"], one["name"], one["settings"]])));
    let advice = outline(sandbox.json("audit --yes")["advice"].take());
    assert!(advice.len() >= 2, "{advice:?}");
    assert_eq!(advice, outline(sandbox.json("profile")["levers"].take()));
}
