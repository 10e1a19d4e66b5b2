//! The options of one question, for every team.

use super::assessment::static_breaches;
use super::breach::Breach;
use super::judge::Status;
use super::options::{OptionSet, ResolvedOption, Variation};
use super::question::Question;
use super::sessions::Sessions;
use crate::claude_code::client::RESULT_CAP_VARIABLE;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::setup::StartupContext;
use crate::units::distinct;

/// A preset's sessions do not stop with this much room before compaction, if no tool is larger than the second
/// figure. A test runs every preset at both limits.
pub(super) const AMPLE_ROOM_TOKENS: u64 = 100_000;
pub(super) const LARGEST_USUAL_TOOL_TOKENS: u32 = 6_000;

#[derive(Clone)]
pub struct Study {
    /// A scenario without teams counts as one team. Every team has the same options.
    pub teams: Vec<OptionSet>,
}

impl Study {
    pub fn new(whole: &Scenario, question: &Question) -> Result<Self> {
        let before = whole.before_server_flags()?;
        let teams =
            question.team_names().into_iter().map(|team| OptionSet::new(whole, before.as_ref(), team, question));
        Ok(Self { teams: teams.collect::<Result<_>>()? })
    }

    /// Each team's present setup, followed by variations on it.
    pub fn varied(&self, variations: impl Fn(&ResolvedOption) -> Vec<Variation>) -> Result<Self> {
        let vary = |options: &OptionSet| {
            let present = options.present();
            let present = if present.mode_override().is_some() { present.clone() } else { present.in_present_mode() };
            options.varied(&present, variations(&present))
        };
        Ok(Self { teams: self.teams.iter().map(vary).collect::<Result<_>>()? })
    }

    pub fn has_teams(&self) -> bool {
        self.teams[0].first().team.is_some()
    }

    /// The team whose window is fullest under the first option. A report that shows one setup shows that team's.
    pub fn fullest_team(&self) -> usize {
        let fullness = |team: &usize| {
            let first = self.teams[*team].first();
            first.startup().tokens() as f64 / first.sized().client.window() as f64
        };
        (0..self.teams.len()).min_by(|a, b| fullness(b).total_cmp(&fullness(a))).unwrap_or(0)
    }

    pub fn teams_but_the_fullest(&self) -> impl Iterator<Item = &OptionSet> {
        let fullest = self.fullest_team();
        self.teams[..fullest].iter().chain(&self.teams[fullest + 1..])
    }

    /// The servers that the figures leave out, as their tools are unknown.
    pub fn unmeasured_servers(&self) -> Vec<String> {
        let options = self.teams.iter().flat_map(OptionSet::shown);
        distinct(options.flat_map(|option| option.sized().unmeasured_servers()))
    }

    /// About how many requests one run of all the sessions simulates.
    pub fn requests(&self) -> Result<f64> {
        self.teams.iter().map(|options| Ok(Sessions::new(options)?.requests())).sum()
    }

    /// An error if a scenario limits its month and does not say how many sessions a month has.
    pub fn require_teams_for_a_monthly_limit(&self) -> Result<()> {
        let mut scenarios = self.teams[0].shown().iter().map(ResolvedOption::scenario);
        let limited = scenarios.find(|scenario| !self.has_teams() && scenario.budget.monthly_usd.is_some());
        limited.map_or(Ok(()), |scenario| Err(scenario.draft.monthly_limit_needs_teams()))
    }

    /// Each team's breaches under the first option, if running its sessions could add none that matters.
    pub fn breaches_without_running(&self) -> Option<Vec<Vec<Breach>>> {
        let of_team = |options: &OptionSet| {
            let (first, breaches) = (options.first(), static_breaches(options, 0));

            let is_certain = Breach::status_of(&breaches, false) == Status::Fails || surely_finishes(first);
            (is_certain && !first.limits_dollars()).then_some(breaches)
        };
        self.teams.iter().map(of_team).collect()
    }
}

/// True only for a preset's sessions, with ample room and nothing unusual that could fill it.
fn surely_finishes(option: &ResolvedOption) -> bool {
    let is_roomy = |startup: &StartupContext| {
        let (client, tools) = (&startup.sized.client, startup.sized.mcp_tools());
        let has_room =
            client.compaction_trigger.is_some_and(|trigger| startup.tokens() + AMPLE_ROOM_TOKENS <= trigger.into());
        has_room
            && tools.iter().all(|tool| {
                tool.searched <= LARGEST_USUAL_TOOL_TOKENS && !tool.refused && tool.max_result_chars.is_none()
            })
    };
    let scenario = option.scenario();
    scenario.workload.is_a_preset()
        && scenario.settings.env.text(RESULT_CAP_VARIABLE).is_none()
        && scenario.servers.iter().all(|server| server.via.is_none() && server.calls_per_session == 0.0)
        && option.startup().contexts().all(|(_, startup)| is_roomy(startup))
}
