//! One sentence: which mode to use, by how much it wins, and what it gives up.

use super::compare::{ModeResult, Ranking};
use super::runs::{Metric, Outcomes};
use crate::units::{grouped, listed, number, percent, seconds, tokens, usd};

#[derive(Debug, Clone, Copy, Default)]
pub struct Basis {
    /// The kind of start that was not simulated, if it is worth a mention.
    pub other_start: Option<&'static str>,
    /// One random session, which has no interval.
    pub one_sample: bool,
}

pub fn sentence(ranking: &Ranking, basis: Basis) -> String {
    let names = |result: &ModeResult| listed(&ranking.with_twins(result.mode), usize::MAX);
    let Some(winner) = ranking.result(ranking.winner) else {
        let causes: Vec<String> =
            ranking.distinct().map(|result| format!("{} with {}", ending(&result.outcomes), names(result))).collect();
        return format!("No mode finishes its sessions: {}.", causes.join("; "));
    };
    let cost = format!(
        "{}{}",
        if winner.outcomes.unfinished() > 0 { "at least " } else { "" },
        usd(winner.mean(Metric::CostUsd))
    );
    let total = grouped((winner.outcomes.completed + winner.outcomes.unfinished()) as u64);
    let shortfall = match winner.outcomes.unfinished() {
        0 => String::new(),
        unfinished => format!(", though {} of {total} sessions do not finish", grouped(unfinished as u64)),
    };
    let Some(other) = ranking.result(ranking.runner_up) else {
        return match ranking.modes.len() {
            1 => format!("With {}, a session costs {cost}{shortfall}.", winner.mode),
            _ => format!("It is a tie: {} behave the same here, and a session costs {cost}{shortfall}.", names(winner)),
        };
    };
    let gap = other.versus_winner[&Metric::CostUsd];
    let amount = if gap.margin() > 0.0 { format!("{} ± {}", usd(gap.mean), usd(gap.margin())) } else { usd(gap.mean) };
    if other.outcomes.completed < winner.outcomes.completed {
        let unfinished = grouped(other.outcomes.unfinished() as u64);
        let ending = ending(&other.outcomes);
        return format!(
            "Use {}: a session costs {cost}{shortfall}, while with {}, {ending} ({unfinished} of {total}).",
            names(winner).replace(" and ", " or "),
            names(other)
        );
    } else if basis.one_sample {
        return format!(
            "One random session cannot tell {} from {}: ask for more with --sessions.",
            names(winner),
            names(other)
        );
    }
    let other_start = basis.other_start.map_or_else(String::new, |start| {
        let gap = other.other_start_cost_usd - winner.other_start_cost_usd;
        format!("; {} {} with a {start} start", usd(gap.abs()), if gap >= 0.0 { "less" } else { "more" })
    });
    let share = percent(gap.mean / other.mean(Metric::CostUsd).max(f64::MIN_POSITIVE));
    let saving = format!("{amount} less than with {} ({share}{other_start})", names(other));
    if ranking.tie {
        return format!(
            "It is a tie on cost: a session with {} costs {cost}, {saving}, which is within the noise{}{shortfall}.",
            names(winner),
            beaten(ranking)
        );
    }
    format!(
        "Use {}: a session costs {cost}, {saving}, {}{shortfall}.",
        names(winner).replace(" and ", " or "),
        given_up(winner, other)
    )
}

/// The modes that are measurably dearer than the two that tie.
fn beaten(ranking: &Ranking) -> String {
    let dearer = ranking
        .distinct()
        .map(|result| (result.mode, result.versus_winner[&Metric::CostUsd]))
        .filter(|(_, gap)| gap.low > 0.0);
    dearer.map(|(mode, gap)| format!("; {mode} costs {} more", usd(gap.mean))).collect()
}

fn given_up(winner: &ModeResult, other: &ModeResult) -> String {
    let more = |metric| Some(other.versus_winner[&metric]).filter(|gap| gap.high < 0.0).map(|gap| -gap.mean);
    let room = winner.startup_tokens.saturating_sub(other.startup_tokens);
    let round_trips =
        |n| if number(n) == "1" { "1 more round trip".to_owned() } else { format!("{} more round trips", number(n)) };
    let prices: Vec<String> = [
        more(Metric::Requests).map(round_trips),
        more(Metric::Seconds).map(|n| format!("{} more waiting", seconds(n))),
        (room > 0).then(|| format!("{} more tokens at startup", tokens(room as f64))),
    ]
    .into_iter()
    .flatten()
    .collect();
    if prices.is_empty() {
        "and gives up nothing in round trips or time".into()
    } else {
        format!("at the price of {}", listed(&prices, 3))
    }
}

fn ending(outcomes: &Outcomes) -> &'static str {
    let endings = [
        (outcomes.failed, "requests are rejected"),
        (outcomes.thrash, "sessions thrash, as compaction frees too little"),
        (outcomes.overflow, "sessions overflow the window"),
    ];
    endings.into_iter().max_by_key(|(count, _)| *count).map_or("", |(_, ending)| ending)
}
