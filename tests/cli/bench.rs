//! `bench`, against a stand-in for `claude` whose run costs $0.1515 with search off and $0.0765 with it on.

use serde_json::{Value, json};

use crate::sandbox::{MOCK_SERVER, Ran, Sandbox, files_below, items, synthetic};

pub const SECRET: &str = "hunter2-hunter2";

/// With a task for each prompt, whose check always passes.
pub fn project(prompts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mode = |mode| json!({ "env": { "ENABLE_TOOL_SEARCH": mode } });
    with_options(&sandbox, &json!({ "off": mode("false"), "on": mode("true") }));
    sandbox.write_json("mcp.json", &json!({ "mcpServers": { "depot": { "command": "x", "env": { "KEY": SECRET } } } }));
    let task = |(n, prompt)| {
        (format!("task {n}"), json!({ "prompt": prompt, "check": [env!("CARGO_BIN_EXE_ctxbudget"), "-V"] }))
    };
    sandbox.write_json("tasks.json", &Value::Object(prompts.iter().enumerate().map(task).collect()));
    sandbox
}

pub fn with_options(sandbox: &Sandbox, options: &Value) {
    let servers = json!({ "depot": synthetic(20, 300) });
    sandbox.write_json("s.json", &json!({ "model": "claude-sonnet-4-6", "servers": servers, "options": options }));
}

pub fn line(flags: &str) -> String {
    format!("bench s.json --tasks tasks.json --mcp-config mcp.json --out runs --claude '{MOCK_SERVER}' {flags}")
}

pub fn bench(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.run(&line(flags))
}

/// The runs that the stand-in was asked for since this was last called.
pub fn take_calls(sandbox: &Sandbox) -> Vec<Value> {
    let log = std::fs::read_to_string(sandbox.path("calls.log")).unwrap_or_default();
    sandbox.write("calls.log", "");
    log.lines().map(|call| serde_json::from_str(call).unwrap()).collect()
}

