use std::path::Path;

use super::compare::add_answer;
use super::{Detail, add_cut_note};
use crate::advise::ServerUse;
use crate::answers::replay::{Replay, ReplayedSession, Totals};
use crate::compare::OptionName;
use crate::compare::phrases::caption;
use crate::finding::Severity;
use crate::report::document::Document;
use crate::units::{excerpt, grouped, listed, percent, quantity, signed, tokens, usd};

pub fn replay(replay: &Replay, detail: Detail) -> Document {
    let mut document = Document::new("Replay", &replay.comparison.findings.messages(Severity::Warning));
    add_answer(&mut document, &replay.comparison);
    add_accuracy(&mut document, replay, detail);
    add_unused(&mut document, &replay.servers, detail);
    document.list(replay.comparison.findings.messages(Severity::Assumption));
    document.note("Costs are at API list prices, whatever plan the sessions ran on.");
    document
}

fn add_accuracy(document: &mut Document, replay: &Replay, detail: Detail) {
    let sessions = &replay.sessions;
    document
        .heading(format!("{} as recorded, and as simulated in the recorded mode", quantity(sessions.len(), "session")));
    let main: Vec<_> = sessions.iter().map(|session| (session.recorded, session.simulated)).collect();
    let subagents = sessions.iter().filter_map(|session| session.subagents.as_ref());
    let subagents: Vec<_> = subagents.map(|subagents| (subagents.recorded, subagents.simulated)).collect();
    let row = |label: &str, pairs: &[(Totals, Totals)], figure: fn(&Totals) -> f64, format: fn(f64) -> String| {
        let recorded: f64 = pairs.iter().map(|(recorded, _)| figure(recorded)).sum();
        let simulated: f64 = pairs.iter().map(|(_, simulated)| figure(simulated)).sum();
        let error = if recorded > 0.0 { signed(simulated / recorded - 1.0, percent) } else { "-".into() };
        vec![label.to_owned(), format(recorded), format(simulated), error]
    };
    let whole = |count: f64| grouped(count as u64);
    let mut rows = vec![
        row("requests", &main, |totals| totals.requests as f64, whole),
        row("searches", &main, |totals| totals.searches as f64, whole),
        row("compactions", &main, |totals| totals.compactions as f64, whole),
        row("input tokens", &main, |totals| totals.input_tokens as f64, tokens),
        row("cost", &main, |totals| totals.cost_usd, usd),
    ];
    if !subagents.is_empty() {
        rows.push(row("subagents' requests", &subagents, |totals| totals.requests as f64, whole));
        rows.push(row("subagents' cost", &subagents, |totals| totals.cost_usd, usd));
    }
    document.table(["in all", ">recorded", ">simulated", ">error"], rows);
    if sessions.len() == 1 {
        return;
    }
    let [median, p90, worst] = [replay.median_cost_error, replay.p90_cost_error, replay.worst_cost_error].map(percent);
    document.text(format!(
        "A session's simulated cost is off by a median of {median}, by {p90} at the 90th percentile, and at worst by \
         {worst}."
    ));
    let mut costliest: Vec<&ReplayedSession> = sessions.iter().collect();
    costliest.sort_by(|a, b| b.recorded.cost_usd.total_cmp(&a.recorded.cost_usd));
    let row = |session: &&ReplayedSession| {
        let name = excerpt(&short_name(session.path.as_ref()), 36);
        vec![
            name,
            caption(&OptionName::Mode(session.recorded_mode)),
            usd(session.recorded.cost_usd),
            usd(session.simulated.cost_usd),
            signed(session.cost_error(), percent),
        ]
    };
    document.table(
        ["costliest sessions", ">mode", ">recorded", ">simulated", ">error"],
        costliest.iter().take(detail.rows(10)).map(row),
    );
    add_cut_note(document, sessions.len(), detail.rows(10), "session");
}

/// Saved runs are only numbered, so a short name gets its folder's too.
fn short_name(path: &Path) -> String {
    const TELLING_LENGTH: usize = 8;
    let name = crate::files::stem(path);
    match path.parent().and_then(Path::file_name) {
        Some(folder) if name.len() < TELLING_LENGTH => format!("{}/{name}", folder.display()),
        _ => name,
    }
}

fn add_unused(document: &mut Document, servers: &[ServerUse], detail: Detail) {
    let idle: Vec<&ServerUse> = servers.iter().filter(|server| !server.unused_tools.is_empty()).collect();
    if idle.is_empty() {
        return;
    }
    document.heading("Paid for and never used");
    let row = |server: &&ServerUse| {
        let size = format!("{}{}", if server.estimated { "~" } else { "" }, tokens(server.unused_tokens as f64));
        vec![
            server.name.clone(),
            format!("{} of {}", server.unused_tools.len(), server.tools),
            grouped(server.calls),
            size,
            tokens(server.unused_name_tokens as f64),
        ]
    };
    document.table(
        ["server", ">unused tools", ">calls", ">search off", ">search on"],
        idle.iter().take(detail.rows(15)).map(row),
    );
    add_cut_note(document, idle.len(), detail.rows(15), "server");
    document.note("The last two columns are the unused tools' tokens in every request. A ~ marks an estimate.");
    let partly_used = idle.iter().filter(|server| server.calls > 0).take(detail.rows(5));
    document.list(
        partly_used
            .map(|server| format!("Unused in {}: {}.", server.name, listed(&server.unused_tools, detail.rows(2)))),
    );
}
