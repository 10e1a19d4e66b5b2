//! What can be found in the client's settings.

use std::fmt;

use super::fixed_costs::Entrypoint;
use super::release::Version;
use super::{Mode, Provider};
use crate::finding::facts;
use crate::units::{grouped, listed};

facts! {
    pub enum ClientFact {
        MisspeltVariable { typed: String, meant: &'static str },
        VariableNotANumber { variable: &'static str },
        VariableNeedsLaterRelease { variable: &'static str, since: Version },
        VariableNotALifetime { variable: &'static str },
        VariableNotModelled { variable: &'static str },
        UnknownMode { typed: String },
        ThresholdNotWhole { typed: String, read_as: Mode },
        MaxContextIgnored,
        NoLongWindow { model: String },
        LongWindowWithdrawn { model: String },
        ReleaseTooNew { release: Version, newest: Version },
        ReleaseTooOld { release: Version, oldest: Version },
        BaseUrlIgnored { provider: Provider },
        NoGateway,
        GatewayAssumedToForward,
        UnknownModel { model: String, borrowed_from: String },
        PriceUnconfirmed { model: String, caveat: String },
        CachePricesAtList,
        NotClaude { model: String },
        PricesBorrowed { model: String, borrowed_from: String },
        RegionalPrices { factor: f64 },
        LongWindowByPlan { model: String },
        FixedCostsAssumed { model: &'static str, release: Version, entrypoint: Entrypoint },
        ArtifactAssumed { tokens: u32 },
        DeniedWithinBaseline { tools: Vec<&'static str> },
    }
}

impl fmt::Display for ClientFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MisspeltVariable { typed, meant } => {
                write!(f, "The client ignores the variable `{typed}`. Did you mean `{meant}`?")
            }
            Self::VariableNotANumber { variable } => {
                write!(f, "{variable} is ignored: it is not a positive number in plain digits.")
            }
            Self::VariableNeedsLaterRelease { variable, since } => write!(f, "{variable} is ignored before {since}."),
            Self::UnknownMode { typed } => {
                write!(f, "ENABLE_TOOL_SEARCH is `{typed}`, which the client does not know and reads as true.")
            }
            Self::MaxContextIgnored => {
                write!(f, "CLAUDE_CODE_MAX_CONTEXT_TOKENS is ignored for this model unless DISABLE_COMPACT is on.")
            }
            Self::NoLongWindow { model } => write!(f, "The [1m] suffix is ignored: {model} has no 1M window."),
            Self::LongWindowWithdrawn { model } => write!(
                f,
                "The 1M window of {model} was a beta that has ended, so the API may reject prompts over 200K."
            ),
            Self::ReleaseTooNew { release, newest } => {
                write!(f, "Release {release} is newer than the newest known, so the rules of {newest} are used.")
            }
            Self::ReleaseTooOld { release, oldest } => {
                write!(f, "Release {release} is older than {oldest}, the first whose rules are known.")
            }
            Self::BaseUrlIgnored { provider } => write!(f, "ANTHROPIC_BASE_URL is ignored on {}.", provider.name()),
            Self::NoGateway => {
                write!(f, "client.gatewayForwardsReferences is ignored, as ANTHROPIC_BASE_URL names no gateway.")
            }
            Self::GatewayAssumedToForward => write!(
                f,
                "The gateway is assumed to forward tool references; if not, set client.gatewayForwardsReferences \
                 to false."
            ),
            Self::UnknownModel { model, borrowed_from } => write!(
                f,
                "`{model}` is not a known model (`ctxbudget models` lists them), so its prices and tokenizer are \
                 assumed to be those of {borrowed_from}."
            ),
            Self::PriceUnconfirmed { model, caveat } => write!(f, "For {model}, {caveat}; `prices` overrides it."),
            Self::CachePricesAtList => write!(
                f,
                "Nearly all input is billed as cache writes and reads, which stay at list price unless `prices` \
                 sets them too."
            ),
            Self::VariableNotALifetime { variable } => write!(f, "{variable} is ignored: it takes 5m or 1h."),
            Self::VariableNotModelled { variable } => {
                write!(f, "{variable} is set. It bears on the context or its cost, but these figures leave it out.")
            }
            Self::ThresholdNotWhole { typed, read_as } => write!(
                f,
                "ENABLE_TOOL_SEARCH is `{typed}`, but N is a whole number from 0 to 100, so it is read as {read_as}."
            ),
            Self::NotClaude { model } => write!(
                f,
                "`{model}` is not a Claude model, so its tokens are an estimate, counted with OpenAI's o200k."
            ),
            Self::PricesBorrowed { model, borrowed_from } => write!(
                f,
                "The prices of `{model}` are not known, so any dollars shown are at those of {borrowed_from}. Give \
                 its own in `prices`, and its window in CLAUDE_CODE_MAX_CONTEXT_TOKENS."
            ),
            Self::RegionalPrices { factor } => write!(
                f,
                "Prices are {factor} times the list, as for Bedrock's regional ids; a `global.` id has list prices."
            ),
            Self::LongWindowByPlan { model } => write!(
                f,
                "The window is assumed to be 200K. Max and Team plans give this model 1M; for that, name it \
                 `{model}[1m]`."
            ),
            Self::FixedCostsAssumed { model, release, entrypoint } => write!(
                f,
                "The client's own prompt and tools are worked out for {} use, from a request of {model} on \
                 {release}; client.baseline takes yours.",
                entrypoint.name()
            ),
            Self::ArtifactAssumed { tokens } => write!(
                f,
                "The built-in Artifact tool ({} tokens) is assumed to be on, though some accounts lack it; \
                 CLAUDE_CODE_DISABLE_ARTIFACT=1 turns it off.",
                grouped(*tokens)
            ),
            Self::DeniedWithinBaseline { tools } => write!(
                f,
                "client.baseline is taken as measured with {} already denied, so those rules take nothing off it.",
                listed(tools, 3)
            ),
        }
    }
}
