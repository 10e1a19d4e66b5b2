use serde_json::json;

use super::*;

fn entries(disk: &Disk, name: &str, content: impl ToString) -> Result<Vec<ServerEntry>> {
    disk.setup().servers_in(&disk.write(name, content), &mut Findings::default())
}

#[test]
fn each_file_of_the_usual_shape_is_read() {
    let disk = Disk::new();
    let server = json!({ "my server": { "command": "run" }, "off": { "command": "run", "disabled": true } });
    disk.write("plugin/more.json", &server);
    for (name, document) in [
        ("desktop.json", json!({ "mcpServers": server, "globalShortcut": "" })),
        (".vscode/mcp.json", json!({ "inputs": [], "servers": server })),
        (".vscode/settings.json", json!({ "mcp": { "servers": server } })),
        (
            "devcontainer.json",
            json!({ "name": "box", "customizations": { "vscode": { "mcp": { "servers": server } } } }),
        ),
        ("amp.json", json!({ "amp.mcpServers": server })),
        ("flat.json", server.clone()),
        ("state.json", json!({ "tips": { "x": 1 }, "projects": { "/elsewhere": { "mcpServers": server } } })),
        ("plugin/.claude-plugin/plugin.json", json!({ "name": "kit", "mcpServers": ["./more.json"] })),
    ] {
        assert_eq!(
            described(entries(&disk, name, format!("// note\n{document}")).unwrap()),
            ["my server=run"],
            "{name}"
        );
    }
}

#[test]
fn each_other_clients_file_gives_the_same_servers() {
    let mut disk = Disk::new();
    disk.set("KEY", "s3cret");
    let url = "https://h.example/mcp";
    let headers = |variable: &str| json!({ "Authorization": format!("Bearer {variable}") });
    let codex = format!(
        "\u{FEFF}model = 'any'\r\n[mcp_servers.a]\r\ncommand = 'run'\r\nargs = ['-q']\r\nenv = {{ V = '1' }}\r\n\
         [mcp_servers.b]\r\nurl = '{url}'\r\nbearer_token_env_var = 'KEY'\r\n[mcp_servers.off]\r\ncommand = 'x'\r\nenabled = false"
    );
    let opencode = json!({ "mcp": {
        "a": { "type": "local", "command": ["run", "-q"], "environment": { "V": "1" } },
        "b": { "type": "remote", "url": url, "headers": headers("{env:KEY}"), "oauth": false },
        "off": { "enabled": false },
    }});
    let program = json!({ "command": "run", "args": ["-q"], "env": { "V": "1" } });
    let gemini = json!({ "mcp": { "excluded": ["off"] }, "mcpServers": {
        "a": program, "b": { "httpUrl": url, "headers": headers("$KEY") }, "off": program,
    }});
    let zed = json!({ "context_servers": {
        "a": { "command": { "path": "run", "args": ["-q"], "env": { "V": "1" } } },
        "b": { "url": url, "headers": headers("s3cret") },
    }});
    let copilot = json!({ "mcpServers": {
        "a": { "type": "local", "command": "run", "args": ["-q"], "env": { "V": "1" }, "tools": ["*"] },
        "b": { "type": "http", "url": url, "headers": headers("${KEY}") },
    }});
    let remote =
        format!("headers: {{Authorization: Bearer s3cret}}, type: streamable_http, uri: '{url}', url: '{url}'");
    let goose = format!("extensions:\n  a: {{type: stdio, cmd: run, args: [-q], envs: {{V: 1}}}}\n  b: {{{remote}}}");
    let of_continue = format!(
        "name: x\nmcpServers:\n- {{name: a, command: run, args: [-q], env: {{V: 1}}}}\n- {{name: b, {remote}}}"
    );

    for (name, content) in [
        ("config.TOML", codex),
        ("opencode.json", opencode.to_string()),
        ("gemini.json", gemini.to_string()),
        ("settings.json", zed.to_string()),
        ("mcp-config.json", copilot.to_string()),
        ("goose.yaml", goose),
        ("continue.yml", of_continue),
    ] {
        let entries = entries(&disk, name, content).unwrap();
        assert_eq!(described(entries.clone()), ["a=run -q", "b=http"], "{name}");
        let (Endpoint::Program(a), Endpoint::Remote(b)) = (&entries[0].endpoint, &entries[1].endpoint) else {
            panic!()
        };
        assert!(a.env.contains(&("V".into(), "1".into())) && entries[0].filter.admits("any"), "{name}");
        assert_eq!((&*b.url, &b.headers), (url, &vec![("Authorization".into(), "Bearer s3cret".into())]), "{name}");
    }
}

#[test]
fn a_filter_keeps_what_is_enabled_and_not_then_disabled() {
    let codex = "[mcp_servers.a]\ncommand = 'run'\nenabled_tools = ['x', 'y']\ndisabled_tools = ['y']";
    let filter = entries(&Disk::new(), "config.toml", codex).unwrap().remove(0).filter;
    assert_eq!(["x", "y", "z"].map(|tool| filter.admits(tool)), [true, false, false]);
}

#[test]
fn a_broken_file_gets_its_line_and_is_not_quoted() {
    for (name, content) in [("c.toml", "[mcp_servers.a]\ntoken = sesame"), ("c.yaml", "a: 1\ntoken: sesame: x")] {
        let error = entries(&Disk::new(), name, content).err().unwrap();
        assert!(error.line() == Some(2) && !error.to_string().contains("sesame"), "{error}");
    }
}
