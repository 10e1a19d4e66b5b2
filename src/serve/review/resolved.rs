//! A review as a download and a command, and the comparison that those two give.
//!
//! The comparison is made from nothing but that text and those words, so the page cannot disagree with its command.

use super::{Comparing, Review};
use crate::claude_code::client::{Client, Mode};
use crate::compare::{Study, refuse_if_too_long, usual_modes};
use crate::error::Result;
use crate::scenario::Scenario;
use crate::serve::origin::PageSource;
use crate::units::distinct;

pub struct ResolvedReview {
    /// What is downloaded.
    pub text: String,
    pub whole: Scenario,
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
    /// Its place among the teams of the comparison, and then among their options.
    pub place: (usize, usize),
}

impl Review {
    /// Fails wherever the comparison would, so that only a review with an answer is accepted.
    pub fn resolve(&self, origin: &PageSource) -> Result<ResolvedReview> {
        let text = self.whole().text_for(&origin.download_path);
        let whole = origin.read(&text)?;
        let (shown, options) = (self.shown().name, self.compared_options());
        let shown = whole.draft.options().into_iter().find(|option| option.name == shown);
        let shown = shown.unwrap_or_else(|| whole.draft.first_option());

        let option_place = options.iter().position(|name| *name == shown.name).unwrap_or(0);
        let mut setups = Vec::new();
        for (team_place, team) in self.all_teams().into_iter().enumerate() {
            let scenario = whole.under(team.as_deref(), &shown)?;
            setups.push(TeamSetup { team, scenario, place: (team_place, option_place) });
        }

        let mut arguments = vec![origin.download_name()];
        if options != Vec::from_iter(whole.draft.options().into_iter().map(|option| option.name)) {
            arguments.extend(options.iter().flat_map(|name| option_flag(name)));
        }
        if self.comparing() == Comparing::Modes {
            arguments.extend(["--modes".to_owned(), modes_to_compare(&whole, &setups)?]);
        }
        let compared = (origin.interpret)(&whole, &arguments)?;
        refuse_if_too_long(compared.requests()?)
            .map_err(|error| error.remedy("simulate fewer sessions, or remove some options"))?;

        let words = ["ctxbudget", "compare"].into_iter().chain(arguments.iter().map(String::as_str));
        let command = shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL can fail");
        setups.retain(|setup| self.team().is_none() || setup.team.as_deref() == self.team());
        Ok(ResolvedReview { text, whole, command, compared, setups })
    }

    /// Their names. Empty for a scenario that has none.
    fn compared_options(&self) -> Vec<String> {
        let what_if = self.has_what_if().then(|| self.what_if_name());
        match self.comparing() {
            Comparing::Change => [self.start().name].into_iter().chain(what_if).collect(),
            Comparing::Options => self.kept_options().into_iter().map(|option| option.name).chain(what_if).collect(),
            Comparing::Modes if what_if.is_none() && self.base.options().is_empty() => Vec::new(),
            Comparing::Modes => vec![self.shown().name],
        }
    }
}

impl TeamSetup {
    pub fn mode(&self) -> Mode {
        Client::new(&self.scenario.settings).mode
    }
}

/// The usual modes, and each `auto:N` that a team has.
fn modes_to_compare(whole: &Scenario, setups: &[TeamSetup]) -> Result<String> {
    let thresholds = setups.iter().map(TeamSetup::mode).filter(|mode| matches!(mode, Mode::AutoAt(_)));
    let modes = usual_modes(whole, None)?.into_iter().chain(thresholds);
    Ok(distinct(modes.map(|mode| mode.to_string())).join(","))
}

fn option_flag(name: &str) -> Vec<String> {
    if name.starts_with('-') { vec![format!("--option={name}")] } else { vec!["--option".to_owned(), name.to_owned()] }
}
