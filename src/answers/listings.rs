//! What is built in?

use serde::Serialize;

use crate::catalog::Figures;
use crate::catalog::presets::{self, Preset};
use crate::claude_code::client::models::ListPrices;
use crate::claude_code::client::{Client, MODELS, Model, Settings};
use crate::tokens::{Generation, Tokenizer};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Presets {
    /// The model whose tokens these are.
    pub model: String,
    pub presets: Vec<PresetSize>,
}

#[derive(Serialize)]
pub struct PresetSize {
    pub name: String,
    pub package: String,
    pub version: String,
    pub tools: usize,
    /// Loaded up front, instructions included.
    pub tokens: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelList {
    pub prices_as_of: String,
    pub models: Vec<ModelFacts>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelFacts {
    pub id: String,
    pub tokenizer: Generation,
    pub window: u64,
    pub compaction_trigger: Option<u32>,
    pub prices: ListPrices,
    pub price_caveat: Option<String>,
}

pub fn presets(model: Option<String>) -> Presets {
    let client = Client::new(&Settings { model, ..Settings::default() });
    let counter = client.counter(Tokenizer::Claude);
    let cost = |figures: &Figures| counter.measured_text(figures, client.description_limits.upfront);
    let size = |preset: Preset| {
        let visible = || preset.tools.iter().filter(|tool| !tool.marks.hidden_from_model);
        let (tools, tokens) =
            (visible().count(), visible().map(|tool| &tool.figures).chain(&preset.instructions).map(cost).sum());
        PresetSize { tools, tokens, name: preset.name, package: preset.package, version: preset.version }
    };
    Presets { presets: presets::all().map(size).collect(), model: client.model.id }
}

pub fn models() -> ModelList {
    let facts = |model: &Model| {
        let client = Client::new(&Settings { model: Some(model.id.clone()), ..Settings::default() });
        let tier = model.long_context.as_ref().filter(|tier| tier.until.is_none());
        let tier = tier.map(|tier| {
            format!(
                "input costs {} once a prompt passes {} tokens, and the rest in proportion",
                tier.prices.input, tier.above
            )
        });
        ModelFacts {
            id: model.id.clone(),
            tokenizer: model.generation,
            window: client.window(),
            compaction_trigger: client.compaction_trigger,
            prices: model.prices,
            price_caveat: model.price_caveat.clone().or(tier),
        }
    };
    ModelList { prices_as_of: MODELS.prices_as_of.clone(), models: MODELS.models.iter().map(facts).collect() }
}
