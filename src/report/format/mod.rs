//! One file for each way to show a document.

pub mod html;
pub mod markdown;
mod sketch;
pub mod terminal;
