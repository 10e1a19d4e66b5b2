//! Worktrees, imports, marketplaces, and what an account syncs.

use serde_json::json;

use super::*;

fn read(disk: &Disk) -> (Vec<String>, Vec<String>) {
    disk.with_findings(|installation, client, findings| {
        installation.own_texts(client, findings).startup.into_iter().map(|own| own.text).collect()
    })
}

fn texts(disk: &Disk) -> Vec<String> {
    read(disk).0
}

fn servers(disk: &Disk) -> Vec<String> {
    described(disk.with_findings(|installation, client, findings| installation.servers(client, findings).unwrap()).0)
}

fn skill(disk: &Disk, file: &str, fields: &str) {
    disk.write(file, format!("---\ndescription: x\n{fields}\n---\nbody"));
}

#[test]
fn a_worktree_inside_its_repository_skips_what_is_checked_in_above_it() {
    let mut disk = Disk::new();
    disk.start = "project/.claude/worktrees/w";
    disk.write("project/.git/worktrees/w/HEAD", "");
    disk.write("project/.claude/worktrees/w/.git", format!("gitdir: {}", disk.shown("project/.git/worktrees/w")));
    for (file, text) in [
        ("project/.claude/worktrees/w/CLAUDE.md", "own"),
        ("project/CLAUDE.md", "copied"),
        ("project/.claude/rules/a.md", "copied rule"),
        ("project/CLAUDE.local.md", "local"),
        ("CLAUDE.md", "above"),
    ] {
        disk.write(file, text);
    }
    assert_eq!(texts(&disk), ["own", "local", "above"]);
    disk.release("2.1.68");
    assert_eq!(texts(&disk).len(), 5);
}

#[test]
fn a_projects_import_from_outside_the_start_folder_needs_approval_and_the_users_does_not() {
    let mut disk = Disk::new();
    disk.start = "project/pkg";
    disk.write("project/pkg/CLAUDE.md", "@../guide.md @../pkg/near.md");
    disk.write("project/guide.md", "guide");
    disk.write("project/pkg/near.md", "near");
    disk.write("home/.claude/CLAUDE.md", "@~/mine.md");
    disk.write("home/mine.md", "mine");
    let imported = |record: Value| {
        disk.write("home/.claude.json", json!({ "projects": { disk.shown("project"): record } }));
        let (texts, findings) = read(&disk);
        (texts[2..].join(" "), findings.join(" "))
    };
    assert_eq!(imported(json!({})), ("near mine".into(), "imports-await-approval imports".into()));
    assert_eq!(
        imported(json!({ "hasClaudeMdExternalIncludesWarningShown": true })),
        ("near mine".into(), String::new())
    );
    assert_eq!(
        imported(json!({ "hasClaudeMdExternalIncludesApproved": true })),
        ("guide near mine".into(), String::new())
    );
}

#[test]
fn punctuation_after_an_import_keeps_it_from_loading() {
    let disk = Disk::new();
    disk.write("project/CLAUDE.md", "See @a.md: it matters.");
    disk.write("project/a.md", "imported");
    assert_eq!(read(&disk), (vec!["See @a.md: it matters.".into()], vec!["import-ends-in-punctuation a.md:".into()]));
}

#[test]
fn only_the_user_and_the_organisation_choose_the_instruction_files() {
    let disk = Disk::new();
    disk.write("project/CLAUDE.md", "claude");
    disk.write("project/AGENTS.md", "agents");
    let choose = |file: &str, value: &str| {
        let options = json!({ "options": { "instructionFiles": value } });
        disk.write(file, json!({ "pluginConfigs": { "cc-plugin-agents-md@builtin": options } }));
        texts(&disk).join(" ")
    };
    assert_eq!(choose("project/.claude/settings.json", "claude-md-and-agents-md"), "claude");
    assert_eq!(choose("home/.claude/settings.json", "claude-md-and-agents-md"), "claude agents");
    assert_eq!(choose("home/.claude/settings.json", "managed-only"), "");
    fs::remove_file(disk.path("project/CLAUDE.md")).unwrap();
    assert_eq!(choose("home/.claude/settings.json", "claude-md"), "");
}

#[test]
fn the_limits_of_automatic_memory_apply_after_comments_and_front_matter_are_gone() {
    let disk = Disk::new();
    disk.write("home/.claude/settings.json", json!({ "autoMemoryDirectory": "~/notes" }));
    disk.write("home/notes/MEMORY.md", format!("---\na: b\n---\n<!--\n{}-->\nkept", "hidden\n".repeat(300)));
    assert_eq!(texts(&disk), ["kept"]);
    disk.write("home/notes/MEMORY.md", "---\nA rule, and no front matter.");
    assert_eq!(texts(&disk), ["---\nA rule, and no front matter."]);
}

