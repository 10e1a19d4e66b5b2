//! The one list of advice, each with its saving and the line to paste.

use crate::advise::{Advice, Proposal};
use crate::report::document::Document;

/// What fits a terminal of 80 columns, with the indent of code.
const LONGEST_LINE: usize = 76;

/// `settings_file` is for advice that names no file of its own.
pub fn add(document: &mut Document, advice: &[Advice], settings_file: &str) {
    for (rank, advice) in (1..).zip(advice) {
        let is_of_servers = matches!(advice.proposal, Proposal::Pins { .. });
        let file = advice.file.as_deref().unwrap_or(if is_of_servers { "your MCP config" } else { settings_file });
        let place = if advice.settings.is_some() {
            format!(" Merge into {file}:")
        } else if is_of_servers {
            format!(" It is in {file}.")
        } else {
            String::new()
        };
        document.text(format!("{rank}. {}. {}{place}", advice.name, advice.text));
        advice.settings.iter().for_each(|settings| document.code(packed(settings)));
    }
    if advice.len() > 1 {
        document.note("Each change was simulated alone, so the savings do not add up.");
    }
}

/// What to say where the list is empty.
pub const NOTHING: &str = "Change nothing: no setting that was tried saves 1% or more, beyond what sessions vary by.";

/// JSON on as few lines as fit, so that a long list of servers does not push the next advice off the screen.
fn packed(settings: &serde_json::Value) -> String {
    let mut lines = vec![String::new()];
    for item in settings.to_string().split_inclusive(',') {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.len() + item.len() <= LONGEST_LINE => line.push_str(item),
            _ => lines.push(format!("  {item}")),
        }
    }
    lines.join("\n")
}
