//! The charts of a comparison without teams, and the chart of costs, which every comparison has.

use super::drawing::{Drawing, bar, drawn, limits, not_drawn, panel};
use super::{context_chart, startup_charts};
use crate::answers::compare::Compared;
use crate::claude_code::client::Mode;
use crate::compare::phrases::{mark, more_round_trips, noun, quoted};
use crate::compare::price_words::headline;
use crate::compare::{Confidence, Metric, OptionInfo, OptionName, OptionResult, Ranking, contrast};
use crate::report::chart::{Bar, Bars, Chart, GREY, Panel, Plot};
use crate::report::views::{decision_words, key_figures};
use crate::units::{capitalised, listed, percent, quantity, signed, sum_usd, usd};

/// The chart that shows the answer comes first.
pub fn all(comparison: &Compared, footer: &str) -> Vec<Chart> {
    let ranking = &comparison.ranking;
    let (name, startup) = match ranking.is_of_modes() {
        true => ("modes", startup_charts::by_mode(comparison)),
        false => ("options", startup_charts::by_option(comparison)),
    };
    let drawings = [
        (name, costs(ranking, "")),
        ("startup", startup),
        ("context", context_chart::context(ranking)),
        ("round-trips", effort(ranking)),
    ];
    drawings.map(|(name, drawing)| drawing.into_chart(name, footer)).into()
}

/// Of a month where there are teams, and otherwise of a session. `remark` follows the subtitle.
pub fn costs(ranking: &Ranking, remark: &str) -> Drawing {
    let places = drawn(ranking);
    let mut title = key_figures::cost_label(ranking.winning().unwrap_or(ranking.first())).to_owned() + " (USD)";
    if places.len() < ranking.options.len() {
        title += &format!(", for {} of {}", places.len(), quantity(ranking.options.len(), noun(ranking)));
    }
    let mut panel = cost_panel(&title, ranking, &places, ranking.base(), |info| info.limits_usd.all_teams);
    if let Some((score, note)) =
        ranking.present_score.zip(key_figures::present_cost(ranking)).filter(|_| ranking.present.is_none())
    {
        panel.bars.push(Bar { label: "present setup".into(), parts: vec![(score, GREY)], note });
    }
    if ranking.loss_against_present().is_some() {
        panel.chosen = vec![places.len()];
    } else if ranking.judgement.runner_up.is_some() && !ranking.is_tie() {
        panel.chosen = (0..places.len()).filter(|&bar| ranking.judgement.equals.contains(&places[bar])).collect();
    }
    panel.chosen.iter().for_each(|&bar| panel.bars[bar].note += ", best");
    let subtitle = how_sure(ranking) + remark;
    Drawing {
        title: finding(ranking),
        subtitle: subtitle.trim_start().into(),
        plot: Plot::Bars(Bars { panels: vec![panel], same_unit: true, keys: Vec::new() }),
    }
}

/// Each option's cost with its change from `base`, against the budget. `monthly_limit` picks that of a month.
pub fn cost_panel(
    title: &str,
    ranking: &Ranking,
    places: &[usize],
    base: usize,
    monthly_limit: fn(&OptionInfo) -> Option<f64>,
) -> Panel {
    let length = |option: &OptionResult| option.monthly_usd().unwrap_or(option.mean(Metric::CostUsd));
    let of_option = |&place: &usize| {
        let option = &ranking.options[place];
        let change = ranking.change(place, base).filter(|change| *change != 0.0);
        let change = change.map(|change| format!(" ({})", signed(change, percent))).unwrap_or_default();
        // Teams may each go their own way.
        let is_left_open = matches!(option.name(), OptionName::Mode(mode) if ![Mode::True, Mode::False].contains(mode));
        let outcome = (is_left_open && option.monthly.is_none())
            .then(|| format!(", which here means search {}", decision_words(option.info.decision)));
        let words = key_figures::cost(option).map(|cost| cost + &change + &outcome.unwrap_or_default());
        bar(option, place, words.map(|words| (length(option), words)))
    };
    let budget = |info: &OptionInfo| {
        let limit = if ranking.has_bills() { monthly_limit(info) } else { info.limits_usd.session };
        Vec::from_iter(limit.map(|limit| (limit, format!("budget {}", sum_usd(limit)))))
    };
    let bars = places.iter().map(of_option).collect();
    Panel { limits: limits(ranking, places, budget), ..Panel::new(title, usd, bars) }
}

