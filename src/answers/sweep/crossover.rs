//! The exact values at which the winner or a decision changes.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::axis::Value;
use super::points::Point;
use crate::claude_code::client::Decision;
use crate::compare::phrases::quoted;
use crate::compare::{OptionName, Status};
use crate::error::Result;
use crate::units::listed;

/// The first value at which something has changed, and the last at which it had not.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Crossover {
    pub value: Value,
    pub previous_value: Value,
    pub second_value: Option<Value>,
    pub change: Flip,
}

/// What is different at a crossover. It serialises as its words.
#[derive(Debug, Clone)]
pub struct Flip {
    /// Set if the winner changes. It holds None where no option finishes.
    pub winner: Option<Option<OptionName>>,
    /// Whether the new winner was as good as the old one just before.
    pub within_noise: bool,
    pub decisions: Vec<(OptionName, Decision)>,
}

/// Neighbouring points, between which a chart's line jumps or ends.
pub type Edge = [Point; 2];

/// Bisects between two points until each change lies between neighbouring values.
pub fn edges(
    before: &Point,
    after: &Point,
    differ: &impl Fn(&Point, &Point) -> bool,
    point_at: &impl Fn(&Value) -> Result<Point>,
) -> Result<Vec<Edge>> {
    if !differ(before, after) {
        return Ok(Vec::new());
    }
    let Some(middle) = before.value.halfway_to(&after.value) else { return Ok(vec![[before.clone(), after.clone()]]) };
    let middle = point_at(&middle)?;
    Ok([edges(before, &middle, differ, point_at)?, edges(&middle, after, differ, point_at)?].concat())
}

/// Whether some option fails at one of the points, and not at the other.
pub fn differ_in_failure(before: &Point, after: &Point) -> bool {
    let mut pairs = before.ranking.options.iter().zip(&after.ranking.options);
    pairs.any(|(old, new)| (old.status == Status::Fails) != (new.status == Status::Fails))
}

impl Crossover {
    /// None unless the winner or a decision changes.
    pub fn between(before: &Point, after: &Point, names: &[OptionName]) -> Option<Self> {
        let (value, previous_value) = (after.value.clone(), before.value.clone());
        let change = Flip::between(before, after, names)?;
        Some(Self { value, previous_value, second_value: after.second_value.clone(), change })
    }
}

impl Flip {
    fn between(before: &Point, after: &Point, names: &[OptionName]) -> Option<Self> {
        let winner = (before.winner() != after.winner()).then(|| after.winner().map(|winner| names[winner].clone()));
        let mut decisions = Vec::new();
        for ((old, new), name) in before.ranking.options.iter().zip(&after.ranking.options).zip(names) {
            if old.info.decision != new.info.decision {
                decisions.push((name.clone(), new.info.decision));
            }
        }
        let within_noise = after
            .winner()
            .is_some_and(|winner| before.ranking.judgement.equals.contains(&winner) || before.ranking.is_tie());
        (winner.is_some() || !decisions.is_empty()).then_some(Self { winner, within_noise, decisions })
    }
}

impl Serialize for Flip {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Display for Flip {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let noise = if self.within_noise { " (narrowly at first)" } else { "" };
        let winner = self.winner.as_ref().map(|winner| match winner {
            Some(name) => format!("{} wins{noise}", quoted(name)),
            None => "nothing works".to_owned(),
        });
        let is_auto = |name: &OptionName| matches!(name, OptionName::Mode(mode) if mode.percent().is_some());
        let decisions = self.decisions.iter().map(|(name, decision)| match decision {
            Decision::Upfront if is_auto(name) => format!("{} turns off", quoted(name)),
            Decision::Deferred if is_auto(name) => format!("{} turns on", quoted(name)),
            Decision::Upfront => format!("with {}, all tools load up front", quoted(name)),
            Decision::Deferred => format!("with {}, tools load on demand", quoted(name)),
            Decision::Fails => format!("{} fails", quoted(name)),
        });
        f.write_str(&listed(winner.into_iter().chain(decisions), usize::MAX))
    }
}
