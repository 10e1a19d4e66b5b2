//! What `bench` concludes from saved runs.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, with_keys};

/// For each task, the cost of each of its runs. A negative cost is that of a run that failed its check.
type Costs<'a> = &'a [&'a [f64]];

/// A run on Haiku 4.5, whose input costs a dollar a million tokens. Without an `ending` it is unfinished.
fn stream(usd: f64, ending: Option<Value>) -> String {
    let usage = json!({ "input_tokens": (usd * 1e6).round() as u64, "output_tokens": 0 });
    let request = json!({ "type": "assistant", "message": { "id": "m", "model": "claude-haiku-4-5", "usage": usage } });
    let ending = ending.map(|keys| with_keys(&json!({ "type": "result", "subtype": "success", "usage": usage }), keys));
    std::iter::once(request).chain(ending).map(|line| format!("{line}\n")).collect()
}

fn saved(a: Costs, b: Costs) -> Sandbox {
    let sandbox = Sandbox::new();
    for (option, tasks) in [("a", a), ("b", b)] {
        for (task, costs) in tasks.iter().enumerate() {
            for (round, cost) in (1..).zip(*costs) {
                sandbox.write(format!("runs/{option}/{task}/{round}.jsonl"), stream(cost.abs(), Some(json!({}))));
                sandbox.write_json(&format!("runs/{option}/{task}/{round}.json"), &json!({ "success": *cost > 0.0 }));
            }
        }
    }
    sandbox
}

fn of(a: Costs, b: Costs) -> Value {
    saved(a, b).json("bench --from runs")
}

#[test]
fn options_are_paired_by_task_so_that_dear_tasks_hide_no_saving() {
    let result = of(&[&[1.0], &[10.0], &[100.0]], &[&[0.5], &[9.4], &[99.6]]);
    let [mean, high] =
        ["mean", "high"].map(|key| result["options"][1]["versusFirst"]["costUsd"][key].as_f64().unwrap());
    assert!((mean + 0.5).abs() < 1e-9 && (high - mean - 4.303 * 0.1 / 3_f64.sqrt()).abs() < 1e-3, "{mean} to {high}");
    assert_eq!(result["winner"], "b");
}

#[test]
fn a_cheaper_option_that_fails_more_does_not_win() {
    let result = of(&[&[2.0][..]; 3], &[&[1.0], &[1.0], &[-1.0]]);
    assert_eq!(
        json!([result["verdict"]["kind"], result["verdict"]["rival"], result["winner"]]),
        json!(["cheaper-fails-more", "b", null])
    );
    assert_eq!(of(&[&[2.0][..]; 3], &[&[-1.0][..]; 3])["winner"], "a");
}

#[test]
fn an_unfinished_run_is_a_failure_and_is_in_no_mean() {
    let sandbox = saved(&[&[2.0, 2.0][..]; 2], &[&[1.0], &[1.0, 1.0]]);
    sandbox.write("runs/b/0/2.jsonl", stream(0.1, None));
    let result = sandbox.json("bench --from runs");
    let b = &result["options"][1];
    assert_eq!(
        json!([b["runs"], b["unfinished"], b["successes"], b["costUsd"]["mean"], result["findings"][0]["code"]]),
        json!([4, 1, 3, 1.0, "unfinished-runs"])
    );
    // The unfinished run may have sent one more request, which would have read its context again.
    assert!((result["spentUsd"].as_f64().unwrap() - (11.1 + 0.01)).abs() < 1e-9);
}

#[test]
fn a_tie_asks_for_runs_where_runs_vary_and_for_tasks_where_tasks_disagree() {
    let remedy = |costs: Costs| of(&[&[2.0, 2.0][..]; 3], costs)["verdict"]["remedy"].take();
    // The gaps are -0.1, -0.3 and -0.5, whose margin of 0.497 is 1.66 times their mean: 2.74 times the sample.
    assert_eq!(remedy(&[&[1.0, 2.8], &[1.0, 2.4], &[1.0, 2.0]]), json!({ "moreRuns": 4 }));
    assert_eq!(remedy(&[&[1.9, 1.9], &[1.7, 1.7], &[1.5, 1.5]]), json!({ "moreTasks": 6 }));
    assert_eq!(remedy(&[&[2.0, 2.0][..]; 3]), "none");
}

#[test]
fn one_pair_decides_nothing_and_one_task_is_paired_by_round() {
    assert_eq!(of(&[&[2.0]], &[&[1.0]])["verdict"]["kind"], "too-few-runs");
    assert_eq!(of(&[&[2.0, 2.1, 1.9]], &[&[1.0, 1.0, 1.0]])["winner"], "b");
}

#[test]
fn an_api_error_is_no_result_and_another_early_end_is_no_success_whatever_the_subtype_says() {
    let report = |ending: Value| {
        let sandbox = Sandbox::new();
        sandbox.write("runs/a/0/1.jsonl", stream(1.0, Some(ending)));
        sandbox.run("bench --from runs --json")
    };
    let endings =
        [json!({}), json!({ "terminal_reason": "completed" }), json!({ "terminal_reason": "prompt_too_long" })];
    assert_eq!(endings.map(|ending| report(ending).json()["options"][0]["successes"].take()), [1, 1, 0]);
    for ending in [json!({ "is_error": true }), json!({ "terminal_reason": "model_error" })] {
        report(ending).expect(2, "no run here is a result");
    }
}
