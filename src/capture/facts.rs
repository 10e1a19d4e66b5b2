//! What is found about a server on the way to its catalog.

use std::fmt;

use crate::finding::facts;
use crate::units::{excerpt, quantity};

facts! {
    pub enum ServerFact {
        UrlWithoutType { server: String },
        VariableUnset { server: String, variable: String },
        CredentialWithheld { server: String, variable: String },
        PagesPastClientLimit { server: String, pages: usize, limit: usize },
        NoiseOnStdout { server: String, lines: usize },
        ListUnsettled { server: String },
        ConfigValueMasked { server: String },
        ToolsFilteredOut { server: String, tools: usize },
        CaptureReplacedByEstimate { server: String, cause: String },
    }
}

facts! {
    pub enum SaveFact {
        EditedScenarioKept { kept: &'static str, written: &'static str },
    }
}

impl fmt::Display for ServerFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UrlWithoutType { server } => write!(
                f,
                "Server {server}: it has a url and no type, so Claude Code would skip it; add \"type\": \"http\"."
            ),
            Self::VariableUnset { server, variable } => {
                write!(f, "Server {server}: ${{{}}} is not set, and stays as written.", excerpt(variable, 80))
            }
            Self::CredentialWithheld { server, variable } => write!(
                f,
                "Server {server}: ${{{variable}}} reads as empty, as in Claude Code, which sends no such credential to \
                 a remote server. If you mean to send it, copy it into a variable with another name."
            ),
            Self::PagesPastClientLimit { server, pages, limit } => write!(
                f,
                "Server {server}: its list has {}, and Claude Code reads only the first {limit}.",
                quantity(*pages, "page")
            ),
            Self::NoiseOnStdout { server, lines } => {
                write!(f, "Server {server}: it wrote {} to stdout that are not MCP.", quantity(*lines, "line"))
            }
            Self::ListUnsettled { server } => {
                write!(f, "Server {server}: its list was still changing, so it may have more tools.")
            }
            Self::ConfigValueMasked { server } => write!(
                f,
                "Server {server}: its list repeats a value of its config, which is masked, so its count is a little \
                 off."
            ),
            Self::ToolsFilteredOut { server, tools } => {
                write!(
                    f,
                    "Server {server}: its entry filters out {}, which the catalog omits.",
                    quantity(*tools, "tool")
                )
            }
            Self::CaptureReplacedByEstimate { server, cause } => {
                write!(f, "Server {server} is counted by an estimate: {cause}.")
            }
        }
    }
}

impl fmt::Display for SaveFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::EditedScenarioKept { kept, written } = self;
        write!(f, "{kept} has changes of yours and is left alone. The new scenario is {written}.")
    }
}
