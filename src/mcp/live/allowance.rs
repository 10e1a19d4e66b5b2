//! The limits on what one server may send. Parsed JSON takes up to a hundred times the memory of its text,
//! so values are counted before they are parsed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Failure;
use crate::json::openings;
use crate::limits::{REPLY_BYTES, REPLY_VALUES};
use crate::units::grouped;

/// Its clones draw on the same totals.
#[derive(Clone, Default)]
pub struct Allowance {
    bytes: Arc<AtomicU64>,
    values: Arc<AtomicU64>,
}

impl Allowance {
    pub fn take_bytes(&self, count: usize) -> Result<(), Failure> {
        if add(&self.bytes, count) > REPLY_BYTES {
            return Err(Failure::Plain(format!("it sent more than the limit of {} MiB", REPLY_BYTES >> 20)));
        }
        Ok(())
    }

    pub fn take_values_of(&self, json: &str) -> Result<(), Failure> {
        if add(&self.values, openings(json)) > REPLY_VALUES {
            return Err(Failure::Plain(format!(
                "it sent more than the limit of {} JSON values",
                grouped(REPLY_VALUES)
            )));
        }
        Ok(())
    }
}

fn add(total: &AtomicU64, count: usize) -> u64 {
    total.fetch_add(count as u64, Ordering::Relaxed) + count as u64
}
