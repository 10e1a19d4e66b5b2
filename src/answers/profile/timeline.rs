//! One session's context, request by request.

use indexmap::IndexMap;

use super::account::{Account, Charging};
use super::ledger::BillLedger;
use super::source::{BillSource, Kind};

/// The tools and servers that get a layer of their own. The others share their kind's.
const NAMED_LAYERS: usize = 3;

/// Steps are the requests within the period, counted from 0.
#[derive(Debug, Clone, Default)]
pub struct ContextHistory {
    pub session: String,
    pub cost_usd: f64,
    /// The layers are in the order of their kinds.
    pub layers: Vec<ContextLayer>,
    pub misses: Vec<usize>,
    pub compactions: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct ContextLayer {
    pub kind: Kind,
    pub name: Option<String>,
    /// The layer's size at each step.
    pub tokens: Vec<f64>,
}

pub fn timeline<'a>(account: &Account<'a>, charging: &Charging<'a>) -> ContextHistory {
    let named = costliest_results(account);
    let mut timeline =
        ContextHistory { session: account.name(), cost_usd: account.total().usd.total(), ..ContextHistory::default() };
    let mut layers: IndexMap<BillSource, Vec<f64>> = named.iter().map(|source| (*source, Vec::new())).collect();
    let mut ledger = BillLedger::new(account.recording, charging.prices, charging.usual_startup_tokens);
    let mut steps = 0;
    for (turn, day) in charging.period.dated(account.recording) {
        let entry = ledger.enter(turn);
        if !charging.period.holds(day) {
            continue;
        }
        for (source, tokens) in ledger.context().sources() {
            let layer = layers.entry(if named.contains(&source) { source } else { source.kind.unnamed() }).or_default();
            layer.resize(steps + 1, 0.0);
            layer[steps] += tokens;
        }
        timeline.misses.extend(entry.miss.map(|_| steps));
        timeline.compactions.extend(entry.compaction.map(|_| steps));
        steps += 1;
    }

    layers.sort_by_key(|source, _| source.kind);
    for (source, mut tokens) in layers.into_iter().filter(|(_, tokens)| !tokens.is_empty()) {
        tokens.resize(steps, 0.0);
        timeline.layers.push(ContextLayer { kind: source.kind, name: source.name.map(str::to_owned), tokens });
    }
    timeline
}

fn costliest_results<'a>(account: &Account<'a>) -> Vec<BillSource<'a>> {
    let mut results: Vec<_> =
        account.sources.iter().filter(|(source, _)| matches!(source.kind, Kind::Tool | Kind::Server)).collect();
    results.sort_by(|(_, one), (_, other)| other.usd.total_cmp(&one.usd));
    results.into_iter().take(NAMED_LAYERS).map(|(source, _)| *source).collect()
}
