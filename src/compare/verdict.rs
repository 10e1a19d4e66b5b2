//! The judge's result in words: how sure it is, what to use, by how much that wins, and what it gives up.

use super::assumptions::Uncertainty;
use super::judge::{Confidence, Status};
use super::metric::Metric;
use super::option_result::OptionResult;
use super::options::OptionName;
use super::phrases::{it_depends, more_round_trips, noun, quoted, what_is_wrong};
use super::price_words::{amount, price};
use super::ranking::{Ranking, share_more};
use crate::claude_code::client::Mode;
use crate::stats::Range;
use crate::units::{grouped, listed, percent, quantity, rough_usd, seconds, tokens, usd};
use crate::workload::WorkloadKind;

/// How many options that do not simply work the verdict describes.
const MOST_DESCRIBED: usize = 3;

pub fn verdict(ranking: &Ranking) -> String {
    verdict_with(ranking, |_| Vec::new())
}

/// Where options change the servers, the answer is their price. `more` gives further sentences about such an option.
pub fn verdict_with(ranking: &Ranking, more: impl Fn(usize) -> Vec<String>) -> String {
    let mut sentences = match (&ranking.server_changes()[..], ranking.chosen()) {
        ([], Some(chosen)) => VerdictWriter { ranking, chosen }.sentences(),
        ([], None) => vec![no_winner(ranking)],
        (changes, _) => prices(ranking, changes, more),
    };
    if !ranking.unmeasured.is_empty() {
        sentences.push(format!("This leaves out {}, which could not be measured.", listed(&ranking.unmeasured, 5)));
    }
    sentences.join(" ")
}

fn prices(ranking: &Ranking, changes: &[usize], more: impl Fn(usize) -> Vec<String>) -> Vec<String> {
    let (described, others) = changes.split_at(changes.len().min(MOST_DESCRIBED));
    let mut sentences: Vec<String> =
        described.iter().flat_map(|&place| [price(ranking, place), more(place)].concat()).collect();
    if !others.is_empty() {
        sentences.push(format!("The table prices {}.", quantity(others.len(), "more change")));
    }
    // An option that leaves the servers alone is a choice, as in any comparison.
    let keeps_servers = |chosen: &usize| *chosen > 0 && ranking.options[*chosen].server_change.is_none();
    if let Some(chosen) = ranking.chosen().filter(keeps_servers) {
        let amount = amount(ranking, chosen).map(|amount| format!(", at {amount}")).unwrap_or_default();
        sentences.push(format!("The best option is {}{amount}.", quoted(ranking.options[chosen].name())));
    }
    if ranking.judgement.confidence == Some(Confidence::Depends) {
        let doubt = it_depends(&ranking.judgement.deciding_uncertainties());
        sentences.push(format!("Which option is best is not certain. {doubt}"));
    }
    let is_told = |place: &usize| described.contains(place) || *place == 0 && ranking.options.len() == 2;
    sentences.extend(flaws(ranking, |place| !is_told(&place)));
    sentences
}

/// What is wrong with these options. The chosen one comes first, and then one that may fail, since its figures look as
/// good as any.
fn flaws(ranking: &Ranking, is_meant: impl Fn(usize) -> bool) -> Vec<String> {
    let meant = ranking.distinct().filter(|(place, _)| is_meant(*place));
    let mut flawed: Vec<_> = meant.filter_map(|(_, option)| Some((option, what_is_wrong(option)?))).collect();
    let chosen = ranking.chosen().map(|chosen| ranking.options[chosen].name());
    flawed.sort_by_key(|(option, _)| (ranking.with_twins(option).all(|twin| Some(twin) != chosen), option.status));
    let described = flawed.iter().take(MOST_DESCRIBED);
    let described = described.map(|(option, wrong)| format!("With {}, {wrong}.", names(ranking, option, "or")));
    let others = flawed.len().saturating_sub(MOST_DESCRIBED);
    described.chain((others > 0).then(|| format!("The table marks {}.", quantity(others, "more option")))).collect()
}

struct VerdictWriter<'r> {
    ranking: &'r Ranking,
    chosen: usize,
}

