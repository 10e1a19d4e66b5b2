//! A comparison across teams: the bill of each under each option, and what each has to change.

use super::super::{footer_of, key_figures, paste, status_cell};
use super::tables;
use super::team_charts::is_billed;
use crate::advise::Rollout;
use crate::answers::compare::Compared;
use crate::compare::phrases::{caption, mark, quoted, what_is_wrong};
use crate::compare::{OptionResult, Ranking, Status};
use crate::finding::Severity;
use crate::report::document::{Document, TableCell, TextTable};
use crate::stats::Range;
use crate::units::{change_usd, excerpt, grouped, listed, number, percent, quantity, rough_usd, signed};

const LONGEST_HEADER: usize = 18;

/// The whole bill under each option, and then each team's part of it.
pub fn add_overview(document: &mut Document, comparison: &Compared) {
    add_totals(document, &comparison.ranking);
    add_bills_by_team(document, comparison);
}

fn add_totals(document: &mut Document, ranking: &Ranking) {
    let row = |(place, option): (usize, &OptionResult)| {
        let change = ranking.change(place, ranking.base()).filter(|_| place != ranking.base());
        vec![
            tables::label(ranking, place).into(),
            status_cell(option),
            key_figures::cost(option).unwrap_or("-".into()).into(),
            option.monthly.and_then(|monthly| monthly.range_usd).and_then(range_of_bill).unwrap_or_default().into(),
            change.map_or_else(String::new, |change| signed(change, percent)).into(),
        ]
    };

    let headers =
        ["all teams", "status", if ranking.has_bills() { ">a month" } else { ">a session" }, ">range", ">change"];
    document.grid(TextTable::new(headers, ranking.options.iter().enumerate().map(row)));
}

fn range_of_bill(range: Range) -> Option<String> {
    let (low, high) = (rough_usd(range.low), rough_usd(range.high));
    (low != high).then(|| format!("{low} to {high}"))
}

/// A row for each option, and a column for each team; or the other way round, if that is narrower.
fn add_bills_by_team(document: &mut Document, comparison: &Compared) {
    let (teams, base) = (&comparison.teams, comparison.ranking.base());
    let options: Vec<String> = comparison.ranking.options.iter().map(|option| caption(option.name())).collect();
    let headers = |names: Vec<&str>| {
        let names = names.into_iter().map(|name| format!(">{}", excerpt(name, LONGEST_HEADER)));
        std::iter::once("by team".to_owned()).chain(names).collect::<Vec<_>>()
    };
    let row = |label: &str, cells: Vec<TableCell>| Vec::from_iter([label.to_owned().into()].into_iter().chain(cells));
    document.grid(if options.len() < teams.len() {
        let cells = |team| (0..options.len()).map(|option| cell(team, option, base)).collect();
        let rows = teams.iter().map(|team| row(team.team_name(), cells(team)));
        TextTable::new(headers(options.iter().map(String::as_str).collect()), rows)
    } else {
        let cells = |option| teams.iter().map(|team| cell(team, option, base)).collect();
        let rows = options.iter().enumerate().map(|(option, name)| row(name, cells(option)));
        TextTable::new(headers(teams.iter().map(Compared::team_name).collect()), rows)
    });
    let subscriptions = match teams.iter().all(is_billed) {
        true => "",
        false => " A subscription is not in the dollars, and its change is a share of its use.",
    };
    document.note(format!(
        "Each team has its month with {}, and its change from that. A range is over what the scenario leaves unstated.{subscriptions}",
        quoted(comparison.ranking.options[base].name())
    ));
    let causes = teams.iter().flat_map(|team| {
        let cause = |option: &OptionResult| {
            let wrong = what_is_wrong(option).filter(|_| matches!(option.status, Status::Fails | Status::MayFail))?;
            Some(format!("For the team “{}” with {}, {wrong}.", team.team_name(), quoted(option.name())))
        };
        team.ranking.options.iter().filter_map(cause)
    });
    document.list(causes);
}

