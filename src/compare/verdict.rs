//! The judge's result in words: what to use, by how much that wins, how sure that is, and what it gives up.
//! The sentences come in the order of their weight, since only the first few open a report.

use super::assumptions::Uncertainty;
use super::flaws::{flaws, no_winner};
use super::judge::{Confidence, Status};
use super::metric::Metric;
use super::option_result::OptionResult;
use super::options::OptionName;
use super::phrases::{instruction, more_round_trips, noun, quoted};
use super::price_verdict::prices;
use super::ranking::{Ranking, share_more};
use super::saving_source::saving_source;
use crate::claude_code::client::Mode;
use crate::statement::Statement;
use crate::units::{capitalised, grouped, less_or_more, listed, percent, rough_usd, seconds, tokens, usd};
use crate::workload::WorkloadKind;

const ON: OptionName = OptionName::Mode(Mode::True);
const OFF: OptionName = OptionName::Mode(Mode::False);

pub fn verdict(ranking: &Ranking) -> Statement {
    verdict_with(ranking, |_| None)
}

/// Where options change the servers, the answer is their price. `way` says how best to have such a change.
pub fn verdict_with(ranking: &Ranking, way: impl Fn(usize) -> Option<String>) -> Statement {
    let mut sentences = match (&ranking.server_changes()[..], ranking.chosen()) {
        ([], Some(chosen)) => VerdictWriter { ranking, chosen }.sentences(),
        ([], None) => no_winner(ranking),
        (changes, _) => prices(ranking, changes, way),
    };
    if !ranking.unmeasured.is_empty() {
        sentences
            .insert(1, format!("This leaves out {}, which could not be measured.", listed(&ranking.unmeasured, 3)));
    }
    sentences.into_iter().collect()
}

/// The difference between the chosen option and its rival, with no full stop, so that it can be a chart's title.
pub fn contrast(ranking: &Ranking) -> Option<String> {
    let (subject, base) = ranking.contrast()?;
    let (own, other, change) =
        (ranking.options[subject].name(), ranking.options[base].name(), ranking.change(subject, base)?);
    let than = match (own, other) {
        (&ON, &OFF) => "it off".into(),
        (&OFF, &ON) => "it on".into(),
        _ => quoted(other),
    };
    let amount = match (ranking.monthly_gap(subject, base).filter(|gap| *gap != 0.0), ranking.options[subject].monthly)
    {
        (Some(gap), _) => {
            format!(
                "a month costs {} ({}) {}",
                rough_usd(gap.abs()),
                percent(change.abs()),
                if change > 0.0 { "more" } else { "less" }
            )
        }
        (None, Some(_)) => format!("the teams use {}", less_or_more(change)),
        (None, None) => format!("a session costs {}", less_or_more(change)),
    };
    Some(format!("With {}, {amount} than with {than}", quoted(own)))
}

struct VerdictWriter<'r> {
    ranking: &'r Ranking,
    chosen: usize,
}

