//! Carries a session over to another setup by its tools' names, so that both do the same work.

use super::session::{Delegation, Need, Query, Session, Step};
use super::tools::Menu;
use crate::scenario::Scenario;
use crate::setup::{SizedSetup, ToolId};

/// What becomes of a call in the other setup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept(ToolId),
    /// A toolset leaves the tool out, and this one of its server stands in for it.
    Moved(ToolId),
    /// The other client does not have this deferrable built-in, so a core tool does its work.
    Unneeded,
    Lost,
}

pub struct Binding<'l> {
    /// By tool of the setup that the sessions were made for.
    fates: Vec<Fate>,
    /// By agent of that setup: its place in the other, if it has one there.
    agents: Vec<Option<(usize, Binding<'l>)>>,
    /// Of the other setup, which ranks keywords in its own way.
    menu: Menu<'l>,
}

impl<'l> Binding<'l> {
    /// `scenario` is the one that `to` was made from.
    pub fn new(from: &SizedSetup, to: &'l SizedSetup, scenario: &Scenario) -> Self {
        let bind_agent = |agent: &crate::setup::SizedAgent| {
            let place = to
                .agents
                .iter()
                .position(|other| other.name == agent.name && !to.client.deny.matches_agent(&other.name))?;
            let own_from = agent.sized.as_ref().unwrap_or(from);
            let own_to = to.agents[place].sized.as_ref().unwrap_or(to);
            Some((place, Self::of_tools(own_from, own_to, scenario)))
        };
        Self { agents: from.agents.iter().map(bind_agent).collect(), ..Self::of_tools(from, to, scenario) }
    }

    fn of_tools(from: &SizedSetup, to: &'l SizedSetup, scenario: &Scenario) -> Self {
        let toolset_of = |server: &crate::setup::SizedServer| -> Vec<ToolId> {
            let agents_own = scenario.agents.iter().flat_map(|agent| &agent.own_servers);
            let mut entries = scenario.servers.iter().chain(agents_own);
            let is_toolset = entries.any(|entry| entry.name == server.name && entry.only.is_some());
            let narrowed = to.servers.iter().find(|other| is_toolset && other.name == server.name);
            narrowed.map_or_else(Vec::new, |narrowed| to.usable(narrowed.tools.clone()).collect())
        };
        let toolsets: Vec<Vec<ToolId>> = from.servers.iter().map(toolset_of).collect();

        let fate = |(id, tool): (usize, &crate::setup::SizedTool)| match (to.find(&tool.name), tool.server) {
            (Some(same), _) if to.tool(same).denied => Fate::Lost,
            (Some(same), _) => Fate::Kept(same),
            (None, None) => Fate::Unneeded,
            (None, Some(server)) if toolsets[server].is_empty() => Fate::Lost,
            (None, Some(server)) => {
                let place_in_server = id - from.servers[server].tools.start;
                Fate::Moved(toolsets[server][place_in_server % toolsets[server].len()])
            }
        };
        Self {
            fates: from.tools.iter().enumerate().map(fate).collect(),
            agents: Vec::new(),
            menu: Menu::new(to, &scenario.builtins),
        }
    }

    /// The calls of a generated session that no tool of the other setup can take.
    pub fn lost_of_generated(&self, session: &Session) -> usize {
        self.count_calls(session, |fate| fate == Fate::Lost)
    }

    /// A script or a transcript calls one particular tool, for which no other can stand in.
    pub fn lost_of_exact(&self, session: &Session) -> usize {
        self.count_calls(session, |fate| matches!(fate, Fate::Lost | Fate::Moved(_)))
    }

    fn count_calls(&self, session: &Session, is_lost: fn(Fate) -> bool) -> usize {
        let own = session.needs.iter().filter(|need| is_lost(self.fates[need.tool as usize])).count();
        let of_agent = |delegation: &Delegation| match &self.agents[delegation.agent] {
            Some((_, binding)) => binding.count_calls(&delegation.work, is_lost),
            None => 1 + delegation.work.needs.len(),
        };
        own + session.delegations.iter().map(of_agent).sum::<usize>()
    }

    /// A generated session in the other setup's terms. A lost call is left to a built-in tool.
    pub fn bind(&self, session: &Session) -> Session {
        let mut bound = Session { group: session.group, ..Session::new(session.rules) };
        bound.queries = self.queries(session);
        bound.steps.reserve(session.steps.len());
        for step in &session.steps {
            match step {
                Step::Request(request) => {
                    let first_need = bound.needs.len() as u32;
                    let needs = &session.needs[request.needs.start as usize..request.needs.end as usize];
                    let bind_need = |need: &Need| Some(Need { tool: self.tool(need.tool)?, ..*need });
                    bound.needs.extend(needs.iter().filter_map(bind_need));
                    let mut request = request.clone();
                    request.needs = first_need..bound.needs.len() as u32;
                    bound.steps.push(Step::Request(request));
                }
                Step::Delegate(place) => {
                    let delegation = &session.delegations[*place];
                    if let Some((agent, binding)) = &self.agents[delegation.agent] {
                        let work = binding.bind(&delegation.work);
                        bound.steps.push(Step::Delegate(bound.delegations.len()));
                        bound.delegations.push(Delegation { agent: *agent, work, result: delegation.result });
                    }
                }
                other => bound.steps.push(other.clone()),
            }
        }
        bound
    }

    fn queries(&self, session: &Session) -> Vec<Query> {
        let by_name = |query: &Query| match query {
            Query::Select(tools) => Query::Select(tools.iter().filter_map(|&tool| self.tool(tool)).collect()),
            Query::Keywords(_) => Query::Select(Vec::new()),
        };
        let mut queries: Vec<Query> = session.queries.iter().map(by_name).collect();
        for need in &session.needs {
            if let (Some(query), Some(tool)) = (need.query, self.tool(need.tool))
                && matches!(session.queries[query as usize], Query::Keywords(_))
            {
                queries[query as usize] = Query::Keywords(self.menu.own_words(tool));
            }
        }
        queries
    }

    fn tool(&self, original: ToolId) -> Option<ToolId> {
        match self.fates[original as usize] {
            Fate::Kept(tool) | Fate::Moved(tool) => Some(tool),
            Fate::Unneeded | Fate::Lost => None,
        }
    }
}
