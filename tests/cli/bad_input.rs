//! Files as people save them, absurd values, and outputs that cannot be written.

use std::process::Stdio;

use serde_json::json;

use crate::replay::session;
use crate::sandbox::{Ran, Sandbox, files_below, mock, synthetic};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let config = format!("{:#}", json!({ "mcpServers": { "счёт 請求": mock("plain") } }));
    let scenario = format!("{:#}", json!({ "name": "équipe 平台", "servers": { "a": { "preset": "slack" } } }));
    for (command, clean, takes_comments) in [
        ("check", scenario, true),
        ("count", sandbox.read("scenarios/catalogs/billing.json"), true),
        ("capture --list", config, true),
        ("replay", session(0, "2.1.220", 5), false),
    ] {
        let result = |bytes: &[u8]| {
            sandbox.write("my files/ä b.json", bytes);
            sandbox.json(&format!("{command} 'my files/ä b.json'"))
        };
        let mut variants = vec![
            format!("\u{FEFF}{clean}").into_bytes(),
            format!("\n\n{}\n\n", clean.replace('\n', " \r\n")).into_bytes(),
            utf16(&clean.replace('\n', "\r\n"), u16::to_le_bytes),
            utf16(&clean, u16::to_be_bytes),
        ];
        variants
            .extend(takes_comments.then(|| {
                format!("// note\n{} /* end */,}}", clean.trim_end().strip_suffix('}').unwrap()).into_bytes()
            }));
        let expected = result(clean.as_bytes());
        for (i, variant) in variants.iter().enumerate() {
            assert_eq!(result(variant), expected, "{command}, variant {i}");
        }
    }
}

#[test]
fn values_are_read_in_any_letter_case() {
    let sandbox = Sandbox::new();
    let check = |case: fn(&str) -> String| {
        let client =
            json!({ "provider": case("bedrock"), "cacheTtl": case("1h"), "version": case("v2.1.300 (claude code)") });
        let scenario = json!({ "model": case("sonnet"), "tokenizer": case("claude"), "client": client, "servers": { "a": { "preset": case("slack") } } });
        sandbox.on(&scenario, "check", "--json").json()
    };
    assert_eq!(check(str::to_uppercase), check(str::to_owned));
}

