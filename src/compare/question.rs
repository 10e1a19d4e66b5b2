//! Which options to compare, and for whom.

use crate::claude_code::client::Mode;
use crate::error::{Result, error};
use crate::limits;
use crate::scenario::{Scenario, ScenarioOption};

pub const DEFAULT_MODES: [Mode; 3] = [Mode::True, Mode::False, Mode::Auto];

#[derive(Debug, Clone)]
pub struct Question {
    pub options: Vec<ScenarioOption>,
    /// The option whose work all of them do.
    pub reference: ScenarioOption,
    /// Empty to take the scenario as one setup.
    pub teams: Vec<String>,
}

impl Question {
    /// The scenario's options, or if it has none, the usual modes. `also` is a further mode to include.
    pub fn of(whole: &Scenario, also: Option<Mode>) -> Result<Self> {
        let options = whole.draft.options();
        if options.is_empty() {
            return Self::of_modes(whole, &usual_modes(whole, also)?);
        }
        Ok(Self { reference: options[0].clone(), options, teams: whole.draft.team_names() })
    }

    /// These modes, each on top of the scenario's first option.
    pub fn of_modes(whole: &Scenario, modes: &[Mode]) -> Result<Self> {
        let reference = whole.draft.first_option().with_flags_last();
        let options = distinct_modes(modes)?.into_iter().map(|mode| reference.in_mode(mode)).collect();
        Ok(Self { options, reference, teams: whole.draft.team_names() })
    }

    /// One option, or else the first, for a command that judges a single setup.
    pub fn of_one(whole: &Scenario, option: Option<&ScenarioOption>) -> Self {
        let reference = whole.draft.first_option().with_flags_last();
        let option = option.map_or_else(|| reference.clone(), ScenarioOption::with_flags_last);
        Self { options: vec![option], reference, teams: whole.draft.team_names() }
    }

    /// A scenario without teams counts as one team with no name.
    pub fn team_names(&self) -> Vec<Option<&str>> {
        if self.teams.is_empty() { vec![None] } else { self.teams.iter().map(|team| Some(&**team)).collect() }
    }
}

/// Behind a gateway `unset` is a choice of its own, as the one mode that can fall back.
pub fn usual_modes(whole: &Scenario, also: Option<Mode>) -> Result<Vec<Mode>> {
    let (first, teams) = (whole.draft.first_option(), whole.draft.team_names());
    let mut has_gateway = whole.draft.under(None, &first)?.env().names_a_gateway();
    for team in &teams {
        has_gateway |= whole.draft.under(Some(team), &first)?.env().names_a_gateway();
    }
    Ok(DEFAULT_MODES.into_iter().chain(has_gateway.then_some(Mode::Unset)).chain(also).collect())
}

pub fn distinct_modes(modes: &[Mode]) -> Result<Vec<Mode>> {
    let distinct: indexmap::IndexSet<Mode> = modes.iter().copied().collect();
    if !(1..=limits::OPTIONS).contains(&distinct.len()) {
        return Err(error!("a comparison takes 1 to {} modes", limits::OPTIONS)
            .remedy("`ctxbudget sweep --over threshold` tries every N"));
    }
    Ok(distinct.into_iter().collect())
}
