//! One scenario with its tools sized, and with its recorded sessions if it has any.

use std::sync::Arc;

use crate::claude_code::client::{Conditions, Decision, Gateway};
use crate::error::Result;
use crate::scenario::{Patch, Scenario};
use crate::setup::{SizedSetup, StartupContext};
use crate::workload::replay::{Guess, History, Replayer};

pub struct PreparedSetup {
    /// With recorded sessions, the last of them fills in what the scenario leaves out.
    pub scenario: Scenario,
    pub sized: SizedSetup,
    pub replayer: Option<Replayer>,
}

impl PreparedSetup {
    /// `like` lends its history, if the scenario has the same transcripts.
    pub fn new(scenario: Scenario, like: Option<&Self>, guess: Guess) -> Result<Arc<Self>> {
        let same = like.filter(|like| like.scenario.has_the_recordings_of(&scenario));
        let history = match same {
            Some(same) => same.replayer.as_ref().map(|replayer| replayer.history.clone()),
            None => History::of(&scenario)?,
        };
        let Some(history) = history else { return Ok(Self::without_recordings(scenario)) };
        let replayer = Replayer::new(history, scenario, guess);
        let (scenario, finding) = replayer.next_session();
        let mut sized = SizedSetup::new(&scenario);
        sized.findings.extend(finding);
        Ok(Arc::new(Self { scenario, sized, replayer: Some(replayer) }))
    }

    fn without_recordings(scenario: Scenario) -> Arc<Self> {
        Arc::new(Self { sized: SizedSetup::new(&scenario), scenario, replayer: None })
    }

    pub fn patched(&self, patch: &Patch, guess: Guess) -> Result<Arc<Self>> {
        Self::new(self.scenario.patched(patch)?, Some(self), guess)
    }

    pub fn own_startup(&self) -> StartupContext<'_> {
        self.sized.startup(self.sized.client.mode)
    }

    /// Whether it is behind a gateway of which the scenario does not say if it forwards tool references.
    pub fn has_unknown_gateway(&self) -> bool {
        self.sized.client.conditions.gateway != Gateway::None
            && self.scenario.settings.gateway_forwards_references.is_none()
    }

    /// Whether requests would fail, should that gateway turn out to reject references.
    pub fn needs_unknown_gateway(&self, startup: &StartupContext) -> bool {
        let would_fail = |own: &StartupContext| {
            let rejecting = Conditions { gateway: Gateway::Rejects, ..own.sized.client.conditions };
            rejecting.rule(own.mode, own.counted()).decision() == Decision::Fails
        };
        self.has_unknown_gateway() && startup.contexts().any(|(_, own)| would_fail(own))
    }

    /// The setup whose sessions this one runs. A script or a transcript names its tools, so each option reads it for
    /// itself. Generated sessions are drawn from the reference's servers, and sized as this setup would size them.
    pub fn work_from(self: &Arc<Self>, reference: &Arc<Self>) -> Arc<Self> {
        if !self.scenario.workload.is_generated() {
            return self.clone();
        }
        if self.sizing() == reference.sizing() {
            return reference.clone();
        }
        let mut resized = reference.scenario.clone();
        let deny = std::mem::take(&mut resized.settings.deny);
        resized.settings = self.scenario.settings.clone();
        resized.settings.deny = deny;
        for agent in &mut resized.agents {
            if let Some(same) = self.scenario.agent(Some(&agent.name)) {
                agent.model.clone_from(&same.model);
            }
        }
        Self::without_recordings(resized)
    }

    /// What decides how many tokens the same text comes to.
    fn sizing(&self) -> Vec<impl PartialEq + use<>> {
        self.sized.groups().flat_map(SizedSetup::with_agents).map(|sized| sized.counter.generation).collect()
    }
}
