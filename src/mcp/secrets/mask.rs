//! Finds values in a text, as they are or in the encodings in which a server may repeat them.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const MASK: &str = "***";
/// The encodings of a shorter value could occur by chance.
const SHORTEST_ENCODED: usize = 6;
/// In another letter case, a shorter value is more likely an ordinary word.
const SHORTEST_RECASED: usize = 12;
/// Libraries differ in what they percent-encode.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_IN_PATHS: &AsciiSet = &RESERVED.remove(b'/');
const RESERVED_IN_JAVASCRIPT: &AsciiSet = &RESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');

pub struct Mask(AhoCorasick);

impl Mask {
    pub fn of<'a>(values: impl Iterator<Item = &'a String>) -> Self {
        let patterns: BTreeSet<String> = values.flat_map(|value| encodings(value)).collect();
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns);
        Self(finder.expect("the limit on a server's entry keeps the patterns far below the automaton's"))
    }

    /// Values that overlap are hidden as one, so that no end of either is left.
    pub fn apply(&self, text: &str) -> String {
        let mut hidden: Vec<Range<usize>> = Vec::new();
        for found in self.0.find_overlapping_iter(text) {
            let mut range = found.range();
            while let Some(earlier) = hidden.pop_if(|earlier| earlier.end >= range.start) {
                range.start = range.start.min(earlier.start);
            }
            hidden.push(range);
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied_to = 0;
        for range in hidden {
            masked.extend([&text[copied_to..range.start], MASK]);
            copied_to = range.end;
        }
        masked + &text[copied_to..]
    }
}

fn encodings(value: &str) -> Vec<String> {
    let json = json_escaped(value);
    let mut forms = vec![
        value.to_owned(),
        json_escaped(&json),
        json.replace('/', "\\/"),
        ascii_escaped(&json),
        json,
        value.replace('\\', "\\\\").replace('\'', "\\'"),
        utf8_percent_encode(value, RESERVED).to_string(),
        utf8_percent_encode(value, RESERVED_IN_PATHS).to_string(),
        utf8_percent_encode(value, RESERVED_IN_JAVASCRIPT).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
    ];
    let html = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    forms.extend([html.replace('\'', "&#39;"), html.replace('\'', "&#x27;"), html]);
    if value.len() >= SHORTEST_ENCODED {
        let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
        forms.extend([hex.to_uppercase(), hex]);
        for base64 in (0..3).map(|offset| base64_at(offset, value)) {
            forms.extend([base64.replace('+', "-").replace('/', "_"), base64]);
        }
    }
    if value.len() >= SHORTEST_RECASED {
        forms.extend([value.to_lowercase(), value.to_uppercase()]);
    }
    forms
}

fn json_escaped(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn ascii_escaped(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

/// The base64 digits that depend on `value` alone, when it starts `offset` bytes into a group of three.
fn base64_at(offset: usize, value: &str) -> String {
    const BITS_PER_DIGIT: usize = 6;
    let bytes = [&vec![0; offset], value.as_bytes()].concat();
    let (first, end) = ((offset * 8).div_ceil(BITS_PER_DIGIT), bytes.len() * 8 / BITS_PER_DIGIT);
    STANDARD_NO_PAD.encode(&bytes)[first..end].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(values: &[&str], text: &str) -> String {
        let values: Vec<String> = values.iter().map(|&value| value.to_owned()).collect();
        Mask::of(values.iter()).apply(text)
    }

    #[test]
    fn overlapping_values_leave_nothing_between_them() {
        assert_eq!(masked(&["abcdef", "defghi", "cd"], "é abcdefghi é cd"), "é *** é ***");
    }

    #[test]
    fn a_value_is_found_in_base64_wherever_it_starts() {
        for user in ["a:", "ab:", "abc:"] {
            let encoded = STANDARD_NO_PAD.encode(format!("{user}open sesame!"));
            let left = masked(&["open sesame"], &encoded);
            assert!(left.contains(MASK) && left.len() <= encoded.len() - 10, "{left}");
        }
    }
}
