use super::footer;
use super::names::short_names;
use crate::answers::diff::Diff;
use crate::report::chart::{BLUE, Bar, Bars, Chart, GREY, Marker, Panel, Plot, VERMILION};
use crate::tools::diff::{Pair, ToolChange};
use crate::units::{excerpt, grouped, percent, quantity, tokens};

const TOOLS_DRAWN: usize = 10;

pub fn before_and_after(diff: &Diff) -> Chart {
    let totals = vec![bar("definitions", diff.definition_tokens), bar("startup context", diff.startup_tokens)];
    let mut panels = vec![panel("In all, in tokens".into(), totals)];
    if !diff.tools.is_empty() {
        panels.push(tool_panel(&diff.tools));
    }
    let keys = [(GREY, "kept"), (VERMILION, "added"), (BLUE, "removed")];
    let keys = keys.map(|(color, label)| (Marker::Square, color, label.to_owned())).into();
    Chart {
        name: "change",
        title: title(diff),
        subtitle: format!("The size of {} before and after the change.", excerpt(&diff.inputs.scenario, 80)),
        footer: footer(&diff.inputs, &diff.unmeasured),
        plot: Plot::Bars(Bars { panels, same_unit: false, keys }),
    }
}

fn title(diff: &Diff) -> String {
    let Pair { old, new } = diff.definition_tokens;
    let verb = if new > old { "grow" } else { "shrink" };
    match old.abs_diff(new) {
        0 => format!("The definitions stay at {} tokens", grouped(old)),
        _ if old == 0 => format!("The new definitions take {} tokens", grouped(new)),
        gap => format!("The definitions {verb} by {}, to {} tokens", percent(gap as f64 / old as f64), grouped(new)),
    }
}

fn tool_panel(tools: &[ToolChange]) -> Panel {
    let drawn = &tools[..tools.len().min(TOOLS_DRAWN)];
    let names = short_names(drawn.iter().map(|tool| tool.name.as_str()).collect());
    let size = |tool: &ToolChange| Pair { old: tool.old.unwrap_or(0).into(), new: tool.new.unwrap_or(0).into() };
    let bars = drawn.iter().zip(names).map(|(tool, name)| bar(name, size(tool))).collect();
    let title = if drawn.len() < tools.len() {
        format!("The {} largest changes of {}, in tokens", drawn.len(), quantity(tools.len(), "tool"))
    } else {
        "By tool, in tokens".into()
    };
    panel(title, bars)
}

fn panel(title: String, bars: Vec<Bar>) -> Panel {
    Panel { title, format: tokens, bars, limits: Vec::new(), chosen: Vec::new() }
}

fn bar(label: &str, Pair { old, new }: Pair<u64>) -> Bar {
    let changed = (old.abs_diff(new) as f64, if new > old { VERMILION } else { BLUE });
    let note = format!("{} → {}", grouped(old), grouped(new));
    Bar { label: label.to_owned(), parts: vec![(old.min(new) as f64, GREY), changed], note }
}
