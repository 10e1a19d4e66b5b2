use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::tokens::Generation;

/// The text as the tokenizer sees it. Bytes 1 to 4 are among those deleted, which frees them for markers.
pub fn normalise(text: &str, generation: Generation) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n')) {
        return text.into();
    }
    let is_control = |c: &char| matches!(c, '\x01'..='\x08' | '\x0B'..='\x1F' | '\x7F'..='\u{9F}');
    let composed: String = text.nfc().filter(|c| !is_control(c)).collect();
    let thai_joined = composed.replace("\u{E4D}\u{E32}", "\u{E33}");
    let replace = |c| match c {
        '\u{E000}'..='\u{F8FF}' => None,
        '\0' | '\u{A0}' | '\u{1680}' | '\u{2000}'..='\u{200A}' | '\u{2028}' | '\u{2029}' | '\u{202F}' | '\u{205F}' => {
            Some(' ')
        }
        '‘' | '’' if generation == Generation::V3 => Some('\''),
        '“' | '”' if generation == Generation::V3 => Some('"'),
        c => Some(c),
    };
    thai_joined.chars().filter_map(replace).collect()
}
