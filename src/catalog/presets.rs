//! Popular servers as figures only: tool names and token costs, and none of their authors' text.

use serde::{Deserialize, Serialize};

use super::{Body, Catalog, Figures, Instructions, Marks, Tool};
use crate::error::{Result, error, suggest};

/// One preset a line, so that a run parses only those it uses. `scripts/build-presets.sh` writes it.
const LINES: &str = include_str!("presets.jsonl");

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preset {
    pub name: String,
    pub package: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Figures>,
    pub tools: Vec<PresetTool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PresetTool {
    pub name: String,
    pub figures: Figures,
    #[serde(flatten)]
    pub marks: Marks,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    LINES.lines().filter_map(name_of)
}

pub fn all() -> impl Iterator<Item = Preset> {
    LINES.lines().map(parse)
}

pub fn find(name: &str) -> Result<Preset> {
    let wanted = name.trim().to_lowercase();
    LINES.lines().find(|line| name_of(line) == Some(&wanted)).map(parse).ok_or_else(|| {
        let remedy = match preset_with_tools_for(&wanted) {
            Some(preset) => format!("the preset `{preset}` has tools for {wanted}"),
            None => suggest(name, names(), "`ctxbudget presets` lists them"),
        };
        error!("there is no preset `{name}`").remedy(remedy)
    })
}

/// People know some servers by a product that they serve, as Atlassian's by Jira.
fn preset_with_tools_for(product: &str) -> Option<String> {
    let is_for_product = |name: &str| name_words(name).any(|word| word == product);
    let score = |preset: &Preset| {
        let tools = preset.tools.iter().filter(|tool| is_for_product(&tool.name)).count();
        (is_for_product(&preset.name) || is_for_product(&preset.package), tools)
    };
    all().max_by_key(score).filter(|preset| score(preset) > (false, 0)).map(|preset| preset.name)
}

fn name_words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn name_of(line: &str) -> Option<&str> {
    line.strip_prefix("{\"name\":\"")?.split('"').next()
}

fn parse(line: &str) -> Preset {
    serde_json::from_str(line).expect("a test parses every embedded preset")
}

impl Preset {
    pub fn into_catalog(self) -> Catalog {
        let tool = |PresetTool { name, figures, marks }| Tool {
            body: Body::Measured { figures, measured_as: format!("mcp__{}__{name}", self.name) },
            name,
            marks,
        };
        Catalog {
            tools: self.tools.into_iter().map(tool).collect(),
            instructions: self.instructions.map(Instructions::Measured),
            ..Catalog::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_parses_and_is_found_in_any_case() {
        assert!(all().filter(|preset| !preset.tools.is_empty()).count() >= 25);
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
