//! The controls for tool search and the model.

use std::sync::LazyLock;

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::json;

use super::fields::{DIFFERS, Field, ListItem, Selected, agreed};
use crate::claude_code::client::{Decision, LONG_WINDOW, MODELS, Mode, Model};
use crate::serve::review::{ResolvedReview, TeamSetup};
use crate::setup::SizedSetup;
use crate::units::{listed, number, printable, tokens};

/// By family. The table has the oldest model first, and this list the newest.
static KNOWN_MODELS: LazyLock<Vec<ListItem>> = LazyLock::new(|| {
    let mut families: IndexMap<&str, Vec<ListItem>> = IndexMap::new();
    for model in MODELS.models.iter().rev() {
        let family = model.family().unwrap_or("other");
        let item = |id: String, window: u32| ListItem {
            group: Some(family[..1].to_uppercase() + &family[1..]),
            ..ListItem::new(&id, format!("{}: {}", id.trim_start_matches("claude-"), facts(model, window.into())))
        };
        let items = families.entry(family).or_default();
        items.push(item(model.id.clone(), model.window));
        let has_long_form = model.offers_1m && model.window < LONG_WINDOW;
        items.extend(has_long_form.then(|| item(format!("{}[1m]", model.id), LONG_WINDOW)));
    }
    families.into_values().flatten().collect()
});

pub fn mode(study: &ResolvedReview) -> Markup {
    let choices = [
        ListItem::new("unset", "Claude Code's default"),
        ListItem::new("true", "On: tools load when needed"),
        ListItem::new("false", "Off: all tools load at the start"),
        ListItem::new("auto", "Auto: on once tools are large"),
    ];
    let is_auto = |setup: &TeamSetup| setup.mode().percent().is_some();
    let chosen = agreed(&study.setups, |setup| if is_auto(setup) { Mode::Auto } else { setup.mode() });
    let percent = agreed(&study.setups, |setup| setup.mode().percent()).flatten();
    html! {
        (Field::new(json!({ "kind": "mode" })).select("Tool search", &choices, &chosen.map_or(DIFFERS, |mode| Selected::Value(mode.to_string()))))
        @if chosen == Some(Mode::Auto) {
            (Field::new(json!({ "kind": "threshold" })).number("On once tools fill this % of the window", percent, ""))
            p.hint #flip { (by_team(study, flip)) }
        }
    }
}

fn flip(sized: &SizedSetup) -> String {
    let (conditions, counted) = (&sized.client.conditions, sized.startup(Mode::Auto).counted());
    let decision_at = |percent| conditions.rule(Mode::AutoAt(percent), counted).decision();
    match conditions.flip_percent(counted).filter(|&at| at > 0 && decision_at(at - 1) != decision_at(at)) {
        Some(at) => {
            let below = if decision_at(at - 1) == Decision::Fails { "requests fail" } else { "search is on" };
            format!("With these servers it flips at {at}: {below} up to {}, and search is off from {at}.", at - 1)
        }
        None => "With this setup, no number from 1 to 100 changes whether search is on.".into(),
    }
}

pub fn model(study: &ResolvedReview) -> Markup {
    let model = agreed(&study.setups, |setup| setup.scenario.settings.model.clone().unwrap_or_default());
    let unlisted = model.iter().filter(|id| !id.is_empty() && KNOWN_MODELS.iter().all(|known| known.value != **id));
    let mut choices = vec![ListItem::new("", "Claude Code's default")];
    choices.extend(unlisted.map(ListItem::plain).chain(KNOWN_MODELS.iter().cloned()));
    let in_use = |sized: &SizedSetup| {
        let client = &sized.client;
        format!("{} has a window of {} tokens here.", client.model.id, tokens(client.window() as f64))
    };
    html! {
        (Field::new(json!({ "kind": "model" })).select("Model", &choices, &model.map_or(DIFFERS, Selected::Value)))
        p.hint { (by_team(study, in_use)) " The list has prices for a million tokens, in / out." }
    }
}

fn facts(model: &Model, window: u64) -> String {
    let dollars = |price: f64| if price.fract() == 0.0 { number(price) } else { format!("{price:.2}") };
    format!("{} window, ${} / ${}", tokens(window as f64), dollars(model.prices.input), dollars(model.prices.output))
}

/// A sentence about the setup that the controls show, or several where the teams in view differ.
fn by_team(study: &ResolvedReview, sentence: impl Fn(&SizedSetup) -> String) -> String {
    let mut teams_by_sentence: IndexMap<String, Vec<&str>> = IndexMap::new();
    for TeamSetup { team, place: (team_place, option), .. } in &study.setups {
        let sized = study.compared.teams[*team_place].all[*option].sized();
        teams_by_sentence.entry(sentence(sized)).or_default().extend(team.as_deref());
    }
    let is_one = teams_by_sentence.len() == 1;
    let said = |(sentence, teams): (String, Vec<&str>)| {
        if is_one { sentence } else { format!("For {}: {sentence}", listed(teams, 3)) }
    };
    printable(&Vec::from_iter(teams_by_sentence.into_iter().map(said)).join(" ")).into_owned()
}
