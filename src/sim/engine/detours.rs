//! The ways in which a real model takes more or fewer requests than one for each search that it needs.

use super::ask::Ask;
use super::overhead::OverheadDue;
use super::{Engine, StepResult};
use crate::setup::ToolId;
use crate::sim::source::CostSource;
use crate::sim::{RequestKind, Sent};
use crate::workload::session::Session;

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    /// Comes before a search for `wanted`. A search that misses loads another definition, taken to be as large.
    pub(super) fn add_overhead(&mut self, wanted: ToolId, work: &Session) -> StepResult {
        let per_search = self.active.rules.overhead;
        let OverheadDue { due, output, results } = self.overhead.get_or_insert_with(|| OverheadDue::new(work));
        let (output, results) = (*output, *results);
        let misses = take_whole(&mut due.searches, per_search.searches);
        let others = take_whole(&mut due.other_requests, per_search.other_requests);
        for _ in 0..misses {
            if !self.share_search() {
                self.send_short(Ask::new(RequestKind::Search, self.active.rules.search_output));
            }
            self.active.context.append(CostSource::Searches, self.active.startup.sized.tool(wanted).searched.into());
            self.make_room()?;
        }
        for _ in 0..others {
            self.send_short(Ask::new(RequestKind::Call, output));
            self.active.context.append(CostSource::Searches, results);
            self.make_room()?;
        }
        Ok(())
    }

    /// Whether the next search goes along with the calls of the request before it. The next request then pays for
    /// its output, since that one is already billed.
    pub(super) fn share_search(&mut self) -> bool {
        let active = &mut self.active;
        let Some(overhead) = self.overhead.as_mut().filter(|_| active.follows_a_call) else { return false };
        let is_shared = take_whole(&mut overhead.due.shared, active.rules.overhead.shared) > 0;
        if is_shared {
            active.unbilled_search_output += active.rules.search_output;
            active.context.append(CostSource::Searches, active.rules.search_output.into());
        }
        is_shared
    }
}

/// Adds `more` to `due`, and takes the whole part out of it.
fn take_whole(due: &mut f32, more: f32) -> u32 {
    let total = *due + more;
    *due = total.fract();
    total as u32
}
