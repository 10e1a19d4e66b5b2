//! Sessions drawn from measured tables. Each is a function of the seed and its own number alone.

use std::sync::OnceLock;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::choice::WeightedPick;
use super::info::Warmth;
use super::lengths::Lengths;
use super::profile::WorkloadShape;
use super::session::{Delegation, Need, Purpose, Session, Start, Step};
use super::sketch::{Sketch, Sketches};
use super::tools::{Menu, Picker};
use crate::limits;
use crate::scenario::{Scenario, WorkloadSection};
use crate::setup::{SizedAgent, SizedSetup};

/// The part of a session that is its own conversation. Its delegations are parts 1 and up.
const OWN_PART: u64 = 0;

/// Each kind of choice has its own stream, so that adding a server changes which tools are called and
/// nothing else about a session.
#[derive(Clone, Copy)]
enum RandomStream {
    Shape,
    Tools,
    Agents,
    Start,
    Sketch,
}

pub struct Generator<'b> {
    /// One for each group of a fitted workload, and otherwise one alone.
    groups: Vec<Drawer<'b>>,
    sketches: Sketches,
    /// Where among the sketches the first session falls, from 0 to 1.
    first_place: f64,
    /// Whether the scenario gives the number of prompts, which then outranks a sketch's.
    states_prompts: bool,
    /// Built on first use, since sketches need none.
    lengths: OnceLock<Lengths>,
}

/// Draws the conversations of one setup.
struct Drawer<'b> {
    sized: &'b SizedSetup,
    profile: WorkloadShape,
    menu: Menu<'b>,
    agents: Vec<(Drawer<'b>, Sketches)>,
    agent_weights: Option<WeightedPick>,
    seed: u64,
}

impl<'b> Generator<'b> {
    pub fn new(scenario: &Scenario, sized: &'b SizedSetup, seed: u64) -> Self {
        let workload = &scenario.workload;
        let groups: Vec<Drawer> = sized.groups().map(|sized| Drawer::new(scenario, sized, seed)).collect();
        Self {
            first_place: groups[0].rng(RandomStream::Sketch, 0, OWN_PART).random(),
            groups,
            sketches: Sketches::new(workload.session_groups(), workload),
            states_prompts: workload.prompts.is_some(),
            lengths: OnceLock::new(),
        }
    }

    pub fn profile(&self) -> &WorkloadShape {
        &self.groups[0].profile
    }

    /// The mean number of requests in a session, its subagents' included.
    pub fn mean_requests(&self) -> f64 {
        let (drawer, profile) = (&self.groups[0], self.profile());
        let (usual, usual_prompts) = (profile.mean_requests(), profile.prompts.mean().max(1.0));
        let of_errand =
            |sketch: &Sketch| sketch.length.map_or(profile.requests_per_prompt.mean(), |(_, all)| all.into());
        let longest_errand = drawer.agents.iter().map(|(_, sketches)| sketches.mean(of_errand)).fold(0.0, f64::max);
        let calls = profile.calls_per_request.mean();
        self.sketches.mean(|sketch| {
            let own = match sketch.length {
                Some((prompts, all)) if self.states_prompts => f64::from(all) / f64::from(prompts) * usual_prompts,
                length => length.map_or(usual, |(_, all)| all.into()),
            };
            own * (1.0 + sketch.subagent_rate.unwrap_or(calls * profile.subagent_share) * longest_errand)
        })
    }

    /// How its sessions start, unless the scenario says that all do so warm.
    pub fn warmth(&self) -> Warmth {
        let warm_share = |sketch: &Sketch| {
            let drawer = &self.groups[sketch.group];
            let lifetime = drawer.sized.client.tariff.ttl.seconds();
            let by_table = || drawer.profile.idle_seconds.as_ref().map_or(0.0, |table| table.share_up_to(lifetime));
            sketch.idle_seconds.map_or_else(by_table, |seconds| f64::from(f64::from(seconds) <= lifetime))
        };
        match self.sketches.mean(warm_share) {
            0.0 => Warmth::Cold,
            share if share < 0.9999 => Warmth::PartlyWarm,
            _ => Warmth::Warm,
        }
    }

