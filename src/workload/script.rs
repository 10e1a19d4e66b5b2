//! One exact session, from `workload.script`.

use super::WorkloadFact;
use super::profile::WorkloadShape;
use super::session::{Delegation, Need, Purpose, Query, ServerEvent, Session, Step};
use crate::claude_code::client::search::selected_names;
use crate::claude_code::client::{RELEASES, Role, sanitise, server_prefix, split_name};
use crate::error::{Result, error, suggest};
use crate::finding::{Finding, Findings};
use crate::limits;
use crate::scenario::Scenario;
use crate::scenario::format::StepSection;
use crate::scenario::values::Tokens;
use crate::setup::{SizedSetup, ToolId};
use crate::units::{grouped, listed};

const KINDS: &str = "prompt, call, search, reply, compact, connect, disconnect, disable and agent";

struct Compiler<'a> {
    scenario: &'a Scenario,
    sized: &'a SizedSetup,
    profile: WorkloadShape,
    session: Session,
    /// By server, at this step.
    is_connected: Vec<bool>,
    role: Role,
    findings: &'a mut Findings,
}

pub fn compile(
    scenario: &Scenario,
    sized: &SizedSetup,
    steps: &[StepSection],
    findings: &mut Findings,
) -> Result<Session> {
    let count = |step: &StepSection| 1 + step.script.as_ref().map_or(0, Vec::len);
    let keys = ["workload", "script"];
    if steps.iter().map(count).sum::<usize>() > limits::STEPS as usize {
        let error =
            error!("the script has more than the limit of {} steps", grouped(limits::STEPS)).remedy("shorten it");
        return Err(scenario.draft.locate(error, &keys));
    } else if !steps.iter().any(|step| step.call.is_some() || step.reply.is_some() || step.agent.is_some()) {
        return Err(scenario
            .draft
            .locate(error!("the script sends no request").remedy("add a call or a reply"), &keys));
    }
    Compiler::new(scenario, sized, Role::Session, findings).run(steps, &keys)
}

impl<'a> Compiler<'a> {
    fn new(scenario: &'a Scenario, sized: &'a SizedSetup, role: Role, findings: &'a mut Findings) -> Self {
        let profile = WorkloadShape::new(&scenario.workload, sized.counter.generation);
        let session = Session::new(profile.rules.exact());
        let is_connected = vec![true; sized.servers.len()];
        Self { scenario, sized, profile, session, is_connected, role, findings }
    }

    fn run(mut self, steps: &[StepSection], keys: &[&str]) -> Result<Session> {
        self.hold_back_late_servers(steps);
        for (number, step) in steps.iter().enumerate() {
            let number = number.to_string();
            let keys = [keys, &[&number]].concat();
            self.step(step, &keys).map_err(|error| self.scenario.draft.locate(error, &keys))?;
        }
        Ok(self.session)
    }

    /// A server whose first event is to connect starts disconnected.
    fn hold_back_late_servers(&mut self, steps: &[StepSection]) {
        let mut has_had_an_event = foldhash::HashSet::default();
        for step in steps {
            let name = step.connect.as_ref().or(step.disconnect.as_ref()).or(step.disable.as_ref());
            let Some(server) = name.and_then(|name| self.server(name)) else { continue };
            let is_first_event = has_had_an_event.insert(server);
            if is_first_event && step.connect.is_some() {
                self.is_connected[server] = false;
                self.session.absent.push(server);
            }
        }
    }

    fn step(&mut self, step: &StepSection, keys: &[&str]) -> Result<()> {
        check_keys(step)?;
        let size = |tokens: Option<Tokens>| tokens.map_or(0, |tokens| tokens.0);
        let (output, result) = (size(step.output), size(step.result));
        let events = [
            (&step.connect, ServerEvent::Connects),
            (&step.disconnect, ServerEvent::DropsOut),
            (&step.disable, ServerEvent::Disabled),
        ];
        if let Some(tokens) = step.prompt {
            let pause_seconds = step.pause_seconds.map_or(0.0, |seconds| seconds.0 as f32);
            self.session.steps.push(Step::Prompt { tokens: tokens.0, pause_seconds });
        } else if let Some(name) = &step.call {
            self.call(name, output, result)?;
        } else if let Some(tokens) = step.reply {
            self.session.add_request(Purpose::Reply, tokens.0, tokens.0, 0.0, self.session.needs.len());
        } else if let Some(query) = &step.search {
            let query = match selected_names(query) {
                Some(names) => Query::Select(names.iter().filter_map(|name| self.usable(name)).collect()),
                None => Query::Keywords(self.sized.ranked(query)),
            };
            let query = self.session.add_query(query);
            self.session.steps.push(Step::Search(query));
        } else if let Some(name) = &step.agent {
            self.session.add_request(Purpose::Call, output, output, 0.0, self.session.needs.len());
            self.delegate(name, result, step.script.as_deref().unwrap_or_default(), &[keys, &["script"]].concat())?;
        } else if step.compact == Some(true) {
            self.session.steps.push(Step::Compact);
        } else if let Some((name, event)) = events.into_iter().find_map(|(name, event)| Some((name.as_ref()?, event))) {
            self.server_event(name, event)?;
        }
        Ok(())
    }

