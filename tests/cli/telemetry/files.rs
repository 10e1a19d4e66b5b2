//! A collector's files as they come.

use std::io::Write;

use serde_json::{Value, json};

use super::export::{Session, attributes, company, sessions, text};
use super::{assert_usd, bill, finding};
use crate::sandbox::Sandbox;

fn gzipped(text: &str) -> Vec<u8> {
    let mut file = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    file.write_all(text.as_bytes()).unwrap();
    file.finish().unwrap()
}

fn profile(files: &[(&str, Vec<u8>)]) -> Value {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, bytes)| sandbox.write(format!("otel/{name}"), bytes));
    sandbox.json("profile otel --no-levers")
}

#[test]
fn files_that_are_rotated_gzipped_shuffled_repeated_and_shared_give_the_same_profile() {
    let lines: Vec<String> = sessions(4).iter().flat_map(Session::lines).collect();
    let third = |part: usize| String::from_iter(lines.iter().rev().skip(part).step_by(3).cloned());
    let record = json!({ "body": { "kvlistValue": {} }, "attributes": attributes(&json!({ "event.name": "api_request", "session.id": "s", "cost_usd": 9.5 })) });
    let service = json!({ "attributes": attributes(&json!({ "service.name": "shop" })) });
    let foreign = json!({ "resourceLogs": [{ "resource": service, "scopeLogs": [{ "logRecords": [record] }] }] });
    let files = [
        ("logs.jsonl", format!("{}\n{foreign}\n\n{}", json!({ "resourceMetrics": [] }), third(0)).into_bytes()),
        ("old/logs-2026-11-02T10-00-00.000.json.gz", [gzipped(&third(1)), gzipped(&third(0))].concat()),
        ("logs.json.1", third(2).into_bytes()),
        ("notes.txt", b"Not telemetry.".to_vec()),
    ];
    assert_eq!(profile(&files), profile(&[("logs.json", company(4).into_bytes())]));
}

#[test]
fn a_file_as_an_editor_or_jq_saves_it_gives_the_same_profile() {
    let plain = company(2);
    let indented = String::from_iter(plain.lines().map(|line| format!("{:#}\n", line.parse::<Value>().unwrap())));
    let utf16 = Vec::from_iter(format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes));
    let expected = profile(&[("logs.json", plain.clone().into_bytes())]);
    for bytes in [format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(), indented.into_bytes(), utf16] {
        assert_eq!(profile(&[("logs", bytes)]), expected);
    }
}

#[test]
fn a_line_that_was_cut_is_skipped_with_a_finding() {
    let (all, whole) = (sessions(2), company(2));
    let cut = format!("{}{whole}{}", &all[0].lines()[0][200..], &whole[..300]);
    let result = profile(&[("logs.json", cut.into_bytes())]);
    assert_usd(&result["costUsd"], bill(&all));
    assert_eq!(finding(&result, "lines-skipped")["figures"]["lines"], 2);
}

#[test]
fn another_encoding_is_refused_with_the_exporters_setting() {
    let cases: [(&[u8], &str); 4] = [
        (b"\0\0\x01\x20\x28\xb5\x2f\xfd\x04\0", "remove `compression: zstd`"),
        (b"\0\0\x01\x20\n\x9d\x02\n\x40", "set `format: json`"),
        (b"[\n  { \"resourceLogs\": [] }\n]", "jq -c"),
        (&gzipped(&company(9))[..900], "cannot read the file"),
    ];
    for (bytes, remedy) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("otel/good.json", company(1));
        sandbox.write("otel/bad.json", bytes);
        let ran = sandbox.run("profile otel");
        ran.expect(2, remedy);
        ran.expect(2, "bad.json");
    }
    let sandbox = Sandbox::new();
    sandbox.write("metrics.json", json!({ "resourceMetrics": [] }).to_string());
    sandbox.run("profile metrics.json").expect(2, "OTEL_LOGS_EXPORTER=otlp");
}

#[test]
fn other_files_among_transcripts_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("p/s.jsonl", crate::replay::session(0, "2.1.220", 1));
    let alone = sandbox.json("profile p --no-levers");
    sandbox.write("p/s/tool-results/quoted.txt", company(1));
    sandbox.write("p/backup.zip", b"PK\x03\x04");
    assert_eq!(sandbox.json("profile p --no-levers"), alone);
}

#[test]
fn a_session_that_is_in_a_transcript_too_counts_once() {
    let (sandbox, mut session) = (Sandbox::new(), Session::new("on", 0, 30_000));
    session.common["session.id"] = "same".into();
    session.prompt().reply();
    let transcript = |number| crate::replay::session(number, "2.1.220", 1);
    sandbox.write("p/other.jsonl", transcript(1));
    let other = sandbox.json("profile p")["costUsd"].as_f64().unwrap();
    sandbox.write(
        "p/same.jsonl",
        transcript(0).replace("{\"type\":\"user\"", "{\"sessionId\":\"same\",\"type\":\"user\""),
    );
    let usd = session.usd;
    sandbox.write("p/logs.json", text(&[session]));
    assert_usd(&sandbox.json("profile p")["costUsd"], usd + other);
}
