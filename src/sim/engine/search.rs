//! The round trips that come before a tool can be called: searches, and waits for a server.

use super::ask::Ask;
use super::{Engine, StepResult};
use crate::claude_code::client::search::RESULTS_PER_SEARCH;
use crate::setup::{Route, ToolId};
use crate::sim::source::CostSource;
use crate::sim::{RequestKind, Sent};
use crate::workload::session::{Need, Query, Session};

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    #[inline]
    pub(super) fn obtain_tools(&mut self, needs: &[Need], work: &Session) -> StepResult {
        if needs.iter().all(|need| self.active.is_callable(need.tool)) { Ok(()) } else { self.search_for(needs, work) }
    }

    /// Searches and waits until every needed tool can be called. A compaction on the way can undo that.
    #[inline(never)]
    fn search_for(&mut self, needs: &[Need], work: &Session) -> StepResult {
        let query_of = |need: &Need| need.query.map(|query| &work.queries[query as usize]);
        let kept_at_first = self.active.tools_kept_from();
        let mut keywords_tried_for = None;
        if let Some(need) = needs.iter().find(|need| self.active.must_search_for(need.tool)) {
            self.add_overhead(need.tool, work)?;
        }
        while let Some(need) = needs.iter().find(|need| !self.active.is_callable(need.tool)) {
            if self.active.route(need.tool) != Route::Direct {
                self.open_route(need.tool, needs)?;
                self.make_room()?;
                continue;
            }
            if !(self.active.is_missing(need.tool) && self.share_search()) {
                self.send_search(&[need.tool], self.active.rules.search_output);
            }
            self.await_server_of(need.tool)?;

            // After a miss or a compaction the model names what it wants, which also ends this loop.
            let may_try_keywords =
                keywords_tried_for != Some(need.tool) && self.active.tools_kept_from() == kept_at_first;
            match query_of(need) {
                Some(keywords @ Query::Keywords(_)) if may_try_keywords => {
                    keywords_tried_for = Some(need.tool);
                    self.load_results(keywords);
                }
                _ => needs.iter().for_each(|need| self.select(need.tool, query_of(need))),
            }
            self.make_room()?;
        }
        Ok(())
    }

    pub(super) fn search(&mut self, query: &Query, output: u32) -> StepResult {
        self.admit_servers()?;
        if !self.active.searches() {
            return Ok(());
        }
        self.make_room()?;
        self.send_search(&self.results_of(query), output);
        let (tools, most) = candidates(query);
        tools.iter().take(most).try_for_each(|&tool| self.await_server_of(tool))?;
        self.load_results(query);
        Ok(())
    }

    /// A search of a transcript is sent again unless this setup already has all that it loaded.
    pub(super) fn recorded_search(&mut self, query: &Query, output: u32, work: &Session) -> StepResult {
        self.admit_servers()?;
        let (tools, _) = candidates(query);
        if !self.active.searches() {
            return Ok(());
        }
        self.make_room()?;
        if tools.is_empty() {
            self.send_search(&[], output);
        } else if let Some(&tool) = tools.iter().find(|&&tool| self.active.is_missing(tool)) {
            self.add_overhead(tool, work)?;
            self.search(query, output)?;
        }
        Ok(())
    }

    pub(super) fn load_results(&mut self, query: &Query) {
        self.results_of(query).into_iter().for_each(|tool| self.active.load(tool));
    }

    fn results_of(&self, query: &Query) -> Vec<ToolId> {
        let (tools, most) = candidates(query);
        tools.iter().copied().filter(|&tool| self.active.is_searchable(tool)).take(most).collect()
    }

    /// Loads a tool by its name, and with it those that its `select:` also names.
    fn select(&mut self, tool: ToolId, query: Option<&Query>) {
        if self.active.is_callable(tool) {
            return;
        }
        let also_named = if let Some(Query::Select(tools)) = query { &tools[..] } else { &[] };
        for &tool in std::iter::once(&tool).chain(also_named) {
            if self.active.is_missing(tool) {
                self.active.load(tool);
            }
        }
    }

    /// With search off, the model calls WaitForMcpServers, which costs as much as a search.
    fn send_search(&mut self, wanted: &[ToolId], output: u32) {
        let searches = self.active.searches();
        let kind = if searches { RequestKind::Search } else { RequestKind::Call };
        let rediscovery = searches && wanted.iter().any(|&tool| self.active.has_lost(tool));
        self.send_short(Ask { rediscovery, ..Ask::new(kind, output) });
    }

    /// A request that adds only its own output to the context.
    #[inline(never)]
    pub(super) fn send_short(&mut self, ask: Ask) {
        self.send(ask);
        self.active.context.append(CostSource::Searches, ask.output.into());
    }

    pub(super) fn await_server_of(&mut self, tool: ToolId) -> StepResult {
        if let Some(ready_at) = self.active.servers.ready_at(self.active.startup.sized.tool(tool).server) {
            self.ledger.summary.seconds += (ready_at - self.clock).max(0.0);
            self.clock = self.clock.max(ready_at);
        }
        self.admit_servers()
    }
}

/// The tools that a query matches, best first, and how many of them it returns.
fn candidates(query: &Query) -> (&[ToolId], usize) {
    match query {
        Query::Select(tools) => (tools, usize::MAX),
        Query::Keywords(ranked) => (ranked, RESULTS_PER_SEARCH),
    }
}
