//! ToolSearch: which tools a query finds, and in what order.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashMapExt};
use memchr::memmem;

use super::definitions::split_name;

pub const RESULTS_PER_SEARCH: usize = 5;
pub const MAX_DEFERRED_TOOLS: usize = 10_000;

pub struct Candidate<'a> {
    pub id: u32,
    pub full_name: &'a str,
    pub description: &'a str,
    pub hint: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hit {
    pub id: u32,
    /// Zero when the tool was picked by name, which is unranked.
    pub score: u32,
}

/// A tool's place in the tie-breaking order, and its score for one term.
type Postings = Arc<[(u32, u32)]>;

struct Entry {
    id: u32,
    name: String,
    description: String,
    hint: String,
}

/// Indexed, since listing the tools that their own names fail to find runs a query for each.
pub struct SearchIndex {
    /// In the order that breaks ties.
    entries: Vec<Entry>,
    /// Every name, one a line, and where each line starts.
    names: (String, Vec<usize>),
    /// The entries whose description or hint has each run of word characters.
    by_word: HashMap<String, Vec<u32>>,
    by_term: Mutex<HashMap<String, Postings>>,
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

impl SearchIndex {
    pub fn new<'a>(candidates: impl IntoIterator<Item = Candidate<'a>>) -> Self {
        let entry = |c: Candidate| Entry {
            id: c.id,
            name: c.full_name.to_lowercase(),
            description: c.description.to_lowercase(),
            hint: c.hint.to_lowercase(),
        };
        let mut entries: Vec<Entry> = candidates.into_iter().map(entry).collect();
        entries.sort_by_cached_key(|entry| entry.name.replace('_', " "));

        let mut names = (String::new(), Vec::new());
        let mut by_word = HashMap::<String, Vec<u32>>::new();
        for (place, entry) in (0..).zip(&entries) {
            names.1.push(names.0.len());
            names.0.extend([&entry.name, "\n"]);
            for word in words(&entry.description).chain(words(&entry.hint)) {
                match by_word.get_mut(word) {
                    Some(places) if places.last() == Some(&place) => {}
                    Some(places) => places.push(place),
                    None => drop(by_word.insert(word.to_owned(), vec![place])),
                }
            }
        }
        Self { entries, names, by_word, by_term: Mutex::default() }
    }

    /// Every tool that a keyword query matches, best first. The client loads the first five.
    pub fn rank(&self, query: &str) -> Vec<Hit> {
        let query = query.trim().to_lowercase();
        let unranked = |entry: &Entry| Hit { id: entry.id, score: 0 };
        if query.starts_with("mcp__") && query != "mcp__" {
            let mut prefixed = self.entries.iter().filter(|entry| entry.name.starts_with(&query)).peekable();
            if let Some(exact) = prefixed.clone().find(|entry| entry.name == query) {
                return vec![unranked(exact)];
            } else if prefixed.peek().is_some() {
                return prefixed.map(unranked).collect();
            }
        }

        let mut totals = vec![(0_u32, 0_u32); self.entries.len()];
        let mut required = 0;
        for term in query.split_whitespace() {
            let required_term = term.strip_prefix('+').filter(|rest| !rest.is_empty());
            required += u32::from(required_term.is_some());
            for &(place, score) in self.postings(required_term.unwrap_or(term)).iter() {
                let (total, required_met) = &mut totals[place as usize];
                *total = total.saturating_add(score);
                *required_met += u32::from(required_term.is_some());
            }
        }
        let scored = self.entries.iter().zip(totals).filter(|(_, (total, met))| *total > 0 && *met == required);
        let mut hits: Vec<Hit> = scored.map(|(entry, (score, _))| Hit { id: entry.id, score }).collect();
        hits.sort_by_key(|hit| Reverse(hit.score));
        hits
    }

