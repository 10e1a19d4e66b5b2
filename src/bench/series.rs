//! A series: every task under every option, some number of times, within a limit of dollars.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::arguments::Arguments;
use super::invocation::Invocation;
use super::masks::Masks;
use super::store::Store;
use super::tasks::Task;
use crate::answers::bench::Prediction;

pub struct Series {
    /// One for each option, the reference first.
    pub invocations: Vec<Invocation>,
    /// For each option.
    pub predictions: Vec<Option<Prediction>>,
    pub tasks: Vec<Task>,
    pub rounds: u32,
    /// For the whole folder, with what earlier commands spent in it.
    pub max_usd: f64,
    /// For each program that is started.
    pub timeout: Duration,
    pub claude: String,
    /// The user's own further arguments to it.
    pub arguments: Arguments,
    /// Whether the user's settings or arguments choose a permission mode.
    pub has_permission_mode: bool,
    pub masks: Masks,
    pub working_folder: PathBuf,
    pub store: Store,
}

pub fn checksum(value: &impl Serialize) -> u32 {
    crc32fast::hash(&serde_json::to_vec(value).expect("every key is a string"))
}
