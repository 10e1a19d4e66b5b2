//! From `audit`'s first screen to `--apply`, later sessions and `--undo`.

use serde_json::{Value, json};

use crate::capture::configure;
use crate::recordings::{Recorded, Script, record, record_later};
use crate::sandbox::{Ran, Sandbox, files_below, items, mock, with_keys};

const SECRET: &str = "sk-FAKE1234567890abcdef";
const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const OFF: Recorded = Recorded::plain(30, false);
const ON: Recorded = Recorded::plain(30, true);
const SLOW: Recorded = Recorded { pause_seconds: 600, ..ON };

fn heavy(sandbox: &Sandbox) -> Value {
    let tool = |n| json!({ "name": format!("tool_{n}"), "description": "word ".repeat(380), "inputSchema": { "type": "object" } });
    sandbox.write_json("heavy.json", &json!({ "tools": (1..=60).map(tool).collect::<Vec<_>>() }));
    with_keys(&mock("plain"), json!({ "args": ["plain", sandbox.path("heavy.json")] }))
}

/// With one heavy server, and four sessions that had search off. The fifth would make deny rules due.
fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "a": heavy(&sandbox) }));
    sandbox.write(SHARED, settings);
    record(&sandbox, &[OFF; 4]);
    sandbox
}

fn searching_off() -> String {
    format!("{{\"env\":{{\"KEY\":\"{SECRET}\",\"ENABLE_TOOL_SEARCH\":\"false\"}}}}")
}

fn advice(audit: &Value, id: &str) -> Value {
    items(&audit["advice"]).iter().find(|advice| advice["id"] == id).cloned().unwrap_or_default()
}

