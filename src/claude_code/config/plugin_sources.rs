//! Finds the plugins that are enabled: from marketplaces, from folders of skills, and from the account.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::findings::not_counted;
use super::plugins::{MANIFEST, Plugin};
use super::state::UserState;
use super::text_reader::folders_in;
use super::values::{one_or_many, read_if_present};
use super::{ClientConfig, Machine, SetupFact};
use crate::error::Result;
use crate::finding::{Finding, Findings};

const MARKETPLACE_FILE: &str = ".claude-plugin/marketplace.json";
/// What stands for the marketplace in the id of a plugin that has none.
const IN_SKILLS: &str = "skills-dir";
const SYNCED: &str = "synced";
const BUILT_IN: &str = "builtin";

/// Of two plugins with one name, one that is installed comes before one that is only found.
pub fn enabled(setup: &ClientConfig, state: &UserState, findings: &mut Findings) -> Result<Vec<Plugin>> {
    let (machine, switches) = (&setup.machine, setup.settings.object("enabledPlugins"));
    let Some(user_folder) = machine.user_folder() else { return Ok(Vec::new()) };
    let folder = user_folder.join("plugins");
    let mut plugins = installed(setup, &folder, findings)?;

    let of_skills = [user_folder, machine.working_folder.join(".claude")].map(|own| folders_in(&own.join("skills")));
    let of_skills = of_skills.into_iter().flatten().filter(|root| root.join(MANIFEST).is_file());
    let of_account = match setup.settings.stops_syncing("syncClaudeAiPlugins") {
        true => Vec::new(),
        false => synced_roots(state, &folder.join(SYNCED)),
    };
    let found = of_skills.map(|root| (root, IN_SKILLS)).chain(of_account.into_iter().map(|root| (root, SYNCED)));
    for (root, source) in found {
        let Some(manifest) = read_or_warn(&root.join(MANIFEST), findings) else { continue };
        let name = manifest["name"].as_str().map_or_else(|| name_and_generation(&root).0, str::to_owned);
        let id = format!("{name}@{source}");
        if switches.get(&*id).is_none_or(|on| **on != false) && plugins.iter().all(|plugin| plugin.name != name) {
            plugins.push(Plugin::read(&id, root, Value::Null, &folder, &setup.settings)?);
        }
    }
    Ok(plugins)
}

fn installed(setup: &ClientConfig, folder: &Path, findings: &mut Findings) -> Result<Vec<Plugin>> {
    let mut switches = setup.settings.object("enabledPlugins");
    let has_marketplace = |id: &str| !matches!(id.rsplit('@').next(), Some(IN_SKILLS | SYNCED | BUILT_IN));
    switches.retain(|id, on| **on != false && has_marketplace(id));
    if switches.is_empty() {
        return Ok(Vec::new());
    }
    let installs = read_if_present(&folder.join("installed_plugins.json"))?.unwrap_or_default();
    let marketplaces = read_or_warn(&folder.join("known_marketplaces.json"), findings).unwrap_or_default();
    let mut plugins = Vec::new();
    for id in switches.into_keys() {
        let Some(root) = root_of(&installs["plugins"][id], &setup.machine) else {
            findings.push(Finding::warning(id, SetupFact::PluginNotFound { plugin: id.to_owned() }));
            continue;
        };
        let (name, marketplace) = id.split_once('@').unwrap_or((id, ""));
        let location = marketplaces[marketplace]["installLocation"].as_str().map(PathBuf::from);
        let locations = location.into_iter().chain([folder.join("marketplaces").join(marketplace), root.clone()]);
        let entry = entry_of(name, locations, findings);
        plugins.push(Plugin::read(id, root, entry, folder, &setup.settings)?);
    }
    Ok(plugins)
}

/// A plugin's entry in the first copy of its marketplace that is there. One that came from a URL is a bare file.
fn entry_of(plugin: &str, locations: impl Iterator<Item = PathBuf>, findings: &mut Findings) -> Value {
    let mut files =
        locations.map(|location| if location.is_file() { location } else { location.join(MARKETPLACE_FILE) });
    let marketplace =
        files.find(|file| file.is_file()).and_then(|file| read_or_warn(&file, findings)).unwrap_or_default();
    one_or_many(&marketplace["plugins"]).iter().find(|entry| entry["name"] == plugin).cloned().unwrap_or_default()
}

/// Null for a file that is absent, and None for one that is malformed. These are other people's, so that stops nothing.
fn read_or_warn(path: &Path, findings: &mut Findings) -> Option<Value> {
    read_if_present(path)
        .inspect_err(|error| findings.push(not_counted(path, error)))
        .ok()
        .map(Option::unwrap_or_default)
}

/// A plugin may be installed once for the user, and once for each of several projects.
fn root_of(installs: &Value, machine: &Machine) -> Option<PathBuf> {
    let is_here = |path: &Path| path == machine.main_checkout() || machine.folders_to_root().any(|own| own == path);
    let applies = |install: &&Value| install["projectPath"].as_str().is_none_or(|path| is_here(Path::new(path)));
    let roots = one_or_many(installs).iter().filter(applies).filter_map(|install| install["installPath"].as_str());
    roots.map(PathBuf::from).find(|root| root.is_dir())
}

/// The latest copy of each plugin comes first.
fn synced_roots(state: &UserState, synced: &Path) -> Vec<PathBuf> {
    let roots_in = |folder: PathBuf| if folder.join(MANIFEST).is_file() { vec![folder] } else { folders_in(&folder) };
    let mut roots: Vec<PathBuf> = state.synced_folders(synced).into_iter().flat_map(roots_in).collect();
    roots.sort_by_key(|root| std::cmp::Reverse(name_and_generation(root).1));
    roots
}

/// An update of a synced plugin is put beside the earlier copy, as `NAME~g2`.
fn name_and_generation(root: &Path) -> (String, u32) {
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    let numbered = folder.rsplit_once("~g").and_then(|(name, number)| Some((name.to_owned(), number.parse().ok()?)));
    numbered.unwrap_or_else(|| (folder.into_owned(), 0))
}
