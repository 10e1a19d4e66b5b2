//! Finds where an answer turns, when each value takes a simulation to try.

use crate::error::Result;

/// The least value above `fails` that holds, if all above it do. `holds` is not asked about either end, so the answer
/// is `least` if no value between them holds.
pub fn least_that(mut fails: u64, mut least: u64, holds: impl Fn(u64) -> Result<bool>) -> Result<u64> {
    while least - fails > 1 {
        let middle = fails.midpoint(least);
        if holds(middle)? { least = middle } else { fails = middle }
    }
    Ok(least)
}
