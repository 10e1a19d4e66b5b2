//! The scenario that the page starts from.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::stem;
use crate::scenario::{Overrides, Patch, Scenario, ScenarioDraft};

const FIRST_PRESETS: [&str; 2] = ["github", "playwright"];

pub struct PageSource {
    /// Holds the catalogs and their sizes for every later state.
    pub(super) scenario: Scenario,
    /// Where a downloaded scenario belongs. It is beside the original, and never has the original's name.
    pub(super) download_path: PathBuf,
}

impl PageSource {
    pub fn of_file(path: &Path, draft: ScenarioDraft) -> Result<Self> {
        // A browser would change other characters, and a shell might take a leading dash for a flag.
        let plain_stem = stem(path).replace(|c: char| !c.is_alphanumeric(), "-");
        let name = format!("{}-edited.json", plain_stem.trim_matches('-'));
        let download_path = path.with_file_name(name.trim_start_matches('-'));
        Ok(Self { scenario: Scenario::resolve(draft)?, download_path })
    }

    pub fn of_presets() -> Result<Self> {
        let overrides = Overrides {
            add: FIRST_PRESETS.map(String::from).into(),
            set: vec![Patch::setting(&["name"], "My servers")],
            ..Overrides::default()
        };
        let scenario = Scenario::resolve(ScenarioDraft::default().apply(&overrides)?)?;
        Ok(Self { scenario, download_path: "my-servers.json".into() })
    }

    pub(super) fn download_name(&self) -> String {
        self.download_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
