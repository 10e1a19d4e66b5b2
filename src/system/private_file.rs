//! Temporary files that hold secrets, and so never outlive the command.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// Global, since a signal handler has to reach them.
static FILES: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());

/// Readable by its owner alone, and deleted when dropped.
pub struct PrivateFile(PathBuf);

fn files() -> MutexGuard<'static, Vec<TempPath>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a signal handler that is about to exit. No file can be made afterwards.
pub fn delete_all() {
    let mut files = files();
    files.clear();
    std::mem::forget(files);
}

impl PrivateFile {
    pub fn holding(content: &[u8]) -> io::Result<Self> {
        let mut files = files();
        let mut file = tempfile::Builder::new().prefix("ctxbudget-").suffix(".json").tempfile()?;
        file.write_all(content)?;
        let path = file.path().to_owned();
        files.push(file.into_temp_path());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateFile {
    fn drop(&mut self) {
        files().retain(|file| **file != self.0);
    }
}
