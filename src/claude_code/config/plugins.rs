//! Where a plugin keeps its parts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::values::{Written, one_or_many, read_if_present, strings};
use super::{SettingsFiles, SetupFact};
use crate::claude_code::client::sanitise;
use crate::error::Result;
use crate::finding::{Finding, Findings};
use crate::mcp::entry::{PluginValues, scalar};

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
pub const SKILL_FILE: &str = "SKILL.md";
const BUNDLE_ENDINGS: [&str; 2] = [".mcpb", ".dxt"];

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub values: PluginValues,
    manifest: Value,
    /// Its entry in its marketplace, which can name the same parts as a manifest. Null if it has none.
    entry: Value,
}

impl Plugin {
    /// `id` is `NAME@MARKETPLACE`.
    pub fn read(
        id: &str,
        root: PathBuf,
        entry: Value,
        plugins_folder: &Path,
        settings: &SettingsFiles,
    ) -> Result<Self> {
        let name = id.split('@').next().unwrap_or_default();
        let manifest = read_if_present(&root.join(MANIFEST))?.unwrap_or_default();
        let mut values = values_at(&root, &manifest);
        let data = plugins_folder.join("data").join(sanitise(&id.replace(['@', '.'], "-")));
        values.folders.insert("CLAUDE_PLUGIN_DATA".into(), data.display().to_string());
        for layer in settings.layers().rev() {
            let configs = &layer.document["pluginConfigs"];
            let options = configs.get(id).unwrap_or(&configs[name])["options"].as_object().into_iter().flatten();
            values.options.extend(options.filter_map(|(key, value)| Some((key.clone(), scalar(value)?))));
        }
        Ok(Self { name: name.to_owned(), root, values, manifest, entry })
    }

    pub fn place(&self) -> String {
        format!("plugin {}", self.name)
    }

    pub fn servers(&self, findings: &mut Findings) -> Result<Vec<Written>> {
        let mut servers = servers_of_manifest(&self.manifest, &self.root, findings)?;
        servers.extend(servers_of_manifest(&self.entry, &self.root, findings)?);
        servers.extend(servers_in(&self.root.join(".mcp.json"))?);
        Ok(servers)
    }

    /// The paths that are named add to the usual folder. Where several plugins share a marketplace's root, each has only
    /// those of its entry. A plugin with neither may be one skill.
    pub fn skill_paths(&self) -> Vec<PathBuf> {
        let (usual, named) = (self.root.join("skills"), Vec::from_iter(self.own_paths("skills")));
        let shares_root = matches!(self.entry["source"].as_str(), Some("." | "./"));
        if shares_root && !self.entry["skills"].is_null() && named.iter().any(|path| path.exists()) {
            named
        } else if named.is_empty() && !usual.is_dir() {
            vec![self.root.join(SKILL_FILE)]
        } else {
            [vec![usual], named].concat()
        }
    }

    /// For `commands` and `agents`, the paths that are named replace the folder of that name.
    pub fn paths_of(&self, part: &str) -> Vec<PathBuf> {
        let own: Vec<PathBuf> = self.own_paths(part).collect();
        if own.is_empty() { vec![self.root.join(part)] } else { own }
    }

    /// By event. They are only looked at, so a file that cannot be read has none.
    pub fn hooks(&self) -> Value {
        let files = self.own_paths("hooks").chain([self.root.join("hooks/hooks.json")]);
        let documents = files.filter_map(|path| read_if_present(&path).ok().flatten());
        let documents = documents.chain([&self.manifest, &self.entry].map(|own| own["hooks"].clone()));
        let by_event = documents.filter_map(|document| document.get("hooks").unwrap_or(&document).as_object().cloned());
        by_event.flatten().collect()
    }

    fn own_paths(&self, part: &str) -> impl Iterator<Item = PathBuf> {
        strings(&self.manifest[part]).chain(strings(&self.entry[part])).map(|path| in_plugin(&self.root, path))
    }
}

/// What a plugin's entries can refer to before any setting is read.
pub fn values_at(root: &Path, manifest: &Value) -> PluginValues {
    let declared = manifest["userConfig"].as_object().into_iter().flatten();
    PluginValues {
        folders: [("CLAUDE_PLUGIN_ROOT".to_owned(), root.display().to_string())].into(),
        options: declared.filter_map(|(key, about)| Some((key.clone(), scalar(&about["default"])?))).collect(),
    }
}

/// A manifest gives its servers as an object, a path, or a list of either.
pub fn servers_of_manifest(manifest: &Value, root: &Path, findings: &mut Findings) -> Result<Vec<Written>> {
    let mut servers = Vec::new();
    for item in one_or_many(&manifest["mcpServers"]) {
        match item.as_str() {
            Some(path) if BUNDLE_ENDINGS.iter().any(|ending| path.ends_with(ending)) => {
                let bundle = path.rsplit('/').next().unwrap_or_default();
                findings.push(Finding::warning(bundle, SetupFact::PluginBundleNotRead { bundle: bundle.to_owned() }));
            }
            Some(path) => servers.extend(servers_in(&in_plugin(root, path))?),
            None => servers.extend(super::values::listed(item)),
        }
    }
    Ok(servers)
}

fn in_plugin(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/"))
}

fn servers_in(path: &Path) -> Result<Vec<Written>> {
    let document = read_if_present(path)?.unwrap_or_default();
    Ok(super::values::listed(document.get("mcpServers").unwrap_or(&document)))
}
