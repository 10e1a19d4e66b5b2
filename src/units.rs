//! Figures as people read them, rounded to the precision that the model has.

use std::borrow::Cow;
use std::fmt::Display;

/// `1,234,567`.
pub fn grouped(n: impl Into<u64>) -> String {
    let digits = n.into().to_string();
    let mut text = String::new();
    for (i, digit) in digits.chars().enumerate() {
        if i > 0 && (digits.len() - i).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `950`, `20.7K`, `167K`, `4.21M`.
pub fn tokens(n: f64) -> String {
    let (scaled, unit) = match n.abs() {
        size if size >= 999.5e6 => (n / 1e9, "B"),
        size if size >= 999.5e3 => (n / 1e6, "M"),
        size if size >= 999.5 => (n / 1e3, "K"),
        _ => return format!("{}", n.round() + 0.0),
    };
    format!("{}{unit}", number(scaled))
}

/// Three significant digits, two decimals at most, and no trailing zeros.
pub fn number(n: f64) -> String {
    let decimals = match n.abs() {
        size if size >= 99.95 => return format!("{}{}", minus(n), grouped(n.abs().round() as u64)),
        size if size >= 9.995 => 1,
        _ => 2,
    };
    format!("{}", format!("{n:.decimals$}").parse::<f64>().unwrap_or(n) + 0.0)
}

/// `$0.004`, `$5.30`, `$1,240`.
pub fn usd(n: f64) -> String {
    let digits = match n.abs() {
        size if size >= 99.995 => grouped(size.round() as u64),
        size if size >= 0.05 || size == 0.0 => format!("{size:.2}"),
        size if size >= 0.00095 => format!("{size:.3}"),
        size => format!("{size:.4}"),
    };
    format!("{}${digits}", minus(n))
}

fn to_digits(n: f64, digits: i32) -> f64 {
    let unit = 10_f64.powi(n.abs().max(1e-9).log10().floor() as i32 + 1 - digits);
    (n / unit).round() * unit
}

/// As [`rough_usd`], with more digits if two would put the sum on the wrong side of one of these limits.
pub fn usd_beside(n: f64, limits: &[f64]) -> String {
    let keeps_sides = |shown: &f64| limits.iter().all(|limit| (shown > limit) == (n > *limit));
    sum_usd((2..8).map(|digits| to_digits(n, digits)).find(keeps_sides).unwrap_or(n))
}

/// A sum that is known only roughly, to two significant digits: `$0.42`, `$5.30`, `$12,000`.
pub fn rough_usd(n: f64) -> String {
    usd_beside(n, &[])
}

/// A limit, as its owner would write it: `$64`, `$2.40`, `$0`.
pub fn sum_usd(n: f64) -> String {
    if n == 0.0 || n.abs() >= 9.995 { usd(n).trim_end_matches(".00").to_owned() } else { usd(n) }
}

/// A change in a month's bill, to two significant digits: `+$64`, `-$2.40`, `$0`.
pub fn change_usd(n: f64) -> String {
    if n.abs() < 0.005 { "$0".into() } else { signed(n, rough_usd) }
}

/// `$0.076`. For a request or a short run, of which two often differ by less than a cent.
pub fn fine_usd(n: f64) -> String {
    if (0.05..1.0).contains(&n) { format!("${n:.3}") } else { usd(n) }
}

/// With no space, so that no line can end between the number and its unit.
pub fn seconds(n: f64) -> String {
    format!("{}s", number(if n.abs() < 9.95 { (n * 10.0).round() / 10.0 } else { n.round() }))
}

/// A share from 0 to 1 as `0.4%` or `24%`.
pub fn percent(share: f64) -> String {
    let decimals = usize::from((0.0005..0.0995).contains(&share.abs()));
    format!("{:.decimals$}%", share * 100.0).replace("-0%", "0%")
}

/// A difference, which shows its sign either way.
pub fn signed(n: f64, format: impl Fn(f64) -> String) -> String {
    let size = format(n.abs());
    match n {
        _ if size == format(0.0) => size,
        n if n > 0.0 => format!("+{size}"),
        _ => format!("-{size}"),
    }
}

/// `1 tool`, `1,200 tools`.
pub fn quantity(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(n as u64), if n == 1 { "" } else { "s" })
}

/// `a, b and c`, cut to `most` names.
pub fn listed(names: impl IntoIterator<Item: Display>, most: usize) -> String {
    let mut names = names.into_iter();
    let mut parts: Vec<String> = names.by_ref().take(most).map(|name| name.to_string()).collect();
    if let more @ 1.. = names.count() {
        parts.push(format!("{} more", grouped(more as u64)));
    }
    match parts.pop() {
        Some(last) if !parts.is_empty() => format!("{} and {last}", parts.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The first of each set of equal items, in their order.
pub fn distinct<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    indexmap::IndexSet::<T>::from_iter(items).into_iter().collect()
}

/// The start of `text`, with an ellipsis if it has more than `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A name that leaves room for the rest of a short sentence.
pub fn short_name(name: &str) -> String {
    let words = Vec::from_iter(name.split_whitespace());
    match &words[..] {
        [a, b, c, _, _, .., x, y, z] => without_middle(&format!("{a} {b} {c} … {x} {y} {z}"), 60),
        _ => without_middle(name, 60),
    }
}

/// At most `most` characters and an ellipsis. Both ends stay, since long names mostly differ at one of them.
pub fn without_middle(text: &str, most: usize) -> String {
    let characters = Vec::from_iter(text.chars());
    if characters.len() <= most {
        return text.to_owned();
    }
    characters[..most.div_ceil(2)].iter().chain(&['…']).chain(&characters[characters.len() - most / 2..]).collect()
}

/// For the start of a sentence.
pub fn capitalised(mut text: String) -> String {
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// For a sentence that goes on within another.
pub fn uncapitalised(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    text
}

fn minus(n: f64) -> &'static str {
    if n < 0.0 { "-" } else { "" }
}

/// `12% less`.
pub fn less_or_more(change: f64) -> String {
    format!("{} {}", percent(change.abs()), if change <= 0.0 { "less" } else { "more" })
}

/// One line of text that cannot move a terminal's cursor, reverse what follows it, or make XML invalid.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let replace = |c: char| match c {
        c if !is_unsafe(c) => c,
        c if c.is_whitespace() => ' ',
        _ => '\u{FFFD}',
    };
    text.chars().map(replace).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_across_unit_boundaries() {
        assert_eq!(
            [950.0, 999.6, 20_740.0, 167_000.0, 999_600.0, -1500.0].map(tokens),
            ["950", "1K", "20.7K", "167K", "1M", "-1.5K"]
        );
        assert_eq!([0.0, 0.0042, 5.3, 99.999, -1240.0].map(usd), ["$0.00", "$0.004", "$5.30", "$100", "-$1,240"]);
        assert_eq!([0.0, 0.4249, 5.34, 47.3, -12_345.0].map(rough_usd), ["$0", "$0.42", "$5.30", "$47", "-$12,000"]);
        assert_eq!([-0.001, 2.5, -2.5].map(|n| signed(n, number)), ["0", "+2.5", "-2.5"]);
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(listed(&["a"], 2), "a");
        assert_eq!(listed(&["a", "b", "c", "d"], 2), "a, b and 2 more");
    }
}
