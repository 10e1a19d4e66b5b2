//! The values of `ENABLE_TOOL_SEARCH`.

use std::fmt;
use std::str::FromStr;

use super::env::parse_switch;

/// A value of `ENABLE_TOOL_SEARCH`. It parses from, and prints as, the variable's own spelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// The variable is not set, so the client chooses.
    Unset,
    /// Defer MCP tools.
    True,
    /// Load every tool up front.
    False,
    /// Defer once the tools reach 10% of the window.
    Auto,
    /// `auto:N`: defer once they reach this percentage.
    AutoAt(u8),
}

impl Mode {
    /// As the client reads the variable: text that it does not know means `true`, given as `Err`.
    pub(crate) fn of_variable(value: Option<&str>) -> Result<Self, Self> {
        let Some(value) = value.map(|value| value.trim().to_lowercase()) else { return Ok(Self::Unset) };
        match (parse_switch(&value), value.strip_prefix("auto:")) {
            (Some(true), _) => Ok(Self::True),
            (Some(false), _) => Ok(Self::False),
            (_, Some(number)) => leading_percent(number).map(Self::AutoAt).ok_or(Self::True),
            _ if value == "auto" => Ok(Self::Auto),
            _ if value.is_empty() => Ok(Self::Unset),
            _ => Err(Self::True),
        }
    }

    pub(crate) fn percent(self) -> Option<u8> {
        match self {
            Self::Auto => Some(10),
            Self::AutoAt(percent) => Some(percent),
            _ => None,
        }
    }

    /// The variable's value, which is empty when unset.
    pub(crate) fn variable(self) -> String {
        if self == Self::Unset { String::new() } else { self.to_string() }
    }
}

fn leading_percent(text: &str) -> Option<u8> {
    let text = text.trim_start();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let digits = unsigned.split(|c: char| !c.is_ascii_digit()).next()?;
    let size: f64 = digits.parse().ok()?;
    Some(if text.starts_with('-') { 0 } else { size.min(100.0) as u8 })
}

impl FromStr for Mode {
    type Err = crate::error::Error;

    /// Stricter than the client, since a slip on the command line should not silently mean `true`.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        if typed.trim().eq_ignore_ascii_case("unset") {
            return Ok(Self::Unset);
        }
        Self::of_variable(Some(typed))
            .map_err(|_| Self::Err::new(format!("`{typed}` is not one of unset, true, false, auto, auto:N")))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("unset"),
            Self::True => f.write_str("true"),
            Self::False => f.write_str("false"),
            Self::Auto => f.write_str("auto"),
            Self::AutoAt(percent) => write!(f, "auto:{percent}"),
        }
    }
}

impl serde::Serialize for Mode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_read_as_the_client_reads_it() {
        for (spellings, mode) in [
            (&["true", "1", "YES", " on "][..], Ok(Mode::True)),
            (&["false", "0", "No", "OFF"], Ok(Mode::False)),
            (&["", "  "], Ok(Mode::Unset)),
            (&["AUTO"], Ok(Mode::Auto)),
            (&["auto:2", "auto:2.5", "auto:2%"], Ok(Mode::AutoAt(2))),
            (&["auto:150", "auto:99999999999999999999"], Ok(Mode::AutoAt(100))),
            (&["auto:-1", "auto:0"], Ok(Mode::AutoAt(0))),
            (&["auto:abc", "auto:", "maybe"], Err(Mode::True)),
        ] {
            for spelling in spellings {
                assert_eq!(Mode::of_variable(Some(spelling)), mode, "{spelling}");
            }
        }
    }
}
