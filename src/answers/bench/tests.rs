use super::verdict::Remedy;
use super::*;

/// For each task, the cost of each of its runs. A negative cost is that of a run that failed its check.
fn runs(option: &str, costs: &[&[f64]]) -> Vec<SavedRun> {
    let run = |task: usize, cost: f64| SavedRun {
        option: option.to_owned(),
        task: format!("task {task}"),
        measured: MeasuredRun {
            finished: true,
            ended_well: true,
            requests: 1,
            cost_usd: cost.abs(),
            spent_usd: cost.abs(),
            ..MeasuredRun::default()
        },
        judged: Some(cost > 0.0),
        ..SavedRun::default()
    };
    costs.iter().enumerate().flat_map(|(task, costs)| costs.iter().map(move |cost| run(task, *cost))).collect()
}

fn of(options: &[Vec<SavedRun>]) -> Bench {
    bench(Saved { runs: options.concat(), ..Saved::default() }, None).unwrap()
}

#[test]
fn options_are_paired_by_task_so_that_dear_tasks_hide_no_saving() {
    let result = of(&[runs("a", &[&[1.0], &[10.0], &[100.0]]), runs("b", &[&[0.5], &[9.4], &[99.6]])]);
    let gap = result.options[1].versus_first.unwrap().cost_usd;
    assert!((gap.mean + 0.5).abs() < 1e-9 && (gap.margin() - 4.303 * 0.1 / 3_f64.sqrt()).abs() < 1e-3, "{gap:?}");
    assert_eq!(result.winner.as_deref(), Some("b"));
}

#[test]
fn a_cheaper_option_that_fails_more_does_not_win() {
    let result = of(&[runs("a", &[&[2.0], &[2.0], &[2.0]]), runs("b", &[&[1.0], &[1.0], &[-1.0]])]);
    assert!(matches!(result.verdict, Verdict::CheaperFailsMore { ref rival, .. } if rival == "b"));
    assert_eq!(result.winner, None);

    let broken = of(&[runs("a", &[&[2.0], &[2.0], &[2.0]]), runs("b", &[&[-1.0], &[-1.0], &[-1.0]])]);
    assert_eq!(broken.winner.as_deref(), Some("a"));
}

#[test]
fn an_unfinished_run_is_a_failure_and_is_in_no_mean() {
    let mut cut = runs("b", &[&[1.0, 0.1], &[1.0, 1.0]]);
    cut[1].measured = MeasuredRun { cost_usd: 0.1, spent_usd: 0.1, ..MeasuredRun::default() };
    cut[1].judged = None;
    let result = of(&[runs("a", &[&[2.0, 2.0], &[2.0, 2.0]]), cut]);
    let option = &result.options[1];
    assert_eq!((option.runs, option.unfinished, option.successes, option.cost_usd.mean), (4, 1, 3, Some(1.0)));
    assert_eq!(result.findings.iter().map(Finding::code).collect::<Vec<_>>(), ["unfinished-runs"]);
    assert!((result.spent_usd - 11.1).abs() < 1e-9);
}

#[test]
fn a_tie_asks_for_runs_where_runs_vary_and_for_tasks_where_tasks_disagree() {
    let remedy = |costs: &[&[f64]]| match of(&[runs("a", &[&[2.0, 2.0][..]; 3]), runs("b", costs)]).verdict {
        Verdict::Tie { remedy, .. } => remedy,
        other => panic!("{other:?}"),
    };
    // The gaps are -0.1, -0.3 and -0.5, whose margin of 0.497 is 1.66 times their mean: 2.74 times the sample.
    assert_eq!(remedy(&[&[1.0, 2.8], &[1.0, 2.4], &[1.0, 2.0]]), Remedy::MoreRuns(4));
    assert_eq!(remedy(&[&[1.9, 1.9], &[1.7, 1.7], &[1.5, 1.5]]), Remedy::MoreTasks(6));
    assert_eq!(remedy(&[&[2.0, 2.0], &[2.0, 2.0], &[2.0, 2.0]]), Remedy::None);
}

#[test]
fn one_pair_decides_nothing_and_one_task_is_paired_by_round() {
    assert!(matches!(of(&[runs("a", &[&[2.0]]), runs("b", &[&[1.0]])]).verdict, Verdict::TooFewRuns { .. }));
    let rounds = of(&[runs("a", &[&[2.0, 2.1, 1.9]]), runs("b", &[&[1.0, 1.0, 1.0]])]);
    assert_eq!(rounds.winner.as_deref(), Some("b"));
}

#[test]
fn an_api_error_is_no_success_whatever_the_subtype_says() {
    let ended_well = |more: &str| {
        let line = format!(r#"{{"type": "result", "subtype": "success"{more}}}"#);
        let stream =
            crate::claude_code::transcript::read("1.jsonl".as_ref(), line.as_bytes(), &Default::default()).unwrap();
        MeasuredRun::of(&stream, &Default::default()).ended_well
    };
    let endings =
        ["", r#", "terminal_reason": "completed""#, r#", "is_error": true"#, r#", "terminal_reason": "model_error""#];
    assert_eq!(endings.map(ended_well), [true, true, false, false]);
}
