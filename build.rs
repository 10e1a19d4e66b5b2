//! Turns each Claude vocabulary into a ready-made trie, so that a run parses nothing.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use yada::builder::DoubleArrayBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for generation in ["v3", "v4_7"] {
        let path = format!("src/tokens/claude/vocabulary/{generation}.json");
        println!("cargo::rerun-if-changed={path}");
        let lists: BTreeMap<String, Vec<String>> = serde_json::from_str(&fs::read_to_string(path)?)?;

        // A byte prefix never ends where a character does, so both kinds of key share one trie.
        let mut keys: Vec<Vec<u8>> = lists["pieces"].iter().map(|piece| piece.clone().into_bytes()).collect();
        for hex in &lists["bytePrefixes"] {
            keys.push(
                (0..hex.len()).step_by(2).map(|i| u8::from_str_radix(&hex[i..i + 2], 16)).collect::<Result<_, _>>()?,
            );
        }
        keys.retain(|key| !key.contains(&0));
        keys.sort();
        keys.dedup();
        let keys: Vec<_> = keys.into_iter().map(|key| (key, 0)).collect();
        fs::write(out.join(format!("{generation}.trie")), DoubleArrayBuilder::build(&keys)?)?;
    }
    Ok(())
}