fn usd(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_first_screen_has_the_bill_its_shares_and_the_next_command() {
    let sandbox = project(&searching_off());
    sandbox.write("CLAUDE.md", "Keep the ledger free of network calls.\n".repeat(500));
    let screen = sandbox.run("audit --yes").stdout;
    assert!(screen.lines().count() <= 24 && screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
    assert!(
        screen.starts_with("Your 4 sessions") && screen.contains("\n  ctxbudget audit --yes --apply mode\n"),
        "{screen}"
    );
    assert!(
        !sandbox.run("audit --yes --mode false").stdout.contains("audit --yes"),
        "the files do not have that setup"
    );

    let audit = sandbox.json("audit --yes");
    let [all, mcp, memory, rest] = ["costUsd", "mcpUsd", "memoryUsd", "restUsd"].map(|key| usd(&audit["bill"][key]));
    assert!((all - usd(&sandbox.json("profile")["costUsd"])).abs() < 1e-9 && (mcp + memory + rest - all).abs() < 1e-9);
    // Each token is written once, and read in 29 requests.
    let (file, carried) = (&audit["memory"][0], 4.0 * (3.75 + 29.0 * 0.3) / 1e6);
    for cost in [memory, usd(&file["costUsd"]), usd(&advice(&audit, "memory:CLAUDE.md")["savingUsd"])] {
        assert!((cost / (usd(&file["tokens"]) * carried) - 1.0).abs() < 0.03, "{cost} for {file}");
    }
    assert!((usd(&file["monthlyUsd"]) / usd(&file["costUsd"]) - 30.0 / 7.0).abs() < 1e-9);
    assert!(mcp > usd(&audit["servers"][0]["startupTokens"]) * carried && mcp < 0.6 * all, "{mcp} of {all}");
    sandbox.run("audit --yes --apply memory:CLAUDE.md").expect(2, "into a skill");
}

#[test]
fn with_no_sessions_it_prices_the_start_and_the_skill_listing() {
    let sandbox = Sandbox::new();
    for name in 0..30 {
        sandbox.write(
            format!(".claude/skills/s{name}/SKILL.md"),
            format!("---\ndescription: {}\n---\n", "word ".repeat(200)),
        );
    }
    sandbox.run("audit").expect(0, "of that is for what it starts with");
    let audit = sandbox.json("audit");
    assert!(
        audit["bill"].is_null()
            && usd(&audit["typicalSession"]["startupUsd"]) > usd(&advice(&audit, "skills")["savingUsd"])
    );
}

#[test]
fn only_a_recent_session_of_the_users_own_gives_the_release_and_a_programs_run_gives_no_model() {
    let sandbox = project("{}");
    let release = |command: &str| sandbox.json(command)["inputs"]["clientVersion"].take();
    sandbox.run("capture --yes").expect(0, "Captured");
    let newest = release("check --add git");
    assert_eq!([release("audit --yes"), release("check captured/scenario.json")], [newest.clone(), newest]);
    record_later(&sandbox, "later", &[ON]);
    let message = json!({ "id": "m", "model": "claude-haiku-4-5", "usage": { "input_tokens": 9000 } });
    let run = json!({ "type": "assistant", "entrypoint": "sdk-cli", "timestamp": "2099-01-01T00:00:00Z", "version": "2.1.300", "message": message });
    sandbox.write_transcript("run.jsonl", &run.to_string());
    let inputs = sandbox.json("audit --yes")["inputs"].take();
    assert_eq!([&inputs["clientVersion"], &inputs["model"]], ["2.1.260", "claude-sonnet-4-6"]);
}

#[test]
fn a_change_is_made_is_measured_on_the_sessions_that_show_it_and_is_undone() {
    let sandbox = project(&searching_off());
    let predicted = advice(&sandbox.json("audit --yes"), "mode");
    assert_eq!(predicted["edits"], json!([{ "file": SHARED, "patch": { "env": { "ENABLE_TOOL_SEARCH": "true" } } }]));
    sandbox.run("audit --yes --apply mood").expect(2, "did you mean `mode`");
    let applied = sandbox.run("audit --yes --apply MODE");
    applied.expect(0, r#"- env.ENABLE_TOOL_SEARCH: "false" + env.ENABLE_TOOL_SEARCH: "true""#);
    assert_eq!(sandbox.read(SHARED), searching_off().replace("false", "true"));
    let record = std::fs::read_to_string(&files_below(&sandbox.home().join(".local"))[0]).unwrap();
    assert!(![record, applied.stdout, applied.stderr].concat().contains(SECRET));

    let audit = sandbox.json("audit --yes");
    assert_eq!((&audit["startupTokens"], advice(&audit, "mode")), (&predicted["startupTokens"], Value::Null));
    sandbox.run("audit --yes").expect(0, "no session has started since");
    record_later(&sandbox, "stale", &[OFF]);
    sandbox.run("audit --yes").expect(0, "has not taken effect");

    record_later(&sandbox, "later", &[ON; 3]);
    let outcome = sandbox.json("audit --yes")["applied"][0].take();
    assert_eq!([&outcome["sessions"], &outcome["sessionsWithoutIt"]], [3, 1]);
    assert_eq!(outcome["predictedShare"], predicted["savingShare"]);
    assert!((usd(&outcome["savingShare"]) - usd(&predicted["savingShare"])).abs() < 0.08, "{outcome}");

    sandbox.run("audit --undo").expect(0, "Took back 1 change");
    assert_eq!((sandbox.read(SHARED), &sandbox.json("audit --yes")["applied"]), (searching_off(), &json!([])));
    sandbox.run("audit --undo").expect(2, "there is no change to undo");
}

#[test]
fn a_lifetime_holds_against_the_users_own_variable_and_saves_what_the_bills_differ_by() {
    let sandbox = Sandbox::new();
    let of_user = json!({ "env": { "FORCE_PROMPT_CACHING_5M": "1" } }).to_string();
    sandbox.write("../.claude/settings.json", &of_user);
    record(&sandbox, &[SLOW]);
    let bill = || usd(&sandbox.json("audit")["bill"]["costUsd"]);
    let before = bill();
    sandbox.run("audit --apply all").expect(0, "promptCacheTtl");
    let local: Value = serde_json::from_str(&sandbox.read(LOCAL)).unwrap();
    assert_eq!(local, json!({ "env": { "FORCE_PROMPT_CACHING_5M": "" }, "promptCacheTtl": "1h" }));
    assert_eq!(sandbox.read("../.claude/settings.json"), of_user);

    record_later(&sandbox, "later", &[Recorded { has_long_cache: true, ..SLOW }]);
    let (audit, after) = (sandbox.json("audit"), bill() - before);
    assert!((usd(&audit["applied"][0]["savingUsd"]) / (before - after) - 1.0).abs() < 0.05, "{}", audit["applied"]);
    assert_eq!(advice(&audit, "cache-lifetime"), Value::Null);
    sandbox.run("audit --undo").expect(0, "Took back");
    assert!(!sandbox.path(LOCAL).exists());
}

#[test]
fn undo_refuses_a_file_that_has_changed_and_forgets_a_change_taken_back_by_hand() {
    let sandbox = project(&searching_off());
    sandbox.run("audit --yes --apply mode").expect(0, "Made 1 change");
    let edited = sandbox.read(SHARED) + "\n";
    sandbox.write(SHARED, &edited);
    sandbox.run("audit --undo").expect(2, r#"in .claude/settings.json, set env.ENABLE_TOOL_SEARCH to "false""#);
    assert_eq!(sandbox.read(SHARED), edited);
    sandbox.write(SHARED, edited.replace("true", "false"));
    assert_eq!(sandbox.json("audit --yes")["applied"], json!([]));
    sandbox.run("audit --undo").expect(0, "only the record was removed");
}

#[test]
fn what_the_organisation_or_all_projects_share_is_never_edited() {
    let sandbox = project("{}");
    sandbox.write("../.claude/remote-settings.json", searching_off());
    sandbox.run("audit --yes --apply mode").expect(2, "Your organisation decides env.ENABLE_TOOL_SEARCH");

    let sandbox = Sandbox::new();
    let pinned = with_keys(&heavy(&sandbox), json!({ "alwaysLoad": true }));
    sandbox.write_json("../.claude.json", &json!({ "mcpServers": { "idle": pinned } }));
    record(&sandbox, &[ON; 2]);
    sandbox.run("audit --yes --apply pins").expect(2, "is not this project's alone");
    sandbox.run("audit --yes --apply pins --mode true").expect(2, "cannot be used with");
}

#[test]
fn a_patch_keeps_the_rules_of_its_file_unless_one_may_be_secret() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "idle": heavy(&sandbox) }));

    record(&sandbox, &[Recorded { further_tools: names_of("idle"), ..Recorded::plain(9, true) }; 5]);
    let deny = |rules: Value| {
        sandbox.write_json(LOCAL, &json!({ "permissions": { "deny": rules } }));
        let audit = Ran::of(sandbox.command("audit --yes --json").env("ENABLE_TOOL_SEARCH", "false"));
        assert!(!audit.stdout.contains(SECRET));
        advice(&audit.json(), "deny")["edits"].take()
    };
    let patch = json!({ "permissions": { "deny": ["Bash(rm:*)", "Read(./secrets/**)", "mcp__idle"] } });
    assert_eq!(deny(json!(["Bash(rm:*)", "Read(./secrets/**)"])), json!([{ "file": LOCAL, "patch": patch }]));
    assert_eq!(deny(json!([format!("Bash(curl -H \"Authorization: Bearer {SECRET}\" *)")])), json!([]));
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_encoding_its_permissions_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = project("");
    let utf16 = |text: &str| Vec::from_iter(format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let real = sandbox.path("dotfiles.json");
    sandbox.write(&real, utf16(&searching_off()));
    std::fs::remove_file(sandbox.path(SHARED)).unwrap();
    symlink(&real, sandbox.path(SHARED)).unwrap();
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o400)).unwrap();
    sandbox.run("audit --yes --apply mode").expect(2, "read-only");
    sandbox.run("audit --undo").expect(2, "there is no change to undo");

    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    sandbox.run("audit --yes --apply mode").expect(0, "Made 1 change");
    assert_eq!(std::fs::read(&real).unwrap(), utf16(&searching_off().replace("false", "true")));
    assert!(sandbox.path(SHARED).is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o600);
}

