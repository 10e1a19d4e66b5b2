use serde::Serialize;

use crate::answers::compare;
use crate::compare::{Depth, Metric, Question, Study};
use crate::json::Versioned;
use crate::{Finding, Mode, Result, Scenario};

/// Runs the scenario's sessions under each mode, on all cores. The result does not depend on their number.
///
/// # Errors
///
/// If there are no modes or more than 32, if the script is not valid, or if the transcripts cannot be read.
pub fn compare(scenario: &Scenario, modes: &[Mode]) -> Result<Comparison> {
    Comparison::run(scenario, &Question::of_modes(scenario, modes)?)
}

/// Runs the first option's sessions under each of the scenario's options, or under the usual modes if it has none.
///
/// ```
/// use serde_json::json;
///
/// let scenario = ctxbudget::Scenario::empty()
///     .with(&json!({ "servers": { "github": { "preset": "github" } }, "workload": { "sessions": 20 } }))?
///     .with_option("today", &json!({}))?
///     .with_option("search off", &json!({ "env": { "ENABLE_TOOL_SEARCH": "false" } }))?
///     .with_option("no GitHub", &json!({ "servers": { "github": null } }))?;
/// let comparison = ctxbudget::compare_options(&scenario)?;
/// assert_eq!(comparison.best_option().as_deref(), Some("today"));
/// assert!(comparison.option_cost_usd("search off") > comparison.option_cost_usd("today"));
/// # Ok::<(), ctxbudget::Error>(())
/// ```
///
/// # Errors
///
/// If an option's catalog, the script or the transcripts cannot be read.
pub fn compare_options(scenario: &Scenario) -> Result<Comparison> {
    Comparison::run(scenario, &Question::of(scenario, None)?)
}

/// The result of [`compare()`] or [`compare_options`].
#[derive(Debug, Clone, Serialize)]
pub struct Comparison(Versioned<compare::Compared>);

impl Comparison {
    fn run(scenario: &Scenario, question: &Question) -> Result<Self> {
        compare::compare(&Study::new(scenario, question)?, Depth::WithConfidence, &()).map(Versioned::new).map(Self)
    }

    /// The name of the cheapest of the options that work best. A mode's name is its value, such as `true`. None if
    /// every option fails.
    pub fn best_option(&self) -> Option<String> {
        self.0.ranking.winning().map(|winner| winner.name().to_string())
    }

    /// Whether the present setup is within 1% of the best option, so that there is nothing to change.
    pub fn keep_current(&self) -> bool {
        self.0.ranking.judgement.keep_current
    }

    /// Which mode or option to use, by how much it wins and what it gives up, in words.
    pub fn verdict(&self) -> &str {
        self.0.ranking.verdict.as_str()
    }

    /// The mean cost of a session under the option or the mode of this name. None if there is none, or if over 5% of
    /// its sessions stop early.
    pub fn option_cost_usd(&self, name: &str) -> Option<f64> {
        let option = self.0.ranking.options.iter().find(|option| option.name().to_string() == name)?;
        option.has_figures.then(|| option.mean(Metric::CostUsd))
    }

    /// What the answer assumes, the warnings, and the limits that an option breaks.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.findings.iter()
    }
}
