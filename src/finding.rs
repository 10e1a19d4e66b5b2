//! What is worth telling the user beside an answer, as data.
//!
//! Each module lists what it can find in an enum of its own, declared with [`facts!`]. A variant's name
//! is the finding's code, its fields are the figures, and its `#[display]` attribute is the sentence.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use derive_more::{Deref, DerefMut, IntoIterator};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Declares the enum of things that one module can find.
macro_rules! facts {
    ($(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, derive_more::Display)]
        #[serde(tag = "code", content = "figures", rename_all = "kebab-case", rename_all_fields = "camelCase")]
        pub enum $name { $($variants)* }

        impl $crate::finding::Fact for $name {
            fn code_and_figures(&self) -> serde_json::Value {
                serde_json::to_value(self).expect("every key of a fact is a string")
            }
        }
    };
}
pub(crate) use facts;

/// One variant of an enum that [`facts!`] declares.
pub trait Fact: Debug + Display + Send + Sync + std::panic::RefUnwindSafe + 'static {
    fn code_and_figures(&self) -> Value;
}

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The answer rests on this, and the scenario does not state it.
    Assumption,
    /// A setting has no effect, or a figure is less sure than it looks.
    Warning,
    /// Grave, but no reason to fail a gate.
    Caution,
    /// It fails a gate.
    Problem,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FoundIn {
    Team,
    Option,
    Agent,
}

/// One thing that was found. It serialises as its code, severity, subject, figures and message.
#[derive(Debug, Clone)]
pub struct Finding {
    severity: Severity,
    subject: String,
    /// Where it was found, from the outside in. Empty for the session itself.
    places: Vec<(FoundIn, String)>,
    fact: Arc<dyn Fact>,
}

/// The findings of one result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deref, DerefMut, IntoIterator)]
pub struct Findings(Vec<Finding>);

impl Finding {
    pub(crate) fn new(severity: Severity, subject: impl Into<String>, fact: impl Fact) -> Self {
        Self { severity, subject: subject.into(), places: Vec::new(), fact: Arc::new(fact) }
    }

    pub(crate) fn assumption(subject: impl Into<String>, fact: impl Fact) -> Self {
        Self::new(Severity::Assumption, subject, fact)
    }

    pub(crate) fn warning(subject: impl Into<String>, fact: impl Fact) -> Self {
        Self::new(Severity::Warning, subject, fact)
    }

    pub(crate) fn caution(subject: impl Into<String>, fact: impl Fact) -> Self {
        Self::new(Severity::Caution, subject, fact)
    }

    pub(crate) fn problem(subject: impl Into<String>, fact: impl Fact) -> Self {
        Self::new(Severity::Problem, subject, fact)
    }

    pub(crate) fn in_agent(self, agent: &str) -> Self {
        self.within(FoundIn::Agent, agent)
    }

    pub(crate) fn within(mut self, place: FoundIn, name: &str) -> Self {
        self.places.insert(0, (place, name.to_owned()));
        self
    }

    /// What kind of thing was found, such as `over-startup-tokens`. Codes do not change between releases.
    pub fn code(&self) -> String {
        self.fact.code_and_figures()["code"].as_str().unwrap_or_default().to_owned()
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What it is about: a server, a tool, an agent, a variable or a key of the scenario.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Its figures by name, or null if it has none.
    pub fn figures(&self) -> Value {
        self.fact.code_and_figures()["figures"].clone()
    }

    fn identity(&self) -> impl std::hash::Hash + Eq + use<> {
        (self.severity, self.subject.clone(), self.places.clone(), self.fact.code_and_figures().to_string())
    }
}

impl PartialEq for Finding {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("code", &self.code())?;
        map.serialize_entry("severity", &self.severity)?;
        map.serialize_entry("subject", &self.subject)?;
        for (place, name) in &self.places {
            map.serialize_entry(place, name)?;
        }
        map.serialize_entry("figures", &self.figures())?;
        map.serialize_entry("message", &self.to_string())?;
        map.end()
    }
}

impl Findings {
    pub fn of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.iter().filter(move |finding| finding.severity == severity)
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.of(severity).next().is_some()
    }

    pub fn messages(&self, severity: Severity) -> Vec<String> {
        self.of(severity).map(Finding::to_string).collect()
    }

    /// Those that `known` does not have.
    pub fn beyond(self, known: &Self) -> impl Iterator<Item = Finding> + use<> {
        let known: foldhash::HashSet<_> = known.iter().map(Finding::identity).collect();
        self.into_iter().filter(move |finding| !known.contains(&finding.identity()))
    }

    /// The findings of several teams. What all of them have is said once, and the rest with its team. A scenario without
    /// teams has one, with no name.
    pub fn of_teams<'a>(teams: impl Iterator<Item = (Option<&'a str>, &'a Self)> + Clone) -> Self {
        let mut common = teams.clone().next().map(|(_, findings)| findings.clone()).unwrap_or_default();
        for (_, findings) in teams.clone() {
            let own: foldhash::HashSet<_> = findings.iter().map(Finding::identity).collect();
            common.0.retain(|finding| own.contains(&finding.identity()));
        }
        let mut all = common.clone();
        for (team, findings) in teams {
            let own = findings.clone().beyond(&common);
            all.extend(own.map(|finding| finding.within(FoundIn::Team, team.unwrap_or_default())));
        }
        all
    }

    /// Keeps the first of equal findings.
    pub fn distinct(mut self) -> Self {
        let mut seen = foldhash::HashSet::default();
        self.0.retain(|finding| seen.insert(finding.identity()));
        self
    }
}

impl FromIterator<Finding> for Findings {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        Self(findings.into_iter().collect())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, (place, name)) in self.places.iter().enumerate() {
            let (first, later) = match place {
                FoundIn::Team => ("Team", ", team"),
                FoundIn::Option => ("With", ", with"),
                FoundIn::Agent => ("Agent", ", agent"),
            };
            let name = if *place == FoundIn::Option { &format!("“{name}”") } else { name };
            write!(f, "{} {name}", if depth == 0 { first } else { later })?;
        }
        write!(f, "{}{}", if self.places.is_empty() { "" } else { ": " }, self.fact)
    }
}
