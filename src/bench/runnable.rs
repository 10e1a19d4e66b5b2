//! Which differences between options `claude` can be given, and which exist only in the simulator.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::claude_code::client::env::parse_switch;
use crate::claude_code::client::{COMPACT_WINDOW_VARIABLE, CacheTtl, Client, Role, region};
use crate::claude_code::config::ClientConfig;
use crate::error::{Error, Result};
use crate::scenario::Scenario;

/// Runs of two such options would be the same, and their noise would pass for the option's effect.
pub fn refuse_unappliable(options: &[(String, Scenario)]) -> Result<()> {
    for (position, (name, scenario)) in options.iter().enumerate() {
        for (earlier_name, earlier) in &options[..position] {
            if let Some((key, rival)) = outranked_difference(earlier, scenario) {
                let cause = format!("option `{name}` would run like `{earlier_name}`: in both, {rival} outranks {key}");
                let error =
                    Error::new(cause).remedy(format!("vary {rival} in place of {key}, or take it out of the scenario"));
                return Err(scenario.draft.locate(error, &["options", name]));
            }
            if let Some(key) = unappliable_difference(earlier, scenario) {
                let cause = format!(
                    "option `{name}` cannot really be run: it differs from `{earlier_name}` in `{key}`, \
                     which no setting of `claude` applies"
                );
                let remedy = "vary only model, env, permissions.deny, client.cacheTtl, client.autoCompactWindow, \
                    which servers there are, and their alwaysLoad. To measure a toolset or a gateway, capture it \
                    as a server of another name";
                return Err(scenario.draft.locate(Error::new(cause).remedy(remedy), &["options", name]));
            }
        }
    }
    Ok(())
}

/// `wanted` has the settings in which an option differs from others, and `lifted` the rules that only others have.
pub fn refuse_overruled(option: &str, wanted: &Value, lifted: &[&String], client: &ClientConfig) -> Result<()> {
    let error = |cause: &str| Error::new(format!("option `{option}` cannot really be run: {cause}"));
    if let Err(obstacle) = client.refuse_overruled(wanted) {
        return Err(error("managed settings outrank it").remedy(obstacle.to_string()));
    }
    let stays_on = |(_, variable): &(&str, &str)| {
        wanted["env"][variable].as_str().is_some_and(|value| parse_switch(value) != Some(true))
    };
    if let Some((setting, variable)) = client.switches().find(stays_on) {
        return Err(error(&format!("your setting `{setting}` does what {variable} does, for every option"))
            .remedy("take that setting out for the series"));
    }
    match client.settings.deny_rules().find(|(rule, _)| lifted.iter().any(|lifted| *lifted == rule)) {
        Some((rule, place)) => Err(error(&format!("{place} denies `{rule}`, and no option can lift a rule of a file"))
            .remedy("take the rule out of that file for the series; the options that have it still get it")),
        None => Ok(()),
    }
}

/// Under these policies the client exits at once when it is given servers by a flag.
pub fn refuse_managed_servers(client: &ClientConfig) -> Result<()> {
    let policy = match client.settings.managed_value("disableSideloadFlags") == true {
        true => "disableSideloadFlags",
        false if client.machine.managed_servers().exists() => "managed-mcp.json",
        false => return Ok(()),
    };
    Err(Error::new(format!("your organisation's {policy} keeps bench from choosing each run's servers"))
        .remedy("run the series on a machine without that policy"))
}

/// These say where requests and credentials go. A scenario only describes them, and keeps no more of a URL
/// than its host, so runs take them from the user's own environment.
pub fn is_route(variable: &str) -> bool {
    let variable = variable.to_ascii_uppercase();
    region::provider_of_variable(&variable).is_some()
        || variable.starts_with("CLAUDE_CODE_USE_")
        || variable.ends_with("_BASE_URL")
        || variable.ends_with("_PROXY")
}

/// A key in which two options differ to no effect, and what outranks it.
fn outranked_difference(one: &Scenario, other: &Scenario) -> Option<(&'static str, &'static str)> {
    let [own_lifetime, others_lifetime] =
        [one, other].map(|own| own.draft.file.client.as_ref().and_then(|client| client.cache_ttl));
    let (one, other) = (&one.settings, &other.settings);
    let shared =
        |variable: &str| one.env.text(variable).is_some() && one.env.text(variable) == other.env.text(variable);
    let lifetime_variables =
        [CacheTtl::FiveMinutes.variable(), Role::Session.cache_lifetime_variable(), CacheTtl::OneHour.variable()];
    if one.auto_compact_window != other.auto_compact_window && shared(COMPACT_WINDOW_VARIABLE) {
        Some(("client.autoCompactWindow", COMPACT_WINDOW_VARIABLE))
    } else if one.env.text("ANTHROPIC_MODEL") != other.env.text("ANTHROPIC_MODEL")
        && one.model.is_some()
        && one.model == other.model
    {
        Some(("ANTHROPIC_MODEL", "`model`"))
    } else if own_lifetime != others_lifetime && Client::new(one).tariff.ttl == Client::new(other).tariff.ttl {
        let is_set = |variable: &&str| shared(variable) && one.env.switch(variable) != Some(false);
        lifetime_variables.into_iter().find(is_set).map(|variable| ("client.cacheTtl", variable))
    } else {
        None
    }
}

/// The first key in which two scenarios differ, of those that only the simulator can honour.
fn unappliable_difference(one: &Scenario, other: &Scenario) -> Option<String> {
    let (one, other) = (described_only(one, other), described_only(other, one));
    one.keys().chain(other.keys()).find(|key| one.get(*key) != other.get(*key)).cloned()
}

/// By dotted key, the values of a scenario that an invocation does not apply. A server that `other` lacks is applied
/// by being started, but only as it is: whole, and with nothing in front of it.
fn described_only(scenario: &Scenario, other: &Scenario) -> BTreeMap<String, Value> {
    let is_shared = |server: &str| other.servers.iter().any(|known| known.name == server);
    let is_applied = |keys: &[&str]| match keys {
        ["name" | "model" | "options" | "teams" | "budget", ..] => true,
        ["permissions", "deny"] | ["client", "cacheTtl" | "autoCompactWindow"] => true,
        ["env", variable] => !is_route(variable),
        ["servers", _, "alwaysLoad"] => true,
        ["servers", _] | ["servers", _, "via" | "only"] => false,
        ["servers", server, ..] => !is_shared(server),
        _ => false,
    };

    let file = serde_json::to_value(&scenario.draft.file).expect("every key of a scenario is a string");
    let mut values = BTreeMap::new();
    let mut pending = vec![(Vec::new(), &file)];
    while let Some((keys, value)) = pending.pop() {
        match value {
            _ if is_applied(&keys) => {}
            Value::Object(entries) if keys.len() < 3 => {
                pending.extend(entries.iter().map(|(key, inner)| ([&keys[..], &[key.as_str()]].concat(), inner)));
            }
            _ => {
                values.insert(keys.join("."), value.clone());
            }
        }
    }
    values
}
