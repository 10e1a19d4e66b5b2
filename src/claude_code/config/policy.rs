//! Which configured servers Claude Code would refuse to use.

use serde_json::Value;
use url::{Position, Url};

use super::values::strings;
use super::{Exclusion, Installation};
use crate::claude_code::client::sanitise;
use crate::mcp::entry::{Author, Endpoint, ServerEntry, Transport};
use crate::mcp::references;

/// In a pattern only `*` is special.
type PolicyGlob = wildmatch::WildMatchPattern<'*', '\0'>;

/// Of a server in `.mcp.json`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    Given,
    Pending,
    Refused,
}

impl Installation<'_> {
    pub(super) fn approval(&self, name: &str) -> Approval {
        const ALL: &str = "enableAllProjectMcpServers";
        let (settings, record) = (&self.setup.settings, &self.state.project);
        let is_in = |key| settings.list(key).any(|listed| listed == name) || strings(&record[key]).any(|n| n == name);
        if is_in("disabledMcpjsonServers") {
            Approval::Refused
        } else if is_in("enabledMcpjsonServers") || settings.first(ALL).map_or(&record[ALL], |(all, _)| all) == true {
            Approval::Given
        } else {
            Approval::Pending
        }
    }

    /// What keeps out any server: the user's own switch, and the deny list.
    pub(super) fn block(&self, entry: &ServerEntry) -> Option<Exclusion> {
        let is_denied_by = |rule: &Value| has_name(entry, &rule["serverName"]) || self.has_endpoint(entry, rule);
        if super::values::one_or_many(&self.state.project["disabledMcpServers"])
            .iter()
            .any(|name| has_name(entry, name))
        {
            Some(Exclusion::TurnedOff)
        } else if self.setup.settings.list("deniedMcpServers").any(is_denied_by) {
            Some(Exclusion::Denied)
        } else {
            None
        }
    }

    pub(super) fn exclusion(&self, entry: &ServerEntry) -> Option<Exclusion> {
        self.block(entry).or_else(|| (!self.is_allowed(entry)).then_some(Exclusion::NotAllowed))
    }

    fn is_allowed(&self, entry: &ServerEntry) -> bool {
        let layers = self.setup.settings.layers_under("allowManagedMcpServersOnly");
        let lists: Vec<&Vec<Value>> =
            layers.filter_map(|layer| layer.document["allowedMcpServers"].as_array()).collect();
        if lists.is_empty() {
            return true;
        }
        let rules = || lists.iter().copied().flatten();
        // A name is only a label, so it stops counting once the list has a stricter rule for that kind of server.
        let stricter = if entry.endpoint.transport() == Transport::Stdio { "serverCommand" } else { "serverUrl" };
        if rules().any(|rule| rule.get(stricter).is_some()) {
            rules().any(|rule| self.has_endpoint(entry, rule))
        } else {
            rules().any(|rule| has_name(entry, &rule["serverName"]))
        }
    }

    fn has_endpoint(&self, entry: &ServerEntry, rule: &Value) -> bool {
        let scope = self.setup.scope(Author::User);
        let expanded = |text: &str| {
            references::replace(text, |reference| {
                let fallback = || reference.default.unwrap_or(reference.written).to_owned();
                scope.value_of(reference.name).unwrap_or_else(fallback)
            })
        };
        match &entry.endpoint {
            Endpoint::Program(program) => {
                strings(&rule["serverCommand"]).map(expanded).eq(program.command.iter().cloned())
            }
            Endpoint::Remote(remote) => {
                strings(&rule["serverUrl"]).any(|glob| url_matches(&expanded(glob), &remote.url))
            }
            Endpoint::Unusable { .. } => false,
        }
    }
}

/// Lists spell names as `/mcp` shows them, such as `plugin:kit:db` and `claude.ai Slack`.
fn has_name(entry: &ServerEntry, listed: &Value) -> bool {
    listed.as_str().is_some_and(|name| sanitise(name) == sanitise(&entry.name))
}

/// The host is matched apart from the path, and in any letter case. A pattern with no path matches any.
fn url_matches(pattern: &str, url: &str) -> bool {
    let (Some((scheme, rest)), Ok(url)) = (pattern.split_once("://"), Url::parse(url)) else {
        return PolicyGlob::new(pattern).matches(url);
    };
    let (authority, path) = rest.find('/').map_or((rest, "*"), |slash| rest.split_at(slash));
    let authority = PolicyGlob::new_case_insensitive(authority.trim_end_matches('.'));
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let is_same_host = authority.matches(&with_port) || url.port().is_none() && authority.matches(host);
    PolicyGlob::new_case_insensitive(scheme).matches(url.scheme())
        && is_same_host
        && PolicyGlob::new(path).matches(&url[Position::BeforePath..])
}

pub fn same_endpoint(a: &ServerEntry, b: &ServerEntry) -> bool {
    let normal = |text: &str| Url::parse(text).map_or(text.to_owned(), String::from).trim_end_matches('/').to_owned();
    match (&a.endpoint, &b.endpoint) {
        (Endpoint::Program(a), Endpoint::Program(b)) => a.command == b.command,
        (Endpoint::Remote(a), Endpoint::Remote(b)) => normal(&a.url) == normal(&b.url),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::url_matches;

    #[test]
    fn a_url_pattern_ignores_the_hosts_case_and_may_leave_out_the_path() {
        let url = "https://MCP.h.example./Team/mcp?a=1";
        for pattern in ["https://mcp.H.example", "https://*.example/*", "*://mcp.h.example:*/Team/*", "*"] {
            assert!(url_matches(pattern, url), "{pattern}");
        }
        for pattern in ["http://mcp.h.example", "https://h.example", "https://mcp.h.example/team/*", "https://*mcp/*"] {
            assert!(!url_matches(pattern, url), "{pattern}");
        }
        assert!(!url_matches("https://h.example", "https://h.example:8443/mcp"));
    }
}
