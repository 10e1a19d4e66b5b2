//! Runs what the advisers propose, and keeps what the judge finds better than the present setup.
//!
//! A saving is the simulation of the present setup, less that of the change. A recorded bill is on neither side, so
//! that an error of the simulator is not taken for a saving.

use serde::Serialize;
use serde_json::Value;

use super::advisers::{self, Surroundings};
use super::proposal::Proposal;
use super::recorded_saving::RecordedSaving;
use super::settings_change::SettingsChange;
use super::words::{GatewayFact, Weighed, by_hand, describe};

use crate::claude_code::client::settings_file::{FileEdit, MANAGED_FILE};

use crate::compare::{Confidence, Depth, Metric, OptionSet, ResolvedOption, Results, Status, Study};
use crate::error::Result;
use crate::finding::Finding;
use crate::progress::Progress;
use crate::stats::Range;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub proposal: Proposal,
    /// What it brings, how sure that is, and what else to weigh.
    pub text: String,
    /// The saving over all recorded sessions, or else in one session. None where the present setup's sessions stop.
    pub saving_usd: Option<f64>,
    /// The saving as a share of the simulated cost under the present setup.
    pub saving_share: Option<f64>,
    /// The least and the greatest such share under the assumptions that were tried.
    pub saving_range: Option<Range>,
    /// Whether the saving rests on how the work goes with less text, or with another model.
    pub is_estimate: bool,
    /// Whether it may make the work worse, which only real runs can show.
    pub needs_bench: bool,
    pub confidence: Option<Confidence>,
    pub depends_on: Vec<&'static str>,
    /// The setup's status once the change is made.
    pub status: Status,
    pub startup_tokens: u64,
    /// How many of the recorded sessions the change makes cheaper.
    pub cheaper_sessions: usize,
    pub dearer_sessions: usize,
    /// The JSON to merge into Claude Code's settings or, for pins, into its MCP config.
    pub settings: Option<Value>,
    /// Where `settings` goes, if that is known.
    pub file: Option<String>,
    /// Empty where no setting of the user's carries it out, or where its file is not known.
    pub edits: Vec<FileEdit>,
    /// What to do in place of edits, or why there are none.
    pub by_hand: Option<String>,
    #[serde(skip)]
    pub change: SettingsChange,
}

/// Changes that mend a problem come first, then the largest savings, and last the estimates. Each was run alone, so
/// they do not add up.
pub fn advise(study: &Study, around: Surroundings, progress: &dyn Progress) -> Result<Vec<Advice>> {
    let proposals = advisers::propose(&study.varied(|_| Vec::new())?, around)?;
    let varied = study.varied(|present| Proposal::variations(&proposals, &present.scenario().draft))?;
    let results = Results::of(varied, Depth::AnswerOnly, progress)?;

    // Trials take long, so most proposals get them only if they pay. A mode or a gateway's fix may instead be safer.
    let is_promising = |option: &usize| {
        matches!(proposals[option - 1], Proposal::Mode { .. } | Proposal::Gateway { .. })
            || results.only(&[0, *option]).judge(None).calls_for_a_change()
    };
    let options: Vec<usize> = std::iter::once(0).chain((1..=proposals.len()).filter(is_promising)).collect();
    let results = results.only(&options).with_trials()?;
    let proposal = |place: usize| &proposals[options[place] - 1];

    let mut alternatives = indexmap::IndexMap::<String, Vec<usize>>::new();
    for place in (1..options.len()).filter(|&place| results.only(&[0, place]).judge(None).calls_for_a_change()) {
        alternatives.entry(proposal(place).id()).or_default().push(place);
    }
    let best = alternatives.values().map(|places| places[results.only(places).judge(None).equals[0]]);
    let mut advice: Vec<Advice> = best.map(|place| Advice::new(proposal(place), &results.only(&[0, place]))).collect();
    let share = |advice: &Advice| advice.saving_share.unwrap_or(0.0);
    let tier = |advice: &Advice| (advice.status, advice.is_estimate);
    advice.sort_by(|one, other| tier(one).cmp(&tier(other)).then(share(other).total_cmp(&share(one))));
    Ok(advice)
}

