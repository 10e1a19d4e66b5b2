use std::path::Path;

use jiff::tz::{TimeZone, offset};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::claude_code::transcript::{self, Interner, PriceList};

/// Sonnet 4.6, in dollars for one token.
const READ: f64 = 0.3e-6;
const WRITE: f64 = 3.75e-6;
const INPUT: f64 = 3e-6;
const OUTPUT: f64 = 15e-6;
const REPLY_TOKENS: u64 = 100;

/// Writes a transcript whose requests each read all that the one before wrote, unless told otherwise.
#[derive(Default)]
struct Script {
    lines: Vec<Value>,
    seconds: i64,
    cached: u64,
}

impl Script {
    fn line(&mut self, mut line: Value) -> &mut Value {
        let start: jiff::Timestamp = "2026-08-01T10:00:00Z".parse().unwrap();
        line["timestamp"] = (start + jiff::SignedDuration::from_secs(self.seconds)).to_string().into();
        line["version"] = "2.1.260".into();
        self.lines.push(line);
        self.lines.last_mut().unwrap()
    }

    fn prompt(&mut self) -> &mut Self {
        self.line(json!({ "type": "user", "message": { "content": "Go on." } }));
        self
    }

    fn lose_cache(&mut self) -> &mut Self {
        self.cached = 0;
        self
    }

    fn wait(&mut self, seconds: i64) -> &mut Self {
        self.seconds += seconds;
        self
    }

    /// A request of this size, which calls tools whose results have these contents.
    fn request(&mut self, context: u64, calls: &[(&str, Value)]) -> &mut Self {
        let (id, read) = (self.lines.len(), self.cached.min(context));
        let call = |(i, (tool, _)): (usize, &(&str, Value))| json!({ "type": "tool_use", "id": format!("{id}-{i}"), "name": tool });
        self.line(json!({ "type": "assistant", "message": {
            "id": format!("m{id}"), "model": "claude-sonnet-4-6", "stop_reason": "end_turn",
            "content": Vec::from_iter(calls.iter().enumerate().map(call)),
            "usage": { "cache_read_input_tokens": read, "cache_creation_input_tokens": context - read, "output_tokens": REPLY_TOKENS },
        } }));
        for (i, (_, content)) in calls.iter().enumerate() {
            let result = json!({ "type": "tool_result", "tool_use_id": format!("{id}-{i}"), "content": content });
            self.line(json!({ "type": "user", "message": { "content": [result] } }));
        }
        self.cached = context;
        self
    }

    /// The latest request's line.
    fn last(&mut self) -> &mut Value {
        self.lines.iter_mut().rfind(|line| line["type"] == "assistant").unwrap()
    }

    fn compact(&mut self, context: u64) -> &mut Self {
        let about = json!({ "trigger": "auto", "preTokens": context });
        self.line(json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": about }));
        self
    }

    fn recording(&self) -> transcript::Recording {
        let text: String = self.lines.iter().map(|line| format!("{line}\n")).collect();
        transcript::read(Path::new("project/session.jsonl"), text.as_bytes(), &Interner::default()).unwrap()
    }

    fn profile(&self) -> Profile {
        ask(&[self], &everything()).unwrap()
    }
}

fn everything() -> ProfileQuestion {
    ProfileQuestion {
        period: Period { since: None, until: None, zone: TimeZone::UTC },
        grouping: None,
        split: None,
        with_levers: false,
    }
}

fn ask(scripts: &[&Script], question: &ProfileQuestion) -> Result<Profile> {
    let sessions = scripts.iter().map(|script| script.recording()).collect();
    let recordings = std::sync::Arc::new(Recordings { sessions, ..Recordings::default() });
    profile(&recordings, &Scenario::of_recordings(recordings.clone()), question, &())
}

fn text(chars: usize) -> Value {
    "x".repeat(chars).into()
}

fn source(profile: &Profile, name: &str) -> (u64, f64) {
    let is_meant = |source: &&SourceCost| source.name.as_deref().unwrap_or(source.kind.name()) == name;
    profile.sources.iter().find(is_meant).map_or((0, 0.0), |source| (source.tokens, source.cost_usd))
}

#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!((got - wanted).abs() <= 1e-9 + wanted.abs() * 1e-6, "got {got}, wanted {wanted}");
}

