//! Errors in the page's own terms.

use crate::error::Error;
use crate::serve::origin::PageSource;
use crate::units::{excerpt, printable};

const MOST_CHARS: usize = 600;

/// An error as it stands beside a field. The page has no flags, and the lines of a download mean nothing on it.
pub fn message(error: &Error, origin: &PageSource) -> String {
    let whole = error.to_string();
    let (mut cause, remedy) = whole.split_once("\nhelp: ").unwrap_or((&whole, ""));
    if error.file() == Some(&origin.download_path) {
        let after_path = cause.strip_prefix(&*origin.download_path.to_string_lossy()).unwrap_or(cause);
        cause = after_path.split_once(": ").map_or(cause, |(_, cause)| cause);
    }
    let cause = cause.strip_prefix("--option: ").unwrap_or(cause);
    let names_a_flag = remedy.split([' ', '`']).any(|word| word.starts_with("--"));
    let text = if remedy.is_empty() || names_a_flag { cause.to_owned() } else { format!("{cause}; {remedy}") };
    printable(&excerpt(&text, MOST_CHARS)).into_owned()
}