#[test]
fn the_listing_names_nested_commands_and_leaves_out_what_the_model_cannot_see() {
    let disk = Disk::new();
    skill(&disk, "project/.claude/skills/scoped/SKILL.md", "paths: '**/*.rb'");
    for (name, spelling) in ["yes", "On", "1", "'true'", "no"].into_iter().enumerate() {
        skill(
            &disk,
            &format!("project/.claude/skills/s{name}/SKILL.md"),
            &format!("disable-model-invocation: {spelling}"),
        );
    }
    skill(&disk, "project/.claude/commands/db/test.md", "");
    skill(&disk, "project/.claude/commands/web/test.md", "");
    assert_eq!(texts(&disk), ["- s4: x\n- db:test: x\n- web:test: x\n"]);
}

#[test]
fn what_the_present_account_syncs_counts_unless_a_setting_of_the_users_hides_it() {
    let disk = Disk::new();
    disk.write("home/.claude.json", json!({ "oauthAccount": { "organizationUuid": "o", "accountUuid": "a" } }));
    for file in [
        "skills/synced/o_a/pdf",
        "skills/synced/o_b/other",
        "plugins/synced/o_a/kit/skills/old",
        "plugins/synced/o_a/kit~g2/skills/new",
    ] {
        skill(&disk, &format!("home/.claude/{file}/SKILL.md"), "");
    }
    disk.write("home/.claude/plugins/synced/o_a/kit~g2/.mcp.json", json!({ "db": { "command": "db" } }));
    let off = json!({ "syncClaudeAiSkills": false, "syncClaudeAiPlugins": false });
    disk.write("project/.claude/settings.json", &off);
    assert_eq!(
        (texts(&disk), servers(&disk)),
        (vec!["- kit:new: x\n- pdf: x\n".into()], vec!["plugin_kit_db=db".into()])
    );
    disk.write("project/.claude/settings.local.json", &off);
    assert_eq!((texts(&disk), servers(&disk)), (vec![], vec![]));
}

#[test]
fn a_marketplaces_entry_gives_servers_and_at_its_root_picks_the_skills() {
    let disk = Disk::new();
    disk.install_plugin(json!({}));
    for file in ["plugin/skills/a/SKILL.md", "plugin/skills/b/SKILL.md"] {
        skill(&disk, file, "");
    }
    disk.write(
        "home/.claude/plugins/known_marketplaces.json",
        json!({ "shop": { "installLocation": disk.path("shop") } }),
    );
    let listed_from = |source: &str| {
        let entry = json!({ "name": "kit", "source": source, "skills": ["./skills/a"], "mcpServers": { "db": { "command": "db" } } });
        disk.write("shop/.claude-plugin/marketplace.json", json!({ "plugins": [{ "name": "other" }, entry] }));
        texts(&disk).concat()
    };
    assert_eq!([listed_from("./"), listed_from("./kit")], ["- kit:a: x\n", "- kit:a: x\n- kit:b: x\n"]);
    assert_eq!(servers(&disk), ["plugin_kit_db=db"]);
}

#[test]
fn a_plugin_can_be_one_skill_or_lie_in_the_folder_of_skills() {
    let disk = Disk::new();
    disk.install_plugin(json!({}));
    skill(&disk, "plugin/SKILL.md", "name: only");
    let manifest = json!({ "name": "near", "mcpServers": { "db": { "command": "db" } } });
    disk.write("home/.claude/skills/near/.claude-plugin/plugin.json", manifest);
    skill(&disk, "home/.claude/skills/near/skills/inner/SKILL.md", "");
    assert_eq!(read(&disk), (vec!["- kit:only: x\n- near:inner: x\n".into()], vec![]));
    assert_eq!(servers(&disk), ["plugin_near_db=db"]);
    disk.write("project/.claude/settings.json", json!({ "enabledPlugins": { "near@skills-dir": false } }));
    assert_eq!(servers(&disk), [""; 0]);
}

#[test]
fn a_managed_server_needs_a_place_on_the_allow_list_only_if_a_variable_can_move_it() {
    let disk = Disk::new();
    let entries = json!({ "fixed": { "command": "a", "env": { "K": "${K:-k}" } }, "moved": { "command": "${B:-b}" } });
    disk.write("managed/managed-mcp.json", json!({ "mcpServers": entries }));
    disk.write("managed/managed-settings.json", json!({ "allowedMcpServers": [] }));
    assert_eq!(servers(&disk), ["fixed=a"]);
}

#[test]
fn a_plugins_agents_need_no_front_matter_and_a_malformed_file_of_another_author_only_warns() {
    let disk = Disk::new();
    disk.install_plugin(json!({}));
    disk.write("plugin/agents/audit/sec.md", "Check it.");
    skill(&disk, "plugin/agents/review/sec.md", "");
    disk.write("home/.claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json", "{bad");
    disk.write("home/.claude/skills/near/.claude-plugin/plugin.json", "{bad");
    let (texts, findings) = read(&disk);
    assert_eq!(texts, ["- kit:audit:sec\n- kit:review:sec: x\n"]);
    assert!(
        findings.len() == 2 && findings.iter().all(|finding| finding.starts_with("file-not-counted")),
        "{findings:?}"
    );
}
