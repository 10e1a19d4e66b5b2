//! What is in the context before the first prompt.

use std::cmp::Reverse;

use super::drawing::{Drawing, color, drawn, limits, not_drawn};
use crate::answers::check::{ServerLoad, ServerState};
use crate::answers::compare::Compared;
use crate::claude_code::client::{Decision, Mode};
use crate::compare::phrases::{caption, mark, noun, quoted};
use crate::compare::{OptionInfo, Ranking};
use crate::report::chart::{Bar, Bars, GREY, LimitLine, Marker, Panel, Plot, color_of};
use crate::units::{percent, tokens};

const MOST_SERVERS: usize = 12;
const MOST_TEAMS: usize = 5;
/// A limit that is further out than this many times the longest bar would squash the bars, and decides nothing.
const FURTHEST_LIMIT: f64 = 2.5;

/// The total in each mode, the count against the threshold of `auto`, and each server's part.
pub fn by_mode(comparison: &Compared) -> Drawing {
    let (check, ranking) = (&comparison.startup, &comparison.ranking);
    let (places, can_search) = (drawn(ranking), check.can_search());
    let mut panels =
        vec![totals_panel("All that a session starts with", ranking, &places, longest_start(ranking, &places))];
    if can_search {
        let (counted, threshold) = (check.auto.counted_tokens as f64, check.auto.threshold_tokens as f64);
        let outcome = if counted < threshold { "stays off" } else { "turns on" };
        let bar = Bar {
            label: "automatic".into(),
            parts: vec![(counted, color_of(check.auto.mode))],
            note: format!("{}, so search {outcome}", tokens(counted)),
        };
        let limit = LimitLine::of_all(threshold, format!("search turns on at {}", tokens(threshold)));
        let title = "What automatic tool search counts: the tools that could load on demand, built-in ones too";
        panels.push(Panel { limits: vec![limit], ..Panel::new(title, tokens, vec![bar]) });
    }
    if !check.servers.is_empty() {
        panels.push(Panel::new("Each server", tokens, server_bars(&check.servers, can_search)));
    }
    let sum = |size: fn(&ServerLoad) -> u64| tokens(check.servers.iter().map(size).sum::<u64>() as f64);
    let (upfront, deferred) = (sum(|server| server.upfront_tokens), sum(|server| server.deferred_tokens));
    let title = match can_search {
        true => format!("MCP servers take {upfront} tokens with tool search off, and {deferred} with it on"),
        false => format!("MCP servers take {upfront} tokens, and tool search cannot work with this setup"),
    };
    drawing(title, not_drawn(places.len(), ranking.options.len(), noun(ranking)), panels)
}

/// Before and after: the total under each option, for each team if there are teams.
pub fn by_option(comparison: &Compared) -> Drawing {
    let (ranking, places) = (&comparison.ranking, drawn(&comparison.ranking));
    let fullness = |part: &Compared| {
        let infos = part.ranking.options.iter().map(|option| &option.info);
        infos.map(|info| info.startup_tokens as f64 / ceiling(info).0).fold(0.0, f64::max)
    };
    let parts = foremost(comparison.parts().iter().collect(), fullness);
    let longest = parts.iter().map(|part| longest_start(&part.ranking, &places)).fold(0.0, f64::max);
    let panel = |part: &&Compared| {
        totals_panel(
            part.team.as_ref().map_or("All that a session starts with", |team| &team.name),
            &part.ranking,
            &places,
            longest,
        )
    };
    let left_out = not_drawn(parts.len(), comparison.parts().len(), "team")
        + &not_drawn(places.len(), ranking.options.len(), noun(ranking));
    drawing(before_and_after(&parts, &places, ranking.judgement.winner), left_out, parts.iter().map(panel).collect())
}

/// The teams that get a panel: those with the most of something.
pub fn foremost(mut teams: Vec<&Compared>, amount: impl Fn(&Compared) -> f64) -> Vec<&Compared> {
    teams.sort_by(|a, b| amount(b).total_cmp(&amount(a)));
    teams.truncate(MOST_TEAMS);
    teams
}

/// Tells of the winner if that changes the start, or else of the option that changes it most.
fn before_and_after(parts: &[&Compared], places: &[usize], winner: Option<usize>) -> String {
    let start = |part: &Compared, option: usize| part.ranking.options[option].info.startup_tokens;
    let largest_change = |option: usize| {
        let changes = parts.iter().map(|part| (start(part, option).abs_diff(start(part, 0)), part, option));
        changes.max_by_key(|(change, ..)| *change).filter(|(change, ..)| *change > 0)
    };
    let of_any = || places.iter().copied().filter_map(largest_change).max_by_key(|(change, ..)| *change);
    let Some((_, part, option)) =
        winner.filter(|winner| places.contains(winner)).and_then(largest_change).or_else(of_any)
    else {
        return "Sessions start at the same size under each of these".into();
    };
    let of_team = part.team.as_ref().map(|team| format!(" of the team “{}”", team.name)).unwrap_or_default();
    let [(old, before), (new, after)] =
        [0, option].map(|place| (quoted(part.ranking.options[place].name()), tokens(start(part, place) as f64)));
    format!("A session{of_team} starts at {after} tokens with {new}, and at {before} with {old}")
}

