//! The comparison at one point of a sweep.

use serde::Serialize;

use super::axis::{Axis, Value};
use super::resize::resize;
use crate::answers::inputs::{self, Inputs};
use crate::claude_code::client::Mode;
use crate::compare::{
    DEFAULT_MODES, Depth, OptionName, OptionSet, Question, Ranking, Results, Sessions, Study, distinct_modes,
    refuse_if_too_long, summarise,
};
use crate::error::{Result, error};
use crate::finding::{Findings, Severity};
use crate::limits;
use crate::progress::Progress;
use crate::scenario::{Patch, Scenario, Team};
use crate::units::grouped;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    pub value: Value,
    pub second_value: Option<Value>,
    /// The value, with the server that it adds.
    pub label: String,
    #[serde(flatten)]
    pub ranking: Ranking,
    /// Each team's own comparison, in a sweep over quarters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<TeamPoint>,
    /// Such as that a swept model is unknown.
    #[serde(skip)]
    pub(super) client_warnings: Findings,
}

#[derive(Debug, Clone, Serialize)]
pub struct TeamPoint {
    /// As it is under the first option.
    #[serde(flatten)]
    pub team: Team,
    #[serde(flatten)]
    pub ranking: Ranking,
}

impl Point {
    /// The comparison of one team, or with None of all.
    pub fn ranking_of(&self, team: Option<usize>) -> &Ranking {
        team.map_or(&self.ranking, |team| &self.teams[team].ranking)
    }

    pub fn winner(&self) -> Option<usize> {
        self.ranking.judgement.winner
    }
}

pub struct Sweeper<'a> {
    /// The options before any value is applied.
    pub unswept: Study,
    pub names: Vec<OptionName>,
    axis: Axis,
    second_axis: Option<Axis>,
    progress: &'a dyn Progress,
}

impl<'a> Sweeper<'a> {
    pub fn new(
        whole: &Scenario,
        question: &Question,
        axis: Axis,
        second_axis: Option<Axis>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let axes = || std::iter::once(axis).chain(second_axis);
        let mut modes: Option<Vec<Mode>> = question.options.iter().map(|option| option.mode).collect();
        if !axes().all(Axis::suits_named_options) {
            modes.get_or_insert_with(|| DEFAULT_MODES.into());
        }
        if axes().any(|axis| axis == Axis::Threshold) {
            modes = modes.map(with_one_auto);
        }
        let mut question = question.clone();
        if let Some(modes) = modes {
            question.reference = question.reference.with_flags_last();
            question.options =
                distinct_modes(&modes)?.into_iter().map(|mode| question.reference.in_mode(mode)).collect();
        }
        let unswept = Study::new(whole, &question)?;
        let names = unswept.teams[0].shown().iter().map(|option| option.name.clone()).collect();
        Ok(Self { unswept, names, axis, second_axis, progress })
    }

    /// The options of the team whose window is fullest. The usual values of an axis are chosen to suit it.
    pub fn fullest_team(&self) -> &OptionSet {
        &self.unswept.teams[self.unswept.fullest_team()]
    }

    /// The findings of the first option for every team, and its inputs for the fullest.
    pub fn basis(&self) -> Result<(Findings, Inputs)> {
        let workload = |options| -> Result<_> { Ok(Sessions::new(options)?.about(0)) };
        let of_team = |options| Ok(inputs::findings(OptionSet::first(options), Some(&workload(options)?)));
        let by_team = self.unswept.teams.iter().map(of_team).collect::<Result<Vec<_>>>()?;
        let names = self.unswept.teams.iter().map(|options| options.first().team_name());
        let inputs = Inputs::new(self.fullest_team().first(), Some(workload(self.fullest_team())?));
        Ok((Findings::of_teams(names.zip(&by_team)), inputs))
    }

