//! What is built in?

use serde::Serialize;

use crate::catalog::presets::{self, Preset};
use crate::catalog::{Figures, MEAN_TOOL_TOKENS, PresetSource};
use crate::claude_code::client::models::ListPrices;
use crate::claude_code::client::{Client, MODELS, Model, Settings};
use crate::error::Result;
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
    #[serde(flatten)]
    pub source: PresetSource,
    /// Whether it was recorded so long ago that its size has probably changed.
    pub old: bool,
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

/// With a word, only the presets that it names, and the best match first.
pub fn presets(word: Option<&str>, model: Option<String>) -> Result<Presets> {
    let client = Client::new(&Settings { model, ..Settings::default() });
    let counter = client.counter(Tokenizer::Claude);
    let cost = |figures: &Figures| counter.measured_text(figures, client.description_limits.upfront);
    let size = |preset: Preset| {
        let visible = || preset.tools.iter().filter(|tool| !tool.marks.hidden_from_model);
        let of_tools = visible().map(|tool| tool.figures.as_ref().map_or(MEAN_TOOL_TOKENS, cost));
        let (tools, tokens) = (visible().count(), of_tools.chain(preset.instructions.iter().map(cost)).sum());
        let old = preset.source.is_old_on(&MODELS.prices_as_of);
        PresetSize { tools, tokens, old, name: preset.name, source: preset.source }
    };
    let found = word.map_or_else(|| Ok(presets::all().collect()), presets::matching)?;
    Ok(Presets { presets: found.into_iter().map(size).collect(), model: client.model.id })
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
