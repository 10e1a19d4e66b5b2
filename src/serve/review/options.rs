//! Keeping, choosing and removing options.

use serde_json::json;

use super::typed::no_such;
use super::{Comparing, Review};
use crate::error::{Error, Result};
use crate::limits;
use crate::scenario::{Patch, ScenarioOption};
use crate::units::printable;

impl Review {
    /// Keeps the what-if under a name. The next change grows from it.
    pub(super) fn keep(&mut self, name: &str) -> Result<()> {
        let mut options = self.options_in_file();
        check_name(name, &options)?;
        options.push(ScenarioOption::new(name, self.take_what_if()?));
        self.set_options(options);
        self.choices.start = name.to_owned();
        self.choices.overview = Comparing::Options;
        Ok(())
    }

    /// Whether the what-if can become the scenario itself, which would change what a kept option or a bill means.
    pub fn can_adopt(&self) -> bool {
        let has_no_other_setup = matches!(&self.options_in_file()[..], [only] if only.patch.is_empty());
        has_no_other_setup && self.billed_option().is_none() && self.all_teams().len() == 1
    }

    /// Takes the what-if for a description of the setup in use. Its new servers then share in the work.
    pub(super) fn adopt(&mut self) -> Result<()> {
        if !self.can_adopt() {
            return Err(Error::new("other options or a known bill rest on the present setup"));
        }
        let mut patch = self.take_what_if()?;
        for name in Vec::from_iter(patch.described_servers().cloned()) {
            let usage = ["servers", &name, "usage"];
            if patch.get(&usage) == Some(&json!(0)) {
                patch = patch.without_nested(&usage);
            }
        }
        // A team's own keys would override the scenario's.
        match self.base.file.teams.iter_mut().flatten().find(|(_, team)| !team.patch.is_empty()) {
            Some((_, team)) => team.patch = std::mem::take(&mut team.patch).and(&patch),
            None => self.base = self.base.patched(&patch)?,
        }
        Ok(())
    }

    fn take_what_if(&mut self) -> Result<Patch> {
        self.what_if.take().ok_or_else(|| Error::new("change the setup first"))
    }

    pub(super) fn show_option(&mut self, name: &str) -> Result<()> {
        if self.has_what_if() && name != self.choices.start {
            return Err(Error::new("keep or discard your changes first"));
        }
        let option = self.kept_options().into_iter().find(|option| option.name == name);
        self.choices.start = option.ok_or_else(|| no_such("option", name))?.name;
        Ok(())
    }

    pub(super) fn remove_option(&mut self, name: &str) -> Result<()> {
        let (removed, others): (Vec<_>, Vec<_>) =
            self.kept_options().into_iter().partition(|option| option.name == name);
        if removed.is_empty() {
            return Err(no_such("option", name));
        }
        let first = others.first().ok_or_else(|| Error::new("the last option cannot be removed"))?;
        if self.choices.start == name {
            if self.has_what_if() {
                return Err(Error::new("your changes build on this option").remedy("keep or discard them first"));
            }
            self.choices.start.clone_from(&first.name);
        }
        // A known bill is for a file's first option, so the next one would inherit it.
        if self.billed_option().as_deref() == Some(name) {
            self.choices.hides_first = true;
        } else {
            self.set_options(self.options_in_file().into_iter().filter(|option| option.name != name));
        }
        Ok(())
    }

    pub(super) fn compare(&mut self, comparing: Comparing) {
        self.choices.prices_change = comparing == Comparing::Change;
        if comparing != Comparing::Change {
            self.choices.overview = comparing;
        }
    }

    fn set_options(&mut self, options: impl IntoIterator<Item = ScenarioOption>) {
        self.base.file.options = Some(options.into_iter().map(|option| (option.name, option.patch)).collect());
    }
}

fn check_name(name: &str, taken: &[ScenarioOption]) -> Result<()> {
    let fault = if name.is_empty() {
        "give the option a name".to_owned()
    } else if name.len() > limits::OPTION_NAME_BYTES {
        format!("a name has at most {} bytes", limits::OPTION_NAME_BYTES)
    } else if name.contains('=') || printable(name) != name {
        "a name cannot have an equals sign or a control character".to_owned()
    } else if taken.iter().any(|option| option.name == name) {
        format!("there is already an option `{name}`")
    } else {
        return Ok(());
    };
    Err(Error::new(fault))
}