    /// Works out the size of the whole job before any of it is done.
    pub fn refuse_if_too_large(&self, columns: &[Value], rows: &[Option<Value>]) -> Result<()> {
        let sweeps_prompts = self.axis == Axis::Prompts || self.second_axis == Some(Axis::Prompts);
        let one_prompt = Value::Count(1);
        let unit_requests =
            self.study_at(&Vec::from_iter(sweeps_prompts.then_some((Axis::Prompts, &one_prompt))))?.requests()?;

        let (mut requests, mut tools) = (0.0, 0.0);
        for (value, row) in rows.iter().flat_map(|row| columns.iter().map(move |value| (value, row))) {
            let settings = self.settings(value, row.as_ref());
            requests += unit_requests * number_on(Axis::Prompts, &settings).unwrap_or(1.0);
            for first in self.unswept.teams.iter().map(OptionSet::first) {
                let (sized, added) = (first.sized(), f64::from(first.scenario().growth().tools_each_quarter()));
                let own_tools = number_on(Axis::Tools, &settings).unwrap_or(sized.tools.len() as f64)
                    + added * number_on(Axis::Quarters, &settings).unwrap_or(0.0);
                tools += (1 + sized.agents.len()) as f64 * own_tools;
            }
        }
        if tools > limits::SWEPT_TOOLS as f64 {
            let (tools, limit) = (grouped(tools as u64), grouped(limits::SWEPT_TOOLS));
            return Err(error!("the sweep would size {tools} tools in all, and the limit is {limit}")
                .remedy("give fewer values"));
        }
        refuse_if_too_long(requests)
    }

    pub fn point(&self, value: &Value, second_value: Option<&Value>) -> Result<Point> {
        let study = self.study_at(&self.settings(value, second_value))?;
        let results = Results::of(study, Depth::WithConfidence, self.progress)?;
        let reference = results.study.teams[self.unswept.fullest_team()].first();
        let added_server =
            reference.scenario().servers.last().filter(|_| self.axis == Axis::Servers && *value != Value::Count(0));
        let of_team = |place: usize| {
            let team = results.study.teams[place].first().team.clone()?;
            Some(TeamPoint { team, ranking: summarise(&results, Some(place)) })
        };
        Ok(Point {
            value: value.clone(),
            second_value: second_value.cloned(),
            label: added_server.map_or_else(|| value.to_string(), |server| format!("+ {}", server.name)),
            ranking: summarise(&results, None),
            teams: (0..results.runs.len()).filter(|_| self.axis == Axis::Quarters).filter_map(of_team).collect(),
            client_warnings: reference.sized().client.findings.of(Severity::Warning).cloned().collect(),
        })
    }

    fn settings<'v>(&self, value: &'v Value, second_value: Option<&'v Value>) -> Vec<(Axis, &'v Value)> {
        std::iter::once((self.axis, value)).chain(self.second_axis.zip(second_value)).collect()
    }

    fn study_at(&self, settings: &[(Axis, &Value)]) -> Result<Study> {
        let teams = self.unswept.teams.iter().map(|unswept| Self::options_at(unswept, settings));
        Ok(Study { teams: teams.collect::<Result<_>>()? })
    }

    fn options_at(unswept: &OptionSet, settings: &[(Axis, &Value)]) -> Result<OptionSet> {
        let reference = unswept.first().scenario();
        let patch: Patch = settings.iter().map(|(axis, value)| axis.patch(value, reference)).collect();
        let quarters = number_on(Axis::Quarters, settings).unwrap_or(0.0) as u32;
        let mut options = unswept.changed(|scenario| {
            let mut changed = scenario.patched(&patch.clone().and(&scenario.tools_after(quarters)))?;
            if let Some(tools) = number_on(Axis::Tools, settings) {
                changed = changed.with_catalogs(resize(&changed.servers, tools as usize))?;
                changed.servers_removed = true;
                // The resized catalogs serve this point alone, so their sizes are not worth keeping.
                changed.size_cache = Default::default();
            }
            Ok(changed)
        })?;
        let auto = options.all.iter_mut().find(|option| option.mode_override() == Some(Mode::Auto));
        if let Some((auto, percent)) = auto.zip(number_on(Axis::Threshold, settings)) {
            auto.name = OptionName::Mode(Mode::AutoAt(percent as u8));
        }
        Ok(options.with_teams_after(quarters))
    }
}

/// A point's value on this axis, if the axis is swept and has numbers.
fn number_on(axis: Axis, settings: &[(Axis, &Value)]) -> Option<f64> {
    settings.iter().find(|(swept, _)| *swept == axis).and_then(|(_, value)| value.number())
}

/// A threshold sweep needs exactly one `auto`.
fn with_one_auto(modes: Vec<Mode>) -> Vec<Mode> {
    let plain = modes.into_iter().map(|mode| if mode.percent().is_some() { Mode::Auto } else { mode });
    plain.chain([Mode::Auto]).collect()
}
