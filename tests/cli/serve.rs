//! The server behind the live page. `tests/browser` drives the page itself.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository, with_keys};

pub struct Served {
    process: Child,
    host: String,
    /// With its token, and a slash at each end.
    root: String,
}

struct Reply {
    status: u16,
    headers: String,
    body: String,
}

impl Served {
    fn start(sandbox: &Sandbox, scenario: &Value) -> Self {
        sandbox.write_json("s.json", scenario);
        Self::by(sandbox, "serve s.json --no-open")
    }

    /// Panics unless the command prints an address.
    pub fn by(sandbox: &Sandbox, line: &str) -> Self {
        let mut command = sandbox.command(line);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = url::Url::parse(&line).unwrap();
        Self { process, host: url.authority().to_owned(), root: url.path().to_owned() }
    }

    fn send(&self, method_and_path: &str, headers: &[String], body: &[u8]) -> Reply {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let head = format!("{method_and_path} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close");
        stream.write_all(&[head.as_bytes(), b"\r\n\r\n", body].concat()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (headers, body) = text.split_once("\r\n\r\n").unwrap();
        let status = headers.split(' ').nth(1).unwrap().parse().unwrap();
        Reply { status, headers: headers.to_owned(), body: body.to_owned() }
    }

    fn own_headers(&self) -> [String; 2] {
        [format!("Host: {}", self.host), format!("Origin: http://{}", self.host)]
    }

    fn get(&self, route: &str) -> Reply {
        self.send(&format!("GET {}{route}", self.root), &self.own_headers(), b"")
    }

    fn state(&self) -> Value {
        serde_json::from_str(&self.get("state").body).unwrap()
    }

    /// The route under the present revision.
    fn now(&self, route: &str) -> String {
        format!("{}/{route}", self.state()["revision"])
    }

    fn part(&self, name: &str) -> String {
        self.state()["parts"][name].as_str().unwrap().to_owned()
    }

    fn post(&self, route: &str, body: impl AsRef<[u8]>) -> Reply {
        self.send(&format!("POST {}{}", self.root, self.now(route)), &self.own_headers(), body.as_ref())
    }

    fn download(&self, name: &str) -> Value {
        serde_json::from_str(&self.get(&self.now(name)).body).unwrap()
    }

    /// The scenario that can be downloaded after this request.
    #[track_caller]
    fn after(&self, route: &str, body: impl AsRef<[u8]>) -> Value {
        let reply = self.post(route, body);
        assert_eq!(reply.status, 200, "{}", reply.body);
        self.download("scenario.json")
    }

    #[track_caller]
    fn edit(&self, edit: Value) -> Value {
        self.after("edit", edit.to_string())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

fn small() -> Value {
    json!({ "servers": { "time": { "preset": "time" } }, "workload": { "sessions": 5 } })
}

fn add(preset: &str) -> Value {
    json!({ "kind": "addPreset", "preset": preset })
}

fn choice(kind: &str, value: &str) -> Value {
    json!({ "kind": kind, "value": value })
}

fn setting(server: &str, key: &str, value: &str) -> Value {
    json!({ "kind": "server", "server": server, "key": key, "value": value })
}

fn saved_work(sandbox: &Sandbox) -> PathBuf {
    let files = fs::read_dir(sandbox.home().join(".local/state/ctxbudget/serve")).unwrap();
    files.map(|file| file.unwrap().path()).find(|path| path.extension().unwrap() == "json").unwrap()
}

fn with_teams() -> Value {
    let teams = json!({
        "a": { "people": 2, "sessionsPerPersonMonth": 10, "actualMonthlyUsd": 100, "model": "haiku" },
        "b": { "people": 1, "sessionsPerPersonMonth": 10, "servers": { "git": { "preset": "git" } },
               "workload": { "preset": "long", "mcpShare": 0.5 } },
    });
    with_keys(&small(), json!({ "teams": teams }))
}

#[test]
fn only_the_page_itself_gets_an_answer() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &small());
    let [host, origin] = served.own_headers();
    let (page, undo) = (format!("GET {}", served.root), format!("POST {}0/undo", served.root));
    let other_token = Served::start(&sandbox, &small()).root.clone();
    for (request, headers, status) in [
        (&page, vec![host.clone()], 200),
        (&page, vec!["Host: localhost:9000".into()], 200),
        (&undo, vec![host.clone(), origin], 200),
        (&"GET /".into(), vec![host.clone()], 403),
        (&format!("GET {other_token}"), vec![host.clone()], 403),
        (&page, vec!["Host: localhost.example".into()], 403),
        (&page, vec![host.clone(), "Origin: http://other.example".into()], 403),
        (&undo, vec![host.clone(), "Origin: null".into()], 403),
        (&undo, vec![host.clone()], 403),
        (&format!("{page}0/s.json"), vec![host], 404),
    ] {
        let reply = served.send(request, &headers, b"");
        assert_eq!(reply.status, status, "{request} {headers:?}");
        assert!(reply.headers.contains("content-security-policy: default-src 'none'"));
    }
}

#[test]
fn an_edit_cannot_name_a_file_and_a_refused_one_changes_nothing() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &small());
    let (before, file) = (served.get("").body, "scenarios/catalogs/billing.json");
    for (edit, words) in [
        (add(file), "there is no preset"),
        (json!({ "kind": "addPreset", "preset": "git", "catalog": file }), "unknown field"),
        (json!({ "kind": "addUploaded", "name": "x", "entry": { "catalog": file } }), "unknown variant"),
        (json!({ "kind": "workload", "value": file }), "is not one of"),
        (add("time"), "already a server"),
        (json!({ "kind": "threshold", "value": "2.5" }), "whole number from 0 to 100"),
        (setting("time", "callsPerSession", "NaN"), "from 0 to 1,000"),
        (setting("time", "catalog", file), "is not one of"),
        (setting("time", "only", "nothing"), "matches no tool"),
        (setting("time", "via.agent", "nobody"), "no agent"),
        (setting("time", "synthetic.tools", "3"), "tokensPerTool"),
        (json!({ "kind": "addSized", "name": "x", "tools": "1.5", "tokens": "9" }), "for the tools"),
        (json!({ "kind": "people", "team": "nobody", "value": "1" }), "no team"),
        (json!({ "kind": "model", "value": "x".repeat(100_000) }), "too long"),
    ] {
        let reply = served.post("edit", edit.to_string());
        assert!(reply.status == 422 && reply.body.contains(words), "{words}: {}", reply.body);
        assert!(!reply.body.contains("--") && !reply.body.contains("edited.json"), "{}", reply.body);
    }
    assert_eq!(served.post(&format!("upload?file={file}"), "").status, 422);
    assert_eq!(served.get("").body, before);
}

