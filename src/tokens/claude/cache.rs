//! The costs of the chunks of text that a thread has counted. Most words of a catalog occur many times.

use std::ops::Range;

use foldhash::HashMap;

/// Bounds each table at a few megabytes.
const ENTRIES: usize = 1 << 16;
/// A chunk of up to this many bytes fits in a number, with a byte to spare for its length and its cuts.
const SHORT_BYTES: usize = 15;
/// A longer chunk is unlikely to come again.
const LONG_BYTES: usize = 96;

#[derive(Default)]
pub struct PieceCache {
    short: HashMap<(u64, u64), u32>,
    /// By which ends are cut.
    long: [HashMap<Box<[u8]>, u32>; 4],
}

impl PieceCache {
    /// The cost of `text[chunk]`, from `compute` unless it is remembered.
    #[inline(always)]
    pub fn cost(&mut self, text: &str, chunk: Range<usize>, cuts: Cuts, compute: impl FnOnce() -> u32) -> u32 {
        let ends = u8::from(cuts.left) * 2 + u8::from(cuts.right);
        if chunk.len() <= SHORT_BYTES {
            let key = short_key(&text.as_bytes()[chunk.start..], chunk.len(), ends);
            match self.short.get(&key) {
                Some(cost) => *cost,
                None => remember(&mut self.short, key, compute()),
            }
        } else if chunk.len() <= LONG_BYTES {
            let (table, key) = (&mut self.long[usize::from(ends)], &text.as_bytes()[chunk]);
            match table.get(key) {
                Some(cost) => *cost,
                None => remember(table, key.into(), compute()),
            }
        } else {
            compute()
        }
    }
}

/// Packs the first `length` bytes. Loading sixteen and masking them is faster than copying the right number.
#[inline(always)]
fn short_key(bytes: &[u8], length: usize, ends: u8) -> (u64, u64) {
    let sixteen = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    });
    let chunk = u128::from_le_bytes(sixteen) & ((1 << (8 * length)) - 1);
    let tag = u64::from(ends) << 4 | length as u64;
    (chunk as u64, (chunk >> 64) as u64 | tag << 56)
}

fn remember<K: std::hash::Hash + Eq>(table: &mut HashMap<K, u32>, key: K, cost: u32) -> u32 {
    if table.len() == ENTRIES {
        table.clear();
    }
    table.insert(key, cost);
    cost
}

/// Which ends of a text were cut from a longer one, at a seam.
///
/// A seam is a single space between two visible ASCII non-digits, the second not `'`. It is always
/// dropped and no piece crosses it, so the two sides can be counted, and remembered, apart.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cuts {
    pub left: bool,
    pub right: bool,
}

impl Cuts {
    pub const LEFT: Self = Self { left: true, right: false };
    pub const RIGHT: Self = Self { left: false, right: true };
    pub const BOTH: Self = Self { left: true, right: true };
}
