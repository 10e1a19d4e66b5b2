//! The controls beside the report, filled in from the current state.

use maud::{Markup, html};
use serde_json::json;

use super::fields::{Field, ListItem, Selected, step_button};
use super::{adding, client, options, servers, work};
use crate::report::format::html::paste;
use crate::serve::desk::{Desk, DeskStep};
use crate::serve::history::Snapshot;
use crate::serve::origin::PageSource;
use crate::units::printable;

pub fn controls(desk: &Desk, origin: &PageSource) -> Markup {
    let state = desk.history.current();
    let (review, study) = (&state.review, &state.study);
    html! {
        a #skip href="#report" { "Skip to the report" }
        section #adding {
            h2 { "Add a server" }
            (adding::controls(&study.setups))
        }
        section #setup {
            h2 { "Servers" }
            p.hint #destination {
                "Your changes go into “" (review.what_if_name()) "”, and are compared with “" (printable(&review.start().name)) "”."
            }
            (team_in_view(state))
            (servers::list(state))
        }
        section #client { h2 { "Claude Code" } (client::mode(study)) (client::model(study)) }
        section #options { h2 { "Options to compare" } (options::controls(review)) }
        section #work { h2 { "The work that is done" } (work::controls(state)) }
        section #reproduce { h2 { "The same figures in a terminal" } (reproduce(state)) }
        section #keeping { h2 { "Your work" } (keeping(desk, origin)) }
    }
}

fn team_in_view(state: &Snapshot) -> Markup {
    let teams = state.study.whole.draft.team_names();
    let choices =
        Vec::from_iter([ListItem::new("", "Every team")].into_iter().chain(teams.iter().map(ListItem::plain)));
    let chosen = Selected::Value(state.review.team().unwrap_or_default().into());
    html! {
        @if teams.len() > 1 { (Field::new(json!({ "kind": "showTeam" })).select("Make changes for", &choices, &chosen)) }
    }
}

fn reproduce(state: &Snapshot) -> Markup {
    let names_files = state.study.whole.draft.file.clone().paths().next().is_some();
    html! {
        p.hint {
            "Download the scenario"
            @if names_files { " into the folder of the original, since it names files from there," }
            " and run:"
        }
        div #command { (paste(&state.study.command)) }
        button #figures type="button" data-download="figures.json" aria-label="Download figures" { "↓ Figures as JSON" }
    }
}

fn keeping(desk: &Desk, origin: &PageSource) -> Markup {
    html! {
        p.hint {
            @if desk.not_kept.is_none() { "It is saved as you go, and comes back when you run the command again. " }
            @if origin.file.is_some() { "Your scenario file is never changed. " }
            @if desk.history.current().review.original.text != origin.original.text {
                "This work is on an earlier version of the scenario. Start again to see the present one."
            }
        }
        (step_button(DeskStep::StartAgain, "Start again", true))
    }
}
