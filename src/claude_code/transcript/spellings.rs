//! Matches the names that one stream has for a model. Its totals name it as the user did, by an alias or a provider's
//! id, and its lines as the API does.

use std::collections::{BTreeMap, BTreeSet};

use super::names::Name;
use super::run::UseByModel;
use crate::claude_code::client::models::known_id;
use crate::claude_code::client::region;

/// For each spelling, the name that says most about its price. All spellings of a model get the same one.
#[derive(Debug, Default)]
pub(super) struct Spellings {
    best: BTreeMap<Name, Name>,
    /// Whether every model on the lines was found in the totals.
    pub are_matched: bool,
}

impl Spellings {
    /// `keys` are those of the totals, each with its `canonicalModel`. `lines` are the models of the requests, and
    /// `beside` those of advisors and declined attempts, which the totals may lack. `launched` is the `init` line's.
    pub fn new(
        keys: &BTreeMap<&Name, Option<&Name>>,
        lines: &BTreeSet<&Name>,
        beside: &BTreeSet<&Name>,
        launched: &str,
    ) -> Self {
        let mut models: Vec<SameModel> = Vec::new();
        for (key, canonical) in keys {
            let canonical = canonical.filter(|id| known_id(id).is_some() && known_id(id) != known_id(key));
            let name = canonical.map_or(plain(key), |id| id);
            match models.iter_mut().find(|model| is_same(model.name, name)) {
                Some(model) => model.keys.push(key),
                None => models.push(SameModel { name, keys: vec![key], lines: Vec::new() }),
            }
        }
        let mut unmatched = Vec::new();
        for &line in lines.union(beside) {
            let is_its = |model: &&mut SameModel| is_same(model.name, line) || model.has_key(line);
            match models.iter_mut().find(is_its) {
                Some(model) => model.lines.push(line),
                None => unmatched.extend(lines.get(line).copied()),
            }
        }
        // Older releases give no `canonicalModel`, but one name that is left over on each side is the same model.
        if let [line] = unmatched[..]
            && let Some(model) = partner(&mut models, line, launched)
        {
            model.name = line;
            model.lines.append(&mut unmatched);
        }

        let mut best = BTreeMap::new();
        for model in &models {
            let name = model.best_name();
            best.extend(model.keys.iter().chain(&model.lines).map(|&spelling| (spelling.clone(), name.clone())));
        }
        // A run that was cut short has no totals, and only its first line names the region.
        let in_region = unmatched.iter().filter(|line| region::is_named_in(launched) && is_same(launched, line));
        best.extend(in_region.map(|&line| (line.clone(), plain(launched).into())));
        Self { best, are_matched: unmatched.is_empty() }
    }

    pub fn best<'a>(&'a self, spelling: &'a Name) -> &'a Name {
        self.best.get(spelling).unwrap_or(spelling)
    }

    /// Sums them by their best names. They can be another file's, with spellings that this stream lacks.
    pub fn merge(&self, uses: &UseByModel) -> UseByModel {
        let mut merged = UseByModel::new();
        for (name, used) in uses {
            let best = self.best.get(name).or_else(|| self.best.values().find(|best| is_same(best, name)));
            used.add_to(&mut merged, best.unwrap_or(name));
        }
        merged
    }
}

struct SameModel<'a> {
    name: &'a str,
    keys: Vec<&'a Name>,
    lines: Vec<&'a Name>,
}

impl SameModel<'_> {
    fn has_key(&self, name: &str) -> bool {
        self.keys.iter().any(|key| plain(key) == plain(name))
    }

    /// One that has a region, or else the API's own.
    fn best_name(&self) -> Name {
        let spellings = self.lines.iter().chain(&self.keys).map(|name| plain(name));
        let spellings = || spellings.clone().filter(|name| is_same(name, self.name));
        spellings().find(|name| region::is_named_in(name)).or(spellings().next()).unwrap_or(self.name).into()
    }
}

fn partner<'m, 'a>(models: &'m mut [SameModel<'a>], line: &str, launched: &str) -> Option<&'m mut SameModel<'a>> {
    let mut left: Vec<_> = models.iter_mut().filter(|model| model.lines.is_empty()).collect();
    if let Some(place) = left.iter().position(|model| model.has_key(launched)) {
        return Some(left.swap_remove(place));
    }
    // Two known models are never the same.
    left.retain(|model| known_id(model.name).is_none() || known_id(line).is_none());
    left.pop().filter(|_| left.is_empty())
}

fn plain(name: &str) -> &str {
    name.trim_end_matches("[1m]")
}

fn is_same(one: &str, other: &str) -> bool {
    plain(one) == plain(other) || known_id(one).is_some_and(|id| Some(id) == known_id(other))
}
