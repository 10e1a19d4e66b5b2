//! A plan: the settings to use, the room that they leave, and what is paid for and not used.

use super::{
    Detail, add_basis, add_cautions, add_cut_note, add_gate, advice, decision_words, metric_format, metric_label, paste,
};
use crate::advise::{Room, ServerUse, ToolUse};
use crate::answers::plan::{Objective, Plan, PlannedSetup};
use crate::compare::phrases::it_depends;
use crate::compare::{Confidence, Status};
use crate::finding::Severity;
use crate::report::document::{Document, Tone};
use crate::units::{grouped, listed, number, percent, quantity, seconds, tokens, usd};
use crate::workload::WorkloadKind;

pub fn plan(plan: &Plan, detail: Detail) -> Document {
    let mut document =
        Document::new(format!("Plan: {}", plan.inputs.scenario), &plan.findings.messages(Severity::Warning));
    let how_sure = match plan.confidence.filter(|_| !plan.keep_current) {
        Some(Confidence::Firm) => " The answer is firm.".into(),
        Some(Confidence::Depends) => format!(" {}", it_depends(&plan.judgement.deciding_uncertainties())),
        _ => String::new(),
    };
    document.lead(Tone::Plain, format!("{}{how_sure}", recommendation(plan)));
    add_gate(&mut document, &plan.findings.messages(Severity::Problem), &plan.unmeasured);
    add_cautions(&mut document, &plan.findings);
    // Where the mode and the pins are to stay, any other advice is the news, and so comes first.
    if plan.keep_current {
        add_advice(&mut document, plan)
    } else {
        paste::add_rollout(&mut document, &plan.rollout)
    }
    add_settings(&mut document, plan);
    add_headroom(&mut document, plan);
    let pasted = [&plan.paste.settings_json, &plan.paste.mcp_json];
    if !plan.keep_current && plan.advice.iter().any(|one| one.settings.is_none() || !pasted.contains(&&one.settings)) {
        add_advice(&mut document, plan);
    }

    if !plan.servers.is_empty() {
        document.heading("Cost against use, the most tokens per call first");
    }
    add_server_use(&mut document, &plan.servers);
    let is_generated = plan.inputs.workload.as_ref().is_some_and(|workload| workload.kind == WorkloadKind::Generated);
    if is_generated && detail == Detail::Summary {
        document.note("Generated sessions pick among a server's tools at random, by its `usage`. With workload.transcripts, single tools are ranked too.");
    } else {
        let row = |tool: &ToolUse| vec![tool.name.clone(), grouped(tool.tokens), number(tool.calls_per_session)];
        document.table(["tool", ">tokens", ">calls a session"], plan.tools.iter().take(detail.rows(10)).map(row));
        add_cut_note(&mut document, plan.tools.len(), detail.rows(10), "tool");
    }

    add_basis(&mut document, &plan.inputs, &plan.findings);
    document
}

fn add_advice(document: &mut Document, plan: &Plan) {
    if !plan.advice.is_empty() {
        document.heading("Advice on cost, with each change made alone");
        advice::add(document, &plan.advice, "");
    }
}

pub fn add_server_use(document: &mut Document, servers: &[ServerUse]) {
    let row = |server: &ServerUse| {
        let tools = server
            .tools_used
            .map_or_else(|| grouped(server.tools), |used| format!("{used} of {}", grouped(server.tools)));
        vec![
            server.name.clone(),
            tools,
            grouped(server.definition_tokens),
            grouped(server.startup_tokens),
            number(server.calls_per_session),
        ]
    };
    let tools = if servers.iter().any(|server| server.tools_used.is_some()) { ">tools used" } else { ">tools" };
    document.table(["server", tools, ">definitions", ">at startup", ">calls a session"], servers.iter().map(row));
}

