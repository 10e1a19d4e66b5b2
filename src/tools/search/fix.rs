//! Small changes to a missed tool, each tried by ranking the changed tool against the rest.

use indexmap::IndexSet;
use serde::Serialize;

use super::searcher::{Matches, Searcher, own_name};
use crate::claude_code::client::definitions::cut;
use crate::claude_code::client::search::{
    Candidate, Hit, IndexedTool, Keywords, Points, RESULTS_PER_SEARCH, Term, name_words, tie_key,
};
use crate::claude_code::client::{full_name, split_name};
use crate::setup::ToolId;

/// More words than these would be stuffing.
const MOST_WORDS_IN_TEXT: usize = 4;
const MOST_WORDS_IN_NAME: usize = 2;

/// They score as any word does, but adding one would say nothing about a tool.
const FILLER_WORDS: [&str; 48] = [
    "a", "about", "all", "an", "and", "any", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "has",
    "have", "how", "i", "if", "in", "into", "is", "it", "its", "me", "my", "of", "on", "or", "our", "please", "that",
    "the", "these", "this", "to", "was", "we", "what", "when", "where", "which", "who", "with", "you", "your",
];

/// A change to one tool that makes one query load it.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// Its new own name.
    pub name: Option<String>,
    /// To add to `_meta["anthropic/searchHint"]`.
    pub hint_words: Vec<String>,
    /// To add to its description.
    pub description_words: Vec<String>,
    /// The tool's place after the change, from 1.
    pub rank: usize,
}

/// A missed tool, and the query that should load it.
struct Wanted<'a> {
    tool: Candidate<'a>,
    entry: IndexedTool,
    keywords: &'a Keywords,
    /// The tools that the query loads today.
    winners: &'a [Hit],
    /// The query's words that are worth adding, the most fitting first.
    words: Vec<&'a str>,
    searcher: &'a Searcher<'a>,
}

/// The least disturbing comes first: a hint costs no tokens, and a new name breaks callers.
pub fn fixes(id: ToolId, ranking: &Matches, searcher: &Searcher) -> Vec<Fix> {
    let Some(keywords) = &ranking.keywords else { return Vec::new() };
    let entry = searcher.entry(id);
    let words = useful_words(keywords, &entry, searcher);
    let trial = Wanted { tool: searcher.candidate(id), entry, keywords, winners: ranking.loaded(), words, searcher };

    let mut fixes: Vec<Fix> = trial.by_hint().into_iter().chain(trial.by_description()).collect();
    if fixes.is_empty() {
        fixes.extend(trial.by_hint_and_description());
    }
    fixes.extend(trial.by_name());
    fixes
}

/// Required words, then those that the tool already uses somewhere, and among those the rarest.
fn useful_words<'k>(keywords: &'k Keywords, entry: &IndexedTool, searcher: &Searcher) -> Vec<&'k str> {
    let is_plain = |word: &str| {
        word.split(['_', '-']).all(|part| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric()))
    };
    let is_useful = |term: &&Term| is_plain(&term.word) && (term.is_required || !FILLER_WORDS.contains(&&*term.word));
    let mut terms: Vec<&Term> = keywords.terms.iter().filter(is_useful).collect();
    terms.sort_by_cached_key(|term| {
        let is_new = entry.points(&term.word).sum() == 0;
        (!term.is_required, is_new, searcher.index.matches_of(&term.word))
    });
    terms.into_iter().map(|term| term.word.as_str()).collect::<IndexSet<_>>().into_iter().collect()
}

impl Wanted<'_> {
    fn by_hint(&self) -> Option<Fix> {
        let words = self.words_lacking(|points| points.hint == 0).take(MOST_WORDS_IN_TEXT);
        self.fewest(Fix::default(), words, |fix, word| fix.hint_words.push(word.to_owned()))
    }

    fn by_description(&self) -> Option<Fix> {
        let words = self.words_lacking(|points| points.description == 0).take(MOST_WORDS_IN_TEXT);
        self.fewest(Fix::default(), words, |fix, word| fix.description_words.push(word.to_owned()))
    }

    fn by_hint_and_description(&self) -> Option<Fix> {
        let words = self.words_lacking(|points| points.hint == 0 || points.description == 0).take(MOST_WORDS_IN_TEXT);
        self.fewest(Fix::default(), words, |fix, word| {
            let points = self.entry.points(word);
            fix.hint_words.extend((points.hint == 0).then(|| word.to_owned()));
            fix.description_words.extend((points.description == 0).then(|| word.to_owned()));
        })
    }

    /// The name in snake case, which is the only kind that search splits, and then with more words.
    fn by_name(&self) -> Option<Fix> {
        let snake_case = name_words(self.tool.full_name).replace(' ', "_");
        let is_in_name = |word: &&str| snake_case.split('_').any(|part| part == *word);
        let words = self.words.iter().copied().filter(|word| !is_in_name(word)).take(MOST_WORDS_IN_NAME);
        let respelt = Fix { name: Some(snake_case.clone()), ..Fix::default() };
        let is_respelt = snake_case != own_name(self.tool.full_name);
        is_respelt
            .then(|| self.tried(&respelt))
            .flatten()
            .or_else(|| self.fewest(respelt, words, |fix, word| fix.name.get_or_insert_default().extend(["_", word])))
    }

    fn words_lacking(&self, is_lacking: fn(Points) -> bool) -> impl Iterator<Item = &str> {
        self.words.iter().copied().filter(move |word| is_lacking(self.entry.points(word)))
    }

    /// Adds one word after another until the tool is loaded.
    fn fewest<'w>(
        &self,
        mut fix: Fix,
        mut words: impl Iterator<Item = &'w str>,
        add: impl Fn(&mut Fix, &str),
    ) -> Option<Fix> {
        words.find_map(|word| {
            add(&mut fix, word);
            self.tried(&fix)
        })
    }

    /// The fix with its rank, if it gets the tool loaded. No other tool's score depends on this one's texts.
    fn tried(&self, fix: &Fix) -> Option<Fix> {
        let sized = self.searcher.sized;
        let (server, own) = split_name(self.tool.full_name)?;
        let name = full_name(server, fix.name.as_deref().unwrap_or(own));
        if name != self.tool.full_name && sized.find(&name).is_some() {
            return None;
        }
        let hint = [self.tool.hint, &fix.hint_words.join(" ")].join(" ");
        let description = [self.tool.description, &fix.description_words.join(" ")].join(" ");
        let (description, _) = cut(&description, sized.client.description_limits.searched);
        let changed = IndexedTool::new(Candidate { id: self.tool.id, full_name: &name, description, hint: &hint });
        let score = changed.score(self.keywords)?;

        let wins_a_tie = |hit: &Hit| tie_key(&sized.tool(hit.id).name) <= tie_key(&name);
        let is_ahead = |hit: &&Hit| hit.score > score || (hit.score == score && wins_a_tie(hit));
        let rank = 1 + self.winners.iter().filter(is_ahead).count();
        (rank <= RESULTS_PER_SEARCH).then(|| Fix { rank, ..fix.clone() })
    }
}
