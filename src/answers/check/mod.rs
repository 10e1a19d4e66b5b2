//! Does it fit, does search turn on, and why?

mod all_teams;
mod findings;
mod setup;
mod threshold;

pub use all_teams::check;
pub use findings::CheckFact;
pub use setup::{Checked, Placement, ServerLoad, ServerState, of_option};
