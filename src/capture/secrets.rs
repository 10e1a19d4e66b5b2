//! Keeps a config's secrets out of files and messages, even where a server repeats them.

use std::collections::BTreeSet;

use serde_json::Value;

const MASK: &str = "***";
const SENSITIVE_WORDS: [&str; 12] =
    ["token", "secret", "key", "pass", "auth", "credential", "cookie", "bearer", "header", "dsn", "session", "private"];
/// Shorter values, such as `1` and `on`, occur in any text.
const SHORTEST_IN_MESSAGES: usize = 4;
/// Replacing text in a catalog changes its count, so there an ordinary setting such as `production` stays.
const SHORTEST_SECRET_IN_CATALOGS: usize = 6;
const SHORTEST_SETTING_IN_CATALOGS: usize = 12;
/// A run of letters and digits this long is taken for a key wherever it stands.
const KEY_LENGTH: usize = 16;

#[derive(Clone, Default)]
pub struct Redactor {
    secrets: BTreeSet<String>,
    /// Values that are private, but probably not credentials.
    settings: BTreeSet<String>,
    /// The pieces of a value whose secret part is not known. They are hidden in messages only.
    pieces: BTreeSet<String>,
}

pub fn is_sensitive_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SENSITIVE_WORDS.iter().any(|word| name.contains(word))
        || name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| matches!(word, "pat" | "pw" | "pwd" | "conn"))
        || name.replace(['-', '_'], "").contains("connectionstring")
}

/// Whether it has `user:password@`, with or without a scheme, or Oracle's `user/password@host/service`.
pub fn has_login(text: &str) -> bool {
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let Some((login, host)) = after_scheme.rsplit_once('@') else { return false };
    // A package, such as `@scope/name@1` or `host.io/name@tag`, has nearly that shape.
    let is_oracles = login.split_once('/').is_some_and(|(user, password)| {
        !user.is_empty() && !user.contains(['@', '.']) && !password.is_empty() && !password.contains('/')
    });
    (login.contains(':') && !login.starts_with("npm:") || is_oracles && host.contains([':', '/']))
        && !host.starts_with("sha256:")
}

/// The text before the first `${…}`, inside it and after it.
pub fn split_at_variable(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (inside, after) = rest.split_once('}')?;
    Some((before, inside, after))
}

/// The scheme and host. A key can be anywhere in the rest.
pub fn shown_url(url: &str) -> String {
    let url = without_defaults(url);
    let (scheme, rest) =
        url.split_once("://").map_or((String::new(), &*url), |(scheme, rest)| (format!("{scheme}://"), rest));
    let rest = rest.rsplit('@').next().unwrap_or_default().split(['?', '#', ';']).next().unwrap_or_default();
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = match path.trim_end_matches('/') {
        "" => String::new(),
        plain @ ("mcp" | "sse") => format!("/{plain}"),
        _ => "/…".into(),
    };
    format!("{scheme}{host}{path}")
}

fn without_defaults(mut text: &str) -> String {
    let mut bare = String::new();
    while let Some((before, inside, after)) = split_at_variable(text) {
        bare.extend([before, "${", inside.split(":-").next().unwrap_or_default(), "}"]);
        text = after;
    }
    bare + text
}

fn looks_like_key(word: &str) -> bool {
    let is_mixed = |run: &str| run.bytes().any(|b| b.is_ascii_digit()) && run.bytes().any(|b| b.is_ascii_alphabetic());
    let is_path_or_package =
        word.contains(['/', '\\', '@', '.']) || word.to_lowercase().contains("mcp") || word.contains("server");
    word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= KEY_LENGTH && is_mixed(run))
        || word.len() >= KEY_LENGTH && is_mixed(word) && !is_path_or_package && !word.starts_with(['-', '$'])
}

