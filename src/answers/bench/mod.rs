//! What did each option really cost, and did it do the tasks?

mod arm;
mod plan;
mod saved;
mod verdict;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

pub use arm::Difference;
pub use plan::{PlannedOption, SeriesPlan, ShownSettings, predict};
pub use saved::{MeasuredRun, Prediction, Saved, SavedRun};
pub use verdict::Verdict;

use crate::claude_code::transcript::Doubt;
use crate::error::{Result, error};
use crate::finding::{Finding, Findings, facts};
use crate::units::{listed, quantity, usd};
use arm::Arm;
use saved::{COST, INPUT_TOKENS, REQUESTS, SEARCHES, SECONDS, mean};

facts! {
    pub enum BenchFact {
        #[display("\"{option}\" has {}{}, which cost about {}. Each counts as a failure, and is in no mean.",
                  quantity(*runs, "unfinished run"),
                  if *timed_out > 0 { format!(" ({timed_out} ran out of time)") } else { String::new() },
                  usd(*cost_usd))]
        UnfinishedRuns { option: String, runs: usize, timed_out: usize, cost_usd: f64 },
        #[display("The limit also counts {} for {} that did not become a run.", usd(*cost_usd),
                  quantity(*attempts, "attempt"))]
        AbandonedAttempts { attempts: usize, cost_usd: f64 },
        #[display("The API ended {} early ({cause}). Such an attempt is no result, and its run is made again when the series is \
                   resumed.",
                  quantity(*attempts, "attempt"))]
        Outages { attempts: usize, cause: String },
        #[display("In {}, the permission mode was auto, in which a classifier approves calls that no rule allows.",
                  quantity(*runs, "run"))]
        AutoPermissions { runs: usize },
        #[display("In {} of \"{option}\" a call was denied, so the task may have been done another way. Allow its \
                   tools after --, as in `-- --allowedTools 'mcp__github__*'`.", quantity(*runs, "run"))]
        DeniedCalls { option: String, runs: usize },
        #[display("No check judged {}. Such a run counts as a success if it ended without an error.",
                  quantity(*runs, "run"))]
        UnjudgedRuns { runs: usize },
        #[display("Some option finished no run of {}. A difference in cost leaves out the tasks that either side \
                   lacks.", listed(tasks, 3))]
        TasksNotShared { tasks: Vec<String> },
        #[display("The runs of \"{option}\" are not all alike: they have {}.", listed(values, 4))]
        MixedRuns { option: String, values: Vec<String> },
        #[display("The limit of {} stopped the series with {} to go. The same command with a higher --max-usd resumes \
                   it.", usd(*max_usd), quantity(*runs_left, "run"))]
        SeriesStopped { runs_left: usize, max_usd: f64 },
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bench {
    /// The reference first.
    pub options: Vec<BenchOption>,
    pub tasks: Vec<String>,
    pub winner: Option<String>,
    pub verdict: Verdict,
    /// What every run and every abandoned attempt cost together.
    pub spent_usd: f64,
    pub models: Vec<String>,
    pub findings: Findings,
    #[serde(skip)]
    pub runs: Vec<SavedRun>,
}

/// The answer where the limit stopped a series before it had saved a run.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NoRuns {
    pub options: [BenchOption; 0],
    pub winner: Option<String>,
    pub spent_usd: f64,
    pub findings: Findings,
}

/// Means are of the runs that finished. Successes are of all.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BenchOption {
    pub name: String,
    pub runs: usize,
    pub unfinished: usize,
    pub successes: usize,
    pub cost_usd: Mean,
    pub requests: Mean,
    pub searches: Mean,
    /// Whether read from the cache or not, so the order of runs does not move it.
    pub input_tokens: Mean,
    pub seconds: Mean,
    /// None for the first option, and for one that finished no task that the first did.
    pub versus_first: Option<Difference>,
    pub predicted: Option<Prediction>,
    /// The predicted change in cost, as a share of the first option's.
    pub predicted_change: Option<f64>,
    pub tasks: Vec<TaskResult>,
}

