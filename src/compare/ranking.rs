//! The judge's result, beside each option's figures.

use serde::{Serialize, Serializer};

use super::assumptions::Assumption;
use super::judge::{Confidence, Judgement, LEAST_DIFFERENCE};
use super::option_result::OptionResult;
use super::options::OptionName;
use crate::claude_code::client::Mode;
use crate::statement::Statement;
use crate::stats::Range;
use crate::workload::WorkloadKind;

/// Options are referred to by their place in `options`.
#[derive(Debug, Clone)]
pub struct Ranking {
    pub options: Vec<OptionResult>,
    pub judgement: Judgement,
    /// The judgement in words.
    pub verdict: Statement,
    pub trials: Vec<Trial>,
    pub kind: WorkloadKind,
    pub sessions: usize,
    /// The servers that the figures leave out, as their tools are unknown.
    pub unmeasured: Vec<String>,
    /// The first option that behaves exactly as the present setup does.
    pub present: Option<usize>,
    /// The present setup's score, whether or not it is an option.
    pub present_score: Option<f64>,
}

/// The comparison under one assumption.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub assumption: Assumption,
    pub winner: Option<OptionName>,
    /// By option: the cost of a session, or of a month where there are teams. None where the option fails.
    pub cost_usd: Vec<Option<f64>>,
    #[serde(skip)]
    pub overturns: bool,
    #[serde(skip)]
    pub(super) scores: Vec<Option<f64>>,
}

impl Trial {
    /// How much more `option` costs than `other`, as a share of the latter.
    pub fn change(&self, option: usize, other: usize) -> Option<f64> {
        share_more(self.scores[option], self.scores[other])
    }
}

impl Ranking {
    pub fn first(&self) -> &OptionResult {
        &self.options[0]
    }

    pub fn winning(&self) -> Option<&OptionResult> {
        self.judgement.winner.map(|winner| &self.options[winner])
    }

    pub fn is_tie(&self) -> bool {
        self.judgement.confidence == Some(Confidence::Tie)
    }

    /// The option to speak of: the present one if it is as good as any, and otherwise the winner.
    pub fn chosen(&self) -> Option<usize> {
        self.present.filter(|present| self.judgement.equals.contains(present)).or(self.judgement.winner)
    }

    /// What the chosen option is measured against: the present one if that is worse, or else the next best. None
    /// unless it does the same work to the end.
    pub fn rival(&self) -> Option<usize> {
        let present = self
            .present
            .filter(|present| !self.judgement.equals.is_empty() && !self.judgement.equals.contains(present));
        let is_comparable = |other: &usize| self.options[*other].does_the_work() && self.options[*other].has_figures;
        present.into_iter().chain(self.judgement.runner_up).find(is_comparable)
    }

    /// The option that every share is counted from, so that one difference has one figure. It is the first, but modes
    /// have no order, and there it is the rival.
    pub fn base(&self) -> usize {
        self.rival().filter(|_| self.is_of_modes()).unwrap_or(0)
    }

    /// The chosen option and its rival, with the [`Self::base`] second if it is one of them.
    pub fn contrast(&self) -> Option<(usize, usize)> {
        let (chosen, rival) = (self.chosen()?, self.rival()?);
        Some(if chosen == self.base() { (rival, chosen) } else { (chosen, rival) })
    }

    /// How much more a month costs under `option` than under `other`.
    pub fn monthly_gap(&self, option: usize, other: usize) -> Option<f64> {
        Some(self.options[option].monthly_usd()? - self.options[other].monthly_usd()?)
    }

    /// Whether the setup to keep is none of the options, as where teams or sessions have different modes.
    pub fn keeps_another_setup(&self) -> bool {
        self.judgement.keep_current && self.present.is_none()
    }

    /// How much more the best option costs than a present setup that is none of them, if that one is clearly better.
    pub fn loss_against_present(&self) -> Option<f64> {
        let best = self.winning().filter(|_| self.keeps_another_setup())?;
        share_more(best.score, self.present_score).filter(|loss| *loss > LEAST_DIFFERENCE)
    }

