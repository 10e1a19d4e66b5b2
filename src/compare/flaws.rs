//! The sentences of a verdict about options that do not simply work.

use super::judge::Status;
use super::options::OptionName;
use super::phrases::{noun, quoted, what_is_wrong};
use super::ranking::Ranking;
use crate::units::quantity;

/// How many options that do not simply work the verdict describes.
pub const MOST_DESCRIBED: usize = 3;

/// What is wrong with these options. The chosen one comes first, and then one that may fail, since its figures look as
/// good as any.
pub fn flaws(ranking: &Ranking, is_meant: impl Fn(usize) -> bool) -> Vec<String> {
    let meant = ranking.distinct().filter(|(place, _)| is_meant(*place));
    let mut flawed: Vec<_> = meant.filter_map(|(_, option)| Some((option, what_is_wrong(option)?))).collect();
    let chosen = ranking.chosen().map(|chosen| ranking.options[chosen].name());
    flawed.sort_by_key(|(option, _)| (ranking.with_twins(option).all(|twin| Some(twin) != chosen), option.status));
    let described = flawed.iter().take(MOST_DESCRIBED);
    let described = described.map(|(option, wrong)| format!("With {}, {wrong}.", either(ranking.with_twins(option))));
    let others = flawed.len().saturating_sub(MOST_DESCRIBED);
    described.chain((others > 0).then(|| format!("The table marks {}.", quantity(others, "more option")))).collect()
}

pub fn no_winner(ranking: &Ranking) -> Vec<String> {
    let mut by_cause = indexmap::IndexMap::<String, Vec<&OptionName>>::new();
    for option in &ranking.options {
        by_cause.entry(what_is_wrong(option).unwrap_or_default()).or_default().push(option.name());
    }
    let for_whom = if ranking.options.iter().any(|option| option.status != Status::Fails) {
        " and does all the work"
    } else if ranking.first().status_by_team.is_empty() {
        ""
    } else {
        " for every team"
    };
    let causes = by_cause.into_iter().map(|(cause, names)| format!("With {}, {cause}.", either(names.into_iter())));
    [format!("No {} works{for_whom}.", noun(ranking))].into_iter().chain(causes.take(2 * MOST_DESCRIBED)).collect()
}

/// `a, b or c`.
fn either<'n>(names: impl Iterator<Item = &'n OptionName>) -> String {
    let mut names = Vec::from_iter(names.map(quoted));
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}
