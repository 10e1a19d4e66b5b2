//! The kinds of control. Each carries its edit as `data-edit`, to which the script adds the value.

use maud::{Markup, html};
use serde_json::Value;

use crate::units::printable;

/// A control's identity, which stays the same while the page changes around it.
pub struct Field {
    id: String,
    edit: String,
}

/// One entry of a list to choose from.
pub struct ListItem {
    pub value: String,
    pub label: String,
}

/// What a list shows as chosen.
pub enum Selected {
    Value(String),
    /// Something that cannot be picked, such as a mixture of values.
    Other(&'static str),
}

impl ListItem {
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Self {
        Self { value: value.into(), label: label.into() }
    }

    pub fn plain(value: impl Into<String>) -> Self {
        let value = value.into();
        Self { label: value.clone(), value }
    }
}

impl Field {
    pub fn new(edit: Value) -> Self {
        let words = edit.as_object().into_iter().flatten().filter_map(|(_, word)| word.as_str());
        let id = url::form_urlencoded::byte_serialize(Vec::from_iter(words).join("-").as_bytes()).collect();
        Self { id, edit: edit.to_string() }
    }

    pub fn select(&self, label: &str, choices: &[ListItem], chosen: &Selected) -> Markup {
        self.labelled(label, &html! { select id=(self.id) data-edit=(self.edit) { (entries(choices, chosen)) } })
    }

    /// `value` is None where the teams in view differ.
    pub fn number(&self, label: &str, value: Option<f64>) -> Markup {
        let input = html! {
            input id=(self.id) data-edit=(self.edit) type="number" min="0" step="any" inputmode="decimal"
                value=[value] placeholder=[value.is_none().then_some("differs")];
        };
        self.labelled(label, &input)
    }

    /// `checked` is None where the teams in view differ. `subject` tells it from others with the same label.
    pub fn checkbox(&self, label: &str, subject: &str, checked: Option<bool>) -> Markup {
        html! {
            label.check {
                input id=(self.id) data-edit=(self.edit) type="checkbox" checked[checked == Some(true)]
                    aria-label={ (label) " " (printable(subject)) };
                (label) @if checked.is_none() { " (some)" }
            }
        }
    }

    pub fn button(&self, label: &str) -> Markup {
        html! { button id=(self.id) data-edit=(self.edit) type="button" { (label) } }
    }

    pub fn remove_button(&self, subject: &str) -> Markup {
        html! {
            button.remove id=(self.id) data-edit=(self.edit) type="button" aria-label={ "Remove " (printable(subject)) } { "×" }
        }
    }

    /// A list whose choice waits for a button, so that moving through it by keyboard changes nothing.
    pub fn select_and_submit(&self, label: &str, choices: &[ListItem], button: &str) -> Markup {
        self.form(label, &html! { select id=(self.id) { (entries(choices, &Selected::Other("choose…"))) } }, button)
    }

    pub fn text_and_submit(&self, label: &str, button: &str) -> Markup {
        self.form(label, &html! { input id=(self.id) type="text" autocomplete="off"; }, button)
    }

    fn form(&self, label: &str, control: &Markup, button: &str) -> Markup {
        html! {
            form.field id={ "field-" (self.id) } data-edit=(self.edit) {
                label for=(self.id) { (label) }
                div.row { (control) button { (button) } }
            }
        }
    }

    fn labelled(&self, label: &str, control: &Markup) -> Markup {
        html! { div.field id={ "field-" (self.id) } { label for=(self.id) { (printable(label)) } (control) } }
    }
}

fn entries(choices: &[ListItem], chosen: &Selected) -> Markup {
    let is_chosen = |choice: &ListItem| matches!(chosen, Selected::Value(value) if *value == choice.value);
    html! {
        @if let Selected::Other(label) = chosen { option value="" selected disabled { (label) } }
        @for choice in choices { option value=(choice.value) selected[is_chosen(choice)] { (printable(&choice.label)) } }
    }
}
