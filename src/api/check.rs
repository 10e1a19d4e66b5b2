use serde::Serialize;

use crate::answers::GateStatus;
use crate::answers::check::{self, CheckFact};
use crate::compare::{Question, Study};
use crate::json::Versioned;
use crate::{Decision, Finding, Scenario};

/// Whether a scenario fits, whether search turns on, and why. It judges every team, under the first option.
/// The figures of the result are those of the team whose window is fullest.
///
/// ```
/// use ctxbudget::{Decision, Scenario, Severity};
///
/// let scenario = Scenario::from_json(r#"{
///     "env": { "ENABLE_TOOL_SEARCH": "false" },
///     "servers": { "github": { "preset": "github" } },
///     "budget": { "startupTokens": 30000 }
/// }"#)?;
/// let check = ctxbudget::check(&scenario);
/// assert_eq!(check.decision(), Decision::Upfront);
/// assert!(!check.passes());
/// let problem = check.findings().find(|finding| finding.severity() == Severity::Problem).unwrap();
/// assert_eq!(problem.code(), "over-startup-tokens");
/// assert_eq!(problem.figures()["limit"], 30000);
/// # Ok::<(), ctxbudget::Error>(())
/// ```
pub fn check(scenario: &Scenario) -> Check {
    let judged = |scenario: &Scenario| {
        Study::new(scenario, &Question::of_one(scenario, None)).and_then(|study| check::check(&study))
    };
    let checked = judged(scenario).unwrap_or_else(|error| {
        // The figures are then those of the setup alone, which needs no session and no further file.
        let mut alone = judged(&scenario.setup_alone()).expect("a preset's sessions run on any setup");
        alone.add_findings([Finding::problem("scenario", CheckFact::NotJudged { cause: error.to_string() })]);
        alone
    });
    Check(Versioned::new(checked))
}

/// The result of [`check()`].
#[derive(Debug, Clone, Serialize)]
pub struct Check(Versioned<check::Checked>);

impl Check {
    /// What the client does with the tools.
    pub fn decision(&self) -> Decision {
        self.0.decision
    }

    /// The rule that decided, then any setting that was ignored, in plain words.
    pub fn reasons(&self) -> &[String] {
        &self.0.reasons
    }

    /// The context before the first prompt.
    pub fn startup_tokens(&self) -> u64 {
        self.0.startup_tokens
    }

    /// The model's context window.
    pub fn window(&self) -> u64 {
        self.0.window
    }

    /// Whether every server is measured, and the session and its agents run, fit and keep to the budget.
    pub fn passes(&self) -> bool {
        self.0.status == GateStatus::Passes
    }

    /// The problems that keep it from passing, and the warnings.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.findings.iter()
    }
}
