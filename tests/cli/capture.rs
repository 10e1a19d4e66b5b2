//! `capture` and `audit`, against the mock server on stdio and on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Map, Value, json};

use crate::replay::session;
use crate::sandbox::{MOCK_SERVER, Ran, Sandbox, files_below, items, mock};

const SECRET: &str = "open-sesame";

struct Web {
    process: Child,
    port: u16,
}

impl Web {
    fn start() -> Self {
        let mut process =
            Command::new(MOCK_SERVER).arg("web").env("API_TOKEN", SECRET).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
        Self { process, port }
    }

    fn entry(&self, kind: &str, path: &str) -> Value {
        json!({ "type": kind, "url": format!("http://127.0.0.1:{}{path}?key={SECRET}", self.port), "headers": { "Authorization": "Bearer ${WEB_KEY}" } })
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn configure(sandbox: &Sandbox, behaviours: &[&str], more: Value) {
    let entry = |&behaviour: &&str| {
        let mut entry = mock(behaviour);
        entry["env"] = json!({ "API_TOKEN": SECRET, "PID_FOLDER": sandbox.home() });
        (behaviour.to_owned(), entry)
    };
    let servers: Map<String, Value> =
        behaviours.iter().map(entry).chain(more.as_object().cloned().unwrap_or_default()).collect();
    sandbox.write_json(".mcp.json", &json!({ "mcpServers": servers }));
}

fn capture(sandbox: &Sandbox, flags: &str) -> Ran {
    Ran::of(sandbox.command(&format!("capture --yes --json {flags}")).env("WEB_KEY", SECRET))
}

fn started(sandbox: &Sandbox) -> Vec<String> {
    let names =
        std::fs::read_dir(sandbox.home()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter_map(|name| name.strip_suffix(".pid").map(str::to_owned)).collect()
}

/// A process that was killed may be left as a zombie, where nothing reaps orphans.
#[cfg(target_os = "linux")]
fn assert_all_end(pids: &[String]) {
    let runs =
        |pid: &String| std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    wait_until(|| !pids.iter().any(runs));
}

#[cfg(target_os = "linux")]
fn wait_until(is_so: impl Fn() -> bool) {
    let is_so = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        is_so()
    };
    assert!((0..1000).any(is_so));
}

#[test]
fn every_transport_and_protocol_gives_the_whole_list() {
    let (sandbox, web) = (Sandbox::new(), Web::start());
    let remote = json!({
        "http": web.entry("http", "/legacy"), "http-modern": web.entry("http", "/modern"), "moved": web.entry("http", "/moved"),
        "sse": web.entry("sse", "/sse"), "sse-by-fallback": web.entry("http", "/sse"),
    });
    configure(&sandbox, &["plain", "paged", "noisy", "modern", "pinging", "late", "empty-cursor"], remote);
    let ran = capture(&sandbox, "");
    let servers = ran.json()["servers"].take();
    assert!(
        ran.code == 0 && items(&servers).len() == 12 && items(&servers).iter().all(|server| server["tools"] == 5),
        "{servers:#}"
    );
    assert_eq!(servers[11]["transport"], "sse");
    assert_eq!(items(&sandbox.json("check captured/scenario.json")["tools"]).len(), 12 * 5);
    let catalog: Value = serde_json::from_str(&sandbox.read("captured/catalogs/modern.json")).unwrap();
    assert_eq!((&catalog["instructions"], &catalog["tools"][4]["x-kept"]), (&json!("Use for tests."), &json!(5)));
    assert!(sandbox.read("captured/scenario.json").contains("connectSeconds"));
}

#[test]
fn a_failure_is_named_leaks_no_secret_and_never_counts_as_zero_tools() {
    let (sandbox, web) = (Sandbox::new(), Web::start());
    let mut locked = web.entry("http", "/legacy");
    locked["headers"].take();
    let mut helped = locked.clone();
    helped["headersHelper"] = "exit 1".into();
    let more = json!({ "locked": locked, "away": web.entry("http", "/away"), "helped": helped, "absent": { "command": "no-such-program" }, "bad": 5 });
    configure(&sandbox, &["leaking", "toolless", "failing", "crashing", "looping", "flooding"], more);
    let ran = capture(&sandbox, "");
    let servers = ran.json()["servers"].take();
    assert_eq!((ran.code, &servers[0]["tools"], &servers[1]["tools"]), (2, &json!(1), &json!(0)));
    let causes = [
        "the key *** is wrong",
        "cannot sign in with ***",
        "cursor loops",
        "128 MiB",
        "needs sign-in",
        "another origin",
        "--run-headers-helper",
        "could not be started",
        "not an object",
    ];
    for (server, cause) in items(&servers)[2..].iter().zip(causes) {
        assert!(server["tools"].is_null() && server["error"].as_str().unwrap().contains(cause), "{server}");
    }
    let written: String =
        files_below(&sandbox.path("captured")).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let listed = sandbox.run("capture --list").stdout;
    assert!(![written, listed, ran.stdout, ran.stderr].concat().contains(SECRET));
    sandbox.run("check captured/scenario.json").expect(2, "could not be measured");
}

#[test]
fn an_earlier_catalog_and_the_users_edits_survive_another_capture() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "a": mock("plain") }));
    capture(&sandbox, "");
    let good = sandbox.read("captured/catalogs/a.json");
    sandbox.write("captured/scenario.json", "mine");
    configure(&sandbox, &[], json!({ "a": mock("failing") }));
    capture(&sandbox, "").expect(2, "is left alone");
    assert_eq!([sandbox.read("captured/catalogs/a.json"), sandbox.read("captured/scenario.json")], [&*good, "mine"]);
    assert!(sandbox.read("captured/scenario.captured.json").contains("an earlier catalog is in catalogs/a.json"));
}

