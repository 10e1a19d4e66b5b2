//! One file for each way to show a document.

pub mod html;
pub mod markdown;
pub mod terminal;
