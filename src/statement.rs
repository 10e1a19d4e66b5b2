//! An answer in words: a short opening that can stand alone, and the sentences that explain it.

/// A reader takes in this many words at a glance.
const MOST_WORDS: usize = 40;

/// It serialises as all its sentences.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statement {
    /// The most important first.
    sentences: Vec<String>,
    whole: String,
}

impl Statement {
    pub fn as_str(&self) -> &str {
        &self.whole
    }

    /// As many sentences as fit in 40 words, and one at least.
    pub fn opening(&self) -> String {
        self.sentences[..self.in_opening()].join(" ")
    }

    /// The sentences that did not fit in the opening.
    pub fn rest(&self) -> &[String] {
        &self.sentences[self.in_opening()..]
    }

    pub fn followed_by(&self, more: impl IntoIterator<Item = String>) -> Self {
        self.sentences.iter().cloned().chain(more).collect()
    }

    fn in_opening(&self) -> usize {
        let mut words = 0;
        let fits = |sentence: &&String| {
            words += sentence.split_whitespace().count();
            words <= MOST_WORDS
        };
        self.sentences.iter().take_while(fits).count().max(1).min(self.sentences.len())
    }
}

impl FromIterator<String> for Statement {
    fn from_iter<I: IntoIterator<Item = String>>(sentences: I) -> Self {
        let sentences = Vec::from_iter(sentences);
        Self { whole: sentences.join(" "), sentences }
    }
}

impl serde::Serialize for Statement {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_opening_ends_before_the_sentence_that_would_pass_40_words() {
        let of = |lengths: &[usize]| Statement::from_iter(lengths.iter().map(|words| vec!["a"; *words].join(" ")));
        let split = |lengths| (of(lengths).opening().split_whitespace().count(), of(lengths).rest().len());
        assert_eq!([split(&[30, 10, 1]), split(&[30, 11, 1]), split(&[])], [(40, 1), (30, 2), (0, 0)]);
    }
}
