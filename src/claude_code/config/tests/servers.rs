use serde_json::json;

use super::*;
use crate::claude_code::config::context_report::ContextReport;

fn servers(names: &[&str], program: &str) -> Value {
    json!({ "mcpServers": names.iter().map(|&name| (name, json!({ "command": program }))).collect::<Value>() })
}

fn found_with_findings(disk: &Disk) -> (Vec<String>, Vec<String>) {
    disk.with_findings(|installation, client, findings| described(installation.servers(client, findings).unwrap()))
}

fn found(disk: &Disk) -> Vec<String> {
    found_with_findings(disk).0
}

#[test]
fn scopes_win_in_order_and_a_managed_file_excludes_all_but_provided_servers() {
    let mut disk = Disk::new();
    let mut state = servers(&["a", "b", "c", "d", "p"], "user");
    state["projects"] = json!({ disk.shown("project"): servers(&["a", "b"], "local"), "/other": servers(&["z"], "z") });
    disk.write("home/.claude.json", state);
    disk.write("project/.mcp.json", servers(&["a", "b", "c"], "project"));
    let provided = json!({ "managedMcpServers": { "p": { "type": "http", "url": "https://h.example" } } });
    disk.write("managed/managed-settings.d/10-mcp.json", provided);
    disk.flags.mcp_config = vec![disk.write("extra.json", servers(&["a"], "flag"))];
    assert_eq!(found(&disk), ["p=http", "a=flag", "b=local", "c=project", "d=user"]);
    disk.flags.strict_mcp_config = true;
    assert_eq!(found(&disk), ["p=http", "a=flag"]);
    disk.write("managed/managed-mcp.json", servers(&["m"], "managed"));
    assert_eq!(found(&disk), ["m=managed", "p=http"]);
    disk.release("2.1.258");
    assert_eq!(found(&disk), ["m=managed"]);
}

#[test]
fn a_subfolder_or_a_worktree_has_the_roots_local_servers_and_its_parents_files() {
    let mut disk = Disk::new();
    disk.write("home/.claude.json", json!({ "projects": { disk.shown("project"): servers(&["a"], "local") } }));
    disk.write("project/pkg/.mcp.json", servers(&["b"], "near"));
    disk.write(".mcp.json", servers(&["b", "c"], "far"));
    disk.start = "project/pkg";
    let (found_here, findings) = found_with_findings(&disk);
    assert_eq!(found_here, ["a=local", "b=near", "c=far"]);
    assert_eq!(findings.iter().filter(|finding| finding.starts_with("servers-from-parent-folder")).count(), 1);

    disk.write("tree/.git", format!("gitdir: {}\n", disk.shown("project/.git/worktrees/tree")));
    disk.start = "tree";
    assert_eq!(found(&disk), ["a=local", "b=far", "c=far"]);
}

#[test]
fn servers_that_claude_code_would_not_use_are_left_out() {
    let disk = Disk::new();
    let mut project = servers(&["kept", "rejected", "off", "denied"], "run");
    project["mcpServers"]["typeless"] = json!({ "url": "https://h.example" });
    project["mcpServers"]["placeholder"] = json!({ "type": "http", "url": "" });
    disk.write("project/.mcp.json", project);
    disk.write(
        "home/.claude.json",
        json!({ "projects": { disk.shown("project"): { "disabledMcpServers": ["off"] } } }),
    );
    let settings = json!({ "disabledMcpjsonServers": ["rejected"], "deniedMcpServers": [{ "serverName": "denied" }] });
    disk.write("home/.claude/settings.json", settings);
    let (found, findings) = found_with_findings(&disk);
    assert_eq!(found, ["kept=run"]);
    assert_eq!(findings.iter().filter(|finding| finding.starts_with("server-left-out")).count(), 5);
}

#[test]
fn an_allow_list_admits_by_name_only_until_it_has_a_stricter_rule_for_that_kind() {
    let mut disk = Disk::new();
    disk.set("HOST", "H.example");
    let web = |url: &str| json!({ "type": "http", "url": url });
    let all = json!({ "a": { "command": "a" }, "b": { "command": "b" }, "c": web("https://c.example"), "d": web("https://h.example/mcp") });
    disk.write("project/.mcp.json", json!({ "mcpServers": all }));
    let allow = |file: &str, rules: Value| {
        disk.write(file, json!({ "allowedMcpServers": rules }));
        found(&disk)
    };
    let (user, local) = ("home/.claude/settings.json", "project/.claude/settings.local.json");
    assert_eq!(allow(user, json!([])), [""; 0]);
    assert_eq!(allow(user, json!([{ "serverName": "a" }, { "serverName": "c" }])), ["a=a", "c=http"]);
    assert_eq!(allow(local, json!([{ "serverCommand": ["${UNSET:-b}"] }])), ["b=b", "c=http"]);
    assert_eq!(allow(local, json!([{ "serverUrl": "https://${HOST}" }])), ["a=a", "d=http"]);
    let policy = json!({ "allowManagedMcpServersOnly": true, "allowedMcpServers": [{ "serverName": "b" }] });
    disk.write("home/.claude/remote-settings.json", policy);
    assert_eq!(found(&disk), ["b=b"]);
}

