//! The price of a change to the servers: by team, in its two parts, and with the steps to make it.

use super::paste;
use crate::answers::price::{Amounts, ChangePrice};
use crate::compare::phrases::quoted;
use crate::compare::phrases::range_of_change;
use crate::compare::{CostChange, Status};
use crate::report::chart::{Bar, Bars, Chart, GREY, INK, Marker, Panel, Plot, paler};
use crate::report::document::{Document, Tone};
use crate::units::{change_usd, percent, quantity, signed, usd};

/// More changes than this get only their row in the table of options.
const MOST_CHANGES: usize = 3;
const MOST_BARS: usize = 12;
const CHART_NAMES: [&str; MOST_CHANGES] = ["price", "price-2", "price-3"];

pub fn add_figures(document: &mut Document, prices: &[ChangePrice], footer: &str) {
    for (price, name) in prices.iter().zip(CHART_NAMES) {
        if prices.len() > 1 {
            document.heading(heading(price, prices));
        }
        add_table(document, price);
        let one_call = price.one_call.as_ref().map(|amount| {
            let to_each = if price.servers.added.len() > 1 { " to each new server" } else { "" };
            let server = &price.servers.added[0];
            format!("One call{to_each} in every session would add {amount}. State your guess as servers.{server}.callsPerSession.")
        });
        let other_ways = price.cheaper_ways.iter().skip(1).map(|way| format!("Another way is {}.", way.text));
        let saves = price.cheaper_ways.first().and_then(|way| way.change).is_some_and(|change| change < 0.0);
        let whose_saving = (saves && price.servers.removed.is_empty()).then(|| {
            "The saving of the cheapest way comes from its settings, and can be had without the new server.".into()
        });
        document.list(one_call.into_iter().chain(whose_saving).chain(other_ways));
        if price.total.change.is_some() || price.teams.iter().any(|team| team.change.is_some()) {
            document.chart(chart(price, name, footer));
        }
    }
}

pub fn add_steps(document: &mut Document, prices: &[ChangePrice]) {
    for price in prices.iter().take(MOST_CHANGES).filter(|price| !price.rollout.is_empty()) {
        let how = if price.cheaper_ways.iter().any(|way| way.rollout == price.rollout) {
            ", in the cheapest way"
        } else {
            ""
        };
        document.heading(heading(price, prices) + how);
        paste::add_rollout(document, &price.rollout);
    }
}

fn heading(price: &ChangePrice, all: &[ChangePrice]) -> String {
    if all.len() > 1 { format!("{} ({})", price.servers, quoted(&price.option)) } else { price.servers.to_string() }
}

/// The split is of a month where there are teams, and otherwise of a session.
fn parts(amounts: &Amounts, has_teams: bool) -> Option<CostChange> {
    if has_teams { amounts.monthly_change.map(CostChange::rounded) } else { amounts.cost_change }
}

fn add_table(document: &mut Document, price: &ChangePrice) {
    let has_teams = !price.teams.is_empty();
    let row = |amounts: &Amounts| {
        let figure = |text: Option<String>| text.unwrap_or("-".into());
        let part = |part: fn(CostChange) -> f64| figure(parts(amounts, has_teams).map(part).map(change_usd));
        let of_use = if amounts.is_subscription { " of use" } else { "" };
        // The mean session of all teams holds those on a subscription, which the month leaves out.
        let is_billed = !amounts.is_subscription
            && (amounts.team.is_some() || price.teams.iter().all(|team| !team.is_subscription));
        let session = amounts.cost_change.filter(|_| is_billed).map(|change| signed(change.total(), usd));
        let mut cells =
            vec![label(amounts, has_teams), figure(amounts.change.map(|share| signed(share, percent) + of_use))];
        cells.extend([part(CostChange::total), part(|change| change.carrying_usd), part(|change| change.calls_usd)]);
        cells.extend(has_teams.then(|| figure(session)));
        cells
    };
    let headers = match has_teams {
        true => &["team", ">change", ">a month", ">carrying", ">calls", ">a session"][..],
        false => &["", ">change", ">a session", ">carrying", ">calls"],
    };
    let total = (price.teams.len() != 1).then_some(&price.total);
    document.table(headers, price.teams.iter().chain(total).map(row));
    let range = price.total.range.filter(|range| range.low < range.high);
    let range = range.map(|range| format!(" Under other assumptions, the change is {}.", range_of_change(range)));
    let scale = if has_teams {
        " A month is scaled to any known bill, and a session is not."
    } else {
        " With `teams`, a month is priced too."
    };
    document.note(format!(
        "Carrying is what the tools cost even if no one calls them.{scale}{}",
        range.unwrap_or_default()
    ));
}

