//! Measures recorded sessions into a scenario that generates their like: figures only, with no name or text.
//!
//! `tables` has what all the sessions share. Sessions with the same settings make a group, in which each keeps its own
//! length and growth as a sketch.

mod conversation;
mod tables;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::profile::WorkloadShape;
use super::replay::{Guess, History};
use crate::claude_code::client::{MODE_VARIABLE, Mode, Version};
use crate::error::Result;
use crate::limits;
use crate::scenario::format::{ClientSection, GroupSection, Synthetic};
use crate::scenario::values::TokenChange;
use crate::scenario::{EnvValue, FORMAT_VERSION, Scenario, ScenarioDraft, ScenarioFile, ServerSection, Whole};
use crate::setup::SizedSetup;
use crate::stats::nearest_to_mean;
use conversation::ConversationFigures;

/// The name of the one server that stands for all of the sessions' own.
pub const FITTED_SERVER: &str = "typical";
/// Beyond this many, one sketch stands for several sessions of a like cost.
const MOST_SKETCHES: usize = 200;

/// Conversations that are generated with the same settings.
struct FittedGroup {
    setup: GroupSection,
    /// The cheapest first.
    members: Vec<ConversationFigures>,
}

pub fn fit(history: &History) -> Result<ScenarioFile> {
    let version = median_release(history);
    let with_search = history.sessions().filter(|session| session.had_search_on()).count();
    let mode = if 2 * with_search >= history.sessions().len() { Mode::True } else { Mode::False };
    let (sessions, subagents) = measure(history, version);
    let mut file = ScenarioFile {
        schema_version: Some(Whole(FORMAT_VERSION)),
        client: version.map(|version| ClientSection { version: Some(version), ..ClientSection::default() }),
        env: Some([(MODE_VARIABLE.to_owned(), EnvValue(mode.to_string()))].into()),
        servers: Some(
            mean_server(&sessions, history).map(|server| (FITTED_SERVER.to_owned(), server)).into_iter().collect(),
        ),
        ..ScenarioFile::default()
    };
    let (sessions, subagents) = (FittedGroup::of(sessions), FittedGroup::of(subagents));
    let mut workload = tables::measure(history.sessions());

    // The offsets and the scales are what the scenario lacks without them, so it is sized once as it stands.
    let bare = |groups: &[FittedGroup]| unless_empty(groups.iter().map(FittedGroup::bare).collect());
    (workload.groups, workload.subagent_groups) = (bare(&sessions), bare(&subagents));
    file.workload = Some(workload.clone());
    let sized = SizedSetup::new(&Scenario::resolve(ScenarioDraft::new(file.clone()))?);
    let completed = |groups: &[FittedGroup], setups: Vec<&SizedSetup>| {
        let each = groups.iter().map(|group| group.members.len()).sum::<usize>().div_ceil(MOST_SKETCHES);
        let complete = |(group, sized): (&FittedGroup, &SizedSetup)| {
            let profile = WorkloadShape::new(&workload, sized.counter.generation);
            group.complete(sized.startup(mode).tokens(), &profile, each)
        };
        unless_empty(groups.iter().zip(setups).map(complete).collect())
    };
    let groups = completed(&sessions, sized.groups().collect());
    let subagent_groups = completed(&subagents, sized.with_agents().skip(1).collect());
    file.workload = Some(crate::scenario::WorkloadSection { groups, subagent_groups, ..workload });
    Ok(file)
}

/// The release that sent the median request. Releases differ in their built-in tools and in when the cache misses.
fn median_release(history: &History) -> Option<Version> {
    let mut releases: Vec<Version> =
        history.sessions().flat_map(|one| &one.turns).filter_map(|turn| turn.version).collect();
    let middle = releases.len().checked_sub(1)? / 2;
    Some(*releases.select_nth_unstable(middle).1)
}

