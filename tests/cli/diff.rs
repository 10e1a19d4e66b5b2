use std::fs::File;

use serde_json::json;

use crate::sandbox::{Ran, Sandbox, items, synthetic};

const BILLING: &str = "scenarios/catalogs/billing.json";

#[test]
fn a_diff_sees_agents_and_text_that_only_a_search_loads() {
    let sandbox = Sandbox::new();
    let with_agent = |tools| json!({ "servers": {}, "agents": { "quick": { "model": "claude-haiku-4-5", "mcpServers": { "own": synthetic(tools, 1000) } } } });
    sandbox.write_json("old.json", &with_agent(5));
    sandbox.write_json("new.json", &with_agent(10));
    sandbox
        .run("diff old.json new.json --mode auto --sessions 5")
        .expect(0, "For agent quick, the change turns tool search on");
    sandbox.run("diff old.json new.json --max-growth 5% --sessions 5").expect(1, "mcp__own__tool_6");
    for (name, words) in [("old.json", 900), ("new.json", 3000)] {
        sandbox.write_json(name, &json!([{ "name": "t", "description": "word ".repeat(words), "inputSchema": {} }]));
    }
    sandbox.run("diff old.json new.json --max-growth 1% --sessions 5").expect(1, "mcp__new__t (+2,100)");
}

#[test]
fn a_diff_of_catalogs_splits_growth_by_field_and_gates_on_it() {
    let sandbox = Sandbox::new();
    let old = sandbox.read("scenarios/catalogs/billing.json");
    sandbox.write(
        "new.json",
        old.replace("newest first", "newest first, with many more words").replace("get_invoice", "read_invoice"),
    );
    let line = "diff scenarios/catalogs/billing.json new.json --sessions 20";
    let diff = sandbox.json(line);
    let mut changes: Vec<&str> = items(&diff["tools"]).iter().map(|tool| tool["change"].as_str().unwrap()).collect();
    changes.sort_unstable();
    assert_eq!(changes, ["added", "grown", "removed"]);
    assert!(
        diff["tools"][2]["delta"].as_i64() > Some(0)
            && diff["tools"][2]["delta"] == diff["tools"][2]["descriptionDelta"]
    );
    sandbox.run(&format!("{line} --max-growth 1")).expect(1, "mcp__new__list_invoices");
    sandbox.run(&format!("{line} --max-growth 10%")).expect(0, "1 added, 1 removed and 1 grown");
    sandbox.run("diff scenarios/gateway.json new.json").expect(2, "two scenarios, or two catalogs");
}

#[test]
fn a_breaking_change_fails_only_when_asked_to_and_is_drawn() {
    let sandbox = Sandbox::new();
    sandbox.write("new.json", sandbox.read(BILLING).replace(r#", "void""#, "").replace("100", "500"));
    let line = format!("diff {BILLING} new.json --server pay --sessions 5");
    let changes = &sandbox.json(&line)["changes"];
    let outline: Vec<_> =
        items(changes).iter().map(|it| json!([it["tool"], it["path"], it["kind"], it["breaking"]])).collect();
    let tool = "mcp__pay__list_invoices";
    assert_eq!(outline, [json!([tool, "status", "values-removed", true]), json!([tool, "limit", "loosened", false])]);
    sandbox.run(&line).expect(0, "1 change can break a caller. No limit is set.");
    sandbox.run(&format!("{line} --fail-on flip")).expect(0, "The limits hold: --fail-on flip.");
    sandbox.run(&format!("{line} --fail-on flip,Breaking --out out")).expect(1, "no longer takes void");
    assert!(sandbox.read("out/change.svg").contains("list_invoices"));
}

#[test]
fn an_empty_list_never_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("none.json", r#"{ "tools": [] }"#);
    for old in [BILLING, "none.json"] {
        sandbox.run(&format!("diff {old} none.json --max-growth 5% --sessions 5")).expect(2, "is empty");
    }
    sandbox.run(&format!("diff none.json {BILLING} --sessions 5")).expect(0, "old list of billing is empty");
    let limited = json!({ "servers": { "a": { "catalog": "none.json" } }, "budget": { "definitionTokens": 900 } });
    sandbox.on(&limited, "check", "").expect(2, "a could not be measured");
}

#[test]
fn limits_come_from_the_flags_then_the_budget_file_then_the_scenarios() {
    let sandbox = Sandbox::new();
    let budget = json!({ "growthPercent": 5, "toolTokens": 400 });
    sandbox.write_json("old.json", &json!({ "servers": { "a": synthetic(10, 300) }, "budget": budget }));
    sandbox.write_json("new.json", &json!({ "servers": { "a": synthetic(12, 300) } }));
    let line = "diff old.json new.json --sessions 5";
    sandbox.run(line).expect(1, "over the limit of 5%");
    for file in [r#"{ "growthPercent": 25 }"#, "\u{FEFF}// ours\r\n{ \"budget\": { \"growthPercent\": 25 } }"] {
        sandbox.write("budget.json", file);
        sandbox
            .run(&format!("{line} --budget budget.json"))
            .expect(0, "The limits hold: toolTokens 400 and growthPercent 25.");
    }
    sandbox.run(&format!("{line} --budget budget.json --max-growth 1")).expect(1, "over the limit of 1 token");
    for (file, cause) in [("{}", "sets no limit"), (r#"{ "growthPercnt": 5 }"#, "growthPercent")] {
        sandbox.write("budget.json", file);
        sandbox.run(&format!("{line} --budget budget.json")).expect(2, cause);
    }
}

#[test]
fn a_dash_stands_for_stdin() {
    let sandbox = Sandbox::new();
    let piped = |line: &str| Ran::of(sandbox.command(line).stdin(File::open(sandbox.path(BILLING)).unwrap()));
    assert_eq!(
        piped("count - --server billing --json").json()["tokens"],
        sandbox.json(&format!("count {BILLING}"))["tokens"]
    );
    piped(&format!("diff {BILLING} - --sessions 5")).expect(0, "No tool changed in size");
    piped("slim -").expect(0, "in 3 tools");
    piped("diff - -").expect(2, "only one file");
    sandbox.run(&format!("diff {BILLING} -")).expect(2, "empty");
}

#[test]
fn a_limit_in_dollars_is_judged_or_said_not_to_be() {
    let sandbox = Sandbox::new();
    let line = format!("diff {BILLING} {BILLING} --sessions 5 --budget budget.json");
    sandbox.write_json("budget.json", &json!({ "sessionUsd": 0.01 }));
    sandbox.run(&line).expect(1, "budget.sessionUsd");
    sandbox.write_json("budget.json", &json!({ "sessionUsd": 900, "monthlyUsd": 1 }));
    sandbox.run(&line).expect(0, "The limits hold: sessionUsd 900.");
    sandbox.run(&line).expect(0, "budget.monthlyUsd is not judged");
}

#[test]
fn a_change_to_one_team_is_judged_with_its_name_and_without() {
    let sandbox = Sandbox::new();
    for (name, tools) in [("old.json", 10), ("new.json", 20)] {
        let team = json!({ "people": 3, "sessionsPerPersonMonth": 9, "servers": { "own": synthetic(tools, 300) } });
        sandbox.write_json(name, &json!({ "servers": { "a": synthetic(5, 300) }, "teams": { "data": team } }));
    }
    let line = "diff old.json new.json --max-growth 5% --sessions 5";
    sandbox.run(line).expect(1, "over the limit of 5%");
    sandbox.run(&format!("{line} --team data")).expect(1, "over the limit of 5%");
}
