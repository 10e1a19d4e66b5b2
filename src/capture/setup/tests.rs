use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::capture::Endpoint;

struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: &impl ToString) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content.to_string()).unwrap();
        path
    }

    fn project(&self) -> String {
        self.0.path().join("project").display().to_string()
    }

    fn setup(&self, variables: &[(&str, &str)]) -> Setup {
        let at = |name| self.0.path().join(name);
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let machine = Machine {
            working_folder: at("project"),
            project: at("project"),
            home: Some(at("home")),
            managed_folder: at("managed"),
            variables,
        };
        Setup::read(machine, &Flags::default()).unwrap()
    }

    /// Each as `NAME=PROGRAM`.
    fn servers(&self, flags: &Flags) -> Vec<String> {
        let describe = |entry: &Entry| match &entry.endpoint {
            Endpoint::Program(program) => format!("{}={}", entry.name, program.command[0]),
            other => format!("{}={}", entry.name, other.transport()),
        };
        self.setup(&[]).servers(flags).unwrap().iter().map(describe).collect()
    }
}

fn servers(names: &[&str], program: &str) -> Value {
    json!({ "mcpServers": names.iter().map(|&name| (name.to_owned(), json!({ "command": program }))).collect::<serde_json::Map<_, _>>() })
}

#[test]
fn the_flag_beats_local_then_project_then_user_and_a_managed_file_excludes_all() {
    let disk = Disk::new();
    let mut state = servers(&["a", "b", "c", "d"], "user");
    state["projects"] =
        json!({ disk.project(): servers(&["a", "b"], "local"), "/elsewhere": servers(&["z"], "other") });
    disk.write("home/.claude.json", &state);
    disk.write("project/.mcp.json", &servers(&["a", "b", "c"], "project"));
    let mut flags = Flags { mcp_config: vec![disk.write("extra.json", &servers(&["a"], "flag"))], ..Flags::default() };
    assert_eq!(disk.servers(&flags), ["a=flag", "b=local", "c=project", "d=user"]);
    flags.strict_mcp_config = true;
    assert_eq!(disk.servers(&flags), ["a=flag"]);
    disk.write("managed/managed-mcp.json", &servers(&["m"], "managed"));
    assert_eq!(disk.servers(&flags), ["m=managed"]);
}

#[test]
fn servers_that_claude_code_would_not_use_are_left_out() {
    let disk = Disk::new();
    let mut project = servers(&["kept", "rejected", "off", "denied", "unlisted"], "run");
    project["mcpServers"]["typeless"] = json!({ "url": "https://h.example" });
    project["mcpServers"]["web"] = json!({ "type": "http", "url": "https://h.example/mcp" });
    disk.write("project/.mcp.json", &project);
    disk.write("home/.claude.json", &json!({ "projects": { disk.project(): { "disabledMcpServers": ["off"] } } }));
    disk.write(
        "home/.claude/settings.json",
        &json!({ "disabledMcpjsonServers": ["rejected"], "deniedMcpServers": [{ "serverName": "denied" }] }),
    );
    assert_eq!(disk.servers(&Flags::default()), ["kept=run", "unlisted=run", "web=http"]);
    let allowed = json!([{ "serverName": "kept" }, { "serverName": "denied" }, { "serverUrl": "https://*.example/*" }]);
    disk.write("managed/managed-settings.json", &json!({ "allowedMcpServers": allowed }));
    assert_eq!(disk.servers(&Flags::default()), ["kept=run", "web=http"]);
}

#[test]
fn an_enabled_plugins_servers_get_its_prefix_and_give_way_to_the_same_endpoint() {
    let disk = Disk::new();
    let root = disk
        .write(
            "plugin/.mcp.json",
            &json!({ "own": { "command": "${CLAUDE_PLUGIN_ROOT}" }, "twin": { "command": "run" } }),
        )
        .with_file_name("");
    disk.write(
        "home/.claude/plugins/installed_plugins.json",
        &json!({ "plugins": { "kit@shop": [{ "installPath": root }] } }),
    );
    disk.write("home/.claude/settings.json", &json!({ "enabledPlugins": { "kit@shop": true, "off@shop": false } }));
    disk.write("project/.mcp.json", &servers(&["a"], "run"));
    assert_eq!(disk.servers(&Flags::default()), ["a=run".to_owned(), format!("plugin_kit_own={}", root.display())]);
}

