//! The file in which the page's work outlasts the command. Only its owner can read it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::origin::PageSource;
use super::review::SavedReview;
use crate::error::{Error, Result, error};
use crate::files::{hold_writes, stem};

const FORMAT_VERSION: u32 = 1;
const NAME_CHARS: usize = 40;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedWork {
    /// Of the scenario file when `current` was saved, in its downloaded form. So a new comment is no change.
    pub file_checksum: u32,
    pub current: Option<SavedReview>,
    /// Work that could not simply be restored, and waits for the user's word. The latest is last.
    pub set_aside: Vec<SavedReview>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkFile<T> {
    schema_version: u32,
    work: T,
}

pub struct WorkStore {
    path: PathBuf,
    /// Keeps a second `serve` from writing over this one's work. The system frees it however the process ends.
    _lock: File,
}

impl WorkStore {
    /// Fails rather than put at risk a file that it cannot read, or that another command is using.
    pub fn open(folder: &Path, origin: &PageSource) -> Result<(Self, SavedWork)> {
        let path = folder.join(file_name(origin));
        let lock = private_folder(folder).and_then(|()| File::create(path.with_extension("lock")));
        let lock = lock.map_err(|cause| unusable(folder, &cause))?;
        lock.try_lock().map_err(|failure| match failure {
            TryLockError::WouldBlock => error!("another `ctxbudget serve` has this scenario open, and keeps its own"),
            TryLockError::Error(cause) => unusable(folder, &cause),
        })?;
        let work = read(&path)?;
        Ok((Self { path, _lock: lock }, work))
    }

    /// Replaces the file in one step, or removes it where there is nothing to keep.
    pub fn save(&self, work: &SavedWork) -> Result<()> {
        let _writing = hold_writes();
        let attempt = || {
            if work.current.is_none() && work.set_aside.is_empty() {
                return if self.path.exists() { fs::remove_file(&self.path) } else { Ok(()) };
            }
            // A temporary file is private to its owner, and stays so under its new name.
            let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            file.write_all(&serde_json::to_vec_pretty(&WorkFile { schema_version: FORMAT_VERSION, work })?)?;
            file.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        attempt().map_err(|cause| unusable(&self.path, &cause))
    }
}

/// One for each scenario file, by whatever path it is named, and one for the page that starts from presets.
fn file_name(origin: &PageSource) -> String {
    let Some(file) = &origin.file else { return "presets.json".into() };
    let real = file.canonicalize().or_else(|_| std::path::absolute(file)).unwrap_or_else(|_| file.clone());
    let name = String::from_iter(stem(&real).chars().take(NAME_CHARS));
    format!("{name}-{:08x}.json", crc32fast::hash(real.as_os_str().as_encoded_bytes()))
}

fn read(path: &Path) -> Result<SavedWork> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(SavedWork::default()),
        Err(cause) => return Err(unusable(path, &cause)),
    };
    let damaged = |_| error!("{} is damaged", path.display()).remedy("delete it, and start the command again");
    let file: WorkFile<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
    if file.schema_version > FORMAT_VERSION {
        return Err(error!("a later release wrote {}", path.display()).remedy("upgrade ctxbudget"));
    }
    serde_json::from_value(file.work).map_err(damaged)
}

fn private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn unusable(path: &Path, cause: &io::Error) -> Error {
    error!("cannot use {}: {cause}", path.display())
}
