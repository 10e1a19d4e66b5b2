use crate::answers::listings::{ModelFacts, ModelList, PresetSize, Presets};
use crate::report::document::Document;
use crate::units::{grouped, listed, tokens};

pub fn presets(presets: &Presets) -> Document {
    let mut document = Document::new("Presets", &[]);
    let row = |preset: &PresetSize| {
        let source = &preset.source;
        let host = source.url.as_ref().and_then(|url| url.split('/').nth(2)).filter(|_| source.hosted);
        let runs = host.map(|host| format!("hosted at {host}")).or(source.package.clone()).unwrap_or_default();
        let size = format!("{}{}", if source.estimated { "~" } else { "" }, grouped(preset.tokens));
        let month = format!("{}{:.7}", if preset.old { "*" } else { "" }, source.recorded);
        vec![preset.name.clone(), grouped(preset.tools as u64), size, month, runs]
    };
    document.table(["preset", ">tools", ">tokens", ">recorded", "server"], presets.presets.iter().map(row));
    let mut by_recorder = indexmap::IndexMap::<&String, Vec<&String>>::new();
    for (preset, credit) in presets.presets.iter().filter_map(|one| Some((one, one.source.credit.as_ref()?))) {
        by_recorder.entry(credit).or_default().push(&preset.name);
    }
    document.list(by_recorder.iter().map(|(credit, names)| format!("From {credit}: {}.", listed(names, 4))));
    document.note(format!(
        "Tokens on {} when loaded up front, with instructions where they were recorded. A ~ marks an estimate from \
         the tools' names, and a * a size that is over six months old. To price one, run `ctxbudget check SCENARIO \
         --add PRESET`.",
        presets.model
    ));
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