#[test]
fn settings_merge_by_precedence_beat_the_shell_and_shed_their_secrets() {
    let disk = Disk::new();
    let env = json!({ "ENABLE_TOOL_SEARCH": "auto", "API_KEY": "sesame", "ANTHROPIC_BASE_URL": "https://u:sesame@gw.example/sesame" });
    disk.write(
        "home/.claude/settings.json",
        &json!({ "model": "haiku", "env": env, "permissions": { "deny": ["mcp__a", "Read(sesame)"] } }),
    );
    disk.write("project/.claude/settings.json", &json!({ "model": "sonnet", "permissions": { "deny": ["mcp__b"] } }));
    disk.write("project/.claude/settings.local.json", &json!({ "env": { "ENABLE_TOOL_SEARCH": false } }));
    let settings = disk.setup(&[("ENABLE_TOOL_SEARCH", "true"), ("MCP_TIMEOUT", "9")]).settings;
    let scenario = serde_json::to_value(settings.scenario("p")).unwrap();
    assert_eq!(
        scenario["env"],
        json!({ "ANTHROPIC_BASE_URL": "https://gw.example", "ENABLE_TOOL_SEARCH": "false", "MCP_TIMEOUT": "9" })
    );
    assert_eq!(
        (&scenario["model"], &scenario["permissions"]["deny"]),
        (&json!("sonnet"), &json!(["mcp__b", "mcp__a"]))
    );
    assert!(settings.place_of_variable("ENABLE_TOOL_SEARCH").unwrap().ends_with("settings.local.json"));
}

#[test]
fn each_clients_file_is_read() {
    let disk = Disk::new();
    let server = json!({ "my server": { "command": "run" } });
    disk.write("plugin/more.json", &server);
    for (name, document) in [
        ("desktop.json", json!({ "mcpServers": server, "globalShortcut": "" })),
        (".vscode/mcp.json", json!({ "inputs": [], "servers": server })),
        (".vscode/settings.json", json!({ "mcp": { "servers": server } })),
        ("flat.json", server.clone()),
        ("state.json", json!({ "tips": { "x": 1 }, "projects": { "/elsewhere": { "mcpServers": server } } })),
        ("plugin/.claude-plugin/plugin.json", json!({ "name": "kit", "mcpServers": ["./more.json"] })),
    ] {
        let entries = disk.setup(&[]).servers_in(&disk.write(name, &format!("// note\n{document}"))).unwrap();
        assert_eq!(entries.iter().map(|entry| &*entry.name).collect::<Vec<_>>(), ["my server"], "{name}");
    }
}

#[test]
fn memory_has_claude_md_with_its_imports_and_only_the_descriptions_of_skills() {
    let disk = Disk::new();
    disk.write("project/CLAUDE.md", &"See @notes.md, not `@skipped.md`.");
    disk.write("project/notes.md", &"Back to @CLAUDE.md");
    disk.write("project/skipped.md", &"no");
    disk.write("project/.claude/rules/scoped.md", &"---\npaths: [src]\n---\nno");
    disk.write("home/.claude/skills/pdf/SKILL.md", &"---\r\ndescription: >-\r\n  Reads\r\n  PDFs\r\n---\r\nbody");
    disk.write(
        "project/.claude/agents/r.md",
        &"---\nname: reviewer\ndescription: Use when: asked\nmodel: haiku\ntools: Read, mcp__a\n---\nbody",
    );
    let memory = memory::read(&disk.setup(&[]));
    let texts: Vec<&str> = memory.texts.iter().map(|(_, text)| &**text).collect();
    assert_eq!(texts[1..], ["Back to @CLAUDE.md", "- reviewer: Use when: asked\n", "- pdf: Reads PDFs\n"]);
    assert_eq!(
        serde_json::to_value(&memory.agents["reviewer"].section).unwrap(),
        json!({ "model": "haiku", "tools": ["Read", "mcp__a"] })
    );
    assert_eq!(memory.agents["reviewer"].prompt, "body");
    assert_eq!(memory.agents.len(), 1);
}

#[test]
fn agents_servers_and_connectors_count_unless_they_are_turned_off() {
    let disk = Disk::new();
    let agent = "---\ndescription: Use when: asked\nmcpServers:\n  - own:\n      command: run\n\n  - shared\n---\n";
    disk.write("project/.claude/agents/a.md", &agent);
    disk.write(
        "home/.claude.json",
        &json!({ "projects": { disk.project(): { "disabledMcpServers": ["claude.ai Off"] } } }),
    );
    let found = |flags: Flags| {
        let mut setup = disk.setup(&[]);
        let entries =
            setup.unlisted_servers(&flags, &memory::read(&setup), &["claude_ai_On", "claude_ai_Off"]).unwrap();
        entries.into_iter().map(|entry| (entry.name, entry.agent)).collect::<Vec<_>>()
    };
    assert_eq!(found(Flags::default()), [("own".into(), Some("a".into())), ("claude_ai_On".into(), None)]);
    assert_eq!(found(Flags { strict_mcp_config: true, ..Flags::default() }), []);
}

#[test]
fn another_clients_keys_in_the_projects_file_get_a_warning() {
    let disk = Disk::new();
    let server = json!({ "a": { "command": "run", "disabled": true } });
    for (key, counted, words) in [("servers", 0, "reads `mcpServers`"), ("mcpServers", 1, "another client's key")] {
        let (path, mut setup) = (disk.write("project/.mcp.json", &json!({ key: server })), disk.setup(&[]));
        assert_eq!(setup.servers(&Flags::default()).unwrap().len(), counted);
        assert!(setup.servers_in(&path).unwrap().is_empty());
        assert!([words, "marked disabled"].iter().all(|words| setup.warnings.concat().contains(words)));
    }
}
