//! The figures that a comparison reports for each option.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::sim::Summary;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Metric {
    Requests,
    Searches,
    Rediscoveries,
    Compactions,
    InputTokens,
    OutputTokens,
    PeakContextTokens,
    CostUsd,
    Seconds,
}

pub type Metrics<T> = BTreeMap<Metric, T>;

impl Metric {
    pub const ALL: [Self; 9] = [
        Self::Requests,
        Self::Searches,
        Self::Rediscoveries,
        Self::Compactions,
        Self::InputTokens,
        Self::OutputTokens,
        Self::PeakContextTokens,
        Self::CostUsd,
        Self::Seconds,
    ];

    pub fn of(self, summary: &Summary) -> f64 {
        match self {
            Self::Requests => summary.requests.into(),
            Self::Searches => summary.searches.into(),
            Self::Rediscoveries => summary.rediscoveries.into(),
            Self::Compactions => summary.compactions.into(),
            Self::InputTokens => summary.input_tokens as f64,
            Self::OutputTokens => summary.output_tokens as f64,
            Self::PeakContextTokens => summary.peak_context.into(),
            Self::CostUsd => summary.usd.sum(),
            Self::Seconds => summary.seconds,
        }
    }

    pub fn each<T: Send>(figure: impl Fn(Self) -> T + Sync) -> Metrics<T> {
        Self::ALL.par_iter().map(|&metric| (metric, figure(metric))).collect()
    }
}
