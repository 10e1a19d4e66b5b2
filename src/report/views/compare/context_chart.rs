//! The context of one typical session, request by request, under each option.

use super::drawing::{Drawing, color, dash, names};
use crate::claude_code::client::Decision;
use crate::compare::phrases::quoted;
use crate::compare::{OptionResult, Ranking, TimelineRequest};
use crate::report::chart::{ChartAxis, Curve, INK, Lines, Marker, Plot};
use crate::sim::{Outcome, RequestKind};
use crate::units::{distinct, number, quantity, tokens};

/// More lines than this cannot be told apart.
const MOST_LINES: usize = 6;

pub fn context(ranking: &Ranking) -> Drawing {
    let drawn: Vec<(usize, &OptionResult)> =
        ranking.distinct().filter(|(_, option)| option.info.paired).take(MOST_LINES).collect();
    let series: Vec<Curve> = drawn.iter().map(|(place, option)| series(ranking, *place, option)).collect();
    let drawn: Vec<&OptionResult> = drawn.into_iter().map(|(_, option)| option).collect();

    let keys = [
        (Marker::Circle, "search"),
        (Marker::Diamond, "repeated search"),
        (Marker::Triangle, "compaction"),
        (Marker::Cross, "session stops"),
    ];
    let is_used = |marker: &Marker| series.iter().flat_map(|series| &series.markers).any(|(_, used)| used == marker);
    let keys =
        keys.into_iter().filter(|(marker, _)| is_used(marker)).map(|(marker, label)| (marker, INK, label.to_owned()));
    let lines = Lines {
        x: ChartAxis { label: "Request".into(), format: number },
        y: ChartAxis { label: "Context (tokens)".into(), format: tokens },
        whole_x: true,
        keys: keys.collect(),
        limits: limits(&drawn),
        marks: Vec::new(),
        series,
    };
    let which = match (ranking.sessions, ranking.is_of_modes()) {
        (1, _) => "the session",
        (_, true) => "one typical session, which does the same work with each setting",
        (_, false) => "one typical session, which does the same work under each option",
    };
    Drawing {
        title: if ranking.is_of_modes() { what_search_does(&drawn) } else { None }.unwrap_or_else(|| peaks(&drawn)),
        subtitle: format!("Input of each request in {which}."),
        plot: Plot::Lines(lines),
    }
}

fn events(option: &OptionResult) -> impl Iterator<Item = &TimelineRequest> {
    option.timeline.iter().flat_map(|timeline| timeline.own_requests())
}

fn finishes(option: &OptionResult) -> bool {
    option.timeline.as_ref().is_some_and(|timeline| timeline.outcome == Outcome::Completed)
}

fn series(ranking: &Ranking, place: usize, option: &OptionResult) -> Curve {
    let mut points: Vec<(f64, f64)> =
        (1..).map(f64::from).zip(events(option).map(|event| event.context_tokens as f64)).collect();
    let marker = |event: &TimelineRequest| match event.kind {
        RequestKind::Search if event.rediscovery => Some(Marker::Diamond),
        RequestKind::Search => Some(Marker::Circle),
        RequestKind::Compaction => Some(Marker::Triangle),
        _ => None,
    };
    let mut markers: Vec<_> =
        points.iter().zip(events(option)).filter_map(|(point, event)| Some((*point, marker(event)?))).collect();
    if !finishes(option) {
        if points.is_empty() {
            points.push((1.0, option.info.startup_tokens as f64));
        }
        markers.extend(points.last().map(|last| (*last, Marker::Cross)));
    }
    Curve {
        label: names(ranking, option),
        color: color(option.name(), place),
        dash: dash(option.name(), place),
        points,
        margins: Vec::new(),
        markers,
    }
}

/// Options can have different models, and so different windows.
fn limits(drawn: &[&OptionResult]) -> Vec<(f64, String)> {
    let marks = drawn.iter().map(|option| &option.info).flat_map(|info| {
        let trigger = info.compaction_trigger.map(u64::from).filter(|trigger| *trigger < info.window);
        trigger.map(|at| (at, "compacted at")).into_iter().chain([(info.window, "window")])
    });
    distinct(marks).into_iter().map(|(at, label)| (at as f64, format!("{label} {}", tokens(at as f64)))).collect()
}

/// Every figure is read from the lines themselves, so that the title cannot disagree with them.
fn what_search_does(drawn: &[&OptionResult]) -> Option<String> {
    let with = |decision| drawn.iter().copied().find(|option| option.info.decision == decision);
    let (deferred, upfront) = (with(Decision::Deferred)?, with(Decision::Upfront)?);
    let start =
        |option: &OptionResult| events(option).next().map_or(option.info.startup_tokens, |first| first.context_tokens);
    let freed = start(upfront) as f64 - start(deferred) as f64;
    let effect = format!(
        "Tool search {} {} tokens at the start",
        if freed >= 0.0 { "frees" } else { "adds" },
        tokens(freed.abs())
    );

    let count = |option, kind| events(option).filter(|event| event.kind == kind).count();
    let (with_search, without) = (count(deferred, RequestKind::Compaction), count(upfront, RequestKind::Compaction));
    Some(match (finishes(deferred), finishes(upfront)) {
        (true, false) => format!("{effect}, and lets this session finish"),
        (false, true) => format!("{effect}, but this session then stops early"),
        (false, false) => format!("{effect}, but this session stops early either way"),
        (true, true) if with_search < without => {
            format!("{effect}, and spares this session {}", quantity(without - with_search, "compaction"))
        }
        (true, true) => match count(deferred, RequestKind::Search) {
            1 => format!("{effect}, for 1 search"),
            searches => format!("{effect}, for {searches} searches"),
        },
    })
}

fn peaks(drawn: &[&OptionResult]) -> String {
    let peak =
        |option: &&OptionResult| Some((events(option).map(|event| event.context_tokens).max()?, quoted(option.name())));
    let mut peaks: Vec<(u64, String)> = drawn.iter().filter_map(peak).collect();
    peaks.sort_by_key(|(peak, _)| *peak);
    let Some(((lowest, of_lowest), (highest, of_highest))) = peaks.first().zip(peaks.last()) else {
        return "No request is answered".into();
    };
    let (lowest, highest) = (tokens(*lowest as f64), tokens(*highest as f64));
    if lowest == highest {
        format!("The context peaks at {highest} tokens")
    } else {
        format!("The context peaks at {lowest} tokens with {of_lowest}, and at {highest} with {of_highest}")
    }
}
