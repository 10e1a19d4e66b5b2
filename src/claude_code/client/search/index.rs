//! Ranks many tools for many queries, without scoring every tool each time.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, PoisonError};

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexSet;
use memchr::memmem;
use rayon::prelude::*;

use super::query::Keywords;
use super::score::{Candidate, IndexedTool, tie_key, words};

/// About how many steps a binary search of one word's postings takes.
const LOOKUP_STEPS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hit {
    pub id: u32,
    /// Zero when the tool was picked by name, which is unranked.
    pub score: u32,
}

/// The tools that one word scores on.
struct Postings {
    /// Each tool's place among the entries, and its score. They are in the order of their places.
    scores: Vec<(u32, u32)>,
    best: u32,
}

/// Indexed, since listing the tools that their own names fail to find runs a query for each.
pub struct SearchIndex {
    /// In the order that breaks ties.
    entries: Vec<IndexedTool>,
    /// Every name, one a line.
    names: String,
    name_starts: Vec<usize>,
    /// The entries whose description or hint has each run of word characters.
    by_word: HashMap<String, Vec<u32>>,
    by_term: Mutex<HashMap<String, Arc<Postings>>>,
}

impl SearchIndex {
    pub fn new<'a>(candidates: impl IntoIterator<Item = Candidate<'a>>) -> Self {
        let mut entries: Vec<IndexedTool> = candidates.into_iter().map(IndexedTool::new).collect();
        entries.sort_by_cached_key(|entry| tie_key(&entry.name));

        let (mut names, mut name_starts) = (String::new(), Vec::new());
        let mut by_word = HashMap::<String, Vec<u32>>::new();
        for (place, entry) in (0..).zip(&entries) {
            name_starts.push(names.len());
            names.extend([&entry.name, "\n"]);
            for word in words(&entry.description).chain(words(&entry.hint)) {
                match by_word.get_mut(word) {
                    Some(places) if places.last() == Some(&place) => {}
                    Some(places) => places.push(place),
                    None => drop(by_word.insert(word.to_owned(), vec![place])),
                }
            }
        }
        Self { entries, names, name_starts, by_word, by_term: Mutex::default() }
    }

    /// Every tool that a keyword query matches, best first. The client loads the first five.
    pub fn rank(&self, query: &str) -> Vec<Hit> {
        self.rank_down_to(&Keywords::new(query), 0)
    }

    /// The start of the ranking, as far as the tools that score `least`.
    pub fn rank_down_to(&self, keywords: &Keywords, least: u32) -> Vec<Hit> {
        if let Some(hits) = self.named_by(&keywords.text) {
            return hits;
        }
        let postings: Vec<Arc<Postings>> = keywords.terms.iter().map(|term| self.postings(&term.word)).collect();
        let mut hits = match self.few_contenders(&postings, least) {
            Some(places) => self.score_some(&places, keywords, &postings),
            None => self.score_all(keywords, &postings),
        };
        hits.retain(|hit| hit.score >= least);
        hits.sort_by_key(|hit| Reverse(hit.score));
        hits
    }

    /// How many tools a word scores on.
    pub fn matches_of(&self, word: &str) -> usize {
        self.postings(word).scores.len()
    }

    /// Looks up the words of many queries in one pass over the names, where each would take its own.
    pub fn prepare<'k>(&self, queries: impl Iterator<Item = &'k Keywords>) {
        let words: IndexSet<&str> = queries.flat_map(|keywords| &keywords.terms).map(|term| &*term.word).collect();
        let Ok(finder) = AhoCorasick::new(&words) else { return };
        let mut in_names = vec![Vec::new(); words.len()];
        for found in finder.find_overlapping_iter(&self.names) {
            in_names[found.pattern()].push(self.place_of_name_at(found.start()));
        }
        words.into_iter().zip(in_names).par_bridge().for_each(|(word, places)| drop(self.learn(word, places)));
    }

    /// The tool whose full name the query is, or else those whose full names start with it.
    fn named_by(&self, query: &str) -> Option<Vec<Hit>> {
        if !query.starts_with("mcp__") || query == "mcp__" {
            return None;
        }
        let unranked = |entry: &IndexedTool| Hit { id: entry.id, score: 0 };
        let prefixed = self.entries.iter().filter(|entry| entry.name.starts_with(query));
        let hits: Vec<Hit> = match prefixed.clone().find(|entry| entry.name == query) {
            Some(exact) => vec![unranked(exact)],
            None => prefixed.map(unranked).collect(),
        };
        (!hits.is_empty()).then_some(hits)
    }

    /// The places of the tools that could score `least`, unless it is quicker to score them all. If the
    /// commonest words cannot reach that score together, a contender must have one of the rarer ones.
    fn few_contenders(&self, postings: &[Arc<Postings>], least: u32) -> Option<Vec<u32>> {
        let mut rarer: Vec<&Postings> = postings.iter().map(|postings| &**postings).collect();
        rarer.sort_by_key(|postings| postings.scores.len());
        let mut reach = 0_u32;
        while let Some(commonest) = rarer.pop_if(|postings| reach.saturating_add(postings.best) < least) {
            reach += commonest.best;
        }
        let most: usize = rarer.iter().map(|postings| postings.scores.len()).sum();
        if most * LOOKUP_STEPS > self.entries.len() {
            return None;
        }
        let mut places: Vec<u32> =
            rarer.iter().flat_map(|postings| &postings.scores).map(|&(place, _)| place).collect();
        places.sort_unstable();
        places.dedup();
        Some(places)
    }

    fn score_some(&self, places: &[u32], keywords: &Keywords, postings: &[Arc<Postings>]) -> Vec<Hit> {
        let hit = |&place: &u32| {
            let score = keywords.total(postings.iter().map(|postings| postings.score_at(place)))?;
            Some(Hit { id: self.entries[place as usize].id, score })
        };
        places.iter().filter_map(hit).collect()
    }

    fn score_all(&self, keywords: &Keywords, postings: &[Arc<Postings>]) -> Vec<Hit> {
        let mut totals = vec![(0_u32, 0_u32); self.entries.len()];
        for (term, postings) in keywords.terms.iter().zip(postings) {
            for &(place, score) in &postings.scores {
                let (total, required_met) = &mut totals[place as usize];
                *total = total.saturating_add(score);
                *required_met += u32::from(term.is_required);
            }
        }
        let required = keywords.terms.iter().filter(|term| term.is_required).count() as u32;
        let scored = self.entries.iter().zip(totals).filter(|(_, (total, met))| *total > 0 && *met == required);
        scored.map(|(entry, (score, _))| Hit { id: entry.id, score }).collect()
    }

    fn postings(&self, word: &str) -> Arc<Postings> {
        let known = self.by_term.lock().unwrap_or_else(PoisonError::into_inner).get(word).cloned();
        known.unwrap_or_else(|| {
            let in_names = memmem::find_iter(self.names.as_bytes(), word).map(|offset| self.place_of_name_at(offset));
            self.learn(word, in_names.collect())
        })
    }

    fn place_of_name_at(&self, offset: usize) -> u32 {
        self.name_starts.partition_point(|&start| start <= offset) as u32 - 1
    }

    /// Scores a term and remembers it. `places` are those of the tools that have it in their names.
    fn learn(&self, term: &str, mut places: Vec<u32>) -> Arc<Postings> {
        // A bounded match holds each of the term's words whole, so its first word finds the candidates.
        match words(term).next() {
            Some(word) => places.extend(self.by_word.get(word).into_iter().flatten()),
            None => places.extend(0..self.entries.len() as u32),
        }
        places.sort_unstable();
        places.dedup();
        let scored = places.into_iter().map(|place| (place, self.entries[place as usize].points(term).sum()));
        let scores: Vec<(u32, u32)> = scored.filter(|(_, score)| *score > 0).collect();
        let best = scores.iter().map(|&(_, score)| score).max().unwrap_or(0);
        let postings = Arc::new(Postings { scores, best });
        self.by_term.lock().unwrap_or_else(PoisonError::into_inner).insert(term.to_owned(), postings.clone());
        postings
    }
}

impl Postings {
    fn score_at(&self, place: u32) -> u32 {
        self.scores.binary_search_by_key(&place, |&(place, _)| place).map_or(0, |found| self.scores[found].1)
    }
}
