//! One option's figures, with what the judge found of it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::assumptions::Assumption;
use super::judge::Status;
use super::metric::{Metric, Metrics};
use super::options::OptionName;
use super::runs::{OptionInfo, Outcomes};
use super::server_change::ServerChange;
use super::timeline::Timeline;
use crate::claude_code::client::Prices;
use crate::sim::CostSource;
use crate::stats::{Estimate, Range, Stat};
use crate::units::usd_beside;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OptionResult {
    #[serde(flatten)]
    pub info: OptionInfo,
    pub status: Status,
    /// The keys of `budget` that it is over.
    pub over_budget: Vec<&'static str>,
    /// The same keys, each with the teams that pass it. Those of all teams together name none.
    #[serde(skip)]
    pub teams_by_limit: IndexMap<&'static str, Vec<String>>,
    /// The teams whose sessions fail under some assumption, unless they fail in any case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams_at_risk: Vec<String>,
    /// The assumptions under which it fails, unless it fails in any case.
    pub fails_if: Vec<Assumption>,
    /// The teams for which it does not simply work.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub status_by_team: BTreeMap<String, Status>,
    /// The first listed option that gave exactly the same sessions.
    pub same_as: Option<OptionName>,
    #[serde(rename = "handicap")]
    pub drawback: Option<Drawback>,
    /// False where so many sessions stop early that the metrics are only lower bounds.
    pub has_figures: bool,
    pub outcomes: Outcomes,
    /// The calls in a session of the reference's work that it has no tool for.
    pub calls_lost: f64,
    pub metrics: Metrics<Stat>,
    /// This option less the first, session by session. None unless both have figures.
    pub versus_first: Option<Metrics<Estimate>>,
    /// The change in a session's cost from the first option. None unless both have figures.
    pub cost_change: Option<CostChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_change: Option<ServerChange>,
    /// This option less the winner, if there is one.
    pub versus_winner: Option<Metrics<Estimate>>,
    /// The change in cost from the first option, as a share of that, over what the scenario leaves unstated.
    pub range: Option<Range>,
    #[serde(flatten)]
    pub monthly: Option<Monthly>,
    pub cost_parts_usd: Prices,
    /// The same dollars, by what they paid for.
    pub cost_by_source_usd: BTreeMap<CostSource, f64>,
    pub share_over_30_tools: f64,
    pub share_over_50_tools: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    /// What the judge compared: the cost of a session, or of a month where there are teams. None without figures.
    #[serde(skip)]
    pub score: Option<f64>,
}

/// Why an option's cost cannot be taken as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Drawback {
    /// Its requests fail unless a gateway, of which nothing is known, forwards tool references.
    RisksGateway,
    /// More than one session in twenty does not finish.
    SessionsStop,
    /// It takes away a tool that the work calls.
    LosesCalls,
    /// It changes the work itself.
    OtherWork,
}

/// A change in cost, in the two parts that add up to it.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CostChange {
    /// All that is computed: the definitions, and whatever else the option changes.
    pub carrying_usd: f64,
    /// What `callsPerSession` adds, which is the user's guess.
    pub calls_usd: f64,
}

impl CostChange {
    pub(super) fn new(total_usd: f64, calls_usd: f64) -> Self {
        Self { carrying_usd: total_usd - calls_usd, calls_usd }
    }

    pub fn total(self) -> f64 {
        self.carrying_usd + self.calls_usd
    }
}

/// What a month comes to, for a team or for all of them.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Monthly {
    /// None for a subscription, and where too many sessions stop.
    #[serde(rename = "monthlyUsd")]
    pub usd: Option<f64>,
    /// The least and the greatest bill, over what the scenario leaves unstated.
    #[serde(rename = "monthlyRangeUsd")]
    pub range_usd: Option<Range>,
    /// From the first option's bill. None unless both have one.
    #[serde(rename = "monthlyChange")]
    pub change: Option<CostChange>,
    /// Input and output. None where too many sessions stop.
    #[serde(rename = "monthlyTokens")]
    pub tokens: Option<f64>,
}

impl OptionResult {
    pub fn name(&self) -> &OptionName {
        &self.info.name
    }

    pub fn mean(&self, metric: Metric) -> f64 {
        self.metrics[&metric].mean
    }

    pub fn monthly_usd(&self) -> Option<f64> {
        self.monthly?.usd
    }

    /// The month's bill, with as few digits as keep it on its side of the budget.
    pub fn bill_in_words(&self) -> Option<String> {
        let limits = [self.info.limits_usd.team, self.info.limits_usd.all_teams];
        Some(usd_beside(self.monthly_usd()?, &Vec::from_iter(limits.into_iter().flatten())))
    }

    pub fn monthly_change(&self) -> Option<CostChange> {
        self.monthly?.change
    }

    /// Whether what it stands for, one team or all together, is over this key of `budget` as a whole.
    pub fn is_over_as_a_whole(&self, key: &str) -> bool {
        self.teams_by_limit.get(key).is_some_and(Vec::is_empty)
    }

    /// Whether it does the reference's work, without which it cannot win.
    pub fn does_the_work(&self) -> bool {
        !matches!(self.drawback, Some(Drawback::LosesCalls | Drawback::OtherWork))
    }

    /// The teams that have this status under it.
    pub fn teams_with(&self, status: Status) -> Vec<&str> {
        self.status_by_team.iter().filter(|(_, own)| **own == status).map(|(team, _)| &**team).collect()
    }
}
