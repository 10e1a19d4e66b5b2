//! Made-up sessions, as the lines that a collector writes.

use serde_json::{Value, json};

/// It stands for every address, id of a person, prompt and command.
pub const PRIVATE: &str = "someone@private.example";
pub const MODEL: &str = "claude-sonnet-4-6";
const FIRST_SECOND: f64 = 1_793_577_600.0;

/// A conversation whose cache never misses.
pub struct Session {
    pub usd: f64,
    pub now: f64,
    pub context: u64,
    /// Dollars for a million tokens that are written to the cache.
    pub write_price: f64,
    pub resource: Value,
    pub common: Value,
    cached: u64,
    records: Vec<Value>,
}

pub fn attributes(pairs: &Value) -> Vec<Value> {
    let kind = |value: &Value| match value {
        Value::String(_) => "stringValue",
        _ if value.is_f64() => "doubleValue",
        _ => "intValue",
    };
    let pairs = pairs.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    pairs.map(|(key, value)| json!({ "key": key, "value": { kind(value): value } })).collect()
}

impl Session {
    /// Each number has its own person, of three, and starts on the day of that number.
    pub fn new(team: &str, number: u32, startup_tokens: u64) -> Self {
        Self {
            usd: 0.0,
            now: FIRST_SECOND + f64::from(number % 28) * 86_400.0 + f64::from(number),
            context: startup_tokens,
            write_price: 3.75,
            resource: json!({ "service.name": "claude-code", "service.version": "2.1.300", "team.id": team }),
            common: json!({ "session.id": format!("{PRIVATE}{team}{number}"), "user.id": format!("{PRIVATE}{team}{}", number % 3), "user.email": PRIVATE }),
            cached: 0,
            records: Vec::new(),
        }
    }

    pub fn event(&mut self, name: &str, fields: Value) -> &mut Self {
        let own = json!({ "event.name": name, "event.sequence": self.records.len() });
        let attributes = [&self.common, &own, &fields].map(attributes).concat();
        let (time, body) =
            (format!("{:.0}000000", self.now * 1e3), json!({ "stringValue": format!("claude_code.{name}") }));
        self.records.push(json!({ "timeUnixNano": time, "body": body, "attributes": attributes }));
        self
    }

    pub fn prompt(&mut self) -> &mut Self {
        (self.now, self.context) = (self.now + 10.0, self.context + 100);
        self.event("user_prompt", json!({ "prompt_length": "400", "prompt": PRIVATE }))
    }

    /// A request of two seconds, with 100 tokens of output.
    pub fn send(&mut self, source: &str, read: u64, written: u64) -> &mut Self {
        let usd = (read as f64 * 0.3 + written as f64 * self.write_price + 100.0 * 15.0) / 1e6;
        (self.now, self.usd) = (self.now + 2.0, self.usd + usd);
        self.event("api_request", json!({
            "model": MODEL, "input_tokens": "0", "cache_read_tokens": read, "cache_creation_tokens": written, "output_tokens": 100,
            "cost_usd": usd, "duration_ms": 2000, "request_id": format!("req-{}", self.records.len()), "query_source": source,
        }))
    }

    pub fn reply(&mut self) -> &mut Self {
        let (read, context) = (self.cached, self.context);
        (self.cached, self.context) = (context, context + 100);
        self.send("repl_main_thread", read, context - read)
    }

    /// `tool` is a built-in tool, `mcp_tool` for one that is not named, or `SERVER/TOOL`.
    pub fn result(&mut self, tool: &str, tokens: u64) -> &mut Self {
        let of_server =
            tool.split_once('/').map(|(server, tool)| json!({ "mcp_server_name": server, "mcp_tool_name": tool }));
        let name = if of_server.is_some() { "mcp_tool" } else { tool };
        let parameters = of_server.unwrap_or(json!({ "full_command": PRIVATE })).to_string();
        self.now += 0.1;
        self.event("tool_result", json!({ "tool_name": name, "duration_ms": "50", "tool_result_size_bytes": (tokens * 3).to_string(), "tool_parameters": parameters }))
    }

    pub fn call(&mut self, tool: &str, tokens: u64) -> &mut Self {
        self.reply().context += tokens;
        self.result(tool, tokens)
    }

    pub fn connect(&mut self, server: &str) -> &mut Self {
        self.event("mcp_server_connection", json!({ "status": "connected", "server_name": server }))
    }

    pub fn lines(&self) -> Vec<String> {
        let resource = json!({ "attributes": attributes(&self.resource) });
        let line = |records: &[Value]| json!({ "resourceLogs": [{ "resource": resource, "scopeLogs": [{ "logRecords": records }] }] });
        self.records.chunks(3).map(|records| format!("{}\n", line(records))).collect()
    }
}

/// The team `on` searches. The team `off` carries GitHub and Linear up front, and calls only GitHub.
pub fn sessions(of_each_team: u32) -> Vec<Session> {
    let of_number = |number: u32| {
        let (mut on, mut off) = (Session::new("on", number, 28_000), Session::new("off", number, 80_000));
        on.connect("github").prompt().call("ToolSearch", 400);
        off.connect("github").connect("linear").prompt();
        for session in [&mut on, &mut off] {
            session.call("github/list_issues", 900);
            for _ in 0..number % 7 {
                session.call("Bash", 1500);
            }
            session.reply();
        }
        [on, off]
    };
    (0..of_each_team).flat_map(of_number).collect()
}

pub fn text(sessions: &[Session]) -> String {
    sessions.iter().flat_map(Session::lines).collect()
}

pub fn company(of_each_team: u32) -> String {
    text(&sessions(of_each_team))
}
