//! Keeps a config's secrets out of files and messages, even where a server repeats them.
//!
//! [`Secrets`] gathers the values, and a [`Redactor`] masks them.

mod mask;
mod recognise;
mod redactor;
mod shown;

use std::collections::BTreeSet;

use base64::Engine;
use percent_encoding::percent_decode_str;
use serde_json::Value;

pub use mask::MASK;
pub use recognise::{has_login, is_sensitive_name, looks_like_key};
pub use redactor::Redactor;
pub use shown::shown_url;

use recognise::{has_letters_and_digits, is_plain_word, runs};

/// The words that come before a credential in a header.
const SCHEMES: [&str; 4] = ["bearer", "basic", "token", "authorization:"];
/// So many letters and digits of a secret are hidden by themselves, which covers any escaping of the rest.
const SHORTEST_RUN: usize = 8;
/// A shorter segment of a URL's path is a word such as `mcp` or `messages`.
const SHORTEST_PRIVATE_SEGMENT: usize = 9;

/// The private values of one server's entry. Not `Debug`.
#[derive(Clone, Default)]
pub struct Secrets {
    credentials: BTreeSet<String>,
    /// Values that are private, but probably not credentials.
    settings: BTreeSet<String>,
    /// The pieces of a value whose secret part is not known. They are hidden in messages only.
    pieces: BTreeSet<String>,
}

impl Secrets {
    /// A variable, a header, or a field of either.
    pub fn add_named(&mut self, name: &str, value: &str) {
        if let Ok(document @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
            self.add_json(name, &document);
            self.add_pieces(value);
            return self.add_setting(value);
        }
        if value.contains("://") {
            self.add_url(value);
        }
        if has_login(value) || value.contains([';', '{']) {
            self.add_pieces(value);
        }
        if is_sensitive_name(name) || looks_like_key(value) {
            self.add_credential(value);
        } else {
            self.add_setting(value);
            self.add_fields(value);
        }
    }

    /// Without the values that are only private, such as a folder's name, which ordinary text may hold too.
    pub fn credentials_only(self) -> Self {
        Self { credentials: self.credentials, ..Self::default() }
    }

    pub fn add_url(&mut self, text: &str) {
        let Ok(url) = url::Url::parse(text) else { return self.add_setting(text) };
        let mut add_encoded = |name: &str, part: &str| {
            self.add_plain(name, part);
            self.add_plain(name, &percent_decode_str(part).decode_utf8_lossy());
        };
        add_encoded("user", url.username());
        add_encoded("password", url.password().unwrap_or_default());
        add_encoded("fragment", url.fragment().unwrap_or_default());
        for segment in url.path().split('/').filter(|segment| segment.len() >= SHORTEST_PRIVATE_SEGMENT) {
            add_encoded("path", segment);
        }
        for (name, value) in url.query_pairs() {
            self.add_plain(&name, &value);
        }
        self.add_setting(url.query().unwrap_or_default());
        for label in url.domain().unwrap_or_default().split('.').filter(|label| looks_like_key(label)) {
            self.add_credential(label);
        }
    }

    /// A server may repeat a part of it: the token of `Bearer abc`, one cookie, or one line of a key.
    pub fn add_credential(&mut self, value: &str) {
        self.credentials.insert(value.trim().to_owned());
        if value.contains(|c: char| !c.is_ascii() || "\\\"%+/=".contains(c)) {
            self.pieces.extend(runs(value).map(str::to_owned));
        }
        let long_runs = runs(value).filter(|run| run.len() >= SHORTEST_RUN && has_letters_and_digits(run));
        self.credentials.extend(long_runs.map(str::to_owned));

        let is_armour = |line: &&str| line.starts_with("-----");
        let lines = value.split("\\n").flat_map(str::lines).filter(|line| !is_armour(line));
        let words = lines.flat_map(|line| line.split([' ', '"', '\'', ',', ';']));
        let is_private = |word: &&str| !SCHEMES.contains(&&*word.to_lowercase()) && !word.contains("${");
        self.credentials.extend(words.filter(is_private).map(str::to_owned));

        for (name, field) in fields(value) {
            if is_plain_word(field) && !is_sensitive_name(name) {
                self.add_setting(field);
            } else {
                self.credentials.extend([field.to_owned(), percent_decode_str(field).decode_utf8_lossy().into()]);
            }
        }
        self.credentials.extend(basic_password(value));
    }

    fn add_plain(&mut self, name: &str, value: &str) {
        if is_sensitive_name(name) || looks_like_key(value) {
            self.add_credential(value);
        } else {
            self.add_setting(value);
        }
    }

    /// The password of a connection string, say.
    fn add_fields(&mut self, value: &str) {
        for (name, field) in fields(value) {
            self.add_plain(name, field);
        }
    }

    fn add_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) if text.contains("://") => {
                self.add_url(text);
                self.add_plain(name, text);
            }
            Value::String(text) => self.add_plain(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            Value::Object(entries) => entries.iter().for_each(|(name, value)| self.add_json(name, value)),
            _ => {}
        }
    }

    fn add_setting(&mut self, value: &str) {
        self.settings.insert(value.trim().to_owned());
    }

    fn add_pieces(&mut self, value: &str) {
        self.pieces.extend(value.split(|c: char| !c.is_alphanumeric()).map(str::to_owned));
    }
}

/// Each `name=value` of a cookie header, a query or a connection string.
fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    // What separates the fields of one kind may stand inside a value of another.
    let pieces = text.split([';', '\n']).flat_map(|piece| std::iter::once(piece).chain(piece.split(['&', ','])));
    let pairs = pieces.filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name, value.trim().trim_matches('"')))
}

fn basic_password(header: &str) -> Option<String> {
    let (_, encoded) = header.split_once("Basic ")?;
    let login = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = login.split_once(':')?;
    // Some services take the key as the user's name, with no password.
    Some(if password.is_empty() { user } else { password }.to_owned())
}
