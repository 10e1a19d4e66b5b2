//! The options of one comparison as one team has them, each resolved and sized.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::prepared::PreparedSetup;
use super::question::Question;
use crate::claude_code::client::Mode;
use crate::error::Result;
use crate::scenario::{Patch, RecordedKey, Scenario, ScenarioOption, Team};
use crate::setup::{SizedSetup, StartupContext};
use crate::workload::replay::{Guess, Replayer};

#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
pub enum OptionName {
    /// The option is this value of `ENABLE_TOOL_SEARCH`, and nothing else.
    Mode(Mode),
    Given(String),
}

#[derive(Clone)]
pub struct OptionSet {
    /// The options that were asked for. Then come two that are never shown: the present setup, and the setup that a
    /// team's known bill was paid for. Nearly always they are an earlier option over again, and cost nothing to run.
    pub all: Vec<ResolvedOption>,
    /// The setup whose work the options do.
    pub(super) reference: Arc<PreparedSetup>,
    /// The setup that is in use: the file's first option, without `--add` and `--remove`.
    pub(super) in_use: Arc<PreparedSetup>,
}

#[derive(Clone)]
pub struct ResolvedOption {
    pub name: OptionName,
    /// False if it changes the work itself, so that its sessions are not the reference's.
    pub paired: bool,
    /// The team as it is under this option, which may change its size or its billing.
    pub team: Option<Team>,
    /// Options that differ only in their mode share this.
    pub(super) own: Arc<PreparedSetup>,
    /// The setup whose sessions it runs.
    pub(super) work: Arc<PreparedSetup>,
}

/// An option that is made from another.
pub enum Variation {
    /// It holds a place, and costs nothing to run.
    Same,
    Mode(Mode),
    Patch(Patch),
}

impl OptionSet {
    /// `before` is the whole scenario without `--add` and `--remove`.
    pub(super) fn new(
        whole: &Scenario,
        before: Option<&Scenario>,
        team: Option<&str>,
        question: &Question,
    ) -> Result<Self> {
        let flags_last = question.reference.flags_last;
        let in_use = ScenarioOption { flags_last, ..whole.draft.today() };
        let mut distinct: Vec<ScenarioOption> = vec![question.reference.clone()];
        let mut place_of = |option: &ScenarioOption| {
            distinct.iter().position(|known| known.patch == option.patch).unwrap_or_else(|| {
                distinct.push(ScenarioOption { mode: None, ..option.clone() });
                distinct.len() - 1
            })
        };
        let places: Vec<usize> = question.options.iter().map(&mut place_of).collect();
        let own_in_use = before.is_none().then(|| place_of(&in_use));
        let mut scenarios = distinct.iter().map(|option| whole.under(team, option)).collect::<Result<Vec<_>>>()?;
        scenarios.extend(before.map(|before| before.under(team, &in_use)).transpose()?);
        let setups = prepare(scenarios)?;

        let team_under = |option: &ScenarioOption| team.map(|name| whole.draft.team(name, option)).transpose();
        let (reference, reference_team) = (&setups[0], team_under(&question.reference)?);
        let resolve = |(option, place): (&ScenarioOption, &usize)| {
            let name = option.mode.map_or_else(|| OptionName::Given(option.name.clone()), OptionName::Mode);
            let team = team_under(option)?;
            let same_team = team.as_ref().map(Team::size) == reference_team.as_ref().map(Team::size);
            Ok(ResolvedOption::new(name, team, &setups[*place], same_team.then_some(reference)))
        };
        let shown: Vec<ResolvedOption> = question.options.iter().zip(&places).map(resolve).collect::<Result<_>>()?;
        let present = if question.options[0].mode.is_some() { shown[0].in_present_mode() } else { shown[0].clone() };
        Self::of(shown, present, reference, &setups[own_in_use.unwrap_or(setups.len() - 1)], whole.as_billed(team)?)
    }

    /// Two setups that come from different files. The first is the one in use.
    pub fn of_sides(sides: [(&str, Scenario, Option<Team>); 2], billed: Option<(Scenario, Team)>) -> Result<Self> {
        let setups = prepare(sides.iter().map(|(_, scenario, _)| scenario.clone()).collect())?;
        let resolve = |((name, _, team), setup): ((&str, _, _), _)| {
            ResolvedOption::new(OptionName::Given(name.into()), team, setup, Some(&setups[0]))
        };
        let shown: Vec<ResolvedOption> = sides.into_iter().zip(&setups).map(resolve).collect();
        let present = shown[0].clone();
        Self::of(shown, present, &setups[0], &setups[0], billed)
    }

