//! What a gate reports, and so its exit code.

use serde::Serialize;

use crate::compare::Breach;
use crate::finding::{Findings, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GateStatus {
    Passes,
    Fails,
    /// A server is not measured.
    Unknown,
}

impl GateStatus {
    /// Each breach that the judge found is a problem among the findings.
    pub fn of(findings: &Findings, unmeasured: &[String]) -> Self {
        if !unmeasured.is_empty() {
            Self::Unknown
        } else if findings.has(Severity::Problem) {
            Self::Fails
        } else {
            Self::Passes
        }
    }
}

pub fn problems(breaches: &[Breach]) -> Findings {
    breaches.iter().map(Breach::finding).collect()
}
