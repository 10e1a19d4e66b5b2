//! Popular servers as figures only: tool names and token costs, and none of their authors' text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Body, Catalog, Figures, Instructions, MEAN_TOOL_TOKENS, Marks, PresetSource, Tool};
use crate::error::{Error, Result, error, suggest};

/// One preset a line, so that a run parses only those it uses. `scripts/build-presets.sh` writes it.
const LINES: &str = include_str!("presets.jsonl");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    pub source: PresetSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Figures>,
    pub tools: Vec<PresetTool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PresetTool {
    pub name: String,
    /// None in a preset of names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub figures: Option<Figures>,
    #[serde(flatten)]
    pub marks: Marks,
}

/// What a preset is known by. It is read several times as fast as the whole.
#[derive(Deserialize)]
pub struct PresetNames<'a> {
    pub name: &'a str,
    pub source: PresetSource,
    #[serde(borrow)]
    pub tools: Vec<ToolName<'a>>,
}

#[derive(Deserialize)]
pub struct ToolName<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    LINES.lines().filter_map(name_of)
}

pub fn all() -> impl Iterator<Item = Preset> {
    LINES.lines().map(parse)
}

pub fn all_names() -> impl Iterator<Item = PresetNames<'static>> {
    LINES.lines().map(parse)
}

pub fn find(name: &str) -> Result<Preset> {
    let wanted = spelt(name);
    let line = LINES.lines().find(|line| name_of(line) == Some(&wanted));
    line.map(parse).ok_or_else(|| unknown(error!("there is no preset `{name}`"), name))
}

/// The presets that have a word in their name, package or address, and then those with tools for it.
pub fn matching(word: &str) -> Result<Vec<Preset>> {
    let found = with_word(&spelt(word));
    if found.is_empty() { Err(unknown(error!("no preset matches `{word}`"), word)) } else { Ok(found) }
}

/// A name as presets are spelt, such as `google-calendar` for `Google Calendar`.
pub fn spelt(name: &str) -> String {
    name_words(name).collect::<Vec<_>>().join("-")
}

/// People know some servers by a product that they serve, as Atlassian's by Jira.
fn with_word(wanted: &str) -> Vec<Preset> {
    let score = |preset: &Preset| {
        let source = [&preset.source.package, &preset.source.url].into_iter().flatten();
        let is_in_source = source.into_iter().any(|text| format!("-{}-", spelt(text)).contains(&format!("-{wanted}-")));
        let tools = preset.tools.iter().filter(|tool| name_words(&tool.name).any(|word| word == wanted)).count();
        (preset.name == wanted, is_like(&preset.name, wanted), is_in_source, tools)
    };
    let mut found: Vec<Preset> = all().filter(|preset| score(preset) > Default::default()).collect();
    found.sort_by_cached_key(|preset| std::cmp::Reverse(score(preset)));
    found
}

/// A longer form of the name counts too, such as `postgresql`, unless the name is as short as `git`.
fn is_like(name: &str, wanted: &str) -> bool {
    name.contains(wanted) || name.split('-').next().is_some_and(|first| first.len() > 4 && wanted.starts_with(first))
}

fn unknown(error: Error, typed: &str) -> Error {
    let wanted = spelt(typed);
    let is_part_of_it = |name: &&str| format!("-{wanted}-").contains(&format!("-{name}-"));
    let otherwise = "`ctxbudget presets` lists them, and `ctxbudget capture` measures any other server";
    error.remedy(match (names().filter(is_part_of_it).max_by_key(|name| name.len()), with_word(&wanted).first()) {
        (Some(name), _) => format!("did you mean `{name}`?"),
        (_, Some(preset)) if is_like(&preset.name, &wanted) => {
            format!("did you mean `{}`? `ctxbudget presets {wanted}` lists those like it", preset.name)
        }
        (_, Some(preset)) => format!("the preset `{}` has tools for {wanted}", preset.name),
        (None, None) => suggest(&wanted, names(), otherwise),
    })
}

fn name_words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn name_of(line: &str) -> Option<&str> {
    line.strip_prefix("{\"name\":\"")?.split('"').next()
}

fn parse<T: Deserialize<'static>>(line: &'static str) -> T {
    serde_json::from_str(line).expect("a test parses every embedded preset")
}

impl Preset {
    pub fn into_catalog(self) -> Catalog {
        let tool = |PresetTool { name, figures, marks }| Tool {
            body: figures.map_or(Body::Fixed(MEAN_TOOL_TOKENS), |figures| Body::Measured {
                figures,
                measured_as: format!("mcp__{}__{name}", self.name),
            }),
            name,
            marks,
        };
        Catalog {
            tools: self.tools.into_iter().map(tool).collect(),
            instructions: self.instructions.map(Instructions::Measured),
            preset: Some(self.source.into()),
            ..Catalog::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_parses_and_is_found_in_any_case() {
        for preset in all() {
            assert!(!preset.tools.is_empty() && preset.source.day().is_some(), "{}", preset.name);
            assert_eq!(find(&preset.name.to_uppercase().replace('-', " ")).unwrap().name, preset.name);
            assert!(preset.tools.iter().all(|tool| tool.figures.is_none() == preset.source.estimated));
        }
        assert_eq!(find("GitHub").unwrap().tools.len(), 45);
    }

    #[test]
    fn a_product_leads_to_the_preset_that_serves_it() {
        for product in ["jira", "Confluence"] {
            assert!(find(product).unwrap_err().to_string().contains("`atlassian`"), "{product}");
        }
    }

    #[test]
    fn costs_are_exact_at_measured_lengths_and_interpolated_between() {
        let figures = Figures(vec![[0, 50, 0, 0, 0], [2048, 550, 0, 0, 0], [3000, 800, 0, 0, 0]]);
        assert_eq!([0, 1024, 2048, 4096].map(|limit| figures.cost(0, limit)), [50, 300, 550, 800]);
    }
}
