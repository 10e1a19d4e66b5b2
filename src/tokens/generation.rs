//! The generations of Claude's tokenizer.

use serde::{Deserialize, Serialize};

/// Claude has had two tokenizers. The newer one gives about 30% more tokens for the same text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub enum Generation {
    /// Claude 3 up to the 4.6 models.
    #[serde(rename = "v3")]
    V3,
    /// Opus 4.7 and later.
    #[serde(rename = "v4.7")]
    V47,
}

impl Generation {
    /// The median in tool results of public transcripts.
    pub fn chars_per_token(self) -> f64 {
        match self {
            Self::V3 => 2.93,
            Self::V47 => 2.34,
        }
    }

    /// How many tokens of this generation a token of `other` makes.
    pub fn per_token_of(self, other: Self) -> f64 {
        other.chars_per_token() / self.chars_per_token()
    }
}
