//! What the reviewer has made of the scenario, and the comparison that it asks for.
//!
//! A change to the setup goes into one more option, the what-if, so that it is compared with what there was.
//! A change to the work or to a team's size goes into the scenario, since all options must share it.

mod edit;
mod options;
mod setup;
mod work;

pub use edit::Edit;
pub use work::has_own_shape;

use super::origin::PageSource;
use crate::claude_code::client::{Client, Mode};
use crate::compare::{Question, Study, refuse_if_too_long, usual_modes};
use crate::error::Result;
use crate::scenario::{Patch, Scenario, ScenarioDraft, ScenarioOption};

const WHAT_IF: &str = "what if";

named_enum! {
    pub enum Comparing {
        /// Values of ENABLE_TOOL_SEARCH, each on the setup that the controls show.
        Modes = "modes",
        /// The options, side by side.
        Options = "options",
    }
}

#[derive(Clone)]
pub struct Review {
    /// The scenario with the options that were kept, and without the what-if.
    base: ScenarioDraft,
    /// The option that the controls show, or that the what-if grew from.
    start: ScenarioOption,
    /// The what-if's whole patch. None until it differs from `start`.
    what_if: Option<Patch>,
    pub comparing: Comparing,
    /// The team that the controls show and change. None for all of them.
    pub team: Option<String>,
}

/// A review, resolved.
pub struct ResolvedReview {
    /// What is downloaded.
    pub draft: ScenarioDraft,
    /// The command that gives the same figures for that download.
    pub command: String,
    pub compared: Study,
    /// What the controls show: one setup for each team in view.
    pub setups: Vec<TeamSetup>,
}

pub struct TeamSetup {
    /// None in a scenario without teams.
    pub team: Option<String>,
    pub scenario: Scenario,
}

impl Review {
    pub fn new(base: ScenarioDraft) -> Self {
        let comparing = if base.options().is_empty() { Comparing::Modes } else { Comparing::Options };
        Self { start: base.first_option(), what_if: None, comparing, team: None, base }
    }

    /// Without a file or a kept option there is nothing to compare a change with, so it goes into the scenario.
    pub fn is_first_draft(&self) -> bool {
        !self.base.is_from_a_file() && self.base.options().is_empty()
    }

    pub fn has_what_if(&self) -> bool {
        self.what_if.is_some()
    }

    pub fn start_name(&self) -> &str {
        &self.start.name
    }

    /// A scenario without options is its own only one.
    pub fn kept_options(&self) -> Vec<ScenarioOption> {
        let options = self.base.options();
        if options.is_empty() { vec![self.base.first_option()] } else { options }
    }

    /// The option that the controls show.
    pub fn shown(&self) -> ScenarioOption {
        self.what_if.clone().map_or_else(|| self.start.clone(), |patch| ScenarioOption::new(self.what_if_name(), patch))
    }

    /// A scenario that was downloaded earlier may already have an option of the usual name.
    pub fn what_if_name(&self) -> String {
        let kept = self.kept_options();
        let numbered = (2..).map(|number| format!("{WHAT_IF} {number}"));
        let mut names = std::iter::once(WHAT_IF.to_owned()).chain(numbered);
        names.find(|name| kept.iter().all(|option| option.name != *name)).expect("the names never end")
    }

    /// A scenario without teams counts as one team with no name.
    fn all_teams(&self) -> Vec<Option<String>> {
        let teams = self.base.team_names();
        if teams.is_empty() { vec![None] } else { teams.into_iter().map(Some).collect() }
    }

    fn teams_in_view(&self) -> Vec<Option<String>> {
        if self.team.is_some() { vec![self.team.clone()] } else { self.all_teams() }
    }

    /// Fails wherever the comparison would, so that only a review with an answer is accepted.
    pub fn study(&self, origin: &PageSource) -> Result<ResolvedReview> {
        let (mut draft, shown) = (self.base.clone(), self.shown());
        if self.has_what_if() {
            let options = self.kept_options().into_iter().chain([shown.clone()]);
            draft.file.options = Some(options.map(|option| (option.name, option.patch)).collect());
        }
        let mut scenario = origin.scenario.redrafted(draft.clone())?;
        let setup = |team: Option<String>| Ok(TeamSetup { scenario: scenario.under(team.as_deref(), &shown)?, team });
        let setups = self.teams_in_view().into_iter().map(setup).collect::<Result<Vec<_>>>()?;

        let mut words = vec!["ctxbudget".to_owned(), "compare".to_owned(), origin.download_name()];
        let question = match self.comparing {
            Comparing::Options => Question::of(&scenario, None)?,
            Comparing::Modes => {
                if draft.file.options.is_some() {
                    words.extend(option_flag(&shown.name));
                    let mut chosen = draft.clone();
                    chosen.file.options = Some([(shown.name, shown.patch)].into());
                    scenario = scenario.redrafted(chosen)?;
                }
                let modes = modes_to_compare(&scenario, &setups)?;
                words.extend(["--modes".to_owned(), Vec::from_iter(modes.iter().map(Mode::to_string)).join(",")]);
                Question::of_modes(&scenario, &modes)?
            }
        };
        let compared = Study::new(&scenario, &question)?;
        refuse_if_too_long(compared.requests()?)?;
        let command = shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str));
        Ok(ResolvedReview { draft, command: command.expect("only a NUL can fail"), compared, setups })
    }
}

impl TeamSetup {
    pub fn mode(&self) -> Mode {
        Client::new(&self.scenario.settings).mode
    }
}

/// The usual modes, and each `auto:N` that the controls show.
fn modes_to_compare(scenario: &Scenario, setups: &[TeamSetup]) -> Result<Vec<Mode>> {
    let thresholds = setups.iter().map(TeamSetup::mode).filter(|mode| matches!(mode, Mode::AutoAt(_)));
    let modes: indexmap::IndexSet<Mode> = usual_modes(scenario, None)?.into_iter().chain(thresholds).collect();
    Ok(modes.into_iter().collect())
}

fn option_flag(name: &str) -> Vec<String> {
    if name.starts_with('-') { vec![format!("--option={name}")] } else { vec!["--option".to_owned(), name.to_owned()] }
}