/// None if no run finished.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Mean {
    pub mean: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskResult {
    pub name: String,
    pub runs: usize,
    pub successes: usize,
    pub cost_usd: Mean,
}

/// `first` names the reference. Without it, that is the first option of the series, or else the first by name.
pub fn bench(saved: Saved, first: Option<&str>) -> Result<Bench> {
    let tasks: IndexSet<&str> = saved.runs.iter().map(|run| run.task.as_str()).collect();
    let arms: Vec<Arm> =
        option_names(&saved, first)?.into_iter().map(|name| Arm::new(name, &saved.runs, &tasks)).collect();
    let result = |arm: &Arm| arm.result(&arms[0], &tasks, &saved);
    let verdict = verdict::decide(&arms);
    let models: IndexSet<&str> = saved.runs.iter().filter_map(|run| run.measured.model.as_deref()).collect();
    Ok(Bench {
        options: arms.iter().map(result).collect(),
        winner: verdict.winner().map(str::to_owned),
        verdict,
        spent_usd: saved.spent_usd(),
        models: models.into_iter().map(str::to_owned).collect(),
        findings: findings(&saved, &arms, &tasks),
        tasks: tasks.into_iter().map(str::to_owned).collect(),
        runs: saved.runs.clone(),
    })
}

fn option_names<'a>(saved: &'a Saved, first: Option<&str>) -> Result<Vec<&'a str>> {
    let with_runs: IndexSet<&str> = saved.runs.iter().map(|run| run.option.as_str()).collect();
    if let Some(cause) =
        saved.abandoned.iter().find_map(|attempt| attempt.outage.as_ref()).filter(|_| with_runs.is_empty())
    {
        return Err(error!("no run here is a result, as the API ended them: {cause}").remedy("make the runs again"));
    } else if with_runs.is_empty() {
        return Err(error!("no run is saved here").remedy("runs are the files OPTION/TASK/N.jsonl in this folder"));
    }
    let in_series = saved.predictions.keys().map(String::as_str).filter(|name| with_runs.contains(name));
    let names = in_series.chain(with_runs.iter().copied()).collect();
    // A series that stopped early may have no run of the reference yet.
    with_first(names, first.filter(|first| with_runs.contains(first) || !saved.predictions.contains_key(*first)))
}

/// The names of some options, with `first` moved to the front.
pub fn with_first<'a>(mut names: IndexSet<&'a str>, first: Option<&str>) -> Result<Vec<&'a str>> {
    if let Some(first) = first {
        let Some(position) = names.get_index_of(first) else {
            let known = crate::units::listed(&names, 10);
            return Err(error!("--first: there is no option `{first}`").suggest(
                first,
                names.iter().copied(),
                &format!("the options are {known}"),
            ));
        };
        names.move_index(position, 0);
    }
    Ok(names.into_iter().collect())
}

fn successes(runs: &[&SavedRun]) -> usize {
    runs.iter().filter(|run| run.succeeded()).count()
}

impl Bench {
    pub fn first(&self) -> &BenchOption {
        self.options.first().expect("a result has a run, and so an option")
    }
}

