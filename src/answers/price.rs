//! What does a change to the servers cost, for whom, and what is the cheapest way to have it?

use serde::Serialize;

use crate::advise::{Rollout, Way, Ways};
use crate::compare::phrases::mark;
use crate::compare::price_words::headline;
use crate::compare::{CostChange, OptionName, Ranking, Results, ServerChange, Status, verdict_with};
use crate::error::Result;
use crate::scenario::Billing;
use crate::stats::Range;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangePrice {
    /// The first option that makes the change.
    pub option: OptionName,
    #[serde(flatten)]
    pub servers: ServerChange,
    /// That option's place in the ranking.
    #[serde(skip)]
    pub place: usize,
    #[serde(skip)]
    pub headline: String,
    #[serde(flatten)]
    pub total: Amounts,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<Amounts>,
    /// The best first.
    pub cheaper_ways: Vec<Way>,
    /// What one call in each session would add, where the option states no calls.
    #[serde(skip)]
    pub one_call: Option<String>,
    /// How to make the change in the best way that was found. Empty if none works.
    pub rollout: Vec<Rollout>,
}

/// The change from the first option, for one team or for all. A figure is None where sessions do not finish.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Amounts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub status: Status,
    /// As a share of the cost or, on a subscription, of the use.
    pub change: Option<f64>,
    pub range: Option<Range>,
    pub cost_change: Option<CostChange>,
    pub monthly_change: Option<CostChange>,
    #[serde(skip)]
    pub is_subscription: bool,
    #[serde(skip)]
    pub mark: Option<String>,
}

/// Whether to look for cheaper ways to have a change, which takes several times as long as its price.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaySearch {
    Skip,
    Run,
}

/// One price for each change that the options make. `ranking` is that of all teams, and its verdict gains the cheaper
/// ways. `by_team` has each team's own, or nothing.
pub fn prices(
    results: &Results,
    ranking: &mut Ranking,
    by_team: &[&Ranking],
    search: WaySearch,
) -> Result<Vec<ChangePrice>> {
    let places = ranking.server_changes();
    let price = |&place: &usize| {
        let ways = if search == WaySearch::Run { Ways::to_have(results, ranking, place)? } else { Ways::default() };
        Ok(ChangePrice::new(results, ranking, by_team, place, ways))
    };
    let prices = places.iter().map(price).collect::<Result<Vec<_>>>()?;
    let way = |place: usize| prices[places.iter().position(|own| *own == place)?].way_in_words();
    if !prices.is_empty() && search == WaySearch::Run {
        ranking.verdict = verdict_with(ranking, way);
    }
    Ok(prices)
}

impl ChangePrice {
    fn new(results: &Results, ranking: &Ranking, by_team: &[&Ranking], place: usize, ways: Ways) -> Self {
        let (option, Ways { better, one_call }) = (&ranking.options[place], ways);
        let teams = results.study.teams.iter().filter_map(|options| options.all[place].team.as_ref());
        let of_team = |(team, ranking): (&crate::scenario::Team, &&Ranking)| Amounts {
            team: Some(team.name.clone()),
            is_subscription: team.billing == Billing::Subscription,
            ..Amounts::of(ranking, place)
        };
        let teams: Vec<Amounts> = teams.zip(by_team).map(of_team).collect();
        // A toolset gives tools up, so it is rolled out only if the change as it stands does not do.
        let way = better.iter().find(|way| !way.is_toolset || way.status < option.status);
        let as_it_stands =
            || if option.status == Status::Fails { Vec::new() } else { Rollout::to(&results.study, place) };
        Self {
            option: option.name().clone(),
            servers: option.server_change.clone().unwrap_or_default(),
            place,
            headline: headline(ranking, place),
            total: Amounts {
                is_subscription: !teams.is_empty() && teams.iter().all(|team| team.is_subscription),
                ..Amounts::of(ranking, place)
            },
            teams,
            rollout: way.map_or_else(as_it_stands, |way| way.rollout.clone()),
            cheaper_ways: better,
            one_call,
        }
    }

    fn way_in_words(&self) -> Option<String> {
        match self.cheaper_ways.first() {
            Some(way) => Some(format!("The cheapest way to have it is {}.", way.text)),
            None if self.servers.added.is_empty() => None,
            None if self.total.status == Status::Fails => Some("No setting that was tried makes it work.".into()),
            None => Some("No setting that was tried makes it cheaper.".into()),
        }
    }
}

impl Amounts {
    fn of(ranking: &Ranking, place: usize) -> Self {
        let option = &ranking.options[place];
        Self {
            team: None,
            status: option.status,
            change: ranking.change(place, 0),
            range: option.range.filter(|_| !ranking.trials.is_empty()),
            cost_change: option.cost_change,
            monthly_change: option.monthly_change(),
            is_subscription: false,
            mark: mark(option),
        }
    }
}
