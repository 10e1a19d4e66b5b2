//! The loop that turns steps into requests. [`Engine::request`] follows "Requests" in `docs/model.md`.

mod ask;
mod overhead;
mod search;
mod send;
mod via;

use super::cache::Cache;
use super::conversation::Conversation;
use super::ledger::Ledger;
use super::servers::Servers;
use super::source::CostSource;
use super::{Outcome, Sent, Summary};
use crate::claude_code::client::{Decision, FILE_REFERENCE_TOKENS};
use crate::setup::StartupContext;
use crate::workload::session::{Delegation, Need, Recorded, Request, Session, Step};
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
    overhead: overhead::OverheadDue,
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
        overhead: overhead::OverheadDue::new(session),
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
                Step::Prompt { tokens, pause_seconds } => self.prompt(*tokens, *pause_seconds),
                Step::Search(query) => self.scripted_search(&work.queries[*query as usize])?,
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
        self.add_output_and_results(request, needs);
        self.wait(request.tool_seconds.into());
        Ok(())
    }

    /// Takes in the servers that have connected, and compacts a context that has reached the trigger.
    #[inline(always)]
    fn make_room(&mut self) -> StepResult {
        self.admit_servers()?;
        if self.active.context.tokens() >= self.active.trigger {
            let is_thrashing = self.active.note_refill();
            if is_thrashing {
                return Err(Outcome::Thrash);
            }
            self.compact()?;
        }
        if self.active.context.tokens() > self.active.window { Err(Outcome::Overflow) } else { Ok(()) }
    }

    #[inline]
    fn add_output_and_results(&mut self, request: &Request, needs: &[Need]) {
        let output = request.output.min(request.growth);
        let moved_to_files: u32 = needs.iter().map(|need| self.moved_to_file(need)).sum();
        let results = (request.growth - output).saturating_sub(moved_to_files);
        self.active.context.append(CostSource::Output, output.into());
        self.active.context.append(CostSource::Results, results.into());
    }

    /// The client replaces a result over its cap with a reference to a file. This is how much that saves.
    #[inline]
    fn moved_to_file(&self, need: &Need) -> u32 {
        let sized = self.active.startup.sized;
        let cap = || sized.client.result_cap(sized.tool(need.tool).max_result_chars);
        if need.result > FILE_REFERENCE_TOKENS && need.result > cap() { need.result - FILE_REFERENCE_TOKENS } else { 0 }
    }

    #[inline]
    fn prompt(&mut self, tokens: u32, pause_seconds: f32) {
        self.clock += f64::from(pause_seconds);
        self.active.context.append(CostSource::Prompts, tokens.into());
        self.active.risk.note_prompt();
    }

    #[inline]
    fn admit_servers(&mut self) -> StepResult {
        while let Some(change) = self.active.servers.next_arrival(self.clock) {
            self.active.follow(change);
        }
        if self.active.servers.decision == Decision::Fails { Err(Outcome::Failed) } else { Ok(()) }
    }

    fn compact_on_request(&mut self) -> StepResult {
        if self.active.startup.sized.client.compacts_on_request {
            self.admit_servers()?;
            self.compact()?;
            self.active.forget_refills();
        }
        Ok(())
    }

    /// The summary is of the whole context or, where that passes the window, of as much as fits. Only the
    /// last step can be cut, since it is kept anyway.
    #[cold]
    fn compact(&mut self) -> StepResult {
        let Conversation { context, window, sent, rules, .. } = &self.active;
        let left_out = context.tokens().saturating_sub(*window);
        let can_be_left_out = if *sent > 0 { context.last_step_tokens() } else { 0 };
        if left_out > can_be_left_out {
            return Err(Outcome::Overflow);
        }
        self.send(Ask::summary(rules.compaction.summary, left_out));
        self.active.replace_history();
        Ok(())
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
            Recorded::Searched(query) => self.recorded_search(&work.queries[query as usize])?,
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