    /// Whether some team pays by the token, so that costs are those of a month.
    pub fn has_bills(&self) -> bool {
        self.options.iter().any(|option| option.monthly_usd().is_some())
    }

    /// Whether search on and search off were both run, and came to exactly the same.
    pub fn cannot_search(&self) -> bool {
        let has = |mode| self.options.iter().any(|option| *option.name() == OptionName::Mode(mode));
        has(Mode::True) && has(Mode::False) && self.distinct().count() == 1
    }

    /// Whether the options are values of `ENABLE_TOOL_SEARCH`, and nothing else.
    pub fn is_of_modes(&self) -> bool {
        self.options.iter().all(|option| matches!(option.name(), OptionName::Mode(_)))
    }

    /// The first option to make each change to the servers.
    pub fn server_changes(&self) -> Vec<usize> {
        let change = |option: usize| self.options[option].server_change.as_ref();
        let is_first =
            |option: &usize| change(*option).is_some() && self.with_the_servers_of(*option).next() == Some(*option);
        (0..self.options.len()).filter(is_first).collect()
    }

    /// The options that make the same change to the servers as this one, which is among them.
    pub fn with_the_servers_of(&self, option: usize) -> impl Iterator<Item = usize> {
        let own = self.options[option].server_change.as_ref();
        let is_same = move |other: &usize| {
            self.options[*other]
                .server_change
                .as_ref()
                .zip(own)
                .is_some_and(|(other, own)| other.has_the_servers_of(own))
        };
        (0..self.options.len()).filter(is_same)
    }

    /// The options that are not an earlier one over again, each with its place.
    pub fn distinct(&self) -> impl Iterator<Item = (usize, &OptionResult)> + Clone {
        self.options.iter().enumerate().filter(|(_, option)| option.same_as.is_none())
    }

    /// An option and those that behave exactly like it.
    pub fn with_twins<'a>(&'a self, option: &'a OptionResult) -> impl Iterator<Item = &'a OptionName> {
        let first_of = |one: &'a OptionResult| one.same_as.as_ref().unwrap_or(one.name());
        self.options.iter().filter(move |other| first_of(other) == first_of(option)).map(OptionResult::name)
    }

    /// How much more `option` costs than `other`, as a share of the latter. None unless both have figures.
    pub fn change(&self, option: usize, other: usize) -> Option<f64> {
        share_more(self.options[option].score, self.options[other].score)
    }

    /// The least and the greatest [`Self::change`], over the scenario as it is and every trial.
    pub fn range_of_change(&self, option: usize, other: usize) -> Option<Range> {
        let in_trials = self.trials.iter().filter_map(|trial| trial.change(option, other));
        Range::of(in_trials.chain([self.change(option, other)?]))
    }
}

pub(super) fn share_more(own: Option<f64>, other: Option<f64>) -> Option<f64> {
    let (own, other) = (own?, other?);
    if own == other { Some(0.0) } else { (other > 0.0).then(|| (own - other) / other) }
}

impl Serialize for Ranking {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct RankingFields<'a> {
            winner: Option<&'a OptionName>,
            equals: Vec<&'a OptionName>,
            keep_current: bool,
            confidence: Option<Confidence>,
            depends_on: Vec<&'static str>,
            answer: String,
            verdict: &'a Statement,
            options: &'a [OptionResult],
            trials: &'a [Trial],
        }
        let fields = RankingFields {
            winner: self.winning().map(OptionResult::name),
            equals: self.judgement.equals.iter().map(|&option| self.options[option].name()).collect(),
            keep_current: self.judgement.keep_current,
            confidence: self.judgement.confidence,
            depends_on: self.judgement.depends_on(),
            answer: self.verdict.opening(),
            verdict: &self.verdict,
            options: &self.options,
            trials: &self.trials,
        };
        fields.serialize(serializer)
    }
}