/// What a gateway costs one option of a comparison, if the judge finds that forwarding references does better.
pub fn gateway_finding(options: &OptionSet, option: &ResolvedOption) -> Result<Option<Finding>> {
    let Some(proposal @ Proposal::Gateway { is_known_to_reject }) =
        advisers::gateway(&options.varied(option, Vec::new())?)
    else {
        return Ok(None);
    };
    let varied = options.varied(option, vec![Proposal::variation(&[proposal], &option.scenario().draft)])?;
    let results = Results::of(Study { teams: vec![varied] }, Depth::AnswerOnly, &())?;
    let fact = GatewayFact::new(is_known_to_reject, saving_share(&results));
    Ok(results.judge(None).calls_for_a_change().then(|| Finding::caution("client.gatewayForwardsReferences", fact)))
}

/// The share of the first option's cost that the second saves.
fn saving_share(results: &Results) -> Option<f64> {
    let assessed = results.assessed(None);
    (assessed[0].has_figures && assessed[0].key.score > 0.0)
        .then(|| 1.0 - assessed[1].key.score / assessed[0].key.score)
}

impl Advice {
    /// `results` has the present setup, and then the proposal.
    fn new(proposal: &Proposal, results: &Results) -> Self {
        let (judgement, runs, lead) = (results.judge(None), results.weighted(None), results.study.fullest_team());
        let (change, recorded) = (SettingsChange::for_all_teams(&results.study), RecordedSaving::of(results));
        let saving_usd = recorded.map_or_else(|| -runs.difference(1, 0, Metric::CostUsd).mean, |recorded| recorded.usd);
        let (recorded, saving_share) = (recorded.unwrap_or_default(), saving_share(results));
        let weighed = Weighed {
            proposal,
            saving: saving_share.map(|share| (share, saving_usd)),
            saving_range: saving_share.and(results.range_of_saving(1)),
            sessions: recorded.sessions.round() as usize,
            dearer_sessions: recorded.dearer.round() as usize,
            months: results.study.teams[lead].first().replayer().and_then(|replayer| replayer.history.months()),
            more_compactions: (runs.difference(1, 0, Metric::Compactions).mean * recorded.sessions).round() as usize,
        };
        Self {
            id: proposal.id(),
            name: proposal.to_string(),
            proposal: proposal.clone(),
            text: describe(&weighed, &judgement),
            saving_usd: saving_share.map(|_| saving_usd),
            saving_share,
            saving_range: weighed.saving_range,
            is_estimate: proposal.is_estimate(),
            needs_bench: proposal.needs_bench(),
            confidence: judgement.confidence,
            depends_on: judgement.depends_on(),
            status: judgement.statuses[1],
            startup_tokens: results.runs[lead].options[1].startup_tokens,
            cheaper_sessions: recorded.cheaper.round() as usize,
            dearer_sessions: weighed.dearer_sessions,
            file: (change.managed && change.settings_json.is_some()).then(|| MANAGED_FILE.into()),
            settings: change.settings_json.clone().or(change.mcp_json.clone()),
            edits: Vec::new(),
            by_hand: by_hand(proposal),
            change,
        }
    }

    /// For a command that has not read the user's files. It cannot repeat a list of rules that it has not seen, or say
    /// which file has a server's entry, so those get no edit.
    pub fn direct_to(&mut self, settings_file: &str) {
        if self.change.settings_json.is_some() && !self.change.managed {
            self.file = Some(settings_file.into());
        }
        let patch = self.change.as_merge_patch().filter(|patch| patch["permissions"].is_null());
        self.edits.extend(patch.map(|patch| FileEdit {
            file: settings_file.into(),
            path: settings_file.into(),
            patch,
        }));
    }
}
