//! Phrases about options, which the verdict, the advice and the views share.

use super::assumptions::{Assumption, Uncertainty};
use super::judge::Status;
use super::option_result::{Drawback, OptionResult};
use super::options::OptionName;
use super::ranking::Ranking;
use crate::claude_code::client::{Decision, Mode};
use crate::stats::Range;
use crate::units::{distinct, listed, number, percent, short_name, signed, tokens};

/// What a sentence calls the things that were compared.
pub fn noun(ranking: &Ranking) -> &'static str {
    if ranking.is_of_modes() { "setting" } else { "option" }
}

/// An option's name within a sentence, where it can follow "with".
pub fn quoted(name: &OptionName) -> String {
    match name {
        OptionName::Mode(Mode::True) => "tool search on".into(),
        OptionName::Mode(Mode::False) => "tool search off".into(),
        OptionName::Mode(Mode::Auto) => "automatic tool search".into(),
        OptionName::Mode(Mode::AutoAt(share)) => format!("automatic tool search at {share}%"),
        OptionName::Mode(Mode::Unset) => "the default setting".into(),
        OptionName::Given(name) => format!("“{}”", short_name(name)),
    }
}

/// An option's name in a table or a chart.
pub fn caption(name: &OptionName) -> String {
    match name {
        OptionName::Mode(Mode::True) => "search on".into(),
        OptionName::Mode(Mode::False) => "search off".into(),
        OptionName::Mode(Mode::Auto) => "automatic".into(),
        OptionName::Mode(Mode::AutoAt(share)) => format!("automatic at {share}%"),
        OptionName::Mode(Mode::Unset) => "default".into(),
        OptionName::Given(name) => name.clone(),
    }
}

/// Taking an option, as an instruction with no full stop.
pub fn instruction(name: &OptionName) -> String {
    match name {
        OptionName::Mode(Mode::True) => "Turn tool search on".into(),
        OptionName::Mode(Mode::False) => "Turn tool search off".into(),
        OptionName::Mode(Mode::Unset) => "Leave tool search at its default setting".into(),
        OptionName::Mode(_) => format!("Use {}", quoted(name)),
        OptionName::Given(_) => format!("Choose {}", quoted(name)),
    }
}

/// What a key of `budget` limits, where it can follow "over".
pub fn limit_in_words(key: &str) -> &'static str {
    match key.trim_start_matches("budget.") {
        "monthlyUsd" => "the monthly budget",
        "sessionUsd" => "the budget for a session",
        "startupTokens" | "startupPercent" => "the limit on startup context",
        "toolTokens" => "the limit on a tool's size",
        "definitionTokens" => "the limit on definitions",
        _ => "the limit on growth",
    }
}

pub fn limits_in_words(keys: &[&str]) -> String {
    listed(distinct(keys.iter().map(|key| limit_in_words(key))), 3)
}

/// A team's name is often an ordinary word, such as `data`, so the phrase says that it is one, and quotes it.
pub fn the_teams(teams: &[impl AsRef<str>], most: usize) -> String {
    let names = teams.iter().map(|team| format!("“{}”", short_name(team.as_ref())));
    format!("the team{} {}", if teams.len() == 1 { "" } else { "s" }, listed(names, most))
}

pub fn for_teams(teams: &[impl AsRef<str>]) -> String {
    format!("for {}", the_teams(teams, 3))
}

/// What is wrong with an option, as a clause that can follow "with it,".
pub fn what_is_wrong(option: &OptionResult) -> Option<String> {
    let whom = |status| match &option.teams_with(status)[..] {
        [] => String::new(),
        teams => format!(" {}", for_teams(teams)),
    };
    let by_status = match option.status {
        Status::Fails if option.status_by_team.is_empty() || option.info.decision == Decision::Fails => {
            Some(why_it_fails(option) + &whom(Status::Fails))
        }
        Status::Fails => Some(format!("sessions fail or stop early{}", whom(Status::Fails))),
        Status::OverBudget => {
            Some(format!("the setup is over {}{}", limits_in_words(&option.over_budget), whom(Status::OverBudget)))
        }
        Status::MayFail | Status::Works => None,
    };
    let risk = risk_of(option).map(|risk| format!("sessions fail{} if {risk}", whom(Status::MayFail)));
    let of_work = match option.drawback {
        Some(Drawback::LosesCalls) => {
            Some(format!("the work loses {} calls a session", number(option.calls_lost.max(0.01))))
        }
        Some(Drawback::OtherWork) => Some("the work itself is different, so the costs cannot be compared".into()),
        _ => None,
    };
    let clauses: Vec<String> = [by_status, risk, of_work].into_iter().flatten().collect();
    (!clauses.is_empty()).then(|| clauses.join(", and "))
}

