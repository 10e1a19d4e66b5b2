//! Carries advice out in the user's files, and takes it back.

mod journal;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;

pub use journal::{Journal, MadeChange};

use crate::advise::{Advice, Proposal};
use crate::claude_code::client::settings_file::FileEdit;
use crate::claude_code::config::Machine;
use crate::error::{Result, error};
use crate::files;
use crate::json::{JsonText, KeyChange};
use crate::units::listed;
use journal::{JournalEntry, WrittenFile};

/// The JSON document of `--apply` and `--undo`.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    /// The advice that was carried out, or taken back.
    pub changes: Vec<EditedAdvice>,
    /// By file, the keys as they were before `--apply` and after it. Empty if no file was touched.
    pub files: IndexMap<String, Vec<KeyChange>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct EditedAdvice {
    pub id: String,
    pub name: String,
}

/// A piece of advice that is to be carried out.
pub struct ChosenAdvice<'a> {
    pub proposal: &'a Proposal,
    pub edits: &'a [FileEdit],
    pub way_back: Option<Proposal>,
    pub predicted_share: Option<f64>,
}

/// A file that is being changed.
struct OpenFile {
    /// None if there is no such file yet.
    original: Option<Vec<u8>>,
    json: JsonText,
}

/// The advice that `ids` name. `all` leaves out what may make the work worse.
pub fn choose<'a>(advice: &'a [Advice], ids: &[String]) -> Result<Vec<&'a Advice>> {
    let is_named = |one: &Advice, id: &String| one.id.eq_ignore_ascii_case(id.trim());
    let is_all = |id: &String| id.trim().eq_ignore_ascii_case("all");
    let ready = Vec::from_iter(advice.iter().filter(|one| !one.edits.is_empty()).map(|one| &*one.id));
    for id in ids.iter().filter(|id| !is_all(id)) {
        match advice.iter().find(|one| is_named(one, id)) {
            None if ready.is_empty() => {
                return Err(error!("--apply: `{id}` is not advised here")
                    .remedy("no advice can be applied; `ctxbudget audit` says why"));
            }
            None => {
                let otherwise = format!("what can be applied is {}", listed(&ready, usize::MAX));
                return Err(error!("--apply: `{id}` is not advised here").suggest(
                    id,
                    ready.iter().copied(),
                    &otherwise,
                ));
            }
            Some(one) if one.edits.is_empty() => {
                return Err(error!("--apply: no edit of your files carries out `{id}`")
                    .remedy(one.by_hand.as_deref().unwrap_or("make the change by hand")));
            }
            Some(_) => {}
        }
    }
    let is_chosen = |one: &&Advice| {
        !one.edits.is_empty() && ids.iter().any(|id| is_named(one, id) || is_all(id) && !one.needs_bench)
    };
    Ok(advice.iter().filter(is_chosen).collect())
}

pub fn apply(machine: &Machine, chosen: Vec<ChosenAdvice>) -> Result<Edited> {
    let (mut open, mut changes) = (IndexMap::<&PathBuf, OpenFile>::new(), Vec::new());
    for ChosenAdvice { proposal, edits, way_back, predicted_share } in chosen {
        let mut keys = Vec::new();
        for edit in edits {
            let file = match open.entry(&edit.path) {
                indexmap::map::Entry::Occupied(file) => file.into_mut(),
                indexmap::map::Entry::Vacant(place) => place.insert(OpenFile::read(&edit.path)?),
            };
            let made = file.json.merge(&edit.patch).map_err(|error| error.in_file(&edit.path))?;
            keys.extend(made.into_iter().map(|change| (edit.path.clone(), change)));
        }
        changes.extend((!keys.is_empty()).then(|| MadeChange {
            proposal: proposal.clone(),
            way_back,
            predicted_share,
            keys,
        }));
    }
    if changes.is_empty() {
        return Ok(Edited::default());
    }
    let (mut contents, mut written) = (Vec::new(), Vec::new());
    for (path, OpenFile { original, json }) in open {
        let bytes = encoded_like(original.as_deref().unwrap_or_default(), &json.text);
        let (is_new, checksum) = (original.is_none(), crc32fast::hash(&bytes));
        written.push(WrittenFile { path: path.clone(), is_new, checksum, splices: json.splices });
        contents.push((path.clone(), Some(bytes)));
    }
    let edited = Edited::of(&changes, machine);
    let mut journal = Journal::read(machine)?;
    let made_at = jiff::Timestamp::now().as_millisecond() as f64 / 1000.0;
    journal.entries.push(JournalEntry { made_at, changes, files: written });
    // The record goes first, so that no change can be left without one.
    contents.insert(0, (Journal::path(machine)?, journal.bytes()?));
    files::replace_files(&contents)?;
    Ok(edited)
}

