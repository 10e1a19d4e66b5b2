//! A comparison across teams: the bill of each under each option, and what each has to change.

use super::super::{footer_of, paste};
use super::charts::{self};
use super::drawing::Drawing;
use super::{startup_charts, tables};
use crate::advise::Rollout;
use crate::answers::compare::Compared;
use crate::compare::phrases::{mark, quoted, remark, what_is_wrong};
use crate::compare::{Metric, OptionResult, Ranking, Status};
use crate::finding::Severity;
use crate::report::chart::{self, Bar, Bars, Chart, Marker, Panel, Plot};
use crate::report::document::Document;
use crate::scenario::Billing;
use crate::stats::Range;
use crate::units::{excerpt, grouped, listed, number, percent, quantity, rough_usd, signed, tokens};

/// A chart has no room for more teams than this, and no colours.
const MOST_TEAMS_DRAWN: usize = 6;
const LONGEST_HEADER: usize = 18;

/// The whole bill under each option, and then each team's part of it.
pub fn add_overview(document: &mut Document, comparison: &Compared) {
    add_totals(document, &comparison.ranking);
    add_bills_by_team(document, comparison);
}

fn add_totals(document: &mut Document, ranking: &Ranking) {
    let row = |(place, option): (usize, &OptionResult)| {
        let is_first = place == 0;
        vec![
            tables::label(option),
            bill(ranking, place).unwrap_or("-".into()),
            option.monthly.and_then(|monthly| monthly.range_usd).and_then(range_of_bill).unwrap_or_default(),
            ranking.change(place, 0).filter(|_| !is_first).map_or_else(String::new, |change| signed(change, percent)),
        ]
    };
    document.table(["all teams", ">a month", ">range", ">change"], ranking.options.iter().enumerate().map(row));
}

/// A row for each option, and a column for each team; or the other way round, if that is narrower.
fn add_bills_by_team(document: &mut Document, comparison: &Compared) {
    let teams: Vec<(&str, &Ranking)> = comparison.teams.iter().map(|team| (team.team_name(), &team.ranking)).collect();
    let options: Vec<String> = comparison.ranking.options.iter().map(|option| option.name().to_string()).collect();
    let headers = |names: Vec<&str>| {
        let names = names.into_iter().map(|name| format!(">{}", excerpt(name, LONGEST_HEADER)));
        std::iter::once("by team".to_owned()).chain(names).collect::<Vec<_>>()
    };
    let row = |label: &str, cells: Vec<String>| [vec![label.to_owned()], cells].concat();
    if options.len() < teams.len() {
        let cells = |ranking| (0..options.len()).map(|option| cell(ranking, option)).collect();
        let rows = teams.iter().map(|(team, ranking)| row(team, cells(ranking)));
        document.table(headers(options.iter().map(String::as_str).collect()), rows);
    } else {
        let cells = |option| teams.iter().map(|(_, ranking)| cell(ranking, option)).collect();
        let rows = options.iter().enumerate().map(|(option, name)| row(name, cells(option)));
        document.table(headers(teams.iter().map(|(team, _)| *team).collect()), rows);
    }
    let has_subscription = comparison.teams.iter().any(|team| !is_billed(team));
    let subscriptions = if has_subscription {
        " A subscription is not in the dollars, and its change is a share of its use."
    } else {
        ""
    };
    document
        .note(format!("A * marks the best option, and any within 1% of it. A range is over what the scenario leaves unstated.{subscriptions}"));

    let causes = comparison.teams.iter().flat_map(|team| {
        let cause = |option: &OptionResult| {
            let wrong = what_is_wrong(option).filter(|_| matches!(option.status, Status::Fails | Status::MayFail))?;
            Some(format!("For {} with {}, {wrong}.", team.team_name(), quoted(option.name())))
        };
        team.ranking.options.iter().filter_map(cause)
    });
    document.list(causes);
}

fn cell(ranking: &Ranking, place: usize) -> String {
    Vec::from_iter(bill(ranking, place).into_iter().chain(mark(&ranking.options[place]))).join(" ")
}

/// None where too many sessions stop.
fn bill(ranking: &Ranking, place: usize) -> Option<String> {
    let option = &ranking.options[place];
    let of_use = |used: f64| match ranking.change(place, 0).filter(|_| place > 0) {
        Some(change) => format!("{} of use", signed(change, percent)),
        None => format!("{} tokens", tokens(used)),
    };
    let figure = option.monthly_usd().map(rough_usd).or(option.monthly?.tokens.map(of_use))?;
    Some(format!("{}{figure}", if ranking.judgement.equals.contains(&place) { "*" } else { "" }))
}

/// Teams that have the same steps to take share one section.
pub fn add_steps(document: &mut Document, comparison: &Compared) {
    if comparison.ranking.judgement.keep_current {
        return;
    }
    let mut by_option = indexmap::IndexMap::<String, Vec<_>>::new();
    for team in &comparison.teams {
        let chosen = comparison.ranking.winning().or(team.ranking.winning());
        let Some((steps, chosen)) = team.paste.clone().zip(chosen) else { continue };
        by_option.entry(quoted(chosen.name())).or_default().push((Some(team.team_name()), steps));
    }
    for (chosen, changes) in by_option {
        document.heading(format!("Rolling out {chosen}"));
        paste::add_rollout(document, &Rollout::of(changes));
    }
}

