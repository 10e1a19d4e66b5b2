//! What a reader of recorded dollars should know about the files behind them.

use std::collections::BTreeMap;

use super::bill::PriceList;
use super::recording::Recordings;
use crate::finding::{Finding, Findings, facts};
use crate::units::{listed, quantity};

facts! {
    pub enum TranscriptFact {
        #[display("Skipped {} that could not be parsed.", quantity(*lines, "line"))]
        LinesSkipped { lines: usize },
        #[display("Left out of the costs: {} with no usage in plain numbers.", quantity(*requests, "request"))]
        RequestsWithoutUsage { requests: usize },
        #[display("Old clients and runs that were cut short left {} without a final output count, so the cost of \
                   output is too low.", quantity(*requests, "request"))]
        OutputCountsNotFinal { requests: usize },
        /// Each unknown model, with the known one whose prices it was given.
        #[display("Unknown models are assumed to be priced as known ones: {}.",
                  listed(models.iter().map(|(model, known)| format!("`{model}` as {known}")), 5))]
        ModelsPricedAsOthers { models: BTreeMap<String, String> },
    }
}

impl Recordings {
    pub fn findings(&self, prices: &PriceList) -> Findings {
        let turns = || self.sessions.iter().flat_map(|session| &session.turns).chain(self.subagent_turns());
        let mut findings = Findings::default();
        let mut warn = |fact| findings.push(Finding::warning("transcripts", fact));

        if self.skipped_lines > 0 {
            warn(TranscriptFact::LinesSkipped { lines: self.skipped_lines });
        }
        let requests = turns().filter(|turn| turn.usage.input() == 0).count();
        if requests > 0 {
            warn(TranscriptFact::RequestsWithoutUsage { requests });
        }
        // A stream's totals make up for the placeholders of its subagents.
        let is_made_up_for = |session: &&super::Recording| session.run.as_ref().is_some_and(|run| run.ending.is_some());
        let conversations = self.sessions.iter().filter(|session| !is_made_up_for(session));
        let conversations = conversations.flat_map(|session| std::iter::once(session).chain(&session.subagents));
        let requests = conversations.flat_map(|one| &one.turns).filter(|turn| !turn.output_is_final).count();
        if requests > 0 {
            warn(TranscriptFact::OutputCountsNotFinal { requests });
        }
        let ids: foldhash::HashSet<_> = turns().map(|turn| &turn.model).collect();
        let borrowed = |id| {
            let model = prices.model(id);
            Some((model.id.clone(), model.borrowed_from.clone()?))
        };
        let models: BTreeMap<String, String> = ids.into_iter().filter_map(borrowed).collect();
        if !models.is_empty() {
            warn(TranscriptFact::ModelsPricedAsOthers { models });
        }
        findings
    }
}
