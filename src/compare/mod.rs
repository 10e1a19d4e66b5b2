//! The one comparison: the same sessions under any options, and what can be concluded from them.
//!
//! A [`Study`] holds each team's [`OptionSet`]. [`Sessions`] runs the sessions under every option, whether they are
//! generated, scripted or recorded. [`Results`] holds those runs, and repeats them under each assumption. [`judge`]
//! then decides what works and what wins, and a [`Ranking`] shows its result beside the figures.

mod accuracy;
mod added_calls;
mod assessment;
mod assumptions;
mod breach;
pub mod budget;
mod estimated_sizes;
mod flaws;
pub mod judge;
mod metric;
mod option_result;
mod options;
pub mod phrases;
mod prepared;
mod price_verdict;
pub mod price_words;
mod question;
mod ranking;
mod results;
mod runs;
mod sample;
mod saving_source;
mod server_change;
mod sessions;
mod study;
mod summarise;
#[cfg(test)]
mod tests;
mod timeline;
mod verdict;
mod weighted;

pub use breach::{Breach, who};
pub use judge::{Confidence, Judgement, Status};
pub use metric::Metric;
pub use option_result::{CostChange, OptionResult};
pub use options::{OptionName, OptionSet, ResolvedOption, Variation};
pub use question::{DEFAULT_MODES, Question, distinct_modes, usual_modes};
pub use ranking::{Ranking, Trial};
pub use results::{Depth, Results};
pub use runs::{OptionInfo, Runs};
pub use sample::Sample;
pub use server_change::ServerChange;
pub use sessions::{KeptSessions, Sessions, refuse_if_too_long};
pub use study::Study;
pub use summarise::summarise;
pub use timeline::TimelineRequest;
pub use verdict::{contrast, verdict_with};
