use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result, error};
use crate::limits::FILE_BYTES;

pub fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(error!("this is a folder").in_file(path).remedy("name a file inside it"));
    }
    File::open(path).map_err(|cause| unreadable(path, &cause))
}

/// A whole file as text: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let file = open(path)?;
    let size = file.metadata().map_or(0, |about| about.len());
    text_of(file, size, path)
}

/// As [`read_text`], for a path on the command line, where `-` stands for stdin.
pub fn read_input(path: &Path) -> Result<String> {
    if is_stdin(path) { text_of(io::stdin().lock(), 0, path) } else { read_text(path) }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// As [`read_text`], for the bytes of a file that came some other way. `name` is for errors.
pub fn decode(bytes: &[u8], name: &Path) -> Result<String> {
    text_of(bytes, bytes.len() as u64, name)
}

/// `size` is how many bytes to expect, or 0 if that is not known.
fn text_of(source: impl Read, size: u64, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    if size <= FILE_BYTES {
        bytes.reserve(size as usize);
        source.take(FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(path, &cause))?;
    }
    if size.max(bytes.len() as u64) > FILE_BYTES {
        return Err(error!("the file is larger than the limit of {} MiB", FILE_BYTES >> 20)
            .in_file(path)
            .remedy("check that this is the right file, or split it"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let (line, column) = place(&text, text.find('\u{FFFD}').unwrap_or(0));
        return Err(error!("the text is not UTF-8").in_file(path).at(line, column).remedy("save the file as UTF-8"));
    }
    // Text that is borrowed whole needs no copy.
    if matches!(text, Cow::Borrowed(text) if text.len() == bytes.len()) {
        return Ok(String::from_utf8(bytes).expect("it decoded as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The line and column of a byte offset, both counted from 1.
pub fn place(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, line.chars().count() + 1)
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => error!("there is no such file").remedy("check the path"),
        _ => error!("cannot read the file: {cause}").remedy("check its permissions"),
    }
    .in_file(path)
}

pub fn stem(path: &Path) -> String {
    if crate::files::is_stdin(path) {
        return "stdin".into();
    }
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
