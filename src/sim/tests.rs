//! Sessions worked by hand, and properties of any session.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::claude_code::client::{Decision, Mode};
use crate::scenario::Scenario;
use crate::setup::SizedSetup;
use crate::workload::Workload;

/// With the frame of 7 and the tool-use prompt of 497, the fixed context is 10,000 tokens. Up front the
/// built-ins add 2,500 and server `a` 3,000. With search on, `a` has three name lines of 9.
const UPFRONT: u64 = 15_500;
const DEFERRED: u64 = 10_000 + 400 + 100 + 3 * 9;
const PREAMBLE: u64 = 1000;

fn scenario(changes: &Value) -> Scenario {
    fn merge(base: &mut Value, changes: &Value) {
        match changes.as_object().filter(|_| base.is_object()) {
            Some(changes) => changes.iter().for_each(|(key, change)| merge(&mut base[key], change)),
            None => *base = changes.clone(),
        }
    }
    let mut file = json!({
        "model": "claude-sonnet-4-6",
        "client": { "baseline": {
            "systemPrompt": 3496, "preamble": PREAMBLE, "coreTools": 5000, "deferrableTools": 2500, "searchTool": 400, "searchNotice": 100,
        }},
        "servers": { "a": { "synthetic": { "tools": 3, "tokensPerTool": 1000 } } },
        "workload": { "summaryTokens": 2000, "restoredTokens": 0, "searchOutputTokens": 80 },
    });
    merge(&mut file, changes);
    Scenario::from_json(&file.to_string()).unwrap()
}

fn trace_of(scenario: &Scenario, mode: Mode, number: usize) -> (Summary, Vec<Sent>) {
    let sized = SizedSetup::new(scenario);
    let workload = Workload::new(scenario, &sized).unwrap();
    let mut requests = Vec::new();
    let summary = trace(&sized.startup(mode), &workload.session(number), &mut |sent| requests.push(*sent));
    (summary, requests)
}

fn play(mode: Mode, mut changes: Value, script: &[Value]) -> (Summary, Vec<Sent>) {
    changes["workload"]["script"] = script.into();
    trace_of(&scenario(&changes), mode, 0)
}

fn call(tool: &str, result: u32) -> Value {
    json!({ "call": tool, "output": 100, "result": result })
}

fn reply() -> Value {
    json!({ "reply": 200 })
}

fn with_b(settings: Value) -> Value {
    let mut changes = json!({ "servers": { "b": settings } });
    changes["servers"]["b"]["synthetic"] = json!({ "tools": 1, "tokensPerTool": 700 });
    changes
}

fn shape(requests: &[Sent]) -> Vec<(RequestKind, u64, u64)> {
    requests.iter().map(|sent| (sent.kind, sent.usage.input(), sent.usage.cache_read)).collect()
}

fn kinds(requests: &[Sent]) -> Vec<RequestKind> {
    requests.iter().map(|sent| sent.kind).collect()
}

fn reads(requests: &[Sent]) -> Vec<u64> {
    requests.iter().map(|sent| sent.usage.cache_read).collect()
}

#[test]
fn up_front_a_call_is_one_request_at_a_hand_worked_cost() {
    let (summary, requests) =
        play(Mode::False, json!({}), &[json!({ "prompt": 500 }), call("mcp__a__tool_1", 900), reply()]);
    assert_eq!(shape(&requests), [(RequestKind::Call, 16_000, 0), (RequestKind::Reply, 17_000, 16_000)]);
    let usd = (17_000.0 * 3.75 + 16_000.0 * 0.3 + 300.0 * 15.0) / 1e6;
    let seconds = (2.0 * 1.84 + 300.0 * 0.01624) * 1.201 + 17_000.0 * 3.26 / 1e5 + 1.05;
    assert!((summary.usd.sum() - usd).abs() < 1e-12 && (summary.seconds - seconds).abs() < 1e-6, "{summary:?}");
}

#[test]
fn a_deferred_tool_is_searched_for_once_and_the_cache_holds() {
    let (_, requests) = play(Mode::True, json!({}), &[call("mcp__a__tool_1", 900), call("mcp__a__tool_1", 0)]);
    let loaded = DEFERRED + 80 + 1010;
    assert_eq!(
        shape(&requests),
        [
            (RequestKind::Search, DEFERRED, 0),
            (RequestKind::Call, loaded, DEFERRED),
            (RequestKind::Call, loaded + 1000, loaded)
        ]
    );
}

