//! Where Claude Code keeps its files.

use std::path::{Path, PathBuf};

use crate::error::{Result, error};
use crate::mcp::entry::Variables;

/// A longer name of a project's folder is cut here, and gets a hash.
const LONGEST_FOLDER_NAME: usize = 200;

/// Where Claude Code would run.
#[derive(Clone)]
pub struct Machine {
    /// The folder in which a session would start.
    pub working_folder: PathBuf,
    /// The nearest folder that looks like a project's own. Servers run in it.
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    pub managed_folder: PathBuf,
    pub variables: Variables,
}

impl Machine {
    pub fn current() -> Result<Self> {
        let working_folder =
            std::env::current_dir().map_err(|cause| error!("cannot find the working folder: {cause}"))?;
        let managed_folder = match std::env::consts::OS {
            "macos" => "/Library/Application Support/ClaudeCode",
            "windows" => r"C:\Program Files\ClaudeCode",
            _ => "/etc/claude-code",
        };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let mut machine = Self {
            project: working_folder.clone(),
            working_folder,
            home: std::env::home_dir(),
            managed_folder: managed_folder.into(),
            variables,
        };
        if let Some(project) = machine.nearest_with(&[".mcp.json", ".git"]).or(machine.nearest_with(&[".claude"])) {
            machine.project = project.to_owned();
        }
        Ok(machine)
    }

    /// `~/.claude`, unless `CLAUDE_CONFIG_DIR` moves it.
    pub fn user_folder(&self) -> Option<PathBuf> {
        self.moved_folder().or_else(|| Some(self.home.as_ref()?.join(".claude")))
    }

    /// Where this project's transcripts are, if it has any.
    pub fn history_folder(&self) -> Option<PathBuf> {
        [&self.working_folder, &self.project].into_iter().find_map(|folder| self.records_of(folder))
    }

    /// The transcripts of the folders below this one, and of the repository's worktrees, in which its settings hold too.
    /// A folder's name does not tell `app/two` from `app-two`, so both are taken.
    pub fn related_history_folders(&self) -> Vec<PathBuf> {
        let Some(projects) = self.user_folder().map(|folder| folder.join("projects")) else { return Vec::new() };
        let own = self.history_folder();
        let root = if self.records_of(&self.working_folder).is_some() {
            self.working_folder.clone()
        } else {
            self.main_checkout()
        };
        let pointers = std::fs::read_dir(root.join(".git/worktrees")).into_iter().flatten().flatten();
        let worktrees = pointers.filter_map(|entry| {
            let marker = entry.path().join(crate::files::read_text(&entry.path().join("gitdir")).ok()?.trim());
            marker.parent()?.canonicalize().ok()
        });
        let starts = Vec::from_iter(worktrees.chain([root.clone()]).map(|folder| encoded(&folder) + "-"));
        let is_related = |name: String| starts.iter().any(|start| name.starts_with(start));
        let all = std::fs::read_dir(projects).into_iter().flatten().flatten();
        let related = all.filter(|entry| is_related(format!("{}-", entry.file_name().to_string_lossy())));
        related.map(|entry| entry.path()).filter(|folder| Some(folder) != own.as_ref()).collect()
    }

