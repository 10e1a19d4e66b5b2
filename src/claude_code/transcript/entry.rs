//! The fields of one line that matter. Every one is optional, since the format is internal and changes.
//! Where a key has two spellings, the first is a transcript's and the second a stream's.

use super::scan::{Malformed, Scanned, Scanner, Text};
use crate::claude_code::client::Usage;

/// A line with a longer list than this is no message, and would take many times its size in memory.
const MOST_ITEMS: usize = 100_000;

#[derive(Default)]
pub struct JsonLine<'a> {
    pub kind: Text<'a>,
    pub subtype: Option<Text<'a>>,
    pub uuid: Option<Text<'a>>,
    pub parent_uuid: Option<Text<'a>>,
    pub session: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub version: Option<Text<'a>>,
    pub entrypoint: Option<Text<'a>>,
    pub request_id: Option<Text<'a>>,
    /// On a subagent's line: its own id in a transcript, and the call that started it in a stream.
    pub agent: Option<Text<'a>>,
    pub parent_call: Option<Text<'a>>,
    /// On the result of a call that started a subagent: that subagent's id.
    pub started_agent: Option<Text<'a>>,
    /// On the result of a `WebSearch` call: the searches that it made.
    pub web_searches: u32,
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub is_api_error: bool,
    pub is_forked: bool,
    pub message: Option<Message<'a>>,
    pub attachment: Attachment<'a>,
    pub compaction_trigger: Option<Text<'a>>,
    pub context_before_compaction: u32,
}

#[derive(Default)]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub model: Text<'a>,
    pub stop_reason: Option<Text<'a>>,
    pub refusal_category: Option<Text<'a>>,
    pub miss_reason: Option<Text<'a>>,
    pub usage: Option<Metered<'a>>,
    /// Content that is a plain string is one block of text.
    pub blocks: Vec<ContentBlock<'a>>,
}

/// A `usage`, or one of its `iterations`.
#[derive(Default)]
pub struct Metered<'a> {
    pub tokens: Usage,
    pub cache_write_1h: u32,
    pub web_searches: u32,
    /// Whether a count by lifetime or of an iteration is above zero. Those survive when the client zeroes the rest.
    pub has_details: bool,
    pub speed: Option<Text<'a>>,
    pub inference_geo: Option<Text<'a>>,
    pub iterations: Vec<Metered<'a>>,
    /// Of an iteration.
    pub kind: Text<'a>,
    pub model: Option<Text<'a>>,
}

#[derive(Default)]
pub struct ContentBlock<'a> {
    pub kind: Text<'a>,
    pub text: Option<Text<'a>>,
    /// The size as written of a call's input, or of thinking.
    pub other_bytes: usize,
    /// A call's id, on the call and on its result.
    pub call: Option<Text<'a>>,
    /// The tool that is called, or that a search's result refers to.
    pub tool: Option<Text<'a>>,
    pub query: Option<Text<'a>>,
    pub agent_type: Option<Text<'a>>,
    /// On a `fallback` block: why the attempt before it was declined, and by which model.
    pub refusal_category: Option<Text<'a>>,
    pub declined_by: Option<Text<'a>>,
    pub is_error: bool,
    /// A result's content.
    pub blocks: Vec<ContentBlock<'a>>,
}

#[derive(Default)]
pub struct Attachment<'a> {
    pub kind: Text<'a>,
    pub prompt: Option<Text<'a>>,
    pub added_names: Vec<Text<'a>>,
    pub removed_names: Vec<Text<'a>>,
}

/// Blocks and usages hold others of their kind, but only one level deep.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Outer,
    Inner,
}

impl<'a> JsonLine<'a> {
    pub fn parse(line: &'a [u8]) -> Scanned<Self> {
        let mut entry = Self::default();
        let mut scanner = Scanner::new(line);
        scanner.fields(|key, value| entry.field(key, value))?;
        if scanner.bytes_left() > 0 || entry.kind.0.is_empty() { Err(Malformed) } else { Ok(entry) }
    }

