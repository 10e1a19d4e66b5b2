//! What a stream is billed when its totals can hold earlier runs.

use serde_json::{Value, json};

use super::{
    FIRST, SECOND, SONNET, THIRD, Tokens, assert_usd, bench, has_finding, init, profile, reply, result, sum, totals,
    usd, with_message,
};
use crate::sandbox::{items, with_keys};

/// A third of Sonnet's prices.
const HAIKU: &str = "claude-haiku-4-5";
const LEFT_OUT: &str = "earlier-runs-missing";
const IN_DOUBT: &str = "totals-may-hold-earlier-runs";

/// A run of one request, whose totals hold `counted` too.
fn run(release: &str, own: Tokens, counted: &[Tokens]) -> Vec<Value> {
    let line = reply(&format!("{own:?}"), [own[0], own[1], 1]);
    vec![init(release), line, result(own, json!({ SONNET: totals(&[sum(counted), own]) }))]
}

fn in_session(id: &str, lines: &[Value]) -> Vec<Value> {
    lines.iter().map(|line| with_keys(line, json!({ "session_id": id }))).collect()
}

fn with_haiku(mut run: Vec<Value>, used: Tokens) -> Vec<Value> {
    run.last_mut().unwrap()["modelUsage"][HAIKU] = totals(&[used]);
    run
}

/// The bill, and the amounts that the findings say were left out and are in doubt.
#[track_caller]
fn assert_settled(files: &[&[Value]], billed: f64, left_out: f64, in_doubt: f64) {
    let profile = profile(files);
    assert_usd(&profile["costUsd"], billed);
    for (code, wanted) in [(LEFT_OUT, left_out), (IN_DOUBT, in_doubt)] {
        let finding = items(&profile["findings"]).iter().find(|finding| finding["code"] == code);
        assert_usd(finding.map_or(&json!(0), |finding| &finding["figures"]["costUsd"]), wanted);
    }
}

#[test]
fn a_resumed_sessions_runs_count_once_in_any_order_and_any_files() {
    let output_of_tools = [0, 0, 700];
    let one = run("2.1.277", FIRST, &[output_of_tools]);
    let two = run("2.1.277", SECOND, &[FIRST, output_of_tools]);
    let three = run("2.1.277", THIRD, &[FIRST, output_of_tools, SECOND, output_of_tools]);
    let joined = |runs: &[&[Value]]| runs.concat();
    for files in [
        &[&one[..], &two, &three][..],
        &[&three, &one, &two],
        &[&joined(&[&one, &two, &three])],
        &[&joined(&[&three, &two, &one])],
        &[&joined(&[&one, &three]), &two],
        &[&one, &joined(&[&one, &two]), &three, &three],
    ] {
        let profile = profile(files);
        assert_usd(&profile["costUsd"], usd(&[FIRST, SECOND, THIRD, output_of_tools, output_of_tools]));
        assert!(!has_finding(&profile, LEFT_OUT));
    }
}

#[test]
fn a_fork_leaves_out_the_run_that_it_goes_on_from() {
    let mut fork = run("2.1.300", SECOND, &[FIRST, [0, 0, 700]]);
    fork[2]["session_id"] = "fork".into();
    assert_usd(&profile(&[&fork, &run("2.1.300", FIRST, &[])])["costUsd"], usd(&[FIRST, SECOND, [0, 0, 700]]));
}

#[test]
fn earlier_releases_start_each_runs_totals_from_zero() {
    let hidden = [50_000, 90_000, 2000];
    let (one, two) = (run("2.1.276", FIRST, &[]), run("2.1.276", SECOND, &[hidden]));
    assert_usd(&profile(&[&one, &two])["costUsd"], usd(&[FIRST, SECOND, hidden]));
    let (one, two) = (run("2.1.276", FIRST, &[[0, 0, 700]]), run("2.1.276", SECOND, &[]));
    assert_usd(&profile(&[&[one, two].concat()])["costUsd"], usd(&[FIRST, SECOND, [0, 0, 700]]));
}

#[test]
fn earlier_runs_that_are_absent_are_left_out_and_named() {
    let last = run("2.1.300", THIRD, &[FIRST, SECOND]);
    for (files, billed) in [(&[&last[..]][..], &[THIRD][..]), (&[&run("2.1.300", FIRST, &[]), &last], &[FIRST, THIRD])]
    {
        let profile = profile(files);
        assert_usd(&profile["costUsd"], usd(billed));
        assert!(has_finding(&profile, LEFT_OUT));
    }

    let mut with_subagent = run("2.1.300", THIRD, &[FIRST, SECOND, [5000, 0, 1], [800, 5000, 300]]);
    with_subagent.insert(2, with_keys(&reply("inner", [5000, 0, 1]), json!({ "parent_tool_use_id": "call" })));
    assert!(has_finding(&profile(&[&with_subagent]), IN_DOUBT));
}

