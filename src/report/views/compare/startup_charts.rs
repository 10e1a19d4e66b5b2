//! What is in the context before the first prompt.

use std::cmp::Reverse;

use super::drawing::{Drawing, names};
use crate::answers::check::{ServerLoad, ServerState};
use crate::answers::compare::Compared;
use crate::claude_code::client::Decision;
use crate::compare::phrases::{marked, quoted};
use crate::compare::{OptionResult, Ranking};
use crate::report::chart::{BLUE, Bar, Bars, GREEN, GREY, Marker, Panel, Plot, VERMILION};
use crate::stats::Range;
use crate::units::{percent, tokens};

const MOST_SERVERS: usize = 40;
/// A window that is further out than this many times the longest bar would squash the bars.
const FURTHEST_WINDOW: f64 = 3.5;
const SUBTITLE: &str = "What is in the context before the first prompt.";

/// The total in each mode, the count against the threshold of `auto`, and each server's part.
pub fn by_mode(comparison: &Compared) -> Drawing {
    let (check, ranking) = (&comparison.startup, &comparison.ranking);
    let (counted, threshold) = (check.auto.counted_tokens as f64, check.auto.threshold_tokens as f64);
    let side = if counted < threshold { "is below" } else { "reaches" };
    let totals = ranking.distinct().map(|(_, mode)| total_bar(names(ranking, mode), mode)).collect();
    let mut panels = vec![
        totals_panel("Startup context by mode", totals, ranking, longest_start(ranking).max(counted).max(threshold)),
        Panel {
            title: format!(
                "Deferrable tools, built-in ones included, against the threshold of {} (tokens)",
                check.auto.mode
            ),
            format: tokens,
            bars: vec![Bar {
                label: "counted".into(),
                parts: vec![(counted, GREEN)],
                note: format!("{}, which {side} it", tokens(counted)),
            }],
            limits: Vec::new(),
            chosen: Vec::new(),
        },
    ];
    if !check.servers.is_empty() {
        panels.push(Panel {
            title: "By server (tokens)".into(),
            format: tokens,
            bars: server_bars(&check.servers),
            limits: Vec::new(),
            chosen: Vec::new(),
        });
    }
    let sum = |size: fn(&ServerLoad) -> u64| tokens(check.servers.iter().map(size).sum::<u64>() as f64);
    let (upfront, deferred) = (sum(|server| server.upfront_tokens), sum(|server| server.deferred_tokens));
    drawing(format!("MCP servers take {upfront} tokens up front, and {deferred} with search on"), panels)
}

/// Before and after: the total under each option, for each team if there are teams.
pub fn by_option(comparison: &Compared) -> Drawing {
    let parts = comparison.parts();
    let longest = parts.iter().map(|part| longest_start(&part.ranking)).fold(0.0, f64::max);
    let panel = |part: &Compared| {
        let bars = part.ranking.options.iter().map(|option| total_bar(marked(option.name(), option), option)).collect();
        let title = part.team.as_ref().map_or("Startup context by option", |team| &team.name);
        totals_panel(title, bars, &part.ranking, longest)
    };
    drawing(before_and_after(comparison), parts.iter().map(panel).collect())
}

/// Tells of the winner if that changes the start, or else of the option that changes it most.
fn before_and_after(comparison: &Compared) -> String {
    let start = |part: &Compared, option: usize| part.ranking.options[option].info.startup_tokens;
    let largest_change = |option: usize| {
        let changes =
            comparison.parts().iter().map(|part| (start(part, option).abs_diff(start(part, 0)), part, option));
        changes.max_by_key(|(change, ..)| *change).filter(|(change, ..)| *change > 0)
    };
    let of_any = || (0..comparison.ranking.options.len()).filter_map(largest_change).max_by_key(|(change, ..)| *change);
    let Some((_, part, option)) = comparison.ranking.judgement.winner.and_then(largest_change).or_else(of_any) else {
        return "No option changes what a session starts with".into();
    };
    let of_team = part.team.as_ref().map(|team| format!(" of {}", team.name));
    let whose = format!("the startup context{}", of_team.unwrap_or_default());
    let (before, after) = (tokens(start(part, 0) as f64), tokens(start(part, option) as f64));
    format!("{} takes {whose} from {before} to {after} tokens", quoted(part.ranking.options[option].name()))
}

