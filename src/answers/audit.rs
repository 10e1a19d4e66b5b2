//! What does my own setup cost, and what should I change?

use serde::Serialize;

use super::check::{self, Checked};
use crate::advise::{self, Advice, CallCounts, Proposal, ServerUse};
use crate::claude_code::client::{MODE_VARIABLE, Rule, SEARCH_TOOL};
use crate::claude_code::config::SettingsFiles;
use crate::compare::{Question, Sessions, Study};
use crate::error::Result;
use crate::progress::Progress;
use crate::scenario::Scenario;
use crate::units::{distinct, listed};

const PROJECT_SETTINGS: &str = ".claude/settings.json";

/// Where the settings of an audited scenario were found.
pub struct Provenance<'a> {
    pub settings: &'a SettingsFiles,
    /// By server: the file that has its entry.
    pub servers: foldhash::HashMap<&'a str, &'a str>,
    pub has_mode_flag: bool,
    pub has_model_flag: bool,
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

pub fn audit(scenario: &Scenario, provenance: &Provenance, progress: &dyn Progress) -> Result<Audit> {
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

fn file_for(advice: &Advice, provenance: &Provenance) -> Option<String> {
    if let Proposal::Pins { pin, unpin } = &advice.proposal {
        let files = distinct(pin.iter().chain(unpin).filter_map(|name| provenance.servers.get(name.as_str())));
        return (!files.is_empty()).then(|| listed(files, usize::MAX));
    }
    let mut variables = advice.settings.as_ref()?["env"].as_object().into_iter().flatten();
    Some(variables.find_map(|(name, _)| provenance.settings.file_setting(name)).unwrap_or(PROJECT_SETTINGS).into())
}

fn decided_by(check: &Checked, provenance: &Provenance) -> String {
    let settings = provenance.settings;
    let variable = |name: &str| settings.place_of_variable(name).map(|place| format!("{name} in {place}"));
    let found = match check.rule {
        Rule::BetasDisabled => variable("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"),
        Rule::ToolSearchDenied => {
            settings.place_of_rule_denying(SEARCH_TOOL).map(|place| format!("permissions.deny in {place}"))
        }
        Rule::ModelUnsupported | Rule::ModelUnsupportedInRelease => {
            let place = provenance.has_model_flag.then(|| "the --model flag".into()).or(settings.place_of_model());
            place.map(|place| format!("the model in {place}"))
        }
        Rule::FoundryOnAzure => variable("CLAUDE_CODE_USE_FOUNDRY"),
        Rule::VertexDefault => variable("CLAUDE_CODE_USE_VERTEX"),
        Rule::GatewayDefault | Rule::GatewayFallback | Rule::GatewayRejects => variable("ANTHROPIC_BASE_URL"),
        _ if provenance.has_mode_flag => Some(format!("{MODE_VARIABLE} in the --mode flag")),
        Rule::TurnedOff | Rule::BelowThreshold | Rule::SearchOn => variable(MODE_VARIABLE),
    };
    found.unwrap_or_else(|| "the client's default, as no file and no variable sets it".into())
}