impl Redactor {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        if value.contains("://") {
            self.add_url(value);
        }
        if has_login(value) || value.contains([';', '{']) {
            self.add_pieces(value);
        }
        if is_sensitive_name(name) || looks_like_key(value) { self.add_secret(value) } else { self.add_setting(value) }
    }

    pub fn add_url(&mut self, text: &str) {
        let Ok(url) = url::Url::parse(text) else { return self.add_setting(text) };
        self.add_setting(url.username());
        url.password().into_iter().for_each(|password| self.add_secret(password));
        url.query_pairs().for_each(|(name, value)| {
            if is_sensitive_name(&name) { self.add_secret(&value) } else { self.add_setting(&value) }
        });
        url.query().into_iter().for_each(|query| self.add_setting(query));
        url.path()
            .split('/')
            .filter(|segment| segment.len() > "messages".len())
            .for_each(|segment| self.add_setting(segment));
    }

    /// The command as it may be shown. What is masked in it is remembered as a secret.
    pub fn mask_command(&mut self, command: &[String]) -> String {
        let mut after_secret_flag = false;
        let mut masked = Vec::new();
        for argument in command {
            let argument = without_defaults(argument);
            let words = if after_secret_flag && !argument.starts_with("--") {
                after_secret_flag = false;
                self.masked_value(&argument)
            } else if argument.starts_with(['{', '[']) {
                self.masked_whole(&argument)
            } else {
                // An argument may be a whole shell line.
                argument
                    .split(' ')
                    .map(|word| self.mask_word(word, &mut after_secret_flag))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let words = replace_all(
                &words,
                self.secrets.iter().chain(&self.settings).filter(|value| value.len() >= SHORTEST_SECRET_IN_CATALOGS),
            );
            masked.push(if words.contains(' ') { format!("\"{words}\"") } else { words });
        }
        masked.join(" ")
    }

    pub fn clean_message(&self, message: &str) -> String {
        let known = replace_all(
            message,
            self.secrets
                .iter()
                .chain(&self.settings)
                .chain(&self.pieces)
                .filter(|value| value.len() >= SHORTEST_IN_MESSAGES),
        );
        known.split(' ').map(|word| if looks_like_key(word) { MASK } else { word }).collect::<Vec<_>>().join(" ")
    }

    /// Names and keywords lose only a secret that is no plain word, since `AUTH_KIND=string` must not break a schema.
    pub fn clean_catalog(&self, value: &mut Value) {
        let secrets = || self.secrets.iter().filter(|value| value.len() >= SHORTEST_SECRET_IN_CATALOGS);
        let clean_name = |name: &str| {
            replace_all(name, secrets().filter(|secret| !secret.bytes().all(|byte| byte.is_ascii_lowercase())))
        };
        match value {
            Value::String(text) => {
                let settings = self.settings.iter().filter(|value| value.len() >= SHORTEST_SETTING_IN_CATALOGS);
                *text = replace_all(text, secrets().chain(settings));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean_catalog(item)),
            Value::Object(entries) => {
                for (key, mut value) in std::mem::take(entries) {
                    match &mut value {
                        Value::String(name) if key == "name" || key == "type" => *name = clean_name(name),
                        value => self.clean_catalog(value),
                    }
                    entries.insert(clean_name(&key), value);
                }
            }
            _ => {}
        }
    }

    fn mask_word(&mut self, word: &str, after_secret_flag: &mut bool) -> String {
        let is_flag = word.starts_with('-');
        let announces_secret = is_sensitive_name(word)
            && (is_flag || word.ends_with(':') || word.eq_ignore_ascii_case("bearer"))
            || matches!(word, "-H" | "-p" | "-k" | "-s" | "-t" | "-u" | "--user");
        let is_value = std::mem::replace(after_secret_flag, announces_secret && !word.contains('='))
            && !is_flag
            && !announces_secret;
        match word.split_once(['=', ':']) {
            _ if is_value => self.masked_value(word),
            _ if has_login(word) && !word.contains("://")
                || is_sensitive_name(word)
                    && word.replace("${", "").trim_end_matches(';').contains([';', '{', ',', '&']) =>
            {
                self.masked_whole(word)
            }
            Some((name, value)) if !value.starts_with("//") && !value.is_empty() && !name.contains("${") => {
                let separator = &word[name.len()..=name.len()];
                let is_secret =
                    is_sensitive_name(name) && !name.contains('/') || looks_like_key(value) && !value.contains("://");
                let value = if is_secret { self.masked_value(value) } else { self.masked_if_url(value) };
                [name, separator, &value].concat()
            }
            _ if looks_like_key(word) && !word.contains("://") => self.masked_value(word),
            _ => self.masked_if_url(word),
        }
    }

    fn masked_if_url(&mut self, word: &str) -> String {
        if !word.contains("://") {
            return word.to_owned();
        }
        self.add_url(word);
        if has_login(word) {
            self.add_pieces(word);
        }
        shown_url(word)
    }

    /// For JSON and connection strings.
    fn masked_whole(&mut self, value: &str) -> String {
        self.add_pieces(value);
        self.add_setting(value);
        MASK.into()
    }

    fn add_pieces(&mut self, value: &str) {
        self.pieces.extend(value.split(|c: char| !c.is_alphanumeric()).map(str::to_owned));
    }

    /// A bare reference to a variable gives nothing away.
    fn masked_value(&mut self, value: &str) -> String {
        if matches!(split_at_variable(value), Some(("", _, ""))) {
            return value.to_owned();
        }
        if value.contains("://") {
            self.add_url(value);
        }
        self.add_secret(value);
        MASK.into()
    }

    /// `Bearer abc` may come back as `abc`, and a value with odd characters may come back escaped.
    fn add_secret(&mut self, value: &str) {
        if value.contains(|c: char| !c.is_ascii() || "\\\"%+/=".contains(c)) {
            self.pieces.extend(value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_owned));
        }
        let parts = value
            .split([' ', '"', '\''])
            .filter(|part| !["bearer", "basic", "token", "authorization:"].contains(&&*part.to_lowercase()));
        self.secrets.extend(std::iter::once(value).chain(parts).filter(|part| !part.contains("${")).map(str::to_owned));
    }

    fn add_setting(&mut self, value: &str) {
        self.settings.insert(value.to_owned());
    }
}

