//! Inputs for the benchmarks, made from the project's own manual. `CTXBUDGET_CATALOGS=FOLDER` takes real
//! tools from a folder of catalogs instead.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ctxbudget::internals;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// A catalog larger than this would outweigh all the others.
const LARGEST_CATALOG: usize = 1_000_000;

fn texts_in(folder: &Path, ending: &str) -> Vec<String> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).expect("a folder").flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().filter(|path| path.extension().is_some_and(|own| own == ending)).flat_map(fs::read_to_string).collect()
}

pub fn prose() -> Vec<String> {
    texts_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"), "md")
}

/// Sentences of ideographs drawn at random, which no memo helps with.
pub fn cjk() -> Vec<String> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut sentence = || (0..30).map(|_| rng.random_range('\u{4E00}'..'\u{5A00}')).chain(['。']).collect();
    (0..2000).map(|_| sentence()).collect()
}

/// Each is different, so that the memo sees nothing twice that it would not in real use.
fn distinct_tools() -> Vec<Value> {
    let Some(folder) = env::var_os("CTXBUDGET_CATALOGS") else { return made_up_tools() };
    let catalogs = texts_in(folder.as_ref(), "json").into_iter().filter(|text| text.len() < LARGEST_CATALOG);
    catalogs
        .flat_map(|text| serde_json::from_str::<Value>(&text).ok()?["tools"].as_array().cloned())
        .flatten()
        .collect()
}

fn made_up_tools() -> Vec<Value> {
    let manual = prose().concat();
    let words: Vec<&str> = manual.split_whitespace().collect();
    let names: Vec<&str> =
        words.iter().copied().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut phrase = |from: &[&str], count, joint| {
        (0..count).filter_map(|_| from.choose(&mut rng).copied()).collect::<Vec<_>>().join(joint)
    };
    let mut tool = || {
        let properties: Value = (0..6)
            .map(|_| (phrase(&names, 2, "_"), json!({ "type": "string", "description": phrase(&words, 14, " ") })))
            .collect();
        json!({ "name": phrase(&names, 3, "_"), "description": phrase(&words, 50, " "), "inputSchema": { "type": "object", "properties": properties } })
    };
    (0..1400).map(|_| tool()).collect()
}

pub fn tool_texts() -> Vec<String> {
    internals::catalog_texts(&json!({ "tools": distinct_tools() }).to_string())
}

pub fn tools(count: usize) -> Vec<Value> {
    let renamed = |(mut tool, number): (Value, usize)| {
        tool["name"] = format!("{}_{number}", tool["name"].as_str().unwrap_or_default()).into();
        tool
    };
    distinct_tools().into_iter().cycle().zip(0..count).map(renamed).collect()
}

pub fn transcript(requests: u32) -> String {
    let result: String = prose().concat().chars().take(2500).collect();
    let pair = |n| {
        let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 30_000 + n, "cache_creation_input_tokens": 900, "output_tokens": 200 });
        let call = json!({ "type": "tool_use", "id": format!("t{n}"), "name": "Read", "input": { "file_path": "src/lib.rs" } });
        let answer = json!({ "id": format!("m{n}"), "model": "claude-opus-5", "usage": usage, "content": [call] });
        let content =
            json!({ "content": [{ "type": "tool_result", "tool_use_id": format!("t{n}"), "content": result }] });
        let line = |kind, message| json!({ "type": kind, "uuid": format!("{kind}{n}"), "timestamp": "2026-08-01T10:00:00.000Z", "message": message });
        let mut reply = line("user", content);
        reply["toolUseResult"] = result.clone().into();
        format!("{}\n{reply}\n", line("assistant", answer))
    };
    (0..requests).map(pair).collect()
}
