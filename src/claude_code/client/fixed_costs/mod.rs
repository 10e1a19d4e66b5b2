//! What the client itself puts in a first request: its prompt, its preamble and its built-in tools.

mod measured;
mod parts;

use super::deny::ToolRules;
use super::models::Model;
use super::release::Version;
use super::{ClientFact, Role, Settings};
use crate::finding::{Finding, Findings};
use measured::ARTIFACT_TOOL;
pub use parts::{Baseline, Builtin, BuiltinKind, FixedCosts};
use parts::{Measurement, scaled};

/// The recorded first requests, from 16.6K to 28.2K tokens, all lie within this share of their middle.
pub const FIXED_COSTS_SPREAD: f64 = 0.3;

/// Scales the parts to add up to `total`. The last takes what rounding leaves.
fn share_out(total: u32, mut parts: Vec<&mut u32>) {
    let before: u64 = parts.iter().map(|part| u64::from(**part)).sum();
    let Some(last) = parts.pop() else { return };
    *last = total;
    for part in parts {
        *part = (u64::from(*part) * u64::from(total) / before.max(1)) as u32;
        *last -= *part;
    }
}

impl FixedCosts {
    pub fn new(model: &Model, settings: &Settings, deny: &ToolRules, findings: &mut Findings) -> Self {
        let mut costs = match settings.role {
            Role::Session => measured::of_session(model, settings.version(), settings.entrypoint),
            Role::Agent => measured::of_agent(model, settings.version()),
        };
        if !settings.has_artifact_tool() {
            costs.remove_builtins(|name| name == ARTIFACT_TOOL);
        }
        if settings.role == Role::Session {
            findings.extend(costs.assumptions(settings, deny));
        }

        costs.remove_builtins(|name| deny.matches_builtin(name));
        if let Some(scale) = settings.baseline_scale {
            costs.fit_to(&costs.totals().map(|tokens| Some(scaled(tokens, scale))));
        }
        if let Some(own) = &settings.baseline {
            costs.fit_to(own);
        }
        if let Some(scale) = settings.deferrable_scale {
            let deferrable_tools = Some(scaled(costs.total_of(BuiltinKind::Deferrable), scale));
            costs.fit_to(&Baseline { deferrable_tools, ..Baseline::default() });
        }
        costs
    }

    pub fn totals(&self) -> Baseline {
        Baseline {
            system_prompt: self.system_prompt,
            preamble: self.reminders + self.skill_listing + self.agent_listing,
            search_notice: self.search_notice,
            search_tool: self.search_tool,
            core_tools: self.total_of(BuiltinKind::Core),
            deferrable_tools: self.total_of(BuiltinKind::Deferrable),
        }
    }

    pub fn builtin(&self, name: &str) -> Option<&Builtin> {
        self.builtins.iter().find(|tool| tool.name == name)
    }

    /// What a search adds when it loads this built-in tool. Sessions also name tools that this release
    /// was not recorded with, which cost what they did in another, or else the mean.
    pub fn searched_tokens(&self, name: &str, model: &Model, version: Version) -> u32 {
        if let Some(tool) = self.builtin(name) {
            return tool.tokens;
        }
        let deferrable = self.builtins.iter().filter(|tool| tool.kind == BuiltinKind::Deferrable).count();
        let mean = self.total_of(BuiltinKind::Deferrable) / deferrable.max(1) as u32;
        if mean == 0 { 0 } else { measured::last_known_size(name, version, model.generation).unwrap_or(mean) }
    }

    /// Each listing goes with the tool that uses it.
    pub fn remove_builtins(&mut self, is_removed: impl Fn(&str) -> bool) {
        self.builtins.retain(|tool| !is_removed(tool.name));
        if is_removed("Skill") {
            self.skill_listing = 0;
        }
        if is_removed("Agent") {
            self.agent_listing = 0;
        }
    }

    /// Makes each total that is given exact. The parts of a total keep their shares of it.
    fn fit_to(&mut self, totals: &Baseline<Option<u32>>) {
        self.system_prompt = totals.system_prompt.unwrap_or(self.system_prompt);
        self.search_notice = totals.search_notice.unwrap_or(self.search_notice);
        self.search_tool = totals.search_tool.unwrap_or(self.search_tool);
        if let Some(total) = totals.preamble {
            share_out(total, vec![&mut self.skill_listing, &mut self.agent_listing, &mut self.reminders]);
        }
        let tool_totals = [(BuiltinKind::Core, totals.core_tools), (BuiltinKind::Deferrable, totals.deferrable_tools)];
        for (kind, total) in tool_totals {
            let Some(total) = total else { continue };
            if !self.builtins.iter().any(|tool| tool.kind == kind) {
                self.builtins.push(Builtin { name: "", tokens: 0, kind });
            }
            let of_kind = self.builtins.iter_mut().filter(|tool| tool.kind == kind);
            share_out(total, of_kind.map(|tool| &mut tool.tokens).collect());
        }
    }

    fn total_of(&self, kind: BuiltinKind) -> u32 {
        self.builtins.iter().filter(|tool| tool.kind == kind).map(|tool| tool.tokens).sum()
    }

    fn assumptions(&self, settings: &Settings, deny: &ToolRules) -> Vec<Finding> {
        let own = settings.baseline.unwrap_or_default();
        let mut facts = Vec::new();
        if settings.baseline.is_none() {
            let Measurement { release, model } = self.source;
            facts.push(ClientFact::FixedCostsAssumed { model, release, entrypoint: settings.entrypoint });
        }
        let is_open = own.core_tools.is_none() && settings.baseline_offset.is_none();
        if let Some(artifact) = self.builtin(ARTIFACT_TOOL).filter(|tool| is_open && !deny.matches_builtin(tool.name)) {
            facts.push(ClientFact::ArtifactAssumed { tokens: artifact.tokens });
        }

        let is_stated = |tool: &&Builtin| match tool.kind {
            BuiltinKind::Core => own.core_tools.is_some(),
            BuiltinKind::Deferrable => own.deferrable_tools.is_some(),
        };
        let stated = self.builtins.iter().filter(is_stated).map(|tool| tool.name);
        let tools: Vec<_> = stated.filter(|name| deny.matches_builtin(name)).collect();
        if !tools.is_empty() {
            facts.push(ClientFact::DeniedWithinBaseline { tools });
        }
        facts.into_iter().map(|fact| Finding::assumption("client.baseline", fact)).collect()
    }
}
