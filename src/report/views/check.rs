//! A check: the decision, and what the startup context is made of.

use std::cmp::Reverse;

use super::{Detail, add_basis, add_cautions, add_cut_note, add_gate, decision_words, diff, footer};
use crate::answers::GateStatus;

use crate::answers::check::{Checked, Placement, ServerLoad, ServerState};
use crate::claude_code::client::Decision;
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::units::{grouped, listed, percent, rough_usd, seconds, tokens, usd};

pub fn check(check: &Checked, detail: Detail) -> Document {
    let mut document = Document::new(
        format!("Context budget: {}", check.inputs.scenario),
        &check.findings.messages(Severity::Warning),
    );
    if let Some(change) = &check.change {
        diff::add_price(&mut document, change, &footer(&check.inputs, &check.unmeasured));
        document.heading("The setup, with that change made");
    }
    if check.teams.is_empty() {
        add_answer(&mut document, check);
    } else {
        add_teams(&mut document, check);
    }

    add_breakdown(&mut document, check, detail);
    add_basis(&mut document, &check.inputs, &check.findings);
    document
}

pub(super) fn decision_sentence(check: &Checked) -> String {
    let (size, window) = (grouped(check.startup_tokens), tokens(check.window as f64));
    let size = format!("{size} tokens, {} of the {window} window", share(check, check.startup_tokens));
    match check.decision {
        Decision::Deferred => format!("Tool search is on. A session starts at {size}."),
        Decision::Upfront => format!("Tool search is off, so every tool loads up front. A session starts at {size}."),
        Decision::Fails => "Tool search is on, but the first request is rejected and nothing runs.".into(),
    }
}

fn add_answer(document: &mut Document, check: &Checked) {
    document.lead(Tone::Plain, decision_sentence(check));
    add_gate(document, &check.findings.messages(Severity::Problem), &check.unmeasured);
    add_cautions(document, &check.findings);
    add_reasons(document, check);
}

fn add_teams(document: &mut Document, check: &Checked) {
    let name = |team: &Checked| team.team.clone().unwrap_or_default();
    let failing: Vec<String> = check.teams.iter().filter(|team| team.status != GateStatus::Passes).map(name).collect();
    let bill = check.monthly_usd.map(|bill| format!(" A month costs about {}.", rough_usd(bill))).unwrap_or_default();
    match &failing[..] {
        [] if check.status != GateStatus::Passes => {
            document.lead(Tone::Plain, format!("The check does not pass.{bill}"))
        }
        [] => document.lead(Tone::Plain, format!("Every team's setup works, and keeps to its own limits.{bill}")),
        teams => document.lead(Tone::Plain, format!("The check does not pass for {}.{bill}", listed(teams, 5))),
    }
    add_gate(document, &check.findings.messages(Severity::Problem), &check.unmeasured);
    add_cautions(document, &check.findings);
    let row = |team: &Checked| {
        let (decision, startup) = (decision_words(team.decision).into(), grouped(team.startup_tokens));
        vec![name(team), team.inputs.model.clone(), decision, startup, share(team, team.startup_tokens)]
    };
    document.table(["team", "model", ">decision", ">at startup", ">of window"], check.teams.iter().map(row));
    document.heading(format!("{} starts fullest; --team shows another", name(check)));
    add_reasons(document, check);
}

pub(super) fn add_reasons(document: &mut Document, check: &Checked) {
    let cost = check.session_usd.map(|cost| format!("A session costs {} on average.", usd(cost)));
    let to_defer = (!check.changes_to_defer.is_empty())
        .then(|| format!("For search to work, {}.", check.changes_to_defer.join(", and ")));
    let wait = (check.startup_wait_seconds > 0.0)
        .then(|| format!("Startup waits {} for servers.", seconds(check.startup_wait_seconds)));
    document.list(check.reasons.iter().cloned().chain(to_defer).chain(wait).chain(cost));
}

