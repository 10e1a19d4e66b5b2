//! Sessions, from a generator, a script or transcripts. They know nothing of modes.

mod bind;
mod choice;
mod extra_calls;
mod fit;
mod fit_teams;
mod generate;
mod info;
mod lengths;
mod profile;
pub mod replay;
mod script;
pub mod session;
mod sketch;
mod synthetic;
#[cfg(test)]
mod tests;
mod tools;

pub use bind::Binding;
pub use extra_calls::ExtraCalls;
pub use fit::{FITTED_SERVER, fit};
pub use fit_teams::fit_teams;
pub use info::{DEFAULT_SESSIONS, Warmth, WorkloadFact, WorkloadInfo, WorkloadKind};
pub use synthetic::Workload;
