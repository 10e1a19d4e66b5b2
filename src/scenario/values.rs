//! Values in a scenario file that check their own range, so that the error has their line.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::limits;
use crate::units::grouped;

pub type Tokens = Whole<0, { limits::TOKENS }>;
pub type Seconds = Real<{ limits::SECONDS }>;
pub type Share = Real<1>;
pub type Weight = Real<1_000_000>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Whole<const MIN: u32, const MAX: u32>(pub u32);

/// A number of tokens more or fewer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct TokenChange(pub i32);

/// A rise or a fall, in percent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PercentChange(pub f64);

/// A number from 0 to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Real<const MAX: u32>(pub f64);

/// A fixed number, or a list of equally likely ones.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Table<const MAX: u32>(pub Vec<Real<MAX>>);

/// A list of names, which may be written as one string with commas, as in an agent's front matter.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Names(pub Vec<String>);

/// One path or a list of them.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Paths(pub Vec<String>);

/// A variable's value. Claude Code's settings take `true` and `5` as well as strings.
#[derive(Debug, Clone, Serialize)]
pub struct EnvValue(pub String);

fn in_range<E: Error>(value: &Value, min: u32, max: u32, whole: bool) -> Result<f64, E> {
    let fits = |n: &f64| (f64::from(min)..=f64::from(max)).contains(n) && (!whole || n.fract() == 0.0);
    value.as_f64().filter(fits).map(|n| n + 0.0).ok_or_else(|| {
        let kind = if whole { "a whole number" } else { "a number" };
        let form = if value.is_string() { ", without quotes or a unit" } else { "" };
        E::custom(format!("expected {kind} from {min} to {}{form}", grouped(max)))
    })
}

impl<const MIN: u32, const MAX: u32> Whole<MIN, MAX> {
    /// The nearest value that is in range.
    pub fn nearest(number: f64) -> Self {
        Self((number.round() as u32).clamp(MIN, MAX))
    }
}

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Whole<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        in_range(&Value::deserialize(deserializer)?, MIN, MAX, true).map(|n| Self(n as u32))
    }
}

impl TokenChange {
    /// The nearest value that is in range.
    pub fn nearest(tokens: i64) -> Self {
        Self(tokens.clamp(-i64::from(limits::TOKENS), limits::TOKENS.into()) as i32)
    }
}

impl<'de> Deserialize<'de> for TokenChange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fits = |n: &f64| n.abs() <= f64::from(limits::TOKENS) && n.fract() == 0.0;
        let tokens = Value::deserialize(deserializer)?.as_f64().filter(fits);
        let limit = grouped(limits::TOKENS);
        tokens
            .map(|n| Self(n as i32))
            .ok_or_else(|| Error::custom(format!("expected a whole number from -{limit} to {limit}")))
    }
}

impl PercentChange {
    pub const LARGEST: f64 = 100.0;
}

impl<'de> Deserialize<'de> for PercentChange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let percent = Value::deserialize(deserializer)?.as_f64().filter(|percent| percent.abs() <= Self::LARGEST);
        percent.map(Self).ok_or_else(|| Error::custom("expected a number from -100 to 100, without quotes or a %"))
    }
}

impl<'de, const MAX: u32> Deserialize<'de> for Real<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        in_range(&Value::deserialize(deserializer)?, 0, MAX, false).map(Self)
    }
}

impl<const MAX: u32> Serialize for Real<MAX> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 { serializer.serialize_u32(self.0 as u32) } else { serializer.serialize_f64(self.0) }
    }
}

impl<'de, const MAX: u32> Deserialize<'de> for Table<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(values) if values.is_empty() => {
                return Err(Error::custom("the list needs at least one value"));
            }
            Value::Array(values) => values,
            value => vec![value],
        };
        values.iter().map(|value| in_range(value, 0, MAX, false).map(Real)).collect::<Result<_, _>>().map(Self)
    }
}

impl<const MAX: u32> Table<MAX> {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        Self(values.into_iter().map(|value| Real(value.clamp(0.0, MAX.into()))).collect())
    }
}

struct OneOrMany(fn(&str) -> Vec<String>);

impl<'de> Visitor<'de> for OneOrMany {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list of strings")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(self.0(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(seq))
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_any(OneOrMany(|text| text.split(',').map(|name| name.trim().to_owned()).collect()))
            .map(Self)
    }
}

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMany(|path| vec![path.to_owned()])).map(Self)
    }
}

impl<'de> Deserialize<'de> for EnvValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Null => Ok(Self(String::new())),
            Value::Array(_) | Value::Object(_) => Err(Error::custom("expected a string")),
            scalar => Ok(Self(scalar.to_string())),
        }
    }
}
