//! Splits a text into runs of one class, and writes them out with word and case markers.

use std::ops::Range;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::tokens::Generation;

const BEGIN_WORD: char = '\x01';
const END_WORD: char = '\x02';
const SHIFT: char = '\x03';
const CAPS: char = '\x04';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    Word,
    Punct,
    Numeral,
}

#[derive(Debug, Clone, Copy)]
struct CharRun<'a> {
    class: Class,
    text: &'a str,
}

const NO_RUN: CharRun = CharRun { class: Class::Plain, text: "" };

/// Replaces `out` with the symbols of a normalised text.
pub fn write(text: &str, generation: Generation, out: &mut String) {
    out.clear();
    let (mut second_last, mut last) = (NO_RUN, NO_RUN);
    let mut rest = text;
    while let Some(run) = first_run(rest) {
        rest = &rest[run.text.len()..];
        match run.class {
            Class::Plain => out.push_str(run.text),
            Class::Word if is_contraction(second_last, last, run) => {
                out.push_str(run.text);
                out.push(END_WORD);
            }
            Class::Word => write_word(run.text, generation, out),
            Class::Punct | Class::Numeral => {
                let opens_word = || run.text == "'" && rest.starts_with(|c| class_of(c, Class::Punct) == Class::Word);
                if last.text.ends_with(' ') && run.is_left_open() && !opens_word() {
                    drop_seam(out);
                    out.push(BEGIN_WORD);
                }
                out.push_str(run.text);
                if rest.starts_with(' ') && !rest.starts_with("  ") && run.is_right_open() {
                    out.push(END_WORD);
                }
            }
        }
        (second_last, last) = (last, run);
    }
}

/// Cuts symbols where a word begins or ends. No piece of a vocabulary spans such a place.
pub fn parts(symbols: &str) -> impl Iterator<Item = Range<usize>> {
    let is_case = |symbol: u8| matches!(char::from(symbol), SHIFT | CAPS);
    let is_cut = move |pair: &[u8]| match *pair {
        [before, _] if char::from(before) == END_WORD => true,
        [before, after] => !is_case(before) && (is_case(after) || char::from(after) == BEGIN_WORD),
        _ => false,
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = symbols.as_bytes().get(start..).filter(|rest| !rest.is_empty())?;
        let part = start..start + rest.windows(2).position(is_cut).map_or(rest.len(), |last| last + 1);
        start = part.end;
        Some(part)
    })
}

fn first_run(text: &str) -> Option<CharRun<'_>> {
    // A variation selector joins a numeral run, so none is left over to start the next one.
    let class = class_of(text.chars().next()?, Class::Plain);
    let end = text.find(|c| class_of(c, class) != class).unwrap_or(text.len());
    Some(CharRun { class, text: &text[..end] })
}

#[inline(always)]
fn class_of(c: char, previous: Class) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' => Class::Word,
        '\0'..=' ' | '0'..='9' => Class::Plain,
        '!'..='~' => Class::Punct,
        _ => class_beyond_ascii(c, previous),
    }
}

#[inline(never)]
fn class_beyond_ascii(c: char, previous: Class) -> Class {
    use GeneralCategoryGroup as Group;
    match u32::from(c) {
        0x10000.. | 0x4E00..=0x9FFF | 0xAC00..=0xD7A3 => Class::Plain,
        0xFE00..=0xFE0F if previous == Class::Numeral => Class::Numeral,
        0xFE00..=0xFE0F | 0x660..=0x669 | 0x6F0..=0x6F9 => Class::Punct,
        0x16EE..=0x16F0 | 0x2160..=0x2188 | 0x24B6..=0x24E9 | 0xA6E6..=0xA6EF => Class::Word,
        code => match (c.general_category_group(), code) {
            (Group::Mark, _) if c.is_alphabetic() => Class::Word,
            (Group::Mark, _) => Class::Punct,
            (Group::Letter, 0x3400..=0x4DBF | 0xF900..=0xFAFF) | (_, 0x3001..=0x303F) => Class::Plain,
            (Group::Letter, _) => Class::Word,
            (Group::Punctuation | Group::Symbol, _) => Class::Punct,
            _ => match c.general_category() {
                GeneralCategory::DecimalNumber | GeneralCategory::OtherNumber => Class::Numeral,
                GeneralCategory::Format | GeneralCategory::Unassigned => Class::Punct,
                _ => Class::Plain,
            },
        },
    }
}

impl CharRun<'_> {
    fn is_left_open(self) -> bool {
        let all = |category| self.text.chars().all(|c| c.general_category() == category);
        self.class == Class::Punct || all(GeneralCategory::DecimalNumber) || all(GeneralCategory::OtherNumber)
    }

    fn is_right_open(self) -> bool {
        self.is_left_open() || self.text.ends_with(|c| matches!(c, '\u{FE00}'..='\u{FE0F}'))
    }
}

fn is_contraction(second_last: CharRun, last: CharRun, word: CharRun) -> bool {
    last.text == "'"
        && matches!(word.text, "s" | "t" | "d" | "m" | "ll" | "re" | "ve")
        && !(second_last.class == Class::Numeral && second_last.is_right_open())
        && !second_last.text.ends_with(|c| matches!(c, '\u{24B6}'..='\u{24E9}'))
}

fn write_word(word: &str, generation: Generation, out: &mut String) {
    let case = case_marker(word, generation);
    drop_seam(out);
    out.extend(case);
    out.push(BEGIN_WORD);
    if case.is_none() {
        out.push_str(word);
    } else if word.is_ascii() {
        out.extend(word.chars().map(|c| c.to_ascii_lowercase()));
    } else {
        for c in word.chars() {
            if matches!(c, 'ϴ' | 'İ') { out.push(c) } else { out.extend(c.to_lowercase()) }
        }
    }
    out.push(END_WORD);
}

fn case_marker(word: &str, generation: Generation) -> Option<char> {
    if word.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let is_capital = |c: char| c.is_ascii_uppercase() || (c.is_uppercase() && c != 'ϴ' && c.to_lowercase().ne([c]));
    let lowers = |c: char| is_capital(c) && c != 'İ';
    let is_caseless_numeral = |c: char| !c.is_lowercase() && c.general_category() == GeneralCategory::LetterNumber;
    let all_capitals = || {
        word.chars().all(|c| lowers(c) || is_caseless_numeral(c))
            && word.chars().any(lowers)
            && word.chars().nth(3).is_some()
    };
    let marker = if generation == Generation::V3 && all_capitals() {
        CAPS
    } else if word.starts_with(lowers) && !word.chars().skip(1).any(lowers) {
        SHIFT
    } else {
        return None;
    };
    (!word.contains('ẞ')).then_some(marker)
}

/// A single space between two words is implied by their markers.
fn drop_seam(out: &mut String) {
    if out.as_bytes().ends_with(&[END_WORD as u8, b' ']) {
        out.pop();
    }
}
