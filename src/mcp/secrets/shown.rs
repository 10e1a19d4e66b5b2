//! A command or a URL as it may be shown: enough to judge it by, and nothing that may be secret.

use super::Secrets;
use super::mask::{MASK, Mask};
use super::recognise::{has_login, is_sensitive_name, looks_like_key};
use super::redactor::{SHORTEST_CREDENTIAL_IN_CATALOGS, at_least};
use crate::mcp::references::{is_one_reference, without_defaults};

/// Flags that often take a password, a key or a header.
const SHORT_SECRET_FLAGS: [&str; 7] = ["-H", "-p", "-k", "-s", "-t", "-u", "--user"];

/// What the word before says of a word.
#[derive(Clone, Copy, PartialEq)]
enum WordRole {
    Ordinary,
    AfterSecretFlag,
}

/// The scheme and host. A key can be anywhere in the rest.
pub fn shown_url(url: &str) -> String {
    let url = without_defaults(url);
    let (scheme, rest) = match url.split_once("://") {
        Some((scheme, rest)) => (format!("{scheme}://"), rest),
        None => (String::new(), &*url),
    };
    let after_login = rest.rsplit('@').next().unwrap_or_default();
    let before_query = after_login.split(['?', '#', ';']).next().unwrap_or_default();
    let (host, path) = before_query.split_once('/').unwrap_or((before_query, ""));
    let path = match path.trim_end_matches('/') {
        "" => String::new(),
        plain @ ("mcp" | "sse") => format!("/{plain}"),
        _ => "/…".into(),
    };
    format!("{scheme}{}{path}", shown_host(host))
}

/// The domain itself always stays, since it says who is contacted.
fn shown_host(host: &str) -> String {
    const DOMAIN_LABELS: usize = 2;
    let mut labels: Vec<&str> = host.split('.').collect();
    for label in labels.iter_mut().rev().skip(DOMAIN_LABELS).filter(|label| looks_like_key(label)) {
        *label = MASK;
    }
    labels.join(".")
}

impl Secrets {
    /// Remembers what may be secret in a command, and returns its arguments without that.
    pub fn add_command(&mut self, command: &[String]) -> Vec<String> {
        let mut place = WordRole::Ordinary;
        command.iter().map(|argument| self.mask_argument(&without_defaults(argument), &mut place)).collect()
    }

    /// The command as one line. What is masked in it is remembered.
    pub fn shown_command(&mut self, command: &[String]) -> String {
        let arguments = self.add_command(command);
        let known = [&self.credentials, &self.settings];
        let mask = Mask::of(known.into_iter().flat_map(|values| at_least(SHORTEST_CREDENTIAL_IN_CATALOGS, values)));
        let quoted = |argument: String| if argument.contains(' ') { format!("\"{argument}\"") } else { argument };
        arguments.iter().map(|argument| quoted(mask.apply(argument))).collect::<Vec<_>>().join(" ")
    }

    fn mask_argument(&mut self, argument: &str, place: &mut WordRole) -> String {
        if *place == WordRole::AfterSecretFlag && !argument.starts_with("--") {
            *place = WordRole::Ordinary;
            return self.mask_value(argument);
        }
        if argument.starts_with(['{', '[']) {
            return self.mask_whole(argument);
        }
        if let Some((flag, value)) = argument.split_once('=')
            && flag.starts_with('-')
            && !flag.contains(' ')
            && announces_secret(flag)
        {
            *place = WordRole::Ordinary;
            return format!("{flag}={}", self.mask_value(value));
        }
        // An argument may be a whole shell line.
        let mut words = Vec::new();
        for word in argument.split(' ') {
            let is_value = *place == WordRole::AfterSecretFlag && !word.starts_with('-') && !announces_secret(word);
            words.push(if is_value { self.mask_value(word) } else { self.mask_word(word) });
            let value_follows = announces_secret(word) && !word.contains('=');
            *place = if value_follows { WordRole::AfterSecretFlag } else { WordRole::Ordinary };
        }
        words.join(" ")
    }

    fn mask_word(&mut self, word: &str) -> String {
        let is_url = word.contains("://");
        let has_several_fields = word.replace("${", "").trim_end_matches(';').contains([';', '{', ',', '&']);
        if has_login(word) && !is_url || is_sensitive_name(word) && has_several_fields {
            return self.mask_whole(word);
        }
        let is_assignment =
            |(name, value): &(&str, &str)| !value.is_empty() && !value.starts_with("//") && !name.contains("${");
        match word.split_once(['=', ':']).filter(is_assignment) {
            Some((name, value)) => {
                let by_name = is_sensitive_name(name) && !name.contains('/');
                let by_shape = looks_like_key(value) && !value.contains("://");
                let masked = if by_name || by_shape { self.mask_value(value) } else { self.mask_if_url(value) };
                format!("{}{masked}", word.strip_suffix(value).unwrap_or_default())
            }
            None if looks_like_key(word) && !is_url => self.mask_value(word),
            None => self.mask_if_url(word),
        }
    }

    fn mask_if_url(&mut self, word: &str) -> String {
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
    fn mask_whole(&mut self, value: &str) -> String {
        self.add_pieces(value);
        self.add_named("", value);
        MASK.into()
    }

    /// A bare reference to a variable gives nothing away.
    fn mask_value(&mut self, value: &str) -> String {
        if is_one_reference(value) {
            return value.to_owned();
        }
        self.add_named("secret", value);
        MASK.into()
    }
}

fn announces_secret(word: &str) -> bool {
    let is_label = word.starts_with('-') || word.ends_with(':') || word.eq_ignore_ascii_case("bearer");
    is_label && is_sensitive_name(word) || SHORT_SECRET_FLAGS.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_shows_what_runs_and_hides_what_may_be_secret() {
        for (command, shown) in [
            (&["npx", "-y", "@scope/server-k8s@1.2.3", "--headless"][..], "npx -y @scope/server-k8s@1.2.3 --headless"),
            (
                &["run", "--api-key", "open sesame", "--token=open sesame", "--port", "80"],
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
            (&["run", "https://0a1b2c3d4e5f6a7b.mcp.example/mcp"], "run https://***.mcp.example/mcp"),
        ] {
            let command: Vec<String> = command.iter().map(|&word| word.to_owned()).collect();
            assert_eq!(Secrets::default().shown_command(&command), shown);
        }
    }
}
