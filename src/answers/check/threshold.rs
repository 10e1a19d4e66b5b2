//! How far a setup is from the size at which `auto` turns search on.

use serde::Serialize;

use crate::claude_code::client::Mode;
use crate::setup::StartupContext;

/// The built-in tools vary by model and account. Their size is assumed to be within this share.
const BUILTIN_SIZE_ERROR: f64 = 0.1;

/// The distance to the threshold of the scenario's `auto:N`, or else of `auto`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AutoThreshold {
    pub mode: Mode,
    pub counted_tokens: u64,
    pub threshold_tokens: u64,
    /// The lowest N at which `auto:N` loads up front.
    pub flip_percent: Option<u8>,
    pub error_tokens: u64,
    pub too_close_to_call: bool,
}

pub fn auto_threshold(startup: &StartupContext) -> AutoThreshold {
    let client = &startup.sized.client;
    let mode = if startup.mode.percent().is_some() { startup.mode } else { Mode::Auto };
    let (counted_tokens, threshold_tokens) = (startup.counted(), client.conditions.threshold(mode).unwrap_or(0));
    let builtins =
        if client.own_builtin_size { 0.0 } else { f64::from(client.baseline.deferrable_tools) * BUILTIN_SIZE_ERROR };
    let error_tokens =
        (builtins + startup.sums.deferrable as f64 * startup.sized.counter.relative_error()).round() as u64;
    let rule_at = |counted| client.conditions.rule(mode, counted);
    AutoThreshold {
        mode,
        counted_tokens,
        threshold_tokens,
        flip_percent: client.conditions.flip_percent(counted_tokens),
        error_tokens,
        too_close_to_call: rule_at(counted_tokens.saturating_sub(error_tokens))
            != rule_at(counted_tokens + error_tokens),
    }
}
