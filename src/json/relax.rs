//! Turns JSON with comments into strict JSON that keeps every line and column.

use std::borrow::Cow;
use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

const STRICT_TOKENS: ScannerOptions = ScannerOptions {
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// What becomes of a number that is too large for a float.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Fault,
    /// JavaScript reads it as Infinity, and sends it on as null.
    Null,
}

/// Blanks comments and trailing commas. Any other fault is left for the strict parser to report.
pub fn to_strict(text: &str, overflow: Overflow) -> String {
    let text = replace_lone_surrogates(text);
    let mut scanner = Scanner::new(&text, &STRICT_TOKENS);
    let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
    let mut comma_after_value = None;
    let mut after_value = false;
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                edits.push((span, ""));
                continue;
            }
            Token::CloseBrace | Token::CloseBracket => edits.extend(comma_after_value.take().map(|comma| (comma, ""))),
            Token::Number(digits) if overflow == Overflow::Null && digits.parse().is_ok_and(f64::is_infinite) => {
                edits.push((span.clone(), "null"));
            }
            _ => {}
        }
        comma_after_value = (token == Token::Comma && after_value).then_some(span);
        after_value = !matches!(token, Token::Comma | Token::Colon | Token::OpenBrace | Token::OpenBracket);
    }
    edits.sort_by_key(|(span, _)| span.start);

    let mut strict = String::with_capacity(text.len());
    let mut copied = 0;
    for (span, replacement) in edits {
        strict.push_str(&text[copied..span.start]);
        strict.push_str(replacement);
        strict.extend(text[span.clone()].chars().skip(replacement.len()).map(|c| if c == '\n' { c } else { ' ' }));
        copied = span.end;
    }
    strict + &text[copied..]
}

/// JavaScript writes half an emoji as a lone `\ud83d` when it cuts a string; serde_json refuses that.
pub fn replace_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut fixed = Cow::Borrowed(text);
    let mut escape_end = 0;
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < escape_end {
            continue;
        }
        escape_end = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => escape_end = at + 12,
            Some(0xD800..=0xDFFF) => fixed.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    fixed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_trailing_commas_go_and_places_stay() {
        assert_eq!(to_strict("[1, // é\n \"//\", /* x */ ]", Overflow::Fault), "[1,     \n \"//\"          ]");
    }

    #[test]
    fn a_comma_with_no_value_is_not_repaired() {
        assert_eq!(to_strict("[,]", Overflow::Fault), "[,]");
    }

    #[test]
    fn an_overflow_is_null_only_on_request() {
        assert_eq!([Overflow::Null, Overflow::Fault].map(|way| to_strict("[1e400]", way)), ["[null ]", "[1e400]"]);
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let text = r#""\ud83d\ude00 \ud83d \\ud83d \ude00""#;
        assert_eq!(replace_lone_surrogates(text), r#""\ud83d\ude00 \ufffd \\ud83d \ufffd""#);
    }
}
