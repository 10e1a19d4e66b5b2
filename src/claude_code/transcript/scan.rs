//! Walks one line of JSON from left to right, without building it.
//!
//! A transcript is mostly text that is only measured. A general parser checks and unescapes every byte of
//! it, where this one jumps to the closing quote. A value of another type than the one asked for is skipped.

use std::borrow::Cow;

use crate::json::replace_lone_surrogates;
use crate::limits;

/// A UUID and its closing quote fit in this many bytes.
const SHORT_STRING_BYTES: usize = 40;

/// The line is cut short, or is not JSON.
#[derive(Debug)]
pub struct Malformed;

pub type Scanned<T = ()> = Result<T, Malformed>;

pub struct Scanner<'a> {
    rest: &'a [u8],
}

/// What stands between a string's quotes, still escaped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Text<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    pub fn new(line: &'a [u8]) -> Self {
        Self { rest: line }
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// The first byte of the next value.
    #[inline(always)]
    pub fn peek(&mut self) -> Scanned<u8> {
        match self.rest.first() {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_past_spaces(),
        }
    }

    /// The client writes no spaces between values.
    #[cold]
    fn peek_past_spaces(&mut self) -> Scanned<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().ok_or(Malformed)
    }

    /// Calls `field` with each key of an object. It must take the key's value, or skip it.
    #[inline]
    pub fn fields(&mut self, mut field: impl FnMut(&'a [u8], &mut Self) -> Scanned) -> Scanned {
        self.members(b'{', b'}', |scanner| {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            field(key.0, scanner)
        })
    }

    /// Calls `item` at each item of an array. It must take the item, or skip it.
    #[inline]
    pub fn items(&mut self, item: impl FnMut(&mut Self) -> Scanned) -> Scanned {
        self.members(b'[', b']', item)
    }

    /// The string under one key of an object.
    pub fn text_under(&mut self, wanted: &[u8]) -> Scanned<Option<Text<'a>>> {
        let mut found = None;
        self.fields(|key, value| if key == wanted { value.text_into(&mut found) } else { value.skip() })?;
        Ok(found)
    }

    #[inline]
    pub fn text(&mut self) -> Scanned<Option<Text<'a>>> {
        if self.peek()? == b'"' { self.string().map(Some) } else { self.skip().map(|()| None) }
    }

    #[inline]
    pub fn text_into(&mut self, place: &mut Option<Text<'a>>) -> Scanned {
        *place = self.text()?;
        Ok(())
    }

    /// A count of tokens. Anything but a positive number is 0.
    pub fn tokens(&mut self) -> Scanned<u32> {
        let written = self.raw()?;
        let number = if written.iter().all(u8::is_ascii_digit) {
            written.iter().fold(0_u32, |number, digit| number.saturating_mul(10).saturating_add((digit - b'0').into()))
        } else {
            String::from_utf8_lossy(written).parse::<f64>().unwrap_or(0.0) as u32
        };
        Ok(number.min(limits::TOKENS))
    }

    /// The next value as it is written.
    #[inline]
    pub fn raw(&mut self) -> Scanned<&'a [u8]> {
        self.peek()?;
        let start = self.rest;
        self.skip()?;
        Ok(&start[..start.len() - self.rest.len()])
    }

    #[inline]
    pub fn skip(&mut self) -> Scanned {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'{' | b'[' => self.skip_nested(),
            _ => self.skip_word(),
        }
    }

    #[inline]
    fn members(&mut self, open: u8, close: u8, mut member: impl FnMut(&mut Self) -> Scanned) -> Scanned {
        if self.peek()? != open {
            return self.skip();
        }
        self.advance(1);
        let mut has_more = self.peek()? != close;
        while has_more {
            member(self)?;
            has_more = self.peek()? == b',';
            self.advance(usize::from(has_more));
        }
        self.expect(close)
    }

    #[inline(always)]
    fn string(&mut self) -> Scanned<Text<'a>> {
        self.expect(b'"')?;
        let end = short_string_end(self.rest).or_else(|| string_end(self.rest)).ok_or(Malformed)?;
        let text = Text(&self.rest[..end]);
        self.advance(end + 1);
        Ok(text)
    }

    fn skip_nested(&mut self) -> Scanned {
        let mut depth = 0_usize;
        loop {
            match self.rest.first().ok_or(Malformed)? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.advance(1);
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// A number, `true`, `false` or `null`.
    #[inline]
    fn skip_word(&mut self) -> Scanned {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let length = self.rest.iter().take_while(is_in_word).count();
        self.advance(length);
        if length > 0 { Ok(()) } else { Err(Malformed) }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Scanned {
        if self.peek()? != byte {
            return Err(Malformed);
        }
        self.advance(1);
        Ok(())
    }

    #[inline]
    fn advance(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
    }
}

/// Most strings are keys and ids, which end before a call to `memchr` would have begun. None if this one is
/// longer, or may hold an escaped quote.
#[inline(always)]
fn short_string_end(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xFF;
    let (words, _) = bytes.first_chunk::<SHORT_STRING_BYTES>()?.as_chunks::<8>();
    for (place, word) in words.iter().enumerate() {
        // After the subtraction, the lowest byte that was zero has its top bit set.
        let zero_at_quotes = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let quotes = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & (ONES << 7);
        if quotes != 0 {
            let end = place * word.len() + quotes.trailing_zeros() as usize / 8;
            return (!bytes[..end].ends_with(b"\\")).then_some(end);
        }
    }
    None
}

/// The first quote that is not escaped.
#[inline(never)]
fn string_end(bytes: &[u8]) -> Option<usize> {
    let backslashes_before = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
    memchr::memchr_iter(b'"', bytes).find(|&quote| backslashes_before(quote) % 2 == 0)
}

impl<'a> Text<'a> {
    pub fn is(self, word: &str) -> bool {
        self.0 == word.as_bytes()
    }

    /// The text itself. It is meant for names and other short strings.
    pub fn decoded(self) -> Cow<'a, str> {
        if let Ok(plain) = str::from_utf8(self.0)
            && !plain.contains('\\')
        {
            return plain.into();
        }
        let escaped = String::from_utf8_lossy(self.0);
        let quoted = format!("\"{}\"", replace_lone_surrogates(&escaped));
        serde_json::from_str::<String>(&quoted).map_or(escaped, Cow::Owned)
    }

    /// The first few words, for telling what kind of text this is.
    pub fn opening(self) -> Cow<'a, str> {
        const BYTES: usize = 80;
        let mut head = &self.0[..self.0.len().min(BYTES)];
        // An escape that the cut has split would not decode.
        while let Some(escape) = memchr::memrchr(b'\\', head).filter(|at| at + "\\u0000".len() > head.len()) {
            head = &head[..escape];
        }
        Text(head).decoded()
    }

    /// The number of characters, each escape being one.
    pub fn chars(self) -> u32 {
        let bytes = self.0;
        let is_continuation = |byte: &&u8| **byte & 0xC0 == 0x80;
        let mut surplus = if bytes.is_ascii() { 0 } else { bytes.iter().filter(is_continuation).count() };
        let mut escape_end = 0;
        for at in memchr::memchr_iter(b'\\', bytes) {
            if at < escape_end {
                continue;
            }
            escape_end = at + 2;
            surplus += match bytes[at + 1..] {
                // The second half of a surrogate pair adds no character.
                [b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => 6,
                [b'u', ..] => 5,
                _ => 1,
            };
        }
        bytes.len().saturating_sub(surplus) as u32
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn escapes_count_as_the_characters_that_they_stand_for() {
        assert_eq!(Text(br"a\n\\u00e9\u00e9\ud83d\ude00").chars(), 10);
    }

    #[test]
    fn an_opening_is_decoded_wherever_the_cut_falls() {
        for padding in 60..80 {
            let escaped = format!(r"\n\u003cbash-{}\u00e9\\\u00e9", "x".repeat(padding));
            assert!(Text(escaped.as_bytes()).opening().starts_with("\n<bash-"), "{padding}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(300))]

        #[test]
        fn it_agrees_with_a_full_parser(skipped in r#"[\\"\]}{é😀\n a]{0,40}"#, wanted in r#"[\\"u\]é😀\n\x01 a]{0,40}"#) {
            let line = json!({ "a": [skipped, { "b": skipped }, -1.5e30], "wanted": wanted, "z": null }).to_string();
            let text = Scanner::new(line.as_bytes()).text_under(b"wanted").unwrap().unwrap();
            prop_assert_eq!((text.decoded(), text.chars() as usize), (wanted.as_str().into(), wanted.chars().count()));
            for cut in 0..line.len() {
                prop_assert!(Scanner::new(&line.as_bytes()[..cut]).text_under(b"wanted").is_err());
            }
        }
    }
}
