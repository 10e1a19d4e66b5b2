//! The changes that an adviser can propose, each as a patch on a scenario.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::claude_code::client::{CacheTtl, Mode, RESULT_CAP_VARIABLE, server_of};
use crate::compare::Variation;
use crate::scenario::{Patch, ScenarioDraft};
use crate::units::{excerpt, listed, tokens};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Proposal {
    Mode {
        mode: Mode,
    },
    /// Servers to set `alwaysLoad` on, and to delete it from.
    Pins {
        pin: Vec<String>,
        unpin: Vec<String>,
    },
    Deny {
        rules: Vec<String>,
    },
    CacheLifetime {
        lifetime: CacheTtl,
    },
    CapResults {
        tokens: u32,
    },
    CompactionWindow {
        tokens: u32,
    },
    /// Search on, behind a gateway that forwards tool references.
    Gateway {
        #[serde(skip)]
        is_known_to_reject: bool,
    },
}

impl Proposal {
    /// Proposals with one id are alternatives, of which one at most is advised.
    pub fn id(&self) -> &'static str {
        match self {
            Self::Mode { .. } => "mode",
            Self::Pins { .. } => "pins",
            Self::Deny { .. } => "deny",
            Self::CacheLifetime { .. } => "cache-lifetime",
            Self::CapResults { .. } => "cap-results",
            Self::CompactionWindow { .. } => "compaction-window",
            Self::Gateway { .. } => "gateway",
        }
    }

    /// Whether the change takes text away from the model, so that its saving rests on how the model makes up for that.
    pub fn is_estimate(&self) -> bool {
        matches!(self, Self::CapResults { .. } | Self::CompactionWindow { .. })
    }

    /// The change to one setup. Teams differ in their servers, their rules and their gateways.
    pub fn patch(&self, setup: &ScenarioDraft) -> Patch {
        let variable = |name: &str, value: u32| Patch::setting(&["env", name], value.to_string());
        match self {
            Self::Mode { mode } => Patch::mode(*mode),
            Self::Pins { pin, unpin } => {
                let has = |name: &String| setup.file.servers.as_ref().is_some_and(|servers| servers.contains_key(name));
                let pins = pin.iter().filter(|name| has(name) || setup.has_transcripts());
                let pins = pins.map(|name| (name, Value::Bool(true)));
                let changes = pins.chain(unpin.iter().filter(|name| has(name)).map(|name| (name, Value::Null)));
                changes.fold(Patch::default(), |all, (name, value)| {
                    all.and(&Patch::setting(&["servers", name, "alwaysLoad"], value))
                })
            }
            Self::Deny { rules } => {
                let present = setup.file.permissions.iter().flat_map(|permissions| permissions.deny.iter().flatten());
                Patch::setting(&["permissions", "deny"], Vec::from_iter(present.chain(rules).cloned()))
            }
            Self::CacheLifetime { lifetime } => variable(lifetime.variable(), 1),
            Self::CapResults { tokens } => variable(RESULT_CAP_VARIABLE, *tokens),
            Self::CompactionWindow { tokens } => variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW", *tokens),
            Self::Gateway { .. } if !setup.env().names_a_gateway() => Patch::default(),
            Self::Gateway { .. } => {
                Patch::setting(&["client", "gatewayForwardsReferences"], true).and(&Patch::mode(Mode::True))
            }
        }
    }

    /// Several proposals as one option.
    pub fn variation(proposals: &[Self], setup: &ScenarioDraft) -> Variation {
        match proposals {
            [Self::Mode { mode }] => Variation::Mode(*mode),
            _ => Variation::Patch(Self::patch_of_all(proposals, setup)),
        }
    }

    pub fn patch_of_all(proposals: &[Self], setup: &ScenarioDraft) -> Patch {
        proposals.iter().map(|proposal| proposal.patch(setup)).collect()
    }
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let some = |names: &[String]| listed(names.iter().map(|name| excerpt(name, 40)), 3);
        match self {
            Self::Mode { mode: Mode::True } => write!(f, "Turn tool search on"),
            Self::Mode { mode: Mode::False } => write!(f, "Turn tool search off"),
            Self::Mode { mode: Mode::Unset } => write!(f, "Unset ENABLE_TOOL_SEARCH"),
            Self::Mode { mode } => write!(f, "Set ENABLE_TOOL_SEARCH to {mode}"),
            Self::Pins { pin, unpin } if unpin.is_empty() => write!(f, "Load the tools of {} up front", some(pin)),
            Self::Pins { pin, unpin } if pin.is_empty() => write!(f, "Delete alwaysLoad from {}", some(unpin)),
            Self::Pins { pin, unpin } => {
                write!(f, "Delete alwaysLoad from {}, and set it on {}", some(unpin), some(pin))
            }
            Self::Deny { rules } if rules.iter().any(|rule| server_of(rule).is_some()) => {
                write!(f, "Deny the tools that no session calls")
            }
            Self::Deny { rules } => {
                let servers = Vec::from_iter(rules.iter().map(|rule| rule.trim_start_matches("mcp__").to_owned()));
                write!(f, "Deny {}, which no session calls", some(&servers))
            }
            Self::CacheLifetime { lifetime: CacheTtl::OneHour } => write!(f, "Keep the cache for an hour"),
            Self::CacheLifetime { lifetime: CacheTtl::FiveMinutes } => write!(f, "Keep the cache for five minutes"),
            Self::CapResults { tokens: cap } => write!(f, "Cap MCP results at {} tokens", tokens(f64::from(*cap))),
            Self::CompactionWindow { tokens: window } => {
                write!(f, "Compact as if the window were {}", tokens(f64::from(*window)))
            }
            Self::Gateway { .. } => write!(f, "Have the gateway forward tool_reference blocks, with search on"),
        }
    }
}
