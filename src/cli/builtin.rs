//! The commands that need no scenario.

use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::args::{Force, Output};
use super::commands::Cli;
use super::output;
use crate::answers::{GateStatus, listings};
use crate::error::Result;
use crate::files;
use crate::report::views;
use crate::scenario::ScenarioFile;
use crate::tools::build_preset;

pub fn init(file: &Path, force: &Force) -> Result<GateStatus> {
    files::write_file(file, include_bytes!("starter.json"), force.existing())?;
    output::wrote(file);
    Ok(GateStatus::Passes)
}

pub fn presets(
    word: Option<&str>,
    model: Option<String>,
    to_measure: &[PathBuf],
    output: &Output,
) -> Result<GateStatus> {
    for path in to_measure {
        output::print(format!("{}\n", serde_json::json!(build_preset::measure(path)?)).as_bytes())?;
    }
    if to_measure.is_empty() {
        let presets = listings::presets(word, model)?;
        output.show(&presets, || views::listings::presets(&presets))?;
    }
    Ok(GateStatus::Passes)
}

pub fn models(output: &Output) -> Result<GateStatus> {
    let models = listings::models();
    output.show(&models, || views::listings::models(&models))?;
    Ok(GateStatus::Passes)
}

pub fn schema() -> Result<GateStatus> {
    output::print(format!("{:#}\n", serde_json::json!(ScenarioFile::json_schema())).as_bytes())?;
    Ok(GateStatus::Passes)
}

pub fn completions(shell: clap_complete::Shell) -> Result<GateStatus> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ctxbudget", &mut script);
    output::print(&script)?;
    Ok(GateStatus::Passes)
}
