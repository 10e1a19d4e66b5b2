//! Draws every figure of a ranking from the results.

use indexmap::IndexMap;

use super::accuracy::ACCURACY;
use super::assessment::Assessment;
use super::assumptions::Assumption;
use super::breach::Breach;
use super::judge::{Judgement, Status, TrialJudgement};
use super::metric::Metric;
use super::option_result::{CostChange, Drawback, Monthly, OptionResult};
use super::ranking::{Ranking, Trial};
use super::results::Results;
use super::runs::SessionRun;
use super::server_change::ServerChange;
use super::verdict::verdict;
use super::weighted::WeightedRuns;
use crate::claude_code::client::Prices;
use crate::sim::{CostSource, TOOL_MARKS};
use crate::stats::Range;
use crate::units::distinct;

/// The ranking of one team, or with None of all of them together.
pub fn summarise(results: &Results, team: Option<usize>) -> Ranking {
    let (judgement, assessed, runs) = (results.judge(team), results.assessed(team), results.weighted(team));
    let trials = results.assessed_trials(team);
    let teams = team.map_or(0..results.runs.len(), |team| team..team + 1);
    let named = |team: usize| Some((&results.study.teams[team].first().team.as_ref()?.name, results.judge(Some(team))));
    let by_team: Vec<(&String, Judgement)> = teams.clone().filter(|_| team.is_none()).filter_map(named).collect();

    let shown = results.runs[0].shown();
    let is_twin = |a: usize, b: usize| {
        let standing =
            |option: usize| (judgement.statuses[option], &judgement.fails_if[option], assessed[option].monthly_usd);
        standing(a) == standing(b) && runs.are_twins(a, b)
    };
    let mut options: Vec<OptionResult> = Vec::new();
    for option in 0..shown {
        let mut result = match (0..option).find(|&earlier| is_twin(earlier, option)).map(|twin| &options[twin]) {
            Some(twin) => OptionResult { info: runs.info(option), same_as: Some(twin.name().clone()), ..twin.clone() },
            None => figures(&runs, option, &assessed, &judgement),
        };
        result.teams_by_limit = teams_by_limit(results, team, option, &assessed[option]);
        result.over_budget = result.teams_by_limit.keys().copied().collect();
        let is_at_risk = |own: &Judgement| own.statuses[option] == Status::MayFail || !own.fails_if[option].is_empty();
        result.teams_at_risk =
            by_team.iter().filter(|(_, own)| is_at_risk(own)).map(|(name, _)| (*name).clone()).collect();
        let change_usd = result.versus_first.as_ref().map(|versus| versus[&Metric::CostUsd].mean);
        result.cost_change = change_usd.map(|usd| CostChange::new(usd, results.calls_usd(team, option)));
        result.server_change = ServerChange::of(&results.study.teams[teams.clone()], option);
        let statuses = by_team.iter().map(|(name, own)| ((*name).clone(), own.statuses[option]));
        result.status_by_team = statuses.filter(|(_, status)| *status != Status::Works).collect();
        result.monthly = results.study.has_teams().then(|| monthly(results, team, option, &assessed, &trials));
        options.push(result);
    }

    let trial = |(judged, (assumption, assessed)): (&TrialJudgement, &(Assumption, Vec<Assessment>))| {
        let working = || assessed[..shown].iter().map(|one| (one.key.status != Status::Fails).then_some(one));
        let bill = |one: &Assessment| one.monthly_usd.filter(|_| team.is_none()).unwrap_or(one.session_usd);
        Trial {
            assumption: *assumption,
            winner: judged.winner.map(|winner| options[winner].name().clone()),
            cost_usd: working().map(|one| one.map(bill)).collect(),
            overturns: judged.overturns,
            scores: working().map(|one| Some(one?.key.score)).collect(),
        }
    };
    let study = super::study::Study { teams: results.study.teams[teams].to_vec() };
    let mut ranking = Ranking {
        trials: judgement.trials.iter().zip(&trials).map(trial).collect(),
        present: (0..shown).find(|&option| is_twin(option, shown)),
        present_score: assessed[shown].has_figures.then_some(assessed[shown].key.score),
        options,
        judgement,
        verdict: Default::default(),
        kind: runs.kind(),
        sessions: runs.sessions(),
        unmeasured: study.unmeasured_servers(),
    };
    for option in 0..shown {
        ranking.options[option].range = ranking.range_of_change(option, 0);
    }
    ranking.verdict = verdict(&ranking);
    ranking
}

