//! Reads many files as one history: each request counts once, and each subagent joins its session.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use rayon::prelude::*;

use super::names::{Id, Interner, fingerprint};
use super::reader::read;
use super::recording::{CallPlace, Recording, Recordings, Turn};
use super::scan::Scanner;
use crate::error::{Error, Result, error};
use crate::files;
use crate::progress::Progress;

/// Reads files, and every `.jsonl` file below folders. A request that several files hold counts once.
pub fn read_all(paths: &[PathBuf], progress: &dyn Progress) -> Result<Recordings> {
    let mut found = IndexSet::new();
    for path in paths {
        found.extend(files_at(path)?);
        found.extend(subagent_files(path)?);
    }
    let names = Interner::default();
    progress.expect(found.len() as u64);
    let read_one = |path: PathBuf| read_one(&path, &names).inspect(|_| progress.advance(1));
    let read: Vec<Result<Recording>> = Vec::from_iter(found).into_par_iter().with_max_len(4).map(read_one).collect();
    let mut files = read.into_iter().collect::<Result<Vec<Recording>>>()?;

    let named: HashSet<&PathBuf> = paths.iter().collect();
    if let Some(other) = files.iter().find(|file| file.parsed_lines == 0 && named.contains(&file.path)) {
        return Err(error!("no line of this file is an entry of a transcript").in_file(&other.path).remedy(
            "a transcript has one JSON object a line, in UTF-8; `jq -c '.[]'` converts one saved as an array",
        ));
    }
    drop_copies(&mut files);
    let all = join(files);
    if all.sessions.is_empty() {
        let cause =
            if all.stray_subagents.is_empty() { "no request was found" } else { "only subagents' requests were found" };
        let error = Error::new(cause).remedy("sessions are the .jsonl files directly in ~/.claude/projects/PROJECT");
        return Err(paths.iter().fold(error, |error, path| error.in_file(path)));
    }
    Ok(all)
}

/// Reads one file by itself, such as a saved run. It may have no request at all.
pub fn read_file(path: &Path) -> Result<Recording> {
    let mut session = read_one(path, &Interner::default())?;
    place_subagents(&mut session);
    Ok(session)
}

pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let entry = entry
            .map_err(|cause| error!("cannot list the folder: {cause}").in_file(path).remedy("check its permissions"))?;
        let is_jsonl = entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
        if is_jsonl && entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The client keeps the subagents of `SESSION.jsonl` in `SESSION/subagents`.
fn subagent_files(session: &Path) -> Result<Vec<PathBuf>> {
    let folder = session.with_extension("").join("subagents");
    if session.is_file() && folder.is_dir() { files_at(&folder) } else { Ok(Vec::new()) }
}

fn read_one(path: &Path, names: &Interner) -> Result<Recording> {
    let mut file = read(path, files::open(path)?, names)?;
    if file.turns.is_empty()
        && let [subagent] = &mut file.subagents[..]
    {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        subagent.is_summary = name.starts_with("agent-") && name.contains("compact-");
        subagent.links.parent_call = subagent.links.parent_call.or_else(|| call_noted_beside(path));
    }
    Ok(file)
}

/// Newer releases note the call that started a subagent in a small file beside its transcript.
fn call_noted_beside(subagent: &Path) -> Option<Id> {
    let note = files::read_text(&subagent.with_extension("meta.json")).ok()?;
    Scanner::new(note.as_bytes()).text_under(b"toolUseId").ok()?.map(fingerprint)
}

/// An original keeps its requests, and a fork or a resumed session loses those that it copied.
fn drop_copies(files: &mut [Recording]) {
    let mut originals_first: Vec<&mut Recording> = files.iter_mut().collect();
    let last_start = |file: &Recording| file.turns.last().and_then(|turn| turn.started).map(f64::to_bits);
    originals_first.sort_by_key(|file| (file.links.is_fork, last_start(file)));
    let mut seen = HashSet::default();
    for session in &mut originals_first {
        drop_seen(session, &mut seen);
    }
    for session in originals_first {
        session.subagents.iter_mut().for_each(|subagent| drop_seen(subagent, &mut seen));
        session.subagents.retain(|subagent| !subagent.turns.is_empty());
    }
}

fn drop_seen(recording: &mut Recording, seen: &mut HashSet<Id>) {
    let is_new: Vec<bool> = recording.turns.iter().map(|turn| seen.insert(turn.id)).collect();
    if !is_new.contains(&false) {
        return;
    }
    let mut kept: Vec<Turn> = Vec::new();
    let mut new_places = Vec::new();
    for (turn, is_new) in std::mem::take(&mut recording.turns).into_iter().zip(is_new) {
        new_places.push(is_new.then_some(kept.len()));
        if is_new {
            kept.push(turn);
        } else {
            recording.compactions = recording.compactions.saturating_sub(turn.before.compaction.is_some().into());
            recording.inherited = Some(turn);
        }
    }
    recording.turns = kept;
    let moved = |&(id, place): &(Id, CallPlace)| Some((id, CallPlace { turn: new_places[place.turn]?, ..place }));
    recording.links.delegations = recording.links.delegations.iter().filter_map(moved).collect();
}

/// Moves the subagents that have files of their own to their sessions.
fn join(files: Vec<Recording>) -> Recordings {
    let skipped_lines = files.iter().map(|file| file.skipped_lines).sum();
    let (mut sessions, others): (Vec<Recording>, Vec<Recording>) =
        files.into_iter().partition(|file| !file.turns.is_empty());

    let mut by_folder = HashMap::default();
    let mut by_id = HashMap::default();
    for (index, session) in sessions.iter().enumerate() {
        by_folder.insert(session.path.with_extension(""), index);
        by_id.extend(session.links.sessions.iter().map(|id| (*id, index)));
    }
    let mut stray_subagents = Vec::new();
    for file in others {
        let in_folder = file.path.ancestors().find_map(|folder| by_folder.get(folder));
        let with_id = file.links.sessions.iter().filter_map(|id| by_id.get(id)).min();
        match in_folder.or(with_id) {
            Some(&session) => sessions[session].subagents.extend(file.subagents),
            None => stray_subagents.extend(file.subagents),
        }
    }
    sessions.iter_mut().for_each(place_subagents);
    Recordings { sessions, stray_subagents, skipped_lines }
}

fn place_subagents(session: &mut Recording) {
    let calls: HashMap<Id, CallPlace> = std::mem::take(&mut session.links.delegations).into_iter().collect();
    for subagent in &mut session.subagents {
        let ids = [subagent.links.parent_call, subagent.links.agent];
        subagent.started_by = ids.iter().flatten().find_map(|id| calls.get(id)).copied();
    }
    session.subagents.sort_by_key(|subagent| subagent.started().map(f64::to_bits));
}
