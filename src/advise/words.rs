//! What a piece of advice brings, in sentences.

use super::proposal::Proposal;
use crate::claude_code::client::MemoryKind;
use crate::compare::Status;
use crate::compare::phrases::it_depends;
use crate::compare::{Confidence, Judgement};
use crate::finding::facts;
use crate::stats::Range;
use crate::units::{grouped, percent, quantity, rough_usd, usd};

facts! {
    /// A `saving_share` is of a session's cost. It is None where sessions only finish with search on.
    pub enum GatewayFact {
        #[display("The gateway keeps tool search from working. If it forwarded tool_reference blocks, {}.",
                  gain(*saving_share))]
        GatewayBlocksSearch { saving_share: Option<f64> },
        #[display("If the gateway forwards tool_reference blocks, {}; if it does not, every request would fail. Ask \
                   its owner, and then set client.gatewayForwardsReferences.", gain(*saving_share))]
        GatewayMayAllowSearch { saving_share: Option<f64> },
    }
}

/// A proposal with the figures of its run.
pub struct Weighed<'a> {
    pub proposal: &'a Proposal,
    /// As a share, and in dollars.
    pub saving: Option<(f64, f64)>,
    pub saving_range: Option<Range>,
    /// Zero unless they are recorded.
    pub sessions: usize,
    pub dearer_sessions: usize,
    pub months: Option<f64>,
    pub more_compactions: usize,
}

/// `judgement` is of the present setup, and then the proposal.
pub fn describe(advice: &Weighed, judgement: &Judgement) -> String {
    let Weighed { sessions: recorded_sessions, months, more_compactions, .. } = *advice;
    let mended = match judgement.statuses[0] {
        present if present <= judgement.statuses[1] => None,
        Status::Fails => Some("As it is, sessions fail or stop early."),
        Status::OverBudget => Some("As it is, the setup is over its budget."),
        _ => Some("As it is, sessions may fail."),
    };
    let saving = match (advice.proposal, advice.saving) {
        (Proposal::Gateway { is_known_to_reject }, _) => {
            Some(GatewayFact::new(*is_known_to_reject, advice.saving.map(|(share, _)| share)).to_string())
        }
        (_, Some((share, _))) if share < 0.0 => Some(format!("This costs {} more.", percent(-share))),
        (Proposal::Memory { tokens, .. }, Some((share, saved))) => {
            let monthly = months.map(|months| format!(", or about {} a month", rough_usd(saved / months)));
            let cost = match recorded_sessions {
                0 => format!("{} of a typical session", percent(share)),
                sessions => {
                    format!("{} ({}) on your {}", rough_usd(saved), percent(share), quantity(sessions, "session"))
                }
            };
            let size = grouped(*tokens);
            Some(format!(
                "These {size} tokens cost {cost}{}. You save the part that you cut.",
                monthly.unwrap_or_default()
            ))
        }
        (_, Some((share, _))) if recorded_sessions == 0 => {
            Some(format!("This saves {} of a session's cost.", percent(share)))
        }
        (_, Some((share, saved))) if advice.proposal.is_estimate() => Some(format!(
            "This saves an estimated {} ({}{}) on your {}.",
            rough_usd(saved),
            percent(share),
            advice.saving_range.and_then(between).unwrap_or_default(),
            quantity(recorded_sessions, "session")
        )),
        (_, Some((share, saved))) => Some(format!(
            "This saves {} ({}) on your {}.",
            usd(saved),
            percent(share),
            quantity(recorded_sessions, "session")
        )),
        (_, None) => None,
    };
    let caveat = match advice.proposal {
        Proposal::CapResults { .. } => {
            Some("A longer result goes to a file, and the estimate allows for the model looking through it.".into())
        }
        Proposal::CompactionWindow { .. } => Some(format!(
            "It adds {}. The estimate allows for files that are read again, but not for work that a summary \
                 forgets.",
            quantity(more_compactions, "compaction")
        )),
        Proposal::SubagentModel { .. } => Some(
            "That assumes the same work in as many requests. Whether it is as good is a matter of quality, which \
                 only `ctxbudget bench` can judge."
                .into(),
        ),
        Proposal::Memory { .. } => None,
        _ if advice.dearer_sessions > 0 => {
            Some(format!("It makes {} of them dearer.", grouped(advice.dearer_sessions as u64)))
        }
        _ => None,
    };
    let left = match judgement.statuses[1] {
        Status::OverBudget => Some("The setup is still over its budget."),
        Status::MayFail => Some("Sessions may still fail; `ctxbudget compare` says when."),
        _ => None,
    };
    let doubt =
        (judgement.confidence == Some(Confidence::Depends)).then(|| it_depends(&judgement.deciding_uncertainties()));
    let sentences = [mended.map(str::to_owned), saving, caveat, left.map(str::to_owned), doubt];
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

/// The step that stands in for a setting.
pub fn by_hand(proposal: &Proposal) -> Option<String> {
    Some(match proposal {
        Proposal::Memory { kind: MemoryKind::Skills, .. } => {
            "Turn off the skills and plugins that you do not use here, with skillOverrides or /plugin.".into()
        }
        Proposal::Memory { kind: MemoryKind::Agents, .. } => "Remove the agents that you do not use here.".into(),
        Proposal::Memory { kind: MemoryKind::Notes, .. } => {
            "Delete the notes that no longer hold, with /memory.".into()
        }
        Proposal::Memory { .. } => "Move what only some tasks need into a skill, or into a rule with `paths`.".into(),
        Proposal::SubagentModel { agent: Some(_), model } => format!("Write `model: {model}` in the agent's file."),
        Proposal::Gateway { .. } => {
            "Once the gateway forwards them, and not before, set ENABLE_TOOL_SEARCH to true.".into()
        }
        _ => return None,
    })
}

/// None where the ends round to the same figure.
fn between(saving: Range) -> Option<String> {
    let (least, most) = (percent(saving.low.abs()), percent(saving.high));
    match saving.low < 0.0 {
        true => Some(format!(", or from a loss of {least} to a saving of {most}")),
        false => (least != most).then(|| format!(", or from {least} to {most}")),
    }
}

impl GatewayFact {
    pub fn new(is_known_to_reject: bool, saving_share: Option<f64>) -> Self {
        let saving_share = saving_share.filter(|share| *share > 0.005);
        if is_known_to_reject {
            Self::GatewayBlocksSearch { saving_share }
        } else {
            Self::GatewayMayAllowSearch { saving_share }
        }
    }
}

fn gain(saving_share: Option<f64>) -> String {
    let cheaper = |share| format!("the cost would be {} lower with search on", percent(share));
    saving_share.map_or_else(|| "the setup would work with search on".into(), cheaper)
}