#[test]
fn no_secret_of_the_scenario_its_teams_or_its_options_is_served_or_saved() {
    let secrets = json!({
        "env": { "API_KEY": "hush-1", "ANTHROPIC_BASE_URL": "https://me:hush-2@llm.example/hush-3" },
        "permissions": { "allow": ["Bash(login hush-4)"], "deny": ["Bash(login hush-5)", "Agent(Plan)"] },
    });
    let team = with_keys(&secrets, json!({ "people": 1, "sessionsPerPersonMonth": 1 }));
    let option = with_keys(&secrets, json!({ "teams": { "a": secrets } }));
    let scenario =
        with_keys(&with_keys(&small(), secrets), json!({ "teams": { "a": team }, "options": { "x": option } }));
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &scenario);
    let saved = served.edit(json!({ "kind": "model", "value": "haiku" }));
    let kept =
        json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.example" }, "permissions": { "deny": ["Agent(Plan)"] } });
    assert_eq!(saved["options"]["what if"]["teams"]["a"], kept);
    for route in ["", "1/answer", "1/scenario.json", "1/figures.json", "1/report.html"] {
        let reply = served.get(route);
        assert!(reply.status == 200 && !reply.body.contains("hush"), "{route}");
    }
    let work = saved_work(&sandbox);
    assert!(!fs::read_to_string(&work).unwrap().contains("hush"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&work.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn an_uploaded_catalog_costs_what_its_file_does() {
    let schema = json!({ "type": "object", "properties": { "z": { "default": null }, "a": { "maximum": 1e3 } } });
    let tools = json!([
        { "name": "pinned", "description": "Größe", "inputSchema": schema, "_meta": { "anthropic/alwaysLoad": true } },
        { "name": "hidden", "inputSchema": schema, "_meta": { "ui": { "visibility": ["app"] } } },
        { "name": "bare", "description": "Has no schema" },
    ]);
    let text = format!("// Saved by hand\r\n{}", json!({ "instructions": "Use with care.", "tools": tools }));
    let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new();
    sandbox.write("mine.json", &utf16);
    sandbox.write_json("saved.json", &Served::start(&sandbox, &small()).after("upload?file=mine.json", &utf16));

    let startup = |words: &str| {
        let options = sandbox.json(&format!("compare {words} --modes true,false"))["options"].take();
        [options[0]["startupTokens"].as_u64().unwrap(), options[1]["startupTokens"].as_u64().unwrap()]
    };
    assert_eq!(startup("saved.json --option 'what if'"), startup("s.json --add mine.json"));
    assert_ne!(startup("saved.json --option 'what if'"), startup("s.json"));
}

#[test]
fn a_change_that_is_taken_back_leaves_no_what_if() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &with_teams());
    let remove = |name| json!({ "kind": "removeServer", "server": name });
    for (there, back) in [
        (setting("git", "alwaysLoad", "true"), setting("git", "alwaysLoad", "")),
        (setting("git", "via", "agent"), setting("git", "via", "")),
        (setting("time", "via", "agent"), setting("time", "via", "")),
        (setting("time", "only", "get*"), setting("time", "only", " ")),
        (choice("mode", "auto"), choice("mode", "unset")),
        (add("slack"), remove("slack")),
        (remove("time"), add("time")),
    ] {
        assert!(served.edit(there)["options"]["what if"].is_object());
        assert_eq!(served.edit(back)["options"], Value::Null);
    }
}

