//! Turns lines of settings into edits of the user's real files, so that they hold in this project and nowhere else.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::ClientConfig;
use super::settings::{Owner, SettingsLayer};
use crate::claude_code::client::settings_file::{FileEdit, LOCAL_FILE, merge_into};
use crate::json::{leaves, nested, value_at};
use crate::mcp::entry::{ServerEntry, scalar};
use crate::mcp::secrets::Secrets;

/// Why a change cannot be made for the user.
#[derive(Debug, Clone, PartialEq, derive_more::Display)]
pub enum Obstacle {
    #[display("Your organisation decides {key}, in {place}, so ask whoever manages that.")]
    Managed { key: String, place: String },
    #[display("{server} is defined in {place}, which is not this project's alone, so edit it there by hand.")]
    EntryElsewhere { server: String, place: String },
    #[display("No config has an entry for {server}.")]
    NoEntry { server: String },
    #[display("{place} is not this project's alone, so edit it by hand.")]
    FileElsewhere { place: String },
    #[display("A deny rule in {place} may quote a secret, which a patch would repeat, so add the rules by hand.")]
    SecretInRules { place: String },
}

/// The patch of each file.
#[derive(Default)]
struct Patches(IndexMap<PathBuf, Value>);

impl Patches {
    fn add(&mut self, file: &Path, keys: &[String], value: Value) {
        merge_into(self.0.entry(file.to_owned()).or_default(), nested(keys, value));
    }
}

impl ClientConfig {
    /// `wanted` is a merge patch on the settings as a whole, whose lists only add. `pins` has each server whose
    /// `alwaysLoad` is to be set or deleted.
    pub fn edits(
        &self,
        wanted: &Value,
        pins: &[(&String, bool)],
        entries: &[ServerEntry],
    ) -> Result<Vec<FileEdit>, Obstacle> {
        self.refuse_overruled(wanted)?;
        let mut patches = Patches::default();
        for (keys, value) in leaves(wanted) {
            match value {
                Value::Array(rules) => self.add_rules(&keys, rules, &mut patches)?,
                Value::Null => self.unset(&keys, &mut patches),
                value => patches.add(&self.file_for(&keys), &keys, value.clone()),
            }
        }
        for &(server, is_pinned) in pins {
            let entry = entries.iter().find(|entry| entry.name == *server && entry.agent.is_none());
            let entry = entry.ok_or_else(|| Obstacle::NoEntry { server: server.clone() })?;
            let elsewhere = || Obstacle::EntryElsewhere { server: server.clone(), place: entry.source.clone() };
            let (file, keys) = entry.in_project.as_ref().ok_or_else(elsewhere)?;
            let keys = [&keys[..], &["alwaysLoad".into()]].concat();
            patches.add(file, &keys, if is_pinned { true.into() } else { Value::Null });
        }
        let edit = |(path, patch): (PathBuf, Value)| match self.reaches_further(&path) {
            true => Err(Obstacle::FileElsewhere { place: self.machine.reachable(&path) }),
            false => Ok(FileEdit {
                file: self.machine.reachable(&path),
                path: self.machine.working_folder.join(path),
                patch,
            }),
        };
        patches.0.into_iter().map(edit).collect()
    }

    /// Managed settings outrank every file that the user has.
    pub fn refuse_overruled(&self, wanted: &Value) -> Result<(), Obstacle> {
        const RULES_LOCK: &str = "allowManagedPermissionRulesOnly";
        for (keys, value) in leaves(wanted) {
            let deciding = if value.is_array() { vec![RULES_LOCK.into()] } else { keys.clone() };
            let Some((layer, own)) = self.holders(&deciding).next().filter(|(layer, _)| layer.is_managed()) else {
                continue;
            };
            let agrees = match value {
                Value::Array(rules) => rules.is_empty() || *own != true,
                value => scalar(own).unwrap_or_default() == scalar(value).unwrap_or_default(),
            };
            if !agrees {
                return Err(Obstacle::Managed { key: keys.join("."), place: layer.place.clone() });
            }
        }
        Ok(())
    }