#[test]
fn two_result_lines_add_up_whether_their_totals_run_on_start_again_or_are_zeroed() {
    let subagent = [8000, 0, 3000];
    let mut first = run("2.1.250", FIRST, &[subagent]);
    first.insert(2, with_keys(&reply("inner", [8000, 0, 1]), json!({ "parent_tool_use_id": "call" })));
    for by_model in [totals(&[FIRST, subagent, SECOND]), totals(&[SECOND]), totals(&[])] {
        let rest = [reply("later", [2000, 40_000, 1]), result(SECOND, json!({ SONNET: by_model }))];
        let bench = bench(&[&[&first[..], &rest].concat()]);
        assert_usd(&bench["spentUsd"], usd(&[FIRST, subagent, SECOND]));
        assert_eq!(bench["options"][0]["seconds"]["mean"], 6.0);
    }
}

#[test]
fn runs_that_another_harness_resumed_count_once() {
    let (one, two) = (run("2.1.300", FIRST, &[]), run("2.1.300", SECOND, &[FIRST]));
    assert_usd(&bench(&[&two, &one])["spentUsd"], usd(&[FIRST, SECOND]));
    assert!(has_finding(&bench(&[&two]), LEFT_OUT));
}

#[test]
fn a_fork_with_requests_that_have_no_lines_leaves_out_its_parent() {
    let parent = [run("2.1.300", FIRST, &[]), run("2.1.300", SECOND, &[FIRST])].concat();
    let transcript = in_session("s", &[reply("a", FIRST), reply("b", SECOND)]);
    let (shown, last, fetched) = ([10_000, 0, 1], [1000, 10_000, 3000], [20_000, 0, 500]);
    let mut delegating = run("2.1.300", THIRD, &[FIRST, SECOND, shown, last]);
    delegating.insert(2, with_keys(&reply("inner", shown), json!({ "parent_tool_use_id": "call" })));
    let fetching = with_haiku(run("2.1.300", THIRD, &[FIRST, SECOND]), fetched);
    for (fork, more) in [(delegating, usd(&[shown, last])), (fetching, usd(&[fetched]) / 3.0)] {
        for parent in [&parent, &transcript] {
            assert_settled(&[&in_session("fork", &fork), parent], usd(&[FIRST, SECOND, THIRD]) + more, 0.0, 0.0);
        }
    }
}

#[test]
fn a_stream_leaves_out_what_its_sessions_transcript_had_before_it() {
    let (cold, hidden) = ([45_000, 0, 300], [0, 0, 700]);
    let transcript = |all: &[Tokens]| {
        in_session("s", &all.iter().map(|&tokens| reply(&format!("{tokens:?}"), tokens)).collect::<Vec<_>>())
    };
    let resumed = run("2.1.300", cold, &[FIRST, SECOND]);
    assert_settled(&[&transcript(&[FIRST, SECOND]), &resumed], usd(&[FIRST, SECOND, cold]), 0.0, 0.0);

    // The client adds each run to the transcript, which can then go on.
    let all = [FIRST, SECOND, cold, THIRD];
    let (first, resumed) = (run("2.1.300", FIRST, &[hidden]), run("2.1.300", cold, &[FIRST, hidden, SECOND]));
    assert_settled(&[&first, &resumed, &transcript(&all)], usd(&all) + usd(&[hidden]), 0.0, 0.0);
}

#[test]
fn absent_runs_are_left_out_whatever_the_run_called_and_other_models_stay_billed() {
    let fetched = [21_000, 0, 500];
    let mut last = with_haiku(run("2.1.300", THIRD, &[FIRST, SECOND]), fetched);
    last[1] = with_message(&last[1], json!({ "content": [{ "type": "tool_use", "id": "call", "name": "WebFetch" }] }));
    let of_haiku = usd(&[fetched]) / 3.0;
    assert_settled(&[&last], usd(&[THIRD]) + of_haiku, usd(&[FIRST, SECOND]), of_haiku);
}

#[test]
fn a_remainder_that_could_be_earlier_runs_or_its_own_is_billed_and_named() {
    let cold = [45_000, 0, 300];
    for rest in [[420_000, 400_000, 14_000], [500, 45_000, 30]] {
        assert_settled(&[&run("2.1.300", cold, &[rest])], usd(&[cold, rest]), 0.0, usd(&[rest]));
    }
    let of_haiku = usd(&[FIRST]) / 3.0;
    assert_settled(&[&with_haiku(run("2.1.300", cold, &[]), FIRST)], usd(&[cold]) + of_haiku, 0.0, of_haiku);
}

#[test]
fn a_remainder_that_wrote_nothing_is_no_earlier_run() {
    let fallback = [0, 40_000, 500];
    let stream = with_haiku(run("2.1.300", FIRST, &[]), fallback);
    assert_settled(&[&stream], usd(&[FIRST]) + usd(&[fallback]) / 3.0, 0.0, 0.0);
}

#[test]
fn other_sessions_in_one_file_are_billed_as_if_they_were_apart() {
    let hidden = [60_000, 100_000, 5000];
    let cut_short = in_session("x", &[init("2.1.300"), reply("cut", [7000, 0, 1])]);
    let one = in_session("y", &run("2.1.300", FIRST, &[]));
    let other = in_session("z", &run("2.1.300", SECOND, &[hidden]));
    let wanted = usd(&[[7000, 0, 1], FIRST, SECOND, hidden]);
    assert_settled(&[&one, &cut_short, &other], wanted, 0.0, usd(&[hidden]));
    assert_settled(&[&[one, cut_short, other].concat()], wanted, 0.0, usd(&[hidden]));
}
