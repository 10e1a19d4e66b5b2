//! Settings that have no effect, and figures that are borrowed or unconfirmed.

use super::decision::Gateway;
use super::model_choice::ChosenModel;
use super::models::{STANDARD_WINDOW, Vendor};
use super::release::RELEASES;
use super::{ClientFact, Provider, Settings};
use crate::finding::{Finding, Findings};

/// Of the release, the provider and the gateway.
pub fn of_route(settings: &Settings) -> Findings {
    let mut findings = Findings::default();
    let mut warn = |subject, fact| findings.push(Finding::warning(subject, fact));
    let release = settings.version();
    if release > RELEASES.newest {
        warn("client.version", ClientFact::ReleaseTooNew { release, newest: RELEASES.newest });
    } else if release < RELEASES.oldest {
        warn("client.version", ClientFact::ReleaseTooOld { release, oldest: RELEASES.oldest });
    }
    for variable in settings.env.not_modelled() {
        warn(variable, ClientFact::VariableNotModelled { variable });
    }

    let forwards = "client.gatewayForwardsReferences";
    match (settings.gateway(), settings.gateway_forwards_references) {
        (Gateway::None, _) if settings.env.names_a_gateway() => {
            warn("ANTHROPIC_BASE_URL", ClientFact::BaseUrlIgnored { provider: settings.provider() });
        }
        (Gateway::None, Some(false)) => warn(forwards, ClientFact::NoGateway),
        (Gateway::Forwards, None) => findings.push(Finding::assumption(forwards, ClientFact::GatewayAssumedToForward)),
        _ => {}
    }
    findings
}

/// Of the model, its window and its prices.
pub fn of_model(chosen: &ChosenModel, window: u32, settings: &Settings) -> Findings {
    let mut findings = Findings::default();
    let (model, prices) = (&chosen.model, settings.prices);
    let id = || model.id.clone();
    let has_list_price = [prices.input, prices.output, prices.cache_write, prices.cache_read].contains(&None);

    if model.vendor == Vendor::Other {
        findings.push(Finding::warning("model", ClientFact::NotClaude { model: id() }));
        if has_list_price {
            let borrowed_from = model.listed_id().to_owned();
            findings.push(Finding::warning("prices", ClientFact::PricesBorrowed { model: id(), borrowed_from }));
        }
    } else if let Some(borrowed_from) = model.borrowed_from.clone() {
        findings.push(Finding::warning("model", ClientFact::UnknownModel { model: id(), borrowed_from }));
    } else if let (Some(caveat), None) = (model.price_caveat.clone(), prices.cache_read) {
        findings.push(Finding::assumption("prices", ClientFact::PriceUnconfirmed { model: id(), caveat }));
    }

    let factor = chosen.regional_factor;
    if has_list_price && factor > 1.0 {
        let fact = match settings.provider() {
            Provider::Vertex => ClientFact::VertexRegionalPrices { factor },
            _ => ClientFact::RegionalPrices { factor },
        };
        findings.push(Finding::assumption("prices", fact));
    }
    if prices.input.is_some() && (prices.cache_write.is_none() || prices.cache_read.is_none()) {
        findings.push(Finding::warning("prices", ClientFact::CachePricesAtList));
    }

    if window > STANDARD_WINDOW && model.predates(4, 6) && model.borrowed_from.is_none() {
        findings.push(Finding::warning("model", ClientFact::LongWindowWithdrawn { model: id() }));
    }
    let is_direct = settings.provider() == Provider::Anthropic && settings.gateway() == Gateway::None;
    let is_open = !chosen.asks_long_window && !settings.env.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT");
    if model.id == "claude-opus-4-6" && is_direct && is_open {
        findings.push(Finding::assumption("model", ClientFact::LongWindowByPlan { model: id() }));
    }
    findings
}
