//! How near a session is to its next detour around a search.

use crate::workload::session::{SearchOverhead, Session, Step};

/// An accumulator: each search adds a fraction of each event, which happens whenever a whole one is due.
#[derive(Debug)]
pub struct OverheadDue {
    pub due: SearchOverhead,
    /// A further request is like the session's mean one.
    pub output: u32,
    pub results: u64,
}

impl OverheadDue {
    /// If every session began with nothing due, short ones would never send an extra request. So each begins
    /// with a fraction of its own, which follows from its work alone.
    pub fn new(session: &Session) -> Self {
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
            due: SearchOverhead { searches: fraction, other_requests: fraction, shared: fraction },
            output: (output / requests.max(1)) as u32,
            results: growth.saturating_sub(output) / requests.max(1),
        }
    }
}
