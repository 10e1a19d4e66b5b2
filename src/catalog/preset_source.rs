//! Where a preset's figures come from, and how old they are.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// Of six hosted servers that were recorded twice, each changed by over a quarter, after one to eleven months.
const OLD_AFTER_DAYS: i32 = 183;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PresetSource {
    pub package: Option<String>,
    pub version: Option<String>,
    /// Where its makers host it. A package can have an address too.
    pub url: Option<String>,
    /// Whether the figures are those of a hosted server, whose tools change without any upgrade.
    pub hosted: bool,
    /// A day or a month, in ISO form.
    pub recorded: String,
    /// Who recorded it, unless this project did.
    pub credit: Option<String>,
    /// Only the names of its tools are known, so each has the mean size.
    pub estimated: bool,
}

impl PresetSource {
    /// A month counts from its first day.
    pub fn day(&self) -> Option<Date> {
        self.recorded.parse().or_else(|_| format!("{}-01", self.recorded).parse()).ok()
    }

    pub fn is_old_on(&self, iso_day: &str) -> bool {
        let days = self.day().zip(iso_day.parse::<Date>().ok()).map(|(recorded, day)| (day - recorded).get_days());
        days.is_some_and(|days| days > OLD_AFTER_DAYS)
    }
}
