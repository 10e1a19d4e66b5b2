//! The cheapest way to have a server that an option adds. Each team tries the settings that could lower its price, and
//! the judge picks among them.

use indexmap::IndexMap;
use serde::Serialize;
use wildmatch::WildMatch;

use super::advisers;
use super::proposal::Proposal;
use super::settings_change::Rollout;
use crate::claude_code::client::Mode;
use crate::compare::judge::{self, RankKey};
use crate::compare::phrases::{for_teams, mark, quoted};
use crate::compare::price_words::amount;
use crate::compare::{
    Confidence, Metric, OptionName, OptionSet, Ranking, ResolvedOption, Results, Sample, Status, Study, Variation,
    summarise,
};
use crate::error::Result;
use crate::scenario::{Patch, Server};
use crate::units::{listed, uncapitalised};

/// The words by which a tool's name says that it only reads.
const READING_VERBS: [&str; 8] = ["get", "list", "search", "read", "find", "query", "fetch", "describe"];
/// The places of the options that are run, after the first. A team's candidates follow them.
const AS_PROPOSED: usize = 1;
const WITH_ONE_CALL: usize = 2;
const WITH_TOOLSET: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct Ways {
    /// The best way that keeps every tool, and then a toolset, each only if the judge finds it better than the option.
    pub better: Vec<Way>,
    /// What one call to each new server in every session would add, in words. None if the option states its calls.
    pub one_call: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Way {
    /// What to do, and what the change then costs.
    pub text: String,
    /// Set if it is one of the user's own options.
    pub option: Option<OptionName>,
    pub is_toolset: bool,
    pub status: Status,
    /// The change in words, as in `+$64 a month (+1.2%)`.
    #[serde(skip)]
    pub amount: Option<String>,
    /// The change from the first option: as a share of its cost, in a session, and in a month.
    pub change: Option<f64>,
    pub session_change_usd: Option<f64>,
    pub monthly_change_usd: Option<f64>,
    pub rollout: Vec<Rollout>,
    #[serde(skip)]
    key: RankKey,
}

impl Ways {
    /// `ranking` is that of all teams together, in which the option at `place` changes the servers.
    pub fn to_have(results: &Results, ranking: &Ranking, place: usize) -> Result<Self> {
        let option = &ranking.options[place];
        let added = option.server_change.as_ref().map_or(&[][..], |change| &change.added);
        if added.is_empty() || !option.info.paired {
            return Ok(Self::default());
        }
        let states_calls = option.cost_change.is_none_or(|change| change.calls_usd != 0.0);
        let candidates = candidates(&results.study, place, added)?;
        let vary = |team: &OptionSet| {
            let own = &team.all[place];
            let one_call = patch_each(own, added, "callsPerSession", |_| (!states_calls).then_some(1));
            let toolset = patch_each(own, added, "only", reading_tools);

            let patched = |patch: Patch| if patch.is_empty() { Variation::Same } else { Variation::Patch(patch) };
            let settings = candidates.iter().map(|one| Proposal::variation(one, &own.scenario().draft));
            team.beside_first(place, [patched(one_call), patched(toolset)].into_iter().chain(settings).collect())
        };
        let study = Study { teams: results.study.teams.iter().map(vary).collect::<Result<_>>()? };
        let tried = Results::run(study, Sample::All, Metric::CostUsd, &())?;
        // Trials take long, and only an option that does not simply work needs them to show that a way is safe.
        let with_trials = results.has_trials() && option.status != Status::Works;
        let settings = Vec::from_iter(WITH_TOOLSET + 1..=WITH_TOOLSET + candidates.len());
        let by_setting =
            best_by_team(&tried, &settings, with_trials, |pick| step(&candidates[pick - WITH_TOOLSET - 1]))?;
        let by_toolset =
            best_by_team(&tried, &[WITH_TOOLSET], with_trials, |_| "offer only the tools that read".into())?;
        let whole = Vec::from_iter(own_option(results, ranking, place).into_iter().chain(by_setting));
        let best = judge::equals(&Vec::from_iter(whole.iter().map(|way| way.key))).first().copied();
        let by_toolset = by_toolset.map(|way| Way { is_toolset: true, ..way });
        let mut better = Vec::from_iter(best.map(|best| whole[best].clone()).into_iter().chain(by_toolset));
        better.retain(|way| way.status != Status::Fails);
        better.sort_by_key(|way| way.status);
        let one_call = (!states_calls).then(|| summarise(&tried.only(&[AS_PROPOSED, WITH_ONE_CALL]), None));
        let one_call =
            one_call.filter(|ranking| ranking.options[1].same_as.is_none()).and_then(|ranking| amount(&ranking, 1));
        Ok(Self { better, one_call })
    }
}

/// The plainest come first, since the first of equals is chosen.
fn candidates(study: &Study, place: usize, added: &[String]) -> Result<Vec<Vec<Proposal>>> {
    let search_on = Proposal::Mode { mode: Mode::True };
    let mut candidates = vec![vec![search_on.clone()], vec![Proposal::Mode { mode: Mode::False }]];
    let servers = study.teams.iter().flat_map(|team| &team.all[place].scenario().servers);
    let pinned = servers.filter(|server| server.always_load == Some(true) && added.contains(&server.name));
    let unpin = crate::units::distinct(pinned.map(|server| server.name.clone()));
    let unpin = (!unpin.is_empty()).then_some(Proposal::Pins { pin: Vec::new(), unpin });
    candidates.extend(unpin.iter().flat_map(|unpin| [vec![unpin.clone()], vec![search_on.clone(), unpin.clone()]]));
    for team in &study.teams {
        if let Some(gateway) = advisers::gateway(&team.varied(&team.all[place], Vec::new())?) {
            candidates.push(vec![gateway.clone()]);
            candidates.extend(unpin.map(|unpin| vec![gateway, unpin]));
            break;
        }
    }
    Ok(candidates)
}

/// Sets a key of each added server for which `value` gives one.
fn patch_each<T: Into<serde_json::Value>>(
    option: &ResolvedOption,
    added: &[String],
    key: &str,
    value: impl Fn(&Server) -> Option<T>,
) -> Patch {
    let servers = option.scenario().servers.iter().filter(|server| added.contains(&server.name));
    servers.filter_map(|server| Some(Patch::setting(&["servers", &server.name, key], value(server)?))).collect()
}

/// Patterns for the tools whose names say that they only read. None unless those are some of its tools, and not all.
fn reading_tools(server: &Server) -> Option<Vec<String>> {
    let mut others: Vec<&str> = server.catalog.tools.iter().map(|tool| &*tool.name).collect();
    let shapes = |verb| {
        ["_", "-"].map(|mark| [format!("{verb}{mark}*"), format!("*{mark}{verb}{mark}*"), format!("*{mark}{verb}")])
    };
    let mut patterns = Vec::new();
    for pattern in READING_VERBS.into_iter().flat_map(shapes).flatten() {
        let glob = WildMatch::new(&pattern);
        patterns.extend((others.extract_if(.., |name| glob.matches(name)).count() > 0).then_some(pattern));
    }
    (server.only.is_none() && !patterns.is_empty() && !others.is_empty()).then_some(patterns)
}

fn step(proposals: &[Proposal]) -> String {
    listed(proposals.iter().map(|proposal| uncapitalised(&proposal.to_string())), usize::MAX)
}

/// Each team takes the best of these options, or keeps the change as it is. None if all of them keep it.
fn best_by_team(
    tried: &Results,
    options: &[usize],
    with_trials: bool,
    step: impl Fn(usize) -> String,
) -> Result<Option<Way>> {
    let places = [&[AS_PROPOSED], options].concat();
    let choice = tried.only(&places);
    let pick = |team: usize| {
        let judgement = choice.judge(Some(team));
        let is_noise = judgement.confidence == Some(Confidence::Tie) && judgement.runner_up == Some(0);
        judgement.equals.first().filter(|_| !is_noise).map_or(AS_PROPOSED, |&best| places[best])
    };
    let picks: Vec<usize> = (0..tried.runs.len()).map(pick).collect();
    let mut teams_by_pick = IndexMap::<usize, Vec<&str>>::new();
    for (&pick, team) in picks.iter().zip(&tried.study.teams).filter(|(pick, _)| **pick != AS_PROPOSED) {
        teams_by_pick.entry(pick).or_default().extend(team.first().team_name());
    }
    if teams_by_pick.is_empty() {
        return Ok(None);
    }
    let steps = teams_by_pick.iter().map(|(&pick, teams)| match teams.len() {
        count if count == 0 || count == picks.len() => step(pick),
        _ => format!("{} ({})", step(pick), for_teams(teams)),
    });
    let picked = tried.only_by_team(|team| vec![0, picks[team]]);
    let picked = if with_trials { picked.with_trials()? } else { picked };
    Ok(Some(Way::new(&format!("to {}", listed(steps, usize::MAX)), &picked, &summarise(&picked, None), 1)))
}

/// The best of the user's own options that make the same change, unless the first of them is as good.
fn own_option(results: &Results, ranking: &Ranking, place: usize) -> Option<Way> {
    let same: Vec<usize> = ranking.with_the_servers_of(place).collect();
    let best = same[*results.only(&same).judge(None).equals.first()?];
    let name = ranking.options[best].name();
    (best != place).then(|| Way { option: Some(name.clone()), ..Way::new(&quoted(name), results, ranking, best) })
}

impl Way {
    fn new(what: &str, results: &Results, ranking: &Ranking, place: usize) -> Self {
        let option = &ranking.options[place];
        let cost = amount(ranking, place).map(|amount| format!(", at {amount}"));
        let standing = match mark(option) {
            Some(mark) => format!(", which is marked “{mark}”"),
            None if option.info.has_budget => ", within the budget".into(),
            None => String::new(),
        };
        Self {
            text: format!("{what}{}{standing}", cost.unwrap_or_default()),
            amount: amount(ranking, place),
            option: None,
            is_toolset: false,
            status: option.status,
            change: ranking.change(place, 0),
            session_change_usd: option.cost_change.map(|change| change.total()),
            monthly_change_usd: option.monthly_change().map(|change| change.total()),
            rollout: Rollout::to(&results.study, place),
            key: RankKey { status: option.status, ..results.assessment(None, place).key },
        }
    }
}
