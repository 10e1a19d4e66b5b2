//! Results as people and other programs read them. Nothing here knows how a result was computed.

pub mod chart;
pub mod csv;
mod document;
pub mod format;
mod terms;
pub mod views;

pub use document::Document;
