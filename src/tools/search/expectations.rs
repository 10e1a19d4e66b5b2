//! The file of queries, and the tools that each should load.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::json::JsonFile;
use crate::scenario::values::Names;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with query and expect")]
pub struct Expectation {
    pub query: String,
    /// Full names or own names.
    pub expect: Names,
}

/// Reads `[{"query": …, "expect": […]}]`, or `{"QUERY": […]}`.
pub fn read_expectations(path: &Path) -> Result<Vec<Expectation>> {
    let source = JsonFile::new(path, &crate::files::read_input(path)?);
    source.reject_repeated_keys("")?;
    let expectations: Vec<Expectation> = if source.strict().trim_start().starts_with('{') {
        let by_query: IndexMap<String, Names> = source.parse()?;
        by_query.into_iter().map(|(query, expect)| Expectation { query, expect }).collect()
    } else {
        source.parse()?
    };
    if expectations.is_empty() || expectations.iter().any(|expectation| expectation.expect.0.is_empty()) {
        let error = Error::new("every query needs a tool to expect, and the file needs a query").in_file(path);
        return Err(error.remedy(r#"write [{"query": "open a ticket", "expect": ["create_issue"]}]"#));
    }
    Ok(expectations)
}
