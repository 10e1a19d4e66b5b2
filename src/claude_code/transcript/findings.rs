//! What a reader of recorded dollars should know about the files behind them.

use std::collections::BTreeMap;

use super::bill::PriceList;
use super::recording::Recordings;
use super::run::Doubt;
use crate::claude_code::client::Provider;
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
        #[display("Left out of the costs: {} whose transcript is missing. The client keeps those of SESSION.jsonl \
                   in SESSION/subagents.", quantity(*subagents, "subagent"))]
        SubagentFilesMissing { subagents: usize },
        #[display("The totals of {} seem to include earlier runs of a resumed session, which are in none of the \
                   files. So only the requests on the lines are billed.", quantity(*streams, "stream"))]
        EarlierRunsMissing { streams: usize },
        #[display("The totals of {} hold more than the lines explain. If a session was resumed, its earlier runs \
                   are billed too, until their files are given.", quantity(*streams, "stream"))]
        TotalsMayHoldEarlierRuns { streams: usize },
        #[display("The totals of {} name other models than the lines do. So only the requests on the lines are \
                   billed, and subagents cost too little.", quantity(*streams, "stream"))]
        TotalsUnmatched { streams: usize },
        #[display("List prices are used for {} that {} served, since the region is not recorded. Most regions cost \
                   a tenth more; a scenario with client.provider gives yours.",
                  quantity(*requests, "request"), provider.name())]
        RegionNotRecorded { provider: Provider, requests: usize },
        /// Each unknown model, with the known one whose prices it was given.
        #[display("Unknown models are assumed to be priced as known ones: {}.",
                  listed(models.iter().map(|(model, known)| format!("`{model}` as {known}")), 5))]
        ModelsPricedAsOthers { models: BTreeMap<String, String> },
    }
}

impl Doubt {
    /// One fact for each kind, from the doubts about some streams.
    pub fn facts(doubts: impl Iterator<Item = Self>) -> impl Iterator<Item = TranscriptFact> {
        let mut counts = BTreeMap::<Self, usize>::new();
        doubts.for_each(|doubt| *counts.entry(doubt).or_default() += 1);
        counts.into_iter().map(|(doubt, streams)| match doubt {
            Self::EarlierRunsLeftOut => TranscriptFact::EarlierRunsMissing { streams },
            Self::MayHoldEarlierRuns => TranscriptFact::TotalsMayHoldEarlierRuns { streams },
            Self::ModelsUnmatched => TranscriptFact::TotalsUnmatched { streams },
        })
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
        let requests = turns().filter(|turn| turn.lacks_usage()).count();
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
        if self.missing_subagents > 0 {
            warn(TranscriptFact::SubagentFilesMissing { subagents: self.missing_subagents });
        }
        let doubts = self.sessions.iter().filter_map(|session| session.run.as_ref()?.doubt);
        Doubt::facts(doubts).for_each(&mut warn);
        for provider in [Provider::Bedrock, Provider::Vertex] {
            let requests = turns().filter(|turn| turn.cloud == Some(provider) && prices.lacks_region(turn)).count();
            if requests > 0 {
                warn(TranscriptFact::RegionNotRecorded { provider, requests });
            }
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
