//! A scenario as each group of its fitted workload has it. What the scenario states replaces what was fitted.

use super::format::GroupSection;
use super::{RecordedKey, Scenario};
use crate::claude_code::client::Settings;

impl Scenario {
    /// One scenario for each group. There is none unless the workload was fitted.
    pub(crate) fn by_group(&self) -> impl Iterator<Item = Self> {
        self.workload.session_groups().iter().map(|group| Self { settings: self.settings_in(group), ..self.clone() })
    }

    fn settings_in(&self, group: &GroupSection) -> Settings {
        let mut settings = self.settings.clone();
        if settings.model.is_none() && settings.env.text("ANTHROPIC_MODEL").is_none() {
            settings.model.clone_from(&group.model);
            settings.auto_compact_window = settings.auto_compact_window.or(group.auto_compact_window.map(|own| own.0));
        }
        if !self.draft.states(RecordedKey::CacheLifetime) {
            settings.cache_ttl = group.cache_ttl.unwrap_or(settings.cache_ttl);
        }
        if !self.draft.states(RecordedKey::Entrypoint) {
            settings.entrypoint = group.entrypoint.unwrap_or(settings.entrypoint);
        }
        settings.builtin_tools = settings.builtin_tools.or_else(|| Some(group.builtin_tools.clone()?.0));
        if settings.baseline.is_none() && settings.baseline_offset.is_none() {
            settings.baseline_offset = self.offset_of(group, &settings);
        }
        settings
    }

    /// A group's offset in the tokens of the model in use. Its surplus already holds the memory that the user's file
    /// states, as far as it has room for that.
    pub(crate) fn offset_of(&self, group: &GroupSection, settings: &Settings) -> Option<i32> {
        let in_use = settings.chosen_model().generation;
        let on_own_model = |model: &String| Settings { model: Some(model.clone()), ..Settings::default() };
        let fitted_in = group.model.as_ref().map_or(in_use, |model| on_own_model(model).chosen_model().generation);
        let offset = f64::from(group.baseline_offset?.0) * in_use.per_token_of(fitted_in);
        let memory = self.draft.written().file.memory_tokens.map_or(0.0, |tokens| f64::from(tokens.0));
        Some((offset - memory.min(offset.max(0.0))).round() as i32)
    }
}
