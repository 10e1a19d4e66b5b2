//! What a person sees, in each format.

use serde_json::json;

use crate::sandbox::{Ran, Sandbox, files_below, synthetic};

const HOSTILE: &str = "</script><b>&=cmd()";

#[test]
fn each_terminal_report_is_as_reviewed() {
    let sandbox = Sandbox::new();
    for (name, line) in [
        ("check", "check scenarios/new-server.json"),
        ("compare", "compare scenarios/scripted.json"),
        ("options", "compare scenarios/add-grafana.json --sessions 50"),
        ("teams", "compare scenarios/design-review.json --sessions 50"),
        ("count", "count scenarios/catalogs/billing.json"),
        ("plan", "plan scenarios/scripted.json --sessions-per-month 400"),
        ("diff_markdown", "diff scenarios/platform-team.json scenarios/gateway.json --sessions 50 --format markdown"),
    ] {
        insta::assert_snapshot!(name, sandbox.run(line).stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn output_fits_80_columns_and_a_pipe_gets_no_colour() {
    let sandbox = Sandbox::new();
    let name = "a-server-with-a-name-that-is-far-longer-than-any-column-could-be-made";
    let scenario =
        json!({ "servers": { name: { "preset": "notion" } }, "agents": { name: {} }, "workload": { "sessions": 20 } });
    for (command, flags) in [
        ("check", "--add slack"),
        ("compare", "--modes unset,true,false,auto,auto:1"),
        ("plan", "--all"),
        ("search", ""),
        ("sweep", "--over servers"),
    ] {
        let Ran { stdout, stderr, .. } = sandbox.on(&scenario, command, flags);
        assert!(!stdout.is_empty() && !stdout.contains('\x1b'));
        assert_eq!(stdout.lines().chain(stderr.lines()).find(|line| line.chars().count() > 80), None, "{command}");
    }
}

#[test]
fn a_table_with_many_marks_still_fits_80_columns() {
    let stdout = Sandbox::new().run("sweep scenarios/design-review.json --over prompts=1,12 --sessions 30").stdout;
    assert!(stdout.contains("prompts") && stdout.lines().all(|line| line.chars().count() <= 80), "{stdout}");
}

#[test]
fn no_color_beats_a_terminal() {
    let sandbox = Sandbox::new();
    let is_coloured = |no_color| {
        Ran::of(sandbox.command("check --add slack").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .stdout
            .contains('\x1b')
    };
    assert_eq!([is_coloured(""), is_coloured("1")], [true, false]);
}

#[test]
fn a_hostile_name_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    let tools = json!({ "tools": [{ "name": HOSTILE, "description": "x", "inputSchema": { "type": "object" } }] });
    sandbox.write_json("tools.json", &tools);
    let scenario = json!({ "name": HOSTILE, "servers": { HOSTILE: tools, "=cmd()|\u{1b}[2J": synthetic(1, 9) }, "workload": { "sessions": 5 } });
    let terminal = sandbox.on(&scenario, "compare", "--out out");
    terminal.expect(0, HOSTILE);
    assert!(!sandbox.on(&scenario, "check", "").stdout.contains('\x1b'));

    let escaped = "&lt;/script&gt;&lt;b&gt;&amp;=cmd()";
    let markdown = ["count tools.json --bare", "check s.json"]
        .map(|line| sandbox.run(&format!("{line} --format markdown")).stdout);
    for text in markdown.iter().chain(&["out/report.html", "out/startup.svg"].map(|name| sandbox.read(name))) {
        assert!(
            text.contains(escaped) && !text.contains("<b>") && !text.contains("</script><b") && !text.contains('\x1b'),
            "{text}"
        );
    }
    assert!(
        sandbox.read("out/report.html").contains(&format!("renames 1 tool ({escaped})")),
        "the tool's own name is on the page"
    );
    assert_eq!(sandbox.read("out/report.html").matches("</script").count(), 1, "only the Copy buttons have a script");
    assert!(markdown[1].contains("=cmd()\\|"));
    let sheet = sandbox.read("out/startup.csv");
    let names: Vec<String> =
        csv::Reader::from_reader(sheet.as_bytes()).records().map(|row| row.unwrap()[1].to_owned()).collect();
    assert_eq!(names, [HOSTILE, "'=cmd()|\u{FFFD}[2J"]);
}

#[test]
fn one_seed_gives_the_same_bytes_on_one_thread_and_on_many() {
    let written = |threads| {
        let sandbox = Sandbox::new();
        let ran = Ran::of(
            sandbox
                .command("compare scenarios/new-server.json --sessions 300 --json --out out")
                .env("RAYON_NUM_THREADS", threads),
        );
        (
            ran.stdout,
            files_below(&sandbox.path("out")).iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>(),
        )
    };
    let (one, many) = (written("1"), written("7"));
    assert!(one == many && one.1.len() == 15, "{} files", one.1.len());
}

#[test]
fn the_page_leads_with_the_verdict_and_makes_no_request() {
    let sandbox = Sandbox::new();
    let verdict =
        sandbox.json("compare --add github --sessions 50 --seed 7 --out out")["answer"].as_str().unwrap().to_owned();
    let page = sandbox.read("out/report.html").replace("</span>", "");
    let page = String::from_iter(page.split("<span").enumerate().map(|(place, part)| match place {
        0 => part,
        _ => part.split_once('>').unwrap().1,
    }));
    let places = [
        &verdict,
        "<dl",
        "<svg",
        "What to do",
        "<table",
        "What would change the answer",
        "Assumptions",
        "ctxbudget compare --add github --sessions 50 --seed 7",
    ]
    .map(|part| page.find(part).unwrap());
    assert!(places.is_sorted());
    assert!(
        !page.replace("http://www.w3.org/2000/svg", "").contains("http://")
            && !page.contains("https://")
            && !page.contains(" src=")
    );
    assert_eq!(sandbox.read("out/sessions.csv").lines().count(), 1 + 50 * 3);
}

#[test]
fn charts_are_drawn_for_one_point_and_for_sessions_that_never_start() {
    let sandbox = Sandbox::new();
    let tiny = json!({ "servers": {}, "workload": { "script": [{ "reply": 0 }] }, "prices": { "input": 0, "output": 0, "cacheWrite": 0, "cacheRead": 0 } });
    let huge = json!({ "servers": {}, "memoryTokens": 5_000_000, "workload": { "sessions": 2 } });
    for scenario in [tiny, huge] {
        for (command, flags) in [
            ("compare", ""),
            ("sweep", "--over tools=5"),
            ("sweep", "--over tools=5 --over threshold=1"),
            ("sweep", "--over model=opus"),
        ] {
            sandbox.on(&scenario, command, &format!("{flags} --out out")).expect(0, "Wrote");
            assert!(
                !["NaN", "inf%", "$inf"].iter().any(|word| sandbox.read("out/report.html").contains(word)),
                "{command} {flags}"
            );
        }
    }
}