fn recommendation(plan: &Plan) -> String {
    let (old, new, metric) = (&plan.current, &plan.recommended, plan.minimize.metric());
    let what = metric_label(metric);
    let (tried, keep) =
        (plan.settings_tried, if plan.advice.is_empty() { "Change nothing" } else { "Keep the mode and the pins" });
    if plan.judgement.winner.is_none() || plan.keep_current && new.status == Status::OverBudget {
        return format!("Of {tried} settings tried, none solves what follows.");
    } else if old == new {
        let noise = if plan.rejected_as_noise {
            " One looked better, but its gain did not hold on fresh sessions."
        } else {
            ""
        };
        return format!("{keep}: of {tried} settings tried, none measurably lowers the {what}.{noise}");
    } else if plan.keep_current {
        return format!(
            "{keep}: the best of {tried} settings lowers the {what} by less than 1%, which does not matter."
        );
    }
    let pins = if new.always_load.is_empty() { "no server".into() } else { listed(&new.always_load, 6) };
    let settings = format!("Use ENABLE_TOOL_SEARCH={} with alwaysLoad on {pins}", new.mode);
    let (saving, format) = (plan.confirmed_saving, metric_format(metric));
    if new.status == Status::OverBudget {
        format!("{settings}: no settings keep to the budget, and these are the best that work.")
    } else if new.status < old.status && old.status == Status::MayFail {
        format!("{settings}: the current settings may fail, and these do not.")
    } else if new.status < old.status {
        let risk =
            if new.status == Status::MayFail { ", though `ctxbudget compare` finds that they may fail" } else { "" };
        format!("{settings}: the current settings fail `ctxbudget check`, and these pass{risk}.")
    } else {
        let before = match plan.minimize {
            Objective::Cost => old.cost_usd,
            Objective::Time => old.seconds,
            Objective::Peak => old.peak_context_tokens,
        };
        let share = percent(saving.mean / before);
        if saving.low > 0.0 && saving.margin() > 0.0 {
            let (sessions, mean, margin) =
                (quantity(plan.confirmation_sessions, "fresh session"), format(saving.mean), format(saving.margin()));
            format!("{settings}: on {sessions}, that lowers the {what} by about {share} ({mean} ± {margin} a session).")
        } else {
            format!("{settings}: that lowers the {what} by about {share} ({} a session).", format(saving.mean))
        }
    }
}

fn add_settings(document: &mut Document, plan: &Plan) {
    let row = |label: &str, cell: &dyn Fn(&PlannedSetup) -> String| {
        vec![label.to_owned(), cell(&plan.current), cell(&plan.recommended)]
    };

    let if_finished = |label: &str, cell: &dyn Fn(&PlannedSetup) -> String| {
        row(label, &|s| if s.has_figures { cell(s) } else { "-".into() })
    };
    let mut rows = vec![
        row("status", &|s| s.status.to_string()),
        row("mode", &|s| format!("{} ({})", s.mode, decision_words(s.decision))),
        row("alwaysLoad", &|s| quantity(s.always_load.len(), "server")),
        row("startup context", &|s| tokens(s.startup_tokens as f64)),
        if_finished("peak context", &|s| tokens(s.peak_context_tokens)),
        if_finished("time a session", &|s| seconds(s.seconds)),
        if_finished("cost a session", &|s| usd(s.cost_usd)),
    ];
    if let Some(team) = &plan.team {
        let label = format!("cost of {} a month", quantity(team.sessions_per_month as usize, "session"));
        rows.push(
            [Some(label), team.current_usd.map(usd), team.recommended_usd.map(usd)]
                .map(|cell| cell.unwrap_or("-".into()))
                .into(),
        );
    }
    if plan.current.unfinished_sessions + plan.recommended.unfinished_sessions > 0 {
        rows.push(row("unfinished sessions", &|s| grouped(s.unfinished_sessions as u64)));
    }
    document.table(["", ">current", if plan.keep_current { ">best found" } else { ">recommended" }], rows);
    if let Some(team) = &plan.shown_team {
        document.note(format!(
            "The costs are of all teams. The rest is for {team}, which starts fullest; --team shows another."
        ));
    }
}

fn add_headroom(document: &mut Document, plan: &Plan) {
    let headroom = &plan.headroom;
    let row = |label: String, room: Option<Room>, otherwise: &str| match room {
        Some(room) => vec![label, grouped(room.tokens), grouped(room.tools)],
        None => vec![label, otherwise.into(), "-".into()],
    };
    let rows = [
        row(format!("{} reaches its threshold", headroom.auto_mode), headroom.until_auto_flips, "already past"),
        row("the budget breaks".into(), headroom.until_budget_breaks, "no limit"),
        row("sessions stop finishing".into(), headroom.until_sessions_stop, "no limit"),
    ];
    document.table(
        ["room before", ">definition tokens", &format!(">tools of {} tokens", grouped(headroom.typical_tool_tokens))],
        rows,
    );
    let left = headroom.startup_tokens.map(|left| format!(" The budget has {} startup tokens left.", grouped(left)));
    document.note(format!(
        "The room is for one more server, which is carried and never called.{}",
        left.unwrap_or_default()
    ));
}