    fn call(&mut self, name: &str, output: u32, result: u32) -> Result<()> {
        let first_need = self.session.needs.len();
        let mut seconds = self.profile.builtin_tool_seconds;
        if let Some(id) = self.usable(name) {
            let tool = self.sized.tool(id);
            if let Some(server) = tool.server {
                if !self.is_connected[server] {
                    return Err(error!("`{name}` is called while its server is disconnected")
                        .remedy("add a connect step before it"));
                }
                seconds = self.profile.mcp_tool_seconds;
                let cap = self.sized.client.result_cap(tool.max_result_chars);
                if result > cap {
                    let fact = WorkloadFact::ScriptedResultOverCap { tool: name.to_owned(), cap_tokens: cap };
                    self.findings.push(Finding::warning(name, fact));
                }
            }
            let mcp_result = if tool.server.is_some() { result } else { 0 };
            self.session.needs.push(Need { tool: id, query: None, result: mcp_result });
        } else if !RELEASES.core_builtins.iter().any(|core| core == name) {
            self.unavailable(name)?;
        } else if self.sized.client.deny.matches_builtin(name) {
            self.findings.push(Finding::warning(name, WorkloadFact::ScriptedToolUnavailable { tool: name.to_owned() }));
        }
        self.session.add_request(Purpose::Call, output, output + result, seconds, first_need);
        Ok(())
    }

    /// A tool that the scenario knowingly lacks is a warning, and any other a mistake.
    fn unavailable(&mut self, name: &str) -> Result<()> {
        let (sized, full_name) = (self.sized, sanitise(name));
        let has_no_tools = |server: &crate::setup::SizedServer| {
            server.tools.is_empty() && full_name.starts_with(&(server_prefix(&server.name) + "__"))
        };
        let known = sized.find(&full_name).is_some() || sized.dropped.iter().any(|(dropped, _)| *dropped == full_name);
        if known
            || sized.servers.iter().any(has_no_tools)
            || self.scenario.servers_removed && split_name(name).is_some()
        {
            self.findings.push(Finding::warning(name, WorkloadFact::ScriptedToolUnavailable { tool: name.to_owned() }));
            return Ok(());
        }
        let names = sized.tools.iter().map(|tool| &*tool.name).chain(RELEASES.core_builtins.iter().map(String::as_str));
        Err(error!("there is no tool `{name}`").suggest(name, names, "name it as mcp__SERVER__TOOL"))
    }

    fn delegate(&mut self, name: &str, result: u32, steps: &[StepSection], keys: &[&str]) -> Result<()> {
        let agents = &self.sized.agents;
        if self.role == Role::Agent {
            return Err(error!("a subagent cannot start another").remedy("move this step to the session's script"));
        }
        let is_denied = self.sized.client.deny.matches_agent(name);
        if self.scenario.servers_removed && (is_denied || agents.iter().all(|agent| agent.name != name)) {
            let fact = WorkloadFact::ScriptedToolUnavailable { tool: format!("the agent {name}") };
            self.findings.push(Finding::warning(name, fact));
            return Ok(());
        }
        if is_denied {
            return Err(error!("a deny rule removes the agent `{name}`").remedy("remove the rule, or this step"));
        }
        let agent = agents.iter().position(|agent| agent.name == name).ok_or_else(|| {
            error!("there is no agent `{name}`").suggest(
                name,
                agents.iter().map(|agent| &*agent.name),
                "add it to `agents`",
            )
        })?;
        let sized = agents[agent].sized.as_ref().unwrap_or(self.sized);
        let mut compiler = Compiler::new(self.scenario, sized, Role::Agent, self.findings);
        compiler.is_connected[..self.is_connected.len()].copy_from_slice(&self.is_connected);
        let work = compiler.run(steps, keys)?;
        self.session.steps.push(Step::Delegate(self.session.delegations.len()));
        self.session.delegations.push(Delegation { agent, work, result });
        Ok(())
    }

    fn server_event(&mut self, name: &str, event: ServerEvent) -> Result<()> {
        match self.server(name) {
            _ if self.role == Role::Agent => {
                return Err(error!("a subagent cannot change servers").remedy("move this step to the session's script"));
            }
            Some(server) => {
                self.is_connected[server] = event == ServerEvent::Connects;
                self.session.steps.push(Step::Server(server, event));
            }
            None if self.scenario.servers_removed => {}
            None => {
                let remedy =
                    suggest(name, self.sized.servers.iter().map(|server| &*server.name), "add it to `servers`");
                return Err(error!("there is no server `{name}`").remedy(remedy));
            }
        }
        Ok(())
    }

    fn server(&self, name: &str) -> Option<usize> {
        self.sized.servers.iter().position(|server| server.name == name)
    }

    fn usable(&self, name: &str) -> Option<ToolId> {
        self.sized.find(&sanitise(name)).filter(|&id| !self.sized.tool(id).denied)
    }
}

fn check_keys(step: &StepSection) -> Result<()> {
    let keys = serde_json::to_value(StepSection { script: step.script.as_ref().map(|_| Vec::new()), ..step.clone() })
        .unwrap_or_default();
    let keys: Vec<&str> = keys.as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    let (details, kinds): (Vec<&str>, Vec<&str>) =
        keys.iter().partition(|key| matches!(**key, "pauseSeconds" | "output" | "result" | "script"));
    let allowed: &[&str] = match kinds[..] {
        ["prompt"] => &["pauseSeconds"],
        ["call"] => &["output", "result"],
        ["agent"] => &["output", "result", "script"],
        [_] => &[],
        [] => return Err(error!("this step does nothing").remedy(format!("give it one of {KINDS}"))),
        _ => {
            return Err(error!("this step has {}", listed(&kinds, 9)).remedy("make each a step of its own"));
        }
    };
    match details.iter().find(|detail| !allowed.contains(detail)) {
        Some(detail) => Err(error!("`{detail}` does not belong with `{}`", kinds[0])
            .remedy("a prompt takes pauseSeconds, a call takes output and result, and an agent those and script")),
        None => Ok(()),
    }
}
