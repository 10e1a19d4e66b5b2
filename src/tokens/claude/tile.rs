//! Covers a sequence of symbols with pieces at the least cost. Taking the longest piece first is wrong.

use std::sync::LazyLock;

use yada::DoubleArray;

use crate::tokens::Generation;

type Trie = DoubleArray<&'static [u8]>;

static V3: LazyLock<Trie> = LazyLock::new(|| load(include_bytes!(concat!(env!("OUT_DIR"), "/v3.trie"))));
static V47: LazyLock<Trie> = LazyLock::new(|| load(include_bytes!(concat!(env!("OUT_DIR"), "/v4_7.trie"))));

fn load(bytes: &'static [u8]) -> Trie {
    DoubleArray::new(bytes).expect("build.rs wrote a valid trie")
}

/// A shortest path over byte positions. `costs` is scratch space.
pub fn least_cost(symbols: &str, generation: Generation, costs: &mut Vec<u32>) -> u32 {
    let trie: &Trie = if generation == Generation::V3 { &V3 } else { &V47 };
    costs.clear();
    costs.resize(symbols.len() + 1, u32::MAX);
    costs[0] = 0;
    for (start, symbol) in symbols.char_indices() {
        let (so_far, width) = (costs[start], symbol.len_utf8());
        let mut byte_prefix = 1;
        for (_, length) in trie.common_prefix_search(&symbols.as_bytes()[start..]) {
            if length < width {
                byte_prefix = length;
            } else {
                costs[start + length] = costs[start + length].min(so_far + 1);
            }
        }
        costs[start + width] = costs[start + width].min(so_far + 1 + (width - byte_prefix) as u32);
    }
    costs[symbols.len()]
}
