//! Servers that cannot be asked, such as claude.ai connectors, as `/context` and past sessions show them.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::context_report::ContextReport;
use super::servers::is_kept;
use super::{Exclusion, Installation};
use crate::catalog::MEAN_TOOL_TOKENS;
use crate::claude_code::client::definitions::CONNECTOR_PREFIX;
use crate::claude_code::client::recognise::{self, Recognised};
use crate::claude_code::client::{Client, sanitise, split_name};
use crate::claude_code::transcript::Recording;
use crate::finding::Findings;
use crate::mcp::entry::ServerEntry;
use crate::tokens::Tokenizer;

const FROM_CONTEXT: &str = "/context";
const FROM_SESSION: &str = "your last session";
const FROM_EARLIER_SESSION: &str = "an earlier session";

/// By the server's name, as it stands in its tools' names.
#[derive(Default)]
pub struct Clues(IndexMap<String, Clue>);

struct Clue {
    source: &'static str,
    /// Each tool, with its size if that is shown. Empty if the server is known only from calls to it.
    tools: IndexMap<String, Option<u32>>,
    called: IndexSet<String>,
}

impl Clues {
    /// Where both know a server, the report is used.
    pub fn new(context: Option<&ContextReport>, session: Option<&Recording>) -> Self {
        let mut clues = Self::default();
        for (name, tokens) in context.iter().flat_map(|context| &context.mcp_tools) {
            clues.add(FROM_CONTEXT, name, *tokens);
        }
        if let Some(session) = session {
            for name in session.deferred.iter().chain(session.launch_tools()) {
                clues.add(FROM_SESSION, name, None);
            }
            for (server, tool) in session.calls().filter_map(|call| split_name(&call.tool)) {
                clues.about(server, FROM_SESSION).called.insert(tool.to_owned());
            }
        }
        clues
    }

    /// A connector that a rule denies is gone from later sessions. The last one that listed it shows what the rule keeps out.
    pub fn add_denied(&mut self, sessions: &[Recording], client: &Client) {
        let mut newest_first = Vec::from_iter(sessions);
        newest_first.sort_by(|a, b| b.started().unwrap_or(0.0).total_cmp(&a.started().unwrap_or(0.0)));
        let mut found = IndexSet::new();
        for session in newest_first {
            let listed = session.deferred.iter().filter_map(|name| Some((split_name(name)?.0, name)));
            let denied = listed.filter(|(server, name)| {
                server.starts_with(CONNECTOR_PREFIX) && !found.contains(server) && client.deny.matches_name(name)
            });
            for (server, name) in Vec::from_iter(denied) {
                self.add(self.0.get(server).map_or(FROM_EARLIER_SESSION, |clue| clue.source), name, None);
                found.insert(server);
            }
        }
    }

    /// `target` is the server's address or command. Names that no preset has are enough only for a connector, since any
    /// other server can be captured instead.
    pub fn estimate(&self, server: &str, target: &str, client: &Client) -> Option<EstimatedTools> {
        let (clue, is_connector) = (self.0.get(&sanitise(server)), server.starts_with(CONNECTOR_PREFIX));
        let seen: IndexSet<&String> = clue.iter().flat_map(|clue| clue.tools.keys().chain(&clue.called)).collect();
        let seen: Vec<&str> = seen.into_iter().map(String::as_str).collect();
        let known = recognise::by_address(target).or_else(|| recognise::by_tools(server, &seen));
        let (counter, limit) = (client.counter(Tokenizer::Claude), client.description_limits.upfront);
        let size = |tool: &str| {
            let of_preset = |known: &Recognised| {
                known.size(tool, counter, limit).unwrap_or_else(|| known.mean_size(counter, limit))
            };
            known.map_or(MEAN_TOOL_TOKENS, of_preset)
        };
        let Some(Clue { source, tools, .. }) = clue.filter(|clue| !clue.tools.is_empty()) else {
            let known = known.or_else(|| recognise::by_name(server).filter(|_| is_connector))?;
            let size = |tool: String| (tool.clone(), known.size(&tool, counter, limit).unwrap_or(MEAN_TOOL_TOKENS));
            let (tool_tokens, preset) = (known.tool_names().map(size).collect(), Some(known.preset.name.clone()));
            return Some(EstimatedTools { basis: known.to_string(), tool_tokens, preset });
        };
        let basis = match known {
            _ if tools.values().all(Option::is_some) => "as /context shows them".to_owned(),
            Some(known) => format!("{known}, for the names in {source}"),
            None if is_connector => format!("estimated at {MEAN_TOOL_TOKENS} tokens for each name in {source}"),
            None => return None,
        };
        let sizes = tools.iter().map(|(tool, tokens)| (tool.clone(), tokens.unwrap_or_else(|| size(tool))));
        Some(EstimatedTools { basis, tool_tokens: sizes.collect(), preset: None })
    }

    fn add(&mut self, source: &'static str, full_name: &str, tokens: Option<u32>) {
        let Some((server, tool)) = split_name(full_name) else { return };
        let clue = self.about(server, source);
        if clue.source == source {
            let size = clue.tools.entry(tool.to_owned()).or_default();
            *size = size.or(tokens);
        }
    }

    fn about(&mut self, server: &str, source: &'static str) -> &mut Clue {
        self.0.entry(server.to_owned()).or_insert_with(|| Clue {
            source,
            tools: IndexMap::new(),
            called: IndexSet::new(),
        })
    }
}

impl Installation<'_> {
    /// A connector's address is not known, so no list of allowed servers can be held against it.
    pub fn connectors(&self, clues: &Clues, findings: &mut Findings) -> Vec<ServerEntry> {
        let setup = self.setup;
        let are_let_in = !setup.flags.strict_mcp_config && setup.settings.managed_value("allowAllClaudeAiMcps") == true;
        if !self.reads_every_scope() && !are_let_in {
            return Vec::new();
        }
        let are_off = setup.settings.layers().any(|layer| layer.document["disableClaudeAiConnectors"] == true)
            || setup.switch("ENABLE_CLAUDEAI_MCP_SERVERS") == Some(false);
        let exclusion = |entry: &ServerEntry| if are_off { Some(Exclusion::ConnectorsOff) } else { self.block(entry) };
        let known = clues.0.iter().filter(|(name, _)| name.starts_with(CONNECTOR_PREFIX));
        let entries = known.map(|(name, clue)| ServerEntry::connector(name, clue.source));
        entries.filter(|entry| is_kept(entry, exclusion(entry), findings)).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EstimatedTools {
    /// Completes "their sizes are …".
    pub basis: String,
    pub tool_tokens: IndexMap<String, u32>,
    /// Set where nothing lists the tools, so that the whole of a preset stands in.
    pub preset: Option<String>,
}