    fn field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"type" => self.kind = value.text()?.unwrap_or_default(),
            b"subtype" => self.subtype = value.text()?,
            b"uuid" => self.uuid = value.text()?,
            b"parentUuid" => self.parent_uuid = value.text()?,
            b"sessionId" | b"session_id" => self.session = value.text()?,
            b"timestamp" => self.timestamp = value.text()?,
            b"version" => self.version = value.text()?,
            b"entrypoint" => self.entrypoint = value.text()?,
            b"requestId" => self.request_id = value.text()?,
            b"agentId" => self.agent = value.text()?,
            b"parent_tool_use_id" => self.parent_call = value.text()?,
            b"toolUseResult" => value.fields(|key, value| self.result_field(key, value))?,
            b"isSidechain" => self.is_sidechain = value.raw()? == b"true",
            b"isMeta" | b"isSynthetic" => self.is_meta = value.raw()? == b"true",
            b"isCompactSummary" => self.is_compact_summary = value.raw()? == b"true",
            b"isApiErrorMessage" => self.is_api_error = value.raw()? == b"true",
            b"forkedFrom" => self.is_forked = value.raw()? != b"null",
            b"message" if value.peek()? == b'{' => {
                let message = self.message.insert(Message::default());
                value.fields(|key, value| message.field(key, value))?;
            }
            b"attachment" => value.fields(|key, value| self.attachment.field(key, value))?,
            b"compactMetadata" | b"compact_metadata" => value.fields(|key, value| self.compaction_field(key, value))?,
            _ => value.skip()?,
        }
        Ok(())
    }

    fn result_field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"agentId" => self.started_agent = value.text()?,
            b"searchCount" => self.web_searches = value.tokens()?,
            _ => value.skip()?,
        }
        Ok(())
    }

    fn compaction_field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"trigger" => self.compaction_trigger = value.text()?,
            b"preTokens" | b"pre_tokens" => self.context_before_compaction = value.tokens()?,
            _ => value.skip()?,
        }
        Ok(())
    }

    /// Seconds since 1970.
    pub fn time(&self) -> Option<f64> {
        let time: jiff::Timestamp = str::from_utf8(self.timestamp?.0).ok()?.parse().ok()?;
        Some(time.as_duration().as_secs_f64())
    }
}

impl<'a> Message<'a> {
    pub fn is_zeroed(&self) -> bool {
        self.usage.as_ref().is_some_and(|usage| usage.tokens == Usage::default())
    }

    fn field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"id" => self.id = value.text()?,
            b"model" => self.model = value.text()?.unwrap_or_default(),
            b"stop_reason" => self.stop_reason = value.text()?,
            b"stop_details" => self.refusal_category = value.text_under(b"category")?,
            b"usage" if value.peek()? == b'{' => self.usage = Some(Metered::parse(value, Level::Outer)?),
            b"content" => self.blocks = content(value, Level::Outer)?,
            b"diagnostics" => value.fields(|key, value| self.diagnostic(key, value))?,
            _ => value.skip()?,
        }
        Ok(())
    }

    fn diagnostic(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"cache_miss_reason" => self.miss_reason = value.text_under(b"type")?,
            _ => value.skip()?,
        }
        Ok(())
    }
}

impl<'a> Metered<'a> {
    fn parse(value: &mut Scanner<'a>, level: Level) -> Scanned<Self> {
        let mut metered = Self::default();
        value.fields(|key, value| metered.field(key, value, level))?;
        metered.has_details |=
            metered.cache_write_1h > 0 || metered.iterations.iter().any(|one| one.tokens.input() > 0);
        Ok(metered)
    }

