//! Masks private values in what a server said.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Secrets;
use super::mask::{MASK, Mask};
use super::recognise::{is_plain_word, looks_like_key};

/// Shorter values, such as `1` and `on`, occur in any text.
const SHORTEST_IN_MESSAGES: usize = 4;
/// Replacing text in a catalog changes its count, so there an ordinary setting such as `production` stays.
pub const SHORTEST_CREDENTIAL_IN_CATALOGS: usize = 6;
const SHORTEST_SETTING_IN_CATALOGS: usize = 12;

pub struct Redactor {
    in_messages: Mask,
    in_prose: Mask,
    /// Spares plain words: `AUTH_KIND=string` must not break a schema, nor `TOOLS=list_issues` rename a tool.
    in_names: Mask,
}

impl Redactor {
    pub fn new(secrets: &Secrets) -> Self {
        let all = [&secrets.credentials, &secrets.settings, &secrets.pieces];
        let credentials = || at_least(SHORTEST_CREDENTIAL_IN_CATALOGS, &secrets.credentials);
        let settings = || at_least(SHORTEST_SETTING_IN_CATALOGS, &secrets.settings);
        let is_identifier = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
        let odd_credentials = credentials().filter(|value| !is_plain_word(value));
        Self {
            in_messages: Mask::of(all.into_iter().flat_map(|values| at_least(SHORTEST_IN_MESSAGES, values))),
            in_prose: Mask::of(credentials().chain(settings())),
            in_names: Mask::of(odd_credentials.chain(settings().filter(|value| !is_identifier(value)))),
        }
    }

    /// For text that costs no tokens, and so can lose all that may be private.
    pub fn clean_message(&self, message: &str) -> String {
        let known = self.in_messages.apply(message);
        let words = known.split_whitespace().map(|word| if looks_like_key(word) { MASK } else { word });
        words.collect::<Vec<_>>().join(" ")
    }

    /// For tools and instructions. Returns whether anything was masked.
    pub fn clean_counted(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => replace(text, &self.in_prose),
            Value::Array(items) => items.iter_mut().map(|item| self.clean_counted(item)).fold(false, |a, b| a | b),
            Value::Object(entries) => {
                let mut masked = false;
                for (mut key, mut value) in std::mem::take(entries) {
                    masked |= self.clean_member(&key, &mut value);
                    masked |= replace(&mut key, &self.in_names);
                    entries.insert(key, value);
                }
                masked
            }
            _ => false,
        }
    }

    fn clean_member(&self, key: &str, value: &mut Value) -> bool {
        match (key, &mut *value) {
            ("name" | "type", Value::String(name)) => replace(name, &self.in_names),
            ("default" | "const", Value::Number(number)) => {
                let is_private = replace(&mut number.to_string(), &self.in_prose);
                if is_private {
                    *value = 0.into();
                }
                is_private
            }
            _ => self.clean_counted(value),
        }
    }
}

pub fn at_least(length: usize, values: &BTreeSet<String>) -> impl Iterator<Item = &String> {
    values.iter().filter(move |value| value.len() >= length)
}

fn replace(text: &mut String, mask: &Mask) -> bool {
    let masked = mask.apply(text);
    let changed = masked != *text;
    *text = masked;
    changed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redactor(variables: &[(&str, &str)]) -> Redactor {
        let mut secrets = Secrets::default();
        variables.iter().for_each(|(name, value)| secrets.add_named(name, value));
        Redactor::new(&secrets)
    }

    fn cleaned(variables: &[(&str, &str)], mut value: Value) -> Value {
        redactor(variables).clean_counted(&mut value);
        value
    }

    #[test]
    fn a_message_loses_every_value_and_a_catalog_keeps_ordinary_words() {
        let variables = [("Authorization", "Bearer sesame"), ("STAGE", "production"), ("AUTH_KIND", "string")];
        assert_eq!(redactor(&variables).clean_message("bad sesame in production"), "bad *** in ***");
        assert_eq!(
            cleaned(&variables, json!({ "description": "sesame in production", "type": "string" })),
            json!({ "description": "*** in production", "type": "string" })
        );
        let tool = json!({ "name": "list_pull_requests" });
        assert_eq!(cleaned(&[("TOOLS", "list_pull_requests")], tool.clone()), tool);
    }

    #[test]
    fn one_part_of_a_value_is_masked_by_itself() {
        let key = "-----BEGIN PRIVATE KEY-----\nfirst/line\nsecond+line\n-----END PRIVATE KEY-----";
        for (name, value, said, left) in [
            ("Cookie", "theme=default; sid=open-sesame", "default open-sesame", "default ***"),
            ("KEY", key, r"a PRIVATE first/line\nsecond+line", r"a PRIVATE ***\n***"),
            ("Authorization", "Basic bWU6b3Blbi1zZXNhbWU=", "me open-sesame", "me ***"),
            ("DB", "Host=db;Password=open-sesame", "db open-sesame", "db ***"),
            ("CONFIG", r#"{"kind": "account", "token": "sesame"}"#, "account sesame", "account ***"),
            ("DB", "postgres://me:open%2Fsesame@db/x", "open/sesame", "***"),
        ] {
            assert_eq!(cleaned(&[(name, value)], said.into()), left, "{value}");
        }
        assert_eq!(
            cleaned(&[("PIN_KEY", "4815162342")], json!({ "default": 4815162342_u64 })),
            json!({ "default": 0 })
        );
    }
}
