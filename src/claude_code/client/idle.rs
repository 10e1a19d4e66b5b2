//! Idle compaction: the client summarises a large conversation before its one-hour cache expires in a pause.

use super::decision::Gateway;
use super::{Entrypoint, Feature, Provider, Role, Settings};
use crate::finding::Findings;

/// Nine tenths of the cache's hour.
pub const IDLE_COMPACTION_SECONDS: f64 = 54.0 * 60.0;
const USUAL_TRIGGER: u32 = 200_000;
pub const SMALLEST_IDLE_TRIGGER: u32 = 100_000;

/// The least context that the client compacts in a long pause. None if it never does.
pub fn trigger(settings: &Settings, findings: &mut Findings) -> Option<u32> {
    let is_direct = settings.provider() == Provider::Anthropic && settings.gateway() == Gateway::None;
    let feature = if is_direct { Feature::IdleCompaction } else { Feature::IdleCompactionOnAnyRoute };
    let is_attended = settings.role == Role::Session && settings.entrypoint == Entrypoint::Interactive;
    let own = settings.env.number("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS", findings);
    (settings.version().has(feature) && is_attended && settings.idle_compaction != Some(false))
        .then(|| own.map_or(USUAL_TRIGGER, |own| own.max(SMALLEST_IDLE_TRIGGER)))
}
