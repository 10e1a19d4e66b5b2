//! What `audit --apply` and `--undo` changed. The diff is by key, since the lines around one may hold secrets.

use serde_json::Value;

use crate::advise::Advice;
use crate::apply::Edited;
use crate::claude_code::client::settings_file::LOCAL_FILE;
use crate::json::KeyChange;
use crate::report::document::{Document, Tone};
use crate::units::quantity;

/// `advice` is all that the audit gave.
pub fn applied(edited: &Edited, advice: &[Advice]) -> Document {
    let mut document = Document::new("Applied", &[]);
    let (made, left): (Vec<&Advice>, Vec<&Advice>) =
        advice.iter().partition(|advice| edited.changes.iter().any(|change| change.id == advice.id));
    if made.is_empty() {
        document.lead(Tone::Plain, "Nothing was changed, as there is no advice to apply.");
    } else {
        document.lead(Tone::Plain, format!("Made {} for this project.", quantity(made.len(), "change")));
        document.list(made.iter().map(|advice| format!("{}. {}", advice.name, advice.text)));
        add_diff(&mut document, edited, ['-', '+']);
        document.text(
            "Next: restart Claude Code, and work as usual. `ctxbudget audit` then checks the result on your new sessions, and \
             `ctxbudget audit --undo` takes the change back.",
        );
        if edited.files.keys().any(|file| file.ends_with(LOCAL_FILE)) {
            document.note(format!("{LOCAL_FILE} is yours alone, so keep it out of Git."));
        }
    }
    for advice in left.iter().filter(|advice| advice.needs_bench && !advice.edits.is_empty()) {
        document.note(format!(
            "Left out, as it may make the work worse: {}. `--apply {}` makes it.",
            advice.name, advice.id
        ));
    }
    document
}

pub fn undone(edited: &Edited) -> Document {
    let mut document = Document::new("Undone", &[]);
    let changes = quantity(edited.changes.len(), "change");
    document.lead(
        Tone::Plain,
        match edited.files.is_empty() {
            true => format!("The files no longer have the last {changes}, so only the record was removed."),
            false => format!("Took back {changes}. The files are as they were."),
        },
    );
    document.list(edited.changes.iter().map(|change| change.name.clone()));
    add_diff(&mut document, edited, ['+', '-']);
    if !edited.files.is_empty() {
        document.text("Next: restart Claude Code.");
    }
    document
}

/// `signs` are those of a key's value before `--apply`, and after it.
fn add_diff(document: &mut Document, edited: &Edited, signs: [char; 2]) {
    let lines_of = |change: &KeyChange| {
        let mut lines = Vec::new();
        for (sign, value) in signs.into_iter().zip([&change.old, &change.new]) {
            let items =
                value.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            lines.extend(items.map(|item: &Value| format!("{sign} {}: {item}", change.keys.join("."))));
        }
        lines.sort_by_key(|line| line.starts_with('+'));
        lines
    };
    for (file, changes) in &edited.files {
        document.text(format!("In {file}:"));
        document.code(Vec::from_iter(changes.iter().flat_map(lines_of)).join("\n"));
    }
}
