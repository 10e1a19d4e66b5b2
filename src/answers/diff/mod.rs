//! What does this change cost, and does it break a caller?

mod findings;
mod limits;
mod result;
mod sides;

pub use findings::FailOn;
pub use limits::read_limits;
pub use result::Diff;
pub use sides::{DiffQuestion, diff};