#[test]
fn a_token_pays_for_its_write_and_for_every_later_read() {
    let mut script = Script::default();
    script.request(30_000, &[("mcp__big__dump", text(60_000))]).request(50_100, &[]);
    let profile = script.request(50_200, &[]).request(50_300, &[]).profile();
    assert_eq!(source(&profile, "big").0, 20_000);
    assert_near(source(&profile, "big").1, 20_000.0 * (WRITE + 2.0 * READ));
    assert_near(source(&profile, "startup").1, 30_000.0 * (WRITE + 3.0 * READ));
    assert_eq!(source(&profile, "output").0, 400);
    assert_near(source(&profile, "output").1, 400.0 * OUTPUT + 300.0 * WRITE + 300.0 * READ);
}

#[test]
fn parallel_results_share_the_growth_by_length_and_a_short_one_cannot_explain_much() {
    let mut script = Script::default();
    script.request(10_000, &[("Read", text(90_000)), ("Bash", text(30_000))]);
    let profile = script.request(50_100, &[("Edit", text(20))]).request(55_200, &[]).profile();
    assert!((29_950..30_050).contains(&source(&profile, "Read").0));
    assert_eq!([source(&profile, "Edit").0, source(&profile, "other").0], [320, 4680]);
}

#[test]
fn a_screenshot_is_its_servers_though_it_has_no_text() {
    let mut script = Script::default();
    script.request(10_000, &[("mcp__browser__look", json!([{ "type": "image", "source": {} }]))]);
    assert_eq!(source(&script.request(14_100, &[]).profile(), "browser").0, 4000);
}

#[test]
fn without_a_cache_every_token_pays_in_full_and_nothing_is_a_miss() {
    let mut script = Script::default();
    for context in [10_000, 10_100, 10_200] {
        script.request(context, &[]).last()["message"]["usage"] =
            json!({ "input_tokens": context, "output_tokens": 100 });
    }
    let profile = script.profile();
    assert!(profile.cache_misses.is_empty());
    assert_near(source(&profile, "startup").1, 30_000.0 * INPUT);
}

#[test]
fn a_miss_costs_its_rewrite_less_a_read_and_has_a_cause() {
    let cause = |between: fn(&mut Script), edit: fn(&mut Value)| {
        let mut script = Script::default();
        between(script.request(40_000, &[]));
        edit(script.lose_cache().request(50_000, &[]).last());
        let profile = script.profile();
        assert_near(profile.cache_misses[0].cost_usd, profile.cost_usd_by_kind[Kind::Miss]);
        (profile.cache_misses[0].cause, profile.cache_misses[0].cost_usd)
    };
    let (unknown, usd) = cause(|_| {}, |_| {});
    assert_eq!(unknown, MissCause::Unknown);
    assert_near(usd, 40_000.0 * (WRITE - READ));
    assert_eq!(cause(|script| _ = script.wait(301).prompt(), |_| {}).0, MissCause::Pause);
    assert_eq!(cause(|script| _ = script.wait(299).prompt(), |_| {}).0, MissCause::Prompt);
    assert_eq!(cause(|script| _ = script.compact(40_100), |_| {}).0, MissCause::Compaction);
    assert_eq!(cause(|_| {}, |line| line["message"]["model"] = "claude-opus-5".into()).0, MissCause::Model);
    assert_eq!(cause(|_| {}, |line| line["version"] = "2.1.261".into()).0, MissCause::Upgrade);
    let changed_tools =
        |line: &mut Value| line["message"]["diagnostics"]["cache_miss_reason"]["type"] = "tools_changed".into();
    assert_eq!(cause(|_| {}, changed_tools).0, MissCause::Tools);
}

#[test]
fn a_pause_within_the_one_hour_cache_is_no_cause() {
    let mut script = Script::default();
    script.request(40_000, &[]).last()["message"]["usage"]["cache_creation"]["ephemeral_1h_input_tokens"] =
        40_000.into();
    let profile = script.wait(1800).lose_cache().request(41_000, &[]).profile();
    assert_eq!(profile.cache_misses[0].cause, MissCause::Unknown);
}

