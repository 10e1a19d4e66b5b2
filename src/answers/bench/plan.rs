//! What a series is about to do, and what the simulator expects of it.

use std::path::PathBuf;

use super::saved::Prediction;
use crate::compare::{Depth, Metric, Results, Study};
use crate::error::Result;

pub struct SeriesPlan {
    pub options: Vec<PlannedOption>,
    pub tasks: usize,
    pub runs_saved: usize,
    pub spent_usd: f64,
    pub max_usd: f64,
    /// The program, and the user's own arguments to it, with what may be secret masked.
    pub claude: Vec<String>,
    /// The tasks' `prepare` and `check` programs.
    pub own_programs: Vec<String>,
    pub working_folder: PathBuf,
}

pub struct PlannedOption {
    pub name: String,
    /// The runs that are left to make.
    pub runs: usize,
    pub settings: ShownSettings,
    /// The cost of those runs, going by the option's saved runs or else by the prediction.
    pub estimate_usd: Option<f64>,
}

/// What an option gives `claude`, less anything that may be secret.
pub struct ShownSettings {
    pub model: Option<String>,
    pub servers: Vec<String>,
    pub pinned: Vec<String>,
    /// A value is kept only for a variable that the simulator knows.
    pub variables: Vec<(String, Option<String>)>,
    pub deny_rules: usize,
    pub auto_compact_window: Option<u32>,
    pub cache_lifetime: Option<crate::claude_code::client::CacheTtl>,
}

impl SeriesPlan {
    pub fn runs_left(&self) -> usize {
        self.options.iter().map(|option| option.runs).sum()
    }
}

/// A prediction for each option. None where a server is not measured, or many sessions would not finish.
pub fn predict(study: Study) -> Result<Vec<Option<Prediction>>> {
    let results = Results::of(study, Depth::AnswerOnly, &())?;
    let (options, runs) = (results.study.teams[0].shown(), &results.runs[0]);
    let predict = |option: usize| {
        let is_measured = options[option].sized().unmeasured_servers().is_empty();
        (is_measured && runs.has_figures(option)).then(|| Prediction {
            cost_usd: runs.mean(option, Metric::CostUsd),
            requests: runs.mean(option, Metric::Requests),
            seconds: runs.mean(option, Metric::Seconds),
        })
    };
    Ok((0..options.len()).map(predict).collect())
}
