//! The commands and scenarios that the docs and the help show must work.

use serde_json::json;

use crate::replay::session;
use crate::sandbox::{MOCK_SERVER, Sandbox, files_below, mock, repository};
use crate::serve::Served;

/// A project with the files that the examples speak of.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let catalog = sandbox.read("scenarios/catalogs/billing.json");
    ["tools.json", "old-tools.json", "catalogs/billing.json"].iter().for_each(|name| sandbox.write(name, &catalog));
    sandbox.write_json(".mcp.json", &json!({ "mcpServers": { "used": mock("plain") } }));
    sandbox.write_json("queries.json", &json!({ "give money back": "refund_payment" }));
    sandbox.write_json("options.json", &json!({ "servers": { "used": { "preset": "time" } } }));
    sandbox.write_json("tasks.json", &json!({ "ask": { "prompt": "What time is it?" } }));
    sandbox.write("context.txt", "System prompt: 3k tokens\nSystem tools: 12k tokens");
    sandbox.write("otel/logs.json", crate::telemetry::company(3));
    sandbox.write_transcript("0.jsonl", &session(0, "2.1.220", 1));
    sandbox
}

fn pages() -> Vec<String> {
    let others = ["README.md", "results/README.md"].map(|name| repository().join(name));
    let pages = files_below(&repository().join("docs")).into_iter().chain(others);
    pages
        .filter(|page| page.extension().is_some_and(|ending| ending == "md"))
        .map(|page| std::fs::read_to_string(page).unwrap())
        .collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Returns whether the line was a command. Examples that name a real server are only listed, and a series
/// runs a stand-in for `claude`.
fn run_example(sandbox: &Sandbox, line: &str) -> bool {
    let Some(line) = ["ctxbudget ", "cargo run --release -- "].iter().find_map(|start| line.trim().strip_prefix(start))
    else {
        return false;
    };
    let (line, comment) = line.split_once(" #").unwrap_or((line, ""));
    let line = line.split(" >").next().unwrap().replace("~/", &format!("{}/", sandbox.home().display()));
    let line = match line.split_once(' ').unwrap_or((&line, "")) {
        ("capture", rest) if rest.contains("--url") || rest.contains("-- ") => format!("capture --list {rest}"),
        (command @ ("capture" | "audit"), rest) if !rest.contains("--yes") => format!("{command} --yes {rest}"),
        ("bench", rest) if !rest.contains("--from") => format!("bench --yes --claude '{MOCK_SERVER}' {rest}"),
        ("serve", rest) => {
            Served::by(sandbox, &format!("serve {} --no-open", rest.replace("--no-open", "")));
            return true;
        }
        ("sweep", rest) => format!("sweep --sessions 20 {rest}"),
        _ => line,
    };
    let ran = sandbox.run(&line);
    assert_eq!(ran.code, i32::from(comment.contains("exits 1")), "{line}: {}", ran.stderr);
    true
}

#[test]
fn every_command_in_the_docs_runs() {
    let mut ran = 0;
    for page in pages() {
        let sandbox = project();
        ran += blocks(&page, "sh").flat_map(str::lines).filter(|line| run_example(&sandbox, line)).count();
    }
    assert!(ran > 25, "only {ran} commands were found");
}

#[test]
fn every_scenario_in_the_docs_and_the_starter_is_valid() {
    let (sandbox, pages) = (project(), pages());
    let scenarios: Vec<&str> = pages.iter().flat_map(|page| blocks(page, "jsonc")).collect();
    assert!(scenarios.len() > 1);
    for scenario in scenarios {
        sandbox.write("s.json", scenario);
        sandbox.run("compare s.json --sessions 5").expect(0, "Assumptions");
    }
    sandbox.run("init").expect(0, "scenario.json");
    sandbox.run("check scenario.json").expect(0, "Tool search is on");
}

#[test]
fn each_commands_help_has_an_example_that_runs() {
    let sandbox = project();
    let help = sandbox.run("--help").stdout;
    let listed = help.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    let commands: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(help.lines().all(|line| line.chars().count() <= 80) && help.contains("To decide on a change:"));
    assert!(commands.len() > 15);
    for command in commands {
        let help = sandbox.run(&format!("{command} --help")).stdout;
        assert!(
            help.split_once("Example").unwrap().1.lines().filter(|line| run_example(&sandbox, line)).count() > 0,
            "{command}"
        );
    }
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox.run(&format!("completions {shell}")).expect(0, "sessions-per-month");
    }
}
