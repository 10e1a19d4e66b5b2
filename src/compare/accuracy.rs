//! How far off the simulator was measured to be. `scripts/validate.py` writes the figures in `accuracy.json`.

use std::sync::LazyLock;

use serde::Deserialize;

pub static ACCURACY: LazyLock<MeasuredErrors> =
    LazyLock::new(|| serde_json::from_str(include_str!("accuracy.json")).expect("a test parses accuracy.json"));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MeasuredErrors {
    /// The dollars of a typical generated session are this many times those of a real repository's sessions, or this
    /// many times less, at the median of the repositories.
    pub typical_bill_factor: f64,
    /// By how much the predicted change in cost with search on is off on short runs, on average. It is mostly too low.
    pub short_run_error: f64,
}
