//! What a result was computed from, so that it can be reproduced and judged.

use serde::Serialize;

use crate::claude_code::client::{CacheTtl, Entrypoint, MODELS, Prices, Provider, Version};
use crate::compare::ResolvedOption;
use crate::finding::Findings;
use crate::workload::WorkloadInfo;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inputs {
    pub scenario: String,
    pub model: String,
    pub window: u64,
    pub compaction_trigger: Option<u32>,
    pub tokenizer: &'static str,
    pub client_version: Version,
    pub entrypoint: Entrypoint,
    pub provider: Provider,
    pub cache_ttl: CacheTtl,
    pub prices: Prices,
    /// None if the scenario gives all four.
    pub prices_as_of: Option<String>,
    pub workload: Option<WorkloadInfo>,
    pub ctxbudget_version: &'static str,
}

impl Inputs {
    pub fn new(option: &ResolvedOption, workload: Option<WorkloadInfo>) -> Self {
        let (scenario, sized) = (option.scenario(), option.sized());
        let (client, own) = (&sized.client, scenario.settings.prices);
        Self {
            scenario: scenario.name.clone(),
            model: client.model.id.clone(),
            window: client.window(),
            compaction_trigger: client.compaction_trigger,
            tokenizer: sized.counter.describe(),
            client_version: client.conditions.version,
            entrypoint: scenario.settings.entrypoint,
            provider: client.conditions.provider,
            cache_ttl: client.tariff.ttl,
            prices: client.tariff.prices,
            prices_as_of: [own.input, own.output, own.cache_write, own.cache_read]
                .contains(&None)
                .then(|| MODELS.prices_as_of.clone()),
            workload,
            ctxbudget_version: env!("CARGO_PKG_VERSION"),
        }
    }
}

/// The findings of the session, of its agents and of its workload.
pub fn findings(option: &ResolvedOption, workload: Option<&WorkloadInfo>) -> Findings {
    let mut all = option.sized().findings_with_agents();
    all.extend(workload.iter().flat_map(|workload| workload.findings.clone()));
    all
}
