//! Whether the API or the account ended a run, and not anything that the run did. Such a run says nothing of its option.

use std::path::Path;

use serde_json::Value;

use crate::claude_code::transcript::Recording;

/// The errors that a run brings on itself, by a context or a reply that is too long.
const OWN_ERRORS: [&str; 2] = ["invalid_request", "max_output_tokens"];
const OWN_STATUSES: [u64; 2] = [400, 413];
/// The values of `terminal_reason` that name no doing of the run's own.
const OUTSIDE_REASONS: [&str; 4] = ["api_error", "model_error", "five_hour_line_reached", "turn_setup_failed"];

/// The cause, if there was one. `stream` is what the file at `path` holds.
pub fn outage(path: &Path, stream: &Recording, timed_out: bool) -> Option<String> {
    let ending = stream.run.as_ref().and_then(|run| run.ending.as_ref());
    if ending.is_some_and(|ending| ending.is_success() && !timed_out || ending.hit_spending_limit()) {
        return None;
    }
    let trouble = last_trouble(&crate::files::read_text(path).unwrap_or_default());
    if trouble.as_deref().is_some_and(|error| OWN_ERRORS.contains(&error)) {
        return None;
    }
    // The result of a run that was interrupted tells only of that.
    let Some(ending) = ending.filter(|_| !timed_out) else {
        return trouble.or_else(|| (timed_out && stream.turns.is_empty()).then(|| "no reply came in time".into()));
    };
    let status = ending.api_error_status.as_ref().and_then(Value::as_u64);
    let reason = match ending.terminal_reason.as_deref() {
        _ if trouble.is_none() && status.is_some_and(|status| OWN_STATUSES.contains(&status)) => return None,
        Some(reason) if OUTSIDE_REASONS.contains(&reason) => reason,
        // Earlier releases give no reason, or take the message of the error for an ordinary end.
        None | Some("completed") if ending.subtype == "success" || status.is_some() => "api_error",
        None if ending.subtype == "error_during_execution" => trouble.as_deref()?,
        _ => return None,
    };
    let reason = trouble.as_deref().unwrap_or(reason);
    Some(status.map_or(reason.into(), |status| format!("{reason}, with HTTP status {status}")))
}

/// The last error or wait that no reply has followed.
fn last_trouble(text: &str) -> Option<String> {
    let trouble_in = |line: Value| match (line["type"].as_str()?, line["subtype"].as_str()) {
        ("assistant", _) => Some(line["error"].as_str().map(|error| crate::units::excerpt(error, 40))),
        ("system", Some("api_retry")) => Some(Some("it was still trying a request again".into())),
        ("rate_limit_event", _) if line["rate_limit_info"]["status"] == "rejected" => Some(Some("rate_limit".into())),
        _ => None,
    };
    text.lines().rev().filter_map(|line| serde_json::from_str(line).ok()).find_map(trouble_in)?
}
