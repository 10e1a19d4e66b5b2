//! The loop that turns steps into requests. [`Engine::request`] follows "Requests" in `docs/model.md`.

mod ask;
mod compaction;
mod detours;
mod overhead;
mod results;
mod search;
mod send;
mod via;

use super::cache::{Cache, EarlierSessions};
use super::conversation::Conversation;
use super::ledger::Ledger;
use super::servers::Servers;
use super::source::CostSource;
use super::{Outcome, Sent, Summary};
use crate::claude_code::client::Decision;
use crate::setup::StartupContext;
use crate::workload::session::{Delegation, Purpose, Recorded, Request, Session, Step};
use ask::Ask;

/// An error is the way in which a session stops early.
type StepResult = Result<(), Outcome>;

struct Engine<'a, 'o, F> {
    /// The conversation whose turn it is.
    active: Conversation<'a>,
    /// The session's agents. None for a fork.
    agents: &'a [Option<StartupContext<'a>>],
    subagents_started: u32,
    cache: Cache,
    /// Seconds since launch, pauses included.
    clock: f64,
    /// None until the first search.
    overhead: Option<overhead::OverheadDue>,
    /// None where the session starts cold.
    earlier_sessions: Option<EarlierSessions>,
    ledger: Ledger<'o, F>,
}

pub fn run(startup: &StartupContext, session: &Session, observe: &mut impl FnMut(&Sent)) -> Summary {
    let servers = Servers::at_launch(startup, &session.absent);
    let mut engine = Engine {
        active: Conversation::new(startup, servers, session, None, 0),
        agents: &startup.agents,
        subagents_started: 0,
        cache: Cache::default(),
        clock: 0.0,
        overhead: None,
        earlier_sessions: None,
        ledger: Ledger::new(observe),
    };
    engine.wait(startup.wait_seconds);
    let ending = engine.steps(session);
    engine.ledger.close(ending.err().unwrap_or_default())
}

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    fn steps(&mut self, work: &Session) -> StepResult {
        for step in &work.steps {
            match step {
                Step::Request(request) => self.request(request, work)?,
                Step::Prompt { tokens, pause_seconds } => self.prompt(*tokens, *pause_seconds)?,
                Step::Search(query) => self.search(&work.queries[*query as usize], work.rules.search_output)?,
                Step::Compact => self.compact_on_request()?,
                Step::Server(server, event) => {
                    let change = self.active.servers.apply(*server, *event);
                    self.active.follow(change);
                }
                Step::Delegate(index) => self.delegate(&work.delegations[*index])?,
                Step::Recorded(event) => self.recorded(*event, work)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn request(&mut self, request: &Request, work: &Session) -> StepResult {
        let needs = work.needs_of(request);
        self.make_room()?;
        self.obtain_tools(needs, work)?;
        self.send(Ask::of(request));
        let moved_to_files = self.add_output_and_results(request, needs);
        self.active.follows_a_call = request.purpose != Purpose::Reply;
        self.wait(request.tool_seconds.into());
        if moved_to_files > 0 { self.read_files(moved_to_files) } else { Ok(()) }
    }

    /// Takes in the servers that have connected, and compacts a context that has reached the trigger.
    #[inline(always)]
    fn make_room(&mut self) -> StepResult {
        self.admit_servers()?;
        if self.active.context.tokens() >= self.active.trigger {
            self.compact_when_full()?;
        }
        if self.active.context.tokens() > self.active.window { Err(Outcome::Overflow) } else { Ok(()) }
    }

    #[inline]
    fn prompt(&mut self, tokens: u32, pause_seconds: f32) -> StepResult {
        self.clock += f64::from(pause_seconds);
        self.compact_if_idle(pause_seconds.into())?;
        self.active.context.append(CostSource::Prompts, tokens.into());
        self.active.risk.note_prompt();
        self.active.follows_a_call = false;
        Ok(())
    }

    #[inline]
    fn admit_servers(&mut self) -> StepResult {
        while let Some(change) = self.active.servers.next_arrival(self.clock) {
            self.active.follow(change);
        }
        if self.active.servers.decision == Decision::Fails { Err(Outcome::Failed) } else { Ok(()) }
    }

    /// Runs a subagent in a conversation of its own. The parent gets only its result.
    fn delegate(&mut self, Delegation { agent, work, result }: &Delegation) -> StepResult {
        self.subagents_started += 1;
        let (parent, number) = (&self.active, self.subagents_started);
        let subagent = match &self.agents[*agent] {
            Some(startup) => {
                Conversation::new(startup, parent.servers.inherited_by(startup), work, Some(*agent), number)
            }
            None => parent.fork(*agent, number),
        };
        let parent = std::mem::replace(&mut self.active, subagent);
        let ending = self.steps(work);
        self.active = parent;
        self.active.context.append(CostSource::Results, (*result).into());
        ending
    }

    fn recorded(&mut self, event: Recorded, work: &Session) -> StepResult {
        let active = &mut self.active;
        match event {
            // A transcript does not show the launch, so its servers are given time to connect.
            Recorded::At { seconds } => self.clock = seconds + active.startup.sized.client.connect.timeout_seconds,
            Recorded::Idled { seconds } => self.compact_if_idle(seconds.into())?,
            Recorded::Shrank(tokens) => active.context.shrink(tokens.into()),
            Recorded::GrewAfterSearch(tokens) => active.context.append(CostSource::Output, tokens.into()),
            Recorded::MessagesUncached => active.context.rewrite_messages(),
            Recorded::Resumed => active.risk.note_resume(),
            Recorded::Upgraded => active.context.upgrade(),
            Recorded::Switched(index) => {
                active.sender.model = work.switches[index].model;
                active.tariff = work.switches[index].tariff;
            }
            Recorded::Compacts(sizes) => active.rules.compaction = sizes,
            Recorded::Searched { query, output } => {
                self.recorded_search(&work.queries[query as usize], output, work)?
            }
            Recorded::AlsoSearched(query) => self.load_results(&work.queries[query as usize]),
        }
        Ok(())
    }

    #[inline]
    fn wait(&mut self, seconds: f64) {
        self.clock += seconds;
        self.ledger.summary.seconds += seconds;
    }
}
