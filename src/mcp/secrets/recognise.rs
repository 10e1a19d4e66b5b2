//! What a secret looks like: by the name that it goes under, or by its own shape.

const SENSITIVE_WORDS: [&str; 12] =
    ["token", "secret", "key", "pass", "auth", "credential", "cookie", "bearer", "header", "dsn", "session", "private"];
const SENSITIVE_ABBREVIATIONS: [&str; 4] = ["pat", "pw", "pwd", "conn"];
/// A run of letters and digits this long is taken for a key wherever it stands.
const KEY_LENGTH: usize = 16;

pub fn is_sensitive_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SENSITIVE_WORDS.iter().any(|word| name.contains(word))
        || runs(&name).any(|word| SENSITIVE_ABBREVIATIONS.contains(&word))
        || name.replace(['-', '_'], "").contains("connectionstring")
}

/// Whether it has `user:password@`, with or without a scheme, or Oracle's `user/password@host/service`.
pub fn has_login(text: &str) -> bool {
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let Some((login, host)) = after_scheme.rsplit_once('@') else { return false };
    // A package, such as `npm:name@1`, `@scope/name@1` or `host.io/name@sha256:…`, has nearly those shapes.
    let has_colon = login.contains(':') && !login.starts_with("npm:");
    let has_slash = login.split_once('/').is_some_and(|(user, password)| {
        !user.is_empty() && !user.contains(['@', '.']) && !password.is_empty() && !password.contains('/')
    });
    let is_oracles = has_slash && host.contains([':', '/']);
    (has_colon || is_oracles) && !host.starts_with("sha256:")
}

pub fn looks_like_key(word: &str) -> bool {
    let is_long_and_mixed = |text: &str| text.len() >= KEY_LENGTH && has_letters_and_digits(text);
    let is_path_or_package =
        word.contains(['/', '\\', '@', '.']) || word.to_lowercase().contains("mcp") || word.contains("server");
    let is_flag_or_variable = word.starts_with(['-', '$']);
    runs(word).any(is_long_and_mixed) || is_long_and_mixed(word) && !is_path_or_package && !is_flag_or_variable
}

pub fn has_letters_and_digits(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit()) && text.bytes().any(|byte| byte.is_ascii_alphabetic())
}

pub fn is_plain_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// The stretches of ASCII letters and digits, which no kind of escaping changes.
pub fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}
