//! When does each team run out of room, or of money?

use serde::Serialize;

use super::points::Point;
use crate::claude_code::client::Decision;
use crate::compare::phrases::{for_teams, limit_in_words, limits_in_words, quoted};
use crate::compare::{OptionName, OptionResult, OptionSet, Status, Study};
use crate::error::{Result, error};
use crate::scenario::format::GrowthSection;
use crate::statement::Statement;
use crate::units::{capitalised, distinct, grouped, listed, percent, quantity};

const MONTHLY_LIMIT: &str = "budget.monthlyUsd";

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// The first trouble, the course of the bill, and what grows.
    pub verdict: Statement,
    /// One for each option and team.
    pub outlooks: Vec<Outlook>,
    pub events: Vec<ForecastEvent>,
    /// Every quarter from now to the last, whichever of them the sweep shows.
    #[serde(skip)]
    pub quarters: Vec<Point>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Outlook {
    pub team: Option<String>,
    pub option: OptionName,
    pub text: String,
}

/// The first quarter in which something happens.
#[derive(Debug, Clone, Serialize)]
pub struct ForecastEvent {
    /// None without teams, and for the bill of all teams together.
    pub team: Option<String>,
    pub option: OptionName,
    pub kind: EventKind,
    pub value: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum EventKind {
    /// Tool search turns on or off.
    Flips,
    OverBudget,
    Fails,
}

/// An error unless something grows.
pub fn require_growth(study: &Study) -> Result<()> {
    let mut options = study.teams.iter().flat_map(OptionSet::shown);
    if options.any(|option| option.scenario().draft.file.growth.is_some()) {
        return Ok(());
    }
    Err(error!("a sweep over quarters needs `growth`, which says what a quarter adds").remedy(
        r#"add "growth": {"tools": 40, "tokensPerTool": 400, "peoplePercent": 10}, or pass --set growth.tools=40"#,
    ))
}

impl Forecast {
    pub fn new(study: &Study, quarters: Vec<Point>) -> Self {
        let mut forecast = Self { verdict: Statement::default(), outlooks: Vec::new(), events: Vec::new(), quarters };
        let mut bills = Vec::new();
        for option in 0..forecast.quarters[0].ranking.options.len() {
            for team in forecast.teams() {
                forecast.add_team(team, option);
            }
            bills.extend(forecast.add_bill(option));
        }
        let risk =
            forecast.first_at_risk().map(|quarter| format!("On worse assumptions, they stop {}.", when(quarter)));
        let verdict =
            [forecast.first_trouble()].into_iter().chain(risk).chain(bills).chain([what_grows(study)]).collect();
        Self { verdict, ..forecast }
    }

    /// The first quarter in which this happens under the first option, which is the one that needs no decision.
    pub fn first(&self, kind: EventKind) -> Option<&ForecastEvent> {
        let name = self.quarters[0].ranking.first().name();
        self.events.iter().filter(|event| event.kind == kind && event.option == *name).min_by_key(|event| event.value)
    }

    /// The first quarter in which sessions fail only under another assumption, if that is before they fail in any case.
    pub fn first_at_risk(&self) -> Option<usize> {
        let results = self.results(None, 0);
        results.into_iter().take_while(|result| result.status != Status::Fails).position(is_at_risk)
    }

    fn first_trouble(&self) -> String {
        let (ranking, last) = (&self.quarters[0].ranking, self.quarters.len() - 1);
        let whom = |event: &ForecastEvent| {
            event.team.as_ref().map(|team| format!(" {}", for_teams(&[team]))).unwrap_or_default()
        };
        let stop = match self.first(EventKind::Fails) {
            Some(event) => format!("sessions stop working {}{}", when(event.value), whom(event)),
            None => format!("sessions keep working through quarter {last}"),
        };
        let budget = self.first(EventKind::OverBudget).map(|event| {
            let team = self.teams().into_iter().find(|&team| self.team_name(team) == event.team.as_deref());
            let result = self.results(team.flatten(), 0)[event.value];
            let key = if team.is_some() { result.over_budget[0] } else { MONTHLY_LIMIT };
            format!("{} is exceeded {}{}, and ", limit_in_words(key), when(event.value), whom(event))
        });
        let under = (ranking.options.len() > 1).then(|| format!("with {}, ", quoted(ranking.first().name())));
        capitalised(format!("{}{}{stop}.", under.unwrap_or_default(), budget.unwrap_or_default()))
    }

    /// The places of the teams. A scenario without teams counts as one, with no place.
    pub fn teams(&self) -> Vec<Option<usize>> {
        match self.quarters[0].teams.len() {
            0 => vec![None],
            teams => (0..teams).map(Some).collect(),
        }
    }

    pub fn team_name(&self, team: Option<usize>) -> Option<&str> {
        team.map(|team| &*self.quarters[0].teams[team].team.name)
    }

    /// An option's result in each quarter, for one team or with None for all.
    pub fn results(&self, team: Option<usize>, option: usize) -> Vec<&OptionResult> {
        self.quarters.iter().map(|point| &point.ranking_of(team).options[option]).collect()
    }

