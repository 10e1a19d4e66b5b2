//! A reconstruction of Claude's token counts. It predicts how many tokens a text has, not which.
//!
//! The method and the vocabularies are ctok's (see `NOTICE`). A text is normalised, written out with
//! word and case markers, and covered with the fewest pieces of the vocabulary.

mod markers;
mod normalise;
mod tile;

use std::cell::RefCell;

use foldhash::HashMap;

use super::Generation;

/// Bounds the memo at a few megabytes a thread.
const MEMO_ENTRIES: usize = 1 << 16;
const MEMO_CHUNK_BYTES: usize = 96;

/// Which ends of a text were cut from a longer one, at a seam.
///
/// A seam is a single space between two visible ASCII non-digits, the second not `'`. It is always
/// dropped and no piece crosses it, so the two sides can be counted, and remembered, apart.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cuts {
    pub left: bool,
    pub right: bool,
}

#[derive(Default)]
struct Workspace {
    /// By generation, then by which ends are cut.
    memo: [[HashMap<Box<str>, u32>; 4]; 2],
    padded: String,
    symbols: String,
    costs: Vec<u32>,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// The cost of `text` in the middle of a prompt.
pub fn count(text: &str, generation: Generation, ends: Cuts) -> u32 {
    let bytes = text.as_bytes();
    let seam_side = |byte: u8| byte.is_ascii_graphic() && !byte.is_ascii_digit();
    WORKSPACE.with_borrow_mut(|workspace| {
        let (mut total, mut start, mut left) = (0, 0, ends.left);
        for space in memchr::memchr_iter(b' ', bytes) {
            let after = bytes.get(space + 1).copied().unwrap_or(b' ');
            if space > 0 && seam_side(bytes[space - 1]) && seam_side(after) && after != b'\'' {
                total += workspace.remembered(&text[start..space], generation, Cuts { left, right: true });
                (start, left) = (space + 1, true);
            }
        }
        total + workspace.remembered(&text[start..], generation, Cuts { left, right: ends.right })
    })
}

impl Workspace {
    fn remembered(&mut self, chunk: &str, generation: Generation, cuts: Cuts) -> u32 {
        let (table, ends) = (generation as usize, usize::from(cuts.left) * 2 + usize::from(cuts.right));
        if let Some(&cost) = self.memo[table][ends].get(chunk) {
            return cost;
        }
        let cost = self.compute(chunk, generation, cuts);
        if chunk.len() <= MEMO_CHUNK_BYTES {
            let memo = &mut self.memo[table][ends];
            if memo.len() == MEMO_ENTRIES {
                memo.clear();
            }
            memo.insert(chunk.into(), cost);
        }
        cost
    }

    /// A cut end is given a one-token neighbour, so that its markers are those it had in place.
    fn compute(&mut self, chunk: &str, generation: Generation, cuts: Cuts) -> u32 {
        self.padded.clear();
        self.padded.extend([if cuts.left { "a " } else { "" }, chunk, if cuts.right { " a" } else { "" }]);
        markers::write(&normalise::normalise(&self.padded, generation), generation, &mut self.symbols);
        tile::least_cost(&self.symbols, generation, &mut self.costs) - u32::from(cuts.left) - u32::from(cuts.right)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn both(text: &str) -> [u32; 2] {
        [Generation::V3, Generation::V47].map(|generation| count(text, generation, Cuts::default()))
    }

    #[test]
    fn known_texts_have_ctoks_counts() {
        assert_eq!(both(""), [0, 0]);
        assert_eq!(both("Hello, NASA team"), [4, 8]);
        assert_eq!(both("it's 12345 getUser"), [8, 9]);
        assert_eq!(both(r#"{"a": [1, true]}"#), [8, 10]);
        assert_eq!(both("Győr 你好 😀"), [9, 9]);
    }

    #[test]
    fn line_endings_and_composition_change_nothing() {
        assert_eq!(both("cafe\u{301}\r\nbar"), both("café\nbar"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(2000))]

        #[test]
        fn cutting_at_seams_changes_no_count(text in "([ ']{1,2}|[a-zA-Z]{1,5}|[s-t]|[!-@]|[\\n\\r\u{a0}\u{338}\u{fe0f}²ẞİ你]|\\PC){0,24}") {
            let whole = [Generation::V3, Generation::V47].map(|g| Workspace::default().compute(&text, g, Cuts::default()));
            prop_assert_eq!(both(&text), whole);
        }
    }
}