#[test]
fn a_cheaper_model_for_subagents_is_marked_for_bench_and_is_made_only_by_name() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[Recorded { has_subagent: true, ..Recorded::plain(6, true) }; 3]);
    let cheaper = advice(&sandbox.json("audit"), "subagent-model");
    assert!(
        cheaper["needsBench"] == true && cheaper["text"].as_str().unwrap().contains("`ctxbudget bench`"),
        "{cheaper}"
    );
    assert!(usd(&cheaper["savingUsd"]) < usd(&sandbox.json("profile")["subagentCostUsd"]));
    sandbox.run("audit --apply all").expect(0, "Left out, as it may make the work worse");
    sandbox.run("audit --apply subagent-model").expect(0, r#"+ env.CLAUDE_CODE_SUBAGENT_MODEL: "haiku""#);
    assert_eq!(advice(&sandbox.json("audit"), "subagent-model"), Value::Null);
}

#[test]
fn only_the_whole_history_of_several_projects_speaks_for_the_users_settings() {
    let sandbox = Sandbox::new();
    let history = record(&sandbox, &[SLOW; 2]);
    let own = files_below(&sandbox.path(history)).remove(0);
    let file = |command: &str| sandbox.json(command)["levers"][0]["edits"][0]["file"].take();
    assert_eq!(file("profile"), LOCAL);
    sandbox.write(format!("{history}/other/0.jsonl"), std::fs::read_to_string(&own).unwrap().replace("main0", "other"));
    assert_eq!([file("profile"), file(&format!("profile {history}/other"))], ["~/.claude/settings.json", LOCAL]);
    sandbox.run("profile").expect(0, "Remove CLAUDE_CODE_PROMPT_CACHE_TTL and FORCE_PROMPT_CACHING_5M wherever set");
}