    fn of(
        mut all: Vec<ResolvedOption>,
        present: ResolvedOption,
        reference: &Arc<PreparedSetup>,
        in_use: &Arc<PreparedSetup>,
        billed: Option<(Scenario, Team)>,
    ) -> Result<Self> {
        let mut as_billed = present.clone();
        if let Some((scenario, team)) = billed {
            let is_in_use = scenario.draft.file.to_text() == in_use.scenario.draft.file.to_text();
            let setup =
                if is_in_use { in_use.clone() } else { PreparedSetup::new(scenario, Some(in_use), Guess::Likeliest)? };
            let paired_with = Arc::ptr_eq(&setup, reference).then_some(reference);
            as_billed = ResolvedOption::new(OptionName::Given(String::new()), Some(team), &setup, paired_with);
        }
        all.extend([present, as_billed]);
        Ok(Self { all, reference: reference.clone(), in_use: in_use.clone() })
    }

    pub fn shown(&self) -> &[ResolvedOption] {
        &self.all[..self.all.len() - 2]
    }

    pub fn first(&self) -> &ResolvedOption {
        &self.all[0]
    }

    pub fn present(&self) -> &ResolvedOption {
        &self.all[self.all.len() - 2]
    }

    pub(super) fn billed(&self) -> &ResolvedOption {
        &self.all[self.all.len() - 1]
    }

    /// The setup in use, in the mode that an option stands for, so that a mode by itself is no growth.
    pub fn growth_baseline(&self, option: &ResolvedOption) -> StartupContext<'_> {
        option.mode_override().map_or_else(|| self.in_use.own_startup(), |mode| self.in_use.sized.startup(mode))
    }

    /// A setup in use that already depends on its gateway has shown that the gateway forwards references.
    pub fn gateway_is_in_doubt(&self, option: &ResolvedOption) -> bool {
        option.own.has_unknown_gateway() && !self.in_use.needs_unknown_gateway(&self.in_use.own_startup())
    }

    /// Whether an option's requests would fail, should a gateway of which nothing is known reject references.
    pub fn risks_gateway(&self, option: &ResolvedOption, startup: &StartupContext) -> bool {
        option.own.needs_unknown_gateway(startup) && self.gateway_is_in_doubt(option)
    }

    /// `base` as the present setup, followed by variations on it.
    pub fn varied(&self, base: &ResolvedOption, variations: Vec<Variation>) -> Result<Self> {
        let reference = if base.paired { &self.reference } else { &base.own };
        let resolve = |name, own| ResolvedOption::new(name, base.team.clone(), &own, Some(reference));
        let mut all = vec![resolve(base.name.clone(), base.own.clone())];
        for (place, variation) in variations.into_iter().enumerate() {
            all.push(match variation {
                Variation::Same => all[0].clone(),
                Variation::Mode(mode) => resolve(OptionName::Mode(mode), base.own.clone()),
                Variation::Patch(patch) => resolve(OptionName::Given(place.to_string()), base.patched(&patch)?),
            });
        }
        all.extend([all[0].clone(), self.billed().clone()]);
        Ok(Self { all, reference: reference.clone(), in_use: self.in_use.clone() })
    }

    /// The first option, another that is paired with it, and variations on that other.
    pub fn beside_first(&self, option: usize, variations: Vec<Variation>) -> Result<Self> {
        let varied = self.varied(&self.all[option], variations)?;
        // That other stands as the present setup, so that the calls which it loses count against none of its variations.
        let all = [&self.all[..1], &varied.all[..]].concat();
        Ok(Self { all, ..self.clone() })
    }

    /// The same options with every scenario changed. A known bill stays with the setup that it was paid for.
    pub fn changed(&self, change: impl Fn(&Scenario) -> Result<Scenario>) -> Result<Self> {
        let mut changed =
            self.remade(|setup| PreparedSetup::new(change(&setup.scenario)?, Some(setup), Guess::Likeliest))?;
        if self.billed().team.as_ref().is_some_and(|team| team.actual_monthly_usd.is_some()) {
            changed.all.pop();
            changed.all.push(ResolvedOption { paired: false, ..self.billed().clone() });
        }
        Ok(changed)
    }

    /// The same options, with each team at the size that it has after some quarters. A known bill stays with the team
    /// that paid it.
    pub fn with_teams_after(mut self, quarters: u32) -> Self {
        let (billed, usual) = (self.all.len() - 1, self.first().scenario().growth().people_share());
        for option in &mut self.all[..billed] {
            let growth = option.scenario().growth();
            option.team = option.team.as_ref().map(|team| team.after(quarters, &growth));
            option.paired &= option.team.is_none() || quarters == 0 || growth.people_share() == usual;
        }
        self
    }

    /// Remakes each distinct setup once, so that those which were shared still are.
    pub(super) fn remade(&self, remake: impl Fn(&Arc<PreparedSetup>) -> Result<Arc<PreparedSetup>>) -> Result<Self> {
        let mut done: Vec<(Arc<PreparedSetup>, Arc<PreparedSetup>)> = Vec::new();
        let mut remade = |old: &Arc<PreparedSetup>| -> Result<Arc<PreparedSetup>> {
            if let Some((_, new)) = done.iter().find(|(known, _)| Arc::ptr_eq(known, old)) {
                return Ok(new.clone());
            }
            done.push((old.clone(), remake(old)?));
            Ok(done[done.len() - 1].1.clone())
        };
        let (reference, in_use) = (remade(&self.reference)?, remade(&self.in_use)?);
        let resolve = |old: &ResolvedOption| {
            let (own, paired_with) = (remade(&old.own)?, old.paired.then_some(&reference));
            Ok(ResolvedOption::new(old.name.clone(), old.team.clone(), &own, paired_with))
        };
        let mut all: Vec<ResolvedOption> = self.all.iter().map(resolve).collect::<Result<_>>()?;
        // The present mode of recorded sessions goes by what they are now taken to have had.
        if self.present().name == self.present().in_present_mode().name {
            all[self.shown().len()] = all[self.shown().len()].in_present_mode();
        }
        Ok(Self { all, reference, in_use })
    }
}