    pub fn project_name(&self) -> String {
        self.project.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A path as its owner would say it.
    pub fn shown(&self, path: &Path) -> String {
        let in_project = path.strip_prefix(&self.project).ok().map(Path::to_owned);
        let in_home = || Some(Path::new("~").join(path.strip_prefix(self.home.as_ref()?).ok()?));
        in_project.or_else(in_home).unwrap_or_else(|| path.to_owned()).display().to_string()
    }

    /// A path that leads to the file from the working folder, or from `~` if it is outside the repository.
    pub fn reachable(&self, path: &Path) -> String {
        let path = self.working_folder.join(path);
        let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        let in_home = in_home.filter(|_| !path.starts_with(self.repository().unwrap_or(&self.project)));
        let relative = || pathdiff::diff_paths(&path, &self.working_folder).unwrap_or_else(|| path.clone());
        in_home.map_or_else(relative, |rest| Path::new("~").join(rest)).display().to_string()
    }

    /// The root of the repository, or of the worktree, that holds the working folder.
    pub(super) fn repository(&self) -> Option<&Path> {
        self.nearest_with(&[".git"])
    }

    /// The folder that all of a repository's worktrees and subfolders share their local files through.
    pub(super) fn main_checkout(&self) -> PathBuf {
        match self.repository() {
            Some(repository) => checkout_behind(repository).unwrap_or_else(|| repository.to_owned()),
            None => self.working_folder.clone(),
        }
    }

    /// The working folder, and each above it up to the repository's root.
    pub(super) fn folders_to_root(&self) -> impl Iterator<Item = &Path> {
        let root = self.repository().unwrap_or(&self.project);
        self.working_folder.ancestors().take_while(move |folder| folder.starts_with(root))
    }

    /// Claude Code's folder for the sessions and the automatic memory of `folder`, if it has one.
    pub(super) fn records_of(&self, folder: &Path) -> Option<PathBuf> {
        let projects = self.user_folder()?.join("projects");
        let chosen = self.variables.get("CLAUDE_CODE_PROJECT_DIR_NAME").filter(|name| !name.is_empty());
        let name = encoded(folder);
        let mut exact = chosen.into_iter().chain([&name]).map(|name| projects.join(name));
        exact.find(|folder| folder.is_dir()).or_else(|| {
            // The hash is not documented, so the folder is known only if no other starts alike.
            let start = format!("{}-", name.get(..LONGEST_FOLDER_NAME)?);
            let entries = std::fs::read_dir(&projects).ok()?.flatten();
            let mut alike = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&start));
            alike.next().filter(|_| alike.next().is_none()).map(|entry| entry.path())
        })
    }

    pub(super) fn state_file(&self) -> Option<PathBuf> {
        Some(self.moved_folder().or(self.home.clone())?.join(".claude.json"))
    }

    pub fn managed_servers(&self) -> PathBuf {
        self.managed_folder.join("managed-mcp.json")
    }

    /// `written` may start with `~/`, or be relative to `base`.
    pub(super) fn resolve(&self, written: &str, base: &Path) -> PathBuf {
        match (written.strip_prefix("~/"), &self.home) {
            (Some(in_home), Some(home)) => home.join(in_home),
            _ => base.join(written),
        }
    }

    fn moved_folder(&self) -> Option<PathBuf> {
        let written = self.variables.get("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty())?;
        Some(self.resolve(written, &self.working_folder))
    }

    /// The home folder is nobody's project, even where it is a repository of dotfiles.
    fn nearest_with(&self, marks: &[&str]) -> Option<&Path> {
        let mut below_home = self.working_folder.ancestors().take_while(|folder| Some(*folder) != self.home.as_deref());
        below_home.find(|folder| marks.iter().any(|mark| folder.join(mark).exists()))
    }
}

/// A worktree's `.git` is a file that holds `gitdir: CHECKOUT/.git/worktrees/NAME`.
fn checkout_behind(worktree: &Path) -> Option<PathBuf> {
    let pointer = crate::files::read_text(&worktree.join(".git")).ok()?;
    let own_folder = worktree.join(pointer.strip_prefix("gitdir:")?.trim());
    let worktrees = own_folder.parent().filter(|folder| folder.ends_with(".git/worktrees"))?;
    let checkout = worktrees.parent()?.parent()?;
    let goes_up = checkout.components().any(|part| part == std::path::Component::ParentDir);
    if goes_up { checkout.canonicalize().ok() } else { Some(checkout.to_owned()) }
}

/// Each UTF-16 unit but an ASCII letter or digit becomes `-`.
fn encoded(folder: &Path) -> String {
    let kept = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    folder.to_string_lossy().encode_utf16().map(kept).collect()
}