#[test]
fn no_pin_names_a_server_that_has_no_entry() {
    for (tool, is_advised) in
        [("mcp__a__t", true), ("mcp__plugin_a_a__t", false), ("mcp__claude_ai_A__t", false), ("mcp__ide__t", false)]
    {
        let sandbox = Sandbox::new();
        record(&sandbox, &[Recorded { tool, ..Recorded::plain(3, true) }; 6]);
        assert_eq!(sandbox.json("profile")["levers"].to_string().contains("alwaysLoad"), is_advised, "{tool}");
        assert_eq!(advice(&sandbox.json("audit"), "pins"), Value::Null, "this project has no config");
    }
}

#[test]
fn lines_to_paste_are_in_the_clients_own_spelling() {
    let sandbox = Sandbox::new();
    let pasted = |today: Value, better: Value| {
        let script = json!([{ "prompt": 90_000 }, { "reply": 9 }]);
        let scenario =
            json!({ "servers": {}, "workload": { "script": script }, "options": { "today": today, "better": better } });
        sandbox.on(&scenario, "compare", "--json").json()["paste"].take()
    };
    for (typed, spelt) in [
        ("Claude Sonnet 5.5", "claude-sonnet-5-5"),
        ("Sonnet 4.6 (1M context)", "claude-sonnet-4-6[1m]"),
        ("sonnet-4.6", "claude-sonnet-4-6"),
        ("Claude Haiku", "haiku"),
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
    ] {
        assert_eq!(
            pasted(json!({ "model": "claude-fable-5" }), json!({ "model": typed }))["settingsJson"],
            json!({ "model": spelt })
        );
    }
    let keys = |ttl| json!({ "client": { "cacheTtl": ttl, "autoCompactWindow": if ttl == "1h" { 600_000 } else { 500_000 } } });
    let paste = pasted(keys("1h"), keys("5m"));
    assert_eq!(
        (&paste["settingsJson"], &paste["otherChanges"]),
        (&json!({ "promptCacheTtl": "5m", "autoCompactWindow": 500_000 }), &json!({}))
    );
    assert_eq!(paste["outrankedBy"], json!(["CLAUDE_CODE_PROMPT_CACHE_TTL", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"]));
}

fn names_of(server: &str) -> &'static [String] {
    Vec::from_iter((1..=60).map(|n| format!("mcp__{server}__tool_{n}"))).leak()
}

/// Applies one piece of advice, checks the startup that it predicted, and adds later sessions. Gives what they saved.
fn follow(sandbox: &Sandbox, id: &str, later: Recorded) -> Value {
    let predicted = advice(&sandbox.json("audit --yes"), id);
    sandbox.run(&format!("audit --yes --apply {id}")).expect(0, "Made 1 change");
    let audit = sandbox.json("audit --yes");
    assert_eq!((&audit["startupTokens"], advice(&audit, id)), (&predicted["startupTokens"], Value::Null), "{id}");
    record_later(sandbox, "later", &[later; 2]);
    let outcome = sandbox.json("audit --yes")["applied"][0].take();
    assert_eq!(outcome["sessions"], 2, "{outcome}");
    outcome["savingShare"].clone()
}

#[test]
fn a_denied_connector_a_denied_server_and_a_deleted_pin_each_show_their_saving() {
    let sandbox = Sandbox::new();
    record(
        &sandbox,
        &[Recorded { further_tools: names_of("claude_ai_Unused_Connector"), ..Recorded::plain(6, true) }; 5],
    );
    assert!(usd(&follow(&sandbox, "deny", Recorded::plain(6, true))) > 0.01);
    assert!(!sandbox.run("audit").stderr.contains("match no tool"));

    let sandbox = project(&searching_off());
    configure(&sandbox, &[], json!({ "idle": heavy(&sandbox) }));

    let mut history = [Recorded { further_tools: names_of("idle"), ..ON }; 10];
    history[5..].fill(OFF);
    record(&sandbox, &history);
    assert!(usd(&follow(&sandbox, "deny", OFF)) > 0.1);

    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "idle": with_keys(&heavy(&sandbox), json!({ "alwaysLoad": true })) }));
    record(&sandbox, &[Recorded { start_tokens: Some(60_000), ..ON }; 3]);
    assert!(usd(&follow(&sandbox, "pins", Recorded { further_tools: names_of("idle"), ..ON })) > 0.1);
}

