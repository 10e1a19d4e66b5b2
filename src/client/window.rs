//! The context window, and the size at which the client compacts.

use super::env::Env;
use super::models::{LONG_WINDOW, Model, STANDARD_WINDOW};
use super::release::{Feature, Version};
use super::{Provider, Settings};

/// Room that the client keeps for a reply, at most, and then for the summary request.
const OUTPUT_RESERVE: u32 = 20_000;
const COMPACTION_RESERVE: u32 = 13_000;
/// The reply's room in early releases, whose 4.5 models compact at 155K in public transcripts.
const EARLY_OUTPUT_RESERVE: u32 = 32_000;

/// A model as the user asked for it.
pub struct Chosen {
    pub model: Model,
    pub long_suffix: bool,
}

pub fn window(chosen: &Chosen, settings: &Settings, provider: Provider, ignored: &mut Vec<String>) -> u32 {
    let (model, env, version) = (&chosen.model, &settings.env, settings.version());
    let mut in_release = |name, feature: Feature| {
        let too_old = env.text(name).is_some() && !version.has(feature);
        ignored.extend(too_old.then(|| format!("{name} is ignored before {}.", feature.since())));
        !too_old
    };
    let held = in_release("CLAUDE_CODE_DISABLE_1M_CONTEXT", Feature::Disable1mVariable)
        && env.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT");
    if in_release("CLAUDE_CODE_MAX_CONTEXT_TOKENS", Feature::MaxContextVariable)
        && let Some(window) = env.number("CLAUDE_CODE_MAX_CONTEXT_TOKENS", ignored)
    {
        if env.is_on("DISABLE_COMPACT") || model.borrowed_from.is_some() && !chosen.long_suffix {
            return window;
        }
        ignored.push("CLAUDE_CODE_MAX_CONTEXT_TOKENS is ignored for this model unless DISABLE_COMPACT is on.".into());
    }
    if chosen.long_suffix && !model.offers_1m {
        ignored.push(format!("The [1m] suffix is ignored: {} has no 1M window.", model.id));
    }
    let native = match provider {
        Provider::Anthropic => !env.names_a_gateway() || version.has(Feature::Native1mBehindGateway),
        _ => version.has(Feature::Native1mOnCloud),
    };
    match model.window {
        _ if held => STANDARD_WINDOW,
        _ if chosen.long_suffix && model.offers_1m => LONG_WINDOW,
        window if native => window,
        _ => STANDARD_WINDOW,
    }
}

/// The context size at which the client compacts by itself. None if it never does.
pub fn compaction_trigger(model: &Model, window: u32, settings: &Settings, ignored: &mut Vec<String>) -> Option<u32> {
    let env: &Env = &settings.env;
    if env.is_on("DISABLE_COMPACT") || env.is_on("DISABLE_AUTO_COMPACT") {
        return None;
    }
    let asked = env.number("CLAUDE_CODE_AUTO_COMPACT_WINDOW", ignored).or(settings.auto_compact_window);
    let older_model = model.predates(4, 6);
    let version: Version = settings.version();
    if older_model && asked.is_none() && version.has(Feature::OlderModelsCompactOnError) {
        return Some(window);
    }
    let compaction_window = asked.map(|asked| asked.clamp(100_000, LONG_WINDOW)).or(model.compaction_window);
    let reserve = if older_model && !version.has(Feature::OlderModelsCompactOnError) {
        EARLY_OUTPUT_RESERVE
    } else {
        OUTPUT_RESERVE
    };
    let limits = [model.max_output, env.number("CLAUDE_CODE_MAX_OUTPUT_TOKENS", ignored)];
    let usable = compaction_window
        .unwrap_or(window)
        .min(window)
        .saturating_sub(limits.into_iter().flatten().fold(reserve, u32::min));
    let percent = env.number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", ignored).unwrap_or(100).min(100);
    Some(usable.saturating_sub(COMPACTION_RESERVE).min((u64::from(usable) * u64::from(percent) / 100) as u32))
}
