//! What does this change cost?

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use super::gate::{self, Status};
use super::inputs::{self, Inputs};
use super::runs::Runs;
use super::stats::Estimate;
use crate::budget::{Budget, Layout};
use crate::client::{Decision, definitions};
use crate::error::Result;
use crate::scenario::Scenario;
use crate::scenario::format::BudgetSection;
use crate::units::{grouped, listed, number, percent};
use crate::workload::Workload;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Pair<T> {
    pub old: T,
    pub new: T,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub schema_version: u32,
    pub status: Status,
    pub decision: Pair<Decision>,
    /// The rule behind the new decision.
    pub reason: String,
    pub startup_tokens: Pair<u64>,
    /// Of all MCP tools and instructions, whether deferred or not.
    pub definition_tokens: Pair<u64>,
    pub tool_count: Pair<u64>,
    /// The mean per session. None where not every session finishes.
    pub cost_usd: Pair<Option<f64>>,
    /// None unless both sides run the same sessions to the end.
    pub cost_change_usd: Option<Estimate>,
    /// The largest change first.
    pub tools: Vec<ToolChange>,
    pub problems: Vec<String>,
    pub unmeasured: Vec<String>,
    pub warnings: Vec<String>,
    pub inputs: Inputs,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolChange {
    pub name: String,
    pub change: Change,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub delta: i64,
    /// The part of `delta` that is in the description, where both definitions are known.
    pub description_delta: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Grown,
    Shrunk,
}

impl<T> Pair<T> {
    fn map<'a, U>(&'a self, each: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { old: each(&self.old), new: each(&self.new) }
    }
}

/// Limits come from the new scenario.
pub fn diff(old: &Scenario, new: &Scenario) -> Result<Diff> {
    let budgets = Pair { old, new }.map(|scenario| Budget::new(scenario));
    let layouts = budgets.map(|budget| budget.layout(budget.client.mode));
    let workloads = Pair { old: Workload::new(old, &budgets.old)?, new: Workload::new(new, &budgets.new)? };
    let costs = Pair { old: costs(&workloads.old, &layouts.old), new: costs(&workloads.new, &layouts.new) };
    let same_sessions = workloads.map(|workload| (workload.name.clone(), workload.sessions, workload.seed));
    let paired = costs.old.as_ref().zip(costs.new.as_ref()).filter(|_| same_sessions.old == same_sessions.new);

    let startup_tokens = layouts.map(Layout::startup);
    let definition_tokens = layouts.map(|layout| layout.sums.at_startup(Decision::Upfront));
    let tools = tool_changes(&layouts);
    let mut problems = gate::problems(&layouts.new, &new.limits);
    problems.extend(growth("The definitions grow", definition_tokens, &new.limits, &tools));
    problems.extend(growth("The startup context grows", startup_tokens, &new.limits, &tools));
    let mut unmeasured = [gate::unmeasured(&budgets.old), gate::unmeasured(&budgets.new)].concat();
    unmeasured.sort();
    unmeasured.dedup();
    Ok(Diff {
        schema_version: super::SCHEMA_VERSION,
        status: Status::of(&problems, &unmeasured),
        decision: layouts.map(Layout::decision),
        reason: budgets.new.client.gate.reason(layouts.new.mode, layouts.new.counted()),
        startup_tokens,
        definition_tokens,
        tool_count: layouts.map(|layout| layout.sums.tools()),
        cost_usd: costs.map(|costs| costs.as_ref().map(|costs| Estimate::of(costs.iter().copied()).mean)),
        cost_change_usd: paired.map(|(old, new)| Estimate::of(new.iter().zip(old).map(|(new, old)| new - old))),
        tools,
        problems,
        unmeasured,
        warnings: inputs::warnings(&budgets.new, Some(&workloads.new)),
        inputs: Inputs::new(new, &budgets.new, Some(&workloads.new)),
    })
}

fn costs(workload: &Workload, layout: &Layout) -> Option<Vec<f64>> {
    let runs = Runs::simulate(workload, std::slice::from_ref(layout), &());
    (runs.outcomes(0).unfinished() == 0).then(|| runs.column(0).map(|summary| summary.usd.sum()).collect())
}

/// Both sides are sized as they would be up front, so that a change of decision moves no tool.
fn tool_changes(layouts: &Pair<Layout>) -> Vec<ToolChange> {
    let tools = layouts.map(|layout| {
        let visible = layout.budget.mcp_tools().iter().filter(|tool| !tool.denied);
        visible.map(|tool| (&*tool.name, tool)).collect::<IndexMap<_, _>>()
    });
    let description = |layout: &Layout, tool| {
        let (budget, definition) = (layout.budget, layout.budget.source(tool)?.definition()?);
        let (text, _) = definitions::cut(&definition.description, budget.client.description_limits.upfront);
        Some(i64::from(budget.counter.tool(&tool.name, text, &definition.schema).description))
    };
    let names = tools.new.keys().chain(tools.old.keys().filter(|name| !tools.new.contains_key(*name)));
    let compare = |name: &&str| {
        let Pair { old, new } = tools.map(|tools| tools.get(name).copied());
        let delta = i64::from(new.map_or(0, |tool| tool.upfront)) - i64::from(old.map_or(0, |tool| tool.upfront));
        let change = match (old, new) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            _ if delta > 0 => Change::Grown,
            _ if delta < 0 => Change::Shrunk,
            _ => return None,
        };
        let description_delta =
            old.zip(new).and_then(|(old, new)| Some(description(&layouts.new, new)? - description(&layouts.old, old)?));
        Some(ToolChange {
            name: (*name).to_owned(),
            change,
            old: old.map(|tool| tool.upfront),
            new: new.map(|tool| tool.upfront),
            delta,
            description_delta,
        })
    };
    let mut changes: Vec<ToolChange> = names.filter_map(compare).collect();
    changes.sort_by_key(|change| Reverse(change.delta.abs()));
    changes
}

fn growth(what: &str, size: Pair<u64>, limits: &BudgetSection, tools: &[ToolChange]) -> Option<String> {
    let grown = size.new.saturating_sub(size.old);
    let in_tokens =
        limits.growth_tokens.filter(|limit| grown > limit.0.into()).map(|limit| format!("{} tokens", grouped(limit.0)));
    let in_percent = limits
        .growth_percent
        .filter(|limit| grown as f64 * 100.0 > limit.0 * size.old as f64)
        .map(|limit| format!("{}%", number(limit.0)));
    let limit = in_tokens.or(in_percent)?;
    let share = if size.old > 0 { format!(" ({})", percent(grown as f64 / size.old as f64)) } else { String::new() };
    let offenders: Vec<String> = tools
        .iter()
        .filter(|tool| tool.delta > 0)
        .map(|tool| format!("{} (+{})", tool.name, grouped(tool.delta as u64)))
        .collect();
    let offenders =
        if offenders.is_empty() { String::new() } else { format!(" The most growth is in {}.", listed(&offenders, 3)) };
    Some(format!("{what} by {} tokens{share}, over the limit of {limit}.{offenders}", grouped(grown)))
}