impl VerdictWriter<'_> {
    fn sentences(&self) -> Vec<String> {
        let (ranking, chosen) = (self.ranking, self.chosen());
        let mut sentences = Vec::new();
        if chosen.status == Status::OverBudget && ranking.options.len() > 1 && !self.keeps_another_setup() {
            sentences.push(format!("No {} that works keeps to the budget.", noun(ranking)));
        }
        match ranking.judgement.runner_up {
            None if ranking.options.len() == 1 => {
                sentences.push(format!("With {}, {}.", quoted(chosen.name()), self.cost()))
            }
            None => sentences.extend(self.all_equal()),
            Some(other) if ranking.is_tie() => sentences.push(self.within_noise(other)),
            Some(_) => sentences.extend(self.win()),
        }

        sentences.extend(flaws(ranking, |_| true));
        if chosen.outcomes.unfinished() > 0 {
            let (unfinished, all) = (chosen.outcomes.unfinished() as u64, chosen.outcomes.sessions() as u64);
            sentences.push(format!("Even so, {} of {} sessions do not finish.", grouped(unfinished), grouped(all)));
        }
        sentences
    }

    fn all_equal(&self) -> Vec<String> {
        let ranking = self.ranking;
        let all = listed(ranking.options.iter().map(|option| quoted(option.name())), 5);
        let why = if ranking.distinct().count() == 1 { "behave the same here" } else { "differ by less than 1%" };
        let alike = format!("It does not matter which you choose: {all} {why}, and {}.", self.cost());
        if ranking.judgement.keep_current {
            return vec!["Change nothing.".into(), alike];
        }
        std::iter::once(alike).chain(self.against_present()).collect()
    }

    fn within_noise(&self, other: usize) -> String {
        let ranking = self.ranking;
        let (first, second) = (names(ranking, self.chosen(), "or"), names(ranking, &ranking.options[other], "or"));
        if ranking.kind == WorkloadKind::Generated && ranking.sessions == 1 {
            return format!("One random session cannot tell {first} from {second}: ask for more with --sessions.");
        }
        let keep = if ranking.judgement.keep_current { "Change nothing. " } else { "" };
        let gap = percent(ranking.change(other, self.chosen).unwrap_or(0.0));
        format!("{keep}It is a tie: {second} costs {gap} more than {first}, which is within what sessions vary by.")
    }

    fn win(&self) -> Vec<String> {
        let (ranking, choice) = (self.ranking, self.choice());
        let uncertainties = ranking.judgement.deciding_uncertainties();
        let mut sentences = match ranking.judgement.confidence {
            Some(Confidence::Firm) => vec![format!("The answer is firm: {choice}.")],
            Some(Confidence::Depends) => {
                let subjects = uncertainties.iter().copied().map(Uncertainty::subject);
                vec![format!("It depends on {}.", listed(subjects, usize::MAX)), format!("On the defaults, {choice}.")]
            }
            _ => vec![format!("On the defaults, {choice}.")],
        };
        if let Some(rival) = ranking.rival() {
            sentences.extend(self.against(rival));
            sentences.extend(given_up(self.chosen(), &ranking.options[rival]).filter(|_| !self.keeps_another_setup()));
        }
        sentences.extend(self.against_present());

        let is_other_equal = |(place, option): &(usize, &OptionResult)| {
            ranking.judgement.equals.contains(place)
                && ranking.with_twins(option).all(|twin| twin != self.chosen().name())
        };
        let equals: Vec<String> =
            ranking.distinct().filter(is_other_equal).map(|(_, option)| quoted(option.name())).collect();
        if !equals.is_empty() {
            sentences.push(format!("The difference from {} is under 1%, and does not matter.", listed(&equals, 3)));
        }
        let overturning = ranking.trials.iter().find(|trial| trial.overturns).filter(|_| !uncertainties.is_empty());
        if let Some((trial, winner)) = overturning.and_then(|trial| Some((trial, trial.winner.as_ref()?))) {
            sentences.push(format!("If {}, {} does better.", trial.assumption, quoted(winner)));
            sentences.push(format!("To settle it, {}.", trial.assumption.uncertainty().remedy()));
        }
        sentences
    }

    /// Whether the setup to keep is none of the options, as where teams or sessions have different modes.
    fn keeps_another_setup(&self) -> bool {
        self.ranking.judgement.keep_current && self.ranking.present.is_none()
    }

    fn choice(&self) -> String {
        let file = if self.chosen().info.is_managed { "managed settings" } else { ".claude/settings.json" };
        match self.chosen().name() {
            _ if self.keeps_another_setup() => {
                format!("change nothing, as no {} here does better than the present setup", noun(self.ranking))
            }
            _ if self.ranking.judgement.keep_current => "change nothing".into(),
            OptionName::Given(_) => format!("{} is the best option", quoted(self.chosen().name())),
            OptionName::Mode(Mode::Unset) => format!("unset ENABLE_TOOL_SEARCH in {file}"),
            OptionName::Mode(mode) => format!("set ENABLE_TOOL_SEARCH to {mode} in {file}"),
        }
    }

    fn against(&self, other: usize) -> Option<String> {
        let (ranking, chosen, rival) = (self.ranking, self.chosen(), &self.ranking.options[other]);
        let (change, name) = (ranking.change(self.chosen, other)?, names(ranking, rival, "or"));
        let subject = match (ranking.judgement.keep_current, ranking.present) {
            (true, Some(_)) if ranking.is_of_modes() => {
                format!("The present setup runs as {} does, and", chosen.name())
            }
            (true, Some(_)) => "The present setup".to_owned(),
            (true, None) => format!("Of the others, {}", quoted(chosen.name())),
            (false, _) => "That".to_owned(),
        };
        // The option won by its status, which the sentences that follow explain.
        if change > -0.005 {
            return (change >= 0.005).then(|| format!("{subject} costs {} more than {name}.", percent(change)));
        }
        let amount = match (chosen.monthly_usd(), rival.monthly_usd()) {
            (Some(own), Some(other)) => format!(", or about {} a month", rough_usd(other - own)),
            _ if ranking.kind == WorkloadKind::Generated || chosen.monthly.is_some() => String::new(),
            _ => format!(", or {} of {} a session", usd(rival.score? - chosen.score?), usd(rival.score?)),
        };
        let range = ranking.range_of_change(self.chosen, other).and_then(saving_range).unwrap_or_default();
        Some(format!("{subject} costs {} less than {name}{range}{amount}.", percent(-change)))
    }

    /// The saving against a present setup that is none of the options, as where teams have different modes.
    fn against_present(&self) -> Option<String> {
        let ranking = self.ranking;
        let change = share_more(self.chosen().score, ranking.present_score)?;
        (ranking.present.is_none() && !ranking.judgement.keep_current && change < 0.0)
            .then(|| format!("Against the present setup, the saving is {}.", percent(-change)))
    }

    fn cost(&self) -> String {
        let chosen = self.chosen();
        match (chosen.monthly_usd(), self.ranking.kind) {
            (Some(bill), _) => format!("a month costs about {}", rough_usd(bill)),
            (None, WorkloadKind::Generated) => {
                format!("a session costs about {}", rough_usd(chosen.mean(Metric::CostUsd)))
            }
            (None, _) => format!("a session costs {}", usd(chosen.mean(Metric::CostUsd))),
        }
    }

    fn chosen(&self) -> &OptionResult {
        &self.ranking.options[self.chosen]
    }
}

