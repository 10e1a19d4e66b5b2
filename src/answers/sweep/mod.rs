//! Where does the answer flip?

mod axis;
mod crossover;
mod forecast;
mod over;
mod points;
mod resize;

use serde::Serialize;

pub use axis::{Axis, Value};
pub use crossover::Crossover;
pub use forecast::{EventKind, Forecast};
pub use over::Over;
pub use points::Point;

use super::inputs::Inputs;
use crate::compare::{OptionName, Question, Status};
use crate::error::{Result, error};
use crate::finding::{Finding, Findings, facts};
use crate::limits;
use crate::progress::Progress;
use crate::scenario::Scenario;
use over::Dimensions;
use points::Sweeper;

facts! {
    pub enum SweepFact {
        #[display("The scenario's own prices apply to every model of the sweep.")]
        OwnPricesForEveryModel,
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    pub axis: Axis,
    pub second_axis: Option<Axis>,
    /// Along the first axis, for each value of the second.
    pub points: Vec<Point>,
    pub crossovers: Vec<Crossover>,
    /// On one axis of numbers: the points on both sides of each crossover, and of each value from which an option fails.
    #[serde(skip)]
    pub edges: Vec<Point>,
    /// Set for a sweep over quarters alone.
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
    pub findings: Findings,
    /// With teams, these are the inputs of the one whose window is fullest.
    pub inputs: Inputs,
    /// The options as they were asked for, so before a threshold replaces the N of `auto`.
    #[serde(skip)]
    pub names: Vec<OptionName>,
    #[serde(skip)]
    pub points_per_row: usize,
    #[serde(skip)]
    pub team_count: usize,
}

/// Each point is a comparison of all the question's teams, as `compare` would make it.
pub fn sweep(whole: &Scenario, question: &Question, over: &[Over], progress: &dyn Progress) -> Result<Sweep> {
    let (first, second, shape) = match over {
        [first] => (first, None, Dimensions::Line),
        [first, second] if first.axis != second.axis => (first, Some(second), Dimensions::Map),
        _ => {
            return Err(
                error!("a sweep takes one axis, or two different ones").remedy("as in --over tools --over prompts")
            );
        }
    };
    let sweeper = Sweeper::new(whole, question, first.axis, second.map(|second| second.axis), progress)?;
    let reference = sweeper.fullest_team().first();
    let values = |over: &Over| over.values(reference.scenario(), reference.sized(), shape);
    let columns = values(first)?;
    let rows: Vec<Option<Value>> = match second {
        Some(second) => values(second)?.into_iter().map(Some).collect(),
        None => vec![None],
    };
    if columns.len() * rows.len() > limits::SWEEP_POINTS {
        return Err(
            error!("the sweep has more than the limit of {} points", limits::SWEEP_POINTS).remedy("give fewer values")
        );
    }
    if over.iter().any(|over| over.axis == Axis::Quarters) {
        forecast::require_growth(&sweeper.unswept)?;
    }
    // An event's quarter is exact, so a forecast runs every quarter, whichever of them are asked for.
    let last_quarter =
        columns.last().and_then(Value::number).filter(|_| first.axis == Axis::Quarters && second.is_none());
    let quarters = last_quarter.map(|last| Vec::from_iter((0..=last as u32).map(Value::Count)));
    sweeper.refuse_if_too_large(quarters.as_ref().unwrap_or(&columns), &rows)?;
    let quarters = quarters.map(|all| all.iter().map(|value| sweeper.point(value, None)).collect::<Result<_>>());
    let forecast = quarters.transpose()?.map(|quarters| Forecast::new(&sweeper.unswept, quarters));

    let (mut findings, inputs) = sweeper.basis()?;
    let (mut points, mut crossovers, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    let is_a_line = second.is_none() && first.axis != Axis::Model;
    let crossover = |before: &Point, after: &Point| Crossover::between(before, after, &sweeper.names);
    let differ = |before: &Point, after: &Point| {
        crossover(before, after).is_some() || is_a_line && crossover::differ_in_failure(before, after)
    };
    for row in &rows {
        let point_at = |value: &Value| {
            let known = forecast.iter().flat_map(|forecast| &forecast.quarters).find(|point| point.value == *value);
            known.cloned().map_or_else(|| sweeper.point(value, row.as_ref()), Ok)
        };
        let of_row = columns.iter().map(point_at).collect::<Result<Vec<Point>>>()?;
        for [before, after] in of_row.array_windows() {
            for [before, after] in crossover::edges(before, after, &differ, &point_at)? {
                crossovers.extend(crossover(&before, &after));
                edges.extend([before, after].into_iter().filter(|_| is_a_line));
            }
        }
        findings.extend(of_row.iter().flat_map(|point| point.client_warnings.clone()));
        points.extend(of_row);
    }
    let sweeps_models = over.iter().any(|over| over.axis == Axis::Model);
    if sweeps_models && reference.scenario().settings.prices != Default::default() {
        findings.push(Finding::warning("prices", SweepFact::OwnPricesForEveryModel));
    }
    Ok(Sweep {
        axis: first.axis,
        second_axis: second.map(|second| second.axis),
        crossovers,
        edges,
        forecast,
        points,
        findings: findings.distinct(),
        inputs,
        names: sweeper.names.clone(),
        points_per_row: columns.len(),
        team_count: question.teams.len(),
    })
}

impl Sweep {
    /// The points that were asked for and the edges, in the order of their values.
    pub fn course(&self) -> Vec<&Point> {
        let mut all = Vec::from_iter(self.points.iter().chain(&self.edges));
        all.sort_by(|a, b| a.value.number().unwrap_or(0.0).total_cmp(&b.value.number().unwrap_or(0.0)));
        all.dedup_by(|a, b| a.value == b.value);
        all
    }

    /// Each value from which an option fails that did not just before, with the option's place. Empty unless the sweep
    /// has one axis of numbers.
    pub fn failures(&self) -> Vec<(&Value, usize)> {
        let fails = |point: &Point, option: usize| point.ranking.options[option].status == Status::Fails;
        let starts = self.edges.as_chunks().0.iter().flat_map(|[before, after]| {
            (0..self.names.len())
                .filter(move |&option| !fails(before, option) && fails(after, option))
                .map(|option| (&after.value, option))
        });
        starts.collect()
    }
}