#[test]
fn a_change_for_every_team_overrides_each_teams_own() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &with_teams());
    served.edit(json!({ "kind": "showTeam", "value": "b" }));
    served.edit(json!({ "kind": "model", "value": "opus" }));
    served.edit(json!({ "kind": "showTeam", "value": "" }));
    served.edit(json!({ "kind": "model", "value": "sonnet" }));
    let saved = served.edit(json!({ "kind": "workload", "value": "coding" }));
    assert_eq!(saved["options"]["what if"], json!({ "model": "sonnet" }));
    assert_eq!(saved["workload"], json!({ "preset": "coding", "sessions": 5 }));
    assert_eq!(saved["teams"]["b"]["workload"], Value::Null);
}

#[test]
fn a_known_bill_follows_its_teams_size_even_through_zero() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &with_teams());
    for (people, usd) in [("0", 0), ("6", 300)] {
        let saved = served.edit(json!({ "kind": "people", "team": "a", "value": people }));
        assert_eq!(saved["teams"]["a"]["actualMonthlyUsd"], usd);
    }
}

#[test]
fn a_port_in_use_is_an_error_with_a_remedy() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    Sandbox::new().run(&format!("serve --no-open --port {port}")).expect(2, "choose another with --port");
}

#[test]
fn the_scenarios_own_workload_comes_back_for_all_teams_or_for_one() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &with_teams());
    let first = served.download("scenario.json");
    served.edit(choice("workload", "coding"));
    assert_eq!(served.edit(choice("workload", "")), first);

    served.edit(choice("workload", "coding"));
    served.edit(choice("showTeam", "b"));
    assert_eq!(served.edit(choice("workload", ""))["teams"]["b"], first["teams"]["b"]);
    served.edit(choice("showTeam", "a"));
    let saved = served.edit(choice("workload", "mixed"));
    assert_eq!(saved["teams"]["a"]["workload"], json!({ "preset": null }), "it was only assumed to be mixed");
}