/// None where the ends round to the same figure.
fn saving_range(change: Range) -> Option<String> {
    let (least, most) = (percent(change.high.abs()), percent(change.low.abs()));
    match change.high > 0.0 {
        true => Some(format!(" (from {least} more to {most} less under other assumptions)")),
        false => (least != most).then(|| format!(" ({least} to {most} under other assumptions)")),
    }
}

fn given_up(winner: &OptionResult, other: &OptionResult) -> Option<String> {
    let more = |metric| Some(other.versus_winner.as_ref()?[&metric]).filter(|gap| gap.high < 0.0).map(|gap| -gap.mean);
    let room = winner.info.startup_tokens.saturating_sub(other.info.startup_tokens);
    let costs = [
        more(Metric::Requests).map(more_round_trips),
        more(Metric::Seconds).map(|n| format!("{} more waiting", seconds(n))),
        (room > 0).then(|| format!("{} more tokens at startup", tokens(room as f64))),
    ];
    let costs: Vec<String> = costs.into_iter().flatten().collect();
    (!costs.is_empty()).then(|| format!("In return, a session takes {}.", listed(&costs, usize::MAX)))
}

fn no_winner(ranking: &Ranking) -> String {
    let mut by_cause = indexmap::IndexMap::<String, Vec<String>>::new();
    for option in &ranking.options {
        by_cause.entry(what_is_wrong(option).unwrap_or_default()).or_default().push(quoted(option.name()));
    }
    let cause = |(cause, names)| format!("with {}, {cause}", joined(names, "or"));
    let causes: Vec<String> = by_cause.into_iter().map(cause).take(2 * MOST_DESCRIBED).collect();
    let for_whom = if ranking.options.iter().any(|option| option.status != Status::Fails) {
        " and does all the work"
    } else if ranking.first().status_by_team.is_empty() {
        ""
    } else {
        " for every team"
    };
    format!("No {} works{for_whom}: {}.", noun(ranking), causes.join("; "))
}

/// An option and its twins.
fn names(ranking: &Ranking, option: &OptionResult, conjunction: &str) -> String {
    joined(ranking.with_twins(option).map(quoted).collect(), conjunction)
}

fn joined(mut names: Vec<String>, conjunction: &str) -> String {
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} {conjunction} {last}", names.join(", ")) }
}
