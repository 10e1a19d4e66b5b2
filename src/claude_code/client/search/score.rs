//! What a query scores on one tool.

use serde::Serialize;

use super::query::Keywords;
use crate::claude_code::client::definitions::split_name;

// A term's points, by where it matches. A name has two segments, the server's and the tool's own, and
// underscores divide each into words.
const WHOLE_PART_OF_A_NAME: u32 = 12;
const INSIDE_A_NAME_WORD: u32 = 6;
const INSIDE_A_NAME_SEGMENT: u32 = 4;
const IN_THE_HINT: u32 = 4;
const IN_THE_DESCRIPTION: u32 = 2;

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub id: u32,
    pub full_name: &'a str,
    pub description: &'a str,
    pub hint: &'a str,
}

/// What one term of a query scores in each text of a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Points {
    pub name: u32,
    pub hint: u32,
    pub description: u32,
}

/// A tool's texts, in lower case.
pub struct IndexedTool {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) description: String,
    pub(super) hint: String,
}

impl Points {
    pub fn sum(self) -> u32 {
        self.name + self.hint + self.description
    }
}

impl IndexedTool {
    pub fn new(candidate: Candidate) -> Self {
        Self {
            id: candidate.id,
            name: candidate.full_name.to_lowercase(),
            description: candidate.description.to_lowercase(),
            hint: candidate.hint.to_lowercase(),
        }
    }

    /// None if the tool does not match.
    pub fn score(&self, keywords: &Keywords) -> Option<u32> {
        keywords.total(keywords.terms.iter().map(|term| self.points(&term.word).sum()))
    }

    pub fn points(&self, term: &str) -> Points {
        let segments: [&str; 2] = split_name(&self.name).unwrap_or(("", &self.name)).into();
        let words = segments.iter().flat_map(|segment| segment.split('_'));
        let in_words = best_match(words, term, INSIDE_A_NAME_WORD);
        let in_segments = best_match(segments.into_iter(), term, INSIDE_A_NAME_SEGMENT);
        Points {
            name: in_words + in_segments,
            hint: if has_bounded(&self.hint, term) { IN_THE_HINT } else { 0 },
            description: if has_bounded(&self.description, term) { IN_THE_DESCRIPTION } else { 0 },
        }
    }
}

/// The most that `term` scores on any of these parts of a name.
fn best_match<'n>(parts: impl Iterator<Item = &'n str>, term: &str, points_inside: u32) -> u32 {
    let matching = parts.filter(|part| part.contains(term));
    matching.map(|part| if part == term { WHOLE_PART_OF_A_NAME } else { points_inside }).max().unwrap_or(0)
}

/// Of two tools with one score, the one whose key is less comes first.
pub fn tie_key(full_name: &str) -> String {
    full_name.to_lowercase().replace('_', " ")
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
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