/// A change is shown as one, since two rounded totals would hide or inflate it.
fn cell(team: &Compared, place: usize, base: usize) -> TableCell {
    let (ranking, option) = (&team.ranking, &team.ranking.options[place]);
    let figure = match (is_billed(team), ranking.change(place, base).filter(|_| place != base)) {
        (true, Some(_)) => ranking.monthly_gap(place, base).map(change_usd),
        (true, None) => option.bill_in_words(),
        (false, Some(change)) => Some(format!("{} of use", signed(change, percent))),
        (false, None) => option.has_figures.then(|| "subscription".into()),
    };
    let text = Vec::from_iter(figure.into_iter().chain(mark(option))).join(", ");
    if mark(option).is_some() { TableCell { text, ..status_cell(option) } } else { text.into() }
}

/// Teams that have the same steps to take share them.
pub fn add_steps(document: &mut Document, comparison: &Compared) {
    let mut by_option = indexmap::IndexMap::<String, Vec<_>>::new();
    for team in &comparison.teams {
        let chosen = comparison.ranking.winning().or(team.ranking.winning());
        let Some((steps, chosen)) = team.paste.clone().zip(chosen) else { continue };
        by_option.entry(quoted(chosen.name())).or_default().push((Some(team.team_name()), steps));
    }
    for (chosen, changes) in by_option {
        if comparison.ranking.winning().is_none() || !comparison.price_of_change.is_empty() {
            document.text(format!("To roll out {chosen}:"));
        }
        paste::add_rollout(document, &Rollout::of(changes));
    }
}

pub fn add_details(document: &mut Document, comparison: &Compared) {
    for part in &comparison.teams {
        let Some(team) = &part.team else { continue };
        let people = if team.people == 1 { "1 person".into() } else { format!("{} people", grouped(team.people)) };
        let sessions = number(team.sessions_per_month);
        document.heading(format!(
            "{}: {people}, {sessions} session{} a month on {}",
            team.name,
            if sessions == "1" { "" } else { "s" },
            part.inputs.model
        ));
        document.text(part.ranking.verdict.as_str());
        tables::add_options(document, &part.ranking, comparison.ranking.base());
    }
    if !comparison.teams.is_empty() {
        tables::add_note_on_options(document, &comparison.ranking);
    }
}

pub fn footer(comparison: &Compared) -> String {
    footer_of(&basis(comparison), &comparison.ranking.unmeasured)
}

/// What the teams' inputs have in common, on one line.
fn basis(comparison: &Compared) -> String {
    let of_teams = |input: &dyn Fn(&Compared) -> String| {
        let values: indexmap::IndexSet<String> = comparison.teams.iter().map(input).collect();
        excerpt(&listed(values, 3), 80)
    };
    let workload =
        |team: &Compared| team.inputs.workload.as_ref().map(|workload| workload.name.clone()).unwrap_or_default();
    let parts = [
        excerpt(&comparison.inputs.scenario, 80),
        format!("{} on {}", quantity(comparison.teams.len(), "team"), of_teams(&|team| team.inputs.model.clone())),
        format!("Claude Code {}", of_teams(&|team| team.inputs.client_version.to_string())),
        format!("{} workloads", of_teams(&workload)),
        format!("{} a team", of_teams(&|team| quantity(team.ranking.sessions, "session"))),
    ];
    parts.join(" · ")
}

pub fn add_basis(document: &mut Document, comparison: &Compared) {
    let inputs = &comparison.inputs;
    let as_of = |date| format!("Prices are the list prices of {date}, unless the scenario sets them.");
    let prices = inputs.prices_as_of.as_ref().map(as_of);
    document.heading("Assumptions");
    document.list(comparison.findings.messages(Severity::Assumption).into_iter().chain(prices));
    document.note(format!("{} · ctxbudget {}", basis(comparison), inputs.ctxbudget_version));
}
