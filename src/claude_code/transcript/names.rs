//! Compact forms of the strings that transcripts repeat: names are shared, and ids are hashed.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use foldhash::quality::FixedState;

/// A tool's or a model's name, shared between all the transcripts that have it.
pub type Name = Arc<str>;

/// An id as 64 bits, with which a clash among ten million has a chance of three in a million.
pub type Id = u64;

pub fn fingerprint(id: impl Hash) -> Id {
    FixedState::default().hash_one(id)
}

/// Keeps one copy of each name, as every session lists the same few hundred tools.
#[derive(Debug, Default)]
pub struct Interner(Mutex<HashSet<Name>>);

impl Interner {
    pub(super) fn get(&self, name: &str) -> Name {
        let mut names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = names.get(name) {
            return known.clone();
        }
        let new = Name::from(name);
        names.insert(new.clone());
        new
    }
}
