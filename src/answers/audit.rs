//! What does my own setup cost, and what should I change?

use serde::Serialize;

use super::check::{self, Checked};
use crate::advise::{self, Advice, CallCounts, Proposal, ServerUse};
use crate::claude_code::client::{MODE_VARIABLE, Rule};
use crate::compare::{Question, Sessions, Study};
use crate::error::Result;
use crate::progress::Progress;
use crate::scenario::Scenario;
use crate::units::listed;

const PROJECT_SETTINGS: &str = ".claude/settings.json";

/// Says where each setting was found.
pub trait Provenance {
    fn of_variable(&self, name: &str) -> Option<String>;
    fn of_model(&self) -> Option<String>;
    fn of_search_deny_rule(&self) -> Option<String>;
    fn of_server(&self, name: &str) -> Option<String>;
    /// The settings file in which a new value of this variable would win, if one sets it.
    fn file_for_variable(&self, name: &str) -> Option<String>;
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    #[serde(flatten)]
    pub check: Checked,
    /// The setting that decided the mode, and its file.
    pub decided_by: String,
    /// The sessions behind `usage`. Zero if the project has no transcripts.
    pub transcripts: usize,
    pub usage: Vec<ServerUse>,
    pub advice: Vec<Advice>,
}

pub fn audit(scenario: &Scenario, provenance: &dyn Provenance, progress: &dyn Progress) -> Result<Audit> {
    let study = Study::new(scenario, &Question::of_one(scenario, None))?;
    let (mut check, mut advice, options) = (check::check(&study)?, advise::advise(&study, progress)?, &study.teams[0]);
    advice.iter_mut().for_each(|advice| advice.file = file_for(advice, provenance));
    let (mut transcripts, mut usage) = (0, Vec::new());
    if let Some(replayer) = options.first().replayer() {
        check.findings.extend(replayer.findings());
        (transcripts, usage) =
            (replayer.history.sessions().len(), CallCounts::of(options, &Sessions::new(options)?).by_server());
    }
    Ok(Audit { decided_by: decided_by(&check, provenance), check, transcripts, usage, advice })
}

fn file_for(advice: &Advice, provenance: &dyn Provenance) -> Option<String> {
    if let Proposal::Pins { pin, unpin } = &advice.proposal {
        let files: indexmap::IndexSet<String> =
            pin.iter().chain(unpin).filter_map(|name| provenance.of_server(name)).collect();
        return (!files.is_empty()).then(|| listed(files, usize::MAX));
    }
    let mut variables = advice.settings.as_ref()?["env"].as_object().into_iter().flatten();
    variables.find_map(|(name, _)| provenance.file_for_variable(name)).or_else(|| Some(PROJECT_SETTINGS.into()))
}

fn decided_by(check: &Checked, provenance: &dyn Provenance) -> String {
    let variable = |name: &str| provenance.of_variable(name).map(|place| format!("{name} in {place}"));
    let found = match check.rule {
        Rule::BetasDisabled => variable("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"),
        Rule::ToolSearchDenied => provenance.of_search_deny_rule().map(|place| format!("permissions.deny in {place}")),
        Rule::ModelUnsupported | Rule::ModelUnsupportedInRelease => {
            provenance.of_model().map(|place| format!("the model in {place}"))
        }
        Rule::FoundryOnAzure => variable("CLAUDE_CODE_USE_FOUNDRY"),
        Rule::VertexDefault => variable("CLAUDE_CODE_USE_VERTEX"),
        Rule::GatewayDefault | Rule::GatewayFallback | Rule::GatewayRejects => variable("ANTHROPIC_BASE_URL"),
        Rule::TurnedOff | Rule::BelowThreshold | Rule::SearchOn => variable(MODE_VARIABLE),
    };
    found.unwrap_or_else(|| "the client's default, as no file and no variable sets it".into())
}
