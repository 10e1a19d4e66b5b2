//! Runs comparisons so that a quick answer does not wait for a thorough one.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::history::Snapshot;
use crate::answers::compare::{self, Compared};
use crate::compare::Depth;
use crate::error::{Result, error};

pub struct Answers {
    quick: Lane,
    thorough: Lane,
}

/// Runs one comparison at a time, on threads of its own, and remembers the last.
struct Lane {
    threads: ThreadPool,
    last: Mutex<Option<Answer>>,
}

struct Answer {
    revision: u64,
    comparison: Arc<Compared>,
}

impl Answers {
    pub fn new() -> Result<Self> {
        Ok(Self { quick: Lane::new()?, thorough: Lane::new()? })
    }

    /// None if it was no longer wanted when its turn came, so that a burst of edits leaves no backlog.
    pub fn get(&self, state: &Snapshot, depth: Depth, is_wanted: impl Fn() -> bool) -> Result<Option<Arc<Compared>>> {
        let lane = match depth {
            Depth::AnswerOnly => &self.quick,
            Depth::WithConfidence => &self.thorough,
        };
        let mut last = lane.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = last.as_ref().filter(|answer| answer.revision == state.revision) {
            return Ok(Some(answer.comparison.clone()));
        }
        if !is_wanted() {
            return Ok(None);
        }

        let comparison = Arc::new(lane.threads.install(|| compare::compare(&state.study.compared, depth, &()))?);
        *last = Some(Answer { revision: state.revision, comparison: comparison.clone() });
        Ok(Some(comparison))
    }
}

impl Lane {
    fn new() -> Result<Self> {
        let threads = ThreadPoolBuilder::new().build();
        let threads = threads.map_err(|cause| error!("cannot start threads: {cause}"))?;
        Ok(Self { threads, last: Mutex::default() })
    }
}
