//! What a generated session takes from one real session of a fitted workload.

use crate::scenario::WorkloadSection;
use crate::scenario::format::{GroupSection, SketchSection};

#[derive(Debug, Clone, Copy)]
pub struct Sketch {
    pub group: usize,
    /// The prompts and the requests. None where the workload's own tables decide.
    pub length: Option<(u32, u32)>,
    /// None where the workload says how sessions start.
    pub idle_seconds: Option<u32>,
    pub cached_offset: i32,
    pub first_prompt_tokens: Option<u32>,
    pub output_scale: f64,
    pub input_scale: f64,
    /// The subagents for each request. None where `subagentShare` decides.
    pub subagent_rate: Option<f64>,
    pub compactions: u32,
    pub manual_compactions: u32,
}

/// Sketches, each with the share of all sessions that it and those before it stand for.
pub struct Sketches(Vec<(f64, Sketch)>);

impl Sketch {
    /// It leaves everything to the tables.
    pub const TYPICAL: Self = Self {
        group: 0,
        length: None,
        idle_seconds: None,
        cached_offset: 0,
        first_prompt_tokens: None,
        output_scale: 1.0,
        input_scale: 1.0,
        subagent_rate: None,
        compactions: 0,
        manual_compactions: 0,
    };

    /// A length that `workload` states replaces the real one. With only its prompts stated, each is as long as it was.
    fn new(section: &SketchSection, group: usize, workload: &WorkloadSection) -> Self {
        let prompts = section.prompts.map_or(1, |prompts| prompts.0);
        let requests = section.requests.map_or(prompts, |requests| requests.0).max(prompts);
        let states_requests = workload.requests_per_prompt.is_some() || workload.requests_per_session.is_some();
        let subagents = section.subagents.map_or(0.0, |subagents| subagents.0.into());
        let is_measured = workload.subagent_groups.is_some() && workload.subagent_share.is_none();
        Self {
            group,
            length: (!states_requests).then_some((prompts, requests)),
            idle_seconds: section.idle_seconds.map(|seconds| seconds.0).filter(|_| !workload.states_start()),
            cached_offset: section.cached_offset.map_or(0, |tokens| tokens.0),
            first_prompt_tokens: section.first_prompt_tokens.map(|tokens| tokens.0),
            output_scale: section.output_scale.map_or(1.0, |scale| scale.0),
            input_scale: section.input_scale.map_or(1.0, |scale| scale.0),
            subagent_rate: is_measured.then(|| subagents / f64::from((requests - prompts).max(1))),
            compactions: section.compactions.map_or(0, |count| count.0),
            manual_compactions: section.manual_compactions.map_or(0, |count| count.0).min(prompts),
        }
    }
}

impl Sketches {
    pub fn new(groups: &[GroupSection], workload: &WorkloadSection) -> Self {
        let (all, mut so_far): (f64, f64) = (groups.iter().map(GroupSection::count).sum(), 0.0);
        let mut sketches = Vec::new();
        for (place, group) in groups.iter().enumerate() {
            for section in group.sketches() {
                so_far += section.weight();
                sketches.push((so_far / all, Sketch::new(section, place, workload)));
            }
        }
        Self(sketches)
    }

    /// The sketch that has this share of the sessions before it.
    pub fn at(&self, share: f64) -> Sketch {
        let place = self.0.partition_point(|(so_far, _)| *so_far <= share);
        self.0.get(place).or(self.0.last()).map_or(Sketch::TYPICAL, |(_, sketch)| *sketch)
    }

    pub fn mean(&self, figure: impl Fn(&Sketch) -> f64) -> f64 {
        let starts = std::iter::once(0.0).chain(self.0.iter().map(|(so_far, _)| *so_far));
        let parts = self.0.iter().zip(starts).map(|((end, sketch), start)| (end - start) * figure(sketch));
        parts.reduce(|a, b| a + b).unwrap_or_else(|| figure(&Sketch::TYPICAL))
    }
}
