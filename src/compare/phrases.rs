//! Phrases about options, which the verdict, the advice and the views share.

use super::assumptions::{Assumption, Uncertainty};
use super::judge::Status;
use super::option_result::{Drawback, OptionResult};
use super::options::OptionName;
use super::ranking::Ranking;
use crate::claude_code::client::Decision;
use crate::stats::Range;
use crate::units::{excerpt, listed, number, percent, signed};

/// What a sentence calls the things that were compared.
pub fn noun(ranking: &Ranking) -> &'static str {
    if ranking.is_of_modes() { "mode" } else { "option" }
}

/// An option's name within a sentence.
pub fn quoted(name: &OptionName) -> String {
    match name {
        OptionName::Mode(mode) => mode.to_string(),
        OptionName::Given(name) => format!("“{}”", excerpt(name, 60)),
    }
}

/// What is wrong with an option, as a clause that can follow "with it,".
pub fn what_is_wrong(option: &OptionResult) -> Option<String> {
    let for_teams = |status| match &option.teams_with(status)[..] {
        [] => String::new(),
        teams => format!(" for {}", listed(teams, 3)),
    };
    let by_status = match option.status {
        Status::Fails if option.status_by_team.is_empty() || option.info.decision == Decision::Fails => {
            Some(why_it_fails(option) + &for_teams(Status::Fails))
        }
        Status::Fails => Some(format!("sessions fail or stop early{}", for_teams(Status::Fails))),
        Status::OverBudget => {
            Some(format!("the setup is over {}{}", listed(&option.over_budget, 3), for_teams(Status::OverBudget)))
        }
        Status::MayFail | Status::Works => None,
    };
    let risk = risk_of(option).map(|risk| format!("sessions fail{} if {risk}", for_teams(Status::MayFail)));
    let of_work = match option.drawback {
        Some(Drawback::LosesCalls) => {
            Some(format!("the work loses {} calls a session", number(option.calls_lost.max(0.01))))
        }
        Some(Drawback::OtherWork) => Some("the work itself is different, so the sessions are not paired".into()),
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
        (option.drawback == Some(Drawback::OtherWork), "not paired"),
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
        return "the gateway rejects tool references and every request fails".into();
    } else if option.has_figures {
        return "the session or one of its agents cannot start".into();
    }
    let causes = [
        (outcomes.failed, "have a request rejected"),
        (outcomes.thrash, "thrash, as compaction frees too little"),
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
