//! The reasons for which a setup fails, or is over its budget.

use serde::Serialize;

use super::judge::Status;
use crate::finding::{Finding, facts};
use crate::units::{self, grouped, listed, number, percent, quantity, usd_beside};

facts! {
    /// An `agent` is None for the session itself.
    pub enum Breach {
        #[display("{} fails at its first request: the gateway rejects tool references.", who(agent.as_deref()))]
        FirstRequestFails { agent: Option<String> },
        #[display("{} defers {} tools, and search holds at most {}.", who(agent.as_deref()), grouped(*tools),
                  grouped(*limit))]
        TooManyDeferred { agent: Option<String>, tools: u64, limit: u64 },
        #[display("{} starts with {} that the API refuses, so every request fails.", who(agent.as_deref()),
                  quantity(*tools as usize, "tool"))]
        RefusedToolsLoaded { agent: Option<String>, tools: u64 },
        #[display("{start}, which does not fit its window of {}.{}", grouped(start.window), start.heaviest())]
        OverWindow { start: StartupSize },
        #[display("{} starts past the {} tokens at which it is compacted, so it will stall at once.", who(agent.as_deref()),
                  grouped(*trigger))]
        StartsPastCompaction { agent: Option<String>, trigger: u32 },
        #[display("{} of {} sessions do not finish; `ctxbudget compare` shows why.", grouped(*unfinished as u64),
                  grouped(*sessions as u64))]
        UnfinishedSessions { unfinished: usize, sessions: usize },
        #[display("{start}, over budget.startupTokens of {}.{}", grouped(*limit), start.heaviest())]
        OverStartupTokens { start: StartupSize, limit: u32 },
        #[display("{start}, {} of its window and over budget.startupPercent of {}.{}",
                  percent(start.tokens as f64 / start.window as f64), number(*limit), start.heaviest())]
        OverStartupPercent { start: StartupSize, limit: f64 },
        #[display("Over budget.toolTokens of {}: {}, {}.", grouped(*limit), quantity(tools.len(), "tool"),
                  listed(with_tokens(tools, ""), 5))]
        OverToolTokens { tools: Vec<NamedSize>, limit: u32 },
        #[display("The definitions take {} tokens, over budget.definitionTokens of {}.{}", grouped(*tokens),
                  grouped(*limit), the_most("most", heaviest_tools, ""))]
        OverDefinitionTokens { tokens: u64, limit: u32, heaviest_tools: Vec<NamedSize> },
        #[display("{of} by {}, over the limit of {limit}.{}", growth(*old, *new),
                  the_most("most growth", grown_tools, "+"))]
        OverGrowth { of: GrowthOf, old: u64, new: u64, limit: GrowthLimit, grown_tools: Vec<NamedSize> },
        #[display("A session costs {} on average, over budget.sessionUsd of {}.", units::usd(*usd), units::usd(*limit))]
        OverSessionUsd { usd: f64, limit: f64 },
        #[display("A month costs about {}, over budget.monthlyUsd of {}.", usd_beside(*usd, &[*limit]), units::usd(*limit))]
        OverMonthlyUsd { usd: f64, limit: f64 },
    }
}

/// How large a context is before its first prompt.
#[derive(Debug, Clone, PartialEq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
#[display("{} starts at {} tokens",
          model.as_ref().map_or_else(|| who(agent.as_deref()), |model| format!("A group of fitted sessions on {model}")),
          grouped(*tokens))]
pub struct StartupSize {
    pub agent: Option<String>,
    /// Set for a group of a fitted workload other than the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub tokens: u64,
    pub window: u64,
    pub heaviest_server: Option<NamedSize>,
}

/// A tool or a server, and its tokens.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NamedSize {
    pub name: String,
    pub tokens: u64,
}

/// What a limit on growth is applied to.
#[derive(Debug, Clone, PartialEq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
pub enum GrowthOf {
    #[display("The definitions grow")]
    Definitions,
    #[display("The startup context grows")]
    Startup,
    #[display("Agent {_0}'s startup context grows")]
    StartupOfAgent(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
pub enum GrowthLimit {
    #[display("{} tokens", grouped(*_0))]
    Tokens(u32),
    #[display("{}%", number(*_0))]
    Percent(f64),
}

impl Breach {
    /// The limit that is passed. None if the setup cannot run at all.
    pub fn budget_key(&self) -> Option<&'static str> {
        Some(match self {
            Self::OverStartupTokens { .. } => "budget.startupTokens",
            Self::OverStartupPercent { .. } => "budget.startupPercent",
            Self::OverToolTokens { .. } => "budget.toolTokens",
            Self::OverDefinitionTokens { .. } => "budget.definitionTokens",
            Self::OverGrowth { limit: GrowthLimit::Tokens(_), .. } => "budget.growthTokens",
            Self::OverGrowth { limit: GrowthLimit::Percent(_), .. } => "budget.growthPercent",
            Self::OverSessionUsd { .. } => "budget.sessionUsd",
            Self::OverMonthlyUsd { .. } => "budget.monthlyUsd",
            _ => return None,
        })
    }

    /// The status of an option that has these breaches.
    pub fn status_of(breaches: &[Self], risks_gateway: bool) -> Status {
        let statuses = breaches
            .iter()
            .map(|breach| if breach.budget_key().is_some() { Status::OverBudget } else { Status::Fails });
        statuses.max().unwrap_or(if risks_gateway { Status::MayFail } else { Status::Works })
    }

    pub fn finding(&self) -> Finding {
        let subject = match self {
            Self::FirstRequestFails { agent }
            | Self::TooManyDeferred { agent, .. }
            | Self::RefusedToolsLoaded { agent, .. }
            | Self::StartsPastCompaction { agent, .. }
            | Self::OverWindow { start: StartupSize { agent, .. } }
            | Self::OverStartupTokens { start: StartupSize { agent, .. }, .. }
            | Self::OverStartupPercent { start: StartupSize { agent, .. }, .. } => {
                agent.as_deref().unwrap_or("session")
            }
            _ => self.budget_key().unwrap_or("workload"),
        };
        Finding::problem(subject, self.clone())
    }
}

pub fn who(agent: Option<&str>) -> String {
    agent.map_or_else(|| "The session".into(), |name| format!("Agent {name}"))
}

impl StartupSize {
    fn heaviest(&self) -> String {
        let sentence =
            |server: &NamedSize| format!(" The heaviest server is {}, at {}.", server.name, grouped(server.tokens));
        self.heaviest_server.as_ref().map(sentence).unwrap_or_default()
    }
}

fn growth(old: u64, new: u64) -> String {
    let grown = new.saturating_sub(old);
    let share = if old > 0 { format!(" ({})", percent(grown as f64 / old as f64)) } else { String::new() };
    format!("{} tokens{share}", grouped(grown))
}

fn the_most(what: &str, tools: &[NamedSize], sign: &str) -> String {
    if tools.is_empty() { String::new() } else { format!(" The {what} is in {}.", listed(with_tokens(tools, sign), 3)) }
}

fn with_tokens(weights: &[NamedSize], sign: &str) -> Vec<String> {
    weights.iter().map(|weight| format!("{} ({sign}{})", weight.name, grouped(weight.tokens))).collect()
}
