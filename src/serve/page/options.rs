//! The list of options, and the ways to keep or drop the what-if.

use maud::{Markup, html};
use serde_json::json;

use super::fields::{Field, ListItem, Selected};
use crate::serve::review::Review;
use crate::units::printable;

pub fn controls(review: &Review) -> Markup {
    let (kept, billed) = (review.kept_options(), review.billed_option());
    let unseen_billed = billed.as_ref().filter(|name| **name != kept[0].name);
    let names = Vec::from_iter(kept.iter().map(|option| ListItem::plain(&option.name)));
    let idle = !review.has_what_if();
    let keep = Field::new(json!({ "kind": "keep" }));
    html! {
        ul #kept {
            @for option in &kept {
                @let remove = Field::new(json!({ "kind": "removeOption", "option": option.name }));
                li.field.row id=(remove.part_id("row")) {
                    span.name {
                        (printable(&option.name))
                        @if billed.as_ref() == Some(&option.name) { " " small { "the known bills are for this" } }
                    }
                    @if kept.len() > 1 { (remove.remove_button(&option.name)) }
                }
            }
            // The row is always there, so that the first change does not move the controls under the pointer.
            li.field.row #what-if {
                span.name { (review.what_if_name()) " " small { @if idle { "no changes yet" } @else { "your changes" } } }
                (Field::new(json!({ "kind": "discard" })).button("Discard", !idle))
            }
        }
        @if let Some(name) = unseen_billed {
            p.hint #unseen-billed {
                "The known bills were paid for “" (printable(name)) "”. It is left out here, and stays in the download."
            }
        }
        (keep.form(&html! {
            label for="keep" { "Keep your changes as an option, named" }
            div.row {
                input #keep name="name" type="text" autocomplete="off" disabled[idle];
                button disabled[idle] { "Keep" }
            }
        }))
        @if review.can_adopt() {
            div.field #adopting { (Field::new(json!({ "kind": "adopt" })).button("This is what I have today", !idle)) }
        }
        @if kept.len() > 1 {
            (Field::new(json!({ "kind": "showOption" })).select("Start changes from", &names, &Selected::Value(review.start().name)))
        }
    }
}
