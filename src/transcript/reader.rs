//! Streams one file, a line at a time. Every field is optional, since the format is internal and changes.

use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::{HashMap, HashSet, quality::FixedState};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::chain::{Chain, Line, items};
use super::{Name, Recording};
use crate::client::definitions::split_name;
use crate::error::{Error, Result};
use crate::json::{Tree, replace_lone_surrogates};
use crate::limits::FILE_BYTES;

/// Keeps one copy of each name, as every session lists the same few hundred tools.
#[derive(Debug, Default)]
pub struct Names(Mutex<HashSet<Name>>);

impl Names {
    pub(super) fn get(&self, name: &str) -> Name {
        let mut names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        names.get(name).cloned().unwrap_or_else(|| {
            let name = Name::from(name);
            names.insert(name.clone());
            name
        })
    }
}

/// What is not named here is skipped unparsed, which is most of a file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow)]
    r#type: Option<Tree<'a>>,
    #[serde(borrow)]
    subtype: Option<Tree<'a>>,
    #[serde(borrow)]
    uuid: Option<Tree<'a>>,
    #[serde(borrow)]
    timestamp: Option<Tree<'a>>,
    #[serde(borrow)]
    version: Option<Tree<'a>>,
    #[serde(borrow)]
    message: Option<Tree<'a>>,
    #[serde(borrow)]
    attachment: Option<Tree<'a>>,
    #[serde(borrow)]
    compact_metadata: Option<Tree<'a>>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    forked_from: Option<IgnoredAny>,
}

#[derive(Default)]
struct Reader {
    recording: Recording,
    main: Chain,
    side: Chain,
    uuids: HashSet<u64>,
    /// Every tool that was ever deferred, and whether it is listed now.
    deferred: HashMap<Name, bool>,
    listed_by_server: HashMap<Name, u32>,
}

pub fn read(path: &Path, bytes: impl Read, names: &Names) -> Result<Recording> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut lines = BufReader::with_capacity(1 << 16, text);
    let mut reader = Reader::default();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let length = lines.by_ref().take(FILE_BYTES + 1).read_until(b'\n', &mut line);
        match length.map_err(|cause| Error::new(format!("cannot read the file: {cause}")).in_file(path))? as u64 {
            0 => break,
            1..=FILE_BYTES => reader.line(line.trim_ascii(), names),
            _ => {
                let error = Error::new(format!("the line is longer than the limit of {} MiB", FILE_BYTES >> 20));
                return Err(error.in_file(path).at(number, 1).remedy("check that this is a transcript"));
            }
        }
    }
    Ok(Recording {
        path: path.to_owned(),
        turns: reader.main.finish(),
        side_turns: reader.side.finish(),
        ..reader.recording
    })
}

/// Ids are kept as 64 bits, with which a clash among ten million has a chance of three in a million.
pub(super) fn fingerprint(id: &str) -> u64 {
    FixedState::default().hash_one(id)
}

impl Reader {
    fn line(&mut self, bytes: &[u8], names: &Names) {
        let mut understood = |text: &str| {
            text.starts_with('{') && serde_json::from_str(text).is_ok_and(|entry| self.entry(&entry, names))
        };
        if bytes.is_empty() {
            return;
        }
        if str::from_utf8(bytes).is_ok_and(&mut understood)
            || understood(&replace_lone_surrogates(&String::from_utf8_lossy(bytes)))
        {
            self.recording.parsed_lines += 1;
        } else {
            self.recording.skipped_lines += 1;
        }
    }

    fn entry(&mut self, entry: &Entry, names: &Names) -> bool {
        fn text<'t>(field: &'t Option<Tree>) -> Option<&'t str> {
            field.as_ref()?.as_str()
        }
        let Some(kind) = text(&entry.r#type) else { return false };
        if text(&entry.uuid).is_some_and(|uuid| !self.uuids.insert(fingerprint(uuid))) {
            return true;
        }
        self.recording.is_fork |= entry.forked_from.is_some();
        let is_main = entry.is_sidechain != Some(true);
        let chain = if is_main { &mut self.main } else { &mut self.side };
        let line = |message| Line {
            message,
            time: text(&entry.timestamp)
                .and_then(|time| time.parse::<jiff::Timestamp>().ok())
                .map(|time| time.as_duration().as_secs_f64()),
            version: text(&entry.version),
            names,
        };
        match (kind, &entry.message, text(&entry.subtype)) {
            ("assistant", Some(message), _) if entry.is_api_error_message != Some(true) => {
                chain.assistant(&line(message))
            }
            ("user", Some(message), _) if entry.is_compact_summary == Some(true) => chain.summary(&line(message)),
            ("user", Some(message), _) => chain.user(&line(message), entry.is_meta == Some(true)),
            ("system", _, Some("compact_boundary")) => {
                self.recording.compactions += u32::from(is_main);
                chain.compaction(entry.compact_metadata.as_ref().unwrap_or(&Tree::Null));
            }
            ("system", _, Some("microcompact_boundary")) => chain.old_results_cleared(),
            ("attachment", ..) if is_main => self.attachment(entry.attachment.as_ref().unwrap_or(&Tree::Null), names),
            _ => {}
        }
        true
    }

    fn attachment(&mut self, attachment: &Tree, names: &Names) {
        match attachment.text("type") {
            Some("queued_command") => self.main.queued_prompt(attachment.text("prompt").unwrap_or_default()),
            Some("deferred_tools_delta") => {
                for (key, is_listed) in [("removedNames", false), ("addedNames", true)] {
                    items(attachment, key)
                        .iter()
                        .filter_map(Tree::as_str)
                        .for_each(|tool| self.list(tool, is_listed, names));
                }
            }
            _ => {}
        }
    }

    fn list(&mut self, tool: &str, is_listed: bool, names: &Names) {
        let name = names.get(tool);
        let was_listed = self.deferred.insert(name.clone(), is_listed);
        self.recording.deferred.extend(was_listed.is_none().then_some(name));
        if let Some((server, _)) = split_name(tool).filter(|_| was_listed.unwrap_or(false) != is_listed) {
            let server = names.get(server);
            let listed = self.listed_by_server.entry(server.clone()).or_default();
            *listed = if is_listed { *listed + 1 } else { *listed - 1 };
            if *listed == u32::from(is_listed) {
                self.main.server_listed(server, is_listed);
            }
        }
    }
}
