//! The groups of a fitted workload, which keep what goes together in real sessions.

use serde::{Deserialize, Serialize};

use crate::claude_code::client::{CacheTtl, Entrypoint};
use crate::error::{Result, error};
use crate::limits;
use crate::scenario::values::{Names, Real, TokenChange, Tokens, Whole};

section! {
    /// Sessions that ran on one setup. Each of its settings holds unless the scenario states its own.
    GroupSection {
        /// Their model. For subagents, the default is their session's.
        model: String,
        /// As client.cacheTtl.
        cache_ttl: CacheTtl,
        /// As client.entrypoint.
        entrypoint: Entrypoint,
        /// As client.autoCompactWindow.
        auto_compact_window: Whole<1, { limits::TOKENS }>,
        /// As client.builtinTools.
        builtin_tools: Names,
        /// As client.baselineOffset. It includes their memory files.
        baseline_offset: TokenChange,
        /// What its sessions are like.
        sessions: Vec<SketchSection>,
    }
}

section! {
    /// The length and the growth of one real session. The workload's tables fill in the rest.
    SketchSection {
        /// How many sessions it stands for. The default is 1.
        count: Whole<1, { limits::SESSIONS }>,
        /// The default is 1.
        prompts: Whole<1, { limits::STEPS }>,
        /// Without those that only search. The default is one for each prompt.
        requests: Whole<1, { limits::STEPS }>,
        /// The time since another session used the same tools and system prompt, unless the workload says how
        /// sessions start.
        idle_seconds: Whole<0, { limits::SECONDS }>,
        /// How many tokens more than the tools and the system prompt a warm start finds cached, or fewer.
        cached_offset: TokenChange,
        /// The size of the first prompt, with any history that the session went on from.
        first_prompt_tokens: Tokens,
        /// Multiplies the outputs.
        output_scale: Real<1000>,
        /// Multiplies the results and the later prompts.
        input_scale: Real<1000>,
        /// How many subagents it starts.
        subagents: Whole<0, { limits::STEPS }>,
        /// The automatic compactions whose re-reading these figures already hold.
        compactions: Whole<0, { limits::STEPS }>,
        /// How often the user runs /compact.
        manual_compactions: Whole<0, { limits::STEPS }>,
    }
}

impl GroupSection {
    pub fn sketches(&self) -> &[SketchSection] {
        self.sessions.as_deref().unwrap_or_default()
    }

    /// How many sessions its sketches stand for.
    pub fn count(&self) -> f64 {
        self.sketches().iter().map(SketchSection::weight).sum()
    }
}

impl SketchSection {
    pub fn weight(&self) -> f64 {
        self.count.map_or(1.0, |count| count.0.into())
    }
}

pub fn check_groups(groups: &[GroupSection]) -> Result<()> {
    if groups.len() > limits::GROUPS {
        return Err(error!("there are more groups than the limit of {}", limits::GROUPS).remedy("remove some"));
    }
    match groups.iter().position(|group| group.sketches().is_empty()) {
        Some(place) => {
            Err(error!("group {} has no sessions", place + 1)
                .remedy("remove it, or run `ctxbudget replay --fit` again"))
        }
        None => Ok(()),
    }
}
