//! Made-up transcripts on Sonnet 4.6, whose cache works by the rules.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, with_keys};

const START: &str = "2026-08-01T10:00:00Z";
const REPLY_TOKENS: u64 = 100;

/// Writes a transcript whose requests each read all that the one before wrote, unless told otherwise.
#[derive(Default)]
pub struct Script {
    /// Tells its ids from those of other transcripts.
    name: String,
    lines: Vec<Value>,
    seconds: i64,
    pub cached: u64,
}

impl Script {
    pub fn named(name: impl ToString) -> Self {
        Self { name: name.to_string(), ..Self::default() }
    }

    pub fn line(&mut self, mut line: Value) -> &mut Value {
        let start: jiff::Timestamp = START.parse().unwrap();
        line["timestamp"] = (start + jiff::SignedDuration::from_secs(self.seconds)).to_string().into();
        line["version"] = "2.1.260".into();
        self.lines.push(line);
        self.lines.last_mut().unwrap()
    }

    pub fn prompt(&mut self) -> &mut Self {
        self.line(json!({ "type": "user", "message": { "content": "Go on." } }));
        self
    }

    pub fn lose_cache(&mut self) -> &mut Self {
        self.cached = 0;
        self
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.seconds += seconds;
        self
    }

    /// Lists these tools as deferred, which shows that search is on.
    pub fn defer(&mut self, tools: &[&str]) -> &mut Self {
        self.line(
            json!({ "type": "attachment", "attachment": { "type": "deferred_tools_delta", "addedNames": tools } }),
        );
        self
    }

    /// Moves the latest request's write to the one-hour cache.
    pub fn for_an_hour(&mut self) -> &mut Self {
        let usage = &mut self.last()["message"]["usage"];
        usage["cache_creation"]["ephemeral_1h_input_tokens"] = usage["cache_creation_input_tokens"].clone();
        self
    }

    /// A request of this size, which calls tools whose results have these contents.
    pub fn request(&mut self, context: u64, calls: &[(&str, Value)]) -> &mut Self {
        let (id, read) = (format!("{}-{}", self.name, self.lines.len()), self.cached.min(context));
        let call = |(i, (tool, _)): (usize, &(&str, Value))| json!({ "type": "tool_use", "id": format!("{id}-{i}"), "name": tool });
        self.line(json!({ "type": "assistant", "message": {
            "id": format!("m{id}"), "model": "claude-sonnet-4-6", "stop_reason": "end_turn",
            "content": Vec::from_iter(calls.iter().enumerate().map(call)),
            "usage": { "cache_read_input_tokens": read, "cache_creation_input_tokens": context - read, "output_tokens": REPLY_TOKENS },
        } }));
        for (i, (_, content)) in calls.iter().enumerate() {
            let result = json!({ "type": "tool_result", "tool_use_id": format!("{id}-{i}"), "content": content });
            self.line(json!({ "type": "user", "message": { "content": [result] } }));
        }
        self.cached = context;
        self
    }

    /// The latest request's line.
    pub fn last(&mut self) -> &mut Value {
        self.lines.iter_mut().rfind(|line| line["type"] == "assistant").unwrap()
    }

    pub fn compact(&mut self, context: u64) -> &mut Self {
        let about = json!({ "trigger": "auto", "preTokens": context });
        self.line(json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": about }));
        self
    }

    /// `keys` go into every line.
    pub fn text(&self, keys: &Value) -> String {
        self.lines.iter().map(|line| format!("{}\n", with_keys(line, keys.clone()))).collect()
    }
}

/// A session that calls one tool in every third request, and Bash in the others.
#[derive(Debug, Clone, Copy)]
pub struct Recorded {
    pub requests: u64,
    pub has_search: bool,
    pub has_subagent: bool,
    pub has_long_cache: bool,
    pub pause_seconds: i64,
    pub tool: &'static str,
    pub result_tokens: u64,
    /// The size of its first request, if not the usual one of its mode.
    pub start_tokens: Option<u64>,
    /// With search on, these are deferred as well.
    pub further_tools: &'static [String],
}

impl Recorded {
    pub const fn plain(requests: u64, has_search: bool) -> Self {
        Self {
            requests,
            has_search,
            has_subagent: false,
            has_long_cache: false,
            pause_seconds: 10,
            tool: "mcp__a__tool_1",
            result_tokens: 600,
            start_tokens: None,
            further_tools: &[],
        }
    }

    fn save(self, sandbox: &Sandbox, name: &str, day: usize) {
        sandbox.write_transcript(&format!("{name}.jsonl"), &self.script(format!("main{name}"), day).text(&json!({})));
        if self.has_subagent {
            let script = Self { requests: 4, ..self }.script(format!("agent{name}"), day);
            let text = script.text(&json!({ "isSidechain": true, "agentId": "a" }));
            sandbox.write_transcript(&format!("{name}/subagents/agent-a.jsonl"), &text);
        }
    }

    fn script(self, name: String, day: usize) -> Script {
        let mut script = Script { name, seconds: day as i64 * 86_400, ..Script::default() };
        if self.has_search {
            let names = ["WebFetch", "WebSearch", self.tool].map(String::from);
            let listed =
                json!({ "type": "deferred_tools_delta", "addedNames": ([&names[..], self.further_tools].concat()) });
            script.line(json!({ "type": "attachment", "attachment": listed }));
        }
        script.prompt();
        for request in 0..self.requests {
            let result = json!("abc".repeat(self.result_tokens as usize));
            let call = match request % 3 {
                0 if request == 0 && self.has_search => {
                    ("ToolSearch", json!([{ "type": "tool_reference", "tool_name": self.tool }]))
                }
                1 => (self.tool, result),
                _ => ("Bash", result),
            };
            let start = self.start_tokens.unwrap_or(if self.has_search { 32_000 } else { 75_000 });
            let usage = &mut script.request(start + (self.result_tokens + REPLY_TOKENS) * request, &[call]).last()["message"]
                ["usage"];
            if self.has_long_cache {
                usage["cache_creation"]["ephemeral_1h_input_tokens"] = usage["cache_creation_input_tokens"].clone();
            } else if self.pause_seconds > 300 {
                script.lose_cache();
            }
            script.wait(self.pause_seconds);
            if self.pause_seconds > 300 {
                script.prompt();
            }
        }
        script
    }
}

/// Adds sessions that start after now, as those after a change do.
pub fn record_later(sandbox: &Sandbox, name: &str, sessions: &[Recorded]) {
    let days = (jiff::Timestamp::now().as_second() - START.parse::<jiff::Timestamp>().unwrap().as_second()) / 86_400;
    for (number, session) in sessions.iter().enumerate() {
        session.save(sandbox, &format!("{name}{number}"), days as usize + 1 + number);
    }
}

/// Saves the sessions as the project's own history, one a day, and returns a path that leads to them.
pub fn record(sandbox: &Sandbox, sessions: &[Recorded]) -> &'static str {
    sessions.iter().enumerate().for_each(|(day, session)| session.save(sandbox, &day.to_string(), day));
    "../.claude/projects"
}