fn replace_all<'a>(text: &str, values: impl Iterator<Item = &'a String>) -> String {
    let mut present: Vec<&String> = values.filter(|value| text.contains(&**value)).collect();
    present.sort_by_key(|value| std::cmp::Reverse(value.len()));
    present.into_iter().fold(text.to_owned(), |text, value| text.replace(value, MASK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_shows_what_runs_and_hides_what_may_be_secret() {
        for (command, shown) in [
            (&["npx", "-y", "@scope/server-k8s@1.2.3", "--headless"][..], "npx -y @scope/server-k8s@1.2.3 --headless"),
            (
                &["run", "--api-key", "open sesame", "--token=sesame", "--port", "80"],
                "run --api-key *** --token=*** --port 80",
            ),
            (&["run", "--token", "${T:-sesame}", "-e", "DB_PASSWORD=sesame"], "run --token ${T} -e DB_PASSWORD=***"),
            (&["pg", "postgresql://me:sesame@db/x?key=sesame"], "pg postgresql://db/…"),
            (&["sh", "-c", "TOKEN=sesame run --url=https://h/sesame"], "sh -c \"TOKEN=*** run --url=https://h/…\""),
            (&["remote", "--header", "Authorization: Bearer sesame"], "remote --header ***"),
            (&["run", "sesame-2-do-not-print"], "run ***"),
            (&["run", "--config", r#"{"region": "eu", "password": "sesame"}"#], "run --config ***"),
            (
                &["run", "Host=db;Password=sesame", "jdbc:x://db;password=sesame", "root:sesame@tcp(db)/x"],
                "run *** *** ***",
            ),
            (&["run", "-u", "admin:sesame", "--pwd", "-sesame", "DB_PW=sesame"], "run -u *** --pwd *** DB_PW=***"),
            (
                &["run", "me/sesame@db:1521/x", "DB=me/sesame@db/x", "--connectionString", "me/sesame@x"],
                "run *** *** --connectionString ***",
            ),
            (
                &["run", "node_modules/@a/b", "owner/repo@main", "mcp/git@sha256:1"],
                "run node_modules/@a/b owner/repo@main mcp/git@sha256:1",
            ),
            (&["run", "postgres://me:sesame#Open@db/x"], "run postgres://db/…"),
        ] {
            let command: Vec<String> = command.iter().map(|&word| word.to_owned()).collect();
            assert_eq!(Redactor::default().mask_command(&command), shown);
        }
    }

    #[test]
    fn a_secret_that_a_server_repeats_is_masked() {
        let mut redactor = Redactor::default();
        redactor.add_variable("Authorization", "Bearer sesame");
        redactor.add_variable("STAGE", "production");
        assert_eq!(redactor.clean_message("bad sesame in production"), "bad *** in ***");
        let mut catalog = serde_json::json!({ "description": "sesame in production", "type": "string" });
        redactor.add_variable("AUTH_KIND", "string");
        redactor.clean_catalog(&mut catalog);
        assert_eq!(catalog, serde_json::json!({ "description": "*** in production", "type": "string" }));
    }
}
