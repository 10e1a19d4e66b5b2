//! The variables that a config is not trusted with.

use crate::mcp::secrets::{has_login, is_sensitive_name};

/// The client, the clouds that serve its models, package registries, and the runners that it works in.
/// Claude Code's docs give only examples, so these are the families of those examples.
const GUARDED_PREFIXES: [&str; 15] = [
    "ANTHROPIC_",
    "CLAUDE_",
    "AWS_",
    "AZURE_CLIENT_",
    "AZURE_FEDERATED_",
    "GOOGLE_APPLICATION_",
    "GOOGLE_OAUTH_ACCESS_",
    "CLOUDSDK_",
    "NPM_",
    "NODE_AUTH_",
    "YARN_NPM_",
    "CARGO_REGISTR",
    "TWINE_",
    "ACTIONS_",
    "OTEL_",
];
const PROXIES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const CREDENTIAL_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASSWORD", "KEY", "AUTH", "CREDENTIAL"];

/// Whether it reads as empty in a remote server's URL and headers. Otherwise a cloned repository could
/// name a server, and have the user's own credentials sent there.
pub fn is_withheld_from_remote_servers(name: &str, value: Option<&str>) -> bool {
    let name = name.to_uppercase();
    let is_guarded = GUARDED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    PROXIES.contains(&&*name) || is_guarded && (is_sensitive_name(&name) || value.is_some_and(has_login))
}

/// Whether a `headersHelper` that a project or a plugin supplies runs without it.
pub fn is_withheld_from_helpers(name: &str, value: &str) -> bool {
    let capitals = name.to_uppercase();
    let is_named_so = CREDENTIAL_WORDS.iter().any(|word| capitals.contains(word));
    is_named_so && !capitals.starts_with("GIT_CONFIG_KEY_") || is_withheld_from_remote_servers(name, Some(value))
}
