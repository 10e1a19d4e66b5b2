//! Opens a file of recorded sessions, and tells from its first bytes what it holds.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::packing;

use crate::error::{Error, Result, error};
use crate::files;
use crate::progress::Progress;

const HEAD_BYTES: u64 = 8 << 10;
/// A file that logrotate emptied while it was open starts with as many zeros as it had bytes.
const HOLE: &[u8] = &[0; 8];
const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Other ways to pack files, each with its mark and the place of that.
const ARCHIVES: [(&str, &[u8], usize); 4] =
    [("zip", b"PK\x03\x04", 0), ("xz", b"\xfd7zXZ\0", 0), ("bzip2", b"BZh9", 0), ("tar", b"ustar", 257)];

/// UTF-8, whatever the file's own encoding.
pub type Lines<'p> = Box<dyn Read + Send + 'p>;

pub enum FileContent<'p> {
    /// A collector's file of OpenTelemetry in JSON.
    Telemetry(Lines<'p>),
    /// Probably recorded sessions, in a form that is not read.
    Packed(Error),
    /// Anything else, such as a transcript.
    Other(Lines<'p>),
}

/// Tells `progress` of each byte that is read from the disk.
struct Counted<'p, R> {
    bytes: R,
    progress: &'p dyn Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|read| self.progress.advance(*read as u64))
    }
}

pub fn open<'p>(path: &Path, progress: &'p dyn Progress) -> Result<FileContent<'p>> {
    let peek = |mut bytes: Lines<'p>| -> Result<(Vec<u8>, Lines<'p>)> {
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| cannot_read(&cause).in_file(path))?;
        Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
    };
    let (mut head, mut bytes) = peek(Box::new(Counted { bytes: files::open(path)?, progress }))?;
    if head.starts_with(GZIP) {
        (head, bytes) = peek(packing::gunzip(bytes).map_err(|error| error.in_file(path))?)?;
    }
    if head.starts_with(HOLE) {
        (head, bytes) = peek(past_zeros(bytes).map_err(|cause| cannot_read(&cause).in_file(path))?)?;
    }
    let (start, ..) = encoding_rs::UTF_8.decode(&head);
    if let Some(error) = refusal(&head, &start) {
        return Ok(FileContent::Packed(error.in_file(path)));
    }
    let text = Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    Ok(if is_telemetry(&start) { FileContent::Telemetry(text) } else { FileContent::Other(text) })
}

fn past_zeros(bytes: Lines) -> io::Result<Lines> {
    let mut bytes = BufReader::new(bytes);
    while let zeros @ 1.. = bytes.fill_buf()?.iter().take_while(|byte| **byte == 0).count() {
        bytes.consume(zeros);
    }
    Ok(Box::new(bytes))
}

pub fn cannot_read(cause: &io::Error) -> Error {
    error!("cannot read the file: {cause}").remedy("if it is still being written or copied, try again, or move it away")
}

/// A file that was cut by size starts in the middle of a line, among the attributes.
fn is_telemetry(start: &str) -> bool {
    let is_cut = || !start.contains("\"type\":") && start.contains("\"stringValue\":");
    opens_an_export(start) || start.lines().any(opens_an_export) || is_cut()
}

fn opens_an_export(text: &str) -> bool {
    let key = text.trim_start().strip_prefix('{').and_then(|keys| keys.trim_start().strip_prefix("\"resource"));
    let signals = ["Logs", "Metrics", "Spans", "_logs", "_metrics", "_spans"];
    key.is_some_and(|key| signals.iter().any(|signal| key.starts_with(signal)))
}

/// With compression or protobuf, the exporter puts a length of four bytes before each message.
fn refusal(head: &[u8], start: &str) -> Option<Error> {
    let has = |mark: &[u8], at: usize| head.get(at..).is_some_and(|rest| rest.starts_with(mark));
    let is_protobuf = head.starts_with(b"\0") && has(b"\n", 4) && !has(b"\0", 5)
        || memchr::memmem::find(head, b"\n\x0cservice.name\x12").is_some();
    if has(ZSTD, 4) || has(ZSTD, 0) {
        let remedy =
            "in the collector's file exporter, remove `compression: zstd`; gzip is read, if applied afterwards";
        Some(error!("the file is compressed with zstd").remedy(remedy))
    } else if is_protobuf || head.starts_with(b"\0") && has(b"{\"", 4) {
        let remedy = "in the collector's file exporter, set `format: json`, with no `compression` and no `encoding`";
        Some(error!("the file holds telemetry as protobuf, or in another binary encoding").remedy(remedy))
    } else if start.trim_start().strip_prefix('[').is_some_and(opens_an_export) {
        Some(error!("the telemetry is saved as one array").remedy("`jq -c '.[]'` converts it to one object a line"))
    } else {
        let (kind, ..) = ARCHIVES.into_iter().find(|(_, mark, at)| has(mark, *at) && !start.starts_with('{'))?;
        Some(error!("the file is packed with {kind}").remedy("unpack it, or move it out of the folder"))
    }
}
