//! Building a scenario in code. The keys are those of the file, so there is one format to learn.

use serde::Serialize;
use serde_json::Value;

use crate::scenario::{Patch, ScenarioDraft};
use crate::{Error, Result, Scenario};

impl Scenario {
    /// A scenario with no servers, and the default for everything else.
    pub fn empty() -> Self {
        Self::resolve(ScenarioDraft::default()).expect("the defaults are valid")
    }

    /// This scenario with a JSON Merge Patch applied: objects are merged, null removes a key, and any other
    /// value replaces it. Paths in the patch are relative to the working directory.
    ///
    /// ```
    /// use serde_json::json;
    ///
    /// let tools = [json!({ "name": "ping", "description": "Says pong.", "inputSchema": {} })];
    /// let bare = ctxbudget::Scenario::empty().with(&json!({ "model": "haiku" }))?;
    /// let equipped = bare.with(&json!({ "servers": { "game": { "tools": tools } } }))?;
    /// assert!(ctxbudget::check(&equipped).startup_tokens() > ctxbudget::check(&bare).startup_tokens());
    /// assert!(bare.with(&json!({ "modle": "haiku" })).is_err());
    /// # Ok::<(), ctxbudget::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the patch is not an object, or the result has an unknown key or a value out of range.
    pub fn with(&self, patch: &impl Serialize) -> Result<Self> {
        Self::resolve(self.draft.patched(&as_patch(patch)?)?.restated())
    }

    /// This scenario with one more option for [`compare_options`](crate::compare_options): a name, and a patch
    /// as for [`Self::with`]. It replaces an option of that name. The first option is the one that the others
    /// are compared with, so begin with an empty patch.
    ///
    /// # Errors
    ///
    /// As for [`Self::with`], or if there are too many options.
    pub fn with_option(&self, name: &str, patch: &impl Serialize) -> Result<Self> {
        let mut draft = self.draft.clone();
        draft.file.options.get_or_insert_default().insert(name.to_owned(), as_patch(patch)?);
        Self::resolve(draft)
    }
}

fn as_patch(patch: &impl Serialize) -> Result<Patch> {
    match serde_json::to_value(patch) {
        Ok(object @ Value::Object(_)) => Ok(Patch::of(&object)),
        _ => Err(Error::new("a patch is a JSON object").remedy(r#"pass one such as json!({"model": "haiku"})"#)),
    }
}
