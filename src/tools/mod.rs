//! The tools for catalogs. They work on tool definitions, and simulate no session.

pub mod build_preset;
pub mod count;
pub mod diff;
mod schema;
pub mod search;
pub mod slim;
