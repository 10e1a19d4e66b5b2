//! The scenario that the page starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::compare::Study;
use crate::error::Result;
use crate::files::stem;
use crate::scenario::{Overrides, Patch, Scenario, ScenarioDraft};
use crate::units::printable;

const FIRST_PRESETS: [&str; 2] = ["github", "playwright"];

/// Gives what `compare` runs for its arguments, on the scenario that they name.
pub type Interpreter = fn(&Scenario, &[String]) -> Result<Study>;

pub struct PageSource {
    /// Holds the catalogs and their sizes for every later state.
    scenario: Scenario,
    pub(super) original: Arc<Unedited>,
    /// None where the page starts from presets.
    pub(super) file: Option<PathBuf>,
    /// Where a downloaded scenario belongs. It is beside the original, and never has the original's name.
    pub(super) download_path: PathBuf,
    pub(super) interpret: Interpreter,
}

/// A scenario before any edit, as it would be downloaded. So nothing that is made from it holds a secret.
pub struct Unedited {
    pub text: String,
    pub draft: ScenarioDraft,
}

impl PageSource {
    pub fn of_file(path: &Path, draft: ScenarioDraft, interpret: Interpreter) -> Result<Self> {
        // A browser would change other characters, and a shell might take a leading dash for a flag.
        let plain_stem = stem(path).replace(|c: char| !c.is_alphanumeric(), "-");
        let name = format!("{}-edited.json", plain_stem.trim_matches('-'));
        Self::new(draft, Some(path.to_owned()), path.with_file_name(name.trim_start_matches('-')), interpret)
    }

    pub fn of_presets(interpret: Interpreter) -> Result<Self> {
        let overrides = Overrides {
            add: FIRST_PRESETS.map(String::from).into(),
            set: vec![Patch::setting(&["name"], "Two example servers")],
            ..Overrides::default()
        };
        Self::new(ScenarioDraft::default().apply(&overrides)?, None, "my-servers.json".into(), interpret)
    }

    fn new(
        draft: ScenarioDraft,
        file: Option<PathBuf>,
        download_path: PathBuf,
        interpret: Interpreter,
    ) -> Result<Self> {
        // A fault is found here, where it has its place in the user's own file.
        let own = Scenario::resolve(draft.clone())?;
        let text = with_typable_options(draft).text_for(&download_path);
        let scenario = own.parse_another(&download_path, &text)?;
        let original = Arc::new(Unedited { text, draft: scenario.draft.clone() });
        Ok(Self { scenario, original, file, download_path, interpret })
    }

    /// The scenario that `compare` reads from a download with this text.
    pub(super) fn read(&self, text: &str) -> Result<Scenario> {
        self.scenario.parse_another(&self.download_path, text)
    }

    pub(super) fn draft_of(&self, text: &str) -> Result<ScenarioDraft> {
        self.scenario.draft.parse_another(&self.download_path, text)
    }

    pub(super) fn title(&self) -> &str {
        &self.scenario.name
    }

    pub(super) fn download_name(&self) -> String {
        self.download_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The page's command chooses options by name, and `--option` takes a name with `=` for a setting.
fn with_typable_options(mut draft: ScenarioDraft) -> ScenarioDraft {
    let mut renamed = IndexMap::new();
    for option in draft.options() {
        let mut name = printable(&option.name).replace('=', ":").trim().to_owned();
        while renamed.contains_key(&name) {
            name.push('\'');
        }
        renamed.insert(name, option.patch);
    }
    draft.file.options = Some(renamed).filter(|options| !options.is_empty());
    draft
}
