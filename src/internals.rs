//! The inner stages, each behind one call, for the benchmarks and the fuzz targets. No part of the API.

use std::path::Path;

use crate::answers::{check, compare, replay};
use crate::catalog::{self, Partial};
use crate::claude_code::config::context_report::ContextReport;
use crate::claude_code::config::front_matter::FrontMatter;
use crate::claude_code::config::{ClientConfig, Flags, Machine};
use crate::claude_code::transcript::{self, Interner, Recordings};
use crate::compare::{Depth, Question, Study};
use crate::report::format::{html, markdown, terminal};
use crate::report::views::{self, Detail};
use crate::scenario::{Patch, Scenario, ScenarioDraft};
use crate::setup::SizedSetup;
use crate::tokens::{Counter, Generation};
use crate::tools::{search, slim};
use crate::workload::Workload;
use crate::{Mode, sim, workload};

const NO_FILE: &str = "input";

/// Counts with a tokenizer as `--tokenizer` names it, in the generation `v3` or `v4.7`.
pub fn count_text(tokenizer: &str, generation: &str, text: &str) -> u32 {
    let generation = serde_json::from_value::<Generation>(generation.into()).expect("a generation's name");
    Counter { tokenizer: tokenizer.parse().expect("a tokenizer's name"), generation }.text(text)
}

/// The schemas and descriptions of a catalog, as the counters see them.
pub fn catalog_texts(text: &str) -> Vec<String> {
    let catalogs = catalog::parse(Path::new(NO_FILE), text, Partial::Accept).unwrap_or_default();
    let tools =
        catalogs.iter().flat_map(|catalog| &catalog.tools).filter_map(|tool| Some((&tool.name, tool.definition()?)));
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let shown = |(name, definition): (&String, &catalog::Definition)| {
        format!(
            "{{\"description\": {}, \"name\": {}, \"parameters\": {}}}",
            quoted(&definition.description),
            quoted(name),
            definition.schema.sorted
        )
    };
    tools.map(shown).collect()
}

/// The number of tools in a catalog.
pub fn load_catalog(text: &str) -> usize {
    catalog::parse(Path::new(NO_FILE), text, Partial::Accept)
        .map_or(0, |catalogs| catalogs.iter().map(|catalog| catalog.tools.len()).sum())
}

/// Gives `measure` a function that ranks a query on a kept index, and one that loads the tools first.
/// Each returns its number of matches.
pub fn with_search(scenario: &Scenario, measure: impl FnOnce(&dyn Fn(&str) -> usize, &dyn Fn(&str) -> usize)) {
    let kept = SizedSetup::new(scenario);
    let afresh = |query: &str| {
        let mut scenario = scenario.clone();
        scenario.size_cache = std::sync::Arc::default();
        SizedSetup::new(&scenario).search_index().rank(query).len()
    };
    measure(&|query| kept.search_index().rank(query).len(), &afresh);
}

/// Searches for each tool by its own name, and returns how many it tried.
pub fn search_own_names(scenario: &Scenario) -> usize {
    search::search(scenario, &search::SearchQuestion::OwnNames).map_or(0, |searched| searched.checked)
}

/// The tokens of a catalog once it is slimmed, or 0 if it cannot be read.
pub fn slim_catalog(text: &str) -> u64 {
    slim::slim(Path::new(NO_FILE), text, &slim::SlimOptions::default()).map_or(0, |slimmed| slimmed.tokens.new)
}

/// Gives `measure` a function that generates the scenario's sessions, and one that runs them with search
/// on. Each works on one thread, and returns its number of requests.
pub fn with_sessions(scenario: &Scenario, measure: impl FnOnce(&dyn Fn() -> u64, &dyn Fn() -> u64)) {
    let sized = SizedSetup::new(scenario);
    let workload = Workload::new(scenario, &sized).expect("a valid workload");
    let all = || (0..workload.about.sessions).map(|number| workload.session(number));
    let (sessions, startup) = (all().collect::<Vec<_>>(), sized.startup(Mode::True));
    let requests = |session: &workload::session::Session| {
        session.steps.iter().filter(|step| matches!(step, workload::session::Step::Request(_))).count() as u64
    };
    measure(&|| all().map(|session| requests(&session)).sum(), &|| {
        sessions.iter().map(|session| u64::from(sim::run(&startup, session).requests)).sum()
    });
}

