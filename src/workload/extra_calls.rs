//! The calls that a server's `callsPerSession` adds on top of a session's own work.

use std::borrow::Cow;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::profile::WorkloadShape;
use super::session::{Need, Purpose, Session, Step};
use crate::scenario::Scenario;
use crate::setup::{SizedSetup, ToolId};

pub struct ExtraCalls<'l> {
    sized: &'l SizedSetup,
    profile: WorkloadShape,
    seed: u64,
    /// In order of name, so that their order in a file changes nothing.
    servers: Vec<CalledServer>,
}

struct CalledServer {
    name: String,
    calls_per_session: f64,
    tools: Vec<ToolId>,
}

impl<'l> ExtraCalls<'l> {
    /// None if no server that has tools asks for calls.
    pub fn new(scenario: &Scenario, sized: &'l SizedSetup) -> Option<Self> {
        let mut servers = Vec::new();
        for (entry, server) in scenario.servers.iter().zip(&sized.servers) {
            let tools: Vec<ToolId> = sized.usable(server.tools.clone()).collect();
            if entry.calls_per_session > 0.0 && !tools.is_empty() {
                servers.push(CalledServer {
                    name: entry.name.clone(),
                    calls_per_session: entry.calls_per_session,
                    tools,
                });
            }
        }
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        (!servers.is_empty()).then(|| Self {
            sized,
            profile: WorkloadShape::new(&scenario.workload, sized.counter.generation),
            seed: scenario.workload.seed.unwrap_or(super::info::DEFAULT_SEED),
            servers,
        })
    }

    pub fn per_session(&self) -> f64 {
        self.servers.iter().map(|server| server.calls_per_session).sum()
    }

    /// How many of these calls in a session `other` does not make.
    pub fn missing_from(&self, other: Option<&ExtraCalls>) -> f64 {
        let missing = |server: &CalledServer| {
            let same = other.iter().flat_map(|other| &other.servers).find(|same| same.name == server.name);
            (server.calls_per_session - same.map_or(0.0, |same| same.calls_per_session)).max(0.0)
        };
        self.servers.iter().map(missing).sum()
    }

    /// Each server's calls come in one burst, just before one of the session's replies.
    pub fn add_to<'s>(&self, session: Cow<'s, Session>, number: usize) -> Cow<'s, Session> {
        let mut session = session.into_owned();
        for server in &self.servers {
            let mut rng = self.rng(&server.name, number);
            let is_reply = |step: &Step| matches!(step, Step::Request(request) if request.purpose == Purpose::Reply);
            let replies = (0..session.steps.len()).filter(|&place| is_reply(&session.steps[place]));
            let place = replies.choose(&mut rng).unwrap_or(session.steps.len());
            let later_steps = session.steps.split_off(place);
            self.add_burst(&mut session, server, &mut rng);
            session.steps.extend(later_steps);
        }
        Cow::Owned(session)
    }

    fn add_burst(&self, session: &mut Session, server: &CalledServer, rng: &mut ChaCha8Rng) {
        let profile = &self.profile;
        // Rounding at random keeps the mean.
        let calls = (server.calls_per_session + rng.random::<f64>()) as usize;
        let mut last_tool = None;
        for _ in 0..calls {
            let (output, drawn) = (profile.output_tokens.draw(rng), profile.mcp_result_tokens.draw(rng));
            let repeats = rng.random::<f64>() < profile.same_tool;
            let any_tool = server.tools.choose(rng).copied();
            let Some(tool) = last_tool.filter(|_| repeats).or(any_tool) else { return };
            last_tool = Some(tool);

            let result = self.sized.client.measured_result(drawn, self.sized.tool(tool).max_result_chars);
            let first_need = session.needs.len();
            session.needs.push(Need { tool, query: None, result });
            let growth = output + profile.overhead_tokens + result;
            session.add_request(Purpose::Call, output, growth, profile.mcp_tool_seconds, first_need);
        }
    }

    /// Each server has a stream of its own, so that one more moves no other's calls.
    fn rng(&self, server: &str, number: usize) -> ChaCha8Rng {
        super::choice::stream([self.seed, number as u64, crc32fast::hash(server.as_bytes()).into(), u64::MAX])
    }
}
