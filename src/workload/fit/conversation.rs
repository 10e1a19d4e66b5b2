//! The figures of one recorded conversation that decide its cost.

use crate::claude_code::client::{COMPACTION_MARGIN, Client, Entrypoint, RELEASES, Settings, Version};
use crate::claude_code::transcript::{PriceList, Turn};
use crate::scenario::format::{GroupSection, SketchSection};
use crate::scenario::values::{Names, TokenChange};
use crate::scenario::{Real, Whole};
use crate::workload::profile::WorkloadShape;
use crate::workload::replay::{InferredSetup, read_beyond_front, startup_at_launch};

/// Sessions with one setting compact at slightly different sizes, so windows are rounded to this.
const WINDOW_STEP: u32 = 25_000;

pub struct ConversationFigures {
    /// The settings that it ran with, and nothing else of its group.
    pub setup: GroupSection,
    pub usd: f64,
    pub requests: u32,
    pub startup_tokens: u64,
    pub mcp_tools: usize,
    pub definition_tokens: u64,
    pub subagents: u32,
    prompts: u32,
    /// None for a subagent, which starts as its session does.
    idle_seconds: Option<f64>,
    cached_offset: Option<i32>,
    first_prompt_tokens: u64,
    mean_output: f64,
    /// What a request adds to the context. None with only one request.
    mean_growth: Option<f64>,
    compactions: u32,
    manual_compactions: u32,
}

impl ConversationFigures {
    /// `version` is the release that the fitted scenario names. None if no request has any usage.
    pub fn new(inferred: &InferredSetup, version: Option<Version>, prices: &PriceList) -> Option<Self> {
        let recording = inferred.recording;
        let turns: Vec<&Turn> = recording.metered_turns().collect();
        let first = turns.first()?;
        let requests = turns.iter().filter(|turn| !turn.only_searches()).count().max(1) as u32;
        let later_prompts = turns[1..].iter().filter(|turn| turn.before.prompt_chars.is_some()).count() as u32;
        let compactions = |manual: bool| {
            turns[1..].iter().filter(|turn| turn.before.compaction.is_some_and(|one| one.manual == manual)).count()
        };
        // A first request shows only on which side of its cache's lifetime the idle time lay.
        let idle_seconds = recording.cache_ttl().seconds() * if first.first_read() > 0 { 0.5 } else { 2.0 };
        let startup = inferred.sized.startup(inferred.mode);
        Some(Self {
            setup: setup_of(inferred, version, prices, compactions(false) > 0),
            usd: prices.conversation_usd(recording),
            requests,
            startup_tokens: startup.tokens(),
            mcp_tools: inferred.sized.mcp_tools().len(),
            definition_tokens: inferred.definition_tokens(),
            subagents: 0,
            prompts: (1 + later_prompts).min(requests),
            idle_seconds: (!recording.is_subagent()).then_some(idle_seconds),
            cached_offset: read_beyond_front(first, &startup).filter(|_| !recording.is_subagent()),
            first_prompt_tokens: first.first_context().saturating_sub(startup_at_launch(recording, &startup)),
            mean_output: turns.iter().map(|turn| turn.usage.output as f64).sum::<f64>() / f64::from(requests),
            mean_growth: mean_growth(&turns),
            compactions: compactions(false) as u32,
            manual_compactions: compactions(true) as u32,
        })
    }

    /// The scales that give the tables of `profile` this conversation's output and growth.
    pub fn sketch(&self, count: usize, profile: &WorkloadShape) -> SketchSection {
        let (prompts, requests) = (f64::from(self.prompts), f64::from(self.requests));
        let mcp_share = profile.mcp_share();
        let result =
            mcp_share * profile.mcp_result_tokens.mean() + (1.0 - mcp_share) * profile.builtin_result_tokens.mean();
        let results = (requests - prompts) * profile.calls_per_request.mean().max(1.0) * result;
        let usual_input = (results + (prompts - 1.0) * profile.prompt_tokens.mean()) / (requests - 1.0);
        let input = self.mean_growth.map(|growth| growth - self.mean_output - f64::from(profile.overhead_tokens));
        let scale = |own: f64, usual: f64| {
            (usual > 0.0).then(|| Real(((own / usual).clamp(0.0, 1000.0) * 1000.0).round() / 1000.0))
        };
        let unless_none = |count: u32| (count > 0).then(|| Whole::nearest(count.into()));
        SketchSection {
            count: (count > 1).then(|| Whole::nearest(count as f64)),
            prompts: Some(Whole::nearest(prompts)),
            requests: Some(Whole::nearest(requests)),
            idle_seconds: self.idle_seconds.map(Whole::nearest),
            cached_offset: self
                .cached_offset
                .map(|tokens| TokenChange((f64::from(tokens) / profile.own_token_scale) as i32)),
            first_prompt_tokens: Some(Whole::nearest(self.first_prompt_tokens as f64 / profile.own_token_scale)),
            output_scale: scale(self.mean_output, profile.output_tokens.mean()),
            input_scale: input.and_then(|input| scale(input, usual_input)),
            subagents: unless_none(self.subagents),
            compactions: unless_none(self.compactions),
            manual_compactions: unless_none(self.manual_compactions),
        }
    }
}

/// Sessions mostly grow fastest at first, and early tokens are read again most often. So each request's growth counts
/// by the number of requests that carry it, which runs to the next compaction.
fn mean_growth(turns: &[&Turn]) -> Option<f64> {
    let (mut carried, mut weights) = (0.0, 0.0);
    for stretch in turns.chunk_by(|_, next| next.before.compaction.is_none()) {
        for (place, [turn, next]) in stretch.array_windows().enumerate().filter(|(_, [turn, _])| !turn.only_searches())
        {
            let carriers = (stretch.len() - 1 - place) as f64;
            carried += carriers * (next.first_context() as f64 - turn.first_context() as f64);
            weights += carriers;
        }
    }
    (weights > 0.0).then(|| carried / weights)
}

/// Only names from the price list and from the client's own tools are kept, since any other could be the user's.
fn setup_of(
    inferred: &InferredSetup,
    version: Option<Version>,
    prices: &PriceList,
    has_compacted: bool,
) -> GroupSection {
    let (recording, client) = (inferred.recording, &inferred.sized.client);
    let id = inferred.scenario.settings.model.as_deref().unwrap_or_default();
    let (id, suffix) = id.strip_suffix("[1m]").map_or((id, ""), |id| (id, "[1m]"));
    let model = Some(format!("{}{suffix}", prices.model(&id.into()).listed_id()));
    if recording.is_subagent() {
        return GroupSection { model, ..GroupSection::default() };
    }
    let by_rule = || Client::new(&Settings { model: model.clone(), version, ..Settings::default() }).compaction_trigger;
    let window = client
        .compaction_trigger
        .filter(|trigger| has_compacted && Some(trigger.saturating_add(WINDOW_STEP)) < by_rule());
    let window = window.map(|trigger| (trigger + COMPACTION_MARGIN + WINDOW_STEP / 2) / WINDOW_STEP * WINDOW_STEP);
    let is_known = |tool: &String| RELEASES.builtin_names().any(|name| name == tool);
    GroupSection {
        model,
        cache_ttl: Some(recording.cache_ttl()),
        entrypoint: recording.is_headless().then_some(Entrypoint::Headless),
        auto_compact_window: window.map(Whole),
        builtin_tools: recording.builtin_tools().map(|tools| Names(tools.into_iter().filter(is_known).collect())),
        ..GroupSection::default()
    }
}
