//! The requests that a model takes beyond the searches that it needs, where a scenario assumes any.

use super::send::Ask;
use super::{Ending, Engine};
use crate::loadout::ToolId;
use crate::sim::source::CostSource;
use crate::sim::{RequestKind, Sent};
use crate::workload::session::{Detours, Session, Step};

/// A detour is taken each time that the fractions of one add up to a whole.
#[derive(Debug, Default)]
pub struct Pending {
    due: Detours,
    /// A further request is like the session's mean one.
    output: u32,
    results: u64,
}

impl Pending {
    /// If every session began with nothing due, short ones would never take a detour. So each begins with a
    /// fraction of its own, which follows from its work alone.
    pub fn new(session: &Session) -> Self {
        if session.rules.detours == Detours::default() {
            return Self::default();
        }
        let (mut requests, mut output, mut growth) = (0, 0, 0);
        for step in &session.steps {
            if let Step::Request(request) = step {
                requests += 1;
                output += u64::from(request.output);
                growth += u64::from(request.growth);
            }
        }
        let fraction = (growth as f64 * std::f64::consts::GOLDEN_RATIO).fract() as f32;
        Self {
            due: Detours { searches: fraction, other_requests: fraction },
            output: (output / requests.max(1)) as u32,
            results: growth.saturating_sub(output) / requests.max(1),
        }
    }
}

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    /// Comes before a search for `wanted`. A search that misses loads another definition, taken to be as large.
    pub(super) fn take_detours(&mut self, per_search: Detours, wanted: ToolId) -> Ending {
        for _ in 0..take_whole(&mut self.detours.due.searches, per_search.searches) {
            self.send_short(Ask::new(RequestKind::Search, self.active.rules.search_output));
            self.active.context.append(CostSource::Searches, self.active.layout.loadout.tool(wanted).searched.into());
            self.make_room()?;
        }
        for _ in 0..take_whole(&mut self.detours.due.other_requests, per_search.other_requests) {
            self.send_short(Ask::new(RequestKind::Call, self.detours.output));
            self.active.context.append(CostSource::Searches, self.detours.results);
            self.make_room()?;
        }
        Ok(())
    }
}

/// Adds `more` to `due`, and takes the whole part out of it.
fn take_whole(due: &mut f32, more: f32) -> u32 {
    let total = *due + more;
    *due = total.fract();
    total as u32
}