fn label(amounts: &Amounts, has_teams: bool) -> String {
    let name = amounts.team.as_deref().unwrap_or(if has_teams { "all teams" } else { "in all" });
    amounts.mark.as_ref().map_or_else(|| name.to_owned(), |mark| format!("{name} ({mark})"))
}

fn chart(price: &ChangePrice, name: &'static str, footer: &str) -> Chart {
    let (has_teams, calls_color) = (!price.teams.is_empty(), paler(GREY, 0.3));
    let size = |amounts: &Amounts| parts(amounts, has_teams).map_or(f64::INFINITY, |change| change.total().abs());
    let mut rows: Vec<&Amounts> = if has_teams { price.teams.iter().collect() } else { vec![&price.total] };
    rows.sort_by(|a, b| {
        (a.is_subscription, size(b)).partial_cmp(&(b.is_subscription, size(a))).unwrap_or(std::cmp::Ordering::Equal)
    });
    let bar = |amounts: &&Amounts| {
        let (label, share) = (label(amounts, has_teams), amounts.change.map(|share| signed(share, percent)));
        let Some((change, share)) = parts(amounts, has_teams).zip(share.clone()) else {
            let note =
                share.map_or("sessions do not finish".into(), |share| format!("{share} of its subscription's use"));
            return Bar { label, parts: Vec::new(), note };
        };
        // Parts that pull in opposite directions cannot be stacked.
        let parts = match change.carrying_usd * change.calls_usd < 0.0 {
            true => vec![(
                change.total().abs(),
                if change.carrying_usd.abs() > change.calls_usd.abs() { INK } else { calls_color },
            )],
            false => vec![(change.carrying_usd.abs(), INK), (change.calls_usd.abs(), calls_color)],
        };
        let saves = if change.total() < 0.0 { ", a saving" } else { "" };
        let amount = change_usd(change.total());
        Bar { label, parts, note: format!("{amount} ({share}){saves}") }
    };
    let title = if has_teams { "Change in the monthly bill (USD)" } else { "Change in the cost of a session (USD)" };
    let panel = Panel {
        title: title.into(),
        format: usd,
        bars: rows.iter().take(MOST_BARS).map(bar).collect(),
        limits: Vec::new(),
        chosen: Vec::new(),
    };
    let mut keys = vec![(Marker::Square, INK, "carrying the tools' definitions".to_owned())];
    let has_calls = rows.iter().any(|amounts| amounts.cost_change.is_some_and(|change| change.calls_usd != 0.0));
    keys.extend(has_calls.then(|| (Marker::Square, calls_color, "calls, at a guessed rate".to_owned())));
    let subtitle = [
        (!has_calls).then(|| "This is before any calls.".to_owned()),
        price.cheaper_ways.first().map(|way| format!("The cheapest way to have it is {}.", way.text)),
        (rows.len() > MOST_BARS)
            .then(|| format!("Not drawn: {} with less change.", quantity(rows.len() - MOST_BARS, "team"))),
    ];
    Chart {
        name,
        title: price.headline.clone(),
        subtitle: Vec::from_iter(subtitle.into_iter().flatten()).join(" "),
        footer: footer.to_owned(),
        plot: Plot::Bars(Bars { panels: vec![panel], same_unit: true, keys }),
    }
}

/// A change that does not simply work is news.
pub fn tone(prices: &[ChangePrice]) -> Tone {
    if prices.iter().all(|price| price.total.status == Status::Works) { Tone::Plain } else { Tone::Notable }
}
