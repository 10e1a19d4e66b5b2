//! Repeatable chance: streams that follow from a key, and a weighted draw that ignores the order of its list.

use rand::distr::weighted::WeightedIndex;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

/// Different words give independent streams.
pub fn stream(words: [u64; 4]) -> ChaCha8Rng {
    let mut key = [0; 32];
    for (bytes, word) in key.chunks_exact_mut(8).zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    ChaCha8Rng::from_seed(key)
}

pub struct WeightedPick {
    /// Places in the list, in order of name.
    places: Vec<usize>,
    weights: WeightedIndex<f64>,
}

impl WeightedPick {
    /// None if nothing has any weight.
    pub fn new<'a>(weights: impl IntoIterator<Item = (&'a str, f64)>) -> Option<Self> {
        let mut by_name: Vec<_> = weights.into_iter().enumerate().collect();
        by_name.sort_by_key(|(_, (name, _))| *name);
        let (places, weights): (Vec<usize>, Vec<f64>) =
            by_name.into_iter().map(|(place, (_, weight))| (place, weight)).unzip();
        Some(Self { places, weights: WeightedIndex::new(weights).ok()? })
    }

    /// A place in the list.
    pub fn draw(&self, rng: &mut impl Rng) -> usize {
        self.places[rng.sample(&self.weights)]
    }
}
