//! Each team's name, size and bill, over the days for which it sent telemetry.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::event::Word;
use super::outline::SessionOutline;
use crate::claude_code::transcript::names::Name;
use crate::claude_code::transcript::recording::NO_TEAM;
use crate::limits;

const OTHER_TEAMS: &str = "other teams";
const DAYS_IN_A_MONTH: f64 = 365.25 / 12.0;
/// A longer silence of everyone is a time in which nothing was collected, or follows a clock that was wrong.
const LONGEST_SILENCE_DAYS: i64 = 14;
/// A team can be silent over a long weekend.
const USUAL_SILENCE_DAYS: i64 = 3;

#[derive(Debug)]
pub struct TeamUse {
    pub name: Name,
    /// Zero if the records name no one.
    pub people: usize,
    pub usd: f64,
    /// The days that its figures cover, with those on which it did nothing.
    pub days: i64,
    /// The places of its sessions in the fleet.
    pub(super) sessions: Vec<usize>,
}

impl TeamUse {
    pub fn monthly_usd(&self) -> f64 {
        self.usd * DAYS_IN_A_MONTH / self.days as f64
    }

    pub fn sessions_per_month(&self) -> f64 {
        self.sessions.len() as f64 * DAYS_IN_A_MONTH / self.days as f64
    }
}

/// Gives the sessions of one team the same word for it, and returns the name to show for each word. Spellings that differ
/// only in case are one team. A name is hidden if it is an address, or if only one person has it and the attribute could
/// be that person's own.
pub fn settle_names(sessions: &mut [SessionOutline], words: &[Name], names_a_group: bool) -> HashMap<Word, Name> {
    let (mut counts, mut people) = (HashMap::<Word, usize>::default(), HashMap::<Word, HashSet<_>>::default());
    for (team, person) in sessions.iter().filter_map(|session| Some((session.team?, session.person))) {
        *counts.entry(team).or_default() += 1;
        people.entry(team).or_default().extend(person);
    }
    let mut spellings = BTreeMap::<String, Vec<Word>>::new();
    counts.keys().for_each(|&team| spellings.entry(words[team as usize].to_lowercase()).or_default().push(team));
    let (mut settled, mut names, mut hidden) = (HashMap::default(), HashMap::default(), 0);
    for alike in spellings.values() {
        let Some(&commonest) = alike.iter().max_by_key(|&&team| (counts[&team], &words[team as usize])) else {
            continue;
        };
        let name = &words[commonest as usize];
        let is_one_person = || alike.iter().flat_map(|team| &people[team]).collect::<HashSet<_>>().len() == 1;
        let is_private = name.contains('@') || !names_a_group && is_one_person();
        hidden += usize::from(is_private);
        let shown = if is_private {
            &format!("unnamed team {hidden}")
        } else {
            &name[..name.floor_char_boundary(limits::OPTION_NAME_BYTES)]
        };
        names.insert(commonest, Name::from(shown));
        settled.extend(alike.iter().map(|&team| (team, commonest)));
    }
    sessions.iter_mut().for_each(|session| session.team = session.team.map(|team| settled[&team]));
    names
}

/// A session that names no team takes that of its person's next session that does, or else of their last. Teams are
/// often named only after collecting began, and the same people would then count twice. `sessions` are in order of time.
pub fn fill_in(sessions: &mut [SessionOutline]) {
    let mut teams: HashMap<_, _> = sessions.iter().filter_map(|session| session.person.zip(session.team)).collect();
    for session in sessions.iter_mut().rev() {
        session.team = session.team.or_else(|| teams.get(&session.person?).copied());
        teams.extend(session.person.zip(session.team));
    }
}

/// The costliest first. Past the limit on a scenario's teams, the cheapest count as one.
pub fn uses(sessions: &[SessionOutline], names: &HashMap<Word, Name>) -> Vec<TeamUse> {
    let mut by_name = IndexMap::<Name, Vec<usize>>::new();
    for (place, session) in sessions.iter().enumerate() {
        by_name
            .entry(session.team.map_or_else(|| NO_TEAM.into(), |team| names[&team].clone()))
            .or_default()
            .push(place);
    }
    let usd = |places: &[usize]| places.iter().map(|&place| sessions[place].usd).sum::<f64>();
    by_name.sort_by_cached_key(|_, places| std::cmp::Reverse(usd(places).to_bits()));
    if by_name.len() > limits::TEAMS {
        let others = by_name.split_off(limits::TEAMS - 1).into_values().flatten();
        by_name.entry(OTHER_TEAMS.into()).or_default().extend(others);
    }
    let days_of_all = active_days(sessions.iter());
    let team = |(name, places): (Name, Vec<usize>)| {
        let own = || places.iter().map(|&place| &sessions[place]);
        let people = own().filter_map(|session| session.person).collect::<HashSet<_>>().len();
        TeamUse {
            name,
            people,
            usd: usd(&places),
            days: days_covered(&active_days(own()), &days_of_all),
            sessions: places,
        }
    };
    by_name.into_iter().map(team).collect()
}

/// Counted from 1970 in UTC, in their order.
fn active_days<'s>(sessions: impl Iterator<Item = &'s SessionOutline>) -> Vec<i64> {
    let times = sessions.filter_map(|session| session.span).flat_map(<[f64; 2]>::from);
    BTreeSet::from_iter(times.map(|seconds| seconds as i64 / 86_400)).into_iter().collect()
}

/// A team that began to send later than the others, or ended sooner, has a shorter time. Its silence at either end counts
/// only if it is no longer than one in between.
fn days_covered(own: &[i64], of_all: &[i64]) -> i64 {
    let longest_silence = own.array_windows().map(|[before, after]| after - before - 1).max();
    let (from, to) = match (own, longest_silence.map(|days| days.max(USUAL_SILENCE_DAYS))) {
        ([first, .., last], Some(silence)) => {
            let [began, ended] = [of_all[0], of_all[of_all.len() - 1]];
            (if first - began > silence { *first } else { began }, if ended - last > silence { *last } else { ended })
        }
        _ => (i64::MIN, i64::MAX),
    };
    let stretches = of_all.chunk_by(|before, after| after - before <= LONGEST_SILENCE_DAYS);
    stretches.map(|days| (days[days.len() - 1].min(to) - days[0].max(from) + 1).max(0)).sum::<i64>().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_scaled_from_the_days_on_which_a_team_could_have_sent() {
        let four_weeks = Vec::from_iter(100..128);
        assert_eq!(days_covered(&[102, 103, 106, 125], &four_weeks), 28);
        assert_eq!(days_covered(&[110], &four_weeks), 28);
        assert_eq!(days_covered(&Vec::from_iter(121..128), &four_weeks), 7);
        let with_a_wrong_clock = [vec![3], four_weeks].concat();
        assert_eq!(days_covered(&with_a_wrong_clock, &with_a_wrong_clock), 29);
    }
}