impl Arm<'_> {
    fn result(&self, first: &Self, tasks: &IndexSet<&str>, saved: &Saved) -> BenchOption {
        let prediction = |arm: &Self| saved.predictions.get(arm.name).copied().flatten();
        let to_compare = prediction(self).zip(prediction(first)).filter(|_| self.name != first.name);
        let mut by_task: IndexMap<&str, Vec<&SavedRun>> = tasks.iter().map(|task| (*task, Vec::new())).collect();
        for run in &self.runs {
            by_task.entry(&run.task).or_default().push(run);
        }
        let of_task = |(name, runs): (&str, Vec<&SavedRun>)| TaskResult {
            name: name.to_owned(),
            runs: runs.len(),
            successes: successes(&runs),
            cost_usd: Mean { mean: mean(&runs, COST) },
        };
        let mean_of = |figure| Mean { mean: mean(&self.runs, figure) };
        BenchOption {
            name: self.name.to_owned(),
            runs: self.runs.len(),
            unfinished: self.runs.iter().filter(|run| run.finished().is_none()).count(),
            successes: successes(&self.runs),
            cost_usd: mean_of(COST),
            requests: mean_of(REQUESTS),
            searches: mean_of(SEARCHES),
            input_tokens: mean_of(INPUT_TOKENS),
            seconds: mean_of(SECONDS),
            versus_first: if self.name == first.name { None } else { self.versus(first) },
            predicted: prediction(self),
            predicted_change: to_compare.map(|(own, first)| own.cost_usd / first.cost_usd - 1.0),
            tasks: by_task.into_iter().map(of_task).collect(),
        }
    }

    fn facts(&self) -> Vec<BenchFact> {
        let option = || self.name.to_owned();
        let mut facts = Vec::new();
        let unfinished: Vec<&&SavedRun> = self.runs.iter().filter(|run| run.finished().is_none()).collect();
        if !unfinished.is_empty() {
            facts.push(BenchFact::UnfinishedRuns {
                option: option(),
                runs: unfinished.len(),
                timed_out: unfinished.iter().filter(|run| run.timed_out).count(),
                cost_usd: unfinished.iter().map(|run| run.measured.spent_usd).sum(),
            });
        }
        let denied = self.runs.iter().filter(|run| run.measured.denied_calls > 0).count();
        if denied > 0 {
            facts.push(BenchFact::DeniedCalls { option: option(), runs: denied });
        }
        let models: IndexSet<String> = self.runs.iter().filter_map(|run| run.measured.model.clone()).collect();
        let releases: IndexSet<String> = self.runs.iter().filter_map(|run| run.measured.release.clone()).collect();
        for values in [models, releases] {
            if values.len() > 1 {
                facts.push(BenchFact::MixedRuns { option: option(), values: values.into_iter().collect() });
            }
        }
        facts
    }
}

fn findings(saved: &Saved, arms: &[Arm], tasks: &IndexSet<&str>) -> Findings {
    let mut findings = Findings::default();
    for arm in arms {
        findings.extend(arm.facts().into_iter().map(|fact| Finding::warning(arm.name, fact)));
    }
    let is_shared = |task: usize| arms.iter().all(|arm| arm.column(COST).nth(task).flatten().is_some());
    let unshared: Vec<String> =
        (0..tasks.len()).filter(|&task| !is_shared(task)).map(|task| tasks[task].to_owned()).collect();
    if tasks.len() > 1 && !unshared.is_empty() {
        findings.push(Finding::warning("tasks", BenchFact::TasksNotShared { tasks: unshared }));
    }
    let unjudged = saved.runs.iter().filter(|run| run.judged.is_none() && run.succeeded()).count();
    if unjudged > 0 {
        findings.push(Finding::warning("tasks", BenchFact::UnjudgedRuns { runs: unjudged }));
    }
    if !saved.abandoned.is_empty() {
        let cost_usd = saved.abandoned.iter().map(|attempt| attempt.spent_usd).sum();
        let fact = BenchFact::AbandonedAttempts { attempts: saved.abandoned.len(), cost_usd };
        findings.push(Finding::warning("runs", fact));
    }
    let outages = Vec::from_iter(saved.abandoned.iter().filter_map(|attempt| attempt.outage.clone()));
    if let Some(cause) = outages.last().cloned() {
        findings.push(Finding::warning("runs", BenchFact::Outages { attempts: outages.len(), cause }));
    }
    if let runs @ 1.. = saved.runs.iter().filter(|run| run.measured.had_auto_permissions).count() {
        findings.push(Finding::warning("runs", BenchFact::AutoPermissions { runs }));
    }
    let doubts = saved.runs.iter().filter_map(|run| run.measured.doubt);
    findings.extend(Doubt::facts(doubts).map(|fact| Finding::warning("runs", fact)));
    findings
}
