//! The one error type: what is wrong, where, and what to try.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`Error`] whose message is written as with `format!`.
macro_rules! error {
    ($($message:tt)*) => { $crate::error::Error::new(format!($($message)*)) };
}
pub(crate) use error;

/// Input that cannot be used. Its `Display` gives the file, the place, the cause and a remedy.
///
/// It never quotes a whole source line, since settings and configs hold secrets.
#[derive(Debug, Clone)]
pub struct Error {
    message: String,
    file: Option<PathBuf>,
    line_and_column: Option<(usize, usize)>,
    remedy: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line_and_column: None, remedy: None }
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub(crate) fn at(mut self, line: usize, column: usize) -> Self {
        self.line_and_column = Some((line, column));
        self
    }

    /// Says that the fault is in the value of a flag.
    pub(crate) fn of_flag(mut self, flag: &str) -> Self {
        self.message = format!("{flag}: {}", self.message);
        self
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// The remedy is the known word that `typed` is a slip for, or else `otherwise`.
    pub(crate) fn suggest<'a, S: AsRef<str> + ?Sized + 'a>(
        self,
        typed: &str,
        known: impl IntoIterator<Item = &'a S>,
        otherwise: &str,
    ) -> Self {
        self.remedy(suggest(typed, known.into_iter().map(S::as_ref), otherwise))
    }

    /// The file at fault, if one is.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1, if one is.
    pub fn line(&self) -> Option<usize> {
        self.line_and_column.map(|(line, _)| line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}", file.display())?;
            if let Some((line, column)) = self.line_and_column {
                write!(f, ":{line}:{column}")?;
            }
            f.write_str(": ")?;
        }
        f.write_str(&self.message)?;
        match &self.remedy {
            Some(remedy) => write!(f, "\nhelp: {remedy}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// The known word that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.chars().take(200).flat_map(char::to_lowercase).collect();
    known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word))
        .filter(|(likeness, _)| *likeness > 0.8)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, word)| word)
}

/// A remedy that names the nearest known word, or else says `otherwise`.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    nearest(typed, known).map_or_else(|| otherwise.to_owned(), |word| format!("did you mean `{word}`?"))
}