#[test]
fn a_plugins_servers_get_its_prefix_and_options_and_give_way_to_the_same_endpoint() {
    let disk = Disk::new();
    let declared = json!({ "zone": { "default": "north" }, "size": { "default": 1 } });
    disk.install_plugin(json!({ "userConfig": declared, "mcpServers": ["./packed.mcpb"] }));
    let own = json!({ "command": "${CLAUDE_PLUGIN_DATA}", "args": ["${user_config.zone}", "${user_config.size}"] });
    disk.write(
        "plugin/.mcp.json",
        json!({ "own": own, "twin": { "type": "http", "url": "https://H.example:443/mcp/" } }),
    );
    disk.write(
        "project/.mcp.json",
        json!({ "mcpServers": { "a": { "type": "http", "url": "https://h.example/mcp" } } }),
    );
    disk.write(
        "project/.claude/settings.json",
        json!({ "pluginConfigs": { "kit@shop": { "options": { "size": 9 } } } }),
    );
    let data = disk.path("home").join(".claude").join("plugins").join("data").join("kit-shop");
    let (found, findings) = found_with_findings(&disk);
    assert_eq!(found, ["a=http".to_owned(), format!("plugin_kit_own={} north 9", data.display())]);
    assert!(findings.contains(&"plugin-bundle-not-read packed.mcpb".to_owned()));
}

#[test]
fn an_agents_own_servers_count_unless_only_the_flags_servers_do() {
    let mut disk = Disk::new();
    let agent =
        "---\nname: a\ndescription: Use when: asked\nmcpServers:\n  - own:\n      command: run\n\n  - shared\n---\n";
    disk.write("project/.claude/agents/a.md", agent);
    let of_agents = |disk: &Disk| {
        let (entries, _) = disk.with_findings(|installation, client, findings| {
            installation.servers_of_agents(&installation.own_texts(client, findings), findings).unwrap()
        });
        entries.into_iter().map(|entry| (entry.name, entry.agent)).collect::<Vec<_>>()
    };
    assert_eq!(of_agents(&disk), [("own".into(), Some("a".into()))]);
    disk.flags.strict_mcp_config = true;
    assert_eq!(of_agents(&disk), []);
}

#[test]
fn connectors_count_unless_any_of_their_switches_is_off() {
    let paste = "System prompt: 3k\nSystem tools: 9k\nmcp__claude_ai_A__x: 5 tokens\nmcp__claude_ai_B__x\nmcp__own__x";
    let clues = Clues::new(Some(&ContextReport::parse(Path::new("c"), paste).unwrap()), None);
    let client = crate::claude_code::client::Client::new(&Default::default());
    let sizes = |server| clues.estimate(server, "", &client).map(|estimate| estimate.tool_tokens["x"]);
    assert_eq!(["claude_ai_A", "claude_ai_B", "own"].map(sizes), [Some(5), Some(493), None]);

    let connectors =
        |disk: &Disk| disk.with_findings(|installation, _, findings| installation.connectors(&clues, findings).len()).0;
    for (settings, left) in [
        (json!({}), 2),
        (json!({ "deniedMcpServers": [{ "serverName": "claude.ai A" }] }), 1),
        (json!({ "disableClaudeAiConnectors": true }), 0),
        (json!({ "env": { "ENABLE_CLAUDEAI_MCP_SERVERS": "false" } }), 0),
    ] {
        let disk = Disk::new();
        disk.write("home/.claude/settings.json", &settings);
        assert_eq!(connectors(&disk), left, "{settings}");
    }
    let disk = Disk::new();
    disk.write("managed/managed-mcp.json", "{}");
    assert_eq!(connectors(&disk), 0);
    disk.write("managed/managed-settings.json", json!({ "allowAllClaudeAiMcps": true }));
    assert_eq!(connectors(&disk), 2);
}

#[test]
fn another_clients_keys_in_the_projects_file_are_findings() {
    let disk = Disk::new();
    for (key, counted, code) in [("servers", 0, "servers-under-wrong-key"), ("mcpServers", 1, "disabled-key-ignored")] {
        disk.write("project/.mcp.json", json!({ key: { "a": { "command": "run", "disabled": true } } }));
        let (found, findings) = found_with_findings(&disk);
        assert!(found.len() == counted && findings[0].starts_with(code), "{findings:?}");
    }
}
