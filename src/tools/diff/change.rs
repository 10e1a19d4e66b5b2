//! One change inside one tool.

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SchemaChange {
    pub tool: String,
    /// Such as `filter.tags[]`, where `[]` is a list's item and `*` a map's value. Empty for the tool itself.
    pub path: String,
    pub kind: ChangeKind,
    /// Whether a call that worked before may now fail.
    pub breaking: bool,
    /// The keyword or field that changed, where the kind does not name it.
    pub keyword: Option<String>,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// Of the changed text counted alone, so a tool's changes may add up to a few more or less than its own.
    pub tokens: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    ToolAdded,
    ToolRemoved,
    ParameterAdded,
    RequiredParameterAdded,
    ParameterRemoved,
    NowRequired,
    NowOptional,
    /// A type that was allowed no longer is.
    TypeChanged,
    TypeWidened,
    ValuesAdded,
    ValuesRemoved,
    /// A constraint is new or stricter, or changed in a way that cannot be ordered.
    Tightened,
    Loosened,
    AlternativeAdded,
    AlternativeRemoved,
    Description,
    /// A default, a title, a search hint or anything else that rejects no value.
    Annotation,
    /// The size changed by more than the other changes account for, as when definitions are added or inlined.
    Rewritten,
    /// The schema changed, and is too intricate to compare.
    NotComparable,
}

impl ChangeKind {
    /// When in doubt it breaks, so that a gate never passes by accident.
    fn breaks(self) -> bool {
        match self {
            Self::ToolRemoved | Self::ParameterRemoved | Self::RequiredParameterAdded | Self::NowRequired => true,
            Self::TypeChanged | Self::ValuesRemoved | Self::Tightened | Self::AlternativeRemoved => true,
            Self::NotComparable => true,
            Self::ToolAdded | Self::ParameterAdded | Self::NowOptional | Self::TypeWidened | Self::ValuesAdded => false,
            Self::Loosened | Self::AlternativeAdded | Self::Description | Self::Annotation | Self::Rewritten => false,
        }
    }
}

impl SchemaChange {
    pub(super) fn new(kind: ChangeKind, tokens: i64) -> Self {
        let (tool, path) = (String::new(), String::new());
        Self { tool, path, kind, breaking: kind.breaks(), keyword: None, old: None, new: None, tokens }
    }

    pub(super) fn of_keyword(self, keyword: &str) -> Self {
        Self { keyword: Some(keyword.to_owned()), ..self }
    }

    pub(super) fn between(self, old: Option<Value>, new: Option<Value>) -> Self {
        Self { old, new, ..self }
    }

    /// The same change, as seen from one step further out.
    pub(super) fn under(self, step: &str) -> Self {
        let separator = if self.path.is_empty() || self.path.starts_with("[]") { "" } else { "." };
        Self { path: [step, separator, &self.path].concat(), ..self }
    }
}
