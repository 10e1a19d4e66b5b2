//! What a project's transcripts add to its files: the release, the window, and what is called nearby.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::progress::Meter;
use crate::claude_code::client::{Client, LONG_WINDOW, Model, RELEASES, Version};
use crate::claude_code::config::{ClientConfig, SetupFact};
use crate::claude_code::transcript::{self, Recording, Recordings, Turn};
use crate::error::Result;
use crate::finding::{Finding, Findings};
use crate::scenario::{Patch, Scenario, ScenarioDraft, ScenarioFile};
use crate::units::distinct;

/// The client updates itself, so an older session does not show the release that the next one will have.
const RELEASE_LASTS_DAYS: f64 = 30.0;

pub fn read_history(setup: &ClientConfig, findings: &mut Findings) -> Option<(PathBuf, Arc<Recordings>)> {
    let has_sessions = |folder: &PathBuf| transcript::files_at(folder).is_ok_and(|files| !files.is_empty());
    let folder = setup.machine.history_folder().filter(has_sessions)?;
    match transcript::read_all(std::slice::from_ref(&folder), None, &Meter::new("Reading")) {
        Ok(recordings) => Some((folder, Arc::new(recordings))),
        Err(error) => {
            let cause = error.to_string().replace('\n', "; ");
            findings.push(Finding::warning("workload.transcripts", SetupFact::SessionsNotUsed { cause }));
            None
        }
    }
}

/// A program's runs choose their own model and settings, so they speak for the user only where there is nothing else.
pub fn last_session(recordings: &Recordings) -> Option<&Recording> {
    let ended = |session: &Recording| session.ended().unwrap_or_default();
    recordings.sessions.iter().max_by(|a, b| b.is_headless().cmp(&a.is_headless()).then(ended(a).total_cmp(&ended(b))))
}

/// No file holds the release, but a recent transcript shows it.
pub fn learn_release(session: &Recording, stated: Option<Version>, file: &mut ScenarioFile, findings: &mut Findings) {
    let now = jiff::Timestamp::now().as_second() as f64;
    let is_recent = session.ended().is_some_and(|ended| now - ended <= RELEASE_LASTS_DAYS * 86_400.0);
    let version = session.turns.last().and_then(|last| last.version);
    let version = version.filter(|version| is_recent || *version > RELEASES.newest);
    file.client.get_or_insert_default().version = version;
    findings.push(Finding::assumption(
        "client",
        SetupFact::TakenFromLastSession { is_too_old: version.or(stated).is_none() },
    ));
}

/// Some plans give a model its long window with no `[1m]`, and a transcript records none. It shows only in
/// a request that the usual window could not have held. Where the user has the client compact earlier, the last session
/// cannot show it, so any may.
pub fn learn_long_window(last: &Recording, all: &[Recording], file: &mut ScenarioFile) -> Result<Option<Finding>> {
    let settings = Scenario::resolve(ScenarioDraft::new(file.clone()))?.settings;
    let (client, sessions) =
        (Client::new(&settings), if settings.sets_compaction_window() { all } else { std::slice::from_ref(last) });
    let model = client.model.id.clone();
    let too_large =
        sessions.iter().flat_map(|session| &session.turns).filter(|turn| turn.last_context() > client.window());
    let of_this_model = too_large.filter(|turn| Model::find(&turn.model, &model).id == model);
    let largest = of_this_model.map(Turn::last_context).max();
    let (Some(context_tokens), Some(named)) = (largest, &mut file.model) else { return Ok(None) };
    if !client.model.offers_1m || named.ends_with("[1m]") || client.window() >= LONG_WINDOW.into() {
        return Ok(None);
    }
    *named += "[1m]";
    Ok(Some(Finding::warning("model", SetupFact::LongWindowFromLastSession { model, context_tokens })))
}

/// The same setup, as a change to the one that earlier sessions had. A transcript does not name a pinned server's
/// tools, so their tokens would otherwise pass for a part of the client's own, and never go.
pub fn since_unpinned(draft: ScenarioDraft, once_pinned: &[&String]) -> Result<ScenarioDraft> {
    let is_unpinned = |name: &&&String| {
        draft.file.servers.iter().flatten().any(|(own, server)| own == **name && server.always_load.is_none())
    };
    let with_pins = |value: Value| -> Patch {
        once_pinned
            .iter()
            .filter(is_unpinned)
            .map(|name| Patch::setting(&["servers", name, "alwaysLoad"], value.clone()))
            .collect()
    };
    draft.patched(&with_pins(true.into()))?.restated().patched(&with_pins(Value::Null))
}

/// The MCP tools that sessions call in the other folders in which this one's settings hold.
pub fn called_elsewhere(setup: &ClientConfig) -> Vec<String> {
    let read = |folder: PathBuf| transcript::read_all(&[folder], None, &()).ok();
    let tools = |recordings: Recordings| {
        let calls = recordings.sessions.iter().flat_map(Recording::conversations).flat_map(Recording::calls);
        distinct(calls.filter(|call| call.is_mcp()).map(|call| call.tool.to_string()))
    };
    distinct(setup.machine.related_history_folders().into_iter().filter_map(read).flat_map(tools))
}