/// What every table and chart says beside an option that does not simply work.
pub fn mark(option: &OptionResult) -> Option<String> {
    let marks = [
        (option.status == Status::Fails, "fails"),
        (option.status == Status::OverBudget, "over budget"),
        (risk_of(option).is_some(), "may fail"),
        (option.drawback == Some(Drawback::LosesCalls), "loses calls"),
        (option.drawback == Some(Drawback::OtherWork), "other work"),
    ];
    let marks: Vec<&str> = marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect();
    (!marks.is_empty()).then(|| marks.join(", "))
}

/// The option's mark, or else a note that its figures are partly assumed.
pub fn remark(option: &OptionResult) -> Option<String> {
    mark(option).or_else(|| option.info.assumes_a_route.then(|| "partly assumed".into()))
}

/// A label, followed by the option's mark if it has one.
pub fn marked(label: impl std::fmt::Display, option: &OptionResult) -> String {
    mark(option).map_or_else(|| label.to_string(), |mark| format!("{label} ({mark})"))
}

/// The first assumption under which an option fails. A gateway's risk is known even before any trial.
pub(super) fn risk_of(option: &OptionResult) -> Option<Assumption> {
    let by_gateway =
        (option.info.risks_gateway && option.status != Status::Fails).then_some(Assumption::GatewayRejects);
    option.fails_if.first().copied().or(by_gateway)
}

pub(super) fn why_it_fails(option: &OptionResult) -> String {
    let outcomes = &option.outcomes;
    if option.info.decision == Decision::Fails {
        return "every request fails, as the gateway does not support tool search".into();
    } else if option.has_figures {
        return "the session or one of its agents cannot start".into();
    }
    let thrash = match option.info.compaction_trigger {
        Some(trigger) => format!(
            "stall, as they start at {} tokens and are compacted at {}",
            tokens(option.info.startup_tokens as f64),
            tokens(trigger.into())
        ),
        None => "stall, as compaction frees too little".into(),
    };
    let causes = [
        (outcomes.failed, "have a request rejected"),
        (outcomes.thrash, &*thrash),
        (outcomes.overflow, "overflow the window"),
    ];
    let cause = causes.into_iter().max_by_key(|(sessions, _)| *sessions).map_or("", |(_, cause)| cause);
    match outcomes.completed {
        0 => format!("all sessions {cause}"),
        _ => format!("{} of sessions {cause}", percent(outcomes.unfinished_share())),
    }
}

/// `-27% to -14%`.
pub fn range_of_change(range: Range) -> String {
    let (low, high) = (signed(range.low, percent), signed(range.high, percent));
    if low == high { low } else { format!("{low} to {high}") }
}

/// `1 more round trip`, `2.6 more round trips`.
pub fn more_round_trips(trips: f64) -> String {
    let trips = number((trips * 10.0).round().max(1.0) / 10.0);
    format!("{trips} more round trip{}", if trips == "1" { "" } else { "s" })
}

/// Two sentences: what an answer depends on, and how to settle the first of those things.
pub fn it_depends(uncertainties: &[Uncertainty]) -> String {
    let all = uncertainties.iter().copied().map(Uncertainty::subject);
    let settling = uncertainties.first().map(|first| format!(" To settle it, {}.", first.remedy()));
    format!("It depends on {}.{}", listed(all, usize::MAX), settling.unwrap_or_default())
}
