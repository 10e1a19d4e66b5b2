//! The command that a report shows, so that its figures can be reproduced.

use crate::scenario::{Patch, TypedOption};

/// A report is handed out, and `--set` and `--option` can carry variables and rules that hold secrets. So can the
/// arguments after `--`.
pub fn without_secrets() -> String {
    let mut words = vec!["ctxbudget".to_owned()];
    let mut typed = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    for word in typed.by_ref().take_while(|word| word != "--") {
        let previous = words.last().map_or("", String::as_str);
        let cleaned = match word.split_once('=') {
            Some((flag @ ("--set" | "--option"), value)) => cleaned(flag, value).map(|value| format!("{flag}={value}")),
            _ => cleaned(previous, &word),
        };
        words.push(cleaned.unwrap_or(word));
    }
    let for_claude = crate::bench::shown_arguments(&Vec::from_iter(typed));
    words.extend((!for_claude.is_empty()).then(|| "--".to_owned()).into_iter().chain(for_claude));
    let quoted = |word: &String| shlex::try_quote(word).map_or_else(|_| word.clone(), String::from);
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// The value of a flag with only what affects the answer. None if nothing has to go.
fn cleaned(flag: &str, value: &str) -> Option<String> {
    let without_secrets = |typed: Patch| {
        let mut patch = typed.clone();
        patch.drop_secrets();
        (patch != typed).then(|| patch.to_value())
    };
    match flag {
        "--set" => {
            let patch = without_secrets(value.parse().ok()?)?;
            let (key, value) = patch.as_object()?.iter().next()?;
            Some(format!("{key}={value}"))
        }
        "--option" => {
            let TypedOption::New(option) = value.parse().ok()? else { return None };
            Some(format!("{}={}", option.name, without_secrets(option.patch)?))
        }
        _ => None,
    }
}