    /// The files that have a value at these keys, the one that wins first.
    fn holders<'s>(&'s self, keys: &'s [String]) -> impl Iterator<Item = (&'s SettingsLayer, &'s Value)> {
        let found = self.settings.layers().filter_map(|layer| Some((layer, value_at(&layer.document, keys)?)));
        found.filter(|(_, value)| !value.is_null())
    }

    /// A key changes where the project already has it. A new one goes into the user's own file for the project.
    fn file_for(&self, keys: &[String]) -> PathBuf {
        let own = self.holders(keys).find(|(layer, _)| is_editable(layer));
        own.map_or_else(|| self.local_file(), |(layer, _)| layer.path.clone())
    }

    /// A variable of the shell or of the user's settings stays for other projects, and is made empty for this one.
    fn unset(&self, keys: &[String], patches: &mut Patches) {
        let variable = keys.get(1).filter(|_| keys[0] == "env");
        let in_shell = variable.and_then(|name| self.machine.variables.get(name));
        let of_user =
            self.holders(keys).find(|(layer, _)| layer.owner == Owner::User).and_then(|(_, value)| scalar(value));
        if variable.is_some() && of_user.as_ref().or(in_shell).is_some_and(|value| !value.is_empty()) {
            if self.holders(keys).next().is_none_or(|(_, value)| value != "") {
                patches.add(&self.file_for(keys), keys, "".into());
            }
            return;
        }
        for (layer, _) in self.holders(keys).filter(|(layer, _)| is_editable(layer)) {
            patches.add(&layer.path, keys, Value::Null);
        }
    }

    /// A teammate may call what this user does not, so rules never go into the shared file. A merge patch replaces a
    /// list, and so has to repeat the rules that are there.
    fn add_rules(&self, keys: &[String], rules: &[Value], patches: &mut Patches) -> Result<(), Obstacle> {
        let file = self.local_file();
        let own = self.holders(keys).find(|(layer, _)| layer.path == file).and_then(|(_, list)| list.as_array());
        let own = own.map_or(&[][..], Vec::as_slice);
        if own.iter().filter_map(Value::as_str).any(may_quote_a_secret) {
            return Err(Obstacle::SecretInRules { place: self.machine.reachable(&file) });
        }
        patches.add(&file, keys, [own, rules].concat().into());
        Ok(())
    }

    /// The file of the folder whose sessions are the evidence. That of the repository's root would also hold in every
    /// other subfolder and worktree.
    fn local_file(&self) -> PathBuf {
        let machine = &self.machine;
        let has_others_sessions =
            machine.records_of(&machine.working_folder).is_none() && machine.history_folder().is_some();
        if has_others_sessions { machine.main_checkout() } else { machine.working_folder.clone() }.join(LOCAL_FILE)
    }

    /// Whether a file, once its links are followed, is not the project's alone. Only the project's own record is ever
    /// changed in `~/.claude.json`.
    fn reaches_further(&self, file: &Path) -> bool {
        let machine = &self.machine;
        let real = |path: &Path| {
            let path = machine.working_folder.join(path);
            let found = path
                .ancestors()
                .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
            found.unwrap_or(path)
        };
        let is_in = |folder: &Path| real(file).starts_with(real(folder));
        let is_in_project = is_in(machine.repository().unwrap_or(&machine.project)) || is_in(&machine.main_checkout());
        let of_all_projects =
            ["settings.json", "remote-settings.json"].map(|name| machine.user_folder().map(|own| own.join(name)));
        let is_shared = is_in(&machine.managed_folder) || of_all_projects.iter().flatten().any(|shared| is_in(shared));
        Some(file) != machine.state_file().as_deref() && (is_shared || !is_in_project)
    }
}

fn is_editable(layer: &SettingsLayer) -> bool {
    layer.is_the_projects() || layer.owner == Owner::Flag
}

/// Only a command or an address can hold one, and a path such as `./secrets/**` does not.
fn may_quote_a_secret(rule: &str) -> bool {
    let Some((tool, scope)) = rule.split_once('(') else { return false };
    let words = [scope.trim_end_matches([')', '*', ':', ' ']).to_owned()];
    !matches!(tool, "Read" | "Edit" | "Write") && Secrets::default().add_command(&words) != words
}