/// The number of requests in a transcript.
pub fn read_transcript(bytes: &[u8]) -> usize {
    transcript::read(Path::new(NO_FILE), bytes, &Interner::default()).map_or(0, |recording| recording.turns.len())
}

/// Reads, replays and fits a transcript.
pub fn exercise_transcript(bytes: &[u8]) {
    let recording = transcript::read(Path::new(NO_FILE), bytes, &Interner::default())
        .ok()
        .filter(|recording| !recording.turns.is_empty());
    if let Some(recording) = recording {
        let recordings = std::sync::Arc::new(Recordings { sessions: vec![recording], ..Recordings::default() });
        let scenario = Scenario::of_recordings(recordings);
        let study = Question::of(&scenario, None).and_then(|question| Study::new(&scenario, &question));
        let Ok(replay) = study.and_then(|study| replay::replay(&study, &())) else { return };
        assert!(
            !terminal::render(&views::replay::replay(&replay, Detail::Full), 80).is_empty()
                && replay.worst_cost_error.is_finite()
        );
        if let Ok(Some(history)) = workload::replay::History::of(&scenario) {
            assert!(Scenario::from_json(&workload::fit(&history).expect("any sessions fit").to_text()).is_ok());
        }
    }
}

/// Reads a scenario, checks it, and if it is small, compares modes and renders the result. It opens no file.
pub fn exercise_scenario(text: &str) {
    let Ok(mut draft) = ScenarioDraft::parse(Path::new(NO_FILE), text, None) else { return };
    draft.file.tokenizer = None;
    let names_files = draft.file.paths().next().is_some();
    let Some(scenario) = (!names_files).then(|| Scenario::resolve(draft).ok()).flatten() else { return };
    if scenario.servers.iter().map(|server| server.catalog.tools.len()).sum::<usize>() > 500 {
        return;
    }

    let Ok(scenario) = scenario.patched(&Patch::setting(&["workload", "sessions"], 2)) else { return };
    let is_short =
        Workload::new(&scenario, &SizedSetup::new(&scenario)).is_ok_and(|workload| workload.mean_requests() < 500.0);
    let checked = || check::check(&Study::new(&scenario, &Question::of_one(&scenario, None))?);
    if let Some(Ok(check)) = is_short.then(checked) {
        markdown::render(&views::check::check(&check, Detail::Full));
    }
    let compared =
        || compare::compare(&Study::new(&scenario, &Question::of(&scenario, None)?)?, Depth::WithConfidence, &());
    if let Some(Ok(comparison)) = is_short.then(compared) {
        let mut figures = comparison.ranking.options.iter().flat_map(|option| option.metrics.values());
        assert!(figures.all(|stat| stat.mean.is_finite()));
        html::render(&views::compare::compare(&comparison));
    }
}

/// Reads text as an entry of an MCP config, as front matter, as the output of `/context`, and as each value of a flag.
pub fn exercise_small_parsers(text: &str) {
    let nowhere = Path::new("/nonexistent").to_owned();
    let variables = [("TOKEN".to_owned(), "made-up".to_owned())].into();
    let machine = Machine {
        working_folder: nowhere.clone(),
        project: nowhere.clone(),
        home: None,
        managed_folder: nowhere,
        variables,
    };
    if let (Ok(setup), Ok(serde_json::Value::Object(mut entry))) =
        (ClientConfig::read(machine, &Flags::default()), serde_json::from_str(text))
    {
        entry.shift_remove("envFile");
        drop(setup.typed_entry("server", &entry.into()));
    }
    drop(FrontMatter::of(text));
    drop(ContextReport::parse(Path::new(NO_FILE), text));
    drop((
        text.parse::<Mode>(),
        text.parse::<crate::answers::sweep::Over>(),
        text.parse::<crate::claude_code::client::release::Version>(),
    ));
    crate::claude_code::client::models::Model::find(text, "claude-opus-5");
}
