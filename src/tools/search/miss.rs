//! Why a query did not load a tool.

use serde::Serialize;

use super::fix::{self, Fix};
use super::searcher::{Matches, Scored, Searcher, own_name};
use crate::claude_code::client::search::Hit;
use crate::error::nearest;
use crate::setup::ToolId;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NotFound {
    pub query: String,
    /// As it was asked for.
    pub tool: String,
    pub cause: NotFoundCause,
    /// Its place among all matches, from 1. None if it does not match at all.
    pub rank: Option<usize>,
    /// None unless it is a candidate.
    pub scored: Option<Scored>,
    pub loaded: Vec<String>,
    /// The loaded tools again, with their scores.
    pub winners: Vec<Scored>,
    /// Changes to the tool, each of which would load it.
    pub fixes: Vec<Fix>,
    /// For a name that no tool has, the one that was most likely meant.
    pub nearest_name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NotFoundCause {
    Outranked,
    NoMatch,
    /// It is always loaded, or denied.
    NotDeferred,
    NoSuchTool,
}

impl NotFound {
    /// None if the query loads one of `tools`, which are those that `name` stands for.
    pub fn of(name: &str, tools: &[ToolId], ranking: &Matches, searcher: &Searcher) -> Option<Self> {
        if ranking.loaded().iter().any(|hit| tools.contains(&hit.id)) {
            return None;
        }
        let place = tools.iter().filter_map(|&id| ranking.place_of(id)).min();
        let unmatched = tools.iter().find(|&&id| searcher.is_candidate(id)).map(|&id| Hit { id, score: 0 });
        let (cause, hit) = match (place, unmatched) {
            (Some(place), _) => (NotFoundCause::Outranked, Some(ranking.hits[place])),
            (None, Some(hit)) => (NotFoundCause::NoMatch, Some(hit)),
            (None, None) if tools.is_empty() => (NotFoundCause::NoSuchTool, None),
            (None, None) => (NotFoundCause::NotDeferred, None),
        };
        let winners: Vec<Scored> = ranking.loaded().iter().map(|hit| searcher.scored(*hit, ranking)).collect();
        let meant = || nearest(own_name(name), searcher.names().map(own_name)).map(str::to_owned);
        Some(Self {
            query: ranking.query.to_owned(),
            tool: name.to_owned(),
            cause,
            rank: place.map(|place| place + 1),
            scored: hit.map(|hit| searcher.scored(hit, ranking)),
            loaded: winners.iter().map(|winner| winner.name.clone()).collect(),
            winners,
            fixes: hit.map(|hit| fix::fixes(hit.id, ranking, searcher)).unwrap_or_default(),
            nearest_name: (cause == NotFoundCause::NoSuchTool).then(meant).flatten(),
        })
    }
}
