//! The syntax of `${NAME}` and `${NAME:-default}` in a config.

pub struct Reference<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// All of it, from the `$` to the `}`.
    pub written: &'a str,
}

/// `text`, with each reference replaced by what `replacement` gives for it.
pub fn replace(mut text: &str, mut replacement: impl FnMut(&Reference) -> String) -> String {
    let mut replaced = String::new();
    while let Some((before, reference, after)) = split_at_first(text) {
        replaced.extend([before, &replacement(&reference)]);
        text = after;
    }
    replaced + text
}

/// A default may be the secret itself.
pub fn without_defaults(text: &str) -> String {
    replace(text, |reference| format!("${{{}}}", reference.name))
}

pub fn is_one_reference(text: &str) -> bool {
    matches!(split_at_first(text), Some(("", _, "")))
}

fn split_at_first(text: &str) -> Option<(&str, Reference<'_>, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (inside, after) = rest.split_once('}')?;
    let (name, default) = match inside.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (inside, None),
    };
    Some((before, Reference { name, default, written: &text[before.len()..text.len() - after.len()] }, after))
}
