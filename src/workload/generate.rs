//! Sessions drawn from measured tables. Each is a function of the seed and its own number alone.

use std::sync::OnceLock;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::choice::WeightedPick;
use super::lengths::Lengths;
use super::profile::WorkloadShape;
use super::session::{Delegation, Need, Purpose, Session, Start, Step};
use super::tools::{Menu, Picker};
use crate::scenario::Scenario;
use crate::setup::SizedSetup;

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
}

pub struct Generator<'b> {
    sized: &'b SizedSetup,
    pub profile: WorkloadShape,
    /// Built on first use, since an agent's generator draws no whole sessions.
    lengths: OnceLock<Lengths>,
    menu: Menu<'b>,
    agents: Vec<Generator<'b>>,
    agent_weights: Option<WeightedPick>,
    seed: u64,
}

impl<'b> Generator<'b> {
    pub fn new(scenario: &Scenario, sized: &'b SizedSetup, seed: u64) -> Self {
        let agents =
            sized.agents.iter().map(|agent| Self::alone(scenario, agent.sized.as_ref().unwrap_or(sized), seed));
        Self {
            agents: agents.collect(),
            agent_weights: WeightedPick::new(sized.agents.iter().map(|agent| (&*agent.name, agent.usage))),
            ..Self::alone(scenario, sized, seed)
        }
    }

    fn alone(scenario: &Scenario, sized: &'b SizedSetup, seed: u64) -> Self {
        let profile = WorkloadShape::new(&scenario.workload, sized.counter.generation);
        Self {
            sized,
            profile,
            lengths: OnceLock::new(),
            menu: Menu::new(sized, &scenario.builtins),
            agents: Vec::new(),
            agent_weights: None,
            seed,
        }
    }

    /// The mean number of requests in a session, its subagents' included.
    pub fn mean_requests(&self) -> f64 {
        let profile = &self.profile;
        let delegated = profile.calls_per_request.mean() * profile.subagent_share * profile.requests_per_prompt.mean();
        profile.mean_requests() * (1.0 + if self.agent_weights.is_some() { delegated } else { 0.0 })
    }

    pub fn session(&self, number: u64) -> Session {
        let mut rng = self.rng(RandomStream::Shape, number, OWN_PART);
        let lengths = self.lengths.get_or_init(|| Lengths::new(&self.profile)).draw(&mut rng);
        let mut session = self.fill(&lengths, rng, number, OWN_PART);
        if let Some(idle_seconds) = &self.profile.idle_seconds {
            let idle_seconds = idle_seconds.draw(&mut self.rng(RandomStream::Start, number, OWN_PART)) as f32;
            session.rules.start = Start::After { idle_seconds };
        }
        session
    }

    /// A subagent does one prompt's worth of work.
    fn delegation(&self, number: u64, part: u64) -> Session {
        let mut rng = self.rng(RandomStream::Shape, number, part);
        let length = self.profile.requests_per_prompt.draw(&mut rng).max(1);
        let mut session = self.fill(&[length], rng, number, part);
        session.rules.start = Start::Cold;
        session
    }

    fn rng(&self, stream: RandomStream, number: u64, part: u64) -> ChaCha8Rng {
        super::choice::stream([self.seed, number, part, stream as u64])
    }

    /// `lengths` has the number of requests for each prompt.
    fn fill(&self, lengths: &[u32], rng: ChaCha8Rng, number: u64, part: u64) -> Session {
        let mut filling = Filling {
            generator: self,
            profile: &self.profile,
            session: Session::new(self.profile.rules),
            picker: self.menu.picker(&self.profile, self.rng(RandomStream::Tools, number, part)),
            rng,
            number,
            part,
            last_call_was_mcp: false,
        };
        filling.session.steps.reserve(lengths.len() + lengths.iter().sum::<u32>() as usize);
        for &requests in lengths {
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
    generator: &'a Generator<'a>,
    profile: &'a WorkloadShape,
    session: Session,
    picker: Picker<'a>,
    rng: ChaCha8Rng,
    number: u64,
    part: u64,
    last_call_was_mcp: bool,
}

/// What one call adds to the context, and how long its tool runs.
struct Called {
    result: u32,
    seconds: f64,
}

impl Filling<'_> {
    fn add_prompt(&mut self) {
        let tokens = self.profile.prompt_tokens.draw(&mut self.rng);
        let pause = self.profile.pause_seconds.draw(&mut self.rng);
        let pause_seconds = if self.part == OWN_PART { pause as f32 } else { 0.0 };
        self.session.steps.push(Step::Prompt { tokens, pause_seconds });
    }

    fn add_request(&mut self, purpose: Purpose) {
        let (first_need, first_delegation) = (self.session.needs.len(), self.session.delegations.len());
        let output = self.profile.output_tokens.draw(&mut self.rng);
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
        let mcp_chance =
            if self.last_call_was_mcp { self.profile.mcp_after_mcp } else { self.profile.mcp_after_builtin };
        self.last_call_was_mcp = self.share() < mcp_chance;
        // Drawn for every call, so that later draws do not depend on whether there are servers.
        let builtin_kind = self.share();
        let need = if self.last_call_was_mcp { self.picker.mcp(&mut self.session) } else { None };
        match need {
            Some(need) => self.call_mcp(need),
            None => self.call_builtin(builtin_kind),
        }
    }

    fn call_mcp(&mut self, need: Need) -> Called {
        let sized = self.generator.sized;
        let drawn = self.profile.mcp_result_tokens.draw(&mut self.rng);
        let result = sized.client.measured_result(drawn, sized.tool(need.tool).max_result_chars);
        self.session.needs.push(Need { result, ..need });
        Called { result, seconds: self.profile.mcp_tool_seconds }
    }

    /// `kind` runs from 0 to 1. Its low end is a deferrable tool, and its high end a delegation.
    fn call_builtin(&mut self, kind: f64) -> Called {
        let (generator, seconds) = (self.generator, self.profile.builtin_tool_seconds);
        let result = self.profile.builtin_result_tokens.draw(&mut self.rng);
        if kind < self.profile.deferred_builtin_call_share {
            self.session.needs.extend(self.picker.used_builtin());
        } else if 1.0 - kind <= self.profile.subagent_share
            && let Some(weights) = &generator.agent_weights
        {
            let part = self.session.delegations.len() as u64 + 1;
            let agent = weights.draw(&mut generator.rng(RandomStream::Agents, self.number, part));
            let work = generator.agents[agent].delegation(self.number, part);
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
