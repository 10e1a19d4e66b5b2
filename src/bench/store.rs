//! The folder of a series. A run is `OPTION/TASK/N.jsonl`, as `claude` printed it, with its outcome in `N.json`.
//!
//! While it is under way it is `N.attempt-K`. One that is interrupted keeps that name: it is run again, and what
//! it spent still counts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::outage::outage;
use crate::answers::bench::{MeasuredRun, Prediction, Saved, SavedRun};
use crate::claude_code::transcript::{self, PriceList, Recording};
use crate::error::{Error, Result, error};
use crate::files::{self, Existing};
use crate::json::JsonFile;

/// Of the files in a folder of runs.
pub const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "series.json";
const LOCK: &str = ".series-lock";
const ATTEMPT: &str = "attempt-";
const LONGEST_FOLDER_NAME: usize = 60;

pub struct Store {
    folder: PathBuf,
}

/// What the folder's runs were runs of. Options are in their order, the reference first.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    pub schema_version: u32,
    pub options: IndexMap<String, OptionRecord>,
    /// The checksum of each task.
    pub tasks: IndexMap<String, u32>,
}

#[derive(Serialize, Deserialize)]
pub struct OptionRecord {
    pub checksum: u32,
    pub predicted: Option<Prediction>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunOutcome {
    /// None if the run was not judged.
    pub success: Option<bool>,
    #[serde(default)]
    pub timed_out: bool,
}

/// Where one run is kept.
pub struct RunFiles {
    folder: PathBuf,
    pub round: u32,
}

impl Store {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every run below the folder, whether `bench` or another harness saved it.
    pub fn read(&self) -> Result<Saved> {
        let manifest = self.manifest()?;
        let prices = PriceList::default();
        let mut runs = Vec::new();
        let mut attempts = Vec::new();
        for option in folders_in(&self.folder)? {
            for task in folders_in(&option)? {
                let key = (name_of(&option, manifest.options.keys()), name_of(&task, manifest.tasks.keys()));
                for file in entries_of(&task)? {
                    let ending = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
                    if ending == "jsonl" {
                        runs.push((key.clone(), file));
                    } else if ending.starts_with(ATTEMPT) {
                        attempts.push(file);
                    }
                }
            }
        }
        let paths: Vec<&Path> = runs.iter().map(|(_, file)| file.as_path()).collect();
        // A series never resumes a session, but another harness may have.
        let streams = if manifest.options.is_empty() {
            transcript::read_runs(&paths)?
        } else {
            paths.par_iter().map(|path| transcript::read_file(path)).collect::<Result<_>>()?
        };
        let read_run = |(((option, task), file), stream): (((String, String), PathBuf), Recording)| {
            let outcome = read_outcome(&file.with_extension("json"))?;
            let measured = measure_stream(&file, &stream, outcome.timed_out, &prices);
            let round = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Ok(SavedRun { option, task, round, measured, judged: outcome.success, timed_out: outcome.timed_out })
        };
        let mut abandoned: Vec<MeasuredRun> =
            attempts.iter().map(|file| measure(file, false)).collect::<Result<_>>()?;
        let mut runs: Vec<SavedRun> = runs.into_par_iter().zip(streams).map(read_run).collect::<Result<_>>()?;
        abandoned.extend(runs.extract_if(.., |run| run.measured.outage.is_some()).map(|run| run.measured));
        abandoned.retain(|attempt| attempt.spent_usd > 0.0 || attempt.outage.is_some());
        Ok(Saved {
            runs,
            abandoned,
            predictions: manifest.options.into_iter().map(|(name, record)| (name, record.predicted)).collect(),
        })
    }

    pub(super) fn manifest(&self) -> Result<Manifest> {
        let path = self.folder.join(MANIFEST);
        if !path.exists() {
            return Ok(Manifest::default());
        }
        JsonFile::read(&path)?.parse().map_err(|error| error.remedy("move this file away, or choose another folder"))
    }

    pub(super) fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        write_json(&self.folder.join(MANIFEST), manifest)
    }

    /// Two series in one folder would each spend up to the limit. The lock lasts while the file is open.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.folder.join(LOCK);
        let file = fs::create_dir_all(&self.folder).and_then(|()| File::create(&path));
        let file = file.map_err(|cause| unwritable(&path, &cause))?;
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(error!("another series is running in this folder")
                .in_file(&self.folder)
                .remedy("wait for it to end, or choose another folder")),
            // A file system without locks is no reason to refuse.
            Ok(()) | Err(fs::TryLockError::Error(_)) => Ok(file),
        }
    }

    pub(super) fn place(&self, option: &str, task: &str, round: u32) -> RunFiles {
        RunFiles { folder: self.folder.join(folder_name(option)).join(folder_name(task)), round }
    }
}

