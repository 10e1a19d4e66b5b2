//! How much more fits, as a new server with tools of the scenario's typical size that no session calls.

use serde::Serialize;
use serde_json::json;

use super::bisect::least_that;
use crate::catalog::MEDIAN_TOOL_TOKENS;
use crate::claude_code::client::Mode;
use crate::compare::{Metric, OptionSet, Sample, Sessions, Variation, budget};
use crate::error::Result;
use crate::limits;
use crate::scenario::{BudgetSection, Patch};
use crate::setup::{SizedSetup, StartupContext};
use crate::sim::{Outcome, Summary};
use crate::stats::percentile;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Headroom {
    /// What the recommended settings leave of the budget for the startup context. None without such a limit.
    pub startup_tokens: Option<u64>,
    pub typical_tool_tokens: u64,
    pub auto_mode: Mode,
    /// None if `auto` already defers.
    pub until_auto_flips: Option<Room>,
    /// None without a budget, or if no limit of it is within reach.
    pub until_budget_breaks: Option<Room>,
    /// None if no number of tools within the limits stops a session.
    pub until_sessions_stop: Option<Room>,
}

/// More definitions, in tokens and in typical tools.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Room {
    pub tokens: u64,
    pub tools: u64,
}

/// Adds the server for real, since its tools' names take room as well as their definitions.
struct ServerProbe<'s> {
    options: &'s OptionSet,
    /// The server's name, which is the one that `--add 200x350` gives unless that is taken.
    name: String,
    tool_tokens: u64,
    /// The counts at which to look first. Under `auto` the context shrinks at the flip, so the last count
    /// before it is among them.
    milestones: Vec<u64>,
}

/// The room under a team's first option. `own_mode` is the scenario's, whose N is used if any. `dollar_room` is how
/// many times as much the sessions may cost before a limit in dollars breaks.
pub fn headroom(options: &OptionSet, own_mode: Mode, dollar_room: Option<f64>) -> Result<Headroom> {
    let (option, sessions) = (options.first(), Sessions::new(options)?);
    let (startup, budget, sample) = (option.startup(), &option.scenario().budget, sessions.keep(0, Sample::Training));
    let tool_tokens = typical_tool_tokens(startup.sized);
    let auto_mode = if own_mode.percent().is_some() { own_mode } else { Mode::Auto };
    let probe = ServerProbe::new(options, tool_tokens);

    let run_with = |more| sample.run(|sized| option.startup_of(sized).with_more(more));
    let run_as = |larger: &StartupContext| {
        let new_server = larger.sized.servers.iter().position(|server| server.name == probe.name);
        run_with(larger.server_sums(new_server.expect("the probe added it")))
    };
    let cost = |runs: &[Summary]| runs.iter().map(|summary| Metric::CostUsd.of(summary)).sum::<f64>();
    let unfinished = |runs: &[Summary]| runs.iter().filter(|summary| summary.outcome != Outcome::Completed).count();
    let as_it_is = run_with(Default::default());
    let has_limit = dollar_room.is_some() || !budget.limits().is_empty();
    let keeps_to_budget = |larger: &StartupContext| {
        budget::breaches(larger, &startup, budget).is_empty()
            && dollar_room.is_none_or(|room| cost(&run_as(larger)) <= room * cost(&as_it_is))
    };
    let sessions_finish =
        |larger: &StartupContext| unfinished(&run_as(larger)) <= unfinished(&as_it_is).min(as_it_is.len() - 1);
    Ok(Headroom {
        startup_tokens: startup_limit(budget, startup.sized).map(|limit| limit.saturating_sub(startup.tokens())),
        typical_tool_tokens: tool_tokens,
        auto_mode,
        until_auto_flips: below_threshold(&startup, auto_mode)
            .map(|tokens| Room { tokens, tools: tokens / tool_tokens }),
        until_budget_breaks: if has_limit { probe.most_that_fit(keeps_to_budget)? } else { None },
        until_sessions_stop: probe.most_that_fit(sessions_finish)?,
    })
}

fn typical_tool_tokens(sized: &SizedSetup) -> u64 {
    let visible = sized.mcp_tools().iter().filter(|tool| !tool.denied);
    match percentile(&mut visible.map(|tool| tool.upfront.into()).collect::<Vec<f64>>(), 50) as u64 {
        0 => MEDIAN_TOOL_TOKENS.into(),
        median => median,
    }
}

fn startup_limit(budget: &BudgetSection, sized: &SizedSetup) -> Option<u64> {
    let by_percent = budget.startup_percent.map(|percent| (percent.0 * sized.client.window() as f64 / 100.0) as u64);
    budget.startup_tokens.map(|tokens| tokens.0.into()).into_iter().chain(by_percent).min()
}

/// The most tokens that can be added while `mode` still loads up front.
fn below_threshold(startup: &StartupContext, mode: Mode) -> Option<u64> {
    startup.sized.client.conditions.threshold(mode)?.checked_sub(startup.counted() + 1)
}

impl<'s> ServerProbe<'s> {
    fn new(options: &'s OptionSet, tool_tokens: u64) -> Self {
        let (scenario, startup) = (options.first().scenario(), options.first().startup());
        let mut name = "new".to_owned();
        while scenario.servers.iter().any(|server| server.name == name) {
            name.push('2');
        }
        let contexts = || startup.contexts().map(|(_, own)| own);
        let present: usize = contexts().map(|own| own.sized.tools.len()).max().unwrap_or(0);
        let most_tools = (limits::TOOLS as usize).min(limits::SIZED_TOOLS / (1 + scenario.agents.len()));
        let reach =
            if scenario.servers.len() < limits::SERVERS { most_tools.saturating_sub(present) as u64 } else { 0 };

        let flips = contexts().filter_map(|own| below_threshold(own, own.mode)).map(|tokens| tokens / tool_tokens);
        let growing = std::iter::successors(Some(16_u64), |tools| tools.checked_mul(4));
        let mut milestones: Vec<u64> =
            flips.chain(growing).chain([reach]).filter(|tools| (1..=reach).contains(tools)).collect();
        milestones.sort_unstable();
        Self { options, name, tool_tokens, milestones }
    }

    /// Bisects below the first milestone that does not fit. None if all do.
    fn most_that_fit(&self, is_fine: impl Fn(&StartupContext) -> bool) -> Result<Option<Room>> {
        let fits = |tools: u64| -> Result<bool> {
            let server = json!({ "synthetic": { "tools": tools, "tokensPerTool": self.tool_tokens }, "usage": 0 });
            let adding = Variation::Patch(Patch::setting(&["servers", &self.name], server));
            Ok(is_fine(&self.options.varied(self.options.first(), vec![adding])?.all[1].startup()))
        };
        let (mut fitting, mut too_many) = (0, None);
        for &tools in &self.milestones {
            if !fits(tools)? {
                too_many = Some(tools);
                break;
            }
            fitting = tools;
        }
        let Some(too_many) = too_many else { return Ok(None) };
        let tools = least_that(fitting, too_many, |tools| Ok(!fits(tools)?))? - 1;
        Ok(Some(Room { tokens: tools * self.tool_tokens, tools }))
    }
}