#[test]
fn a_series_asks_first_then_takes_turns_and_is_saved() {
    let prompt = "--count the $(parcels); say \"how many\"";
    let sandbox = project(&[prompt, "Lose one."]);
    bench(&sandbox, "--runs 2 --max-usd 9").expect(2, "8 runs of 2 tasks to make");
    assert!(take_calls(&sandbox).is_empty() && !sandbox.path("runs").exists());

    let ran = bench(&sandbox, "--runs 2 --max-usd 9 --yes --json -- --allowedTools Read");
    let (result, calls) = (ran.json(), take_calls(&sandbox));
    let modes: Vec<&Value> = calls.iter().map(|call| &call["settings"]["env"]["ENABLE_TOOL_SEARCH"]).collect();
    assert_eq!(modes, ["false", "true", "true", "false", "true", "false", "false", "true"]);
    assert_eq!((&calls[0]["prompt"], &calls[0]["settings"]["permissions"]), (&json!(prompt), &json!({ "deny": [] })));
    assert!(items(&calls[0]["arguments"]).ends_with(&[json!("--allowedTools"), json!("Read")]));
    assert!(calls[1]["arguments"].to_string().contains(r#""--max-budget-usd","8.848"#));

    let on = &result["options"][1];
    assert_eq!((&result["winner"], &on["runs"], &on["successes"]), (&json!("on"), &json!(4), &json!(4)));
    assert!((on["versusFirst"]["costUsd"]["mean"].as_f64().unwrap() + 0.075).abs() < 1e-9);
    assert!(on["predicted"]["costUsd"].as_f64().unwrap() > 0.0);
    assert_eq!(sandbox.json("bench --from runs"), result);
    assert_eq!(sandbox.json("bench --from runs --first on")["options"][0]["name"], "on");

    assert!(sandbox.path("runs/differences.png").exists() && sandbox.path("runs/on/task 1/2.jsonl").exists());
    let written = files_below(&sandbox.path("runs")).into_iter().map(|file| std::fs::read(file).unwrap());
    for bytes in written.chain([ran.stderr.into_bytes(), calls[0]["arguments"].to_string().into_bytes()]) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }
}

#[test]
fn the_limit_stops_a_series_and_a_higher_one_resumes_it() {
    let sandbox = project(&["One.", "Two."]);
    bench(&sandbox, "--runs 1 --max-usd 0.1 -y").expect(1, "stopped the series with 4 runs to go");
    bench(&sandbox, "--runs 1 --max-usd 0.4 -y").expect(1, "stopped the series with 2 runs to go");
    assert_eq!(take_calls(&sandbox).len(), 3, "the run that was cut short is made again, and still counts");
    bench(&sandbox, "--runs 1 --max-usd 9 -y").expect(0, "for 1 attempt that did not become a run");
    bench(&sandbox, "--runs 1 --max-usd 9").expect(0, "\"on\" wins");
    assert_eq!(take_calls(&sandbox).len(), 2);

    sandbox.write("tasks.json", sandbox.read("tasks.json").replace("One.", "Three."));
    bench(&sandbox, "--runs 2 --max-usd 9 -y").expect(2, "task `task 0` changed");
}

#[test]
fn a_run_that_is_not_as_asked_stops_the_series() {
    for (prompt, cause) in [
        ("no server", "depot did not connect"),
        ("no search", "tool search was off, and the option has it on"),
        ("not logged in", "made no request"),
    ] {
        let sandbox = project(&[prompt]);
        bench(&sandbox, "--max-usd 9 -y").expect(2, cause);
        assert!(take_calls(&sandbox).len() <= 2);
    }
}

#[test]
fn an_option_is_really_applied_or_refused() {
    let sandbox = project(&["One."]);
    for (patch, cause) in [
        (json!({ "client": { "provider": "bedrock" } }), "`client.provider`"),
        (json!({ "servers": { "depot": { "only": ["tool_1"] } } }), "`servers.depot.only`"),
        (json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" } }), "`env.ANTHROPIC_BASE_URL`"),
        (json!({ "servers": { "wiki": { "preset": "notion" } } }), "no config says how to start it"),
    ] {
        with_options(&sandbox, &json!({ "today": {}, "other": patch }));
        bench(&sandbox, "--max-usd 9 -y").expect(2, cause);
    }
    bench(&sandbox, "--max-usd 9 -y -- --model=haiku").expect(2, "--model cannot be passed on");
    sandbox.run("bench s.json --tasks tasks.json --out runs").expect(2, "--max-usd");
    assert!(take_calls(&sandbox).is_empty());

    let pinned = json!({ "servers": { "depot": { "alwaysLoad": true } }, "client": { "cacheTtl": "1h" } });
    with_options(&sandbox, &json!({ "pinned": pinned, "without": { "servers": { "depot": null } } }));
    bench(&sandbox, "--runs 1 --max-usd 9 -y").expect(0, "fewer than two finished pairs");
    let [pinned, without] = &take_calls(&sandbox)[..] else { panic!("each option runs once") };
    assert_eq!(pinned["config"]["mcpServers"]["depot"]["alwaysLoad"], true);
    assert_eq!(without["config"]["mcpServers"], json!({}));
    assert_eq!([pinned, without].map(|call| &call["settings"]["env"]["CLAUDE_CODE_PROMPT_CACHE_TTL"]), ["1h", "5m"]);
}

#[cfg(unix)]
mod hung {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::*;

    fn eventually(is_true: impl Fn() -> bool) -> bool {
        (0..1200).any(|_| {
            std::thread::sleep(Duration::from_millis(25));
            is_true()
        })
    }

    fn child_ends(sandbox: &Sandbox) -> bool {
        let state =
            || Command::new("ps").args(["-o", "stat=", "-p", &sandbox.read("child.pid")]).output().unwrap().stdout;
        eventually(|| state().trim_ascii().first().is_none_or(|state| *state == b'Z'))
    }

    #[test]
    fn a_hung_run_ends_with_its_children_and_is_counted() {
        let sandbox = project(&["hang"]);
        let off = &bench(&sandbox, "--runs 1 --max-usd 9 -y --timeout 4 --json").json()["options"][0];
        assert_eq!([&off["runs"], &off["unfinished"], &off["successes"]], [1, 1, 0]);
        assert!(child_ends(&sandbox));
    }

    #[test]
    fn an_interruption_keeps_the_saved_runs_and_leaves_no_secret_behind() {
        let sandbox = project(&["One.", "hang"]);
        let mut series = sandbox.command(&line("--runs 1 --max-usd 9 -y")).stderr(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| std::fs::read(sandbox.path("child.pid")).is_ok_and(|id| !id.is_empty())));
        Command::new("kill").args(["-INT", &series.id().to_string()]).status().unwrap();
        assert_eq!(series.wait().unwrap().code(), Some(130));
        assert!(child_ends(&sandbox));

        let last = take_calls(&sandbox).pop().unwrap();
        let config = items(&last["arguments"]).iter().skip_while(|word| *word != "--mcp-config").nth(1).unwrap();
        assert!(!std::path::Path::new(config.as_str().unwrap()).exists());
        sandbox.run("bench --from runs").expect(0, "3 runs of 2 tasks");
    }
}
