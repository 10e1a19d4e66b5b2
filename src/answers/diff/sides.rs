//! The two sides of a diff as a study, for every team.

use super::findings::FailOn;
use super::result::Diff;
use crate::answers::gate::{self, GateStatus};
use crate::compare::{Depth, OptionSet, Results, Study, summarise};
use crate::error::Result;
use crate::finding::Findings;
use crate::scenario::{Scenario, ScenarioOption};
use crate::tools::diff::Pair;
use crate::units::distinct;

pub struct DiffQuestion<'s> {
    /// Each whole scenario, with the option to take it under.
    pub sides: Pair<(&'s Scenario, ScenarioOption)>,
    /// The new side's teams. Empty to take each side as one setup.
    pub teams: Vec<String>,
    pub fail_on: &'s [FailOn],
    pub depth: Depth,
}

pub fn diff(question: &DiffQuestion) -> Result<Diff> {
    let Pair { old, new } = &question.sides;
    let of_team = |team: Option<&str>| {
        let side = |name, (whole, option): &(&Scenario, ScenarioOption)| -> Result<_> {
            let option = option.with_flags_last();
            Ok((name, whole.under(team, &option)?, team.map(|team| whole.draft.team(team, &option)).transpose()?))
        };
        // A team that is new has nothing to have grown from.
        let is_new = team.is_some_and(|team| !old.0.draft.team_names().iter().any(|known| known == team));
        OptionSet::of_sides([side("old", if is_new { new } else { old })?, side("new", new)?])
    };
    let names = question.teams.iter().map(|team| Some(&**team)).chain(question.teams.is_empty().then_some(None));
    let results = Results::of(Study { teams: names.map(of_team).collect::<Result<_>>()? }, question.depth, &())?;
    let teams = (0..results.runs.len()).map(|team| Diff::of_team(&results, team, question.fail_on));
    let mut teams = teams.collect::<Result<Vec<_>>>()?;
    if question.teams.is_empty() {
        return Ok(teams.swap_remove(0));
    }

    let mut findings = Findings::of_teams(teams.iter().map(|team| (team.team.as_deref(), &team.findings)));
    findings.extend(gate::problems(&results.breaches(None, 1)));
    let unmeasured = distinct(teams.iter().flat_map(|team| team.unmeasured.clone()));
    let change = |size: Pair<u64>| size.new.abs_diff(size.old);
    let most_changed = teams
        .iter()
        .rev()
        .max_by_key(|team| (change(team.startup_tokens), change(team.definition_tokens), team.changes.len()));
    let most_changed = most_changed.expect("there are teams").clone();
    let (status, ranking) = (GateStatus::of(&findings, &unmeasured), summarise(&results, None));
    Ok(Diff { status, findings, unmeasured, ranking, teams, ..most_changed })
}
