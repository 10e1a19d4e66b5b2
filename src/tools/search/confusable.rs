//! Names that a model could take for each other. It sees only the names of deferred tools, and mostly
//! picks from them without a keyword search.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::claude_code::client::search::name_words;
use crate::claude_code::client::split_name;

/// Verbs that servers use for one thing. The first of each list stands for the rest.
const SYNONYMS: [&[&str]; 5] = [
    &["get", "fetch", "read", "retrieve", "show", "view"],
    &["search", "find", "lookup"],
    &["create", "add", "new"],
    &["update", "edit", "modify"],
    &["delete", "remove"],
];

/// Words of this many letters look alike if they share their first letter and their ending.
const LONG_WORD: usize = 7;
const ENDING: usize = 4;
/// Too many unrelated words end in these.
const COMMON_ENDINGS: [&str; 5] = ["tion", "sion", "ment", "ing", "er"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Confusable {
    pub tools: Vec<String>,
    pub likeness: Likeness,
}

/// From the most likely to mislead to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Likeness {
    /// But for their order, their spelling or a plural.
    SameWords,
    Synonyms,
    /// As `screenshot` and `snapshot` do.
    LookAlike,
    /// One own name, in several servers.
    SameName,
}

/// Groups names by what is left of them when small differences are taken out, so no pair is compared.
pub fn among<'a>(full_names: impl Iterator<Item = &'a str>) -> Vec<Confusable> {
    let mut by_outline: IndexMap<(&str, Vec<String>), Vec<&str>> = IndexMap::new();
    let mut by_own_name: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for name in full_names {
        let Some((server, own)) = split_name(name) else { continue };
        by_outline.entry((server, reduced(name, outline))).or_default().push(name);
        by_own_name.entry(own).or_default().push(name);
    }
    let in_one_server = by_outline.into_values().filter(|names| names.len() > 1).map(|names| (likeness(&names), names));
    let in_several = by_own_name.into_values().filter(|names| names.len() > 1).map(|names| (Likeness::SameName, names));
    let group = |(likeness, names): (Likeness, Vec<&str>)| Confusable {
        tools: names.into_iter().map(str::to_owned).collect(),
        likeness,
    };
    let mut groups: Vec<Confusable> = in_one_server.chain(in_several).map(group).collect();
    groups.sort_by_key(|group| group.likeness);
    groups
}

fn likeness(names: &[&str]) -> Likeness {
    let agree = |reduce| names.iter().map(|name| reduced(name, reduce)).collect::<IndexSet<_>>().len() == 1;
    if agree(|word| singular(word).to_owned()) {
        Likeness::SameWords
    } else if agree(|word| usual_verb(singular(word)).to_owned()) {
        Likeness::Synonyms
    } else {
        Likeness::LookAlike
    }
}

/// The words of a name, each reduced, in no order of the name's own.
fn reduced(full_name: &str, reduce: fn(&str) -> String) -> Vec<String> {
    let mut words: Vec<String> = name_words(full_name).split(' ').map(reduce).collect();
    words.sort();
    words
}

/// `word` is in ASCII.
fn outline(word: &str) -> String {
    let word = usual_verb(singular(word));
    let is_long = word.len() >= LONG_WORD && word.chars().all(|c| c.is_ascii_alphabetic());
    if is_long && !COMMON_ENDINGS.iter().any(|ending| word.ends_with(ending)) {
        format!("{}…{}", &word[..1], &word[word.len() - ENDING..])
    } else {
        word.to_owned()
    }
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)
}

fn usual_verb(word: &str) -> &str {
    SYNONYMS.iter().find(|verbs| verbs.contains(&word)).and_then(|verbs| verbs.first()).map_or(word, |verb| verb)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness_of(first: &str, second: &str) -> Option<Likeness> {
        let names = [format!("mcp__{first}"), format!("mcp__{second}")];
        among(names.iter().map(String::as_str)).first().map(|group| group.likeness)
    }

    #[test]
    fn near_names_are_grouped_and_plain_opposites_are_not() {
        assert_eq!(likeness_of("a__get_user", "a__usersGet"), Some(Likeness::SameWords));
        assert_eq!(likeness_of("a__get_page", "a__fetch-page"), Some(Likeness::Synonyms));
        assert_eq!(likeness_of("a__take_screenshot", "a__take_snapshot"), Some(Likeness::LookAlike));
        assert_eq!(likeness_of("a__create_issue", "b__create_issue"), Some(Likeness::SameName));
        assert_eq!(likeness_of("a__create_issue", "a__delete_issue"), None);
        assert_eq!(likeness_of("a__list_documents", "a__list_deployments"), None);
        assert_eq!(likeness_of("a__tool_1", "a__tool_2"), None);
    }
}
