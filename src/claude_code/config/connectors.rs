//! Servers that cannot be asked, such as claude.ai connectors, as `/context` and past sessions show them.

use indexmap::IndexMap;
use serde::Serialize;

use super::context_report::ContextReport;
use super::servers::is_kept;
use super::{Exclusion, Installation};
use crate::catalog::MEAN_TOOL_TOKENS;
use crate::claude_code::client::definitions::CONNECTOR_PREFIX;
use crate::claude_code::client::{sanitise, split_name};
use crate::claude_code::transcript::Recording;
use crate::finding::Findings;
use crate::mcp::entry::ServerEntry;

const FROM_CONTEXT: &str = "/context";
const FROM_SESSION: &str = "your last session";

/// By the server's name, as it stands in its tools' names.
#[derive(Default)]
pub struct Clues(IndexMap<String, Clue>);

struct Clue {
    source: &'static str,
    /// Each tool, with its size if that is shown. Empty if the server is known only from calls to it.
    tools: IndexMap<String, Option<u32>>,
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
            for (server, _) in session.calls().filter_map(|call| split_name(&call.tool)) {
                clues.about(server, FROM_SESSION);
            }
        }
        clues
    }

    /// Names alone are enough only for a connector, since any other server can be captured instead.
    pub fn estimate(&self, server: &str) -> Option<EstimatedTools> {
        let Clue { source, tools } = self.0.get(&sanitise(server)).filter(|clue| !clue.tools.is_empty())?;
        let basis = if tools.values().all(Option::is_some) {
            "as /context shows them".to_owned()
        } else if server.starts_with(CONNECTOR_PREFIX) {
            format!("estimated at {MEAN_TOOL_TOKENS} tokens for each name in {source}")
        } else {
            return None;
        };
        let sizes = tools.iter().map(|(tool, tokens)| (tool.clone(), tokens.unwrap_or(MEAN_TOOL_TOKENS)));
        Some(EstimatedTools { basis, tool_tokens: sizes.collect() })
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
        self.0.entry(server.to_owned()).or_insert_with(|| Clue { source, tools: IndexMap::new() })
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
}