    pub fn session(&self, number: u64) -> Session {
        // Steps of the golden ratio give each sketch its share of any run of numbers, which chance would not.
        let sketch = self.sketches.at((self.first_place + number as f64 * std::f64::consts::GOLDEN_RATIO).fract());
        let drawer = &self.groups[sketch.group];
        let (profile, mut rng) = (&drawer.profile, drawer.rng(RandomStream::Shape, number, OWN_PART));
        let lengths = match sketch.length {
            Some((prompts, requests)) => {
                let own = if self.states_prompts { profile.prompts.draw(&mut rng).max(1) } else { prompts };
                let requests = f64::from(requests) * f64::from(own) / f64::from(prompts);
                Lengths::draw_of(profile, own, requests.round() as u32, &mut rng)
            }
            None => self.lengths.get_or_init(|| Lengths::new(profile)).draw(&mut rng),
        };
        let mut session = drawer.fill(&lengths, sketch, rng, number, OWN_PART);
        session.group = sketch.group;
        if let Some(idle_seconds) = &profile.idle_seconds {
            let drawn = || idle_seconds.draw(&mut drawer.rng(RandomStream::Start, number, OWN_PART));
            let idle_seconds = sketch.idle_seconds.unwrap_or_else(drawn) as f32;
            let beyond_front = (f64::from(sketch.cached_offset) * profile.own_token_scale) as i32;
            session.rules.start = Start::After { idle_seconds, beyond_front };
        }
        session
    }
}

impl<'b> Drawer<'b> {
    fn new(scenario: &Scenario, sized: &'b SizedSetup, seed: u64) -> Self {
        let of_agent = |agent: &'b SizedAgent| {
            let fitted = scenario.agent(Some(&agent.name)).map_or(&[][..], |agent| agent.fitted.as_slice());
            let drawer = Self::alone(scenario, agent.sized.as_ref().unwrap_or(sized), seed);
            (drawer, Sketches::new(fitted, &WorkloadSection::default()))
        };
        Self {
            agents: sized.agents.iter().map(of_agent).collect(),
            agent_weights: WeightedPick::new(sized.agents.iter().map(|agent| (&*agent.name, agent.usage))),
            ..Self::alone(scenario, sized, seed)
        }
    }

    fn alone(scenario: &Scenario, sized: &'b SizedSetup, seed: u64) -> Self {
        let profile = WorkloadShape::new(&scenario.workload, sized.counter.generation);
        Self {
            sized,
            profile,
            menu: Menu::new(sized, &scenario.builtins),
            agents: Vec::new(),
            agent_weights: None,
            seed,
        }
    }

    /// A subagent does one prompt's worth of work, unless a sketch says how much.
    fn delegation(&self, sketch: Sketch, number: u64, part: u64) -> Session {
        let mut rng = self.rng(RandomStream::Shape, number, part);
        let length = sketch.length.map_or_else(|| self.profile.requests_per_prompt.draw(&mut rng), |(_, all)| all);
        self.fill(&[length.max(1)], sketch, rng, number, part)
    }

    fn rng(&self, stream: RandomStream, number: u64, part: u64) -> ChaCha8Rng {
        super::choice::stream([self.seed, number, part, stream as u64])
    }

    /// `lengths` has the number of requests for each prompt.
    fn fill(&self, lengths: &[u32], sketch: Sketch, rng: ChaCha8Rng, number: u64, part: u64) -> Session {
        let profile = &self.profile;
        let builtin_calls = || profile.calls_per_request.mean().max(1.0) * (1.0 - profile.mcp_share());
        let mut filling = Filling {
            drawer: self,
            profile,
            sketch,
            subagent_share: sketch.subagent_rate.map_or(profile.subagent_share, |rate| rate / builtin_calls()),
            session: Session::new(profile.rules),
            picker: self.menu.picker(profile, self.rng(RandomStream::Tools, number, part)),
            rng,
            number,
            part,
            mcp_chance: profile.mcp_first,
        };
        filling.session.rules.rereading.held = sketch.compactions;
        filling.session.steps.reserve(lengths.len() + lengths.iter().sum::<u32>() as usize);
        // The user's own compactions cut the prompts into equal parts.
        let part_of = |prompt: usize| prompt * (sketch.manual_compactions as usize + 1) / lengths.len();
        for (prompt, &requests) in lengths.iter().enumerate() {
            if prompt > 0 && part_of(prompt) > part_of(prompt - 1) {
                filling.session.steps.push(Step::Compact);
            }
            filling.add_prompt();
            for _ in 1..requests {
                filling.add_request(Purpose::Call);
            }
            filling.add_request(Purpose::Reply);
        }
        filling.picker.finish(&mut filling.session);
        filling.session
    }
}

