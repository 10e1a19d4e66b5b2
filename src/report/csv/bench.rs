//! Measured runs, one to a row.

use super::{Sheet, figure, text};
use crate::answers::bench::Bench;

pub fn runs(bench: &Bench) -> Vec<u8> {
    let about = ["option", "task", "run", "finished", "success"];
    let mut sheet = Sheet::with(&[&about[..], &["costUsd", "requests", "searches", "inputTokens", "seconds"]].concat());
    for run in &bench.runs {
        let measured = &run.measured;
        sheet.row([
            text(&run.option),
            text(&run.task),
            text(&run.round),
            measured.finished.to_string(),
            run.succeeded().to_string(),
            figure(measured.cost_usd),
            measured.requests.to_string(),
            measured.searches.to_string(),
            measured.input_tokens.to_string(),
            measured.seconds.map(figure).unwrap_or_default(),
        ]);
    }
    sheet.finish()
}
