//! Claude Code transcripts, reduced to figures and tool names. No prompt or result text is kept.

mod chain;
mod reader;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

pub use reader::{Names, read};

use crate::client::release::Version;
use crate::client::tariff::{CacheTtl, Usage};
use crate::error::{Error, Result};
use crate::progress::Progress;

pub const SEARCH_TOOL: &str = "ToolSearch";

/// A tool's or a model's name, shared between all the transcripts that have it.
pub type Name = Arc<str>;

#[derive(Debug, Default)]
pub struct Recordings {
    /// The files that have requests of their own, in the order of their paths.
    pub sessions: Vec<Recording>,
    /// Subagents' requests, which have a context of their own.
    pub side_turns: Vec<Turn>,
    pub skipped_lines: usize,
}

/// One file.
#[derive(Debug, Default)]
pub struct Recording {
    pub path: PathBuf,
    pub turns: Vec<Turn>,
    pub compactions: u32,
    /// The tools that were listed as deferred at any time.
    pub deferred: Vec<Name>,
    /// The last request that this file copied from another.
    pub inherited: Option<Turn>,
    pub parsed_lines: usize,
    pub skipped_lines: usize,
    side_turns: Vec<Turn>,
    is_fork: bool,
}

/// One request, and what happened since the one before.
#[derive(Debug, Clone, Default)]
pub struct Turn {
    id: u64,
    /// Seconds since 1970 at which the request was sent, and at which its reply ended.
    pub started: Option<f64>,
    pub ended: Option<f64>,
    pub model: Name,
    pub version: Option<Version>,
    pub usage: Usage,
    /// The part of `usage.cache_write` that went to the one-hour cache.
    pub cache_write_1h: u64,
    /// The context and output of each pass, if the request made several. `usage` is then their sum.
    pub passes: Vec<(u32, u32)>,
    /// False if the output count is a placeholder from the start of the stream.
    pub output_is_final: bool,
    pub thought: bool,
    pub calls: Vec<Call>,
    pub before: Interval,
}

#[derive(Debug, Clone, Default)]
pub struct Interval {
    /// The size of a typed prompt, with its expansion.
    pub prompt_chars: Option<u32>,
    /// Whether any text came in the user's role, typed or not.
    pub new_user_turn: bool,
    pub compaction: Option<Compaction>,
    pub old_results_cleared: bool,
    /// Servers whose tools came into the list of deferred tools (true), or all left it.
    pub servers: Vec<(Name, bool)>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Compaction {
    pub manual: bool,
    pub context_before: Option<u32>,
    pub summary_chars: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub tool: Name,
    pub result_chars: Option<u32>,
    /// For a search: the tools that it loaded, and whether it named them.
    pub loaded: Box<[Name]>,
    pub is_select: bool,
}

impl Turn {
    pub fn first_context(&self) -> u64 {
        self.passes.first().map_or(self.usage.input(), |pass| pass.0.into())
    }

    pub fn last_context(&self) -> u64 {
        self.passes.last().map_or(self.usage.input(), |pass| pass.0.into())
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Name> {
        self.calls.iter().flat_map(|call| &call.loaded)
    }

    pub fn only_searches(&self) -> bool {
        !self.calls.is_empty() && self.calls.iter().all(Call::is_search)
    }
}

impl Call {
    pub fn is_search(&self) -> bool {
        &*self.tool == SEARCH_TOOL
    }

    pub fn is_mcp(&self) -> bool {
        self.tool.starts_with("mcp__")
    }
}

impl Recording {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().flat_map(|turn| &turn.calls)
    }

    /// `ENABLE_TOOL_SEARCH` is not recorded, so a list of deferred tools or a search is the only sign.
    pub fn had_search_on(&self) -> bool {
        !self.deferred.is_empty() || self.calls().any(Call::is_search)
    }

    pub fn cache_ttl(&self) -> CacheTtl {
        let written = |part: fn(&Turn) -> u64| self.turns.iter().map(part).sum::<u64>();
        let mostly_1h = written(|turn| turn.cache_write_1h) * 2 > written(|turn| turn.usage.cache_write);
        if mostly_1h { CacheTtl::OneHour } else { CacheTtl::FiveMinutes }
    }
}

/// Reads files, and every `.jsonl` file below folders. A request that several files hold counts once.
pub fn read_all(paths: &[PathBuf], progress: &dyn Progress) -> Result<Recordings> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path)?);
    }
    let mut listed = HashSet::default();
    files.retain(|file| listed.insert(file.clone()));
    let names = Names::default();
    progress.expect(files.len() as u64);
    let read_file = |path: &PathBuf| read(path, crate::files::open(path)?, &names).inspect(|_| progress.advance(1));
    let mut files: Vec<Recording> =
        files.par_iter().map(read_file).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    if let Some(other) = files.iter().find(|file| file.parsed_lines == 0 && paths.contains(&file.path)) {
        return Err(Error::new("no line of this file is an entry of a transcript").in_file(&other.path).remedy(
            "a transcript has one JSON object a line, in UTF-8; `jq -c '.[]'` converts one saved as an array",
        ));
    }

    // An original keeps its requests, and a fork loses those that it copied.
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&i| (files[i].is_fork, files[i].turns.last().and_then(|turn| turn.started).map(f64::to_bits)));
    let mut all = Recordings::default();
    let mut seen = HashSet::default();
    for i in order {
        let file = &mut files[i];
        let copied: Vec<Turn> = file.turns.extract_if(.., |turn| !seen.insert(turn.id)).collect();
        let copied_compactions = copied.iter().filter(|turn| turn.before.compaction.is_some()).count();
        file.compactions = file.compactions.saturating_sub(copied_compactions as u32);
        file.inherited = copied.into_iter().next_back();
        all.side_turns.extend(std::mem::take(&mut file.side_turns).into_iter().filter(|turn| seen.insert(turn.id)));
        all.skipped_lines += file.skipped_lines;
    }
    all.sessions = files.into_iter().filter(|file| !file.turns.is_empty()).collect();
    if all.sessions.is_empty() {
        let cause =
            if all.side_turns.is_empty() { "no request was found" } else { "only subagents' requests were found" };
        let error = Error::new(cause).remedy("sessions are the .jsonl files directly in ~/.claude/projects/PROJECT");
        return Err(paths.iter().fold(error, |error, path| error.in_file(path)));
    }
    Ok(all)
}

pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let entry = entry.map_err(|cause| {
            Error::new(format!("cannot list the folder: {cause}")).in_file(path).remedy("check its permissions")
        })?;
        if entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl")) && entry.path().is_file()
        {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
