//! The memory files that a session starts with.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::findings::not_understood;
use super::front_matter::FrontMatter;
use super::markdown::Markdown;
use super::text_reader::{TextReader, markdown_files};
use super::values::strings;
use super::{ClientConfig, Machine};
use crate::claude_code::client::{Client, Feature, Provider};
use crate::finding::Findings;

const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const AGENTS_FILES: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];
const MOST_IMPORT_HOPS: usize = 4;
const AUTOMATIC_MEMORY_LINES: usize = 200;
const AUTOMATIC_MEMORY_BYTES: usize = 25_000;

/// Each text, after the name of its file.
pub fn read(setup: &ClientConfig, client: &Client, reader: &mut TextReader) -> Vec<(String, String)> {
    if setup.is_on("CLAUDE_CODE_DISABLE_CLAUDE_MDS") {
        return Vec::new();
    }
    let machine = &setup.machine;
    let of_policy = machine.managed_folder.join("CLAUDE.md");
    let excludes = excludes(setup, reader.findings);
    let is_excluded = |path: &Path| path != of_policy && matches_any(&excludes, path);

    // Breadth first, so that a file is reached by its fewest hops.
    let files = std::iter::once(of_policy.clone()).chain(own_files(machine, client));
    let mut pending: VecDeque<(PathBuf, usize)> = files.map(|path| (path, 0)).collect();
    let mut texts = Vec::new();
    while let Some((path, hops)) = pending.pop_front() {
        let text = if is_excluded(&path) { None } else { reader.text_of(&path) };
        let Some(Markdown { text, imports }) = text.as_deref().map(Markdown::of) else { continue };
        if hops < MOST_IMPORT_HOPS {
            let folder = path.parent().unwrap_or(&path);
            pending.extend(imports.iter().map(|import| (machine.resolve(import, folder), hops + 1)));
        }
        texts.push((machine.shown(&path), text));
    }

    let from_policy = setup.settings.managed_value("claudeMd").as_str();
    texts.extend(from_policy.map(|text| ("the managed claudeMd".into(), Markdown::of(text).text)));
    texts.extend(automatic_memory(setup, reader).map(|text| ("MEMORY.md".into(), text)));
    texts
}

/// The user's files, and those of the working folder and each folder above it.
fn own_files(machine: &Machine, client: &Client) -> Vec<PathBuf> {
    let user_folder = machine.user_folder().unwrap_or_default();
    // In the home folder, `.claude/CLAUDE.md` is the user's and no project's.
    let in_folders = |names: &[&str]| -> Vec<PathBuf> {
        let paths = machine.working_folder.ancestors().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| path.is_file() && path.parent() != Some(&user_folder)).collect()
    };
    let mut files = in_folders(&CLAUDE_FILES);
    if files.is_empty() && client.has(Feature::AgentsMd) && client.conditions.provider == Provider::Anthropic {
        files = in_folders(&AGENTS_FILES);
    }
    files.extend(machine.user_folder().map(|folder| folder.join("CLAUDE.md")));

    let claude_folders = machine.working_folder.ancestors().map(|folder| folder.join(".claude"));
    let rules = claude_folders.chain(machine.user_folder()).flat_map(|folder| markdown_files(&folder.join("rules")));
    files.extend(rules.filter(|path| !is_for_some_files_only(path)));
    files
}

/// A rule with `paths` is loaded only when such a file is touched.
fn is_for_some_files_only(rule: &Path) -> bool {
    let text = if rule.is_file() { crate::files::read_text(rule).unwrap_or_default() } else { String::new() };
    strings(&FrontMatter::of(&text).fields["paths"]).any(|glob| glob != "**")
}

fn excludes(setup: &ClientConfig, findings: &mut Findings) -> Vec<Pattern> {
    const KEY: &str = "claudeMdExcludes";
    let mut patterns = Vec::new();
    for layer in setup.settings.layers() {
        for written in strings(&layer.document[KEY]) {
            match Pattern::new(written) {
                Ok(pattern) if !written.contains('{') => patterns.push(pattern),
                _ => findings.push(not_understood(KEY, &layer.place, "globs of *, ** and ?, with no braces")),
            }
        }
    }
    patterns
}

/// Patterns are held against absolute paths, with or without their links followed.
fn matches_any(patterns: &[Pattern], path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let matches = |path: &Path| patterns.iter().any(|pattern| pattern.matches_path_with(path, options));
    matches(path) || path.canonicalize().is_ok_and(|real| matches(&real))
}

/// The start of the notes that Claude keeps for itself.
fn automatic_memory(setup: &ClientConfig, reader: &mut TextReader) -> Option<String> {
    let (machine, settings) = (&setup.machine, &setup.settings);
    if setup.switch("CLAUDE_CODE_DISABLE_AUTO_MEMORY").unwrap_or(settings.value("autoMemoryEnabled") == false) {
        return None;
    }
    let folder = match settings.value("autoMemoryDirectory").as_str() {
        Some(moved) => machine.resolve(moved, &machine.working_folder),
        None => machine.records_of(&machine.main_checkout()).or_else(|| machine.history_folder())?.join("memory"),
    };
    let text = reader.text_of(&folder.join("MEMORY.md"))?;
    let mut start = text.lines().take(AUTOMATIC_MEMORY_LINES).collect::<Vec<_>>().join("\n");
    start.truncate(start.floor_char_boundary(AUTOMATIC_MEMORY_BYTES));
    Some(start)
}