fn drawing(title: String, left_out: String, panels: Vec<Panel>) -> Drawing {
    let keys = vec![(
        Marker::Square,
        GREY,
        "Claude Code's own prompt and tools, and memory. The coloured part is the MCP servers.".into(),
    )];
    let subtitle = format!("Tokens in the context before the first prompt.{left_out}");
    Drawing { title, subtitle, plot: Plot::Bars(Bars { panels, same_unit: true, keys }) }
}

/// The size that a session cannot usefully pass, with its name. Compaction comes well before the window is full.
fn ceiling(info: &OptionInfo) -> (f64, String) {
    match info.compaction_trigger.map(f64::from).filter(|trigger| *trigger < info.window as f64) {
        Some(trigger) => (trigger, format!("compacted at {}", tokens(trigger))),
        None => (info.window as f64, format!("window {}", tokens(info.window as f64))),
    }
}

fn longest_start(ranking: &Ranking, places: &[usize]) -> f64 {
    places.iter().map(|&place| ranking.options[place].info.startup_tokens as f64).fold(0.0, f64::max)
}

/// `longest` is the longest bar of the panels that share its scale.
fn totals_panel(title: &str, ranking: &Ranking, places: &[usize], longest: f64) -> Panel {
    let of_option = |info: &OptionInfo| {
        let budget = info.startup_limit.map(|limit| (limit, format!("budget {}", tokens(limit))));
        budget.into_iter().chain([ceiling(info)]).collect()
    };
    let (near, far): (Vec<LimitLine>, Vec<LimitLine>) =
        limits(ranking, places, of_option).into_iter().partition(|limit| limit.at <= longest * FURTHEST_LIMIT);
    let far = Vec::from_iter(far.iter().map(|limit| &*limit.label)).join(", ");
    let title = if far.is_empty() { title.to_owned() } else { format!("{title} (off the scale: {far})") };
    Panel { limits: near, ..Panel::new(title, tokens, places.iter().map(|&place| total_bar(ranking, place)).collect()) }
}

fn total_bar(ranking: &Ranking, place: usize) -> Bar {
    let (option, info) = (&ranking.options[place], &ranking.options[place].info);
    let (label, all, servers) = (caption(option.name()), info.startup_tokens as f64, info.server_startup_tokens as f64);
    if info.decision == Decision::Fails {
        return Bar { label, parts: Vec::new(), note: "the first request fails".into() };
    }
    let standing = mark(option).unwrap_or_else(|| format!("{} of the window", percent(all / info.window as f64)));
    let parts = vec![(all - servers, GREY), (servers, color(option.name(), place))];
    Bar { label, parts, note: format!("{}, {standing}", tokens(all)) }
}

/// The part in the colour of search on is what stays with it, and the whole bar is what loads with search off.
fn server_bars(servers: &[ServerLoad], can_search: bool) -> Vec<Bar> {
    let bar = |label: String, servers: &[&ServerLoad]| {
        let sum = |size: fn(&ServerLoad) -> u64| servers.iter().map(|server| size(server)).sum::<u64>() as f64;
        let upfront = sum(|server| server.upfront_tokens);
        let deferred = if can_search { sum(|server| server.deferred_tokens) } else { 0.0 };
        let note = match servers {
            [only] if only.state == ServerState::Unmeasured => "not measured".into(),
            [only] if only.state == ServerState::Failed => "fails to connect".into(),
            _ if !can_search => tokens(upfront),
            [only] if only.always_load => format!("{}, always loaded", tokens(upfront)),
            _ => format!("{} with search off, {} with it on", tokens(upfront), tokens(deferred)),
        };
        let parts = vec![(deferred, color_of(Mode::True)), ((upfront - deferred).max(0.0), color_of(Mode::False))];
        Bar { label, parts, note }
    };
    let mut servers: Vec<&ServerLoad> = servers.iter().collect();
    servers.sort_by_key(|server| Reverse(server.upfront_tokens));
    let (shown, rest) = servers.split_at(if servers.len() > MOST_SERVERS { MOST_SERVERS - 1 } else { servers.len() });
    let others = (!rest.is_empty()).then(|| bar(format!("{} others", rest.len()), rest));
    shown.iter().map(|server| bar(server.name.clone(), &[server])).chain(others).collect()
}