#[test]
fn a_list_of_sizes_is_replaced_and_not_merged() {
    let sandbox = Sandbox::new();
    let scenario = json!({ "servers": { "own": { "toolTokens": { "a": 100, "b": 200 } } } });
    let served = Served::start(&sandbox, &scenario);
    let saved = served.edit(setting("own", "toolTokens", "b 250\nc 50"));
    assert_eq!(saved["options"]["what if"]["servers"]["own"]["toolTokens"], json!({ "a": null, "b": 250, "c": 50 }));
    assert!(served.part("controls").contains("2 tools, 300 tokens"));
}

#[test]
fn any_option_of_the_file_can_be_started_from() {
    let sandbox = Sandbox::new();
    let options = json!({ "today": {}, " model=haiku ": { "model": "haiku" }, "-x": { "model": "opus" } });
    let served = Served::start(&sandbox, &with_keys(&small(), json!({ "options": options })));
    for name in ["model:haiku", "-x"] {
        served.edit(json!({ "kind": "discard" }));
        served.edit(choice("showOption", name));
        served.edit(add("git"));
        assert_eq!(served.download("figures.json")["options"][0]["name"], name);
    }
}

#[test]
fn recorded_sessions_give_the_figures_of_the_command() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/fixtures/v1");
    let scenario = json!({ "servers": {}, "workload": { "transcripts": "./tests/fixtures/v1/session.jsonl" } });
    let served = Served::start(&sandbox, &scenario);
    sandbox.write_json("s-edited.json", &served.edit(add("git")));
    assert_eq!(served.download("figures.json"), sandbox.json("compare s-edited.json"));
}

#[test]
fn work_that_was_set_aside_outlasts_new_work_until_it_is_deleted() {
    let sandbox = Sandbox::new();
    let earlier = Served::start(&sandbox, &small()).edit(add("git"));
    let changed = with_keys(&small(), json!({ "model": "haiku" }));
    let later = Served::start(&sandbox, &changed).edit(add("slack"));

    let served = Served::start(&sandbox, &changed);
    assert_eq!(served.download("scenario.json"), later);
    assert_eq!(served.after("open-set-aside", ""), earlier);
    assert_eq!(served.after("undo", ""), later);
    drop(served);

    let served = Served::start(&sandbox, &small());
    assert!(served.part("notices").contains("set aside"));
    let work = saved_work(&sandbox);
    served.after("delete-set-aside", "");
    assert!(served.part("notices").is_empty() && !work.exists());
}

#[test]
fn work_that_was_saved_in_format_1_is_restored() {
    let sandbox = Sandbox::new();
    let folder = sandbox.home().join(".local/state/ctxbudget/serve");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(repository().join("tests/fixtures/v1/page-work.json"), folder.join("presets.json")).unwrap();
    let restored = Served::by(&sandbox, "serve --no-open").download("scenario.json");
    assert_eq!(restored["options"]["what if"]["servers"]["linear"]["preset"], "linear");
}

#[test]
fn saved_work_that_cannot_be_read_is_left_alone_and_the_page_says_so() {
    let sandbox = Sandbox::new();
    Served::start(&sandbox, &small()).edit(add("git"));
    let work = saved_work(&sandbox);
    for (text, words) in [(r#"{"schemaVersion": 2, "work": 7}"#, "a later release"), ("{", "is damaged")] {
        fs::write(&work, text).unwrap();
        let served = Served::start(&sandbox, &small());
        served.edit(add("slack"));
        assert!(served.part("notices").contains(words), "{words}");
        assert_eq!(fs::read_to_string(&work).unwrap(), text);
    }
}

#[test]
fn a_second_command_on_one_file_leaves_the_work_of_the_first() {
    let sandbox = Sandbox::new();
    let first = Served::start(&sandbox, &small());
    let kept = first.edit(add("git"));
    Served::by(&sandbox, "serve ./s.json --no-open").edit(add("slack"));
    drop(first);
    assert_eq!(Served::start(&sandbox, &small()).download("scenario.json"), kept);
}

#[test]
fn stalled_connections_block_nothing_and_are_closed() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &small());
    let stall = |start: &&str| {
        let mut stream = TcpStream::connect(&served.host).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let starts = ["", "GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"];
    let stalled = Vec::from_iter(starts.iter().cycle().take(99).map(stall));
    assert_eq!(served.get("").status, 200);
    for mut stream in stalled {
        // Only so that a failure is no hang.
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}