/// Each limit that an option passes. Where all teams are judged, it comes with the teams that pass it on their own.
fn teams_by_limit(
    results: &Results,
    team: Option<usize>,
    option: usize,
    own: &Assessment,
) -> IndexMap<&'static str, Vec<String>> {
    let mut by_limit = IndexMap::<_, Vec<String>>::new();
    for (place, options) in results.study.teams.iter().enumerate().filter(|_| team.is_none()) {
        for key in distinct(results.assessment(Some(place), option).breaches.iter().filter_map(Breach::budget_key)) {
            by_limit.entry(key).or_default().extend(options.first().team_name().map(str::to_owned));
        }
    }
    by_limit.extend(own.breaches.iter().filter_map(Breach::budget_key).map(|key| (key, Vec::new())));
    by_limit
}

fn figures(runs: &WeightedRuns, option: usize, assessed: &[Assessment], judgement: &Judgement) -> OptionResult {
    let (own, info) = (&assessed[option], runs.info(option));
    let metrics = Metric::each(|metric| runs.stat(option, metric));
    let versus = |other: usize| Metric::each(|metric| runs.difference(option, other, metric));
    let mean = |figure: &dyn Fn(&SessionRun) -> f64| runs.mean_of(option, figure);
    let requests = metrics[&Metric::Requests].mean.max(f64::MIN_POSITIVE);
    let [share_over_30_tools, share_over_50_tools] = std::array::from_fn::<_, { TOOL_MARKS.len() }, _>(|mark| {
        mean(&|run| run.summary.over_marks[mark].into()) / requests
    });
    let of_source = |source| (source, mean(&|run| run.summary.usd_by_source[source].into()));
    let drawbacks = [
        (!info.paired, Drawback::OtherWork),
        (!own.key.does_the_work, Drawback::LosesCalls),
        (!own.has_figures, Drawback::SessionsStop),
        (info.risks_gateway, Drawback::RisksGateway),
    ];
    OptionResult {
        info,
        status: judgement.statuses[option],
        over_budget: Vec::new(),
        teams_by_limit: IndexMap::new(),
        teams_at_risk: Vec::new(),
        cost_change: None,
        server_change: None,
        fails_if: judgement.fails_if[option].clone(),
        status_by_team: Default::default(),
        same_as: None,
        drawback: drawbacks.into_iter().find(|(applies, _)| *applies).map(|(_, drawback)| drawback),
        has_figures: own.has_figures,
        outcomes: runs.outcomes(option),
        calls_lost: mean(&|run| run.calls_lost.into()),
        versus_first: (own.has_figures && assessed[0].has_figures).then(|| versus(0)),
        versus_winner: judgement.winner.map(versus),
        range: None,
        monthly: None,
        cost_parts_usd: Prices {
            input: mean(&|run| run.summary.usd.input),
            output: mean(&|run| run.summary.usd.output),
            cache_write: mean(&|run| run.summary.usd.cache_write),
            cache_read: mean(&|run| run.summary.usd.cache_read),
        },
        cost_by_source_usd: CostSource::ALL.map(of_source).into(),
        share_over_30_tools,
        share_over_50_tools,
        timeline: None,
        score: own.has_figures.then_some(own.key.score),
        metrics,
    }
}

fn monthly(
    results: &Results,
    team: Option<usize>,
    option: usize,
    assessed: &[Assessment],
    trials: &[(Assumption, Vec<Assessment>)],
) -> Monthly {
    let usual = &assessed[option];
    // The trials of all teams together already include those of rough bills.
    let factors = if team.is_some_and(|team| results.has_rough_bill(team)) {
        [1.0 / ACCURACY.typical_bill_factor, ACCURACY.typical_bill_factor]
    } else {
        [1.0; 2]
    };
    let in_trials = trials.iter().filter_map(|(_, assessed)| assessed[option].monthly_usd);
    let tokens_of = |team: usize| {
        let sessions = results.study.teams[team].all[option].team.as_ref().map_or(0.0, |team| team.sessions_per_month);
        let mean = |metric| results.runs[team].mean(option, metric);
        (mean(Metric::InputTokens) + mean(Metric::OutputTokens)) * sessions
    };
    let calls_of =
        |team: usize| results.calls_usd(Some(team), option) * results.assessment(Some(team), option).bill_per_usd;
    let calls_usd = team.map_or_else(|| (0..results.runs.len()).map(calls_of).sum(), calls_of);
    Monthly {
        usd: usual.monthly_usd,
        change: usual
            .monthly_usd
            .zip(assessed[0].monthly_usd)
            .map(|(own, first)| CostChange::new(own - first, calls_usd)),
        range_usd: usual.monthly_usd.and_then(|usd| Range::of(in_trials.chain(factors.map(|factor| usd * factor)))),
        tokens: usual.has_figures.then(|| team.map_or_else(|| (0..results.runs.len()).map(tokens_of).sum(), tokens_of)),
    }
}
