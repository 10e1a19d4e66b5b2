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
use crate::claude_code::client::MemoryKind;
use crate::claude_code::client::settings_file::{FileEdit, MANAGED_FILE};
use crate::compare::phrases::it_depends;
use crate::compare::{Confidence, Depth, Judgement, Metric, OptionSet, ResolvedOption, Results, Status, Study};
use crate::error::Result;
use crate::finding::{Finding, facts};
use crate::progress::Progress;
use crate::stats::Range;
use crate::units::{grouped, percent, quantity, rough_usd, usd};

facts! {
    /// A `saving_share` is of a session's cost. It is None where sessions only finish with search on.
    pub enum GatewayFact {
        #[display("The gateway keeps tool search from working. If it forwarded tool_reference blocks, {}.",
                  gain(*saving_share))]
        GatewayBlocksSearch { saving_share: Option<f64> },
        #[display("If the gateway forwards tool_reference blocks, {}; if it does not, every request would fail. Ask \
                   its owner, and then set client.gatewayForwardsReferences.", gain(*saving_share))]
        GatewayMayAllowSearch { saving_share: Option<f64> },
    }
}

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
    let vary = |present: &ResolvedOption| {
        proposals.chunks(1).map(|one| Proposal::variation(one, &present.scenario().draft)).collect()
    };
    let results = Results::of(study.varied(vary)?, Depth::AnswerOnly, progress)?;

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
        let mut advice = Self {
            id: proposal.id(),
            name: proposal.to_string(),
            proposal: proposal.clone(),
            text: String::new(),
            saving_usd: saving_share.map(|_| saving_usd),
            saving_share,
            saving_range: saving_share.and(results.range_of_saving(1)),
            is_estimate: proposal.is_estimate(),
            needs_bench: proposal.needs_bench(),
            confidence: judgement.confidence,
            depends_on: judgement.depends_on(),
            status: judgement.statuses[1],
            startup_tokens: results.runs[lead].options[1].startup_tokens,
            cheaper_sessions: recorded.cheaper.round() as usize,
            dearer_sessions: recorded.dearer.round() as usize,
            file: (change.managed && change.settings_json.is_some()).then(|| MANAGED_FILE.into()),
            settings: change.settings_json.clone().or(change.mcp_json.clone()),
            edits: Vec::new(),
            by_hand: by_hand(proposal),
            change,
        };
        let more_compactions = runs.difference(1, 0, Metric::Compactions).mean * recorded.sessions;
        let months = results.study.teams[lead].first().replayer().and_then(|replayer| replayer.history.months());
        let basis = Basis {
            sessions: recorded.sessions.round() as usize,
            months,
            more_compactions: more_compactions.round() as usize,
        };
        advice.text = advice.describe(&judgement, &basis);
        advice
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

    fn describe(&self, judgement: &Judgement, basis: &Basis) -> String {
        let Basis { sessions: recorded_sessions, months, more_compactions } = *basis;
        let mended = match judgement.statuses[0] {
            present if present <= self.status => None,
            Status::Fails => Some("As it is, sessions fail or stop early."),
            Status::OverBudget => Some("As it is, the setup is over its budget."),
            _ => Some("As it is, sessions may fail."),
        };
        let saving = match (&self.proposal, self.saving_share.zip(self.saving_usd)) {
            (Proposal::Gateway { is_known_to_reject }, _) => {
                Some(GatewayFact::new(*is_known_to_reject, self.saving_share).to_string())
            }
            (_, Some((share, _))) if share < 0.0 => Some(format!("This costs {} more.", percent(-share))),
            (Proposal::Memory { tokens, .. }, Some((share, saved))) => {
                let monthly = months.map(|months| format!(", or about {} a month", rough_usd(saved / months)));
                let cost = match recorded_sessions {
                    0 => format!("{} of a typical session", percent(share)),
                    sessions => {
                        format!("{} ({}) on your {}", rough_usd(saved), percent(share), quantity(sessions, "session"))
                    }
                };
                let size = grouped(*tokens);
                Some(format!(
                    "These {size} tokens cost {cost}{}. You save the part that you cut.",
                    monthly.unwrap_or_default()
                ))
            }
            (_, Some((share, _))) if recorded_sessions == 0 => {
                Some(format!("This saves {} of a session's cost.", percent(share)))
            }
            (_, Some((share, saved))) if self.is_estimate => Some(format!(
                "This saves an estimated {} ({}{}) on your {}.",
                rough_usd(saved),
                percent(share),
                self.saving_range.and_then(between).unwrap_or_default(),
                quantity(recorded_sessions, "session")
            )),
            (_, Some((share, saved))) => Some(format!(
                "This saves {} ({}) on your {}.",
                usd(saved),
                percent(share),
                quantity(recorded_sessions, "session")
            )),
            (_, None) => None,
        };
        let caveat = match self.proposal {
            Proposal::CapResults { .. } => {
                Some("A longer result goes to a file, and the estimate allows for the model looking through it.".into())
            }
            Proposal::CompactionWindow { .. } => Some(format!(
                "It adds {}. The estimate allows for files that are read again, but not for work that a summary \
                 forgets.",
                quantity(more_compactions, "compaction")
            )),
            Proposal::SubagentModel { .. } => Some(
                "That assumes the same work in as many requests. Whether it is as good is a matter of quality, which \
                 only `ctxbudget bench` can judge."
                    .into(),
            ),
            Proposal::Memory { .. } => None,
            _ if self.dearer_sessions > 0 => {
                Some(format!("It makes {} of them dearer.", grouped(self.dearer_sessions as u64)))
            }
            _ => None,
        };
        let left = match self.status {
            Status::OverBudget => Some("The setup is still over its budget."),
            Status::MayFail => Some("Sessions may still fail; `ctxbudget compare` says when."),
            _ => None,
        };
        let doubt =
            (self.confidence == Some(Confidence::Depends)).then(|| it_depends(&judgement.deciding_uncertainties()));
        let sentences = [mended.map(str::to_owned), saving, caveat, left.map(str::to_owned), doubt];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }
}