#[test]
fn a_mistake_gets_its_line_and_a_remedy() {
    let sandbox = Sandbox::new();
    for (second_line, words) in [
        (r#""servers": {"a": {"preset": "github", "allwaysLoad": true}}"#, "did you mean `alwaysLoad`?"),
        (r#""Servers": {}"#, "did you mean `servers`?"),
        (r#""servers": {"a": {"preset": "gihtub"}}"#, "did you mean `github`?"),
        (r#""servers": {"a": {"catalog": "absent.json"}}"#, "relative to the scenario file"),
        (r#""servers": {"a": {"preset": "git", "tools": []}}"#, "has preset and tools"),
        (r#""servers": {"a": {}}"#, "has no tools"),
        (r#""servers": {"a": {"tools": []}, "a": {"tools": []}}"#, "given twice"),
        (r#""servers": {} "model": "opus""#, "missing comma"),
        (r#""servers": {}, “model”: "opus""#, "straight double quotes"),
        (r#""servers": {}, "name": "C:\users""#, "write a backslash as"),
        (r#""servers": {}, "memoryTokens": "4k""#, "without quotes or a unit"),
        (r#""servers": {}, "memoryTokens": -1"#, "whole number from 0"),
        (r#""servers": {}, "memoryTokens": 1e30"#, "to 100,000,000"),
        (r#""servers": {}, "memoryTokens": 1e400"#, "the number is too large"),
        (r#""servers": {}, "workload": {"sessions": 0}"#, "whole number from 1"),
        (r#""servers": {}, "workload": {"prompts": 90000}"#, "passes the limit"),
        (r#""servers": {}, "workload": {"prompts": []}"#, "at least one value"),
        (r#""servers": {}, "prices": {"input": -3}"#, "a number from 0"),
        (r#""servers": {}, "client": {"version": "new"}"#, "such as 2.1.240"),
        (r#""servers": {}, "client": {"autoCompactWindow": 0}"#, "from 1"),
        (r#""servers": {"a": {"synthetic": {"tools": 100001, "tokensPerTool": 1}}}"#, "to 100,000"),
    ] {
        sandbox.write("s.json", format!("{{\n{second_line}}}"));
        let ran = sandbox.run("compare s.json");
        ran.expect(2, words);
        assert!(ran.stderr.contains("s.json:2:") && ran.stderr.contains("help: "), "{}", ran.stderr);
    }
}

#[test]
fn the_wrong_kind_of_file_is_named() {
    let sandbox = Sandbox::new();
    for (content, words) in [
        (&br#"{"mcpServers": {}}"#[..], "this is an MCP config"),
        (br#"{"tools": []}"#, "pass it with --add"),
        (br#"[{"name": "a"}]"#, "this is a list"),
        (br#"{"schemaVersion": 2, "servers": {}, "new": 1}"#, "reads 1 to 1"),
        (b"{\"name\": \"caf\xE9\"}", "s.json:1:14: the text is not UTF-8"),
        (b"{\0}\0", "UTF-16 without a byte-order mark"),
        (b" \n", "the file is empty"),
    ] {
        sandbox.write("s.json", content);
        sandbox.run("check s.json").expect(2, words);
    }
    sandbox.run("check scenarios").expect(2, "this is a folder");
    sandbox.run("replay scenarios/gateway.json").expect(2, "one JSON object a line");
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.json")).unwrap().set_len(129 << 20).unwrap();
    sandbox.run("count huge.json").expect(2, "limit of 128 MiB");
    sandbox.write(
        "deep.json",
        format!(r#"{{"servers": {{"a": {{"tools": {}{}}}}}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
    );
    sandbox.run("check deep.json").expect(2, "limit of 127 levels");
    sandbox
        .on(&json!({ "servers": { "a": synthetic(60_000, 1), "b": synthetic(60_000, 1) } }), "check", "")
        .expect(2, "100,000 tools");
    let agents: serde_json::Value = (0..100).map(|n| (n.to_string(), json!({}))).collect();
    sandbox
        .on(&json!({ "servers": { "a": synthetic(100_000, 1) }, "agents": agents }), "check", "")
        .expect(2, "1,000,000 tools");
    sandbox
        .on(&json!({ "servers": {}, "workload": { "script": vec![json!({ "reply": 1 }); 100_001] } }), "compare", "")
        .expect(2, "100,000 steps");
    for flags in ["--sessions 0", "--sessions -5", "--sessions 1000001", "--modes sometimes"] {
        sandbox.run(&format!("compare --add slack {flags}")).expect(2, "invalid value");
    }
}

#[test]
fn the_largest_figures_neither_wrap_nor_give_nan() {
    let sandbox = Sandbox::new();
    let most = 100_000_000;
    let sizes = [
        "promptTokens",
        "outputTokens",
        "builtinResultTokens",
        "mcpResultTokens",
        "overheadTokens",
        "summaryTokens",
        "restoredTokens",
        "searchOutputTokens",
    ];
    let mut workload: serde_json::Value = sizes.map(|key| (key.to_owned(), most)).into_iter().collect();
    (workload["sessions"], workload["callsPerRequest"], workload["promptTokens"]) = (3.into(), 100.into(), 0.into());
    for env in [
        json!({}),
        json!({ "DISABLE_COMPACT": 1, "CLAUDE_CODE_MAX_CONTEXT_TOKENS": 1 }),
        json!({ "CLAUDE_CODE_MAX_CONTEXT_TOKENS": 0, "MCP_TIMEOUT": "1e99" }),
    ] {
        let scenario = json!({ "env": env, "servers": { "a": synthetic(100, most) }, "workload": workload });
        assert_eq!(
            sandbox.on(&scenario, "check", "--mode false --json").json()["servers"][0]["upfrontTokens"],
            10_000_000_000_u64
        );
        sandbox.on(&scenario, "compare", "").expect(0, "No setting works");
        sandbox.on(&scenario, "plan", "").expect(1, "3 of 3 sessions do not finish");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    for line in ["schema", "presets", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(sandbox.command(line).stdout(Stdio::from(writer)));
        assert_eq!((ran.code, &*ran.stderr), (0, ""));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    Ran::of(Sandbox::new().command("models").stdout(full)).expect(2, "cannot write the output");
}

#[test]
fn a_users_own_file_stops_the_whole_report_unless_forced() {
    let sandbox = Sandbox::new();
    sandbox.write("out/sessions.csv", "mine");
    sandbox.run("compare scenarios/scripted.json --out out").expect(2, "--force");
    assert_eq!((files_below(&sandbox.path("out")).len(), &*sandbox.read("out/sessions.csv")), (1, "mine"));
    sandbox.run("compare scenarios/scripted.json --out out --force").expect(0, "Wrote");
    sandbox.run("compare scenarios/scripted.json --out out --model opus").expect(0, "Wrote");
    sandbox.run("init scenarios/scripted.json").expect(2, "already exists");
}

#[test]
fn a_server_name_that_is_empty_or_huge_is_refused_wherever_it_is_given() {
    let sandbox = Sandbox::new();
    let tools = json!([{ "name": "t", "inputSchema": {} }]);
    sandbox.write_json("t.json", &tools);
    for (name, cause) in [(" ".to_owned(), "empty name"), ("n".repeat(10_000), "limit of 256 characters")] {
        sandbox.write_json("named.json", &json!({ &name: tools }));
        sandbox.on(&json!({ "servers": { &name: { "preset": "git" } } }), "check", "").expect(2, cause);
        sandbox.run("count named.json").expect(2, cause);
        sandbox.write_json(".mcp.json", &json!({ "mcpServers": { &name: { "command": "run" } } }));
        for what in ["", ".mcp.json", &format!("--name '{name}' -- run")] {
            sandbox.run(&format!("capture --list {what}")).expect(2, cause);
        }
        sandbox.run(&format!("count t.json --server '{name}'")).expect(2, cause);
        sandbox.run(&format!("check --add '{name}=git'")).expect(2, cause);
    }
}

#[test]
fn a_tilde_that_the_shell_left_alone_is_the_home_folder() {
    let sandbox = Sandbox::new();
    sandbox.write_json("../t.json", &json!([{ "name": "t", "inputSchema": {} }]));
    sandbox.run("count ~/t.json").expect(0, "mcp__t__t");
    sandbox.run("compare --add=~/t.json --add=again=~/t.json --sessions 5 --out=~/report").expect(0, "Wrote");
    assert!(sandbox.home().join("report/report.html").exists() && !sandbox.path("~").exists());
}
