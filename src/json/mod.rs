//! JSON as people write it, with errors that point into the file.

mod relax;
mod size;
mod source;
mod tree;

pub use relax::replace_lone_surrogates;
pub use size::{check_values, openings};
pub use source::{JsonFile, from_value, syntax_error};
pub use tree::{JsonStyle, Tree, write_string};
