//! The controls, filled in from the current state.

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use serde_json::json;

use super::fields::{Field, ListItem, Selected};
use crate::catalog::presets;
use crate::claude_code::client::{LONG_WINDOW, MODELS, Mode};
use crate::limits;
use crate::scenario::format::TeamSection;
use crate::scenario::{Server, WorkloadPreset};
use crate::serve::history::Snapshot;
use crate::serve::origin::PageSource;
use crate::serve::review::{Review, TeamSetup, has_own_shape};
use crate::units::{listed, printable, quantity};

const DIFFERS: Selected = Selected::Other("differs by team");

pub fn controls(state: &Snapshot, origin: &PageSource) -> Markup {
    let (review, study) = (&state.review, &state.study);
    let teams = study.draft.file.teams.clone().unwrap_or_default();
    let names_files = study.draft.file.clone().paths().next().is_some();
    html! {
        a #skip href="#report" { "Skip to the report" }
        section #options { h2 { "Options" } (options(review)) }
        section #setup {
            h2 { "Setup" }
            p.hint #destination { (printable(&destination(review))) }
            @if teams.len() > 1 { (team_in_view(review, &teams)) }
            (servers(&study.setups))
            (mode(&study.setups))
            (model(&study.setups))
        }
        section #work {
            h2 { "Work" }
            p.hint { "All options do this work." }
            (workload(&study.setups))
            @for (name, team) in &teams { (team_size(name, team)) }
            @if teams.is_empty() {
                div.field #first-team { (Field::new(json!({ "kind": "addTeam" })).button("Add a team, for a monthly bill")) }
            }
        }
        section #reproduce {
            h2 { "The same figures in a terminal" }
            p.hint {
                "Download the scenario"
                @if names_files { " into the folder of the original, since it names files from there," }
                " and run:"
            }
            pre #command { (printable(&study.command)) }
            @if origin.scenario.draft.is_from_a_file() { p.hint { "Your own file is never changed." } }
        }
    }
}

/// The value that all the items have, if they agree.
fn agreed<T, V: PartialEq>(items: &[T], value_of: impl Fn(&T) -> V) -> Option<V> {
    let first = value_of(items.first()?);
    items.iter().all(|item| value_of(item) == first).then_some(first)
}

fn options(review: &Review) -> Markup {
    let kept = review.kept_options();
    let views = [ListItem::new("modes", "modes of tool search"), ListItem::new("options", "options, side by side")];
    let comparing = Selected::Value(review.comparing.name().into());
    html! {
        (Field::new(json!({ "kind": "compare" })).select("Compare", &views, &comparing))
        @if !review.is_first_draft() {
            ul #kept {
                @for (place, option) in kept.iter().enumerate() {
                    li.field.row {
                        span.name { (printable(&option.name)) @if place == 0 { " " small { "reference" } } }
                        @if kept.len() > 1 {
                            (Field::new(json!({ "kind": "removeOption", "option": option.name })).remove_button(&option.name))
                        }
                    }
                }
                // The row is always there, so that the first change does not move the controls under the pointer.
                li.field.row #what-if {
                    span.name { (review.what_if_name()) @if !review.has_what_if() { " " small { "no changes yet" } } }
                    @if review.has_what_if() { (Field::new(json!({ "kind": "discard" })).button("Discard")) }
                }
            }
        }
        @if kept.len() > 1 {
            @let names = Vec::from_iter(kept.iter().map(|option| ListItem::plain(&option.name)));
            (Field::new(json!({ "kind": "showOption" })).select("Start from", &names, &Selected::Value(review.start_name().into())))
        }
        (Field::new(json!({ "kind": "keep" })).text_and_submit("Keep this setup under the name", "Keep"))
    }
}

fn destination(review: &Review) -> String {
    if review.is_first_draft() {
        "Build your setup. Once you keep it, later changes are compared with it.".into()
    } else {
        format!("Changes go into “{}”.", review.what_if_name())
    }
}

fn team_in_view(review: &Review, teams: &IndexMap<String, TeamSection>) -> Markup {
    let choices: Vec<_> =
        [ListItem::new("", "every team")].into_iter().chain(teams.keys().map(ListItem::plain)).collect();
    let chosen = Selected::Value(review.team.clone().unwrap_or_default());
    Field::new(json!({ "kind": "showTeam" })).select("Show and change the setup and workload of", &choices, &chosen)
}

/// A server as one team has it.
struct TeamServer<'a> {
    team: &'a str,
    server: &'a Server,
}

fn servers(setups: &[TeamSetup]) -> Markup {
    let mut by_name: IndexMap<&str, Vec<TeamServer>> = IndexMap::new();
    for setup in setups {
        for server in &setup.scenario.servers {
            let team = setup.team.as_deref().unwrap_or_default();
            by_name.entry(&server.name).or_default().push(TeamServer { team, server });
        }
    }
    let is_missing = |name: &&str| by_name.get(name).is_none_or(|holdings| holdings.len() < setups.len());
    let addable: Vec<ListItem> = presets::names().filter(is_missing).map(ListItem::plain).collect();
    html! {
        ul #servers aria-label="Servers" {
            @for (name, holdings) in &by_name { (server(name, holdings, setups.len())) }
        }
        (Field::new(json!({ "kind": "addPreset" })).select_and_submit("Add a preset", &addable, "Add"))
        div.field #field-upload {
            label for="upload" { "Add a catalog file" }
            input #upload type="file" data-most-bytes=(limits::UPLOAD_BYTES);
        }
    }
}

