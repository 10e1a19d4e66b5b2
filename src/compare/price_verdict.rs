//! The verdict where options add or remove servers, which is their price.

use super::flaws::{MOST_DESCRIBED, flaws};
use super::judge::Confidence;
use super::phrases::{it_depends, mark, quoted};
use super::price_words::{amount, headline, particulars, standing};
use super::ranking::Ranking;
use crate::units::quantity;

pub fn prices(ranking: &Ranking, changes: &[usize], way: impl Fn(usize) -> Option<String>) -> Vec<String> {
    let (described, others) = changes.split_at(changes.len().min(MOST_DESCRIBED));
    // An option that leaves the servers alone is a choice, as in any comparison.
    let keeps_servers = |chosen: &usize| *chosen > 0 && ranking.options[*chosen].server_change.is_none();
    let best = ranking.chosen().filter(keeps_servers).map(|chosen| {
        let amount = amount(ranking, chosen).map(|amount| format!(", at {amount}")).unwrap_or_default();
        format!("The best option is {}{amount}.", quoted(ranking.options[chosen].name()))
    });
    let price = |place: usize| format!("{}.", headline(ranking, place));
    let mut sentences = Vec::new();
    if let [place] = *described {
        sentences.extend([price(place), standing(ranking, place)]);
        let way = way(place);
        sentences.extend(way.into_iter().chain(best).chain(particulars(ranking, place)));
    } else {
        // Only a few prices fit in the opening, and those with trouble must be among them.
        let mut by_trouble = described.to_vec();
        by_trouble.sort_by_key(|&place| std::cmp::Reverse(ranking.options[place].status));
        sentences.extend(best);
        for place in by_trouble {
            let has_trouble = ranking.options[place].has_figures && mark(&ranking.options[place]).is_some();
            sentences.push(if has_trouble {
                format!("{} {}", price(place), standing(ranking, place))
            } else {
                price(place)
            });
        }
        for &place in described {
            let own = Vec::from_iter(way(place).into_iter().chain(particulars(ranking, place))).join(" ");
            sentences.extend((!own.is_empty()).then(|| format!("On {}: {own}", quoted(ranking.options[place].name()))));
        }
    }
    if !others.is_empty() {
        sentences.push(format!("The table prices {}.", quantity(others.len(), "more change")));
    }
    if ranking.judgement.confidence == Some(Confidence::Depends) {
        let doubt = it_depends(&ranking.judgement.deciding_uncertainties());
        sentences.push(format!("Which option is best is not certain. {doubt}"));
    }
    let is_told = |place: &usize| described.contains(place) || *place == 0 && ranking.options.len() == 2;
    sentences.extend(flaws(ranking, |place| !is_told(&place)));
    sentences
}
