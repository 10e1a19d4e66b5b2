//! What each session had used by each of its requests, as the files with no totals of their own show it.

use foldhash::{HashMap, HashSet};

use super::leg::{RequestMark, RunningTotals};
use super::names::Id;
use super::recording::Recording;
use super::run::ModelUse;

#[derive(Default)]
pub(super) struct Logbook {
    /// Each session's requests with its subagents', in the order in which they were sent.
    sessions: HashMap<Id, Vec<LoggedRequest>>,
}

struct LoggedRequest {
    message: Id,
    started: Option<f64>,
    uses: Vec<ModelUse>,
    /// None for a subagent's.
    mark: Option<RequestMark>,
}

impl Logbook {
    pub fn of<'a>(transcripts: impl Iterator<Item = &'a Recording>) -> Self {
        let mut sessions = HashMap::<Id, Vec<LoggedRequest>>::default();
        let mut seen = HashSet::default();
        for file in transcripts {
            // A session can get a new id when it is resumed, and its file then has both.
            let with_id = |id| file.conversations().map(move |conversation| (id, conversation));
            for (session, conversation) in file.links.sessions.iter().copied().flat_map(with_id) {
                let new = conversation.metered_turns().filter(|turn| seen.insert((session, turn.id)));
                sessions.entry(session).or_default().extend(new.map(|turn| LoggedRequest {
                    message: turn.message,
                    started: turn.started,
                    uses: turn.side_uses().cloned().chain([turn.own_use()]).collect(),
                    mark: RequestMark::of(turn).filter(|_| !conversation.is_subagent()),
                }));
            }
        }
        sessions.values_mut().for_each(|requests| requests.sort_by_key(|one| one.started.map(f64::to_bits)));
        Self { sessions }
    }

    /// What each session had used by its end.
    pub fn ends(&self) -> impl Iterator<Item = RunningTotals> {
        self.sessions.values().map(|requests| with(RunningTotals::default(), requests))
    }

    /// Adds to `known` the session's requests that came after it and before `next`.
    pub fn carry(&self, session: Id, known: Option<&RunningTotals>, next: &RequestMark) -> Option<RunningTotals> {
        let requests = self.sessions.get(&session)?;
        let place = |mark: &RequestMark| requests.iter().position(|request| request.message == mark.message);
        let start = match known {
            Some(known) => place(known.last.as_ref()?)? + 1,
            None => 0,
        };
        let between = requests.get(start..place(next).unwrap_or(requests.len()))?;
        (!between.is_empty()).then(|| with(known.cloned().unwrap_or_default(), between))
    }
}

fn with(mut totals: RunningTotals, requests: &[LoggedRequest]) -> RunningTotals {
    requests.iter().flat_map(|one| &one.uses).for_each(|used| used.add_to(&mut totals.by_model, &used.model));
    totals.last = requests.iter().rev().find_map(|request| request.mark.clone()).or(totals.last);
    totals
}
