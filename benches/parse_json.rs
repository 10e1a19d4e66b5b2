//! Parses JSON into `serde_json::Value`s and exits. The benchmarks in `scripts` time commands against it.

use std::io::{BufRead, BufReader};

use rayon::prelude::*;
use serde_json::Value;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn main() -> Result<(), Failure> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [flag, paths @ ..] if flag == "--lines" => paths.par_iter().try_for_each(|path| parse_lines(path)),
        [path] => {
            let value: Value = serde_json::from_str(&std::fs::read_to_string(path)?)?;
            // Freeing it is no part of parsing.
            std::mem::forget(std::hint::black_box(value));
            Ok(())
        }
        _ => Err("usage: parse-json FILE, or parse-json --lines FILE...".into()),
    }
}

fn parse_lines(path: &str) -> Result<(), Failure> {
    for line in BufReader::with_capacity(1 << 20, std::fs::File::open(path)?).lines() {
        std::hint::black_box(serde_json::from_str::<Value>(&line?)?);
    }
    Ok(())
}