fn drawing(title: String, panels: Vec<Panel>) -> Drawing {
    let keys =
        [(GREY, "Claude Code's own, and memory"), (BLUE, "MCP, with search on"), (VERMILION, "MCP, loaded up front")];
    let is_used =
        |color| panels.iter().flat_map(|panel| &panel.bars).flat_map(|bar| &bar.parts).any(|(_, used)| *used == color);
    let used = keys.into_iter().filter(|(color, _)| is_used(*color));
    let keys = used.map(|(color, label)| (Marker::Square, color, label.to_owned()));
    let keys = keys.collect();
    Drawing { title, subtitle: SUBTITLE.into(), plot: Plot::Bars(Bars { panels, same_unit: true, keys }) }
}

fn longest_start(ranking: &Ranking) -> f64 {
    ranking.options.iter().map(|option| option.info.startup_tokens as f64).fold(0.0, f64::max)
}

/// The window is drawn if all options share it, and if it is near enough to `longest`.
fn totals_panel(title: &str, bars: Vec<Bar>, ranking: &Ranking, longest: f64) -> Panel {
    let windows = Range::of(ranking.options.iter().map(|option| option.info.window as f64));
    let (remark, limit) = match windows.filter(|windows| windows.low == windows.high).map(|windows| windows.low) {
        Some(window) if window <= longest * FURTHEST_WINDOW => {
            (String::new(), Some((window, format!("window {}", tokens(window)))))
        }
        Some(window) => (format!("; the {} window is off the scale", tokens(window)), None),
        None => ("; the windows differ".into(), None),
    };
    Panel { title: format!("{title} (tokens{remark})"), format: tokens, bars, limits: Vec::new(), chosen: Vec::new() }
}

fn total_bar(label: String, option: &OptionResult) -> Bar {
    let info = &option.info;
    let (all, servers) = (info.startup_tokens as f64, info.server_startup_tokens as f64);
    let color = match info.decision {
        Decision::Fails => return Bar { label, parts: Vec::new(), note: "the first request fails".into() },
        Decision::Upfront => VERMILION,
        Decision::Deferred => BLUE,
    };
    let note = format!("{}, {} of the window", tokens(all), percent(all / info.window as f64));
    Bar { label, parts: vec![(all - servers, GREY), (servers, color)], note }
}

/// The blue part is what stays with search on, and the whole bar what loads up front.
fn server_bars(servers: &[ServerLoad]) -> Vec<Bar> {
    let bar = |label: String, servers: &[&ServerLoad]| {
        let sum = |size: fn(&ServerLoad) -> u64| servers.iter().map(|server| size(server)).sum::<u64>() as f64;
        let (upfront, deferred) = (sum(|server| server.upfront_tokens), sum(|server| server.deferred_tokens));
        let note = match servers {
            [only] if only.state == ServerState::Unmeasured => "not measured".into(),
            [only] if only.state == ServerState::Failed => "fails to connect".into(),
            [only] if only.always_load => format!("{}, always loaded", tokens(upfront)),
            _ => format!("{}, or {} with search", tokens(upfront), tokens(deferred)),
        };
        Bar { label, parts: vec![(deferred, BLUE), ((upfront - deferred).max(0.0), VERMILION)], note }
    };
    let mut servers: Vec<&ServerLoad> = servers.iter().collect();
    servers.sort_by_key(|server| Reverse(server.upfront_tokens));
    let (shown, rest) = servers.split_at(if servers.len() > MOST_SERVERS { MOST_SERVERS - 1 } else { servers.len() });
    let others = (!rest.is_empty()).then(|| bar(format!("{} others", rest.len()), rest));
    shown.iter().map(|server| bar(server.name.clone(), &[server])).chain(others).collect()
}
