//! The limits that a setup is held to: those of the client, and those of the scenario's `budget`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::breach::{Breach, GrowthLimit, GrowthOf, NamedSize, StartupSize};
use crate::client::Decision;
use crate::client::search::MAX_DEFERRED_TOOLS;
use crate::loadout::{Layout, available_tools};
use crate::scenario::format::BudgetSection;

/// How many tools a finding about a total names.
const NAMED_TOOLS: usize = 3;

/// The breaches that show without running a session. Growth is measured from `baseline`.
pub fn breaches(layout: &Layout, baseline: &Layout, budget: &BudgetSection) -> Vec<Breach> {
    let mut breaches = Vec::from_iter(layout.contexts().flat_map(|(agent, own)| of_context(agent, own, budget)));
    breaches.extend(heavy_tools(layout, budget));
    breaches.extend(heavy_definitions(layout, budget));
    if budget.growth_tokens.is_some() || budget.growth_percent.is_some() {
        breaches.extend(growth(baseline, layout, budget));
    }
    breaches
}

pub fn over_session_limit(usd: f64, budget: &BudgetSection) -> Option<Breach> {
    budget.session_usd.filter(|limit| usd > limit.0).map(|limit| Breach::OverSessionUsd { usd, limit: limit.0 })
}

/// A bill that was scaled to equal its limit must not pass it by a rounding error.
pub fn over_monthly_limit(usd: Option<f64>, limit: Option<f64>) -> Option<Breach> {
    usd.zip(limit)
        .filter(|(usd, limit)| *usd > limit * (1.0 + 1e-9))
        .map(|(usd, limit)| Breach::OverMonthlyUsd { usd, limit })
}

/// `agent` is None for the session itself.
fn of_context(agent: Option<&String>, layout: &Layout, budget: &BudgetSection) -> Vec<Breach> {
    let (tokens, client) = (layout.startup(), &layout.loadout.client);
    let window = client.window();
    let start = || StartupSize { agent: agent.cloned(), tokens, window, heaviest_server: heaviest_server(layout) };
    let mut breaches = Vec::new();
    if layout.decision() == Decision::Fails {
        breaches.push(Breach::FirstRequestFails { agent: agent.cloned() });
    }
    if layout.defers_too_many() {
        let tools = layout.sums.deferrable_tools;
        breaches.push(Breach::TooManyDeferred { agent: agent.cloned(), tools, limit: MAX_DEFERRED_TOOLS as u64 });
    }
    let refused = layout.sums.refused_at_startup(layout.decision());
    if refused > 0 {
        breaches.push(Breach::RefusedToolsLoaded { agent: agent.cloned(), tools: refused });
    }
    if !layout.fits() {
        breaches.push(Breach::OverWindow { start: start() });
    } else if let Some(trigger) = client.compaction_trigger.filter(|trigger| tokens >= (*trigger).into()) {
        breaches.push(Breach::StartsPastCompaction { agent: agent.cloned(), trigger });
    }
    if let Some(limit) = budget.startup_tokens.filter(|limit| tokens > limit.0.into()) {
        breaches.push(Breach::OverStartupTokens { start: start(), limit: limit.0 });
    }
    if let Some(limit) = budget.startup_percent.filter(|limit| tokens as f64 * 100.0 > limit.0 * window as f64) {
        breaches.push(Breach::OverStartupPercent { start: start(), limit: limit.0 });
    }
    breaches
}

fn heaviest_server(layout: &Layout) -> Option<NamedSize> {
    let decision = layout.decision();
    let servers = layout.loadout.servers.iter().enumerate();
    let sizes = servers.map(|(place, server)| (layout.server_sums(place).at_startup(decision), &server.name));
    let (tokens, name) = sizes.max()?;
    (tokens > 0).then(|| NamedSize { name: name.clone(), tokens })
}

fn heavy_tools(session: &Layout, budget: &BudgetSection) -> Option<Breach> {
    let limit = budget.tool_tokens?.0;
    let mut heavy = BTreeMap::new();
    for (_, layout) in session.contexts() {
        let decision = layout.decision();
        for tool in layout.loadout.mcp_tools().iter().filter(|tool| !tool.denied) {
            let tokens = layout.loaded_cost(tool, decision);
            if tokens > limit {
                heavy.entry(tool.name.as_str()).or_insert(tokens);
            }
        }
    }
    let tools = heaviest_first(heavy);
    (!tools.is_empty()).then_some(Breach::OverToolTokens { tools, limit })
}

fn heavy_definitions(layout: &Layout, budget: &BudgetSection) -> Option<Breach> {
    let limit = budget.definition_tokens?.0;
    let tokens = available_tools::definition_tokens(layout);
    if tokens <= limit.into() {
        return None;
    }
    let sizes = available_tools::tools(layout.loadout).into_iter().map(|(name, tool)| (name, tool.tokens()));
    let mut heaviest_tools = heaviest_first(sizes);
    heaviest_tools.truncate(NAMED_TOOLS);
    Some(Breach::OverDefinitionTokens { tokens, limit, heaviest_tools })
}

fn growth(old: &Layout, new: &Layout, budget: &BudgetSection) -> Vec<Breach> {
    let [old_definitions, new_definitions] = [old, new].map(available_tools::definition_tokens);
    let mut sizes = vec![(GrowthOf::Definitions, old_definitions, new_definitions)];
    for (agent, own) in new.contexts() {
        let of = agent.map_or(GrowthOf::Startup, |agent| GrowthOf::StartupOfAgent(agent.clone()));
        let before = old.contexts().find(|(same, _)| *same == agent);
        sizes.extend(before.map(|(_, before)| (of, before.startup(), own.startup())));
    }
    let grown_tools = || {
        let before = available_tools::tools(old.loadout);
        let gains = available_tools::tools(new.loadout)
            .into_iter()
            .map(|(name, tool)| (name, tool.tokens().saturating_sub(before.get(name).map_or(0, |tool| tool.tokens()))));
        heaviest_first(gains.filter(|(_, gain)| *gain > 0))
    };
    let breach = |(of, old, new): (GrowthOf, u64, u64)| {
        let grown = new.saturating_sub(old);
        let in_tokens = budget.growth_tokens.filter(|limit| grown > limit.0.into());
        let in_percent = budget.growth_percent.filter(|limit| grown as f64 * 100.0 > limit.0 * old as f64);
        let limit = in_tokens
            .map(|limit| GrowthLimit::Tokens(limit.0))
            .or(in_percent.map(|limit| GrowthLimit::Percent(limit.0)))?;
        Some(Breach::OverGrowth { of, old, new, limit, grown_tools: grown_tools() })
    };
    sizes.into_iter().filter_map(breach).collect()
}

fn heaviest_first<'a>(tools: impl IntoIterator<Item = (&'a str, u32)>) -> Vec<NamedSize> {
    let size = |(name, tokens): (&str, u32)| NamedSize { name: name.to_owned(), tokens: tokens.into() };
    let mut sizes: Vec<NamedSize> = tools.into_iter().map(size).collect();
    sizes.sort_by_key(|size| Reverse(size.tokens));
    sizes
}
