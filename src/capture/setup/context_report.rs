//! The output of Claude Code's `/context`, as pasted from the terminal or as its Markdown table.

use std::path::Path;

use crate::client::release::Baseline;
use crate::error::{Error, Result};
use crate::scenario::format::BaselineSection;
use crate::scenario::values::Whole;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContextReport {
    system_prompt: u32,
    system_tools: u32,
    deferred_system_tools: Option<u32>,
    /// Memory files, skills and custom agents.
    pub memory: Option<u32>,
}

impl ContextReport {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let text = anstream::adapter::strip_str(text).to_string().to_lowercase();
        let row = |label: &str| text.lines().find_map(|line| figure_after(line.split_once(label)?.1));
        let missing = |label| {
            Error::new(format!("there is no line such as `{label}: 3.1k tokens`"))
                .in_file(path)
                .remedy("run /context in a new session, and paste all of its output")
        };
        Ok(Self {
            system_prompt: row("system prompt").ok_or_else(|| missing("System prompt"))?,
            system_tools: row("system tools").ok_or_else(|| missing("System tools"))?,
            deferred_system_tools: row("system tools (deferred)"),
            memory: ["memory files", "skills", "custom agents"]
                .into_iter()
                .filter_map(row)
                .reduce(|a, b| (a + b).min(crate::limits::TOKENS)),
        })
    }

    /// `/context` has one row for the built-in tools that are loaded, whichever those are. `searches`
    /// says whether search is on, and `measured` fills in what the report leaves out.
    pub fn baseline(&self, measured: &Baseline, searches: bool) -> BaselineSection {
        let (core, deferrable) = if searches || self.deferred_system_tools.is_some() {
            (self.system_tools.saturating_sub(measured.search_tool), self.deferred_system_tools)
        } else {
            let core = u64::from(self.system_tools) * u64::from(measured.core_tools)
                / u64::from(measured.core_tools + measured.deferrable_tools);
            (core as u32, Some(self.system_tools - core as u32))
        };
        BaselineSection {
            system_prompt: Some(Whole(self.system_prompt)),
            core_tools: Some(Whole(core)),
            deferrable_tools: deferrable.map(Whole),
            ..BaselineSection::default()
        }
    }
}

/// Reads `: 3.1k tokens`, `: 1,250 tokens` or ` | 3.1k |`.
fn figure_after(rest: &str) -> Option<u32> {
    let figure = rest
        .trim_start()
        .strip_prefix([':', '|'])?
        .split([' ', '|'])
        .find(|word| !word.is_empty())?
        .trim_start_matches('~');
    let scaled = [('k', 1e3), ('m', 1e6)]
        .into_iter()
        .find_map(|(unit, scale)| Some((figure.strip_suffix(unit)?.replace(',', "."), scale)));
    let (digits, scale) = scaled.unwrap_or_else(|| (figure.replace(',', ""), 1.0));
    let tokens = (digits.parse::<f64>().ok()? * scale).round();
    (0.0..=f64::from(crate::limits::TOKENS)).contains(&tokens).then_some(tokens as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terminal_and_the_table_give_the_same_figures() {
        let terminal = "⛁ ⛁  ⛁ \x1b[2mSystem prompt\x1b[0m: 3.1k tokens (1.6%)\r\n⛁ System tools (deferred): 9k tokens\n⛁ System tools: 12,400 tokens\n\
                        ⛁ Memory files: 900 tokens\n⛁ Skills: 1.1k tokens\nMemory files · /memory";
        let table = "| System prompt | 3.1k | 1.6% |\n| System tools | 12.4k |\n| System tools (deferred) | 9k |\n| Skills | 2k |";
        let expected = ContextReport {
            system_prompt: 3100,
            system_tools: 12_400,
            deferred_system_tools: Some(9000),
            memory: Some(2000),
        };
        assert_eq!([terminal, table].map(|text| ContextReport::parse(Path::new("c"), text).unwrap()), [expected; 2]);
    }

    #[test]
    fn other_text_is_refused() {
        assert!(
            ContextReport::parse(Path::new("c"), "System prompt: lots")
                .unwrap_err()
                .to_string()
                .contains("System prompt: 3.1k")
        );
    }
}
