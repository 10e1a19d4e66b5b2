//! A plan: the settings to use, the room that they leave, and what is paid for and not used.

use super::{
    Detail, add_basis, add_cautions, add_cut_note, add_gate, advice, decision_words, footer, key_figures,
    metric_format, metric_label, paste, tone_of,
};
use crate::advise::{Proposal, Room, ServerUse, ToolUse};
use crate::answers::GateStatus;
use crate::answers::plan::{Objective, Plan, PlannedSetup};
use crate::compare::phrases::{it_depends, quoted};
use crate::compare::{Confidence, OptionName, Status};
use crate::finding::Severity;
use crate::report::chart::{Bar, Bars, Chart, GREY, Panel, Plot};
use crate::report::document::{Document, KeyFigure};
use crate::units::{capitalised, grouped, number, percent, quantity, rough_usd, seconds, tokens, uncapitalised, usd};
use crate::workload::WorkloadKind;

pub fn plan(plan: &Plan, detail: Detail) -> Document {
    let mut document =
        Document::new(format!("Plan: {}", plan.inputs.scenario), &plan.findings.messages(Severity::Warning));
    let how_sure = match plan.confidence.filter(|_| !plan.keep_current) {
        Some(Confidence::Firm) => vec!["The answer is firm.".into()],
        Some(Confidence::Depends) => {
            vec!["That is not certain.".into(), it_depends(&plan.judgement.deciding_uncertainties())]
        }
        _ => Vec::new(),
    };
    let other = plan
        .advice
        .first()
        .filter(|_| plan.keep_current)
        .map(|best| format!("Another change would help: {}.", uncapitalised(&best.name)));
    let answer = recommendation(plan).into_iter().chain(other).chain(how_sure).collect();
    document.state(tone_of(plan.recommended.status), &answer);
    add_gate(&mut document, &plan.findings.messages(Severity::Problem), &plan.unmeasured);
    add_cautions(&mut document, &plan.findings);
    document.figures(figures(plan));
    chart(plan).into_iter().for_each(|chart| document.chart(chart));
    // Where tool search is to stay as it is, any other advice is the news, and so comes first.
    document.steps(|document| match plan.keep_current {
        false if plan.judgement.winner.is_some() => paste::add_rollout(document, &plan.rollout),
        true if !plan.advice.is_empty() => {
            advice::add(document, &plan.advice, "");
            if plan.shown_team.is_some() {
                document.note("A saving is a share of the cost of all teams, even where only some have to change.");
            }
        }
        true if plan.status == GateStatus::Passes => document.text("Nothing. The details say how much more fits."),
        _ => document.text("Remove a server or some of its tools, or raise the limit that is in the way."),
    });
    document.start_details();
    add_settings(&mut document, plan);
    confirmation(plan).into_iter().for_each(|confirmation| document.note(confirmation));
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

fn recommendation(plan: &Plan) -> Vec<String> {
    let (old, new, what) = (&plan.current, &plan.recommended, metric_label(plan.minimize.metric()));
    let (tried, keep) =
        (plan.settings_tried, if plan.advice.is_empty() { "Change nothing" } else { "Leave tool search as it is" });
    if plan.judgement.winner.is_none() || plan.keep_current && new.status == Status::OverBudget {
        return vec![format!("Of {tried} settings tried, none solves what follows.")];
    } else if old == new {
        let noise =
            plan.rejected_as_noise.then(|| "One looked better, but its gain did not hold on fresh sessions.".into());
        let answer = format!("{keep}: of {tried} settings tried, none measurably lowers the {what}.");
        return [answer].into_iter().chain(noise).collect();
    } else if plan.keep_current {
        return vec![format!(
            "{keep}: the best of {tried} settings lowers the {what} by less than 1%, which does not matter."
        )];
    }
    let why = match new.status {
        Status::OverBudget => "No settings keep to the budget, and these are the best that work.".into(),
        better if better < old.status && old.status == Status::MayFail => {
            "The current settings may fail, and these do not.".into()
        }
        Status::MayFail if old.status > Status::MayFail => {
            "The current settings fail the check. These pass it, though `ctxbudget compare` finds that they may fail."
                .into()
        }
        better if better < old.status => "The current settings fail the check, and these pass it.".into(),
        _ => format!("That lowers the {what} by about {}.", percent(Measure::of(plan).saving())),
    };
    vec![format!("{}.", changes(old, new)), why]
}

fn changes(old: &PlannedSetup, new: &PlannedSetup) -> String {
    let beyond =
        |own: &[String], other: &[String]| Vec::from_iter(own.iter().filter(|name| !other.contains(name)).cloned());
    let (pin, unpin) = (beyond(&new.always_load, &old.always_load), beyond(&old.always_load, &new.always_load));
    let pins = (!pin.is_empty() || !unpin.is_empty()).then(|| Proposal::Pins { pin, unpin }.to_string());
    let mode = Proposal::Mode { mode: new.mode }.to_string();
    match pins {
        Some(pins) if old.mode == new.mode => pins,
        Some(pins) => format!("{mode}, and {}", uncapitalised(&pins)),
        None if old.mode == new.mode => "Give the teams the settings below".into(),
        None => mode,
    }
}

/// The saving on sessions that the search did not see.
fn confirmation(plan: &Plan) -> Option<String> {
    let (saving, format) = (plan.confirmed_saving, metric_format(plan.minimize.metric()));
    (!plan.keep_current && saving.low > 0.0 && saving.margin() > 0.0).then(|| {
        let sessions = quantity(plan.confirmation_sessions, "fresh session");
        format!(
            "The saving was tested on {sessions}, where it was {} ± {} a session.",
            format(saving.mean),
            format(saving.margin())
        )
    })
}

/// The figure that the plan lowers, for the current and for the recommended settings.
struct Measure {
    label: String,
    format: fn(f64) -> String,
    /// None where sessions do not finish.
    values: [Option<f64>; 2],
}

impl Measure {
    /// Several teams are judged by their bill, which no mean of their sessions gives.
    fn of(plan: &Plan) -> Self {
        let month = plan.team.as_ref().filter(|_| plan.shown_team.is_some() && plan.minimize == Objective::Cost);
        if let Some(month) = month.filter(|month| month.current_usd.or(month.recommended_usd).is_some()) {
            return Self {
                label: "Cost of a month, for all teams".into(),
                format: rough_usd,
                values: [month.current_usd, month.recommended_usd],
            };
        }
        let value = |setup: &PlannedSetup| {
            setup.has_figures.then_some(match plan.minimize {
                Objective::Cost => setup.cost_usd,
                Objective::Time => setup.seconds,
                Objective::Peak => setup.peak_context_tokens,
            })
        };
        let metric = plan.minimize.metric();
        let label = capitalised(format!("{} of a session", metric_label(metric)));
        Self { label, format: metric_format(metric), values: [&plan.current, &plan.recommended].map(value) }
    }

    fn saving(&self) -> f64 {
        self.values[0].zip(self.values[1]).map_or(0.0, |(old, new)| 1.0 - new / old)
    }
}

fn figures(plan: &Plan) -> Vec<KeyFigure> {
    let (old, Measure { label, format, values }) = (&plan.current, Measure::of(plan));
    let stays = plan.keep_current || plan.judgement.winner.is_none();
    let new = if stays { old } else { &plan.recommended };
    let before = |figure: Option<String>| match figure {
        None => "sessions do not finish now".to_owned(),
        Some(_) if stays => "with the present settings".into(),
        Some(figure) => format!("against {figure} now"),
    };
    let whose = plan.shown_team.as_ref().map(|team| format!(", for the team “{team}”")).unwrap_or_default();
    let headroom = &plan.headroom;
    let limits = [
        (headroom.until_budget_breaks, "the budget breaks"),
        (headroom.until_sessions_stop, "sessions stop finishing"),
    ];
    let room = limits.into_iter().filter_map(|(room, what)| Some((room?.tools, what))).min_by_key(|(tools, _)| *tools);
    let room =
        room.map(|(tools, what)| KeyFigure::new("Room for more tools", grouped(tools), format!("until {what}{whose}")));
    let start = |setup: &PlannedSetup| tokens(setup.startup_tokens as f64);
    let figures = [
        Some(KeyFigure::new(
            label,
            values[usize::from(!stays)].map_or("Unknown".into(), format),
            before(values[0].map(format)),
        )),
        Some(KeyFigure::new("Tokens before the first prompt", start(new), before(Some(start(old))) + &whose)),
        room,
        Some(key_figures::gate(plan.status, plan.findings.messages(Severity::Problem).len())),
    ];
    figures.into_iter().flatten().collect()
}

/// None where there is no second bar to draw.
fn chart(plan: &Plan) -> Option<Chart> {
    let Measure { label, format, values: [old, new] } = Measure::of(plan);
    let bar = |(label, value): (&str, Option<f64>)| Bar {
        label: label.into(),
        parts: Vec::from_iter(value.map(|value| (value, GREY))),
        note: value.map_or("sessions do not finish".into(), format),
    };
    let panel = Panel::new(label, format, [("now", old), ("recommended", new)].map(bar).into());
    (!plan.keep_current && plan.current != plan.recommended).then(|| Chart {
        name: "plan",
        title: recommendation(plan).join(" "),
        subtitle: String::new(),
        footer: footer(&plan.inputs, &plan.unmeasured),
        plot: Plot::Bars(Bars { panels: vec![panel], same_unit: true, keys: Vec::new() }),
    })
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
        row("ENABLE_TOOL_SEARCH", &|s| s.mode.to_string()),
        row("tool search is then", &|s| decision_words(s.decision).into()),
        row("always loaded", &|s| quantity(s.always_load.len(), "server")),
        row("startup context", &|s| tokens(s.startup_tokens as f64)),
        if_finished("peak context", &|s| tokens(s.peak_context_tokens)),
        if_finished("time a session", &|s| seconds(s.seconds)),
        if_finished("cost a session", &|s| usd(s.cost_usd)),
    ];
    if let Some(team) = &plan.team {
        // Known bills and subscriptions keep the month of several teams from being a simple product.
        let label = match plan.shown_team {
            Some(_) => "cost of a month".to_owned(),
            None => format!("cost of {} a month", quantity(team.sessions_per_month as usize, "session")),
        };
        rows.push(
            [Some(label), team.current_usd.map(rough_usd), team.recommended_usd.map(rough_usd)]
                .map(|cell| cell.unwrap_or("-".into()))
                .into(),
        );
    }
    if plan.current.unfinished_sessions + plan.recommended.unfinished_sessions > 0 {
        rows.push(row("unfinished sessions", &|s| grouped(s.unfinished_sessions as u64)));
    }
    document.table(
        [
            "",
            ">current",
            if plan.keep_current || plan.judgement.winner.is_none() { ">best found" } else { ">recommended" },
        ],
        rows,
    );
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
        row(
            format!("{} turns on", quoted(&OptionName::Mode(headroom.auto_mode))),
            headroom.until_auto_flips,
            "already past",
        ),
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
