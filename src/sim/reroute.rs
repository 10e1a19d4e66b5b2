//! Rewrites the work for the two routes that change which requests there are. Calls of a server that only an agent
//! has become delegations, and calls of a CLI are scaled as the user assumes.

use std::borrow::Cow;

use crate::setup::{BRIEF_TOKENS, REPORT_TOKENS, Route, SizedSetup};
use crate::workload::session::{Delegation, Need, Purpose, Query, Request, Session, Step};

struct Rewrite<'a> {
    /// The session's, which holds the agents.
    root: &'a SizedSetup,
    /// The setup of the conversation whose work this is.
    sized: &'a SizedSetup,
    original: &'a Session,
    rewritten: Session,
    /// The delegation that the latest requests have gone into.
    burst: Option<Delegation>,
    /// The fraction of a CLI request that earlier ones have left over.
    cli_requests_due: f64,
}

pub fn rerouted<'s>(root: &SizedSetup, session: &'s Session) -> Cow<'s, Session> {
    let setups = root.agents.iter().filter_map(|agent| agent.sized.as_ref()).chain([root]);
    let mut routes = setups.flat_map(|sized| &sized.servers).map(|server| server.route);
    if routes.any(|route| matches!(route, Route::Agent(_) | Route::Cli(_))) {
        Cow::Owned(rewrite(root, root, session))
    } else {
        Cow::Borrowed(session)
    }
}

fn rewrite(root: &SizedSetup, sized: &SizedSetup, original: &Session) -> Session {
    let of_agent = |Delegation { agent, work, result }: &Delegation| {
        let own = root.agents[*agent].sized.as_ref().unwrap_or(sized);
        Delegation { agent: *agent, work: rewrite(root, own, work), result: *result }
    };
    let rewritten = Session {
        queries: original.queries.clone(),
        delegations: original.delegations.iter().map(of_agent).collect(),
        absent: original.absent.clone(),
        switches: original.switches.clone(),
        ..Session::new(original.rules)
    };
    // Starting from a half rounds the number of requests to the nearest.
    let mut rewrite = Rewrite { root, sized, original, rewritten, burst: None, cli_requests_due: 0.5 };
    for step in &original.steps {
        match step {
            Step::Request(request) => rewrite.request(request),
            // What a transcript notes between two calls does not end their burst.
            Step::Recorded(_) => rewrite.rewritten.steps.push(step.clone()),
            _ => {
                rewrite.end_burst();
                rewrite.rewritten.steps.push(step.clone());
            }
        }
    }
    rewrite.end_burst();
    rewrite.rewritten
}

impl Rewrite<'_> {
    fn route(&self, need: &Need) -> Route {
        *self.sized.route(self.sized.tool(need.tool))
    }

    fn request(&mut self, request: &Request) {
        let needs = self.original.needs_of(request);
        let host =
            needs.iter().find_map(|need| if let Route::Agent(agent) = self.route(need) { Some(agent) } else { None });
        if self.burst.as_ref().map(|burst| burst.agent) != host {
            self.end_burst();
        }
        match host {
            Some(agent) => self.add_to_burst(agent, request, needs),
            None => self.add_own(request, needs),
        }
    }

    /// The agent makes the same request, with its own copies of the tools.
    fn add_to_burst(&mut self, agent: usize, request: &Request, needs: &[Need]) {
        let (sized, original) = (self.sized, self.original);
        let of_agent = self.root.agents[agent].sized.as_ref().unwrap_or(self.root);
        let same_tool = |&tool: &u32| of_agent.find(&sized.tool(tool).name).filter(|&id| !of_agent.tool(id).denied);

        let Delegation { work, .. } = self.burst.get_or_insert_with(|| {
            let mut work = Session::new(original.rules);
            work.steps.push(Step::Prompt { tokens: BRIEF_TOKENS, pause_seconds: 0.0 });
            Delegation { agent, work, result: REPORT_TOKENS }
        });
        let first_need = work.needs.len();
        for need in needs {
            let Some(tool) = same_tool(&need.tool) else { continue };
            let query = need.query.map(|query| match &original.queries[query as usize] {
                Query::Select(tools) => Query::Select(tools.iter().filter_map(same_tool).collect()),
                Query::Keywords(ranked) => Query::Keywords(ranked.iter().filter_map(same_tool).collect()),
            });
            let query = query.map(|query| work.add_query(query));
            work.needs.push(Need { tool, query, ..*need });
        }
        work.add_request(request.purpose, request.output, request.growth, request.tool_seconds.into(), first_need);
    }

    /// A burst takes two more requests: the parent's, which writes the brief, and the agent's report.
    fn end_burst(&mut self) {
        let Some(mut burst) = self.burst.take() else { return };
        burst.work.add_request(Purpose::Reply, REPORT_TOKENS, REPORT_TOKENS, 0.0, burst.work.needs.len());
        let parent = &mut self.rewritten;
        parent.add_request(Purpose::Call, BRIEF_TOKENS, BRIEF_TOKENS, 0.0, parent.needs.len());
        parent.steps.push(Step::Delegate(parent.delegations.len()));
        parent.delegations.push(burst);
    }

    fn add_own(&mut self, request: &Request, needs: &[Need]) {
        let first_need = self.rewritten.needs.len();
        let mut growth = request.growth;
        let mut call_scale = None;
        for &need in needs {
            let Route::Cli(cli) = self.route(&need) else {
                self.rewritten.needs.push(need);
                continue;
            };
            let scaled = (f64::from(need.result) * cli.result_scale) as u32;
            growth = growth.saturating_sub(need.result).saturating_add(scaled);
            call_scale = Some(cli.call_scale);
            // The client's cap is on the results of MCP tools alone.
            self.rewritten.needs.push(Need { result: 0, ..need });
        }

        let seconds = request.tool_seconds.into();
        let requests = call_scale.map_or(1, |scale| self.cli_requests(scale));
        if requests == 0 && self.merge_into_last(growth.saturating_sub(request.output)) {
            return;
        }
        self.rewritten.add_request(request.purpose, request.output, growth, seconds, first_need);
        for _ in 1..requests {
            self.rewritten.add_request(Purpose::Call, request.output, request.output, seconds, first_need);
        }
    }

    fn cli_requests(&mut self, scale: f64) -> u32 {
        let due = self.cli_requests_due + scale;
        self.cli_requests_due = due.fract();
        due as u32
    }

    /// One script can do the work of several calls, and so brings their results too. The first of a burst still
    /// needs a request, and then this is false.
    fn merge_into_last(&mut self, results: u32) -> bool {
        let (sized, Session { steps, needs, .. }) = (self.sized, &mut self.rewritten);
        let Some(Step::Request(last)) = steps.iter_mut().rfind(|step| !matches!(step, Step::Recorded(_))) else {
            return false;
        };
        let is_cli = |need: &Need| matches!(sized.route(sized.tool(need.tool)), Route::Cli(_));
        if !needs[last.needs.start as usize..last.needs.end as usize].iter().any(is_cli) {
            return false;
        }
        last.growth = last.growth.saturating_add(results);
        last.needs.end = needs.len() as u32;
        true
    }
}
