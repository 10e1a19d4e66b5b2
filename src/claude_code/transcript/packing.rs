//! All the calls to the crates of the feature `telemetry`.

use std::fs::File;
use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

pub fn gunzip<'r>(bytes: Box<dyn Read + Send + 'r>) -> Result<Box<dyn Read + Send + 'r>> {
    Ok(Box::new(flate2::read::MultiGzDecoder::new(bytes)))
}

pub fn append(value: &impl Serialize, bytes: Vec<u8>) -> Result<Vec<u8>> {
    Ok(postcard::to_extend(value, bytes).expect("memory takes any write"))
}

/// The first value, and the bytes after it.
pub fn take<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<(T, &[u8])> {
    postcard::take_from_bytes(bytes).map_err(io::Error::other)
}

/// It has no name, so the system removes it however the process ends.
pub fn temporary_file() -> io::Result<File> {
    tempfile::tempfile()
}
