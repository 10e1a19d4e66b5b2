//! The servers of a recorded conversation, once a scenario has had its say.

use crate::claude_code::client::sanitise;
use crate::scenario::{Scenario, Server};

/// The scenario's own servers, and then those of `recorded` that stay. A scenario that lists its servers keeps only
/// the recorded ones of which `is_called` holds.
pub fn merged<'s>(
    scenario: &Scenario,
    stated: impl IntoIterator<Item = &'s Server>,
    recorded: &[Server],
    is_called: impl Fn(&str) -> bool,
) -> Vec<Server> {
    let (mut servers, mut taken) = (Vec::new(), foldhash::HashSet::default());
    for server in stated {
        let name = sanitise(&server.name);
        let as_recorded = recorded.iter().find(|recorded| server.takes_recorded_tools && recorded.name == name);
        if taken.insert(name) {
            servers.push(as_recorded.map_or_else(|| server.clone(), |recorded| server.with_recorded_tools(recorded)));
        }
    }
    taken.extend(scenario.draft.dropped_servers.iter().map(|name| sanitise(name)));
    let stays = |name: &String| !taken.contains(name) && (!scenario.draft.lists_servers || is_called(name));
    servers.extend(recorded.iter().filter(|server| stays(&server.name)).cloned());
    servers
}
