//! The plugins that are enabled, and where each keeps its parts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::values::{Written, one_or_many, read_if_present, strings};
use super::{Machine, SettingsFiles, SetupFact};
use crate::claude_code::client::sanitise;
use crate::error::Result;
use crate::finding::{Finding, Findings};
use crate::mcp::entry::{PluginValues, scalar};

const BUNDLE_ENDINGS: [&str; 2] = [".mcpb", ".dxt"];

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub values: PluginValues,
    manifest: Value,
}

pub fn enabled(machine: &Machine, settings: &SettingsFiles, findings: &mut Findings) -> Result<Vec<Plugin>> {
    let mut switches = settings.object("enabledPlugins");
    switches.retain(|_, on| **on != false);
    let Some(user_folder) = machine.user_folder().filter(|_| !switches.is_empty()) else { return Ok(Vec::new()) };
    let folder = user_folder.join("plugins");
    let installed = read_if_present(&folder.join("installed_plugins.json"))?.unwrap_or_default();
    let mut plugins = Vec::new();
    for id in switches.into_keys() {
        match root_of(&installed["plugins"][id], machine) {
            Some(root) => plugins.push(Plugin::read(id, root, &folder, settings)?),
            None => findings.push(Finding::warning(id, SetupFact::PluginNotFound { plugin: id.to_owned() })),
        }
    }
    Ok(plugins)
}

/// A plugin may be installed once for the user, and once for each of several projects.
fn root_of(installs: &Value, machine: &Machine) -> Option<PathBuf> {
    let is_here = |path: &Path| path == machine.main_checkout() || machine.folders_to_root().any(|own| own == path);
    let applies = |install: &&Value| install["projectPath"].as_str().is_none_or(|path| is_here(Path::new(path)));
    let roots = one_or_many(installs).iter().filter(applies).filter_map(|install| install["installPath"].as_str());
    roots.map(PathBuf::from).find(|root| root.is_dir())
}

impl Plugin {
    /// `id` is `NAME@MARKETPLACE`.
    fn read(id: &str, root: PathBuf, plugins_folder: &Path, settings: &SettingsFiles) -> Result<Self> {
        let name = id.split('@').next().unwrap_or_default();
        let manifest = read_if_present(&root.join(".claude-plugin/plugin.json"))?.unwrap_or_default();
        let mut values = values_at(&root, &manifest);
        let data = plugins_folder.join("data").join(sanitise(&id.replace(['@', '.'], "-")));
        values.folders.insert("CLAUDE_PLUGIN_DATA".into(), data.display().to_string());
        for layer in settings.layers().rev() {
            let configs = &layer.document["pluginConfigs"];
            let options = configs.get(id).unwrap_or(&configs[name])["options"].as_object().into_iter().flatten();
            values.options.extend(options.filter_map(|(key, value)| Some((key.clone(), scalar(value)?))));
        }
        Ok(Self { name: name.to_owned(), root, values, manifest })
    }

    pub fn place(&self) -> String {
        format!("plugin {}", self.name)
    }

    pub fn servers(&self, findings: &mut Findings) -> Result<Vec<Written>> {
        let mut servers = servers_of_manifest(&self.manifest, &self.root, findings)?;
        servers.extend(servers_in(&self.root.join(".mcp.json"))?);
        Ok(servers)
    }

    /// The manifest's paths add to the usual folder.
    pub fn skill_paths(&self) -> Vec<PathBuf> {
        std::iter::once(self.root.join("skills")).chain(self.own_paths("skills")).collect()
    }

    /// For `commands` and `agents`, the manifest's paths replace the folder of that name.
    pub fn paths_of(&self, part: &str) -> Vec<PathBuf> {
        let own: Vec<PathBuf> = self.own_paths(part).collect();
        if own.is_empty() { vec![self.root.join(part)] } else { own }
    }

    /// By event. They are only looked at, so a file that cannot be read has none.
    pub fn hooks(&self) -> Value {
        let files = self.own_paths("hooks").chain([self.root.join("hooks/hooks.json")]);
        let documents = files.filter_map(|path| read_if_present(&path).ok().flatten());
        let documents = documents.chain([self.manifest["hooks"].clone()]);
        let by_event = documents.filter_map(|document| document.get("hooks").unwrap_or(&document).as_object().cloned());
        by_event.flatten().collect()
    }

    fn own_paths(&self, part: &str) -> impl Iterator<Item = PathBuf> {
        strings(&self.manifest[part]).map(|path| in_plugin(&self.root, path))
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
