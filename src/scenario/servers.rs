//! Turns each server's entry into its tools.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;

use super::Draft;
use super::format::{Origin, ServerSection};
use crate::catalog::{self, Catalog, Instructions, Partial, presets};
use crate::client::connect::Connection;
use crate::error::{Error, Result};
use crate::json::Tree;
use crate::limits;
use crate::units::{grouped, listed};

#[derive(Debug, Clone)]
pub struct Server {
    pub name: String,
    pub catalog: Arc<Catalog>,
    /// Why its tools are unknown, if they are.
    pub unmeasured: Option<String>,
    pub always_load: Option<bool>,
    pub usage: f64,
    pub connection: Connection,
    pub origin: Origin,
}

impl Server {
    pub fn new(name: &str, catalog: Arc<Catalog>) -> Self {
        Self {
            name: name.to_owned(),
            catalog,
            unmeasured: None,
            always_load: None,
            usage: 1.0,
            connection: Connection::default(),
            origin: if name.starts_with("plugin_") { Origin::Plugin } else { Origin::Settings },
        }
    }
}

/// Reads servers against the limits, which hold for the session and its agents together.
#[derive(Default)]
pub struct Loader {
    files: HashMap<(String, Partial), Vec<Arc<Catalog>>>,
    servers: usize,
    tools: usize,
}

impl Loader {
    /// `keys` lead to `sections` in the file.
    pub fn load(
        &mut self,
        sections: Option<&IndexMap<String, ServerSection>>,
        draft: &Draft,
        keys: &[&str],
    ) -> Result<Vec<Server>> {
        let load = |(name, section): (&String, &ServerSection)| {
            self.server(name, section).map_err(|(error, key)| draft.locate(error, &[keys, &[name, key]].concat()))
        };
        sections.into_iter().flatten().map(load).collect()
    }

    fn server(&mut self, name: &str, section: &ServerSection) -> Result<Server, (Error, &'static str)> {
        let sources = [
            ("preset", section.preset.is_some()),
            ("catalog", section.catalog.is_some()),
            ("synthetic", section.synthetic.is_some()),
            ("tools", section.tools.is_some()),
        ];
        let given: Vec<&str> = sources.iter().filter(|(_, given)| *given).map(|(key, _)| *key).collect();
        let fails = section.fails.unwrap_or(false);
        let choose_one = "give it one of preset, catalog, synthetic and tools";
        let key = match given[..] {
            _ if name.trim().is_empty() => return Err((Error::new("a server has no name").remedy("give it one"), "")),
            [key] => key,
            [] if fails || section.unmeasured.is_some() => "",
            [] => return Err((Error::new(format!("server `{name}` has no tools")).remedy(choose_one), "")),
            _ => return Err((Error::new(format!("server `{name}` has {}", listed(&given, 4))).remedy(choose_one), "")),
        };
        let mut catalog = self.catalog(name, section).map_err(|error| (error, key))?;
        if let Some(text) = &section.instructions {
            Arc::make_mut(&mut catalog).instructions = Some(Instructions::Text(text.clone()));
        }
        self.servers += 1;
        self.tools += catalog.tools.len();
        if self.servers > limits::SERVERS || self.tools > limits::TOOLS as usize {
            let limit = format!("{} servers or {} tools", grouped(limits::SERVERS as u64), grouped(limits::TOOLS));
            return Err((Error::new(format!("the scenario passes the limit of {limit}")).remedy("split it"), ""));
        }
        let plain = Server::new(name, catalog);
        Ok(Server {
            unmeasured: section.unmeasured.clone().filter(|_| given.is_empty() && !fails),
            always_load: section.always_load,
            usage: section.usage.map_or(plain.usage, |usage| usage.0),
            connection: Connection {
                seconds: section.connect_seconds.map_or(0.0, |seconds| seconds.0),
                remote: section.remote.unwrap_or(false),
                discovery_cached: section.discovery_cached.unwrap_or(false),
                fails,
            },
            origin: section.origin.unwrap_or(plain.origin),
            ..plain
        })
    }

    fn catalog(&mut self, name: &str, section: &ServerSection) -> Result<Arc<Catalog>> {
        if let Some(path) = &section.catalog {
            return self.file(
                name,
                path,
                if section.partial == Some(true) { Partial::Accept } else { Partial::Refuse },
            );
        }
        let mut catalog = Catalog::default();
        if let Some(preset) = &section.preset {
            catalog = presets::find(preset)?.into_catalog();
        } else if let Some(synthetic) = section.synthetic {
            catalog = Catalog::synthetic(synthetic.tools.0, synthetic.tokens_per_tool.0);
        } else if let Some(tools) = &section.tools {
            let entries: Vec<Tree> = tools.iter().flat_map(Tree::deserialize).collect();
            catalog::read_tools(&entries, &mut catalog)?;
        }
        Ok(Arc::new(catalog))
    }

    fn file(&mut self, name: &str, path: &str, partial: Partial) -> Result<Arc<Catalog>> {
        let key = (path.to_owned(), partial);
        if !self.files.contains_key(&key) {
            if !Path::new(path).exists() {
                return Err(Error::new(format!("there is no catalog at {path}"))
                    .remedy("a path is relative to the scenario file"));
            }
            let catalogs = catalog::load(Path::new(path), partial)?;
            self.files.insert(key.clone(), catalogs.into_iter().map(Arc::new).collect());
        }
        match &self.files[&key][..] {
            [only] => Ok(only.clone()),
            several => {
                several.iter().find(|catalog| catalog.server.as_deref() == Some(name)).cloned().ok_or_else(|| {
                    let names: Vec<&str> = several.iter().filter_map(|catalog| catalog.server.as_deref()).collect();
                    Error::new(format!("{path} holds the servers {}, and none is `{name}`", listed(&names, 8)))
                        .remedy("name the server as the catalog does")
                })
            }
        }
    }
}