#[test]
fn pinned_and_core_tools_need_no_search_but_a_deferred_built_in_does() {
    let script = [call("mcp__b__tool_1", 0), call("Bash", 0), call("WebFetch", 0)];
    let (_, requests) = play(Mode::True, with_b(json!({ "alwaysLoad": true })), &script);
    assert_eq!(kinds(&requests), [RequestKind::Call, RequestKind::Call, RequestKind::Search, RequestKind::Call]);
    assert_eq!(requests[0].usage.input(), DEFERRED + 700);
}

#[test]
fn a_compaction_keeps_the_last_step_and_the_front_of_the_cache_and_loses_tools() {
    let script = [call("mcp__a__tool_1", 900), json!({ "compact": true }), call("mcp__a__tool_1", 0)];
    let (summary, requests) = play(Mode::True, json!({}), &script);
    assert_eq!(
        kinds(&requests),
        [RequestKind::Search, RequestKind::Call, RequestKind::Compaction, RequestKind::Search, RequestKind::Call]
    );
    assert_eq!(shape(&requests)[3], (RequestKind::Search, DEFERRED + 2000 + 1000, 10_000 - PREAMBLE + 400));
    assert_eq!((summary.searches, summary.rediscoveries, summary.compactions), (2, 1, 1));
}

#[test]
fn a_tool_found_in_the_last_step_survives_a_compaction() {
    let prompt = json!({ "prompt": 167_000 - DEFERRED - 1 });
    let (summary, requests) = play(Mode::True, json!({}), &[prompt, call("mcp__a__tool_1", 0)]);
    assert_eq!(kinds(&requests), [RequestKind::Search, RequestKind::Compaction, RequestKind::Call]);
    assert_eq!((requests[2].usage.input(), summary.rediscoveries), (DEFERRED + 2000 + 80 + 1010, 0));
}

#[test]
fn a_keyword_search_loads_five_and_pays_again_for_a_repeat() {
    let nine = json!({ "servers": { "a": { "synthetic": { "tools": 9 } } } });
    let script = [
        json!({ "search": "tool" }),
        json!({ "search": "select:mcp__a__tool_1,nothing" }),
        call("mcp__a__tool_5", 0),
        call("mcp__a__tool_6", 0),
    ];
    let (_, requests) = play(Mode::True, nine.clone(), &script);
    assert_eq!(
        kinds(&requests),
        [RequestKind::Search, RequestKind::Search, RequestKind::Call, RequestKind::Search, RequestKind::Call]
    );
    assert_eq!([1, 2].map(|i| requests[i].usage.cache_write), [80 + 5 * 1010, 80 + 1010]);
    assert_eq!(kinds(&play(Mode::False, nine, &script).1), [RequestKind::Call, RequestKind::Call]);
}

