//! How `claude` is started so that an option really holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::runnable::{is_route, refuse_unappliable};
use crate::answers::bench::ShownSettings;
use crate::claude_code::client::{CacheTtl, Decision, Mode, SEARCH_TOOL, VARIABLES, server_prefix};
use crate::claude_code::transcript::Launch;
use crate::error::{Result, error};
use crate::json::JsonFile;
use crate::scenario::Scenario;
use crate::setup::SizedSetup;
use crate::units::listed;

const MODE_VARIABLE: &str = "ENABLE_TOOL_SEARCH";

/// Either would let one run differ from the next.
const STEADYING_VARIABLES: [&str; 2] = ["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "DISABLE_AUTOUPDATER"];

/// The flags that a series sets itself, or that would break it.
const OWN_FLAGS: [&str; 12] = [
    "-p",
    "--print",
    "-c",
    "--continue",
    "-r",
    "--resume",
    "--input-format",
    "--output-format",
    "--max-budget-usd",
    "--mcp-config",
    "--model",
    "--settings",
];

/// The user's servers, as their config has them. Not `Debug`, since it holds secrets.
#[derive(Default)]
pub struct McpConfig {
    path: Option<PathBuf>,
    servers: Map<String, Value>,
}

/// One option, as `claude` is to be given it. Not `Debug`, since it holds secrets.
pub struct Invocation {
    pub name: String,
    pub model: Option<String>,
    /// An empty value stands for a variable that is unset, whatever the user's own settings say.
    env: BTreeMap<String, String>,
    deny: Vec<String>,
    auto_compact_window: Option<u32>,
    /// Whether runs must have tool search. None where the option leaves that to the client.
    search_is_on: Option<bool>,
    servers: Map<String, Value>,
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
pub fn invocations(options: &[(String, Scenario)], config: &McpConfig) -> Result<Vec<Invocation>> {
    refuse_unappliable(options)?;
    let mut invocations: Vec<Invocation> =
        options.iter().map(|(name, scenario)| Invocation::new(name, scenario, config)).collect::<Result<_>>()?;
    let lifetimes: Vec<CacheTtl> = options.iter().map(|(_, scenario)| cache_lifetime(scenario)).collect();
    let states_lifetime =
        |scenario: &Scenario| scenario.draft.file.client.as_ref().is_some_and(|client| client.cache_ttl.is_some());
    if lifetimes.windows(2).any(|pair| pair[0] != pair[1])
        || options.iter().any(|(_, scenario)| states_lifetime(scenario))
    {
        for (invocation, lifetime) in invocations.iter_mut().zip(lifetimes) {
            for &any in CacheTtl::ALL {
                invocation.env.insert(any.variable().to_owned(), if any == lifetime { "1" } else { "" }.to_owned());
            }
        }
    }
    // What one option sets, the others must not inherit from the user's shell or settings.
    let mut varied: BTreeSet<String> =
        invocations.iter().flat_map(|invocation| invocation.env.keys().cloned()).collect();
    varied.insert(MODE_VARIABLE.to_owned());
    for invocation in &mut invocations {
        for variable in &varied {
            invocation.env.entry(variable.clone()).or_default();
        }
    }
    Ok(invocations)
}

/// Refuses arguments for `claude` that would undo what a series sets.
pub fn refuse_own_flags(arguments: &[String]) -> Result<()> {
    let mut flags = arguments.iter().map(|word| word.split_once('=').map_or(&**word, |(flag, _)| flag));
    match flags.find(|flag| OWN_FLAGS.contains(flag)) {
        Some(flag) => Err(error!("{flag} cannot be passed on to `claude`, as bench decides that itself")
            .remedy("leave it out; the scenario sets the model and the settings")),
        None => Ok(()),
    }
}

impl Invocation {
    fn new(name: &str, scenario: &Scenario, config: &McpConfig) -> Result<Self> {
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
        Ok(Self {
            name: name.to_owned(),
            model: scenario.settings.model.clone(),
            env: variables.map(|(variable, value)| (variable.clone(), value.0.clone())).collect(),
            deny: scenario.settings.deny.clone(),
            auto_compact_window: scenario.settings.auto_compact_window,
            search_is_on: matches!(mode, Mode::True | Mode::False).then_some(decision == Decision::Deferred),
            servers,
        })
    }

    /// Each server's name, and whether it is pinned.
    fn servers(&self) -> impl Iterator<Item = (&str, bool)> {
        self.servers.iter().map(|(name, entry)| (name.as_str(), entry["alwaysLoad"] == true))
    }

    pub(super) fn shown_settings(&self) -> ShownSettings {
        let shown =
            |(name, value): (&String, &String)| (name.clone(), VARIABLES.contains(&&**name).then(|| value.clone()));
        ShownSettings {
            model: self.model.clone(),
            servers: self.servers.keys().cloned().collect(),
            pinned: self.servers().filter(|(_, is_pinned)| *is_pinned).map(|(name, _)| name.to_owned()).collect(),
            variables: self.env.iter().filter(|(_, value)| !value.is_empty()).map(shown).collect(),
            deny_rules: self.deny.len(),
            auto_compact_window: self.auto_compact_window,
        }
    }

    pub(super) fn mcp_config(&self) -> Value {
        json!({ "mcpServers": self.servers })
    }

    /// Variables go in the settings, which beat the environment. No rule that allows anything is passed.
    pub(super) fn settings(&self) -> Value {
        let mut env: BTreeMap<&str, &str> = STEADYING_VARIABLES.into_iter().map(|variable| (variable, "1")).collect();
        env.extend(self.env.iter().map(|(variable, value)| (variable.as_str(), value.as_str())));
        let mut settings = json!({ "env": env, "permissions": { "deny": self.deny } });
        if let Some(window) = self.auto_compact_window {
            settings["autoCompactWindow"] = window.into();
        }
        settings
    }

    /// What must not change while a series is resumed. A server's own entry may, as its keys expire.
    pub(super) fn essence(&self) -> Value {
        let env: BTreeMap<_, _> = self.env.iter().filter(|(_, value)| !value.is_empty()).collect();
        let servers: BTreeMap<_, _> = self.servers().collect();
        json!([self.model, env, self.deny, self.auto_compact_window, servers])
    }

    /// How a run differs from this option, by what its first line says.
    pub(super) fn mismatch(&self, launch: &Launch) -> Option<String> {
        let is_usable = |server: &str| {
            let status = launch.mcp_servers.iter().find(|listed| listed.name == server).map(|listed| &*listed.status);
            // A remote server whose tools are cached stays pending, and works.
            let prefix = server_prefix(server) + "__";
            let has_tools = launch.tools.iter().any(|tool| tool.starts_with(&prefix));
            status == Some("connected") || (status == Some("pending") && has_tools)
        };
        let absent: Vec<&str> = self.servers().map(|(name, _)| name).filter(|name| !is_usable(name)).collect();
        if !absent.is_empty() {
            return Some(format!("{} did not connect", listed(&absent, 5)));
        }
        let has_search = launch.tools.iter().any(|tool| &**tool == SEARCH_TOOL);
        match self.search_is_on {
            Some(true) if !has_search => Some("tool search was off, and the option has it on".into()),
            Some(false) if has_search => Some("tool search was on, and the option has it off".into()),
            _ => None,
        }
    }
}

fn cache_lifetime(scenario: &Scenario) -> CacheTtl {
    crate::claude_code::client::Client::new(&scenario.settings).tariff.ttl
}
