//! `profile`, on a history whose bill is known.

use crate::replay::session;
use crate::sandbox::{Ran, Sandbox, files_below, items};

/// Two sessions on the first of August, of which one paused for 20 minutes, and one on the tenth.
fn history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_transcript("a.jsonl", &session(0, "2.1.260", 1));
    sandbox.write_transcript("b.jsonl", &session(1, "2.1.260", 20));
    sandbox.write_transcript("c.jsonl", &session(2, "2.1.260", 1).replace("2026-08-01", "2026-08-10"));
    sandbox
}

#[test]
fn with_no_argument_it_explains_the_users_own_bill() {
    let sandbox = history();
    let profile = sandbox.json("profile");
    let replay = sandbox.json("replay ../.claude/projects");
    let bill: f64 = items(&replay["sessions"]).iter().map(|one| one["recorded"]["costUsd"].as_f64().unwrap()).sum();
    for list in ["sources", "groups"] {
        let sum: f64 = items(&profile[list]).iter().map(|row| row["costUsd"].as_f64().unwrap()).sum();
        assert!((sum - bill).abs() < 1e-9, "{list}: {sum} against {bill}");
    }
    assert_eq!(
        (&profile["cacheMisses"][0]["cause"], &profile["cacheMisses"][0]["tokens"]),
        (&"pause".into(), &34_000.into())
    );
    sandbox.run("profile").expect(0, "3 sessions from 2026-08-01 to 2026-08-10 cost");
    Sandbox::new().run("profile").expect(2, "no history");
}

#[test]
fn dates_are_local_and_inclusive() {
    let sandbox = history();
    assert_eq!(sandbox.json("profile --until 2026-08-01")["sessionCount"], 2);
    assert_eq!(sandbox.json("profile --since 2026/8/10 --by WEEK")["groups"][0]["name"], "2026-08-10");
    let in_samoa = Ran::of(sandbox.command("profile --json").env("TZ", "SST11")).json();
    assert_eq!(in_samoa["firstDay"], "2026-07-31");
    sandbox.run("profile --split 2026-08-05").expect(0, "An interval needs two sessions on each side");
    sandbox.run("profile --since 03/04/2026").expect(2, "year-month-day");
    sandbox.run("profile --since 2026-08-09 --until 2026-08-02").expect(2, "is after");
    sandbox.run("profile --since 2027-01-01").expect(2, "from 2026-08-01 to 2026-08-10");
}

#[test]
fn the_report_has_charts_and_sheets_and_no_text_of_a_transcript() {
    let sandbox = history();
    let ran = sandbox.run("profile --out out");
    for name in ["sources.png", "over-time.png", "context.png", "sources.csv", "report.html"] {
        assert!(sandbox.path("out").join(name).exists(), "{name}: {}", ran.stderr);
    }
    assert!(sandbox.read("out/misses.csv").contains("/b,5,2026-08-01,pause,34000,0.1955"));
    for file in files_below(&sandbox.path("out")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("launch codes"), "{file:?}");
    }
}

#[test]
fn the_first_screen_has_the_best_lever_and_audit_gives_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write_transcript("a.jsonl", &session(0, "2.1.260", 20));
    let first_screen = sandbox.run("profile").stdout.lines().take(24).collect::<String>();
    assert!(first_screen.contains(r#"{"promptCacheTtl":"1h"}"#), "{first_screen}");
    assert!(sandbox.json("profile --no-levers")["levers"].is_null());
    assert_eq!(sandbox.json("audit --yes")["advice"][0]["name"], sandbox.json("profile")["levers"][0]["name"]);
}
