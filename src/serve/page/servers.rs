//! The list of servers, each with its size, its warnings and its settings.

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::json;

use super::fields::Field;
use super::server_settings::{ServerForm, TeamServer};
use crate::serve::history::Snapshot;
use crate::serve::sizes::{Scales, ServerSize};
use crate::units::{listed, printable, quantity, tokens};

/// The report lists them all.
const MOST_WARNINGS: usize = 4;

pub fn list(state: &Snapshot) -> Markup {
    let setups = &state.study.setups;
    let scales = Vec::from_iter(setups.iter().map(|setup| Scales::new(&setup.scenario)));
    let mut by_name: IndexMap<&str, (&Scales, Vec<TeamServer>)> = IndexMap::new();
    for (setup, scales) in setups.iter().zip(&scales) {
        for server in &setup.scenario.servers {
            by_name.entry(&server.name).or_insert((scales, Vec::new())).1.push(TeamServer::new(setup, server));
        }
    }
    // A new server comes first, where it is seen from the controls that added it.
    let added = state.review.added_servers();
    let newness = |name: &str| std::cmp::Reverse(added.iter().position(|added| added == name));
    by_name.sort_by_cached_key(|name, _| newness(name));
    html! {
        ul #servers aria-label="Servers" {
            @for (name, (scales, holdings)) in &by_name {
                (row(holdings, &scales.weigh(holdings[0].server), setups.len(), newness(name).0.is_some()))
            }
        }
    }
}

pub fn size_in_words(size: &ServerSize) -> String {
    format!("{}, {} tokens", quantity(size.tools, "tool"), tokens(size.tokens as f64))
}

/// `size` is that for the first team that has the server.
fn row(holdings: &[TeamServer], size: &ServerSize, teams_in_view: usize, is_new: bool) -> Markup {
    let (server, form) = (holdings[0].server, ServerForm(holdings));
    let remove = Field::new(json!({ "kind": "removeServer", "server": server.name }));
    let teams = holdings.iter().filter_map(|holding| holding.setup.team.as_ref());
    let is_empty = server.catalog.tools.is_empty() && !server.takes_recorded_tools && !server.connection.fails;
    html! {
        li.field id=(remove.part_id("row")) {
            div.row {
                span.name {
                    (printable(&server.name)) " "
                    @if is_new { span.new { "new" } " " }
                    small {
                        @if server.connection.fails { "fails to connect" }
                        @else if server.unmeasured.is_some() { "not measured" }
                        @else if server.takes_recorded_tools { "with the tools of the recorded sessions" }
                        @else { (size_in_words(size)) }
                        @if holdings.len() < teams_in_view { ", only for " (printable(&listed(teams, 3))) }
                    }
                }
                (remove.remove_button(&server.name))
            }
            div.warnings {
                @if is_empty && size.warnings.is_empty() {
                    p.warning { "It lists no tools, which most often means that the server did not start properly." }
                }
                @for warning in size.warnings.iter().take(MOST_WARNINGS) { p.warning { (printable(warning)) } }
                @if size.warnings.len() > MOST_WARNINGS { p.hint { "The report has its other warnings." } }
            }
            (form.controls())
        }
    }
}
