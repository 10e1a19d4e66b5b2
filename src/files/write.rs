use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::error::{Error, Result, error};

/// Lists the checksum of each file written to a folder. A file that still matches is a result, which
/// may be replaced; any other is the user's.
const RECEIPT: &str = ".ctxbudget";

static WRITING: Mutex<()> = Mutex::new(());

/// What to do about a file of the user's that is in the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
}

/// Waits for any write to finish and blocks new ones, so that a signal handler can exit cleanly.
pub fn hold_writes() -> MutexGuard<'static, ()> {
    WRITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn write_file(path: &Path, bytes: &[u8], existing: Existing) -> Result<()> {
    let _writing = hold_writes();
    if existing == Existing::Refuse && path.exists() && !holds(path, bytes) {
        return Err(in_the_way(path));
    }
    publish(stage(path, bytes)?, path)
}

/// Whether a file of this name is in `folder`, and is not as an earlier run left it.
pub fn is_users_own(folder: &Path, name: &str) -> bool {
    is_foreign(&folder.join(name), read_receipt(folder).get(name))
}

/// Writes all the files or none. Names are relative to `folder`, with `/` between parts.
pub fn write_folder(folder: &Path, files: &[(String, Vec<u8>)], existing: Existing) -> Result<()> {
    let _writing = hold_writes();
    let receipt_path = folder.join(RECEIPT);
    let mut receipt = read_receipt(folder);
    let mut staged = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        if path.is_dir() || existing == Existing::Refuse && is_foreign(&path, receipt.get(name)) && !holds(&path, bytes)
        {
            return Err(in_the_way(&path));
        }
        receipt.insert(name.clone(), crc32fast::hash(bytes));
        staged.push((stage(&path, bytes)?, path));
    }
    let receipt = format!("{:#}\n", serde_json::json!(receipt));
    staged.push((stage(&receipt_path, receipt.as_bytes())?, receipt_path));
    staged.into_iter().try_for_each(|(temporary, path)| publish(temporary, &path))
}

/// Removes the files with these endings that an earlier run wrote to `folder`, and that are not among `files`. One that
/// has been changed since is the user's, and stays. Returns the names of those that are gone.
pub fn remove_stale(folder: &Path, files: &[(String, Vec<u8>)], endings: &[&str]) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    let _writing = hold_writes();
    let receipt = read_receipt(folder);
    // The folder's own list is walked, since a receipt could name any path.
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let is_stale = path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
            && files.iter().all(|(written, _)| *written != name);
        if is_stale && path.is_file() && !is_foreign(&path, receipt.get(&name)) {
            fs::remove_file(&path).map_err(|cause| unwritable(&path, &cause))?;
            removed.push(name);
        }
    }
    removed.sort();
    Ok(removed)
}

/// Changes files that are the user's own: all of them or none. Each keeps its permissions, and a link stays a link.
/// None removes a file.
pub fn replace_files(files: &[(PathBuf, Option<Vec<u8>>)]) -> Result<()> {
    let _writing = hold_writes();
    let mut staged = Vec::new();
    for (path, bytes) in files {
        let (real, permissions) = (path.canonicalize(), path.metadata().ok().map(|about| about.permissions()));
        if permissions.as_ref().is_some_and(fs::Permissions::readonly) || path.is_symlink() && real.is_err() {
            return Err(error!("the file is read-only, or a link to nothing")
                .in_file(path)
                .remedy("make it writable, or make the change by hand"));
        }
        let real = real.unwrap_or_else(|_| path.clone());
        staged.push((bytes.as_ref().map(|bytes| stage_with(&real, bytes, permissions)).transpose()?, real));
    }
    staged.into_iter().try_for_each(|(temporary, path)| match temporary {
        Some(temporary) => publish(temporary, &path),
        None => fs::remove_file(&path).map_err(|cause| unwritable(&path, &cause)),
    })
}

fn read_receipt(folder: &Path) -> BTreeMap<String, u32> {
    fs::read(folder.join(RECEIPT)).ok().and_then(|receipt| serde_json::from_slice(&receipt).ok()).unwrap_or_default()
}

fn is_foreign(path: &Path, checksum: Option<&u32>) -> bool {
    path.exists() && checksum.is_none_or(|checksum| !fs::read(path).is_ok_and(|old| crc32fast::hash(&old) == *checksum))
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    path.metadata().is_ok_and(|about| about.len() == bytes.len() as u64) && fs::read(path).is_ok_and(|old| old == bytes)
}

fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath> {
    stage_with(path, bytes, None)
}

fn stage_with(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> Result<TempPath> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || {
        fs::create_dir_all(folder)?;
        // Opened as any new file is, since a temporary one would stay private to its owner.
        let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
        permissions.map_or(Ok(()), |own| file.as_file().set_permissions(own))?;
        file.as_file_mut().write_all(bytes)?;
        Ok(file.into_temp_path())
    };
    attempt().map_err(|cause| unwritable(path, &cause))
}

fn publish(staged: TempPath, path: &Path) -> Result<()> {
    staged.persist(path).map_err(|failure| unwritable(path, &failure.error))
}

fn in_the_way(path: &Path) -> Error {
    error!("this already exists, and is not an unchanged result of an earlier run")
        .in_file(path)
        .remedy("choose another path, or pass --force to replace it")
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    error!("cannot write the file: {cause}").in_file(path).remedy("check the folder's permissions and free space")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both(text: &str) -> Vec<(String, Vec<u8>)> {
        vec![("a.csv".into(), text.into()), ("sub/b.csv".into(), text.into())]
    }

    #[test]
    fn results_are_replaced_but_an_edited_file_stops_the_whole_write() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        write_folder(folder.path(), &both("1"), Existing::Refuse).unwrap();
        write_folder(folder.path(), &both("2"), Existing::Refuse).unwrap();
        fs::write(folder.path().join("sub/b.csv"), "mine").unwrap();

        assert!(write_folder(folder.path(), &both("3"), Existing::Refuse).is_err());
        assert_eq!([read("a.csv"), read("sub/b.csv")], ["2", "mine"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3, "no temporary file is left");

        write_folder(folder.path(), &both("3"), Existing::Replace).unwrap();
        assert_eq!(read("sub/b.csv"), "3");
    }
}
