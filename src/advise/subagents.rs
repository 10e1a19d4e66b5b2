//! A cheaper model for the subagents that recorded sessions started.

use indexmap::IndexMap;

use super::proposal::Proposal;
use crate::claude_code::client::{AGENTS_WITH_OWN_MODEL, SUBAGENT_MODEL_VARIABLE};
use crate::scenario::Scenario;
use crate::workload::replay::History;

/// One proposal for the subagents that name no model, and one for the costliest agent whose file does. Each goes one
/// family down from the model that cost most.
pub fn cheaper_subagents(scenario: &Scenario, history: &History) -> Vec<Proposal> {
    let mut usd = IndexMap::<(Option<&str>, &str), f64>::new();
    for session in history.sessions() {
        for subagent in session.subagents.iter().filter(|subagent| !subagent.is_summary) {
            let kind = session.agent_type_of(subagent);
            let agent = scenario.agent(kind).filter(|agent| agent.model.is_some());
            let can_be_set = match agent {
                // A plugin's agent is named `PLUGIN:NAME`, and its file is not the user's.
                Some(agent) => !agent.name.contains(':') && !agent.fork,
                None => follows_the_variable(scenario, kind),
            };
            let family = subagent.turns.first().and_then(|turn| history.prices.model(&turn.model).family());
            if let Some(cheaper) = family.and_then(next_down).filter(|_| can_be_set) {
                let cost = history.prices.conversation_usd(subagent) * session.stands_for();
                *usd.entry((agent.map(|agent| &*agent.name), cheaper)).or_default() += cost;
            }
        }
    }
    usd.sort_by(|_, one, _, other| other.total_cmp(one));
    // Whoever has set the variable has made this choice, and is not pushed a family further.
    let is_chosen = scenario.settings.env.text(SUBAGENT_MODEL_VARIABLE).is_some();
    let costliest = |of_an_agent: bool| usd.keys().find(move |(agent, _)| agent.is_some() == of_an_agent);
    let proposal = |(agent, model): &(Option<&str>, &str)| Proposal::SubagentModel {
        agent: agent.map(str::to_owned),
        model: (*model).to_owned(),
    };
    costliest(false).filter(|_| !is_chosen).into_iter().chain(costliest(true)).map(proposal).collect()
}

/// Whether `CLAUDE_CODE_SUBAGENT_MODEL` chooses the model of this kind of subagent.
pub fn follows_the_variable(scenario: &Scenario, kind: Option<&str>) -> bool {
    scenario.agent(kind).is_none_or(|agent| agent.model.is_none())
        && !kind.is_some_and(|kind| AGENTS_WITH_OWN_MODEL.contains(&kind))
}

fn next_down(family: &str) -> Option<&'static str> {
    match family {
        "haiku" => None,
        "sonnet" => Some("haiku"),
        _ => Some("sonnet"),
    }
}
