//! Which option is best for this work, for each team and overall?

mod findings;

use serde::Serialize;

pub use findings::CompareFact;

use super::check::{self, Checked};
use super::diff::Diff;
use super::inputs::Inputs;
use super::price::{ChangePrice, WaySearch, prices};
use crate::advise::{BreakEven, SettingsChange, break_even, gateway_finding};
use crate::compare::phrases::noun;
use crate::compare::{Depth, Ranking, Results, Runs, Sessions, Study, summarise};
use crate::error::Result;
use crate::finding::Findings;
use crate::progress::Progress;
use crate::scenario::Team;
use crate::statement::Statement;

/// The comparison of one setup's options, or the sum of several teams' comparisons.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compared {
    /// Set in a team's own comparison.
    #[serde(flatten)]
    pub team: Option<Team>,
    #[serde(flatten)]
    pub ranking: Ranking,
    /// Where modes are compared on generated runs of `claude -p`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub break_even: Option<BreakEven>,
    /// What to change for the winner. A team has that of the overall winner, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paste: Option<SettingsChange>,
    /// One for each change that the options make to the servers. A team's own comparison has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub price_of_change: Vec<ChangePrice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<Compared>,
    pub findings: Findings,
    /// The inputs of the first option. With teams, this and the fields below are the first team's.
    pub inputs: Inputs,
    /// Before and after `--add` and `--remove`. Every option has that change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Diff>,
    /// The verdict without the price of `change`.
    #[serde(skip)]
    pub verdict_on_options: Statement,
    #[serde(skip)]
    pub startup: Checked,
    #[serde(skip)]
    pub runs: Runs,
}

pub fn compare(study: &Study, depth: Depth, progress: &dyn Progress) -> Result<Compared> {
    let results = Results::of(study.clone(), depth, progress)?;
    let ways = if matches!(depth, Depth::AnswerOnly) { WaySearch::Skip } else { WaySearch::Run };
    if !study.has_teams() {
        let mut alone = of_team(&results, 0, None)?;
        alone.price_of_change = prices(&results, &mut alone.ranking, &[], ways)?;
        return Ok(alone);
    }
    let mut overall = summarise(&results, None);
    let teams =
        (0..study.teams.len()).map(|team| of_team(&results, team, Some(&overall))).collect::<Result<Vec<_>>>()?;
    let mut findings = Findings::of_teams(teams.iter().map(|team| (Some(team.team_name()), &team.findings)));
    findings.extend(findings::of_all_teams(&results));
    let price_of_change =
        prices(&results, &mut overall, &Vec::from_iter(teams.iter().map(|team| &team.ranking)), ways)?;
    let first = teams[0].clone();
    // Several teams each have their own.
    let break_even = first.break_even.filter(|_| teams.len() == 1);
    add_to_verdict(&mut overall, break_even);
    Ok(Compared { team: None, ranking: overall, break_even, paste: None, price_of_change, teams, findings, ..first })
}

fn of_team(results: &Results, team: usize, overall: Option<&Ranking>) -> Result<Compared> {
    let (options, runs) = (&results.study.teams[team], &results.runs[team]);
    let (mut ranking, sessions, typical) = (summarise(results, Some(team)), Sessions::new(options)?, runs.typical());
    for (option, result) in ranking.options.iter_mut().enumerate() {
        result.timeline = Some(sessions.timeline(option, typical));
    }
    let (workload, mut findings) = findings::of_options(results, team, &sessions);
    findings.extend(gateway_finding(options, &options.all[ranking.judgement.winner.unwrap_or(0)])?);

    let is_off_against_on = ranking.is_of_modes() && ranking.distinct().count() > 1;
    let break_even =
        if is_off_against_on && ranking.judgement.confidence.is_some() { break_even(options)? } else { None };
    add_to_verdict(&mut ranking, break_even);

    let deciding = overall.filter(|overall| overall.winning().is_some()).unwrap_or(&ranking);
    let paste = deciding.judgement.winner.map(|winner| {
        let is_in_effect =
            ranking.present.is_some_and(|present| ranking.is_of_modes() && runs.are_twins(present, winner));
        match deciding.judgement.keep_current || is_in_effect {
            true => SettingsChange::default(),
            false => SettingsChange::between(options.present(), &options.all[winner]),
        }
    });
    Ok(Compared {
        team: options.first().team.clone(),
        ranking,
        break_even,
        paste,
        teams: Vec::new(),
        findings,
        inputs: Inputs::new(options.first(), Some(workload)),
        change: None,
        price_of_change: Vec::new(),
        verdict_on_options: Statement::default(),
        startup: check::of_option(options.first(), &[]),
        runs: runs.clone(),
    })
}

fn add_to_verdict(ranking: &mut Ranking, break_even: Option<BreakEven>) {
    if let Some(break_even) = break_even {
        ranking.verdict = ranking.verdict.followed_by([break_even.to_string()]);
    }
}

impl Compared {
    /// Puts the price of `--add` and `--remove` first.
    pub fn add_change(&mut self, change: Diff) {
        let among = noun(&self.ranking);
        let of_options = format!("The {among}s are compared with that change made. {}", self.ranking.verdict.as_str());
        let verdict = change.ranking.verdict.followed_by([of_options]);
        self.verdict_on_options = std::mem::replace(&mut self.ranking.verdict, verdict);
        self.change = Some(change);
    }

    /// Empty unless this is a team's own comparison.
    pub fn team_name(&self) -> &str {
        self.team.as_ref().map_or("", |team| &team.name)
    }

    /// Each team's comparison, or this one alone if it has no teams.
    pub fn parts(&self) -> &[Compared] {
        if self.teams.is_empty() { std::slice::from_ref(self) } else { &self.teams }
    }
}
