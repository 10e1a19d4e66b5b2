//! A forecast: when each team runs out of room or of money, and the quarters on the way there.

use super::{add_basis, forecast_charts, sweep_charts};
use crate::answers::sweep::{Forecast, Point, Sweep};
use crate::compare::phrases::{mark, quoted};
use crate::compare::{Metric, OptionResult, Status};
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::units::{grouped, listed, rough_usd, tokens, usd};

pub fn forecast(sweep: &Sweep, forecast: &Forecast) -> Document {
    let mut document =
        Document::new(format!("Forecast: {}", sweep.inputs.scenario), &sweep.findings.messages(Severity::Warning));
    document.lead(if forecast.events.is_empty() { Tone::Plain } else { Tone::Notable }, &forecast.verdict);
    for name in &sweep.names {
        if sweep.names.len() > 1 {
            document.text(format!("With {}:", quoted(name)));
        }
        document.list(
            forecast.outlooks.iter().filter(|outlook| outlook.option == *name).map(|outlook| outlook.text.clone()),
        );
    }
    forecast_charts::all(sweep, forecast).into_iter().for_each(|chart| document.chart(chart));
    for (option, name) in sweep.names.iter().enumerate() {
        document.heading(if sweep.names.len() > 1 {
            format!("By quarter, with {}", quoted(name))
        } else {
            "By quarter".into()
        });
        add_quarters(&mut document, sweep, option);
        add_room(&mut document, forecast, option);
    }
    document.note(
        "Quarter 0 is today. The added tools are carried and never called, and prices stay as they are. Sessions stop \
         working when the startup context leaves too little room before compaction.",
    );
    add_basis(&mut document, &sweep_charts::inputs(sweep), &sweep.findings);
    document
}

fn add_quarters(document: &mut Document, sweep: &Sweep, option: usize) {
    let has_teams = !sweep.points[0].teams.is_empty();
    let row = |point: &Point| {
        let result = &point.ranking.options[option];
        let session = result.has_figures.then(|| usd(result.mean(Metric::CostUsd)));
        let (size, cost) = match has_teams {
            true => (
                grouped(point.teams.iter().map(|own| u64::from(own.team.people)).sum::<u64>()),
                result.monthly_usd().map(rough_usd),
            ),
            false => (tokens(result.info.startup_tokens as f64), session),
        };
        vec![point.label.clone(), size, cost.unwrap_or("-".into()), standing(result)]
    };
    let [size, cost] = if has_teams { [">people", ">a month"] } else { [">at startup", ">a session"] };
    document.table([">quarter", size, cost, "status"], sweep.points.iter().map(row));
}

fn standing(result: &OptionResult) -> String {
    if result.status_by_team.is_empty() && result.monthly.is_none() {
        return mark(result).unwrap_or_else(|| result.status.to_string());
    }
    let of_teams = [Status::Fails, Status::OverBudget, Status::MayFail].into_iter().filter_map(|status| {
        let teams = result.teams_with(status);
        (!teams.is_empty()).then(|| format!("{status} for {}", listed(teams, 3)))
    });
    let of_all = result.teams_by_limit.values().any(Vec::is_empty).then(|| "over the total budget".to_owned());
    Some(Vec::from_iter(of_teams.chain(of_all)).join("; "))
        .filter(|words| !words.is_empty())
        .unwrap_or_else(|| result.status.to_string())
}

fn add_room(document: &mut Document, forecast: &Forecast, option: usize) {
    let last = forecast.quarters.len() - 1;
    let row = |team: Option<usize>| {
        let results = forecast.results(team, option);
        let (now, then) = (&results[0].info, &results[last].info);
        let sizes = [
            Some(now.startup_tokens as f64),
            Some(then.startup_tokens as f64),
            now.startup_limit,
            now.compaction_trigger.map(f64::from),
        ];
        let name = forecast.team_name(team).unwrap_or("the setup").to_owned();
        std::iter::once(name).chain(sizes.map(|size| size.map_or("-".into(), tokens))).collect()
    };
    let headers = ["startup context", ">today", &format!(">quarter {last}"), ">budget", ">compacts at"];
    document.table(headers, forecast.teams().into_iter().map(row));
}