#[test]
fn nothing_starts_without_consent_but_a_typed_command_is_consent() {
    let (sandbox, web) = (Sandbox::new(), Web::start());
    configure(&sandbox, &["plain"], json!({}));
    sandbox.run("capture").expect(2, "pass --yes");
    sandbox.run("audit").expect(2, "pass --yes");
    sandbox.run("capture --list").expect(0, "plain (stdio, from .mcp.json)");
    assert!(started(&sandbox).is_empty());
    sandbox.run(&format!("capture -- '{MOCK_SERVER}' paged")).expect(0, "Captured 1 of 1");
    sandbox
        .run(&format!("capture --url http://127.0.0.1:{}/modern -H 'Authorization: Bearer {SECRET}'", web.port))
        .expect(0, "Captured 1 of 1");
}

#[cfg(target_os = "linux")]
#[test]
fn a_hanging_server_and_its_child_are_stopped_at_the_time_limit() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &["hanging"], json!({}));
    capture(&sandbox, "--timeout 2").expect(2, "did not answer initialize in time");
    assert!(!started(&sandbox).is_empty());
    assert_all_end(&started(&sandbox));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_stops_every_child_and_writes_nothing() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &["hanging"], json!({}));
    let mut running = sandbox.command("capture --yes").spawn().unwrap();
    wait_until(|| started(&sandbox).len() == 2);
    Command::new("sh").args(["-c", &format!("kill -INT {}", running.id())]).status().unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(130));
    assert_all_end(&started(&sandbox));
    assert!(!sandbox.path("captured").exists());
}

#[test]
fn audit_names_the_deciding_file_counts_memory_advises_from_use_and_changes_nothing() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &[], json!({ "used": mock("plain"), "idle": mock("plain") }));
    sandbox.write_json(
        ".claude/settings.json",
        &json!({ "model": "claude-opus-5", "env": { "ENABLE_TOOL_SEARCH": "false" } }),
    );
    sandbox.write("CLAUDE.md", "Hello, NASA team");
    (0..8).for_each(|n| sandbox.write_transcript(&format!("{n}.jsonl"), &session(n, "2.1.220", 5)));
    let before = files_below(&sandbox.home());

    let audit = Ran::of(sandbox.command("audit --yes --json").env("ENABLE_TOOL_SEARCH", "true")).json();
    assert!(audit["decision"] == "upfront" && audit["decidedBy"].as_str().unwrap().ends_with("settings.json"));
    assert_eq!((&audit["parts"][4]["tokens"], &audit["transcripts"]), (&json!(8), &json!(8)));
    let pastes: Vec<&Value> = items(&audit["advice"]).iter().map(|advice| &advice["paste"]).collect();
    assert_eq!(
        pastes[..2],
        [
            &json!({ "env": { "ENABLE_TOOL_SEARCH": "true" } }),
            &json!({ "mcpServers": { "used": { "alwaysLoad": true } } })
        ]
    );
    assert_eq!(pastes[2]["permissions"]["deny"][0], "mcp__idle");
    assert_eq!(files_below(&sandbox.home()), before);

    sandbox.write("context.txt", "System prompt: 3k tokens\nSystem tools: 20k tokens\nMemory files: 700 tokens");
    let parts = sandbox.json("audit --yes --context context.txt")["parts"].take();
    let size = |part: usize| parts[part]["tokens"].as_u64().unwrap();
    assert_eq!([size(0), size(2) + size(3), size(4)], [3000 + 6 + 286, 20_000, 700]);
}
