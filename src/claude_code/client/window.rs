//! The context window, and the size at which the client compacts.

use super::model_choice::ChosenModel;
use super::models::{LONG_WINDOW, Model, STANDARD_WINDOW};
use super::release::Feature;
use super::{ClientFact, Provider, Settings};
use crate::finding::{Finding, Findings};

/// Room that the client keeps for a reply, at most, and then for the summary request.
const OUTPUT_RESERVE: u32 = 20_000;
const COMPACTION_RESERVE: u32 = 13_000;
/// How far below `autoCompactWindow` the client usually compacts.
pub const COMPACTION_MARGIN: u32 = OUTPUT_RESERVE + COMPACTION_RESERVE;
/// The reply's room in early releases, whose 4.5 models compact at 155K in public transcripts.
const EARLY_OUTPUT_RESERVE: u32 = 32_000;
const SMALLEST_COMPACTION_WINDOW: u32 = 100_000;

pub fn window(chosen: &ChosenModel, settings: &Settings, findings: &mut Findings) -> u32 {
    const OWN_SIZE: &str = "CLAUDE_CODE_MAX_CONTEXT_TOKENS";
    let (model, env, version) = (&chosen.model, &settings.env, settings.version());
    let is_unknown_model = model.borrowed_from.is_some() && !chosen.asks_long_window;
    let takes_own_size =
        version.has(Feature::MaxContextForClaudeIds) || !model.id.to_lowercase().starts_with("claude-");
    if let Some(window) = env.number(OWN_SIZE, findings) {
        if (is_unknown_model && takes_own_size) || env.is_on("DISABLE_COMPACT") {
            return window;
        }
        findings.push(Finding::warning(OWN_SIZE, ClientFact::MaxContextIgnored));
    }
    if chosen.asks_long_window && !model.offers_1m {
        findings.push(Finding::warning("model", ClientFact::NoLongWindow { model: model.id.clone() }));
    }

    let route_allows_native_window = match settings.provider() {
        Provider::Anthropic => !env.names_a_gateway() || version.has(Feature::Native1mBehindGateway),
        _ => version.has(Feature::Native1mOnCloud),
    };
    if env.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT") {
        STANDARD_WINDOW
    } else if chosen.asks_long_window && model.offers_1m {
        LONG_WINDOW
    } else if is_unknown_model && version.has(Feature::UnknownModels1m) {
        let remedy = if takes_own_size {
            "give it in CLAUDE_CODE_MAX_CONTEXT_TOKENS"
        } else {
            "CLAUDE_CODE_DISABLE_1M_CONTEXT=1 holds it to 200K"
        };
        findings.push(Finding::warning("model", ClientFact::UnknownModelWindow { model: model.id.clone(), remedy }));
        LONG_WINDOW
    } else if route_allows_native_window {
        model.window
    } else {
        STANDARD_WINDOW
    }
}

/// The window that compaction goes by: the one that was asked for, or else the model's own.
pub fn compaction_window(model: &Model, window: u32, settings: &Settings) -> u32 {
    let asked = window_by_variable(settings, &mut Findings::default()).or(settings.auto_compact_window);
    let clamped = |asked: u32| asked.clamp(SMALLEST_COMPACTION_WINDOW, LONG_WINDOW);
    let inherited = asked.map(clamped).or(model.compaction_window).unwrap_or(window).min(window);
    settings.largest_compact_window.map_or(inherited, |own| clamped(own).min(inherited))
}

/// The context size at which the client compacts by itself. None if it never does.
pub fn compaction_trigger(model: &Model, window: u32, settings: &Settings, findings: &mut Findings) -> Option<u32> {
    let env = &settings.env;
    if env.is_on("DISABLE_COMPACT") || env.is_on("DISABLE_AUTO_COMPACT") {
        return None;
    }
    let asked =
        window_by_variable(settings, findings).or(settings.auto_compact_window).or(settings.largest_compact_window);
    let is_older_model = model.predates(4, 6);
    let older_models_wait_for_error = settings.version().has(Feature::OlderModelsCompactOnError);
    if is_older_model && older_models_wait_for_error && asked.is_none() {
        return Some(window);
    }

    let compaction_window = compaction_window(model, window, settings);
    let reserve = if is_older_model && !older_models_wait_for_error { EARLY_OUTPUT_RESERVE } else { OUTPUT_RESERVE };
    let output_limits = [model.max_output, env.number("CLAUDE_CODE_MAX_OUTPUT_TOKENS", findings)];
    let usable = compaction_window.saturating_sub(output_limits.into_iter().flatten().fold(reserve, u32::min));

    let percent = env.number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", findings).unwrap_or(100).min(100);
    let by_percent = (u64::from(usable) * u64::from(percent) / 100) as u32;
    Some(usable.saturating_sub(COMPACTION_RESERVE).min(by_percent))
}

/// The one variable that takes a size such as `500k` or `1M`.
fn window_by_variable(settings: &Settings, findings: &mut Findings) -> Option<u32> {
    const VARIABLE: &str = super::env::COMPACT_WINDOW_VARIABLE;
    let typed = settings.env.text(VARIABLE)?;
    let with_suffix = [(['k', 'K'], 1e3), (['m', 'M'], 1e6)].into_iter().find_map(|(suffix, unit)| {
        let number = typed.strip_suffix(suffix)?.parse::<f64>().ok()?;
        (number > 0.0 && number.is_finite()).then_some((number, unit))
    });
    let Some((number, unit)) = with_suffix else { return settings.env.number(VARIABLE, findings) };
    if settings.version().has(Feature::CompactWindowSuffixes) {
        return Some((number * unit).round() as u32);
    }
    let (typed, since) = (typed.to_owned(), Feature::CompactWindowSuffixes.since());
    findings.push(Finding::warning(VARIABLE, ClientFact::SuffixDropped { variable: VARIABLE, typed, since }));
    Some(number as u32)
}
