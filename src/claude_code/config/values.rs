//! The lenient ways in which the client reads a JSON file and its values.

use std::path::Path;

use serde_json::Value;

use crate::error::Result;
use crate::json::JsonFile;

/// As a plain value, whose errors quote none of the file. An empty file counts as absent.
pub fn read_if_present(path: &Path) -> Result<Option<Value>> {
    if !path.exists() {
        return Ok(None);
    }
    let source = JsonFile::read(path)?;
    if source.strict().trim().is_empty() { Ok(None) } else { source.parse().map(Some) }
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A string, or the strings of a list.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    one_or_many(value).iter().filter_map(Value::as_str)
}

/// A server's name, and its entry as written.
pub type Written = (String, Value);

pub fn listed(servers: &Value) -> Vec<Written> {
    servers.as_object().into_iter().flatten().map(|(name, written)| (name.clone(), written.clone())).collect()
}
