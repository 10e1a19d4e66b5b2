//! Reads a collector's files into one store, a piece at a time and on all cores.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use memchr::memmem;
use rayon::prelude::*;

use super::event::{Happening, LogEvent, WordTable};
use super::fleet::Fleet;
use super::otlp::Export;
use super::store::EventStore;
use crate::claude_code::transcript::input::{Lines, cannot_read};
use crate::claude_code::transcript::names::{Id, fingerprint};
use crate::error::{Result, error};
use crate::limits::FILE_BYTES;
use crate::units::excerpt;

const USUAL_TEAM_ATTRIBUTE: &str = "team.id";
/// An attribute with one of these words in its key tells of a person, or holds what they typed.
const PRIVATE_WORDS: [&str; 14] = [
    "user", "enduser", "username", "email", "mail", "session", "host", "address", "prompt", "response", "tool",
    "error", "command", "body",
];
const GROUP_WORDS: [&str; 5] = ["team", "teams", "group", "groups", "department"];
const PIECE_BYTES: u64 = 1 << 20;
/// An export starts at the start of a line, also where it is indented over many.
const NEXT_EXPORT: &[u8] = b"\n{";
const HOUR_MILLIS: u64 = 3_600_000;

pub struct Collection {
    team_attribute: String,
    /// Whether the attribute's own name says that a group shares it.
    names_a_group: bool,
    words: WordTable,
    store: Mutex<EventStore>,
    files: AtomicUsize,
    skipped_lines: AtomicUsize,
    requests_without_session: AtomicUsize,
}

impl Collection {
    pub fn new(team_attribute: Option<&str>) -> Result<Self> {
        let team_attribute = team_attribute.unwrap_or(USUAL_TEAM_ATTRIBUTE).trim().to_owned();
        let lower = team_attribute.to_lowercase();
        let words = Vec::from_iter(lower.split(|c: char| !c.is_alphanumeric()));
        let names_a_group = words.iter().any(|word| GROUP_WORDS.contains(word));
        if words.iter().any(|word| PRIVATE_WORDS.contains(word)) && !names_a_group {
            let error = error!(
                "the attribute `{}` tells of one person, so it cannot name a team",
                excerpt(&team_attribute, 60)
            );
            return Err(error.remedy("name one that a group shares, such as team.id or department"));
        }
        let [files, skipped_lines, requests_without_session] = [0; 3].map(AtomicUsize::new);
        Ok(Self {
            team_attribute,
            names_a_group,
            words: WordTable::default(),
            store: Mutex::default(),
            files,
            skipped_lines,
            requests_without_session,
        })
    }

    pub fn read(&self, path: &Path, mut text: Lines) -> Result<()> {
        self.files.fetch_add(1, Ordering::Relaxed);
        let mut rest = Vec::new();
        let pieces = std::iter::from_fn(move || next_piece(&mut text, &mut rest).transpose());
        pieces.par_bridge().try_for_each(|piece| self.add(&piece?)).map_err(|error| error.in_file(path))
    }

    pub fn has_files(&self) -> bool {
        self.files.load(Ordering::Relaxed) > 0
    }

    pub fn skipped_lines(&self) -> usize {
        self.skipped_lines.load(Ordering::Relaxed)
    }

    /// None if no file had a request. That is an error if `is_needed` and some file was telemetry.
    pub fn into_fleet(self, is_needed: bool) -> Result<Option<Fleet>> {
        if !self.has_files() {
            return Ok(None);
        }
        let store = self.store.into_inner().unwrap_or_else(PoisonError::into_inner);
        let lacks_session_ids = self.requests_without_session.into_inner() > 0;
        let fleet =
            Fleet::new(store, self.words.into_names(), self.team_attribute, self.names_a_group, lacks_session_ids)?;
        if fleet.teams.is_empty() && is_needed {
            return Err(error!(
                "the telemetry has no request of Claude Code; metrics and traces cannot rebuild a session"
            )
            .remedy("set OTEL_LOGS_EXPORTER=otlp for Claude Code, and give the collector a `logs` pipeline"));
        }
        Ok((!fleet.teams.is_empty()).then_some(fleet))
    }

    fn add(&self, piece: &[u8]) -> Result<()> {
        // The second check is several times as slow as the first.
        let text = str::from_utf8(piece).map_or_else(|_| String::from_utf8_lossy(piece), Into::into);
        let (mut words, mut events, mut start) = (self.words.cache(), Vec::new(), 0);
        for end in memmem::find_iter(text.as_bytes(), NEXT_EXPORT).chain([text.len()]) {
            for export in serde_json::Deserializer::from_str(&text[start..end]).into_iter::<Export>() {
                let Ok(export) = export else {
                    self.skipped_lines.fetch_add(1, Ordering::Relaxed);
                    break;
                };
                export.events(&self.team_attribute, &mut words, |session, event| {
                    events.extend(session.map(|session| (session, event)).or_else(|| self.without_session(event)));
                });
            }
            start = end;
        }
        self.store.lock().unwrap_or_else(PoisonError::into_inner).add(&events)
    }

    /// A request with no session still counts in the bill, as a side request of its sender's hour.
    fn without_session(&self, mut event: LogEvent) -> Option<(Id, LogEvent)> {
        let Happening::Request(request) = &mut event.what else { return None };
        request.purpose = super::event::RequestSource::Side;
        self.requests_without_session.fetch_add(1, Ordering::Relaxed);
        Some((fingerprint((event.sender.person, event.millis / HOUR_MILLIS)), event))
    }
}

/// The next whole exports. `rest` keeps the start of the one after them.
fn next_piece(text: &mut Lines, rest: &mut Vec<u8>) -> Result<Option<Vec<u8>>> {
    let mut piece = std::mem::take(rest);
    loop {
        let searched = piece.len().saturating_sub(1);
        piece.reserve(PIECE_BYTES as usize);
        if text.take(PIECE_BYTES).read_to_end(&mut piece).map_err(|cause| cannot_read(&cause))? == 0 {
            return Ok((!piece.is_empty()).then_some(piece));
        }
        if let Some(place) = memmem::rfind(&piece[searched..], NEXT_EXPORT) {
            *rest = piece.split_off(searched + place + 1);
            return Ok(Some(piece));
        }
        if piece.len() as u64 > FILE_BYTES {
            let error = error!("a line is longer than the limit of {} MiB", FILE_BYTES >> 20);
            return Err(error.remedy("set `send_batch_max_size` in the collector's batch processor"));
        }
    }
}