/// The sessions, and their subagents.
fn measure(history: &History, version: Option<Version>) -> (Vec<ConversationFigures>, Vec<ConversationFigures>) {
    let of_session = |number: usize| {
        let inferred = history.infer(number, Guess::Likeliest);
        let figures = |inferred| ConversationFigures::new(inferred, version, &history.prices);
        let mut main = figures(&inferred.main)?;
        let mut subagents: Vec<ConversationFigures> = inferred.subagents.iter().filter_map(figures).collect();
        // A subagent on its session's model names none, so it follows when a scenario changes the model.
        let own = main.setup.model.as_deref().unwrap_or_default();
        for subagent in &mut subagents {
            subagent.setup.model.take_if(|model| [own, own.trim_end_matches("[1m]")].contains(&model.as_str()));
        }
        main.subagents = subagents.len() as u32;
        Some((main, subagents))
    };
    let (sessions, subagents): (Vec<_>, Vec<_>) =
        (0..history.sessions().len()).into_par_iter().filter_map(of_session).unzip();
    (sessions, subagents.into_iter().flatten().collect())
}

/// One server that has as many tools as a request had on average, for the generated calls to go to.
fn mean_server(sessions: &[ConversationFigures], history: &History) -> Option<ServerSection> {
    let tools = per_request(sessions, |session| session.mcp_tools as f64);
    let tokens = per_request(sessions, |session| session.definition_tokens as f64);
    let synthetic = Synthetic { tools: Whole::nearest(tools.ceil()), tokens_per_tool: Whole::nearest(tokens / tools) };
    let basis = match history.sessions_with_only_used_tools() {
        0 => "estimated from recorded sessions",
        _ => {
            "estimated from recorded sessions, which may lack unused tools, so tool search may save much more than is shown"
        }
    };
    let estimated = history.leaves_open(Guess::ToolSizes(1.0)).then(|| basis.into());
    (tools > 0.0).then(|| ServerSection { synthetic: Some(synthetic), estimated, ..ServerSection::default() })
}

/// A mean in which each conversation counts by its requests, as its startup context does in the bill.
fn per_request(conversations: &[ConversationFigures], figure: impl Fn(&ConversationFigures) -> f64) -> f64 {
    let requests: f64 = conversations.iter().map(|one| f64::from(one.requests)).sum();
    conversations.iter().map(|one| f64::from(one.requests) * figure(one)).sum::<f64>() / requests
}

fn unless_empty(groups: Vec<GroupSection>) -> Option<Vec<GroupSection>> {
    (!groups.is_empty()).then_some(groups)
}

impl FittedGroup {
    /// The costliest group comes first. Those past the limit join one of the same model, or else the first.
    fn of(conversations: Vec<ConversationFigures>) -> Vec<Self> {
        let mut by_setup = IndexMap::<String, Vec<ConversationFigures>>::new();
        for conversation in conversations {
            by_setup.entry(serde_json::json!(conversation.setup).to_string()).or_default().push(conversation);
        }
        let mut groups: Vec<Self> =
            by_setup.into_values().map(|members| Self { setup: members[0].setup.clone(), members }).collect();
        groups.sort_by(|a, b| b.usd().total_cmp(&a.usd()));
        for small in groups.split_off(groups.len().min(limits::GROUPS)) {
            let host = groups.iter().position(|group| group.setup.model == small.setup.model).unwrap_or(0);
            groups[host].members.extend(small.members);
        }
        groups.iter_mut().for_each(|group| group.members.sort_by(|a, b| a.usd.total_cmp(&b.usd)));
        groups
    }

    fn usd(&self) -> f64 {
        self.members.iter().map(|one| one.usd).sum()
    }

    fn bare(&self) -> GroupSection {
        GroupSection { sessions: Some(vec![Default::default()]), ..self.setup.clone() }
    }

    /// `modelled_startup` is the group's with no offset. A sketch stands for `each` conversations, and is of the one
    /// whose cost is nearest to their mean.
    fn complete(&self, modelled_startup: u64, profile: &WorkloadShape, each: usize) -> GroupSection {
        let offset = per_request(&self.members, |one| one.startup_tokens as f64) - modelled_startup as f64;
        let sketch = |alike: &[ConversationFigures]| {
            nearest_to_mean(alike, |one| one.usd).map(|one| one.sketch(alike.len(), profile))
        };
        GroupSection {
            baseline_offset: Some(TokenChange::nearest(offset.round() as i64)),
            sessions: Some(self.members.chunks(each).filter_map(sketch).collect()),
            ..self.bare()
        }
    }
}