#[test]
fn a_compaction_names_what_filled_the_window_and_ends_its_cost() {
    let mut script = Script::default();
    script.request(20_000, &[("Read", text(150_000))]).request(70_100, &[("mcp__big__dump", text(290_000))]);
    script.compact(170_200).cached = 20_000;
    let profile = script.request(32_000, &[]).request(32_100, &[]).profile();
    let compacted = &profile.compactions[0];
    assert_eq!((&*compacted.largest, compacted.context_tokens, compacted.place.request), ("big", 170_200, 3));
    assert_near(source(&profile, "Read").1, 50_000.0 * WRITE);
    assert_near(source(&profile, "compaction").1, 12_000.0 * (WRITE + READ));
    assert!(profile.cache_misses.is_empty() && profile.unrecorded_summary_usd > 0.3);
    assert_eq!(profile.timeline.compactions, [2]);
}

#[test]
fn an_advisor_is_billed_under_its_own_model_and_a_second_pass_is_no_growth() {
    let mut script = Script::default();
    script.request(20_000, &[]).request(20_100, &[]).last()["message"]["usage"] = json!({
        "cache_read_input_tokens": 40_100, "cache_creation_input_tokens": 600, "output_tokens": 100,
        "iterations": [
            { "type": "message", "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 100 },
            { "type": "advisor_message", "model": "claude-opus-5", "input_tokens": 20_000 },
            { "type": "message", "cache_read_input_tokens": 20_100, "cache_creation_input_tokens": 500 },
        ],
    });
    let profile = ask(&[&script], &ProfileQuestion { grouping: Some(Grouping::Model), ..everything() }).unwrap();
    assert_near(source(&profile, "advisor").1, 0.1 + 500.0 * WRITE);
    assert_eq!(profile.groups[0].name, "claude-opus-5");
    assert_near(profile.groups[0].cost_usd, 0.1);
    assert_near(profile.cost_usd, PriceList::default().conversation_usd(&script.recording()));
}

#[test]
fn dates_select_requests_in_local_time_and_earlier_results_are_still_read() {
    let mut script = Script::default();
    script.request(10_000, &[("Read", text(30_000))]).request(20_100, &[]).wait(5 * 3600).request(20_200, &[]);
    let since_second = |zone| {
        let period = Period { since: Some(jiff::civil::date(2026, 8, 2)), until: None, zone };
        ask(&[&script], &ProfileQuestion { period, ..everything() })
    };
    let in_tokyo = since_second(TimeZone::fixed(offset(9))).unwrap();
    assert_eq!((in_tokyo.requests, source(&in_tokyo, "Read").0), (1, 0));
    assert_near(source(&in_tokyo, "Read").1, 10_000.0 * READ);
    assert!(since_second(TimeZone::UTC).unwrap_err().to_string().contains("from 2026-08-01 to 2026-08-01"));
}

#[test]
fn a_split_compares_the_cost_of_a_request_and_samples_sessions() {
    let session = |day: i64, context: u64| {
        let mut script = Script::default();
        script.wait(day * 86_400).request(context, &[]);
        script
    };
    let scripts = [session(0, 40_000), session(1, 42_000), session(2, 20_000), session(3, 22_000)];
    let on = |day| {
        ask(&scripts.each_ref(), &ProfileQuestion { split: Some(jiff::civil::date(2026, 8, day)), ..everything() })
    };
    let change = on(3).unwrap().split.unwrap().input_tokens_per_request.unwrap();
    assert_near(change.mean, -20_000.0);
    let one_side = crate::stats::Estimate::of([40_000.0, 42_000.0].into_iter());
    assert_near(change.margin(), one_side.margin() * 2_f64.sqrt());
    assert!(on(2).unwrap().split.unwrap().cost_usd_per_request.is_none(), "one session has no interval");
    assert!(on(9).is_err());
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn sources_add_up_to_the_bill_whatever_the_context_does(
        requests in prop::collection::vec((0..60_000_u64, 0..60_000_u64, 0..9000_u64, 0..6_u8), 1..12),
    ) {
        let mut script = Script::default();
        for (read, written, uncached, event) in requests {
            match event {
                0 => script.prompt(),
                1 => script.compact(read),
                _ => &mut script,
            };
            let usage = match event {
                2 => json!({ "output_tokens": uncached }),
                3 => json!({ "input_tokens": uncached, "output_tokens": 5 }),
                _ => json!({ "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "input_tokens": uncached }),
            };
            script.request(0, &[("Read", text(written as usize / 9))]).last()["message"]["usage"] = usage;
        }
        let (profile, bill) = (script.profile(), PriceList::default().conversation_usd(&script.recording()));
        assert_near(profile.cost_usd, bill);
        assert_near(profile.sources.iter().map(|source| source.cost_usd).sum(), bill);
    }
}