impl RunFiles {
    /// A saved run that an outage ended is none.
    pub fn has_a_result(&self) -> bool {
        let path = self.file("jsonl");
        let timed_out = read_outcome(&self.file("json")).is_ok_and(|outcome| outcome.timed_out);
        path.exists() && !measure(&path, timed_out).is_ok_and(|run| run.outage.is_some())
    }

    /// Makes room for another try. What is there stays as an attempt, so that its cost still counts.
    pub fn set_aside(&self) -> Result<()> {
        let (path, attempt) = (self.file("jsonl"), self.next_attempt());
        if path.exists() { fs::rename(&path, &attempt).map_err(|cause| unwritable(&attempt, &cause)) } else { Ok(()) }
    }

    fn next_attempt(&self) -> PathBuf {
        let mut paths = (1..=u32::MAX).map(|number| self.file(&format!("{ATTEMPT}{number}")));
        paths.find(|path| !path.exists()).expect("no folder holds four billion attempts")
    }

    /// Where the programs of this run write their errors.
    pub fn log(&self) -> PathBuf {
        self.file("log")
    }

    pub fn open_log(&self) -> Result<File> {
        let path = self.log();
        let file =
            fs::create_dir_all(&self.folder).and_then(|()| File::options().create(true).append(true).open(&path));
        file.map_err(|cause| unwritable(&path, &cause))
    }

    pub fn new_attempt(&self) -> Result<(PathBuf, File)> {
        let path = self.next_attempt();
        let file = fs::create_dir_all(&self.folder).and_then(|()| File::create_new(&path));
        let file = file.map_err(|cause| unwritable(&path, &cause))?;
        Ok((path, file))
    }

    /// The outcome is written first, so that no saved run lacks one.
    pub fn keep(&self, attempt: &Path, outcome: &RunOutcome) -> Result<()> {
        write_json(&self.file("json"), outcome)?;
        let path = self.file("jsonl");
        fs::rename(attempt, &path).map_err(|cause| unwritable(&path, &cause))
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.round))
    }
}

pub fn measure(file: &Path, timed_out: bool) -> Result<MeasuredRun> {
    Ok(measure_stream(file, &transcript::read_file(file)?, timed_out, &PriceList::default()))
}

fn measure_stream(file: &Path, stream: &Recording, timed_out: bool, prices: &PriceList) -> MeasuredRun {
    MeasuredRun { outage: outage(file, stream, timed_out), ..MeasuredRun::of(stream, prices) }
}

/// Refuses names that would share a folder, where letter case is ignored too.
pub fn refuse_clashes<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut by_folder = foldhash::HashMap::default();
    for name in names {
        if let Some(other) = by_folder.insert(folder_name(name).to_lowercase(), name).filter(|other| *other != name) {
            return Err(error!("`{other}` and `{name}` would be saved in the same folder").remedy("rename one of them"));
        }
    }
    Ok(())
}

pub fn unwritable(path: &Path, cause: &std::io::Error) -> Error {
    error!("cannot write the file: {cause}").in_file(path).remedy("check the folder's permissions and free space")
}

/// A name that every file system takes, and that cannot lead out of its folder.
fn folder_name(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | ' ');
    let plain: String = name.chars().take(LONGEST_FOLDER_NAME).map(|c| if is_plain(c) { c } else { '_' }).collect();
    match plain.trim() {
        "" => "_".to_owned(),
        plain => plain.to_owned(),
    }
}

fn name_of<'a>(folder: &Path, mut known: impl Iterator<Item = &'a String>) -> String {
    let own = folder.file_name().unwrap_or_default().to_string_lossy();
    known.find(|name| folder_name(name) == own).cloned().unwrap_or_else(|| own.into_owned())
}

fn entries_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let unlistable =
        |cause| error!("cannot list the folder: {cause}").in_file(folder).remedy("check its path and permissions");
    let listing = fs::read_dir(folder).map_err(unlistable)?;
    let mut paths: Vec<PathBuf> = listing.map(|entry| Ok(entry.map_err(unlistable)?.path())).collect::<Result<_>>()?;
    // Archives made on macOS hold a hidden twin of each file.
    paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn folders_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    Ok(entries_of(folder)?.into_iter().filter(|path| path.is_dir()).collect())
}

fn read_outcome(path: &Path) -> Result<RunOutcome> {
    if !path.exists() {
        return Ok(RunOutcome::default());
    }
    JsonFile::read(path)?.parse().map_err(|error| error.remedy(r#"write {"success": true} or {"success": false}"#))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).expect("every key is a string") + "\n";
    files::write_file(path, text.as_bytes(), Existing::Replace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_lead_out_of_the_folder() {
        assert_eq!(["search off", "../up", "auto:5", " "].map(folder_name), ["search off", "___up", "auto_5", "_"]);
        assert!(refuse_clashes(&["a/b".to_owned(), "A:b".to_owned()]).is_err());
    }
}
