//! The file of limits that `--budget` names.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::json::JsonFile;
use crate::scenario::BudgetSection;

/// The file is a `budget` object, or has one, as a scenario does.
pub fn read_limits(path: &Path) -> Result<Map<String, Value>> {
    #[derive(Deserialize)]
    struct Holder {
        #[serde(default)]
        budget: BudgetSection,
    }
    let source = JsonFile::new(path, &crate::files::read_input(path)?);
    source.reject_repeated_keys("tools")?;
    let keys: Map<String, Value> = source.parse()?;
    let is_holder = keys.contains_key("budget") || keys.contains_key("servers");
    let limits = if is_holder { source.parse::<Holder>()?.budget } else { source.parse()? }.limits();
    if limits.is_empty() {
        return Err(Error::new("the file sets no limit").in_file(path).remedy(r#"write {"growthPercent": 5}"#));
    }
    Ok(limits)
}
