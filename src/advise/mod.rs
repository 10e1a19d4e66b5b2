//! Advice. An adviser only proposes a change. The judge decides, so every command that advises shows the same list.

mod advice;
mod advisers;
mod bisect;
mod break_even;
mod deny;
mod follow_up;
mod headroom;
mod proposal;
mod recommendation;
mod recorded_saving;
mod search;
mod settings_change;
mod subagents;
mod usage;
mod ways;
mod words;

pub use advice::{Advice, advise, gateway_finding};
pub use advisers::Surroundings;
pub use break_even::{BreakEven, break_even};
pub use headroom::{Headroom, Room, headroom};
pub use proposal::Proposal;
pub use recommendation::{DenyRules, Recommendation, recommend};
pub use settings_change::{Rollout, SettingsChange};
pub use usage::{CallCounts, ServerUse, ToolUse};
pub use ways::{Way, Ways};
