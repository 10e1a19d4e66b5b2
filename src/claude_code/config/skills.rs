//! The list of skills and commands that the model sees, cut to Claude Code's budget for it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::findings::not_understood;
use super::front_matter::FrontMatter;
use super::plugins::SKILL_FILE;
use super::text_reader::{TextReader, folders_between, listing_line, markdown_files};
use super::{ClientConfig, Installation, SetupFact};
use crate::claude_code::client::Client;
use crate::files::stem;
use crate::finding::{Finding, Findings};

const SHARE_OF_WINDOW: f64 = 0.01;
/// The client's own rate for this budget, whatever the tokenizer.
const CHARS_PER_TOKEN: f64 = 4.0;
const LONGEST_DESCRIPTION: usize = 1_536;

/// Descriptions by name. Of two skills with one name, the first is used.
type Skills = IndexMap<String, String>;

pub fn listing(installation: &Installation, client: &Client, reader: &mut TextReader) -> String {
    let setup = installation.setup;
    let overrides = setup.settings.object("skillOverrides");
    let longest = setup.settings.value("skillListingMaxDescChars").as_u64().map_or(LONGEST_DESCRIPTION, |n| n as usize);

    let mut skills = Skills::new();
    for (prefix, path) in files(installation) {
        let Some(about) = reader.front_matter_of(&path) else { continue };
        let name = format!("{prefix}{}", name_of(&about, &path));
        let description = match overrides.get(&*name).and_then(|state| state.as_str()) {
            _ if about.is_on("disable-model-invocation") || is_skill_file(&path) && about.names_some_files() => {
                continue;
            }
            Some("off" | "user-invocable-only") => continue,
            Some("name-only") => String::new(),
            _ => description_of(&about).chars().take(longest).collect(),
        };
        skills.entry(name).or_insert(description);
    }
    fit(&skills, budget_chars(setup, client, reader.findings), reader.findings)
}

/// Each file, after what its plugin and its folders put before its name.
fn files(installation: &Installation) -> Vec<(String, PathBuf)> {
    let (machine, settings) = (&installation.setup.machine, &installation.setup.settings);
    let of_project = machine.folders_to_root().map(|folder| folder.join(".claude"));
    let folders: Vec<PathBuf> =
        [machine.managed_folder.join(".claude")].into_iter().chain(machine.user_folder()).chain(of_project).collect();
    let skills_in = |folder: PathBuf| skill_files(&folder).into_iter().map(|path| (String::new(), path));
    let mut files: Vec<_> = folders.iter().flat_map(|folder| skills_in(folder.join("skills"))).collect();
    files.extend(folders.iter().flat_map(|folder| command_files(&folder.join("commands"))));
    for plugin in &installation.plugins {
        let skills = plugin.skill_paths().into_iter().flat_map(skills_in);
        let commands = plugin.paths_of("commands").into_iter().flat_map(|path| command_files(&path));
        files.extend(skills.chain(commands).map(|(folders, path)| (format!("{}:{folders}", plugin.name), path)));
    }
    if let Some(folder) = machine.user_folder().filter(|_| !settings.stops_syncing("syncClaudeAiSkills")) {
        files.extend(installation.state.synced_folders(&folder.join("skills/synced")).into_iter().flat_map(skills_in));
    }
    files
}

/// A command in a subfolder is named `FOLDER:NAME`.
fn command_files(root: &Path) -> Vec<(String, PathBuf)> {
    markdown_files(root).into_iter().map(|path| (folders_between(root, named_part(&path)), path)).collect()
}

/// A skill is a folder with a `SKILL.md`: this one, or one directly inside it.
fn skill_files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).max_depth(2).follow_links(true).sort_by_file_name();
    entries.into_iter().flatten().map(walkdir::DirEntry::into_path).filter(|path| is_skill_file(path)).collect()
}

fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

/// A skill goes by its folder, and a command by its file.
fn named_part(path: &Path) -> &Path {
    path.parent().filter(|_| is_skill_file(path)).unwrap_or(path)
}

fn name_of(about: &FrontMatter, path: &Path) -> String {
    let own = about.fields["name"].as_str().filter(|_| is_skill_file(path));
    own.map_or_else(|| stem(named_part(path)), str::to_owned)
}

/// Without a description of its own, a skill is described by its first line.
fn description_of(about: &FrontMatter) -> String {
    let first_line =
        || about.body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
    let parts = [about.fields["description"].as_str().or_else(first_line), about.fields["when_to_use"].as_str()];
    parts.into_iter().flatten().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn budget_chars(setup: &ClientConfig, client: &Client, findings: &mut Findings) -> usize {
    const KEY: &str = "skillListingBudgetFraction";
    let fixed = setup.variables.get("SLASH_COMMAND_TOOL_CHAR_BUDGET").and_then(|chars| chars.trim().parse().ok());
    if let Some(chars @ 1..) = fixed {
        return chars;
    }
    let mut share = SHARE_OF_WINDOW;
    if let Some((value, place)) = setup.settings.first(KEY) {
        match value.as_f64().filter(|share| *share > 0.0 && *share <= 1.0) {
            Some(own) => share = own,
            None => findings.push(not_understood(KEY, place, "a share from 0 to 1, such as 0.02")),
        }
    }
    (client.window() as f64 * CHARS_PER_TOKEN * share) as usize
}

/// Every name stays. The client drops the descriptions of the least used skills, which is not known here.
fn fit(skills: &Skills, budget_chars: usize, findings: &mut Findings) -> String {
    let chars = |name: &str, description: &str| listing_line(name, description).chars().count();
    let mut room = budget_chars.saturating_sub(skills.keys().map(|name| chars(name, "")).sum());
    let (mut listing, mut dropped) = (String::new(), 0);
    for (name, description) in skills {
        let extra = chars(name, description) - chars(name, "");
        if extra <= room {
            room -= extra;
            listing += &listing_line(name, description);
        } else {
            dropped += 1;
            listing += &listing_line(name, "");
        }
    }
    if dropped > 0 {
        let fact = SetupFact::SkillDescriptionsDropped { dropped, skills: skills.len(), budget_chars };
        findings.push(Finding::warning("skillListingBudgetFraction", fact));
    }
    listing
}
