//! The answer of a plan: its words, its key figures and its chart.

use super::{footer, key_figures, metric_format, metric_label};
use crate::advise::Proposal;
use crate::answers::plan::{Objective, Plan, PlannedSetup};
use crate::compare::Status;
use crate::finding::Severity;
use crate::report::chart::{Bar, Bars, Chart, GREY, Panel, Plot};
use crate::report::document::KeyFigure;
use crate::units::{capitalised, grouped, percent, quantity, rough_usd, tokens, uncapitalised};

pub fn recommendation(plan: &Plan) -> Vec<String> {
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
pub fn confirmation(plan: &Plan) -> Option<String> {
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

pub fn figures(plan: &Plan) -> Vec<KeyFigure> {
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
pub fn chart(plan: &Plan) -> Option<Chart> {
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
