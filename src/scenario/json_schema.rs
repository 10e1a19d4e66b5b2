//! The JSON Schema of a scenario file, for editors.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::format::ScenarioFile;
use super::values::{EnvValue, Names, Paths, PercentChange, Real, Table, TokenChange, Whole};
use crate::limits;

impl ScenarioFile {
    pub fn json_schema() -> Value {
        let mut schema = schemars::schema_for!(Self).to_value();
        schema["title"] = "ctxbudget scenario".into();
        schema["required"] = serde_json::json!(["servers"]);
        schema
    }
}

macro_rules! inline_schema {
    ([$($generics:tt)*] $type:ty, $schema:tt) => {
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

inline_schema!([const MIN: u32, const MAX: u32] Whole<MIN, MAX>, { "type": "integer", "minimum": MIN, "maximum": MAX });
inline_schema!([const MAX: u32] Real<MAX>, { "type": "number", "minimum": 0, "maximum": MAX });
inline_schema!([const MAX: u32] Table<MAX>, {
    "type": ["number", "array"], "minimum": 0, "maximum": MAX,
    "minItems": 1, "items": { "type": "number", "minimum": 0, "maximum": MAX }
});
inline_schema!([] TokenChange, { "type": "integer", "minimum": -i64::from(limits::TOKENS), "maximum": limits::TOKENS });
inline_schema!([] PercentChange, { "type": "number", "minimum": -PercentChange::LARGEST, "maximum": PercentChange::LARGEST });
inline_schema!([] Names, { "type": ["string", "array"], "items": { "type": "string" } });
inline_schema!([] Paths, { "type": ["string", "array"], "items": { "type": "string" } });
inline_schema!([] EnvValue, { "type": ["string", "number", "boolean", "null"] });