    fn add_team(&mut self, team: Option<usize>, option: usize) {
        let results = self.results(team, option);
        let is_off = |result: &OptionResult| result.info.decision == Decision::Upfront;
        let flips = results.iter().position(|result| is_off(result) != is_off(results[0]));
        let over_budget = results.iter().position(|result| !result.over_budget.is_empty());
        let fails = results.iter().position(|result| result.status == Status::Fails);
        let at_risk = results.iter().position(|result| is_at_risk(result));
        let flip = flips.map(|at| {
            (at, format!("has tool search turn {} in quarter {at}", if is_off(results[at]) { "off" } else { "on" }))
        });
        let breach = over_budget.map(|at| match (at, limits_in_words(&results[at].over_budget)) {
            (0, keys) => (at, format!("is over {keys} already")),
            (_, keys) => (at, format!("exceeds {keys} in quarter {at}")),
        });
        let sooner = at_risk.filter(|at| fails.is_none_or(|fails| *at < fails)).map(when);
        let failure = match (fails, sooner) {
            (Some(0), _) => Some((0, "does not work today".to_owned())),
            (Some(at), None) => Some((at, format!("stops working in quarter {at}"))),
            (Some(at), Some(sooner)) => {
                Some((at, format!("stops working in quarter {at}, or {sooner} on worse assumptions")))
            }
            (None, Some(sooner)) => Some((usize::MAX, format!("may stop working {sooner}"))),
            (None, None) => {
                let holds = over_budget.is_none() && self.bill_passes_its_limit(option).is_none();
                let within = if holds && results[0].info.has_budget { ", within its budget," } else { "" };
                Some((usize::MAX, format!("keeps working{within} through quarter {}", results.len() - 1)))
            }
        };
        let mut clauses = Vec::from_iter([flip, breach, failure].into_iter().flatten());
        clauses.sort_by_key(|(quarter, _)| *quarter);
        let clauses = Vec::from_iter(clauses.into_iter().map(|(_, words)| words)).join(", and ");
        let (team, option) = (self.team_name(team).map(str::to_owned), results[0].name().clone());
        let text = format!("{} {clauses}.", team.as_deref().unwrap_or("The setup"));
        let kinds = [(EventKind::Flips, flips), (EventKind::OverBudget, over_budget), (EventKind::Fails, fails)];
        let event = |(kind, value): (_, Option<usize>)| {
            Some(ForecastEvent { team: team.clone(), option: option.clone(), kind, value: value? })
        };
        self.events.extend(kinds.into_iter().filter_map(event));
        self.outlooks.push(Outlook { team, option, text });
    }

    /// The first quarter in which the bill of all teams together is over its limit.
    fn bill_passes_its_limit(&self, option: usize) -> Option<usize> {
        self.results(None, option).iter().position(|result| result.is_over_as_a_whole(MONTHLY_LIMIT))
    }

    /// Returns a sentence on the bill of all teams, if they have one.
    fn add_bill(&mut self, option: usize) -> Option<String> {
        let results = self.results(None, option);
        let (name, now) = (results[0].name().clone(), results[0].bill_in_words()?);
        let (last, then) = results.iter().map_while(|result| result.bill_in_words()).enumerate().last()?;
        let over = self.bill_passes_its_limit(option);
        let subject = match self.quarters[0].ranking.options.len() {
            1 => "The bill".to_owned(),
            _ => format!("With {}, the bill", quoted(&name)),
        };
        let course = match last {
            0 => format!("is {now} a month"),
            _ => format!("goes from {now} a month to {then} in quarter {last}"),
        };
        let limit = over.map(|at| match at {
            0 => ", and is over the monthly budget already".to_owned(),
            _ => format!(", and exceeds the monthly budget in quarter {at}"),
        });
        let end = (last + 1 < results.len()).then(|| format!(" In quarter {}, some team's sessions stop.", last + 1));
        let sentence = format!("{subject} {course}{}.{}", limit.unwrap_or_default(), end.unwrap_or_default());
        self.events.extend(over.map(|value| ForecastEvent {
            team: None,
            option: name,
            kind: EventKind::OverBudget,
            value,
        }));
        Some(sentence)
    }
}

fn is_at_risk(result: &OptionResult) -> bool {
    result.status == Status::MayFail || !result.fails_if.is_empty()
}

fn when(quarter: usize) -> String {
    if quarter == 0 { "today".into() } else { format!("in quarter {quarter}") }
}

fn what_grows(study: &Study) -> String {
    let in_words = |growth: GrowthSection| {
        let (tools, share) = (growth.tools_each_quarter() as usize, growth.people_share());
        let tools = (tools > 0)
            .then(|| format!("{} of {} tokens", quantity(tools, "more tool"), grouped(growth.tool_tokens())));
        let people = format!("{} {} people", percent(share.abs()), if share < 0.0 { "fewer" } else { "more" });
        listed(tools.into_iter().chain((share != 0.0 && study.has_teams()).then_some(people)), 2)
    };
    let options = study.teams.iter().flat_map(OptionSet::shown);
    match &distinct(options.map(|option| in_words(option.scenario().growth())))[..] {
        [nothing] if nothing.is_empty() => "Nothing grows: `growth` adds no tools, and people need `teams`.".into(),
        [same] => format!("Each quarter brings {same}."),
        _ => "Each quarter brings the growth that the scenario gives each team and option.".into(),
    }
}