impl VerdictWriter<'_> {
    fn sentences(&self) -> Vec<String> {
        let (ranking, chosen) = (self.ranking, self.chosen());
        let mut sentences = Vec::new();
        if chosen.status == Status::OverBudget && ranking.options.len() > 1 && !ranking.keeps_another_setup() {
            sentences.push(format!("No {} that works keeps to the budget.", noun(ranking)));
        }
        let (first, later) = match ranking.judgement.runner_up {
            _ if let Some(loss) = ranking.loss_against_present() => {
                let keep = format!("Change nothing, as no {} here does better than the present setup.", noun(ranking));
                (
                    vec![keep, format!("The best of them, {}, costs {} more.", quoted(chosen.name()), percent(loss))],
                    Vec::new(),
                )
            }
            None if ranking.options.len() == 1 => {
                (vec![format!("With {}, {}.", quoted(chosen.name()), self.cost())], Vec::new())
            }
            None => (self.all_equal(), Vec::new()),
            Some(other) if ranking.is_tie() => (self.within_noise(other), Vec::new()),
            Some(_) => (self.win(), self.reasons()),
        };
        sentences.extend(first);
        // What is wrong with an option weighs more than its cost if it is the choice, or is the reason for it.
        let decides = chosen.status != Status::Works
            || ranking.rival().is_none_or(|rival| ranking.options[rival].status != chosen.status)
            || ranking.present.is_some_and(|present| ranking.options[present].status != Status::Works);
        let flaws = flaws(ranking, |_| true);
        sentences.extend(if decides { [flaws, later] } else { [later, flaws] }.concat());
        if chosen.outcomes.unfinished() > 0 {
            let (unfinished, all) = (chosen.outcomes.unfinished() as u64, chosen.outcomes.sessions() as u64);
            let name = quoted(chosen.name());
            sentences.push(format!(
                "Even with {name}, {} of {} sessions do not finish.",
                grouped(unfinished),
                grouped(all)
            ));
        }
        sentences
    }

    fn all_equal(&self) -> Vec<String> {
        let ranking = self.ranking;
        let has = |name: OptionName| ranking.options.iter().any(|option| *option.name() == name);
        let alike = match (has(ON) && has(OFF), ranking.distinct().count()) {
            _ if ranking.cannot_search() => {
                "Tool search cannot work with this setup, so its setting does not matter.".into()
            }
            (true, _) => {
                "It does not matter whether tool search is on or off, as the costs differ by less than 1%.".into()
            }
            (false, 1) => {
                format!("It does not matter which {} you choose, as they behave the same here.", noun(ranking))
            }
            (false, _) => {
                format!("It does not matter which {} you choose, as they differ by less than 1%.", noun(ranking))
            }
        };
        let keep = ranking.judgement.keep_current.then(|| "Change nothing.".into());
        keep.into_iter().chain([alike]).chain(self.against_present()).chain([capitalised(self.cost()) + "."]).collect()
    }

    fn within_noise(&self, other: usize) -> Vec<String> {
        let ranking = self.ranking;
        let (first, second) = (quoted(self.chosen().name()), quoted(ranking.options[other].name()));
        if ranking.kind == WorkloadKind::Generated && ranking.sessions == 1 {
            return vec![format!(
                "One random session cannot tell {first} from {second}: ask for more with --sessions."
            )];
        }
        let keep = ranking.judgement.keep_current.then(|| "Change nothing.".into());
        let tie = format!("It is a tie between {first} and {second}.");
        let gap = contrast(ranking).map(|gap| format!("{gap}, which is within what sessions vary by."));
        keep.into_iter().chain([tie]).chain(gap).collect()
    }

    fn win(&self) -> Vec<String> {
        let ranking = self.ranking;
        let choice = match self.chosen().name() {
            _ if ranking.keeps_another_setup() => {
                format!("Change nothing, as no {} here does better than the present setup.", noun(ranking))
            }
            name @ (&ON | &OFF) if ranking.judgement.keep_current => {
                format!("Change nothing: tool search is {} already.", if *name == ON { "on" } else { "off" })
            }
            name @ OptionName::Mode(_) if ranking.judgement.keep_current => {
                format!("Change nothing, and keep {}.", quoted(name))
            }
            _ if ranking.judgement.keep_current => "Change nothing.".into(),
            name => format!("{}.", instruction(name)),
        };
        // An option that won by its status may cost the same, and the sentences that follow explain it.
        let differs = ranking
            .contrast()
            .and_then(|(subject, base)| ranking.change(subject, base))
            .is_some_and(|change| change.abs() >= 0.005);
        let contrast = contrast(ranking).filter(|_| differs).map(|words| words + ".");
        let doubt = (ranking.judgement.confidence == Some(Confidence::Depends)).then(|| "That is not certain.".into());
        [Some(choice), contrast, self.against_present(), doubt].into_iter().flatten().collect()
    }

    fn reasons(&self) -> Vec<String> {
        let (ranking, chosen) = (self.ranking, self.chosen());
        let (uncertainties, mut sentences) = (ranking.judgement.deciding_uncertainties(), Vec::new());
        if !uncertainties.is_empty() {
            let subjects = uncertainties.iter().copied().map(Uncertainty::subject);
            sentences.push(format!("It depends on {}.", listed(subjects, usize::MAX)));
        }
        let rival = ranking.rival().filter(|_| !ranking.keeps_another_setup());
        let dearer = rival.filter(|&rival| ranking.change(self.chosen, rival).is_some_and(|change| change <= -0.005));
        sentences.extend(dearer.and_then(|rival| saving_source(ranking, chosen, &ranking.options[rival])));
        sentences
            .extend((ranking.judgement.confidence == Some(Confidence::Firm)).then(|| "The answer is firm.".into()));
        sentences.extend(rival.and_then(|rival| given_up(chosen, &ranking.options[rival])));
        let is_other_equal = |(place, option): &(usize, &OptionResult)| {
            ranking.judgement.equals.contains(place) && ranking.with_twins(option).all(|twin| twin != chosen.name())
        };
        let equals: Vec<String> =
            ranking.distinct().filter(is_other_equal).map(|(_, option)| quoted(option.name())).collect();
        if !equals.is_empty() {
            sentences.push(format!("The difference from {} is under 1%, and does not matter.", listed(&equals, 3)));
        }
        let overturning = ranking.trials.iter().find(|trial| trial.overturns).filter(|_| !uncertainties.is_empty());
        if let Some((trial, winner)) = overturning.and_then(|trial| Some((trial, trial.winner.as_ref()?))) {
            let remedy = trial.assumption.uncertainty().remedy();
            sentences.push(format!("If {}, {} does better. To settle it, {remedy}.", trial.assumption, quoted(winner)));
        }
        sentences
    }

    /// The saving against a present setup that is none of the options, as where teams have different modes.
    fn against_present(&self) -> Option<String> {
        let ranking = self.ranking;
        let change = share_more(self.chosen().score, ranking.present_score)?;
        (ranking.present.is_none() && !ranking.judgement.keep_current && change < 0.0)
            .then(|| format!("Against the present setup, the saving is {}.", percent(-change)))
    }

    fn cost(&self) -> String {
        match self.chosen().bill_in_words() {
            Some(bill) => format!("a month costs about {bill}"),
            None => format!("a session costs {}", usd(self.chosen().mean(Metric::CostUsd))),
        }
    }

    fn chosen(&self) -> &OptionResult {
        &self.ranking.options[self.chosen]
    }
}

fn given_up(winner: &OptionResult, other: &OptionResult) -> Option<String> {
    let more = |metric| Some(other.versus_winner.as_ref()?[&metric]).filter(|gap| gap.high < 0.0).map(|gap| -gap.mean);
    let room = winner.info.startup_tokens.saturating_sub(other.info.startup_tokens);
    let costs = [
        more(Metric::Requests).map(more_round_trips),
        more(Metric::Seconds)
            .filter(|n| *n >= 0.05)
            .map(|n| format!("{} seconds longer", seconds(n).trim_end_matches('s'))),
        (room > 0).then(|| format!("{} more tokens at startup", tokens(room as f64))),
    ];
    let costs: Vec<String> = costs.into_iter().flatten().collect();
    (!costs.is_empty())
        .then(|| format!("In return, with {} a session takes {}.", quoted(winner.name()), listed(&costs, usize::MAX)))
}
