use std::path::Path;

use serde::Serialize;

use crate::error::error;
use crate::json::Versioned;
use crate::tools::count::{self, Naming};
use crate::{Finding, Result, files};

/// What the definitions in a catalog file cost, as written. `model` is an id or an alias, and None is the
/// client's default.
///
/// ```
/// let count = ctxbudget::count("scenarios/catalogs/billing.json", Some("claude-opus-5"))?;
/// let (heaviest, tokens) = count.tools().next().unwrap();
/// assert!(heaviest.starts_with("mcp__billing__") && u64::from(tokens) < count.tokens());
/// # Ok::<(), ctxbudget::Error>(())
/// ```
///
/// # Errors
///
/// If the file cannot be read, or holds no whole tool list.
pub fn count(catalog: impl AsRef<Path>, model: Option<&str>) -> Result<Count> {
    let options = count::CountOptions { model: model.map(str::to_owned), ..count::CountOptions::default() };
    count::count(&[catalog.as_ref().to_owned()], files::read_text, &options).map(Versioned::new).map(Count)
}

/// What tools that are held in memory cost, as [`count()`] would give it for a file. `tools` is anything that
/// serialises as one tool, a list of them or a reply to `tools/list`, such as the types of an MCP library.
/// `server` goes into the tools' full names, which cost tokens too.
///
/// ```
/// let tool = serde_json::json!({ "name": "ping", "description": "Says pong.", "inputSchema": {} });
/// let one = ctxbudget::count_tools("game", &tool, None)?;
/// assert_eq!(one.tools().next().unwrap().0, "mcp__game__ping");
/// assert_eq!(one.tokens(), ctxbudget::count_tools("game", &[tool], None)?.tokens());
/// # Ok::<(), ctxbudget::Error>(())
/// ```
///
/// # Errors
///
/// If `tools` is none of those, or a tool has no name.
pub fn count_tools(server: &str, tools: &(impl Serialize + ?Sized), model: Option<&str>) -> Result<Count> {
    let naming = Naming::Server(server.to_owned());
    let options = count::CountOptions { model: model.map(str::to_owned), naming, ..count::CountOptions::default() };
    let as_text = |_: &Path| serde_json::to_string(tools).map_err(|cause| error!("the tools are not JSON: {cause}"));
    count::count(&[server.into()], as_text, &options).map(Versioned::new).map(Count)
}

/// The result of [`count()`] or [`count_tools`].
#[derive(Debug, Clone, Serialize)]
pub struct Count(Versioned<count::Counts>);

impl Count {
    /// The tokens of all the definitions.
    pub fn tokens(&self) -> u64 {
        self.0.tokens
    }

    /// Each tool's full name and tokens, the heaviest first.
    pub fn tools(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.files.iter().flat_map(|file| &file.tools).map(|tool| (&*tool.name, tool.tokens))
    }

    /// What makes the count less sure, such as an unknown model.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.findings.iter()
    }
}
