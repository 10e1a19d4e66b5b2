//! The check of one setup: its decision, and what its startup context is made of.

use serde::Serialize;

use super::findings;
use super::threshold::{AutoThreshold, auto_threshold};
use crate::answers::diff::Diff;
use crate::answers::gate::{self, GateStatus};
use crate::answers::inputs::{self, Inputs};
use crate::client::decision::Rule;
use crate::client::{Decision, Mode};
use crate::compare::{Breach, ResolvedOption};
use crate::finding::{Findings, Severity};
use crate::loadout::{Layout, Part};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub schema_version: u32,
    pub status: GateStatus,
    pub mode: Mode,
    pub decision: Decision,
    pub rule: Rule,
    /// The deciding rule, then any setting that was ignored.
    pub reasons: Vec<String>,
    pub changes_to_defer: Vec<String>,
    pub window: u64,
    pub threshold_tokens: Option<u64>,
    pub counted_tokens: Option<u64>,
    pub startup_tokens: u64,
    pub startup_wait_seconds: f64,
    pub fits: bool,
    pub auto: AutoThreshold,
    pub modes: Vec<ModeDecision>,
    pub parts: Vec<Part>,
    pub servers: Vec<ServerLoad>,
    pub tools: Vec<ToolLoad>,
    pub dropped_tools: Vec<DroppedTool>,
    pub agents: Vec<AgentLoad>,
    pub unmeasured: Vec<String>,
    pub findings: Findings,
    /// Set in a team's own check. With teams, the whole has the figures of the one that starts fullest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<Check>,
    /// The mean cost of a session and the bill of a month. None where no session had to be run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_usd: Option<f64>,
    pub inputs: Inputs,
    /// Before and after `--add` and `--remove`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Diff>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModeDecision {
    pub mode: Mode,
    pub decision: Decision,
    pub startup_tokens: u64,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerLoad {
    pub name: String,
    pub state: ServerState,
    pub always_load: bool,
    pub tools: u64,
    pub startup_tokens: u64,
    /// Its share of the startup context with every tool loaded, and with search on.
    pub upfront_tokens: u64,
    pub deferred_tokens: u64,
    pub ready_seconds: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerState {
    Connected,
    Failed,
    Unmeasured,
}

#[derive(Debug, Clone, Serialize)]
pub struct ToolLoad {
    pub name: String,
    pub tokens: u32,
    pub placement: Placement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    Upfront,
    Deferred,
    Denied,
    /// Reached through a gateway, an agent or a CLI.
    Via,
}

#[derive(Debug, Clone, Serialize)]
pub struct DroppedTool {
    pub name: String,
    pub reason: &'static str,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentLoad {
    pub name: String,
    pub model: String,
    pub window: u64,
    pub decision: Decision,
    pub startup_tokens: u64,
    pub fits: bool,
}

impl Check {
    /// Takes on the change's problems.
    pub fn add_change(&mut self, change: Diff) {
        let problems: Findings = change.findings.of(Severity::Problem).cloned().collect();
        self.add_findings(problems.beyond(&self.findings));
        self.change = Some(change);
    }

    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = crate::finding::Finding>) {
        self.findings.extend(findings);
        self.status = GateStatus::of(&self.findings, &self.unmeasured);
    }
}