/// A session that is being drawn.
struct Filling<'a> {
    drawer: &'a Drawer<'a>,
    profile: &'a WorkloadShape,
    sketch: Sketch,
    subagent_share: f64,
    session: Session,
    picker: Picker<'a>,
    rng: ChaCha8Rng,
    number: u64,
    part: u64,
    /// That the next call is to MCP.
    mcp_chance: f64,
}

/// What one call adds to the context, and how long its tool runs.
struct Called {
    result: u32,
    seconds: f64,
}

impl Filling<'_> {
    fn add_prompt(&mut self) {
        let drawn = scaled(self.profile.prompt_tokens.draw(&mut self.rng), self.sketch.input_scale);
        let first = self.sketch.first_prompt_tokens.filter(|_| self.session.steps.is_empty());
        let tokens = first.map_or(drawn, |tokens| scaled(tokens, self.profile.own_token_scale));
        let pause = self.profile.pause_seconds.draw(&mut self.rng);
        let pause_seconds = if self.part == OWN_PART { pause as f32 } else { 0.0 };
        self.session.steps.push(Step::Prompt { tokens, pause_seconds });
    }

    fn add_request(&mut self, purpose: Purpose) {
        let (first_need, first_delegation) = (self.session.needs.len(), self.session.delegations.len());
        let output = scaled(self.profile.output_tokens.draw(&mut self.rng), self.sketch.output_scale);
        let mut growth = output + self.profile.overhead_tokens;
        let mut seconds = 0.0;
        if purpose == Purpose::Call {
            let calls = self.profile.calls_per_request.draw(&mut self.rng).max(1);
            if self.share() < self.profile.new_builtin_per_request {
                let need = self.picker.new_builtin(&mut self.session);
                self.session.needs.extend(need);
            }
            for _ in 0..calls {
                let called = self.call();
                growth = growth.saturating_add(called.result);
                seconds += called.seconds;
            }
        }
        self.session.add_request(purpose, output, growth, seconds, first_need);
        self.session.steps.extend((first_delegation..self.session.delegations.len()).map(Step::Delegate));
    }

    /// Where there is no MCP tool to call, a built-in does the work.
    fn call(&mut self) -> Called {
        let is_mcp = self.share() < self.mcp_chance;
        self.mcp_chance = if is_mcp { self.profile.mcp_after_mcp } else { self.profile.mcp_after_builtin };
        // Drawn for every call, so that later draws do not depend on whether there are servers.
        let builtin_kind = self.share();
        let need = if is_mcp { self.picker.mcp(&mut self.session) } else { None };
        match need {
            Some(need) => self.call_mcp(need),
            None => self.call_builtin(builtin_kind),
        }
    }

    fn call_mcp(&mut self, need: Need) -> Called {
        let sized = self.drawer.sized;
        let drawn = scaled(self.profile.mcp_result_tokens.draw(&mut self.rng), self.sketch.input_scale);
        let result = sized.client.measured_result(drawn, sized.tool(need.tool).max_result_chars);
        self.session.needs.push(Need { result, ..need });
        Called { result, seconds: self.profile.mcp_tool_seconds }
    }

    /// `kind` runs from 0 to 1. Its low end is a deferrable tool, and its high end a delegation.
    fn call_builtin(&mut self, kind: f64) -> Called {
        let (drawer, seconds) = (self.drawer, self.profile.builtin_tool_seconds);
        let result = scaled(self.profile.builtin_result_tokens.draw(&mut self.rng), self.sketch.input_scale);
        if kind < self.profile.deferred_builtin_call_share {
            self.session.needs.extend(self.picker.used_builtin());
        } else if 1.0 - kind <= self.subagent_share
            && let Some(weights) = &drawer.agent_weights
        {
            let part = self.session.delegations.len() as u64 + 1;
            let mut rng = drawer.rng(RandomStream::Agents, self.number, part);
            let agent = weights.draw(&mut rng);
            let (of_agent, sketches) = &drawer.agents[agent];
            let work = of_agent.delegation(sketches.at(rng.random()), self.number, part);
            self.session.delegations.push(Delegation { agent, work, result });
            // Its result joins the context once the agent is done.
            return Called { result: 0, seconds };
        }
        Called { result, seconds }
    }

    /// A number from 0 up to 1, from one 32-bit draw.
    fn share(&mut self) -> f64 {
        f64::from(self.rng.random::<u32>()) / (f64::from(u32::MAX) + 1.0)
    }
}

#[inline]
fn scaled(tokens: u32, scale: f64) -> u32 {
    ((f64::from(tokens) * scale + 0.5) as u32).min(limits::TOKENS)
}
