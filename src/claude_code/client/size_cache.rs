//! Work on catalogs that is done once for all the variations of a scenario.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashMap;

use super::search::SearchIndex;
use super::sizes::{CatalogSizes, Sizing};
use crate::catalog::Catalog;

/// An index holds every description, so a long sweep must not keep one for each of its points.
const INDEXES_KEPT: usize = 8;

/// Knows a catalog by its address, so it serves the scenarios that share an `Arc<Catalog>`.
#[derive(Default, derive_more::Debug)]
#[debug("SizeCache")]
pub struct SizeCache {
    sizes: Mutex<HashMap<(usize, Sizing), RememberedSizes>>,
    /// The oldest first.
    searches: Mutex<VecDeque<(SearchKey, Arc<Searches>)>>,
}

struct RememberedSizes {
    /// Keeps the address from passing to another catalog, and shows when this one is gone.
    catalog: Weak<Catalog>,
    sizes: Arc<CatalogSizes>,
}

/// What tells one set of searchable tools from another.
pub struct SearchKey {
    pub catalogs: Vec<Arc<CatalogSizes>>,
    pub tools: Vec<SearchedTool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SearchedTool {
    pub id: u32,
    /// Into [`SearchKey::catalogs`].
    pub catalog: usize,
    pub place_in_catalog: usize,
    pub has_own_pin: bool,
}

/// An index, and the rankings that were made with it.
pub struct Searches {
    pub index: SearchIndex,
    rankings: Mutex<HashMap<String, Arc<[u32]>>>,
}

// No lock is held while its value is worked out. That work runs on the thread pool, whose waiting
// threads take up other jobs, and one of those could ask for the same lock.
impl SizeCache {
    pub fn sizes(&self, catalog: &Arc<Catalog>, sizing: Sizing) -> Arc<CatalogSizes> {
        let key = (Arc::as_ptr(catalog).addr(), sizing);
        if let Some(remembered) = locked(&self.sizes).get(&key) {
            return remembered.sizes.clone();
        }
        let (_, sizing) = &key;
        let sizes = Arc::new(sizing.of_catalog(catalog));

        let mut all = locked(&self.sizes);
        all.retain(|_, remembered| remembered.catalog.strong_count() > 0);
        all.entry(key).or_insert(RememberedSizes { catalog: Arc::downgrade(catalog), sizes }).sizes.clone()
    }

    pub fn searches(&self, searched: SearchKey, build: impl FnOnce(&[SearchedTool]) -> SearchIndex) -> Arc<Searches> {
        if let Some((_, searches)) = locked(&self.searches).iter().find(|(known, _)| known.is_same(&searched)) {
            return searches.clone();
        }
        let searches = Arc::new(Searches { index: build(&searched.tools), rankings: Mutex::default() });

        let mut all = locked(&self.searches);
        if all.len() == INDEXES_KEPT {
            all.pop_front();
        }
        all.push_back((searched, searches.clone()));
        searches
    }
}

impl SearchKey {
    fn is_same(&self, other: &Self) -> bool {
        self.catalogs.iter().map(Arc::as_ptr).eq(other.catalogs.iter().map(Arc::as_ptr)) && self.tools == other.tools
    }
}

impl Searches {
    pub fn ranking(&self, query: &str, rank: impl FnOnce(&SearchIndex) -> Arc<[u32]>) -> Arc<[u32]> {
        if let Some(ranking) = locked(&self.rankings).get(query) {
            return ranking.clone();
        }
        let ranking = rank(&self.index);
        locked(&self.rankings).insert(query.to_owned(), ranking.clone());
        ranking
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
