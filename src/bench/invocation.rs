//! How `claude` is started so that an option really holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::expected::Expected;
use super::runnable::{is_route, refuse_overruled, refuse_unappliable};
use crate::answers::bench::ShownSettings;
use crate::claude_code::client::settings_file::{Restated, WINDOW_KEY, outranking_variables, rivals, settings_json};
use crate::claude_code::client::{
    COMPACT_WINDOW_VARIABLE, CacheTtl, Client, Decision, MODE_VARIABLE, Mode, Settings, ToolRules, VARIABLES,
    server_prefix,
};
use crate::claude_code::config::ClientConfig;
use crate::error::{Result, error};
use crate::json::JsonFile;
use crate::mcp::entry::scalar;
use crate::mcp::secrets::Secrets;
use crate::scenario::Scenario;
use crate::setup::SizedSetup;

/// Either would let one run differ from the next.
const STEADYING_VARIABLES: [&str; 2] = ["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "DISABLE_AUTOUPDATER"];

/// The user's servers, as their config has them. Not `Debug`, since it holds secrets.
#[derive(Default)]
pub struct McpConfig {
    path: Option<PathBuf>,
    servers: Map<String, Value>,
}

/// One option, as `claude` is to be given it. Not `Debug`, since it holds secrets.
pub struct Invocation {
    pub name: String,
    /// As the scenario states them. An empty value stands for a variable that is unset.
    env: BTreeMap<String, String>,
    stated: Settings,
    /// What `--settings` gets. It has each setting by its variable too, which no file or shell can outrank.
    settings: Value,
    servers: Map<String, Value>,
    pub(super) expected: Expected,
}

impl McpConfig {
    pub fn read(path: &Path) -> Result<Self> {
        let document: Value = JsonFile::read(path)?.parse()?;
        let servers = document["mcpServers"].as_object().filter(|servers| servers.values().all(Value::is_object));
        let Some(servers) = servers else {
            let error = error!("this is not an MCP config as `claude --mcp-config` takes it").in_file(path);
            return Err(error.remedy(r#"write {"mcpServers": {"NAME": {"command": "..."}}}"#));
        };
        Ok(Self { path: Some(path.to_owned()), servers: servers.clone() })
    }

    pub(super) fn secrets(&self, client: &ClientConfig) -> Vec<Secrets> {
        let entries = self.servers.iter().filter_map(|(name, written)| client.typed_entry(name, written).ok());
        entries.map(|entry| entry.secrets).collect()
    }

    fn entry(&self, server: &str, option: &str) -> Result<Value> {
        if let Some(entry) = self.servers.get(server) {
            return Ok(entry.clone());
        }
        let error = error!("option `{option}` has the server `{server}`, and no config says how to start it");
        Err(match &self.path {
            Some(path) => {
                let known = self.servers.keys().map(String::as_str);
                error.in_file(path).suggest(server, known, "add it here, or remove it from the scenario")
            }
            None => error.remedy("pass --mcp-config with a file that has it"),
        })
    }
}

/// An invocation for each option, given as its name and the scenario that it makes.
pub fn invocations(
    options: &[(String, Scenario)],
    config: &McpConfig,
    client: &ClientConfig,
) -> Result<Vec<Invocation>> {
    refuse_unappliable(options)?;
    let lifetimes: Vec<CacheTtl> =
        options.iter().map(|(_, scenario)| Client::new(&scenario.settings).tariff.ttl).collect();
    let states_lifetime =
        |scenario: &Scenario| scenario.draft.file.client.as_ref().is_some_and(|client| client.cache_ttl.is_some());
    let sets_lifetime = lifetimes.windows(2).any(|pair| pair[0] != pair[1])
        || options.iter().any(|(_, scenario)| states_lifetime(scenario));
    let invocation = |((name, scenario), lifetime): (&(String, Scenario), CacheTtl)| {
        Invocation::new(name, scenario, options, config, sets_lifetime.then_some(lifetime))
    };
    let mut invocations: Vec<Invocation> = options.iter().zip(lifetimes).map(invocation).collect::<Result<_>>()?;

    // What one option sets, the others must not inherit from the user's shell or settings.
    let mut varied: BTreeSet<String> =
        invocations.iter().flat_map(|own| own.variables().map(|(name, _)| name.clone())).collect();
    varied.insert(MODE_VARIABLE.to_owned());
    let has_own_window = client.settings.layers().any(|layer| {
        crate::json::leaves(&layer.document).iter().any(|(keys, _)| keys.last().is_some_and(|key| key == WINDOW_KEY))
    });
    for invocation in &mut invocations {
        let window = Client::new(&invocation.stated).compaction_window;
        for variable in &varied {
            // An empty variable would let the window in the user's settings through.
            let is_needed = variable == COMPACT_WINDOW_VARIABLE && has_own_window;
            let value = &mut invocation.settings["env"][variable];
            if value.is_null() {
                *value = if is_needed { window.to_string() } else { String::new() }.into();
            }
        }
    }
    for invocation in &invocations {
        let differs =
            |(name, value): &(&String, &Value)| invocations.iter().any(|other| other.settings["env"][name] != **value);
        let own =
            Value::from_iter(invocation.variables().filter(differs).map(|(name, value)| (name.clone(), value.clone())));
        let mut added = invocation.stated.deny.clone();
        added.retain(|rule| invocations.iter().any(|other| !other.stated.deny.contains(rule)));
        let wanted = json!({ "env": own, "permissions": { "deny": added } });
        let others = invocations.iter().flat_map(|other| &other.stated.deny);
        let lifted = Vec::from_iter(others.filter(|rule| !invocation.stated.deny.contains(rule)));
        refuse_overruled(&invocation.name, &wanted, &lifted, client)?;
    }
    Ok(invocations)
}

/// The rules of other options that would take a tool from this one.
fn lifted_rules(own: &Scenario, sized: &SizedSetup, options: &[(String, Scenario)]) -> Vec<String> {
    let takes_a_tool = |rule: &&String| {
        let (rule, kept) = (ToolRules::denying([*rule], own.settings.version()), &sized.client.deny);
        let mut builtins = crate::claude_code::client::RELEASES.builtin_names();
        let of_server = |server: &crate::setup::SizedServer| {
            sized
                .usable(server.tools.clone())
                .any(|id| rule.matches(&server_prefix(&server.name), &sized.tool(id).name))
        };
        builtins.any(|name| rule.matches_builtin(name) && !kept.matches_builtin(name))
            || sized.servers.iter().any(of_server)
    };
    crate::units::distinct(options.iter().flat_map(|(_, other)| &other.settings.deny).filter(takes_a_tool).cloned())
}

/// The lines that advice would give, to get from the client's defaults to these settings.
fn settings_of(stated: &Settings, lifetime: Option<CacheTtl>) -> Value {
    let wanted = Settings { cache_ttl: lifetime.unwrap_or_default(), ..stated.clone() };
    let restated = Restated { mode: None, lifetime: lifetime.is_some() };
    let mut lines = settings_json(&Settings::default(), &wanted, restated).unwrap_or_else(|| json!({}));
    // The model goes by its flag, which outranks the variable too.
    if let Some(keys) = lines.as_object_mut() {
        keys.shift_remove("model");
    }
    for rival in rivals(&lines, &wanted).into_iter().filter(|rival| VARIABLES.contains(rival)) {
        let setting = outranking_variables().into_iter().find(|(_, variable)| *variable == rival);
        lines["env"][rival] = setting.and_then(|(key, _)| scalar(&lines[key])).unwrap_or_default().into();
    }
    lines
}

impl Invocation {
    fn new(
        name: &str,
        scenario: &Scenario,
        options: &[(String, Scenario)],
        config: &McpConfig,
        lifetime: Option<CacheTtl>,
    ) -> Result<Self> {
        let sized = SizedSetup::new(scenario);
        let mode = sized.client.mode;
        let decision = sized.startup(mode).decision();
        if decision == Decision::Fails {
            return Err(error!("option `{name}` cannot really be run: its first request would be rejected")
                .remedy("`ctxbudget check` says why"));
        }

        let mut servers = Map::new();
        for server in &scenario.servers {
            let mut entry = config.entry(&server.name, name)?;
            if let Some(keys) = entry.as_object_mut() {
                keys.shift_remove("alwaysLoad");
                keys.extend(server.always_load.map(|is_pinned| ("alwaysLoad".to_owned(), is_pinned.into())));
            }
            servers.insert(server.name.clone(), entry);
        }
        let variables = scenario.draft.file.env.iter().flatten().filter(|(variable, _)| !is_route(variable));
        let env: BTreeMap<_, _> = variables.map(|(variable, value)| (variable.clone(), value.0.clone())).collect();
        let stated = scenario.settings.clone();

        // The lines leave out what does not bear on the simulation, and a run needs that too.
        let mut settings = settings_of(&stated, lifetime);
        let known = settings["env"].as_object().into_iter().flatten().filter(|(variable, _)| !is_route(variable));
        let all = STEADYING_VARIABLES.into_iter().map(|variable| (variable.to_owned(), "1".into()));
        let all = all.chain(env.iter().map(|(variable, value)| (variable.clone(), Value::from(&**value))));
        settings["env"] = all.chain(known.map(|(variable, value)| (variable.clone(), value.clone()))).collect();
        settings["permissions"] = json!({ "deny": stated.deny });
        let expected = Expected {
            servers: servers.keys().cloned().collect(),
            search_is_on: matches!(mode, Mode::True | Mode::False).then_some(decision == Decision::Deferred),
            model: stated.model.as_ref().map(|typed| stated.spelt_for_client(typed)),
            lifetime,
            lifted_rules: lifted_rules(scenario, &sized, options),
        };
        Ok(Self { name: name.to_owned(), env, stated, settings, servers, expected })
    }

    fn variables(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.settings["env"].as_object().into_iter().flatten()
    }

    /// The only built-in tools that it is to have. None for all of them.
    pub(super) fn builtin_tools(&self) -> Option<&[String]> {
        self.stated.builtin_tools.as_deref()
    }

    pub(super) fn add_secrets(&self, secrets: &mut Secrets) {
        let unknown = self.env.iter().filter(|(variable, _)| !VARIABLES.contains(&variable.as_str()));
        unknown.for_each(|(variable, value)| secrets.add_named(variable, value));
    }

    /// Each server's name, and whether it is pinned.
    fn servers(&self) -> impl Iterator<Item = (&str, bool)> {
        self.servers.iter().map(|(name, entry)| (name.as_str(), entry["alwaysLoad"] == true))
    }

    pub(super) fn shown_settings(&self) -> ShownSettings {
        let shown =
            |(name, value): (&String, &String)| (name.clone(), VARIABLES.contains(&&**name).then(|| value.clone()));
        ShownSettings {
            model: self.expected.model.clone(),
            servers: self.servers.keys().cloned().collect(),
            pinned: self.servers().filter(|(_, is_pinned)| *is_pinned).map(|(name, _)| name.to_owned()).collect(),
            variables: self.env.iter().filter(|(_, value)| !value.is_empty()).map(shown).collect(),
            deny_rules: self.stated.deny.len(),
            auto_compact_window: self.stated.auto_compact_window,
            cache_lifetime: self.expected.lifetime,
        }
    }

    pub(super) fn mcp_config(&self) -> Value {
        json!({ "mcpServers": self.servers })
    }

    /// No rule that allows anything is passed.
    pub(super) fn settings(&self) -> &Value {
        &self.settings
    }

    /// What must not change while a series is resumed. A server's own entry may, as its keys expire. Saved folders hold
    /// a checksum of this, so its shape is fixed.
    pub(super) fn essence(&self) -> Value {
        let mut env = self.env.clone();
        if let Some(lifetime) = self.expected.lifetime {
            env.extend([(lifetime.variable().into(), "1".into()), (lifetime.other().variable().into(), String::new())]);
        }
        env.retain(|_, value| !value.is_empty());
        let servers: BTreeMap<_, _> = self.servers().collect();
        json!([self.stated.model, env, self.stated.deny, self.stated.auto_compact_window, servers])
    }
}
