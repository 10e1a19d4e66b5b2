//! The two sides of a diff as a study, for every team.

use super::findings::{self, FailOn};
use super::result::Diff;
use crate::answers::gate::{self, GateStatus};
use crate::answers::price::{WaySearch, prices};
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
    /// Whether to look for the cheapest way to have the servers that the new side adds.
    pub with_prices: bool,
}

pub fn diff(question: &DiffQuestion) -> Result<Diff> {
    let Pair { old, new } = &question.sides;
    let of_team = |team: Option<&str>| {
        // The people of a team that is new had the old scenario's own setup.
        let old_team = team.filter(|team| old.0.draft.team_names().iter().any(|known| known == team));
        let [old_option, new_option] = [old, new].map(|(_, option)| option.with_flags_last());
        let size = team.map(|team| new.0.draft.team(team, &new_option)).transpose()?;
        let old_size = old_team.map(|team| old.0.draft.team(team, &old_option)).transpose()?.or(size.clone());
        let sides =
            [("old", old.0.under(old_team, &old_option)?, old_size), ("new", new.0.under(team, &new_option)?, size)];
        OptionSet::of_sides(sides, if old_team.is_some() { old.0 } else { new.0 }.as_billed(team)?)
    };
    let names = question.teams.iter().map(|team| Some(&**team)).chain(question.teams.is_empty().then_some(None));
    let results = Results::of(Study { teams: names.map(of_team).collect::<Result<_>>()? }, question.depth, &())?;
    let teams = (0..results.runs.len()).map(|team| Diff::of_team(&results, team, question.fail_on));
    let mut teams = teams.collect::<Result<Vec<_>>>()?;
    let lost_limits = findings::limits_of_teams_that_are_gone(&old.0.draft, &new.0.draft);
    let priced = |mut diff: Diff| {
        let by_team = Vec::from_iter(diff.teams.iter().map(|team| &team.ranking));
        if question.with_prices {
            diff.price_of_change = prices(&results, &mut diff.ranking, &by_team, WaySearch::Run)?;
        }
        Ok(diff)
    };
    if question.teams.is_empty() {
        teams[0].findings.extend(lost_limits);
        return priced(teams.swap_remove(0));
    }

    let mut findings = Findings::of_teams(teams.iter().map(|team| (team.team.as_deref(), &team.findings)));
    findings.extend(gate::problems(&results.assessment(None, 1).breaches).into_iter().chain(lost_limits));
    let unmeasured = distinct(teams.iter().flat_map(|team| team.unmeasured.clone()));
    let change = |size: Pair<u64>| size.new.abs_diff(size.old);
    let size = |team: &&Diff| (change(team.startup_tokens), change(team.definition_tokens), team.changes.len());
    let most_changed = teams.iter().rev().max_by_key(size).expect("there are teams").clone();
    let (status, ranking) = (GateStatus::of(&findings, &unmeasured), summarise(&results, None));
    priced(Diff { status, findings, unmeasured, ranking, teams, ..most_changed })
}