impl ResolvedOption {
    /// The option is paired with `reference` unless it has other work.
    fn new(
        name: OptionName,
        team: Option<Team>,
        own: &Arc<PreparedSetup>,
        reference: Option<&Arc<PreparedSetup>>,
    ) -> Self {
        let workload = |setup: &PreparedSetup| serde_json::to_value(&setup.scenario.workload).ok();
        let reference =
            reference.filter(|reference| Arc::ptr_eq(own, reference) || workload(own) == workload(reference));
        let work = reference.map_or_else(|| own.clone(), |reference| own.work_from(reference));
        Self { name, paired: reference.is_some(), team, own: own.clone(), work }
    }

    /// The same setup in its scenario's mode or, if that states none, in the mode of the latest recorded sessions.
    pub fn in_present_mode(&self) -> Self {
        let replayer = self.replayer().filter(|_| !self.scenario().draft.states(RecordedKey::Mode));
        let mode = replayer.and_then(|replayer| replayer.history.present_mode(replayer.guess));
        Self { name: mode.map_or_else(|| OptionName::Given("today".into()), OptionName::Mode), ..self.clone() }
    }

    pub fn scenario(&self) -> &Scenario {
        &self.own.scenario
    }

    pub fn sized(&self) -> &SizedSetup {
        &self.own.sized
    }

    /// Whether its people get their settings from an organisation, and not from files of their own.
    pub fn is_managed(&self) -> bool {
        self.team.is_some() || self.replayer().is_some_and(|replayer| replayer.history.recordings.fleet.is_some())
    }

    pub fn team_name(&self) -> Option<&str> {
        self.team.as_ref().map(|team| &*team.name)
    }

    pub fn limits_dollars(&self) -> bool {
        let monthly_limit = self.team.as_ref().and_then(|team| team.own_limit_usd.or(team.total_limit_usd));
        monthly_limit.is_some() || self.scenario().budget.session_usd.is_some()
    }

    /// None unless its sessions are recorded ones.
    pub fn replayer(&self) -> Option<&Replayer> {
        self.own.replayer.as_ref()
    }

    /// The mode that takes the place of the scenario's own, and of each recorded session's.
    pub fn mode_override(&self) -> Option<Mode> {
        if let OptionName::Mode(mode) = self.name { Some(mode) } else { None }
    }

    pub fn mode(&self) -> Mode {
        self.mode_override().unwrap_or(self.own.sized.client.mode)
    }

    pub fn startup(&self) -> StartupContext<'_> {
        self.startup_of(&self.own.sized)
    }

    /// Any setup in this option's mode, such as that of one recorded conversation.
    pub fn startup_of<'l>(&self, sized: &'l SizedSetup) -> StartupContext<'l> {
        sized.startup(self.mode_override().unwrap_or(sized.client.mode))
    }

    fn patched(&self, patch: &Patch) -> Result<Arc<PreparedSetup>> {
        self.own.patched(&self.mode_override().map(Patch::mode).unwrap_or_default().and(patch), Guess::Likeliest)
    }
}

fn prepare(mut scenarios: Vec<Scenario>) -> Result<Vec<Arc<PreparedSetup>>> {
    // A script may then call a tool or an agent that only some of the options have.
    if scenarios.iter().any(|scenario| callable_names(scenario) != callable_names(&scenarios[0])) {
        scenarios.iter_mut().for_each(|scenario| scenario.servers_removed = true);
    }
    let mut setups: Vec<Arc<PreparedSetup>> = Vec::new();
    for scenario in scenarios {
        setups.push(PreparedSetup::new(scenario, setups.first().map(|first| &**first), Guess::Likeliest)?);
    }
    Ok(setups)
}

/// The servers and the agents of a scenario, and the rules that take an agent away.
fn callable_names(scenario: &Scenario) -> Vec<&String> {
    let servers = scenario.servers.iter().chain(scenario.agents.iter().flat_map(|agent| &agent.own_servers));
    let agents = scenario.agents.iter().map(|agent| &agent.name);
    let rules = scenario.settings.deny.iter().filter(|rule| !rule.starts_with("mcp__"));
    servers.map(|server| &server.name).chain(agents).chain(rules).collect()
}

impl Serialize for OptionName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
