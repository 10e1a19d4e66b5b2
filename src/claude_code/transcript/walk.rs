//! Finds the files of a history. Links are followed, and a file that several paths lead to is found once.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Result, error};

/// The folders in which the client keeps other things than sessions, such as a tool's result that quotes telemetry.
const NOT_OF_SESSIONS: [&str; 2] = ["tool-results", "memory"];

/// The files themselves with their subagents', and every file below the folders that could hold sessions. A collector's
/// files can have any name.
pub fn all_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        found.extend(files_below(path, |entry| is_transcript(entry.path()) || could_be_telemetry(entry))?);
        found.extend(subagent_files(path)?);
    }
    let linked: Vec<PathBuf> = found.par_iter().filter_map(|path| link_target(path)).collect();
    for session in linked {
        found.extend(subagent_files(&session)?);
    }
    let targets: Vec<PathBuf> = found.par_iter().map(|path| target_of(path)).collect();
    let mut seen = HashSet::default();
    Ok(found.into_iter().zip(&targets).filter(|(_, target)| seen.insert(*target)).map(|(path, _)| path).collect())
}

/// The file itself, or the transcripts below a folder.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    files_below(path, |entry| is_transcript(entry.path()))
}

fn files_below(path: &Path, is_wanted: impl Fn(&DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    // Folders that link to each other would otherwise be walked once for each way to them.
    let mut walked = HashSet::default();
    let is_new = |entry: &DirEntry| !entry.file_type().is_dir() || walked.insert(target_of(entry.path()));
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_new) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(&entry) => files.push(entry.into_path()),
            Err(cause) if !leads_to_nothing_new(&cause) => {
                return Err(error!("cannot list the folder: {cause}").in_file(path).remedy("check its permissions"));
            }
            _ => {}
        }
    }
    Ok(files)
}

/// The client keeps the subagents of `SESSION.jsonl` in `SESSION/subagents`.
fn subagent_files(session: &Path) -> Result<Vec<PathBuf>> {
    let folder = session.with_extension("").join("subagents");
    if session.is_file() && folder.is_dir() { files_at(&folder) } else { Ok(Vec::new()) }
}

pub fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"))
}

fn could_be_telemetry(entry: &DirEntry) -> bool {
    let mut folders = entry.path().ancestors().take(entry.depth()).skip(1).filter_map(Path::file_name);
    let is_the_clients = folders.any(|folder| NOT_OF_SESSIONS.iter().any(|name| folder == *name));
    !is_the_clients && !entry.file_name().to_string_lossy().ends_with(".meta.json")
}

/// A link back to a folder above it, or one whose target is gone.
fn leads_to_nothing_new(cause: &walkdir::Error) -> bool {
    cause.loop_ancestor().is_some() || cause.path().is_some_and(|path| path.is_symlink() && !path.exists())
}

/// Where a file really is, if it is a link. A session's subagents are beside that.
pub fn link_target(file: &Path) -> Option<PathBuf> {
    file.is_symlink().then(|| target_of(file))
}

/// A pipe has no path but the one that it was given.
fn target_of(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