pub fn add_details(document: &mut Document, comparison: &Compared) {
    for part in &comparison.teams {
        let Some(team) = &part.team else { continue };
        let people = if team.people == 1 { "1 person".into() } else { format!("{} people", grouped(team.people)) };
        let sessions = number(team.sessions_per_month);
        document.heading(format!("{}: {people}, {sessions} sessions a month on {}", team.name, part.inputs.model));
        document.text(&part.ranking.verdict);
        tables::add_options(document, &part.ranking);
    }
    document.note(
        "Means of a session at list prices; trips are round trips. The change in cost is from the first option, and \
         its range is over what the scenario leaves unstated.",
    );
}

pub fn footer(comparison: &Compared) -> String {
    footer_of(&basis(comparison), &comparison.ranking.unmeasured)
}

pub fn charts(comparison: &Compared) -> Vec<Chart> {
    let footer = footer(comparison);
    vec![
        startup_charts::by_option(comparison).into_chart("startup", &footer),
        monthly_bill(comparison).into_chart("monthly", &footer),
        round_trips(comparison).into_chart("round-trips", &footer),
    ]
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

fn is_billed(team: &Compared) -> bool {
    team.team.as_ref().is_some_and(|team| team.billing == Billing::Api)
}

/// In dollars, stacked by team; or in tokens, where no team pays by the token.
fn monthly_bill(comparison: &Compared) -> Drawing {
    let ranking = &comparison.ranking;
    let in_dollars = comparison.teams.iter().any(is_billed);
    let teams: Vec<&Compared> = comparison.teams.iter().filter(|team| is_billed(team) || !in_dollars).collect();
    let amount = |option: &OptionResult| if in_dollars { option.monthly_usd() } else { option.monthly?.tokens };
    let format: fn(f64) -> String = if in_dollars { rough_usd } else { tokens };
    let color = |team: usize| if team < MOST_TEAMS_DRAWN { chart::color_at(team) } else { chart::GREY };

    let bar = |(place, option): (usize, &OptionResult)| {
        let label = option.name().to_string();
        let Some(total) = amount(option) else {
            return Bar {
                label,
                parts: Vec::new(),
                note: format!("fails for {}", listed(&option.teams_with(Status::Fails), 2)),
            };
        };
        let part =
            |(team, part): (usize, &&Compared)| (amount(&part.ranking.options[place]).unwrap_or(0.0), color(team));
        let change = ranking.change(place, 0).filter(|_| place > 0).map(|change| signed(change, percent));
        let range = option.monthly.and_then(|monthly| monthly.range_usd).and_then(range_of_bill);
        let remarks: Vec<String> = [remark(option), change, range].into_iter().flatten().collect();
        let note =
            if remarks.is_empty() { format(total) } else { format!("{} ({})", format(total), remarks.join("; ")) };
        Bar { label, parts: teams.iter().enumerate().map(part).collect(), note }
    };
    let title = if in_dollars { "Monthly bill (USD)" } else { "Tokens a month" };
    let bars = ranking.options.iter().enumerate().map(bar).collect();
    let limit = teams[0].team.as_ref().and_then(|team| team.total_limit_usd).filter(|_| in_dollars);
    let limit = limit.map(|limit| (limit, format!("budget {}", crate::units::usd(limit))));
    let panel = Panel {
        title: title.into(),
        format: if in_dollars { crate::units::usd } else { tokens },
        bars,
        limits: Vec::new(),
        chosen: Vec::new(),
    };

    let key = |(team, part): (usize, &&Compared)| (Marker::Square, color(team), part.team_name().to_owned());
    let mut keys: Vec<_> = teams.iter().enumerate().take(MOST_TEAMS_DRAWN).map(key).collect();
    if teams.len() > MOST_TEAMS_DRAWN {
        keys.push((Marker::Square, chart::GREY, quantity(teams.len() - MOST_TEAMS_DRAWN, "other team")));
    }
    let left_out = if teams.len() < comparison.teams.len() { " Subscriptions are left out." } else { "" };
    Drawing {
        title: charts::finding(ranking),
        subtitle: format!(
            "By option and team. Ranges are over what the scenario leaves unstated.{left_out}{}",
            charts::how_sure(ranking)
        ),
        plot: Plot::Bars(Bars { panels: vec![panel], same_unit: true, keys }),
    }
}

fn range_of_bill(range: Range) -> Option<String> {
    let (low, high) = (rough_usd(range.low), rough_usd(range.high));
    (low != high).then(|| format!("{low} to {high}"))
}

fn round_trips(comparison: &Compared) -> Drawing {
    let ranking = &comparison.ranking;
    let judgement = &ranking.judgement;
    let chosen =
        judgement.winner.filter(|winner| *winner != 0 && !ranking.is_tie()).or(judgement.runner_up).unwrap_or(0);
    let change = |team: &Compared| Some(team.ranking.options[chosen].versus_first.as_ref()?[&Metric::Requests].mean);
    let name = quoted(ranking.options[chosen].name());
    let title = match Range::of(comparison.teams.iter().filter_map(change)) {
        Some(range) if range.low.abs().max(range.high.abs()) >= 0.05 => {
            let [low, high] = [range.low, range.high].map(|trips| signed((trips * 10.0).round() / 10.0, number));
            let amount = if low == high { low } else { format!("{low} to {high}") };
            format!("{name} changes a session's round trips by {amount}")
        }
        Some(_) if chosen > 0 => format!("{name} adds no round trips"),
        _ => "Round trips in a session".into(),
    };
    let panel = |team: &Compared| super::drawing::panel(team.team_name(), &team.ranking, Metric::Requests);
    Drawing {
        title,
        subtitle: "Mean requests to the model in a session, by team and option.".into(),
        plot: Plot::Bars(Bars {
            panels: comparison.teams.iter().map(panel).collect(),
            same_unit: true,
            keys: Vec::new(),
        }),
    }
}
