//! The parts of a recorded bill that went to MCP servers, and to memory files and skills.

use rayon::prelude::*;

use super::ledger::BillLedger;
use super::source::Kind;
use crate::claude_code::client::split_name;
use crate::claude_code::transcript::{PriceList, Turn};
use crate::workload::replay::{Guess, History, InferredSetup};

#[derive(Debug, Clone, Copy, Default, derive_more::AddAssign)]
pub struct SetupShares {
    /// For definitions, names and results.
    pub mcp_usd: f64,
    pub memory_usd: f64,
}

/// A transcript does not show what its startup context held, so that is split as the replay infers it.
pub fn setup_shares(history: &History) -> SetupShares {
    let of_session = |number: usize| {
        let session = history.infer(number, Guess::Likeliest);
        let conversations = std::iter::once(&session.main).chain(&session.subagents);
        Vec::from_iter(conversations.map(|conversation| of_conversation(conversation, &history.prices)))
    };
    let all: Vec<SetupShares> = (0..history.sessions().len()).into_par_iter().flat_map_iter(of_session).collect();
    let mut sum = SetupShares::default();
    all.into_iter().for_each(|one| sum += one);
    sum
}

fn of_conversation(inferred: &InferredSetup, prices: &PriceList) -> SetupShares {
    let (recording, [mcp, memory, startup]) =
        (inferred.recording, inferred.startup_parts().map(|tokens| tokens as f64));
    // A search loads built-in tools too.
    let loaded = Vec::from_iter(recording.turns.iter().flat_map(Turn::loaded).map(|tool| split_name(tool).is_some()));
    let mcp_of_loaded = match loaded.len() {
        0 => 1.0,
        all => loaded.iter().filter(|is_mcp| **is_mcp).count() as f64 / all as f64,
    };
    let mut shares = SetupShares::default();
    let mut charge = |kind: Kind, usd: f64| match kind {
        Kind::Startup => {
            shares +=
                SetupShares { mcp_usd: usd * mcp / startup.max(1.0), memory_usd: usd * memory / startup.max(1.0) };
        }
        Kind::Definitions if mcp > 0.0 => shares.mcp_usd += usd * mcp_of_loaded,
        Kind::Server => shares.mcp_usd += usd,
        _ => {}
    };
    let mut ledger = BillLedger::new(recording, prices, startup);
    for turn in &recording.turns {
        for (source, amount) in ledger.enter(turn).charges {
            charge(source.kind, amount.usd);
            // A miss writes the whole context again, so each source bears its part.
            if source.kind == Kind::Miss {
                let rate = amount.usd / ledger.context().tokens().max(1.0);
                ledger.context().sources().for_each(|(held, tokens)| charge(held.kind, tokens * rate));
            }
        }
    }
    shares
}