fn server(name: &str, holdings: &[TeamServer], teams_in_view: usize) -> Markup {
    let field = |kind: &str| Field::new(json!({ "kind": kind, "server": name }));
    let tools = agreed(holdings, |holding| holding.server.catalog.tools.len()).map(|tools| quantity(tools, "tool"));
    let teams = (holdings.len() < teams_in_view)
        .then(|| format!("only {}", listed(holdings.iter().map(|holding| holding.team), 3)));
    let is_outside_workload = holdings.iter().all(|holding| holding.server.usage == 0.0);
    html! {
        li.field id={ "server-" (url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>()) } {
            div.row {
                span.name { (printable(name)) " " small { (printable(&Vec::from_iter(tools.into_iter().chain(teams)).join(", "))) } }
                (field("pin").checkbox("Pin", name, agreed(holdings, |holding| holding.server.always_load == Some(true))))
                (field("removeServer").remove_button(name))
            }
            @if is_outside_workload {
                (field("calls").number(&format!("Calls to {name} a session"), agreed(holdings, |holding| holding.server.calls_per_session)))
            }
        }
    }
}

fn mode(setups: &[TeamSetup]) -> Markup {
    let choices = [
        ListItem::new("unset", "unset: the client chooses"),
        ListItem::new("true", "true: search for tools"),
        ListItem::new("false", "false: load all up front"),
        ListItem::new("auto", "auto: search above a threshold"),
    ];
    let mode = agreed(setups, TeamSetup::mode);
    let threshold = mode.and_then(Mode::percent);
    let chosen = mode.map(|mode| if threshold.is_some() { Mode::Auto } else { mode });
    let chosen = chosen.map_or(DIFFERS, |mode| Selected::Value(mode.to_string()));
    html! {
        (Field::new(json!({ "kind": "mode" })).select("Tool search", &choices, &chosen))
        @if let Some(percent) = threshold {
            (Field::new(json!({ "kind": "threshold" })).number("Threshold, in % of the window", Some(percent.into())))
        }
    }
}

fn model(setups: &[TeamSetup]) -> Markup {
    let model = agreed(setups, |setup| setup.scenario.settings.model.clone().unwrap_or_default());
    let mut ids = IndexSet::from([String::new()]);
    for known in &MODELS.models {
        ids.insert(known.id.clone());
        ids.extend((known.offers_1m && known.window < LONG_WINDOW).then(|| format!("{}[1m]", known.id)));
    }
    ids.extend(model.clone());
    let choice =
        |id: String| if id.is_empty() { ListItem::new(id, "the client's default") } else { ListItem::plain(id) };
    let choices: Vec<ListItem> = ids.into_iter().map(choice).collect();
    Field::new(json!({ "kind": "model" })).select("Model", &choices, &model.map_or(DIFFERS, Selected::Value))
}

fn workload(setups: &[TeamSetup]) -> Markup {
    let workloads = Vec::from_iter(setups.iter().map(|setup| &setup.scenario.workload));
    let preset = agreed(&workloads, |workload| (!has_own_shape(workload)).then(|| workload.preset.unwrap_or_default()));
    let chosen = match preset {
        Some(Some(preset)) => Selected::Value(preset.name().into()),
        Some(None) => Selected::Other("the scenario's own"),
        None => DIFFERS,
    };
    let choice =
        |preset: &WorkloadPreset| ListItem::new(preset.name(), format!("{}: {}", preset.name(), preset.about()));
    let choices: Vec<ListItem> = WorkloadPreset::ALL.iter().map(choice).collect();
    let is_generated = workloads.iter().all(|workload| workload.is_generated());
    let sessions = agreed(&workloads, |workload| workload.sessions.map_or(crate::workload::DEFAULT_SESSIONS, |n| n.0));
    html! {
        (Field::new(json!({ "kind": "workload" })).select("Workload", &choices, &chosen))
        @if is_generated {
            (Field::new(json!({ "kind": "sessions" })).number("Sessions to simulate", sessions.map(f64::from)))
        }
    }
}

fn team_size(name: &str, team: &TeamSection) -> Markup {
    let field = |kind: &str| Field::new(json!({ "kind": kind, "team": name }));
    html! {
        fieldset {
            legend { (printable(name)) }
            (field("people").number("People", team.people.map(|people| people.0.into())))
            (field("sessionsPerPerson").number("Sessions each, a month", team.sessions_per_person_month.map(|each| each.0)))
            @if team.actual_monthly_usd.is_some() { p.hint { "Its known bill is scaled to this size." } }
        }
    }
}