#[test]
fn a_keyword_query_that_misses_costs_another_round_trip() {
    // Every name here has the one word "x", so a search by it finds only the first five.
    let tool = |n| json!({ "name": format!("x{}", "-".repeat(n)), "inputSchema": {} });
    let searches_per_tool = |tools: usize| {
        let servers = json!({ "a": { "usage": 0 }, "b": { "tools": (0..tools).map(tool).collect::<Vec<_>>() } });
        let workload = json!({ "prompts": 1, "requestsPerPrompt": 2, "callsPerRequest": 1, "mcpShare": 1, "selectShare": 0, "searchMissShare": 0, "builtinSearchesPer100Requests": 0 });
        let scenario = scenario(&json!({ "servers": servers, "workload": workload }));
        (0..40)
            .map(|number| trace_of(&scenario, Mode::True, number).0.searches)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(searches_per_tool(5), [1].into());
    assert_eq!(searches_per_tool(10), [1, 2].into());
}

#[test]
fn the_cache_lasts_as_long_as_its_lifetime_and_can_be_turned_off() {
    let script = [reply(), json!({ "prompt": 0, "pauseSeconds": 400 }), reply()];
    let second = |changes| play(Mode::False, changes, &script).1[1].usage;
    assert_eq!(second(json!({})).cache_read, 0);
    assert_eq!(second(json!({ "client": { "cacheTtl": "1h" } })).cache_read, UPFRONT);
    assert_eq!(second(json!({ "env": { "DISABLE_PROMPT_CACHING": 1 } })).uncached, UPFRONT + 200);
}

#[test]
fn a_warm_start_reads_the_tools_and_the_system_prompt() {
    let (cold, _) = play(Mode::False, json!({}), &[reply()]);
    let (warm, requests) = play(Mode::False, json!({ "workload": { "warmStart": true } }), &[reply()]);
    assert_eq!(reads(&requests), [UPFRONT - PREAMBLE]);
    assert!(warm.usd.sum() < cold.usd.sum());
}

#[test]
fn a_server_that_connects_empties_the_cache_only_where_its_tools_load_up_front() {
    let script = [reply(), json!({ "connect": "b" }), reply()];
    assert_eq!(
        shape(&play(Mode::False, with_b(json!({})), &script).1)[1],
        (RequestKind::Reply, UPFRONT + 700 + 200, 0)
    );
    assert_eq!(
        shape(&play(Mode::True, with_b(json!({})), &script).1)[1],
        (RequestKind::Reply, DEFERRED + 9 + 200, DEFERRED)
    );
    assert_eq!(reads(&play(Mode::True, with_b(json!({ "alwaysLoad": true })), &script).1), [0, 0]);
}

#[test]
fn a_server_that_drops_out_keeps_the_cache_from_2_1_241_and_a_disabled_one_never_does() {
    let after = |event: &str, version: &str, mode| {
        shape(&play(mode, json!({ "client": { "version": version } }), &[reply(), json!({ event: "a" }), reply()]).1)[1]
    };
    assert_eq!(after("disconnect", "2.1.241", Mode::False), (RequestKind::Reply, UPFRONT + 200, UPFRONT));
    assert_eq!(after("disconnect", "2.1.240", Mode::False), (RequestKind::Reply, UPFRONT - 3000 + 200, 0));
    assert_eq!(after("disable", "2.1.358", Mode::False), (RequestKind::Reply, UPFRONT - 3000 + 200, 0));
    assert_eq!(after("disable", "2.1.358", Mode::True), (RequestKind::Reply, DEFERRED + 200, DEFERRED));
}

#[test]
fn auto_turns_search_on_when_a_server_takes_it_past_the_threshold_and_leaves_it_on() {
    // The count is 5,504 without `b` and 6,204 with it, against a threshold of 6,000.
    let script = [
        call("mcp__a__tool_1", 0),
        json!({ "connect": "b" }),
        call("mcp__a__tool_2", 0),
        json!({ "disable": "b" }),
        call("mcp__a__tool_3", 0),
    ];
    let (_, requests) = play(Mode::AutoAt(3), with_b(json!({})), &script);
    assert_eq!(
        kinds(&requests),
        [RequestKind::Call, RequestKind::Search, RequestKind::Call, RequestKind::Search, RequestKind::Call]
    );
    assert_eq!(shape(&requests)[1], (RequestKind::Search, DEFERRED + 9 + 100, 0));
}

#[test]
fn a_slow_server_is_awaited_inside_a_search_or_by_a_round_trip_of_its_own() {
    let slow = || with_b(json!({ "connectSeconds": 20 }));
    for (mode, waiting) in [(Mode::True, RequestKind::Search), (Mode::False, RequestKind::Call)] {
        let (summary, requests) = play(mode, slow(), &[call("mcp__b__tool_1", 0)]);
        assert_eq!(kinds(&requests), [waiting, RequestKind::Call]);
        assert!((summary.seconds - (20.0 + requests[1].seconds + 1.05)).abs() < 1e-6);
    }
    let typed_slowly = [json!({ "prompt": 0, "pauseSeconds": 30 }), call("mcp__b__tool_1", 0)];
    assert_eq!(shape(&play(Mode::False, slow(), &typed_slowly).1), [(RequestKind::Call, UPFRONT + 700, 0)]);
}

#[test]
fn the_wait_for_a_pinned_server_is_part_of_the_time() {
    let seconds = |connect_seconds| {
        play(Mode::True, with_b(json!({ "alwaysLoad": true, "connectSeconds": connect_seconds })), &[reply()]).0.seconds
    };
    assert!((seconds(3) - seconds(0) - 3.0).abs() < 1e-9);
}

#[test]
fn a_result_over_the_cap_becomes_a_file_reference() {
    let growth =
        |result| play(Mode::False, json!({}), &[call("mcp__a__tool_1", result), reply()]).1[1].usage.cache_write;
    assert_eq!([25_000, 25_001].map(growth), [25_100, 600]);
}

#[test]
fn sessions_end_in_overflow_thrash_or_failure() {
    let big_steps = vec![call("Bash", 160_000); 8];
    let ending = |changes, script: &[Value]| {
        let (summary, _) = play(Mode::True, changes, script);
        (summary.outcome, summary.compactions)
    };
    assert_eq!(ending(json!({ "memoryTokens": 195_000 }), &[reply()]), (Outcome::Overflow, 0));
    assert_eq!(ending(json!({}), &[call("Bash", 195_000), reply()]), (Outcome::Overflow, 1));
    assert_eq!(ending(json!({ "env": { "DISABLE_AUTO_COMPACT": true } }), &big_steps), (Outcome::Overflow, 0));
    assert_eq!(ending(json!({}), &big_steps), (Outcome::Thrash, 3));
    let rejecting = json!({ "client": { "gatewayForwardsReferences": false }, "env": { "ANTHROPIC_BASE_URL": "https://gateway.example" } });
    assert_eq!(ending(rejecting, &[reply()]), (Outcome::Failed, 0));
    assert_eq!(
        ending(json!({ "servers": { "a": { "synthetic": { "tools": 10_001 } } } }), &[reply()]),
        (Outcome::Failed, 0)
    );
}

#[test]
fn a_subagent_pays_for_its_own_startup_and_a_fork_reads_its_parents_cache() {
    let script = [
        call("mcp__a__tool_1", 0),
        json!({ "agent": "x", "output": 50, "result": 50, "script": [call("mcp__a__tool_1", 9000)] }),
        reply(),
    ];
    let parent = DEFERRED + 80 + 1010 + 100;
    let (summary, own) = play(Mode::True, json!({ "agents": { "x": {} } }), &script);
    assert_eq!(
        shape(&own)[3..],
        [
            (RequestKind::Search, DEFERRED, 0),
            (RequestKind::Call, DEFERRED + 1090, DEFERRED),
            (RequestKind::Reply, parent + 100, parent)
        ]
    );
    assert_eq!((own[3].agent, summary.requests), (Some(0), 6));
    let (_, forked) = play(Mode::True, json!({ "agents": { "x": { "fork": true } } }), &script);
    assert_eq!(
        shape(&forked)[3..],
        [(RequestKind::Call, parent + 50, parent), (RequestKind::Reply, parent + 100, parent)]
    );
}

#[test]
fn a_subagent_reads_the_front_that_its_twin_wrote_while_that_lasts() {
    let errand = |agent| json!({ "agent": agent, "script": [{ "prompt": 500 }, reply()] });
    let pause = json!({ "prompt": 0, "pauseSeconds": 400 });
    let changes = json!({ "agents": { "x": {}, "y": {} }, "client": { "cacheTtl": "1h" } });
    let (_, requests) = play(Mode::False, changes, &[errand("x"), errand("y"), errand("x"), pause, errand("x")]);
    let (own, delegated): (Vec<Sent>, Vec<Sent>) = requests.iter().partition(|sent| sent.agent.is_none());
    assert_eq!(reads(&delegated), [0, 0, UPFRONT - PREAMBLE, 0]);
    assert_eq!(reads(&own), [0, UPFRONT, UPFRONT, UPFRONT]);
}

#[test]
fn a_summary_takes_only_as_much_of_the_last_step_as_fits_the_window() {
    let (summary, requests) = play(Mode::False, json!({}), &[call("Bash", 130_000), call("Bash", 70_000), reply()]);
    let before = UPFRONT + 130_100;
    assert_eq!(
        shape(&requests)[2..],
        [(RequestKind::Compaction, 200_000, before), (RequestKind::Reply, UPFRONT + 2000 + 70_100, UPFRONT - PREAMBLE)]
    );
    assert_eq!(summary.outcome, Outcome::Completed);
}

#[test]
fn each_dollar_has_its_source() {
    let late = json!({ "prompt": 0, "pauseSeconds": 400 });
    let (summary, _) = play(Mode::False, json!({}), &[call("mcp__a__tool_1", 900), reply(), late, reply()]);
    let (write, read, output) = (3.75, 0.3, 15.0);
    let expected = [
        (CostSource::Definitions, 3000.0 * (write + 2.0 * read)),
        (CostSource::Results, 900.0 * (write + read)),
        (CostSource::Output, 500.0 * output + 300.0 * write + 100.0 * read),
        (CostSource::Misses, (UPFRONT + 1000) as f64 * (write - read)),
    ];
    for (source, millionths) in expected {
        assert!((f64::from(summary.usd_by_source[source]) * 1e6 - millionths).abs() < 0.1, "{source:?}");
    }
}

#[test]
fn generated_sessions_bear_the_expected_cost_of_chance_misses() {
    let lost_share_after_prompt = |version| {
        let workload = json!({ "prompts": 2, "requestsPerPrompt": 1, "promptTokens": 50_000, "pauseSeconds": 0 });
        let scenario = scenario(&json!({ "client": { "version": version }, "workload": workload }));
        let (_, requests) = trace_of(&scenario, Mode::False, 0);
        (requests[0].usage.input() - requests[1].usage.cache_read) as f64 / (50_000 + PREAMBLE) as f64
    };
    assert!((lost_share_after_prompt("2.1.40") - 0.1).abs() < 1e-3);
    assert!((lost_share_after_prompt("2.1.300") - 0.004).abs() < 1e-3);
}

#[test]
fn extra_requests_lengthen_generated_sessions_with_search_on_and_leave_scripts_exact() {
    let overhead = json!({ "extraRequestsPerSearch": 0.5, "searchMissShare": 0.25 });
    let mean_extra_requests = |mode| {
        let mut workload = json!({ "prompts": 1, "requestsPerPrompt": 2, "callsPerRequest": 1, "mcpShare": 1, "selectShare": 1, "builtinSearchesPer100Requests": 0 });
        workload.as_object_mut().unwrap().extend(overhead.as_object().unwrap().clone());
        let scenario = scenario(&json!({ "workload": workload }));
        (0..300).map(|number| f64::from(trace_of(&scenario, mode, number).0.requests - 2)).sum::<f64>() / 300.0
    };
    assert!((mean_extra_requests(Mode::True) - (1.0 / 0.75 + 0.5)).abs() < 0.1);
    assert_eq!(mean_extra_requests(Mode::False), 0.0);
    let script = vec![call("mcp__a__tool_1", 0), call("mcp__a__tool_2", 0), call("mcp__a__tool_3", 0)];
    assert_eq!(play(Mode::True, json!({ "workload": overhead }), &script).0.requests, 6);
}

#[test]
fn a_subagent_has_only_the_servers_that_its_parent_has() {
    let mut changes = with_b(json!({}));
    changes["agents"] = json!({ "x": {} });
    let delegate = || json!({ "agent": "x", "script": [reply()] });
    let (_, requests) =
        play(Mode::False, changes, &[delegate(), json!({ "connect": "b" }), json!({ "disable": "a" }), delegate()]);
    assert_eq!([1, 3].map(|i| requests[i].usage.input()), [UPFRONT, UPFRONT - 3000 + 700]);
}

#[test]
fn a_scripted_select_waits_for_its_server() {
    let script = [json!({ "search": "select:mcp__b__tool_1" }), call("mcp__b__tool_1", 0)];
    assert_eq!(
        kinds(&play(Mode::True, with_b(json!({ "connectSeconds": 20 })), &script).1),
        [RequestKind::Search, RequestKind::Call]
    );
}

#[test]
fn requests_are_counted_against_the_marks_of_30_and_50_tools() {
    let over = |tools, mode| {
        play(mode, json!({ "servers": { "a": { "synthetic": { "tools": tools } } } }), &[reply()]).0.over_marks
    };
    assert_eq!(
        [over(30, Mode::False), over(31, Mode::False), over(51, Mode::False), over(51, Mode::True)],
        [[0, 0], [1, 0], [1, 1], [0, 0]]
    );
}

fn via(route: &Value) -> Value {
    json!({ "servers": { "a": { "via": route } }, "agents": { "helper": { "usage": 0 } } })
}

#[test]
fn a_gateway_lists_its_own_tools_and_takes_a_look_up_for_each_new_one() {
    let gateway = || via(&json!({ "gateway": { "results": 2, "metaToolTokens": 300 } }));
    let script = [call("mcp__a__tool_1", 0), call("mcp__a__tool_2", 0), call("mcp__a__tool_3", 0)];
    let (_, requests) = play(Mode::False, gateway(), &script);
    let (search, called) = (RequestKind::Search, RequestKind::Call);
    assert_eq!(kinds(&requests), [search, called, called, search, called]);
    assert_eq!((requests[0].usage.input(), requests[1].usage.cache_write), (UPFRONT - 3000 + 300, 80 + 2000));

    let (_, deferred) = play(Mode::True, gateway(), &script[..1]);
    assert_eq!(kinds(&deferred), [search, search, called], "the gateway's own tools have to be found first");
    assert_eq!(deferred[1].usage.cache_write, 80 + 300);
}

#[test]
fn a_compaction_drops_what_a_gateway_returned_and_keeps_a_skill() {
    let script = [call("mcp__a__tool_1", 0), reply(), json!({ "compact": true }), call("mcp__a__tool_1", 0)];
    let (of_gateway, _) = play(Mode::False, via(&json!({ "gateway": {} })), &script);
    assert_eq!((of_gateway.searches, of_gateway.rediscoveries), (2, 1));
    let (of_cli, requests) = play(Mode::False, via(&json!({ "cli": { "skillTokens": 7000 } })), &script);
    assert_eq!((of_cli.requests, requests[4].usage.input()), (5, UPFRONT - 3000 + 100 + 2000 + 5000 + 200));
}

#[test]
fn each_burst_of_calls_goes_to_the_agent_that_has_the_server() {
    let big = || call("mcp__a__tool_1", 9000);
    let script = [big(), call("mcp__a__tool_2", 9000), call("Bash", 0), big(), reply()];
    let (summary, requests) = play(Mode::False, via(&json!({ "agent": "helper" })), &script);
    let senders: Vec<bool> = requests.iter().map(|sent| sent.agent.is_some()).collect();
    assert_eq!(senders, [false, true, true, true, false, false, true, true, false]);
    assert_eq!(requests[1].usage.input(), UPFRONT + 400);
    assert_eq!(u64::from(summary.peak_context), UPFRONT - 3000 + 2 * (400 + 650) + 100, "no result reaches the parent");
}

#[test]
fn a_cli_loads_its_skill_once_and_scales_calls_and_results() {
    let mut script = vec![call("mcp__a__tool_1", 1000); 4];
    script.push(reply());
    let run = |call_scale: f64, result_scale: f64| {
        let cli = json!({ "cli": { "skillTokens": 1500, "callScale": call_scale, "resultScale": result_scale } });
        let (summary, _) = play(Mode::True, via(&cli), &script);
        let startup = DEFERRED - 3 * 9 + 100;
        (summary.requests, u64::from(summary.peak_context) - startup - 80 - 1500)
    };
    assert_eq!(run(1.0, 1.0), (1 + 4 + 1, 4 * 100 + 4000));
    assert_eq!(run(1.5, 0.25), (1 + 6 + 1, 6 * 100 + 1000));
    assert_eq!(run(0.0, 1.0), (1 + 1 + 1, 100 + 4000));
}

#[test]
fn a_route_that_cannot_work_is_refused_by_name() {
    let refusal = |route: Value| {
        let server = json!({ "synthetic": { "tools": 1, "tokensPerTool": 9 }, "via": route });
        let file = json!({ "servers": { "a": server }, "agents": { "helper": {}, "twin": { "fork": true } } });
        Scenario::from_json(&file.to_string()).unwrap_err().to_string()
    };
    assert!(refusal(json!({ "agent": "helpr" })).contains("helper"));
    assert!(refusal(json!({ "agent": "twin" })).contains("fork"));
    assert!(refusal(json!({ "cli": {}, "gateway": {} })).contains("exactly one"));
}

fn any_scenario(slowest_connect: u32) -> impl Strategy<Value = Scenario> {
    let server = (0..60_u32, 50..1500_u32, prop::bool::weighted(0.2), 0..=slowest_connect);
    let model =
        prop::sample::select(&["claude-sonnet-4-6", "claude-haiku-4-5", "claude-opus-5-6", "claude-haiku-5-5"][..]);
    let preset = prop::sample::select(&["coding", "mixed", "mcp-heavy", "long"][..]);
    (prop::collection::vec(server, 0..5), model, preset, any::<u64>(), any::<bool>()).prop_map(|(servers, model, preset, seed, warm)| {
        let server = |(i, (tools, size, pinned, seconds))| {
            (format!("s{i}"), json!({ "synthetic": { "tools": tools, "tokensPerTool": size }, "alwaysLoad": pinned, "connectSeconds": seconds }))
        };
        let servers: serde_json::Map<_, _> = servers.into_iter().enumerate().map(server).collect();
        let workload = json!({ "preset": preset, "seed": seed, "warmStart": warm, "selectShare": 0.5 });
        scenario(&json!({ "model": model, "servers": servers, "workload": workload, "agents": { "same": {}, "fork": { "fork": true } } }))
    })
}

proptest! {
    #![proptest_config(crate::seeded_cases(64))]

    #[test]
    fn reads_writes_and_uncached_tokens_add_up_to_the_input(scenario in any_scenario(25), mode in prop::sample::select(&[Mode::True, Mode::False, Mode::Auto][..])) {
        let (summary, requests) = trace_of(&scenario, mode, 0);
        prop_assert_eq!(requests.iter().map(|sent| sent.usage.cache_read + sent.usage.cache_write + sent.usage.uncached).sum::<u64>(), summary.input_tokens);
        prop_assert_eq!(requests.len(), summary.requests as usize);
        prop_assert!((requests.iter().map(|sent| sent.usd).sum::<f64>() - summary.usd.sum()).abs() < 1e-6);
        let own: Vec<&Sent> = requests.iter().filter(|sent| sent.agent.is_none()).collect();
        // After a warm start, a server that connects brings a larger front, which earlier sessions left cached.
        let starts_warm = own.first().is_some_and(|first| first.usage.cache_read > 0);
        let left_cached = if starts_warm { SizedSetup::new(&scenario).startup(mode).tokens() } else { 0 };
        prop_assert!(own.windows(2).all(|pair| pair[1].usage.cache_read <= pair[0].usage.input().max(left_cached)));
        prop_assert_eq!(own.iter().map(|sent| sent.usage.input()).max().unwrap_or(0), u64::from(summary.peak_context));
        let window = SizedSetup::new(&scenario).client.window();
        prop_assert!(own.iter().all(|sent| sent.usage.input() <= window));
        let by_source: f64 = CostSource::ALL.iter().map(|&source| f64::from(summary.usd_by_source[source])).sum();
        prop_assert!((by_source - summary.usd.sum()).abs() <= 1e-5 * by_source);
    }

    #[test]
    fn false_never_searches(scenario in any_scenario(25)) {
        let (summary, _) = trace_of(&scenario, Mode::False, 0);
        prop_assert_eq!((summary.searches, summary.rediscoveries), (0, 0));
    }

    #[test]
    fn auto_is_true_from_its_threshold_on_and_false_below(scenario in any_scenario(0), percent in 0..40_u8) {
        let (auto, sized) = (Mode::AutoAt(percent), SizedSetup::new(&scenario));
        let reaches = sized.startup(auto).counted() >= sized.client.window() * u64::from(percent) / 100;
        prop_assert_eq!(sized.startup(auto).decision() == Decision::Deferred, reaches);
        prop_assert_eq!(trace_of(&scenario, auto, 0).0, trace_of(&scenario, if reaches { Mode::True } else { Mode::False }, 0).0);
    }
}
