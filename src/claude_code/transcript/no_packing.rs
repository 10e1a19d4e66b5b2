//! Takes the place of `packing.rs` in a build without the feature `telemetry`.

use std::fs::File;
use std::io::{self, Read};

use crate::error::{Error, Result, error};

pub fn gunzip<'r>(_bytes: Box<dyn Read + Send + 'r>) -> Result<Box<dyn Read + Send + 'r>> {
    Err(lacking())
}

pub fn append<T>(_value: &T, _bytes: Vec<u8>) -> Result<Vec<u8>> {
    Err(lacking())
}

pub fn take<T>(_bytes: &[u8]) -> io::Result<(T, &[u8])> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn temporary_file() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

fn lacking() -> Error {
    error!("this build reads neither telemetry nor gzip").remedy("turn on ctxbudget's feature `telemetry`")
}
