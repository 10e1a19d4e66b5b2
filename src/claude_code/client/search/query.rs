//! The two kinds of query: names after `select:`, and keywords.

use crate::claude_code::client::definitions::split_name;

/// A query of keywords, in lower case.
pub struct Keywords {
    pub(super) text: String,
    pub terms: Vec<Term>,
}

pub struct Term {
    pub word: String,
    /// A tool that scores nothing on it does not match.
    pub is_required: bool,
}

impl Keywords {
    pub fn new(query: &str) -> Self {
        let text = query.trim().to_lowercase();
        let term = |typed: &str| {
            let required = typed.strip_prefix('+').filter(|rest| !rest.is_empty());
            Term { word: required.unwrap_or(typed).to_owned(), is_required: required.is_some() }
        };
        Self { terms: text.split_whitespace().map(term).collect(), text }
    }

    /// A tool's score, from its points for each term in turn. None if it does not match.
    pub(super) fn total(&self, points: impl Iterator<Item = u32>) -> Option<u32> {
        let mut total = 0_u32;
        for (term, points) in self.terms.iter().zip(points) {
            if term.is_required && points == 0 {
                return None;
            }
            total = total.saturating_add(points);
        }
        (total > 0).then_some(total)
    }
}

/// The names of a `select:` query, or None for keywords.
pub fn selected_names(query: &str) -> Option<Vec<&str>> {
    let (prefix, names) = query.trim().split_at_checked("select:".len())?;
    prefix
        .eq_ignore_ascii_case("select:")
        .then(|| names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect())
}

/// The words that someone would search for a tool by: its own name, split as a reader splits it.
pub fn name_words(full_name: &str) -> String {
    let own = split_name(full_name).map_or(full_name, |(_, own)| own);
    let mut spaced = String::new();
    for c in own.chars() {
        if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