pub(super) fn add_breakdown(document: &mut Document, check: &Checked, detail: Detail) {
    let row = |name: &str, size: u64| vec![name.to_owned(), grouped(size), share(check, size)];
    let room = |trigger: u32| row("room before compaction", u64::from(trigger).saturating_sub(check.startup_tokens));
    let trigger = check.inputs.compaction_trigger.map(room);
    let parts = check.parts.iter().filter(|part| part.tokens > 0).map(|part| row(part.name, part.tokens));
    document.table(
        ["at startup", ">tokens", ">of window"],
        parts.chain([row("total", check.startup_tokens)]).chain(trigger),
    );

    let mut servers: Vec<&ServerLoad> = check.servers.iter().collect();
    servers.sort_by_key(|server| Reverse(server.upfront_tokens));
    document.table(
        ["server", ">tools", ">at startup", ">if up front", ">if deferred"],
        servers.into_iter().map(server_row),
    );

    let mut tools: Vec<_> =
        check.tools.iter().filter(|tool| detail == Detail::Full || tool.placement != Placement::Denied).collect();
    tools.sort_by_key(|tool| Reverse(tool.tokens));
    let placement = |placement| match placement {
        Placement::Upfront => "up front",
        Placement::Deferred => "deferred",
        Placement::Denied => "denied",
        Placement::Via => "via",
    };
    let shown = tools.iter().take(detail.rows(5));
    let rows = shown.map(|tool| vec![tool.name.clone(), grouped(tool.tokens), placement(tool.placement).into()]);
    document.table(["heaviest tools", ">tokens", ">placement"], rows);
    add_cut_note(document, check.tools.len(), detail.rows(5).min(tools.len()), "tool");

    let rows = check.modes.iter().map(|m| {
        vec![m.mode.to_string(), decision_words(m.decision).into(), grouped(m.startup_tokens), m.reason.clone()]
    });
    document.table([">mode", ">decision", ">at startup", "why"], rows);
    document.text(auto_distance(check));

    let fits = |fits| if fits { "yes" } else { "no" }.to_owned();
    let rows = check.agents.iter().map(|a| {
        vec![
            a.name.clone(),
            a.model.clone(),
            tokens(a.window as f64),
            decision_words(a.decision).into(),
            grouped(a.startup_tokens),
            fits(a.fits),
        ]
    });
    document.table(["agent", "model", ">window", ">decision", ">at startup", ">fits"], rows);
}

fn server_row(server: &ServerLoad) -> Vec<String> {
    let notes = [
        (server.always_load, "alwaysLoad"),
        (server.state == ServerState::Failed, "fails"),
        (server.state == ServerState::Unmeasured, "not measured"),
    ];
    let notes: Vec<&str> = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect();
    let name = if notes.is_empty() { server.name.clone() } else { format!("{} ({})", server.name, listed(&notes, 3)) };
    let figure = |size: u64| if server.state == ServerState::Unmeasured { "?".into() } else { grouped(size) };
    std::iter::once(name)
        .chain([server.tools, server.startup_tokens, server.upfront_tokens, server.deferred_tokens].map(figure))
        .collect()
}

fn auto_distance(check: &Checked) -> String {
    let auto = &check.auto;
    let side = if auto.counted_tokens < auto.threshold_tokens { "below" } else { "above" };
    let close = if auto.too_close_to_call {
        format!(", which is too close to call (± {})", grouped(auto.error_tokens))
    } else {
        String::new()
    };
    let flip = match auto.flip_percent {
        Some(flip) => {
            format!("The count reaches the threshold up to auto:{}, and falls short from auto:{flip}.", flip - 1)
        }
        None => "The count reaches the threshold at every N.".into(),
    };
    let distance = grouped(auto.counted_tokens.abs_diff(auto.threshold_tokens));
    format!(
        "The deferrable tools, built-in ones included, are {distance} tokens {side} the threshold of {}{close}. {flip}",
        auto.mode
    )
}

fn share(check: &Checked, size: u64) -> String {
    percent(size as f64 / check.window as f64)
}