/// The sessions behind a saving.
struct Basis {
    /// Zero unless they are recorded.
    sessions: usize,
    months: Option<f64>,
    more_compactions: usize,
}

/// The step that stands in for a setting.
fn by_hand(proposal: &Proposal) -> Option<String> {
    Some(match proposal {
        Proposal::Memory { kind: MemoryKind::Skills, .. } => {
            "Turn off the skills and plugins that you do not use here, with skillOverrides or /plugin.".into()
        }
        Proposal::Memory { kind: MemoryKind::Agents, .. } => "Remove the agents that you do not use here.".into(),
        Proposal::Memory { kind: MemoryKind::Notes, .. } => {
            "Delete the notes that no longer hold, with /memory.".into()
        }
        Proposal::Memory { .. } => "Move what only some tasks need into a skill, or into a rule with `paths`.".into(),
        Proposal::SubagentModel { agent: Some(_), model } => format!("Write `model: {model}` in the agent's file."),
        Proposal::Gateway { .. } => {
            "Once the gateway forwards them, and not before, set ENABLE_TOOL_SEARCH to true.".into()
        }
        _ => return None,
    })
}

impl GatewayFact {
    fn new(is_known_to_reject: bool, saving_share: Option<f64>) -> Self {
        let saving_share = saving_share.filter(|share| *share > 0.005);
        if is_known_to_reject {
            Self::GatewayBlocksSearch { saving_share }
        } else {
            Self::GatewayMayAllowSearch { saving_share }
        }
    }
}

/// None where the ends round to the same figure.
fn between(saving: Range) -> Option<String> {
    let (least, most) = (percent(saving.low.abs()), percent(saving.high));
    match saving.low < 0.0 {
        true => Some(format!(", or from a loss of {least} to a saving of {most}")),
        false => (least != most).then(|| format!(", or from {least} to {most}")),
    }
}

fn gain(saving_share: Option<f64>) -> String {
    let cheaper = |share| format!("a session would cost {} less with search on", percent(share));
    saving_share.map_or_else(|| "the setup would work with search on".into(), cheaper)
}
