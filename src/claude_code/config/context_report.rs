//! The output of Claude Code's `/context`, as pasted from the terminal or as its Markdown table.

use std::path::Path;

use crate::claude_code::client::LONG_WINDOW;
use crate::error::{Result, error};

const ROWS: [&str; 6] =
    ["system prompt", "system tools", "system tools (deferred)", "memory files", "skills", "custom agents"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextReport {
    pub model: Option<String>,
    pub window: Option<u32>,
    /// Whether it says that tools are deferred. Its silence proves nothing.
    pub shows_search: bool,
    /// A row that would be empty is not shown, as that of the system prompt is not under the Agent SDK.
    pub system_prompt: Option<u32>,
    pub system_tools: Option<u32>,
    pub deferred_system_tools: Option<u32>,
    /// Memory files, skills and custom agents.
    pub memory: Option<u32>,
    /// Each by its full name, with its size if that is shown.
    pub mcp_tools: Vec<(String, Option<u32>)>,
}

impl ContextReport {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let plain = anstream::adapter::strip_str(text).to_string().replace("\r\n", "\n");
        let text = plain.to_lowercase();
        let row = |label: &str| text.lines().find_map(|line| figure_after(line.split_once(label)?.1));
        let (system_prompt, system_tools) = (row("system prompt"), row("system tools"));
        if ROWS.into_iter().find_map(row).is_none() {
            return Err(error!("there is no line such as `System prompt: 3.1k tokens` or `System tools: 12k tokens`")
                .in_file(path)
                .remedy("run /context in a new session, and paste all of its output"));
        }
        let heading = &text[..ROWS.into_iter().filter_map(|label| text.find(label)).min().unwrap_or(0)];
        let is_model = |word: &&str| {
            word.contains("claude-") && word.contains(|c: char| c.is_ascii_digit()) && !word.contains('/')
        };
        let totals = heading.lines().filter(|line| line.contains("tokens"));
        Ok(Self {
            model: heading.split_whitespace().find(is_model).map(str::to_owned),
            window: totals.filter_map(|line| line.split_once('/')).find_map(|(_, rest)| first_figure(rest)),
            shows_search: text.contains("(deferred)") || text.contains("(loaded on-demand)"),
            system_prompt,
            system_tools,
            deferred_system_tools: row("system tools (deferred)"),
            memory: ["memory files", "skills", "custom agents"]
                .into_iter()
                .filter_map(row)
                .reduce(|a, b| (a + b).min(crate::limits::TOKENS)),
            mcp_tools: mcp_tools(&plain),
        })
    }

    /// The model as a setting would name it.
    pub fn model_setting(&self) -> Option<String> {
        let model = self.model.as_ref()?.trim_end_matches("[1m]");
        Some(if self.window == Some(LONG_WINDOW) { format!("{model}[1m]") } else { model.to_owned() })
    }
}

/// Reads `| mcp__a__b | a | 900 |`, `└ mcp__a__b (a): 900 tokens`, and a name that stands alone.
fn mcp_tools(text: &str) -> Vec<(String, Option<u32>)> {
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let rows = text.split("mcp__").skip(1).map(|row| {
        let (name, rest) = row.split_at(row.find(|c| !is_of_a_name(c)).unwrap_or(row.len()));
        (format!("mcp__{name}"), size_in_row(rest))
    });
    rows.collect()
}

/// A terminal may wrap a long row, so its size is looked for up to the next row.
fn size_in_row(after_name: &str) -> Option<u32> {
    let line = after_name.lines().next()?.trim();
    if line.contains('|') {
        return first_figure(line.trim_end_matches('|').rsplit('|').next()?);
    }
    let row = after_name.split(['├', '└']).next()?.split("\n\n").next()?;
    let (before_size, size) = row.split_once(':')?;
    let is_own = before_size.trim().is_empty() || before_size.trim().starts_with('(');
    first_figure(size.split_whitespace().next().filter(|_| is_own)?)
}

/// Reads `: 3.1k tokens`, `: 1,250 tokens` or ` | 3.1k |`.
fn figure_after(rest: &str) -> Option<u32> {
    first_figure(rest.trim_start().strip_prefix([':', '|'])?)
}

fn first_figure(text: &str) -> Option<u32> {
    let figure = text.split([' ', '|']).find(|word| !word.is_empty())?.trim_start_matches('~');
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
        let terminal = "> /context\n⛁ ⛁ claude-opus-4-6 · 51k/1000k tokens (5%)\n⛁ ⛁  ⛁ \x1b[2mSystem prompt\x1b[0m: 3.1k tokens (1.6%)\r\n⛁ System tools (deferred): 9k tokens\n⛁ System tools: 12,400 tokens\n\
                        ⛁ Memory files: 900 tokens\n⛁ Skills: 1.1k tokens\nMemory files · /memory";
        let table = "**Model:** claude-opus-4-6\n**Tokens:** 51k / 1m (5%)\n| System prompt | 3.1k | 1.6% |\n| System tools | 12.4k |\n| System tools (deferred) | 9k |\n| Skills | 2k |";
        let expected = ContextReport {
            model: Some("claude-opus-4-6".into()),
            window: Some(1_000_000),
            shows_search: true,
            system_prompt: Some(3100),
            system_tools: Some(12_400),
            deferred_system_tools: Some(9000),
            memory: Some(2000),
            mcp_tools: Vec::new(),
        };
        for text in [terminal, table] {
            assert_eq!(ContextReport::parse(Path::new("c"), text).unwrap(), expected);
        }
        assert_eq!(expected.model_setting().unwrap(), "claude-opus-4-6[1m]");
    }

    #[test]
    fn each_mcp_tool_is_read_from_a_table_a_wrapped_row_or_a_bare_name() {
        let text = "| mcp__A__one | A | 1.5k |\r\n├ mcp__A__two (A):\n  900 tokens\n├ mcp__A__three: ~1,200 tokens\n\
                    └ mcp__A__four\n\nSkills: 50 tokens";
        let expected = [("one", Some(1500)), ("two", Some(900)), ("three", Some(1200)), ("four", None)];
        assert_eq!(mcp_tools(text), expected.map(|(tool, tokens)| (format!("mcp__A__{tool}"), tokens)));
    }

    #[test]
    fn a_paste_with_no_system_prompt_gives_the_rows_that_it_has() {
        let text = "**Model:** claude-opus-5-5\n**Tokens:** 12.3k / 1m (1%)\n| System tools | 11.1k | 1.0% |";
        let report = ContextReport::parse(Path::new("c"), text).unwrap();
        assert_eq!((report.system_prompt, report.system_tools), (None, Some(11_100)));
        assert_eq!(report.model_setting().unwrap(), "claude-opus-5-5[1m]");
        assert_eq!(ContextReport::parse(Path::new("c"), "Skills: 2k tokens").unwrap().memory, Some(2000));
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
