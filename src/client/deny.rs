//! Rules that name tools: `permissions.deny`, and an agent's `tools` and `disallowedTools`.

use foldhash::HashSet;

use super::release::{Feature, Version};

/// In a rule only `*` is special.
type Glob = wildmatch::WildMatchPattern<'*', '\0'>;

#[derive(Debug, Clone, Default)]
pub struct ToolRules {
    /// Tool names, and `mcp__SERVER` for a whole server.
    names: HashSet<String>,
    globs: Vec<Glob>,
}

impl ToolRules {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a String>, version: Version) -> Self {
        let mut parsed = Self::default();
        // A scoped rule such as `Bash(rm *)` blocks some calls and removes no tool.
        for rule in rules.into_iter().map(|rule| rule.trim()).filter(|rule| !rule.contains('(')) {
            let name = rule.strip_suffix("__*").filter(|server| is_whole_server(server)).unwrap_or(rule);
            if !name.contains('*') {
                parsed.names.insert(name.to_owned());
            } else if version.has(Feature::DenyGlobs) {
                parsed.globs.push(Glob::new(name));
            }
        }
        parsed
    }

    /// `server` is `mcp__SERVER`, or empty for a built-in tool.
    pub fn matches(&self, server: &str, full_name: &str) -> bool {
        self.names.contains(full_name)
            || !server.is_empty() && self.names.contains(server)
            || self.globs.iter().any(|glob| glob.matches(full_name))
    }

    /// No tool has an empty name, so a rule that matches one matches every tool of `server`.
    pub fn matches_all_of(&self, server: &str) -> bool {
        self.matches(server, &format!("{server}__"))
    }
}

fn is_whole_server(rule: &str) -> bool {
    rule.strip_prefix("mcp__").is_some_and(|server| !server.contains('*') && !server.contains("__"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn removes(rule: &str, version: &str) -> bool {
        ToolRules::new([&rule.to_owned()], version.parse().unwrap()).matches("mcp__a", "mcp__a__delete_x")
    }

    #[test]
    fn a_rule_names_a_server_a_tool_or_a_glob() {
        for rule in ["mcp__a", "mcp__a__*", "mcp__a__delete_x", "mcp__*", "*", "mcp__*__delete_*"] {
            assert!(removes(rule, "2.1.166"), "{rule}");
        }
        for rule in ["mcp__ab", "mcp__a__delete", "mcp__a__delete_?", "mcp__a__delete_x(id:*)", "", "mcp"] {
            assert!(!removes(rule, "2.1.166"), "{rule}");
        }
    }

    #[test]
    fn early_releases_know_only_the_whole_server_glob() {
        assert!(removes("mcp__a__*", "2.1.165"));
        assert!(!removes("mcp__*", "2.1.165"));
    }
}
