//! What a change that was made has saved since: the later sessions, replayed under the setting that it replaced.

use super::proposal::Proposal;
use crate::claude_code::client::models::STANDARD_WINDOW;
use crate::claude_code::client::{Decision, RELEASES, SUBAGENT_MODEL_VARIABLE, ToolRules, sanitise, server_of};
use crate::claude_code::transcript::Recording;
use crate::compare::{ResolvedOption, Variation};
use crate::scenario::Patch;
use crate::workload::replay::History;

/// Even sparse text has no more characters for each token. A longer result shows that a cap did not hold.
const MOST_CHARS_PER_TOKEN: u32 = 5;

impl Proposal {
    /// The proposal that leads back to `present`, once this one is made. None where no replay can show the old setting,
    /// as a capped result has lost its size, and for rules, which are taken out of whatever list there is by then.
    pub fn way_back(&self, present: &ResolvedOption) -> Option<Self> {
        let (settings, client) = (&present.scenario().settings, &present.sized().client);
        Some(match self {
            Self::Mode { .. } => Self::Mode { mode: present.mode() },
            Self::Pins { pin, unpin } => Self::Pins { pin: unpin.clone(), unpin: pin.clone() },
            Self::CacheLifetime { lifetime, .. } => {
                Self::CacheLifetime { lifetime: lifetime.other(), by_variable: false }
            }
            // A replay keeps the compactions that it recorded unless a window is stated.
            Self::CompactionWindow { .. } => Self::CompactionWindow { tokens: client.compaction_window },
            Self::SubagentModel { agent: None, .. } => {
                let model = settings.env.text(SUBAGENT_MODEL_VARIABLE).unwrap_or("inherit").to_owned();
                Self::SubagentModel { agent: None, model }
            }
            _ => return None,
        })
    }

    /// The present setup with this change, and as it would be without it.
    pub fn with_and_without(&self, way_back: Option<&Self>, present: &ResolvedOption) -> Option<[Variation; 2]> {
        let (scenario, client) = (present.scenario(), &present.sized().client);
        if let Self::Deny { rules } = self {
            let kept = Vec::from_iter(scenario.settings.deny.iter().filter(|rule| !rules.contains(rule)).cloned());
            return Some([Variation::Same, Variation::Patch(Patch::setting(&["permissions", "deny"], kept))]);
        }
        match way_back? {
            // Sessions that compact early no longer show that their model has the long window.
            back @ Self::CompactionWindow { tokens } if *tokens > STANDARD_WINDOW && client.model.window < *tokens => {
                let model = Patch::setting(&["model"], format!("{}[1m]", client.model.id));
                Some([Variation::Patch(model.clone()), Variation::Patch(model.and(&back.patch(&scenario.draft)))])
            }
            back => Some([Variation::Same, Self::variation(std::slice::from_ref(back), &scenario.draft)]),
        }
    }

    /// Whether something outranks this change in `present`, although its file still has it.
    pub fn is_overruled_in(&self, present: &ResolvedOption) -> bool {
        let (env, client) = (&present.scenario().settings.env, &present.sized().client);
        match self {
            Self::Mode { mode } => present.mode() != *mode,
            Self::CacheLifetime { lifetime, .. } => client.tariff.ttl != *lifetime,
            Self::CapResults { tokens } => client.result_cap(None) != *tokens,
            Self::CompactionWindow { tokens } => client.compaction_window > *tokens,
            Self::SubagentModel { model, .. } => env.text(SUBAGENT_MODEL_VARIABLE) != Some(model),
            Self::Pins { .. } | Self::Deny { .. } | Self::Memory { .. } | Self::Gateway { .. } => false,
        }
    }

    /// Whether a session cannot have run with this change, which `present` has.
    pub fn is_contradicted_by(&self, session: &Recording, present: &ResolvedOption, history: &History) -> bool {
        let lists = |server: &String| session.deferred.iter().any(|tool| server_of(tool) == Some(&sanitise(server)));
        let calls = || session.conversations().flat_map(Recording::calls);
        match self {
            Self::Mode { .. } | Self::Gateway { .. } => {
                let searches = present.startup().decision() == Decision::Deferred;
                !session.mode_is_unknown() && session.had_search_on() != searches
            }
            Self::Pins { pin, unpin } => pin.iter().any(lists) || !unpin.iter().all(lists),
            Self::Deny { rules } => {
                let rules = ToolRules::denying(rules, RELEASES.newest);
                let mut tools = session.listed_tools().chain(calls().map(|call| &call.tool));
                tools.any(|tool| rules.matches_name(tool))
            }
            Self::CacheLifetime { lifetime, .. } => session.cache_ttl() != *lifetime,
            Self::CapResults { tokens } => {
                calls().any(|call| call.is_mcp() && call.result_chars > Some(tokens * MOST_CHARS_PER_TOKEN))
            }
            Self::CompactionWindow { tokens } => session.peak_context() > u64::from(*tokens),
            Self::SubagentModel { model, .. } => {
                let follows = |subagent: &&Recording| {
                    let kind = session.agent_type_of(subagent);
                    !subagent.is_summary && super::subagents::follows_the_variable(present.scenario(), kind)
                };
                let firsts = session.subagents.iter().filter(follows).filter_map(|subagent| subagent.turns.first());
                let families = Vec::from_iter(firsts.map(|turn| history.prices.model(&turn.model).family()));
                !families.is_empty() && !families.contains(&Some(model))
            }
            Self::Memory { .. } => false,
        }
    }
}
