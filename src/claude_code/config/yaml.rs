//! YAML as a JSON value, within limits.

use serde_json::Value;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader};

use crate::error::Error;
use crate::limits;

pub enum YamlFault {
    PastLimits,
    Syntax(ScanError),
}

/// The first document, or null if there is none.
pub fn parse(text: &str) -> Result<Value, YamlFault> {
    if is_past_limits(text) {
        return Err(YamlFault::PastLimits);
    }
    Ok(YamlLoader::load_from_str(text).map_err(YamlFault::Syntax)?.first().map(as_json).unwrap_or_default())
}

impl From<YamlFault> for Error {
    fn from(fault: YamlFault) -> Self {
        let (levels, aliases) = (limits::NESTING, limits::YAML_ALIASES);
        match fault {
            YamlFault::PastLimits => {
                Self::new(format!("the YAML passes the limit of {levels} levels or {aliases} aliases"))
            }
            YamlFault::Syntax(cause) => Self::new(format!("not valid YAML: {}", cause.info()))
                .at(cause.marker().line(), cause.marker().col() + 1),
        }
    }
}

/// The loader recurses without bound, and each alias can double what it builds.
fn is_past_limits(yaml: &str) -> bool {
    let mut parser = Parser::new_from_str(yaml);
    let (mut depth, mut aliases) = (0, 0);
    while depth <= limits::NESTING && aliases <= limits::YAML_ALIASES {
        match parser.next_token() {
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok((Event::Alias(_), _)) => aliases += 1,
            Ok((Event::StreamEnd, _)) | Err(_) => return false,
            Ok(_) => {}
        }
    }
    true
}

fn as_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(as_json).collect(),
        Yaml::Hash(entries) => {
            entries.iter().filter_map(|(key, value)| Some((key.as_str()?, as_json(value)))).collect()
        }
        _ => Value::Null,
    }
}