#[test]
fn an_earlier_compaction_shows_its_saving_although_it_hides_the_long_window() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[Recorded { requests: 200, result_tokens: 2000, ..ON }]);
    sandbox.run("audit --apply compaction-window").expect(0, "200000");
    let mut script = Script::named("later");
    script.wait(86_400 * 36_500).defer(&["WebFetch"]).prompt();
    for request in 0..200 {
        if request > 0 && request % 64 == 0 {
            script.compact(167_000).lose_cache();
        }
        script.request(32_000 + 2100 * (request % 64), &[("Bash", json!("abc".repeat(2000)))]).wait(10);
    }
    sandbox.write_transcript("later.jsonl", &script.text(&json!({})));
    let audit = sandbox.json("audit");
    assert!(
        usd(&audit["applied"][0]["savingShare"]) > 0.2 && advice(&audit, "compaction-window").is_null(),
        "{}",
        audit["applied"]
    );
}

#[test]
fn a_rule_holds_only_where_its_evidence_does() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "");
    sandbox.write("sub/x", "");
    let idle = Recorded { further_tools: names_of("claude_ai_Unused_Connector"), ..Recorded::plain(6, true) };
    let history = sandbox.path(record(&sandbox, &[idle; 5]));
    let own = files_below(&history)[0].parent().unwrap().to_owned();
    let of_subfolder = format!("{}-sub", own.display());
    std::fs::rename(&own, &of_subfolder).unwrap();
    let in_subfolder = Ran::of(sandbox.command("audit --json").current_dir(sandbox.path("sub"))).json();
    assert_eq!(advice(&in_subfolder, "deny")["edits"][0]["file"], LOCAL, "and not the root's");

    record(&sandbox, &[Recorded { tool: "mcp__claude_ai_Unused_Connector__tool_1", ..idle }]);
    std::fs::rename(own.join("0.jsonl"), format!("{of_subfolder}/calls.jsonl")).unwrap();
    record(&sandbox, &[idle; 5]);
    std::fs::remove_file(format!("{of_subfolder}/0.jsonl")).unwrap();
    assert_eq!(advice(&sandbox.json("audit"), "deny"), Value::Null, "the root's rule would hold in the subfolder");
}

#[test]
fn a_change_that_is_outranked_or_in_a_broken_file_is_not_taken_for_done() {
    let sandbox = project(&searching_off());
    sandbox.write("../all-projects.json", searching_off());
    sandbox.run("audit --yes --settings ../all-projects.json --apply mode").expect(2, "is not this project's alone");
    sandbox.run("audit --yes --apply mode").expect(0, "Made 1 change");
    sandbox.write(LOCAL, searching_off());
    sandbox.run("audit --yes").expect(0, "another of your settings now outranks it");
    let applied = sandbox.read(SHARED);
    sandbox.write(SHARED, format!("{applied}x"));
    sandbox.run("audit --undo").expect(2, "undo it by hand");
    sandbox.write(SHARED, applied);
    sandbox.run("audit --undo").expect(0, "Took back 1 change");
}

#[test]
fn a_setting_that_keeps_search_off_is_the_next_step() {
    let sandbox = Sandbox::new();
    sandbox.write_json(SHARED, &json!({ "permissions": { "deny": ["ToolSearch"] } }));
    sandbox.run("audit").expect(0, "Next: Tool search is kept off by permissions.deny in .claude/settings.json");
}

#[test]
fn the_unused_tools_of_a_server_in_use_are_denied_in_one_step() {
    let sandbox = project(&searching_off());
    record(&sandbox, &[Recorded { further_tools: names_of("a"), ..ON }; 5]);
    assert_eq!(items(&advice(&sandbox.json("audit --yes"), "deny")["rules"]).len(), 59);
    sandbox.run("audit --yes --apply deny").expect(0, "Made 1 change");
    assert_eq!(advice(&sandbox.json("audit --yes"), "deny"), Value::Null);
}
