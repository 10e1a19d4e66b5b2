//! A sweep over two axes, as a map of which option is best.

use super::compare::drawing::color;
use crate::answers::sweep::{Axis, Point, Sweep};
use crate::claude_code::client::Mode;
use crate::compare::phrases::caption;
use crate::compare::{OptionName, Ranking};
use crate::report::chart::grid::{Cell, Grid};
use crate::report::chart::{GREY, Marker, PALE, color_of};
use crate::units::{excerpt, percent};

/// What a cell of the map shows.
#[derive(Clone, Copy, PartialEq)]
enum MapCell {
    Alone(usize),
    /// `auto` makes the same choice as this option.
    WithAuto(usize),
    Tie,
    NoWinner,
}

fn verdict(point: &Point) -> MapCell {
    let ranking = &point.ranking;
    let is_auto = |name: &OptionName| matches!(name, OptionName::Mode(mode) if mode.percent().is_some());
    match point.winner() {
        None => MapCell::NoWinner,
        Some(_) if Lead::of(ranking) == Lead::Tie => MapCell::Tie,
        Some(winner) if ranking.with_twins(&ranking.options[winner]).skip(1).any(is_auto) => MapCell::WithAuto(winner),
        Some(winner) => MapCell::Alone(winner),
    }
}

pub fn map(sweep: &Sweep, second: Axis) -> Grid {
    let key = |verdict: MapCell| match verdict {
        MapCell::Alone(winner) => {
            (color(&sweep.names[winner], winner), format!("{} alone is best", caption(&sweep.names[winner])))
        }
        MapCell::WithAuto(_) => (color_of(Mode::Auto), "automatic tool search makes the best choice".into()),
        MapCell::Tie => (PALE, "tie".into()),
        MapCell::NoWinner => (GREY, "nothing works".into()),
    };
    let cell = |point: &Point| {
        let (verdict, lead) = (verdict(point), Lead::of(&point.ranking).words());
        let (color, _) = key(verdict);
        match verdict {
            MapCell::Alone(winner) | MapCell::WithAuto(winner) => {
                Cell { color, is_dark: true, lines: vec![excerpt(&caption(&sweep.names[winner]), 12), lead] }
            }
            MapCell::Tie => Cell { color, is_dark: false, lines: vec![lead] },
            MapCell::NoWinner => Cell { color, is_dark: false, lines: vec!["none".into()] },
        }
    };
    let row = |points: &[Point]| {
        let label = points.first().and_then(|point| point.second_value.as_ref()).map(ToString::to_string);
        (label.unwrap_or_default(), points.iter().map(cell).collect())
    };
    let mut keys = Vec::new();
    for (color, label) in sweep.points.iter().map(verdict).map(key) {
        let key = (Marker::Square, color, label);
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Grid {
        x_label: sweep.axis.label().into(),
        y_label: second.label().into(),
        columns: sweep.points[..sweep.points_per_row].iter().map(|point| point.value.to_string()).collect(),
        rows: sweep.points.chunks(sweep.points_per_row).map(row).collect(),
        keys,
    }
}

/// How far the winner is ahead of the next best.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lead {
    NoWinner,
    Tie,
    Saves(f64),
    /// The others fail, may fail, are over budget or do other work.
    OnlyOneThatWorks,
}

impl Lead {
    pub fn of(ranking: &Ranking) -> Self {
        let Some(winner) = ranking.judgement.winner else { return Self::NoWinner };
        let Some(other) = ranking.judgement.runner_up.filter(|_| !ranking.is_tie()) else { return Self::Tie };
        let (own, rival) = (&ranking.options[winner], &ranking.options[other]);
        let change = ranking.change(winner, other).filter(|_| rival.status == own.status && rival.does_the_work());
        change.map_or(Self::OnlyOneThatWorks, |change| Self::Saves(-change))
    }

    pub fn words(self) -> String {
        match self {
            Self::NoWinner => "-".into(),
            Self::Tie => "tie".into(),
            Self::Saves(share) => percent(share),
            Self::OnlyOneThatWorks => "safest".into(),
        }
    }
}