/// Takes back the last `--apply`. One that the user has already taken back by hand is only forgotten.
pub fn undo(machine: &Machine) -> Result<Edited> {
    let mut journal = Journal::read(machine)?;
    let Some(last) = journal.entries.pop() else {
        return Err(
            error!("there is no change to undo").remedy("run this in the folder in which you ran `audit --apply`")
        );
    };
    let (mut edited, mut contents) = (Edited::of(&last.changes, machine), Vec::new());
    if last.changes.iter().any(MadeChange::is_in_force) {
        for file in &last.files {
            let changed = || {
                let error = error!("the file has changed since `--apply`, so nothing was undone");
                error.in_file(Path::new(&machine.reachable(&file.path))).remedy(edited.steps_back())
            };
            let OpenFile { original, json } = OpenFile::read(&file.path)?;
            let bytes = original.filter(|bytes| crc32fast::hash(bytes) == file.checksum).ok_or_else(changed)?;
            let text = JsonText::before(json.text, &file.splices).ok_or_else(changed)?;
            contents.push((file.path.clone(), (!file.is_new).then(|| encoded_like(&bytes, &text))));
        }
    } else {
        edited.files.clear();
    }
    contents.push((Journal::path(machine)?, journal.bytes()?));
    files::replace_files(&contents)?;
    Ok(edited)
}

impl Edited {
    fn of(changes: &[MadeChange], machine: &Machine) -> Self {
        let mut edited = Self::default();
        for MadeChange { proposal, keys, .. } in changes {
            edited.changes.push(EditedAdvice { id: proposal.id(), name: proposal.to_string() });
            for (path, change) in keys {
                edited.files.entry(machine.reachable(path)).or_default().push(change.clone());
            }
        }
        edited
    }

    fn steps_back(&self) -> String {
        let step = |change: &KeyChange| match (change.keys.join("."), &change.old, &change.new) {
            (key, Some(old), _) => format!("set {key} to {old}"),
            (key, None, Some(serde_json::Value::Array(items))) => {
                format!("take {} out of {key}", listed(items, usize::MAX))
            }
            (key, None, _) => format!("delete {key}"),
        };
        let in_file = |(file, changes): (&String, &Vec<KeyChange>)| {
            format!("in {file}, {}", listed(changes.iter().map(step), usize::MAX))
        };
        format!("undo it by hand: {}", Vec::from_iter(self.files.iter().map(in_file)).join("; "))
    }
}

impl OpenFile {
    fn read(path: &Path) -> Result<Self> {
        let original = match std::fs::read(path) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                return Err(error!("cannot read the file: {cause}").in_file(path).remedy("check its permissions"));
            }
            read => read.ok(),
        };
        let text = files::decode(original.as_deref().unwrap_or_default(), path)?;
        Ok(Self { original, json: JsonText::new(text) })
    }
}

/// A text in the encoding of these bytes, with their byte-order mark. `encoding_rs` reads UTF-16, but writes none.
fn encoded_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(original).unwrap_or((encoding_rs::UTF_8, 0));
    let body = match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.as_bytes().to_vec(),
    };
    [&original[..mark], &body].concat()
}