    fn postings(&self, term: &str) -> Postings {
        let remembered = || self.by_term.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(postings) = remembered().get(term) {
            return postings.clone();
        }
        let (names, starts) = &self.names;
        let line_of = |offset| starts.partition_point(|&start| start <= offset) as u32 - 1;
        let mut places: Vec<u32> = memmem::find_iter(names.as_bytes(), term).map(line_of).collect();
        // A bounded match holds each of the term's words whole, so its first word finds the candidates.
        match words(term).next() {
            Some(word) => places.extend(self.by_word.get(word).into_iter().flatten()),
            None => places.extend(0..self.entries.len() as u32),
        }
        places.sort_unstable();
        places.dedup();
        let scored = places.into_iter().map(|place| (place, self.entries[place as usize].score(term)));
        let postings: Postings = scored.filter(|(_, score)| *score > 0).collect();
        remembered().insert(term.to_owned(), postings.clone());
        postings
    }
}

impl Entry {
    fn score(&self, term: &str) -> u32 {
        let segments: [&str; 2] = split_name(&self.name).unwrap_or(("", &self.name)).into();
        let best = |parts: &mut dyn Iterator<Item = &str>, inside| {
            parts.map(|part| if part == term { 12 } else { inside * u32::from(part.contains(term)) }).max().unwrap_or(0)
        };
        best(&mut segments.iter().flat_map(|segment| segment.split('_')), 6)
            + best(&mut segments.into_iter(), 4)
            + 4 * u32::from(has_bounded(&self.hint, term))
            + 2 * u32::from(has_bounded(&self.description, term))
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// Whether `term` occurs with a regex `\b` at each end. Occurrences may overlap.
fn has_bounded(text: &str, term: &str) -> bool {
    let is_boundary = |at| text[..at].ends_with(is_word_char) != text[at..].starts_with(is_word_char);
    let mut from = 0;
    while let Some(at) = text[from..].find(term).map(|found| from + found) {
        if is_boundary(at) && is_boundary(at + term.len()) {
            return true;
        }
        from = text.ceil_char_boundary(at + 1);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOLS: [(&str, &str, &str); 4] = [
        ("mcp__files__read_file", "Read a file.", ""),
        ("mcp__files__get-file", "Fetch one (c++) file, or profile it.", "download"),
        ("mcp__files__read", "", ""),
        ("mcp__notes__readAll", "Lists files", ""),
    ];

    fn ranked(query: &str) -> Vec<(u32, u32)> {
        let candidate = |(id, (full_name, description, hint))| Candidate { id, full_name, description, hint };
        SearchIndex::new((0..).zip(TOOLS).map(candidate)).rank(query).iter().map(|hit| (hit.id, hit.score)).collect()
    }

    #[test]
    fn a_term_scores_on_words_segments_hints_and_descriptions() {
        assert_eq!(ranked(" READ "), [(2, 12 + 12), (0, 12 + 4 + 2), (3, 6 + 4)]);
        assert_eq!(ranked("file"), [(0, 12 + 4 + 2), (1, 6 + 4 + 2), (2, 6 + 4)]);
        assert_eq!(ranked("download download"), [(1, 8)]);
    }

    #[test]
    fn a_required_term_filters_and_a_lone_plus_does_not() {
        assert_eq!(ranked("+notes read"), [(3, 24 + 10)]);
        assert_eq!(ranked("+ download"), [(1, 4)]);
    }

    #[test]
    fn punctuation_stays_and_needs_a_word_beside_it() {
        assert_eq!(ranked("c++"), []);
        assert_eq!(ranked("read,"), []);
    }

    #[test]
    fn a_full_name_or_a_prefix_is_unranked() {
        assert_eq!(ranked("mcp__files__read"), [(2, 0)]);
        assert_eq!(ranked("mcp__files"), [(1, 0), (2, 0), (0, 0)]);
    }

    #[test]
    fn names_split_into_a_readers_words() {
        assert_eq!(name_words("mcp__n__API-getPage_v2"), "api get page v2");
        assert_eq!(selected_names(" Select:A, B,"), Some(vec!["A", "B"]));
    }
}
