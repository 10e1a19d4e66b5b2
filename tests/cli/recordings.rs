//! Made-up transcripts, whose cache works by the rules.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A session on Sonnet 4.6 that calls the first tool of server `a` in every third request.
#[derive(Debug, Clone, Copy)]
pub struct Recorded {
    pub requests: u32,
    pub has_search: bool,
    pub has_subagent: bool,
    pub pause_seconds: u32,
}

const TOOL: &str = "mcp__a__tool_1";

impl Recorded {
    pub const fn plain(requests: u32, has_search: bool) -> Self {
        Self { requests, has_search, has_subagent: false, pause_seconds: 10 }
    }

    /// `keys` go into every line.
    fn conversation(self, name: &str, day: usize, keys: &Value) -> String {
        let listed = json!({ "type": "deferred_tools_delta", "addedNames": ["WebFetch", "WebSearch", TOOL] });
        let mut lines =
            Vec::from_iter(self.has_search.then(|| (0, json!({ "type": "attachment", "attachment": listed }))));
        let (mut input, mut cached) = (json!("Go."), 0);
        for request in 0..self.requests {
            let (id, context) =
                (format!("{name}-{request}"), if self.has_search { 32_000 } else { 75_000 } + 700 * request);
            let tool = match request % 3 {
                0 if request == 0 && self.has_search => "ToolSearch",
                1 => TOOL,
                _ => "Bash",
            };
            let read = if self.pause_seconds > 300 { 0 } else { cached };
            let usage = json!({ "cache_read_input_tokens": read, "cache_creation_input_tokens": context - read, "output_tokens": 60 });
            let content = json!([{ "type": "tool_use", "id": id, "name": tool }]);
            let message = json!({ "id": id, "model": "claude-sonnet-4-6", "stop_reason": "tool_use", "usage": usage, "content": content });
            lines.push((request, json!({ "type": "user", "message": { "content": input } })));
            lines.push((request, json!({ "type": "assistant", "message": message })));
            let found = json!([{ "type": "tool_reference", "tool_name": TOOL }]);
            let result = if tool == "ToolSearch" { found } else { "word ".repeat(300).into() };
            (input, cached) = (json!([{ "type": "tool_result", "tool_use_id": id, "content": result }]), context);
        }
        let text = |(request, line): &(u32, Value)| {
            let second = 1_785_000_000 + day as i64 * 86_400 + i64::from(request * self.pause_seconds);
            let stamp =
                json!({ "timestamp": jiff::Timestamp::from_second(second).unwrap().to_string(), "version": "2.1.260" });
            format!("{}\n", crate::sandbox::with_keys(&crate::sandbox::with_keys(line, stamp), keys.clone()))
        };
        lines.iter().map(text).collect()
    }
}

/// Saves the sessions as the project's own history, and returns a path that leads to them.
pub fn record(sandbox: &Sandbox, sessions: &[Recorded]) -> &'static str {
    for (day, session) in sessions.iter().enumerate() {
        sandbox
            .write_transcript(&format!("{day}.jsonl"), &session.conversation(&format!("main{day}"), day, &json!({})));
        if session.has_subagent {
            let keys = json!({ "isSidechain": true, "agentId": "a" });
            let text = Recorded { requests: 4, ..*session }.conversation(&format!("agent{day}"), day, &keys);
            sandbox.write_transcript(&format!("{day}/subagents/agent-a.jsonl"), &text);
        }
    }
    "../.claude/projects"
}