    fn field(&mut self, key: &[u8], value: &mut Scanner<'a>, level: Level) -> Scanned {
        match key {
            b"input_tokens" => self.tokens.uncached = value.tokens()?.into(),
            b"cache_creation_input_tokens" => self.tokens.cache_write = value.tokens()?.into(),
            b"cache_read_input_tokens" => self.tokens.cache_read = value.tokens()?.into(),
            b"output_tokens" => self.tokens.output = value.tokens()?.into(),
            b"cache_creation" | b"server_tool_use" => value.fields(|key, value| self.detail(key, value))?,
            b"speed" => self.speed = value.text()?,
            b"inference_geo" => self.inference_geo = value.text()?,
            b"type" => self.kind = value.text()?.unwrap_or_default(),
            b"model" => self.model = value.text()?,
            b"iterations" if level == Level::Outer => {
                self.iterations = list(value, |item| Self::parse(item, Level::Inner))?;
            }
            _ => value.skip()?,
        }
        Ok(())
    }

    fn detail(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"ephemeral_1h_input_tokens" => self.cache_write_1h = value.tokens()?,
            b"ephemeral_5m_input_tokens" => self.has_details |= value.tokens()? > 0,
            b"web_search_requests" => self.web_searches = value.tokens()?,
            _ => value.skip()?,
        }
        Ok(())
    }

    /// The part of the write that went to the one-hour cache.
    pub fn written_for_an_hour(&self) -> u64 {
        self.tokens.cache_write.min(self.cache_write_1h.into())
    }
}

impl<'a> ContentBlock<'a> {
    fn parse(value: &mut Scanner<'a>, level: Level) -> Scanned<Self> {
        let mut block = Self::default();
        value.fields(|key, value| block.field(key, value, level))?;
        Ok(block)
    }

    fn field(&mut self, key: &[u8], value: &mut Scanner<'a>, level: Level) -> Scanned {
        match key {
            b"type" => self.kind = value.text()?.unwrap_or_default(),
            b"text" => self.text = value.text()?,
            b"thinking" => self.other_bytes = value.raw()?.len(),
            b"id" | b"tool_use_id" => self.call = value.text()?,
            b"name" | b"tool_name" => self.tool = value.text()?,
            b"trigger" => self.refusal_category = value.text_under(b"category")?,
            b"from" => self.declined_by = value.text_under(b"model")?,
            b"is_error" => self.is_error = value.raw()? == b"true",
            b"input" => {
                let before = value.bytes_left();
                value.fields(|key, value| self.input_field(key, value))?;
                self.other_bytes = before - value.bytes_left();
            }
            b"content" if level == Level::Outer => self.blocks = content(value, Level::Inner)?,
            _ => value.skip()?,
        }
        Ok(())
    }

    fn input_field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        match key {
            b"query" => value.text_into(&mut self.query),
            b"subagent_type" => value.text_into(&mut self.agent_type),
            _ => value.skip(),
        }
    }
}

impl<'a> Attachment<'a> {
    fn field(&mut self, key: &[u8], value: &mut Scanner<'a>) -> Scanned {
        let names = |value| list(value, Scanner::text).map(|names| names.into_iter().flatten().collect());
        match key {
            b"type" => self.kind = value.text()?.unwrap_or_default(),
            b"prompt" => self.prompt = value.text()?,
            b"addedNames" => self.added_names = names(value)?,
            b"removedNames" => self.removed_names = names(value)?,
            _ => value.skip()?,
        }
        Ok(())
    }
}

/// The characters of text in some blocks.
pub fn chars(blocks: &[ContentBlock]) -> u32 {
    blocks.iter().filter_map(|block| block.text).map(Text::chars).sum()
}

fn content<'a>(value: &mut Scanner<'a>, level: Level) -> Scanned<Vec<ContentBlock<'a>>> {
    if value.peek()? == b'"' {
        return Ok(vec![ContentBlock { text: value.text()?, ..ContentBlock::default() }]);
    }
    list(value, |item| ContentBlock::parse(item, level))
}

fn list<'a, T>(value: &mut Scanner<'a>, mut parse: impl FnMut(&mut Scanner<'a>) -> Scanned<T>) -> Scanned<Vec<T>> {
    let mut items = Vec::new();
    value.items(|item| {
        items.push(parse(item)?);
        if items.len() > MOST_ITEMS { Err(Malformed) } else { Ok(()) }
    })?;
    Ok(items)
}