pub fn of_option(option: &ResolvedOption, breaches: &[Breach]) -> Check {
    let (scenario, loadout) = (option.scenario(), option.loadout());
    let (mode, conditions) = (loadout.client.mode, loadout.client.conditions);
    let layout = loadout.layout(mode);
    let (decision, counted) = (layout.decision(), layout.counted());
    let auto = auto_threshold(&layout);
    let unmeasured = loadout.unmeasured_servers();
    let mut findings = gate::problems(breaches);
    findings.extend(inputs::findings(option, None));
    findings.extend(findings::all(scenario, &layout, &auto));
    let own_or_highest_n = match mode {
        Mode::AutoAt(percent) => percent,
        _ => auto.flip_percent.map_or(100, |percent| percent - 1),
    };
    let modes = [Mode::Unset, Mode::True, Mode::False, Mode::Auto, Mode::AutoAt(own_or_highest_n)].map(|mode| {
        let layout = loadout.layout(mode);
        ModeDecision {
            mode,
            decision: layout.decision(),
            startup_tokens: layout.startup(),
            reason: conditions.reason(mode, counted).to_string(),
        }
    });
    let mut reasons = vec![conditions.reason(mode, counted).to_string()];
    reasons.extend(conditions.ignored(mode, counted).iter().map(ToString::to_string));
    let mut parts = loadout.own_parts(decision).to_vec();
    parts.push(Part { name: "MCP servers", tokens: layout.sums.at_startup(decision) });
    Check {
        schema_version: crate::json::SCHEMA_VERSION,
        status: GateStatus::of(&findings, &unmeasured),
        mode,
        decision,
        rule: layout.rule(),
        reasons,
        changes_to_defer: conditions.changes_to_defer(mode, counted).iter().map(ToString::to_string).collect(),
        window: loadout.client.window(),
        threshold_tokens: conditions.threshold(mode),
        counted_tokens: mode.percent().map(|_| counted),
        startup_tokens: layout.startup(),
        startup_wait_seconds: layout.wait_seconds,
        fits: layout.fits(),
        auto,
        modes: modes.into(),
        parts,
        servers: servers(&layout),
        tools: tools(&layout),
        dropped_tools: loadout
            .dropped
            .iter()
            .map(|(name, reason)| DroppedTool { name: name.clone(), reason: reason.describe() })
            .collect(),
        agents: agents(&layout),
        unmeasured,
        findings,
        team: option.team_name().map(str::to_owned),
        teams: Vec::new(),
        session_usd: None,
        monthly_usd: None,
        inputs: Inputs::new(option, None),
        change: None,
    }
}

fn servers(layout: &Layout) -> Vec<ServerLoad> {
    let load = |(i, server): (usize, &crate::loadout::Server)| {
        let sums = layout.server_sums(i);
        ServerLoad {
            name: server.name.clone(),
            state: match server.unmeasured {
                Some(_) => ServerState::Unmeasured,
                None if server.has_empty_catalog => ServerState::Unmeasured,
                None if server.arrival.connected => ServerState::Connected,
                None => ServerState::Failed,
            },
            always_load: server.always_load,
            tools: sums.tools(),
            startup_tokens: sums.at_startup(layout.decision()),
            upfront_tokens: sums.at_startup(Decision::Upfront),
            deferred_tokens: sums.at_startup(Decision::Deferred),
            ready_seconds: server.arrival.at_seconds,
        }
    };
    layout.loadout.servers.iter().enumerate().map(load).collect()
}

fn tools(layout: &Layout) -> Vec<ToolLoad> {
    let decision = layout.decision();
    let load = |tool: &crate::loadout::Tool| ToolLoad {
        name: tool.name.clone(),
        tokens: layout.loaded_cost(tool, decision),
        placement: match decision {
            _ if tool.denied => Placement::Denied,
            _ if *layout.loadout.route(tool) != crate::loadout::Route::Direct => Placement::Via,
            Decision::Deferred | Decision::Fails if !layout.is_pinned(tool) => Placement::Deferred,
            _ => Placement::Upfront,
        },
    };
    layout.loadout.mcp_tools().iter().map(load).collect()
}

fn agents(layout: &Layout) -> Vec<AgentLoad> {
    let load = |(agent, own): (&crate::loadout::Agent, &Option<Layout>)| {
        let own = own.as_ref().unwrap_or(layout);
        let client = &own.loadout.client;
        AgentLoad {
            name: agent.name.clone(),
            model: client.model.id.clone(),
            window: client.window(),
            decision: own.decision(),
            startup_tokens: own.startup(),
            fits: own.fits(),
        }
    };
    layout.loadout.agents.iter().zip(&layout.agents).map(load).collect()
}