/// What a session takes besides money.
fn effort(ranking: &Ranking) -> Drawing {
    let panels = [
        ("Round trips", Metric::Requests),
        ("Waiting (seconds)", Metric::Seconds),
        ("Input tokens", Metric::InputTokens),
        ("Compactions", Metric::Compactions),
    ];
    let places = drawn(ranking);
    let trips = |(subject, base): (usize, usize)| {
        let (own, other) = (&ranking.options[subject], &ranking.options[base]);
        let more = own.mean(Metric::Requests) - other.mean(Metric::Requests);
        let (own, other) = if more < 0.0 { (other, own) } else { (own, other) };
        let amount = if more.abs() < 0.05 { "no more round trips".into() } else { more_round_trips(more.abs()) };
        format!("With {}, a session takes {amount} than with {}", quoted(own.name()), quoted(other.name()))
    };
    Drawing {
        title: ranking.contrast().map_or("What a session takes, besides money".into(), trips),
        subtitle: format!(
            "Means of a session. A round trip is one request to the model.{}",
            not_drawn(places.len(), ranking.options.len(), noun(ranking))
        ),
        plot: Plot::Bars(Bars {
            panels: panels.map(|(title, metric)| panel(title, ranking, &places, metric)).into(),
            same_unit: false,
            keys: Vec::new(),
        }),
    }
}

/// The verdict in one line.
pub fn finding(ranking: &Ranking) -> String {
    if let Some(&change) = ranking.server_changes().first() {
        // Without figures, the headline itself says that the change does not work.
        let mark = mark(&ranking.options[change]).filter(|_| ranking.options[change].has_figures);
        return headline(ranking, change) + &mark.map(|mark| format!(": {mark}")).unwrap_or_default();
    }
    let Some(place) = ranking.chosen() else { return format!("No {} works", noun(ranking)) };
    let (chosen, judgement) = (&ranking.options[place], &ranking.judgement);
    let equals = listed(judgement.equals.iter().map(|&equal| quoted(ranking.options[equal].name())), 4);
    if ranking.loss_against_present().is_some() {
        return format!("No {} here does better than the present setup", noun(ranking));
    }
    let words = match (judgement.runner_up, contrast(ranking)) {
        _ if ranking.cannot_search() => "Tool search cannot work with this setup".into(),
        (None, _) if ranking.options.len() == 1 => format!("The cost with {}", quoted(chosen.name())),
        (None, _) if ranking.distinct().count() == 1 => format!("Every {} behaves the same here", noun(ranking)),
        (None, _) => format!("The {}s differ by under 1%, which does not matter", noun(ranking)),
        (Some(other), _) if ranking.is_tie() => {
            format!("It is a tie between {} and {}", quoted(chosen.name()), quoted(ranking.options[other].name()))
        }
        (Some(_), None) => format!("only {equals} can do all the work"),
        (Some(_), Some(contrast)) => contrast,
    };
    match mark(chosen) {
        Some(mark) => format!("{}, and even the best is marked “{mark}”", capitalised(words)),
        None => capitalised(words),
    }
}

/// A sentence for a subtitle, with a space in front, since a chart is shown without its report.
pub fn how_sure(ranking: &Ranking) -> String {
    match ranking.judgement.confidence.filter(|_| ranking.loss_against_present().is_none()) {
        Some(Confidence::Firm) if ranking.options.len() > 1 => {
            format!(" The best {} is the same under every assumption tried.", noun(ranking))
        }
        Some(Confidence::Depends) => {
            let subjects = ranking.judgement.deciding_uncertainties().into_iter().map(|doubt| doubt.subject());
            format!(" Which is best depends on {}.", listed(subjects, 2))
        }
        _ => String::new(),
    }
}
