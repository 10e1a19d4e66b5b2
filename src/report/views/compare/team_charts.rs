//! The charts of a comparison across teams. Colours stay those of the options, and each team has a panel.

use super::drawing::{Drawing, drawn, not_drawn, panel};
use super::{charts, startup_charts};
use crate::answers::compare::Compared;
use crate::compare::phrases::{noun, quoted};
use crate::compare::{Metric, Ranking};
use crate::report::chart::{Bars, Chart, Plot};
use crate::scenario::Billing;
use crate::stats::Range;
use crate::units::{number, percent, signed};

/// The chart that shows the answer comes first.
pub fn all(comparison: &Compared, footer: &str) -> Vec<Chart> {
    let billed = Vec::from_iter(comparison.teams.iter().filter(|team| is_billed(team)));
    let is_mixed = !billed.is_empty() && billed.len() < comparison.teams.len();
    let remark = if is_mixed { " Teams on a flat-rate plan have no bill, and are left out." } else { "" };
    let drawings = [
        Some(("monthly", charts::costs(&comparison.ranking, remark))),
        (billed.len() > 1).then(|| ("teams", bills(&comparison.ranking, billed, remark))),
        Some(("startup", startup_charts::by_option(comparison))),
        Some(("round-trips", round_trips(comparison))),
    ];
    drawings.into_iter().flatten().map(|(name, drawing)| drawing.into_chart(name, footer)).collect()
}

pub fn is_billed(team: &Compared) -> bool {
    team.team.as_ref().is_some_and(|team| team.billing == Billing::Api)
}

fn bills(overall: &Ranking, teams: Vec<&Compared>, remark: &str) -> Drawing {
    let (places, base, count) = (drawn(overall), overall.base(), teams.len());
    let bill = |team: &Compared| team.ranking.options[base].monthly_usd();
    let teams = startup_charts::foremost(teams, |team| bill(team).unwrap_or(f64::INFINITY));
    let share = bill(teams[0]).zip(overall.options[base].monthly_usd()).filter(|(_, all)| *all > 0.0);
    let title = share.map_or("What a month costs each team".into(), |(own, all)| {
        let (team, option) = (teams[0].team_name(), quoted(overall.options[base].name()));
        format!("With {option}, the team “{team}” has {} of the monthly bill", percent(own / all))
    });
    let of_team = |team: &&Compared| {
        charts::cost_panel(team.team_name(), &team.ranking, &places, base, |info| info.limits_usd.team)
    };
    Drawing {
        title,
        subtitle: format!(
            "Cost of a month (USD), the largest first.{remark}{}",
            left_out(overall, &places, teams.len(), count)
        ),
        plot: Plot::Bars(Bars { panels: teams.iter().map(of_team).collect(), same_unit: true, keys: Vec::new() }),
    }
}

fn round_trips(comparison: &Compared) -> Drawing {
    let ranking = &comparison.ranking;
    let (subject, base) = ranking.contrast().unwrap_or((0, 0));
    let trips = |team: &Compared, place: usize| team.ranking.options[place].mean(Metric::Requests);
    let change = |team: &Compared| trips(team, subject) - trips(team, base);
    let [own, other] = [subject, base].map(|place| quoted(ranking.options[place].name()));
    let title = match Range::of(comparison.teams.iter().map(change)) {
        Some(range) if range.low.abs().max(range.high.abs()) >= 0.05 => {
            let [low, high] = [range.low, range.high].map(|trips| signed((trips * 10.0).round() / 10.0, number));
            let amount = if low == high { low } else { format!("{low} to {high}") };
            format!("With {own}, a session's round trips change by {amount} against {other}")
        }
        _ if subject != base => format!("With {own}, a session takes as many round trips as with {other}"),
        _ => "Round trips in a session".into(),
    };
    let (places, teams) =
        (drawn(ranking), startup_charts::foremost(comparison.teams.iter().collect(), |team| change(team).abs()));
    let of_team = |team: &&Compared| panel(team.team_name(), &team.ranking, &places, Metric::Requests);
    Drawing {
        title,
        subtitle: format!(
            "Mean requests to the model in a session, by team.{}",
            left_out(ranking, &places, teams.len(), comparison.teams.len())
        ),
        plot: Plot::Bars(Bars { panels: teams.iter().map(of_team).collect(), same_unit: true, keys: Vec::new() }),
    }
}

fn left_out(ranking: &Ranking, places: &[usize], teams_drawn: usize, teams: usize) -> String {
    not_drawn(teams_drawn, teams, "team") + &not_drawn(places.len(), ranking.options.len(), noun(ranking))
}
