//! The reasons for which a setup fails, or is over its budget.

use std::fmt::{Display, Formatter, Result};

use serde::Serialize;

use super::judge::Status;
use crate::finding::{Finding, facts};
use crate::units::{grouped, listed, number, percent, quantity, usd};

facts! {
    /// An `agent` is None for the session itself.
    pub enum Breach {
        FirstRequestFails { agent: Option<String> },
        TooManyDeferred { agent: Option<String>, tools: u64, limit: u64 },
        RefusedToolsLoaded { agent: Option<String>, tools: u64 },
        OverWindow { start: StartupSize },
        StartsPastCompaction { agent: Option<String>, trigger: u32 },
        UnfinishedSessions { unfinished: usize, sessions: usize },
        OverStartupTokens { start: StartupSize, limit: u32 },
        OverStartupPercent { start: StartupSize, limit: f64 },
        OverToolTokens { tools: Vec<NamedSize>, limit: u32 },
        OverDefinitionTokens { tokens: u64, limit: u32, heaviest_tools: Vec<NamedSize> },
        OverGrowth { of: GrowthOf, old: u64, new: u64, limit: GrowthLimit, grown_tools: Vec<NamedSize> },
        OverSessionUsd { usd: f64, limit: f64 },
        OverMonthlyUsd { usd: f64, limit: f64 },
    }
}

/// How large a context is before its first prompt.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartupSize {
    pub agent: Option<String>,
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
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GrowthOf {
    Definitions,
    Startup,
    StartupOfAgent(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GrowthLimit {
    Tokens(u32),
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

impl Display for Breach {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::FirstRequestFails { agent } => {
                write!(f, "{} fails at its first request: the gateway rejects tool references.", who(agent.as_deref()))
            }
            Self::TooManyDeferred { agent, tools, limit } => write!(
                f,
                "{} defers {} tools, and search holds at most {}.",
                who(agent.as_deref()),
                grouped(*tools),
                grouped(*limit)
            ),
            Self::RefusedToolsLoaded { agent, tools } => write!(
                f,
                "{} starts with {} that the API refuses, so every request fails.",
                who(agent.as_deref()),
                quantity(*tools as usize, "tool")
            ),
            Self::OverWindow { start } => {
                write_start(f, start, &format!("which does not fit its window of {}", grouped(start.window)))
            }
            Self::OverStartupTokens { start, limit } => {
                write_start(f, start, &format!("over budget.startupTokens of {}", grouped(*limit)))
            }
            Self::OverStartupPercent { start, limit } => {
                let share = percent(start.tokens as f64 / start.window as f64);
                let excess = format!("{share} of its window and over budget.startupPercent of {}", number(*limit));
                write_start(f, start, &excess)
            }
            Self::OverToolTokens { tools, limit } => write!(
                f,
                "Over budget.toolTokens of {}: {}, {}.",
                grouped(*limit),
                quantity(tools.len(), "tool"),
                listed(&with_tokens(tools, ""), 5)
            ),
            Self::OverDefinitionTokens { tokens, limit, heaviest_tools } => {
                let (tokens, limit) = (grouped(*tokens), grouped(*limit));
                write!(f, "The definitions take {tokens} tokens, over budget.definitionTokens of {limit}.")?;
                if heaviest_tools.is_empty() {
                    return Ok(());
                }
                write!(f, " The most is in {}.", listed(&with_tokens(heaviest_tools, ""), 3))
            }
            Self::StartsPastCompaction { agent, trigger } => write!(
                f,
                "{} starts past its compaction trigger of {}, so it will thrash at once.",
                who(agent.as_deref()),
                grouped(*trigger)
            ),
            Self::OverSessionUsd { usd: cost, limit } => {
                write!(f, "A session costs {} on average, over budget.sessionUsd of {}.", usd(*cost), usd(*limit))
            }
            Self::OverMonthlyUsd { usd: bill, limit } => {
                write!(f, "A month costs {}, over budget.monthlyUsd of {}.", usd(*bill), usd(*limit))
            }
            Self::OverGrowth { of, old, new, limit, grown_tools } => {
                match of {
                    GrowthOf::Definitions => f.write_str("The definitions grow")?,
                    GrowthOf::Startup => f.write_str("The startup context grows")?,
                    GrowthOf::StartupOfAgent(agent) => write!(f, "Agent {agent}'s startup context grows")?,
                }
                let grown = new.saturating_sub(*old);
                write!(f, " by {} tokens", grouped(grown))?;
                if *old > 0 {
                    write!(f, " ({})", percent(grown as f64 / *old as f64))?;
                }
                match limit {
                    GrowthLimit::Tokens(tokens) => write!(f, ", over the limit of {} tokens.", grouped(*tokens))?,
                    GrowthLimit::Percent(percent) => write!(f, ", over the limit of {}%.", number(*percent))?,
                }
                if grown_tools.is_empty() {
                    return Ok(());
                }
                write!(f, " The most growth is in {}.", listed(&with_tokens(grown_tools, "+"), 3))
            }
            Self::UnfinishedSessions { unfinished, sessions } => write!(
                f,
                "{} of {} sessions do not finish; `ctxbudget compare` shows why.",
                grouped(*unfinished as u64),
                grouped(*sessions as u64)
            ),
        }
    }
}

pub fn who(agent: Option<&str>) -> String {
    agent.map_or_else(|| "The session".into(), |name| format!("Agent {name}"))
}

fn write_start(f: &mut Formatter<'_>, start: &StartupSize, excess: &str) -> Result {
    write!(f, "{} starts at {} tokens, {excess}.", who(start.agent.as_deref()), grouped(start.tokens))?;
    match &start.heaviest_server {
        Some(server) => write!(f, " The heaviest server is {}, at {}.", server.name, grouped(server.tokens)),
        None => Ok(()),
    }
}

fn with_tokens(weights: &[NamedSize], sign: &str) -> Vec<String> {
    weights.iter().map(|weight| format!("{} ({sign}{})", weight.name, grouped(weight.tokens))).collect()
}
