//! Gathers lines into requests. One response spans several lines, each repeating its usage.

use foldhash::HashMap;

use super::reader::{Names, fingerprint};
use super::{Call, Compaction, Interval, Name, Turn};
use crate::client::search::selected_names;
use crate::client::tariff::Usage;
use crate::json::Tree;
use crate::limits;

/// Text in the user's role that the user did not type as a prompt.
const NOT_PROMPTS: [&str; 5] =
    ["<local-command-", "<bash-", "<task-notification", "<teammate-message", "[Request interrupted"];
/// How clients up to 1.0.70 may begin a summary, which they write with no boundary.
const SUMMARY_OPENING: &str = "This session is being continued";

pub struct Line<'t, 'a> {
    pub message: &'t Tree<'a>,
    pub time: Option<f64>,
    pub version: Option<&'t str>,
    pub names: &'t Names,
}

#[derive(Default)]
pub struct Chain {
    turns: Vec<Turn>,
    turn_by_id: HashMap<u64, usize>,
    /// Each call's turn, and its place there.
    call_by_id: HashMap<u64, (usize, usize)>,
    since_last_turn: Interval,
    last_input_time: Option<f64>,
}

impl Chain {
    pub fn finish(mut self) -> Vec<Turn> {
        self.turns.iter_mut().for_each(|turn| turn.calls.shrink_to_fit());
        self.turns.shrink_to_fit();
        self.turns
    }

    pub fn assistant(&mut self, line: &Line) {
        let message = line.message;
        let model = message.text("model").unwrap_or_default();
        let Some(id) = message.text("id").filter(|_| model != "<synthetic>").map(fingerprint) else { return };
        let index = *self.turn_by_id.entry(id).or_insert_with(|| {
            self.turns.push(Turn {
                id,
                started: self.last_input_time.take().or(line.time),
                model: line.names.get(model),
                version: line.version.and_then(|version| version.parse().ok()),
                before: std::mem::take(&mut self.since_last_turn),
                ..Turn::default()
            });
            self.turns.len() - 1
        });
        let turn = &mut self.turns[index];
        turn.ended = line.time.or(turn.ended);
        turn.output_is_final |= message.get("stop_reason").is_some();
        turn.thought |= items(message, "content")
            .iter()
            .any(|block| block.text("type").is_some_and(|kind| kind.ends_with("thinking")));
        if let Some(usage) = message.get("usage") {
            turn.usage = read_usage(usage);
            let long_lived = usage.get("cache_creation").map_or(0, |split| number(split, "ephemeral_1h_input_tokens"));
            turn.cache_write_1h = u64::from(long_lived).min(turn.usage.cache_write);
            let passes =
                items(usage, "iterations").iter().filter(|pass| pass.text("type") == Some("message")).map(read_usage);
            turn.passes = if passes.clone().count() > 1 {
                passes.map(|pass| (pass.input() as u32, pass.output as u32)).collect()
            } else {
                Vec::new()
            };
        }
        for block in items(message, "content").iter().filter(|block| block.text("type") == Some("tool_use")) {
            let place = (index, turn.calls.len());
            if block.text("id").is_none_or(|id| *self.call_by_id.entry(fingerprint(id)).or_insert(place) == place) {
                let query = block.get("input").and_then(|input| input.text("query"));
                let tool = line.names.get(block.text("name").unwrap_or_default());
                turn.calls.push(Call { tool, is_select: query.and_then(selected_names).is_some(), ..Call::default() });
            }
        }
    }

    pub fn user(&mut self, line: &Line, is_meta: bool) {
        self.last_input_time = line.time.or(self.last_input_time);
        let mut results =
            items(line.message, "content").iter().filter(|block| block.text("type") == Some("tool_result")).peekable();
        if results.peek().is_some() {
            return results.for_each(|result| self.result(result, line.names));
        }
        let opening = texts(line.message).next().unwrap_or_default().trim_start();
        let interval = &mut self.since_last_turn;
        interval.new_user_turn = true;
        if opening.starts_with(SUMMARY_OPENING) {
            self.summary(line);
        } else if is_meta {
            interval.prompt_chars = interval.prompt_chars.map(|typed| typed.saturating_add(chars(line.message)));
        } else if opening.starts_with(NOT_PROMPTS[0]) {
            // The command before this output ran in the client, and led to no request.
            interval.prompt_chars = None;
        } else if !NOT_PROMPTS.iter().any(|marker| opening.starts_with(marker)) {
            interval.prompt_chars = Some(interval.prompt_chars.unwrap_or(0).saturating_add(chars(line.message)));
        }
    }

    pub fn summary(&mut self, line: &Line) {
        self.last_input_time = self.last_input_time.into_iter().chain(line.time).reduce(f64::max);
        self.since_last_turn.compaction.get_or_insert_default().summary_chars = chars(line.message);
    }

    pub fn compaction(&mut self, metadata: &Tree) {
        self.since_last_turn.compaction = Some(Compaction {
            manual: metadata.text("trigger") == Some("manual"),
            context_before: Some(number(metadata, "preTokens")).filter(|tokens| *tokens > 0),
            summary_chars: 0,
        });
    }

    pub fn server_listed(&mut self, server: Name, is_listed: bool) {
        self.since_last_turn.servers.push((server, is_listed));
    }

    /// Text that was typed while the model was working.
    pub fn queued_prompt(&mut self, text: &str) {
        let typed = &mut self.since_last_turn.prompt_chars;
        if !NOT_PROMPTS.iter().any(|marker| text.starts_with(marker)) {
            *typed = Some(typed.unwrap_or(0).saturating_add(text.chars().count() as u32));
        }
    }

    pub fn old_results_cleared(&mut self) {
        self.since_last_turn.old_results_cleared = true;
    }

    fn result(&mut self, result: &Tree, names: &Names) {
        let Some(&(turn, place)) = result.text("tool_use_id").and_then(|id| self.call_by_id.get(&fingerprint(id)))
        else {
            return;
        };
        let call = &mut self.turns[turn].calls[place];
        call.result_chars = Some(chars(result));
        call.loaded = items(result, "content")
            .iter()
            .filter_map(|block| block.text("tool_name"))
            .map(|name| names.get(name))
            .collect();
    }
}

fn read_usage(usage: &Tree) -> Usage {
    Usage {
        uncached: number(usage, "input_tokens").into(),
        cache_write: number(usage, "cache_creation_input_tokens").into(),
        cache_read: number(usage, "cache_read_input_tokens").into(),
        output: number(usage, "output_tokens").into(),
    }
}

fn number(object: &Tree, key: &str) -> u32 {
    if let Some(Tree::Number(n)) = object.get(key) { (*n as u32).min(limits::TOKENS) } else { 0 }
}

pub fn items<'t, 'a>(object: &'t Tree<'a>, key: &str) -> &'t [Tree<'a>] {
    object.get(key).and_then(Tree::as_array).unwrap_or_default()
}

/// `content` is a string, or blocks of which some are text.
fn texts<'t>(holder: &'t Tree) -> impl Iterator<Item = &'t str> {
    holder.text("content").into_iter().chain(items(holder, "content").iter().filter_map(|block| block.text("text")))
}

fn chars(holder: &Tree) -> u32 {
    texts(holder).map(|text| text.chars().count() as u32).sum()
}
