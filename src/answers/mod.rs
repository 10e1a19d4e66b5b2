//! Each command's answer, as plain data that is also its JSON document.

#[cfg(feature = "cli")]
pub mod audit;
pub mod bench;
pub mod check;
pub mod compare;
pub mod diff;
pub mod gate;
pub mod inputs;
pub mod listings;
pub mod plan;
pub mod price;
pub mod profile;
pub mod replay;
pub mod sweep;

pub use gate::GateStatus;
