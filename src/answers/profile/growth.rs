//! Who added the tokens between two requests. A transcript gives their number exactly, but of the parts it gives
//! only the output in tokens. The others share the rest by their length in characters.

use super::source::{BillSource, Kind};
use crate::catalog::MEAN_TOOL_TOKENS;
use crate::claude_code::transcript::{Call, Interlude, Turn};
use crate::tokens::Generation;

/// Around one result or prompt, with the short notes that the client adds to it.
const USUAL_FRAMING_TOKENS: f64 = 30.0;
const MOST_FRAMING_TOKENS: f64 = 300.0;
/// The API scales a large image down to about this.
const IMAGE_TOKENS: f64 = 1600.0;
/// The names of a server's tools, and its instructions.
const LISTING_TOKENS: f64 = 300.0;

/// One part of what joined the context.
#[derive(Debug, Clone, Copy)]
pub struct GrowthPart<'a> {
    pub source: BillSource<'a>,
    pub tokens: f64,
    limit: Limit,
}

/// How far a part may be above its estimate.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Limit {
    /// The API counted it.
    Exact,
    /// All its text is recorded, and text has no more tokens than characters.
    AtMost(f64),
    /// It brings things whose size is not recorded.
    None,
}

/// What followed a request: its reply, and the results of its calls.
pub fn after<'a>(turn: &'a Turn, generation: Generation) -> Vec<GrowthPart<'a>> {
    let counted = turn.usage.output as f64;
    let reply = if turn.output_is_final {
        GrowthPart { source: Kind::Output.unnamed(), tokens: counted, limit: Limit::Exact }
    } else {
        let written = f64::from(turn.reply_bytes) / generation.chars_per_token();
        open(Kind::Output.unnamed(), counted.max(written))
    };
    let results = turn.calls.iter().map(|call| result(call, generation));
    std::iter::once(reply).chain(results).collect()
}

/// What the user and the client added before a request.
pub fn before<'a>(interval: &Interlude, generation: Generation) -> impl Iterator<Item = GrowthPart<'a>> {
    let prompt = interval.prompt_chars.map(|chars| open(Kind::Prompts.unnamed(), text_tokens(chars, generation)));
    let connected = interval.listed_servers().count();
    let listings = (connected > 0).then(|| open(Kind::Definitions.unnamed(), LISTING_TOKENS * connected as f64));
    let hooks = (interval.hook_chars > 0)
        .then(|| open(Kind::Other.named("hooks"), text_tokens(interval.hook_chars, generation)));
    prompt.into_iter().chain(hooks).chain(listings)
}

pub fn text_tokens(chars: u32, generation: Generation) -> f64 {
    f64::from(chars) / generation.chars_per_token() + USUAL_FRAMING_TOKENS
}

/// Scales the estimates so that the parts add up to `growth`. What none of them can hold goes to `other`.
pub fn fit(parts: &mut Vec<GrowthPart>, growth: f64) {
    let is_exact = |part: &GrowthPart| part.limit == Limit::Exact;
    let exact: f64 = parts.iter().filter(|part| is_exact(part)).map(|part| part.tokens).sum();
    let estimated = total(parts) - exact;
    if growth < exact {
        // Some of the output did not stay, as thinking does not at a new prompt.
        let scale = growth / (exact + estimated);
        return parts.iter_mut().for_each(|part| part.tokens *= scale);
    }
    for part in parts.iter_mut().filter(|part| !is_exact(part) && part.tokens > 0.0) {
        part.tokens *= (growth - exact) / estimated;
        if let Limit::AtMost(most) = part.limit {
            part.tokens = part.tokens.min(most);
        }
    }
    let left = growth - total(parts);
    if left >= 0.5 {
        match parts.iter_mut().rfind(|part| part.limit == Limit::None) {
            Some(part) => part.tokens += left,
            None => parts.push(open(Kind::Other.unnamed(), left)),
        }
    }
}

pub fn total(parts: &[GrowthPart]) -> f64 {
    parts.iter().map(|part| part.tokens).sum()
}

fn open(source: BillSource, tokens: f64) -> GrowthPart {
    GrowthPart { source, tokens, limit: Limit::None }
}

fn result(call: &Call, generation: Generation) -> GrowthPart<'_> {
    let (source, chars) = (BillSource::of_result(call), call.result_chars.unwrap_or(0));
    let unrecorded =
        IMAGE_TOKENS * f64::from(call.result_attachments) + f64::from(MEAN_TOOL_TOKENS) * call.loaded.len() as f64;
    let tokens = text_tokens(chars, generation) + unrecorded;
    // A skill's text follows its result as a message of its own.
    if unrecorded > 0.0 || &*call.tool == "Skill" {
        return open(source, tokens);
    }
    GrowthPart { source, tokens, limit: Limit::AtMost(f64::from(chars) + MOST_FRAMING_TOKENS) }
}
