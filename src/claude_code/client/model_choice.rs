//! Which model a name means: aliases, the variables that repoint them, and names as people type them.

use super::models::{Model, is_other_vendors, known_id};
use super::release::RELEASES;
use super::{Provider, Settings, region};

/// A model as the user asked for it.
pub struct ChosenModel {
    pub model: Model,
    /// What its region costs against the list.
    pub regional_factor: f64,
    pub asks_long_window: bool,
}

/// A name without the words that ask for the 1M window.
struct TypedName<'a> {
    name: &'a str,
    asks_long_window: bool,
}

pub fn choose(settings: &Settings) -> ChosenModel {
    let asked = TypedName::parse(settings.model.as_deref().or(settings.env.text("ANTHROPIC_MODEL")).unwrap_or(""));
    let wanted = match &*alias_in(asked.name) {
        "" | "default" => TypedName::parse(default_name(settings)),
        _ => TypedName { asks_long_window: false, ..asked },
    };

    let alias = family_alias(&alias_in(wanted.name), settings);
    let built_in = RELEASES.alias(&alias, settings.version(), settings.provider());
    let repointed = settings.env.text(&format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()));
    let target = TypedName::parse(repointed.or(built_in).unwrap_or(wanted.name));

    let model = identify(target.name, built_in, settings);
    ChosenModel {
        regional_factor: settings.regional_factor(target.name, &model),
        model,
        asks_long_window: asked.asks_long_window || wanted.asks_long_window || target.asks_long_window,
    }
}

fn default_name(settings: &Settings) -> &str {
    let of_provider = match settings.provider() {
        Provider::Foundry | Provider::FoundryAzure => "sonnet",
        _ => &RELEASES.default_model,
    };
    let own = settings.env.text("ANTHROPIC_DEFAULT_MODEL").filter(|name| !name.eq_ignore_ascii_case("default"));
    own.unwrap_or(of_provider)
}

/// `Claude Opus` and `Default (recommended)`, as `/model` shows them, are `opus` and `default`.
fn alias_in(name: &str) -> String {
    let name = name.to_lowercase();
    name.trim_start_matches("claude ").trim_end_matches(" (recommended)").to_owned()
}

/// The family behind an alias that stands for another.
fn family_alias(alias: &str, settings: &Settings) -> String {
    match alias {
        // Opus serves plan mode only.
        "opusplan" => "sonnet",
        "best" if settings.provider() == Provider::Anthropic => "fable",
        "best" => "opus",
        other => other,
    }
    .to_owned()
}

/// `of_alias` is what the alias would have named, had no variable pointed it at `id`.
fn identify(id: &str, of_alias: Option<&str>, settings: &Settings) -> Model {
    let overridden = settings.model_overrides.iter().find(|(_, provider_id)| provider_id == id);
    let id = overridden.map_or(id, |(model, _)| model);
    if is_other_vendors(id) {
        return Model::of_other_vendor(id);
    }
    let default = || RELEASES.alias(&RELEASES.default_model, settings.version(), settings.provider());
    Model::find(id, of_alias.or_else(default).unwrap_or_default())
}

impl<'a> TypedName<'a> {
    /// Takes `opus[1m]`, `sonnet-4-6-1m` and `Opus 4.6 (1M context)`.
    fn parse(typed: &'a str) -> Self {
        const SEPARATORS: [char; 6] = [' ', '\u{A0}', '-', '_', '[', '('];
        let without = |text: &'a str, word: &str| {
            let (start, end) = text.split_at_checked(text.len().checked_sub(word.len())?)?;
            let ends_with_word = end.eq_ignore_ascii_case(word) && start.ends_with(SEPARATORS);
            ends_with_word.then(|| start.trim_end_matches(SEPARATORS))
        };
        let typed = typed.trim();
        let unclosed = typed.trim_end_matches([']', ')']);
        let before_context = without(unclosed, "context").unwrap_or(unclosed);
        match without(before_context, "1m") {
            Some(name) => Self { name: without(name, "with").unwrap_or(name), asks_long_window: true },
            None => Self { name: typed, asks_long_window: false },
        }
    }
}

impl Settings {
    /// A model's name as the client takes it, which is an alias or an id, and never as `/model` displays it.
    pub fn spelt_for_client(&self, typed: &str) -> String {
        let TypedName { name, asks_long_window } = TypedName::parse(typed);
        let alias = alias_in(name);
        let is_alias = matches!(&*alias, "default" | "inherit")
            || RELEASES.alias(&family_alias(&alias, self), self.version(), self.provider()).is_some();
        // A gateway or a provider has names of its own, which may look like a misspelt id.
        let is_routes_own = name.contains(['/', ':', '@'])
            || self.env.names_a_gateway()
            || self.provider() != Provider::Anthropic
            || self.model_overrides.iter().any(|(_, id)| id == name);
        let spelt = match known_id(name) {
            _ if is_alias => alias,
            _ if is_routes_own && !name.contains(char::is_whitespace) => name.to_owned(),
            Some(id) if !name.contains(id) => id.to_owned(),
            None if name.contains(char::is_whitespace) => {
                format!("claude-{}", alias.split_whitespace().collect::<Vec<_>>().join("-").replace('.', "-"))
            }
            _ => name.to_owned(),
        };
        if asks_long_window { spelt + "[1m]" } else { spelt }
    }

    /// As [`Self::regional_factor`], for a model that a transcript names without the region that the user asked for.
    pub fn recorded_regional_factor(&self, id: &str, model: &Model) -> f64 {
        let of_family = Self { model: model.family().map(str::to_owned), ..self.clone() };
        let asked_for = [self, &of_family].map(choose).into_iter().find(|chosen| chosen.model.id == model.id);
        asked_for.map_or_else(|| self.regional_factor(id, model), |chosen| chosen.regional_factor)
    }

    /// What a model that is asked for as `id` costs against the list, in the region that these settings lead to.
    fn regional_factor(&self, id: &str, model: &Model) -> f64 {
        let is_same_model = |name: &str| Model::find(name, model.listed_id()).id == model.id;
        let overridden = self.model_overrides.iter().find(|(name, _)| is_same_model(name));
        region::factor(overridden.map_or(id, |(_, provider_id)| provider_id), model, self)
    }

    pub fn chosen_model(&self) -> Model {
        choose(&self.as_read(&mut crate::finding::Findings::default())).model
    }
}
