//! Settings that bear on the context or its cost, and that the simulation does not follow.

use serde_json::Value;

use super::Effect::{
    AddsToContext, ChangesModel, ChangesOutput, ChangesPrice, ChangesPrompt, ChangesResults, ChangesSettings,
    TakesFromContext,
};
use super::plugins::Plugin;
use super::settings::PROCESS;
use super::state::UserState;
use super::{ClientConfig, Effect, SetupFact};
use crate::finding::{Finding, Findings};

/// The values of a setting that make a difference.
#[derive(Clone, Copy)]
enum When {
    /// Any but false, an empty one and `default`.
    Set,
    Off,
}

const SETTINGS: [(&str, When, Effect); 16] = [
    ("outputStyle", When::Set, ChangesPrompt),
    ("agent", When::Set, ChangesPrompt),
    ("includeGitInstructions", When::Off, TakesFromContext),
    ("disableBundledSkills", When::Set, TakesFromContext),
    ("disableWorkflows", When::Set, TakesFromContext),
    ("strictPluginOnlyCustomization", When::Set, TakesFromContext),
    ("claudeInChromeDefaultEnabled", When::Set, AddsToContext),
    ("availableModels", When::Set, ChangesModel),
    ("effortLevel", When::Set, ChangesOutput),
    ("alwaysThinkingEnabled", When::Off, ChangesOutput),
    ("fastMode", When::Set, ChangesPrice),
    ("advisorModel", When::Set, ChangesPrice),
    ("modelPricing", When::Set, ChangesPrice),
    ("policyHelper", When::Set, ChangesSettings),
    ("enableWorkflows", When::Off, TakesFromContext),
    ("bashOutputMaxChars", When::Set, ChangesResults),
];

/// Beside those that a scenario carries, which the client reports by itself.
const VARIABLES: [(&str, Effect); 9] = [
    ("CLAUDE_CODE_EXPERIMENTAL_CODE_MODE", ChangesPrompt),
    ("CLAUDE_CODE_SIMPLE_SYSTEM_PROMPT", ChangesPrompt),
    ("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", TakesFromContext),
    ("CLAUDE_CODE_DISABLE_WORKFLOWS", TakesFromContext),
    ("CLAUDE_CODE_DISABLE_CRON", TakesFromContext),
    ("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", AddsToContext),
    ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", AddsToContext),
    ("CLAUDE_CODE_EFFORT_LEVEL", ChangesOutput),
    ("MAX_THINKING_TOKENS", ChangesOutput),
];

/// The hooks whose output enters the context. They are never run here.
const HOOKS_WITH_OUTPUT: [&str; 2] = ["SessionStart", "UserPromptSubmit"];

pub fn find(setup: &ClientConfig, state: &UserState, plugins: &[Plugin]) -> Findings {
    let mut findings = Findings::default();
    for (setting, when, effect) in SETTINGS {
        let (value, place) = setup.settings.first(setting).unwrap_or((&state.document[setting], &state.place));
        findings.extend(when.holds(value).then(|| not_modelled(setting, place, effect)));
    }
    for (variable, effect) in VARIABLES {
        let is_set = setup.variables.get(variable).is_some_and(|value| !value.trim().is_empty());
        // Zero is a switch's off, but a figure for the others.
        let is_off = setup.switch(variable) == Some(false) && effect != ChangesOutput;
        let place = setup.settings.file_setting(variable).unwrap_or(PROCESS);
        findings.extend((is_set && !is_off).then(|| not_modelled(variable, place, effect)));
    }
    if setup.settings.value("disableAllHooks") != true {
        for layer in setup.settings.layers_under("allowManagedHooksOnly") {
            findings.extend(hooks_with_output(&layer.document["hooks"], &layer.place));
        }
        for plugin in plugins {
            findings.extend(hooks_with_output(&plugin.hooks(), &plugin.place()));
        }
    }
    findings
}

pub fn not_modelled(setting: &str, place: &str, effect: Effect) -> Finding {
    Finding::warning(setting, SetupFact::SettingNotModelled { setting: setting.into(), place: place.into(), effect })
}

fn hooks_with_output(hooks: &Value, place: &str) -> Findings {
    let events = HOOKS_WITH_OUTPUT.into_iter().filter(|event| When::Set.holds(&hooks[event]));
    events.map(|event| not_modelled(&format!("hooks.{event}"), place, AddsToContext)).collect()
}

impl When {
    fn holds(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Off, value) => value == false,
            (Self::Set, Value::Null) => false,
            (Self::Set, Value::Bool(on)) => *on,
            (Self::Set, Value::Number(_)) => true,
            (Self::Set, Value::String(text)) => !text.is_empty() && !text.eq_ignore_ascii_case("default"),
            (Self::Set, Value::Array(items)) => !items.is_empty(),
            (Self::Set, Value::Object(entries)) => !entries.is_empty(),
        }
    }
}
