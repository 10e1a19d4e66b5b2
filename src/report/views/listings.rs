use crate::answers::listings::{ModelFacts, ModelList, PresetSize, Presets};
use crate::report::document::Document;
use crate::units::{grouped, tokens};

pub fn presets(presets: &Presets) -> Document {
    let mut document = Document::new("Presets", &[]);
    let row = |p: &PresetSize| {
        vec![p.name.clone(), grouped(p.tools as u64), grouped(p.tokens), format!("{} {}", p.package, p.version)]
    };
    document.table(["preset", ">tools", ">tokens", "package"], presets.presets.iter().map(row));
    document.note(format!("Tokens on {} when loaded up front, instructions included.", presets.model));
    document
}

pub fn models(models: &ModelList) -> Document {
    let mut document = Document::new("Models", &[]);
    let row = |model: &ModelFacts| {
        let prices = [model.prices.input, model.prices.output, model.prices.cache_write_5m, model.prices.cache_read]
            .map(|price| price.to_string());
        let sizes = [model.window as f64, model.compaction_trigger.unwrap_or(0).into()].map(tokens);
        std::iter::once(model.id.clone()).chain(sizes).chain(prices).collect()
    };
    document.table(
        ["model", ">window", ">compacts", ">input", ">output", ">write", ">read"],
        models.models.iter().map(row),
    );
    document.list(
        models.models.iter().filter_map(|model| Some(format!("For {}, {}.", model.id, model.price_caveat.as_ref()?))),
    );
    document.note(format!(
        "List prices in USD per million tokens as of {}; write and read are of the 5-minute cache.",
        models.prices_as_of
    ));
    document
}
