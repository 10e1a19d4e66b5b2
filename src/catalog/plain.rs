//! The usual catalog, read fast: one strict reply to `tools/list`, whole and with nothing odd in it.
//!
//! While one thread parses its entries, the others turn them into tools and drop them, so no tree of the
//! whole file is ever built. Any other file, and any fault, is left to the general reader.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::entry::read_mcp_tool;
use super::{Catalog, FEW_TOOLS, Instructions, Tool};
use crate::json::Tree;
use crate::limits;

/// A shorter text is read faster than threads start.
const SHORT_TEXT_BYTES: usize = 64 << 10;
/// With more batches than this waiting, the thread that parses takes one itself. They then stay in the
/// processor's cache.
const MOST_WAITING: usize = 3;

/// What to keep of each tool.
pub type Reduce<'r, T> = &'r (dyn Fn(Tool) -> T + Sync);

/// Reads a reply, or the result inside one.
struct MessageReader<'r, T>(Reduce<'r, T>);

/// Reads the list under `tools`.
struct ListReader<'r, T>(Reduce<'r, T>);

pub fn read<T: Send>(text: &str, reduce: Reduce<T>) -> Option<Catalog<T>> {
    let read_all = || {
        let mut parser = serde_json::Deserializer::from_str(text);
        let catalog = MessageReader(reduce).deserialize(&mut parser).ok()?;
        parser.end().ok().map(|()| catalog)
    };
    // Only a thread of the pool can take a batch.
    if text.len() < SHORT_TEXT_BYTES { read_all() } else { rayon::scope(|_| read_all()) }
}

impl<'de, T: Send> DeserializeSeed<'de> for MessageReader<'_, T> {
    type Value = Catalog<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Catalog<T>, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, T: Send> Visitor<'de> for MessageReader<'_, T> {
    type Value = Catalog<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a reply to tools/list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Catalog<T>, A::Error> {
        let Self(reduce) = self;
        let (mut tools, mut instructions, mut result) = (None, None, None);
        while let Some(key) = fields.next_key()? {
            match key {
                "tools" if tools.is_none() => tools = Some(fields.next_value_seed(ListReader(reduce))?),
                "result" if result.is_none() => result = Some(fields.next_value_seed(MessageReader(reduce))?),
                "tools" | "result" => return Err(Error::custom("a key is repeated")),
                "instructions" => instructions = fields.next_value::<Option<String>>()?.map(Instructions::Text),
                // Anything but null there means that the list is not whole.
                "nextCursor" | "next_cursor" | "error" => fields.next_value::<()>()?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        let own = tools.map(|tools| Catalog { server: None, tools, instructions, notes: Vec::new(), preset: None });
        result.or(own).ok_or_else(|| Error::missing_field("tools"))
    }
}

impl<'de, T: Send> DeserializeSeed<'de> for ListReader<'_, T> {
    type Value = Vec<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: Send> Visitor<'de> for ListReader<'_, T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of MCP tools")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Vec<T>, A::Error> {
        let first = next_batch(&mut entries)?;
        let is_short_list = first.len() < FEW_TOOLS;
        let batches = if is_short_list { vec![self.read_batch(&first)] } else { self.read_on_threads(first, entries)? };
        let batches: Option<Vec<Vec<T>>> = batches.into_iter().collect();
        let batches = batches.ok_or_else(|| Error::custom("an entry is not a sound MCP tool"))?;
        Ok(batches.into_iter().flatten().collect())
    }
}

impl<T: Send> ListReader<'_, T> {
    fn read_on_threads<'de, A: SeqAccess<'de>>(
        &self,
        mut batch: Vec<Tree<'de>>,
        mut entries: A,
    ) -> Result<Vec<Option<Vec<T>>>, A::Error> {
        let mut results = Vec::new();
        let waiting = &AtomicUsize::new(0);
        rayon::in_place_scope(|scope| {
            let mut tools = 0;
            while !batch.is_empty() {
                tools += batch.len();
                if tools > limits::TOOLS as usize {
                    return Err(Error::custom("there are too many tools"));
                }
                let (sender, receiver) = mpsc::sync_channel(1);
                results.push(receiver);
                let others_waiting = waiting.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move |_| {
                    waiting.fetch_sub(1, Ordering::Relaxed);
                    drop(sender.send(self.read_batch(&batch)));
                });
                if others_waiting >= MOST_WAITING {
                    rayon::yield_local();
                }
                batch = next_batch(&mut entries)?;
            }
            Ok(())
        })?;
        Ok(results.iter().map(|result| result.recv().ok().flatten()).collect())
    }

    fn read_batch(&self, entries: &[Tree]) -> Option<Vec<T>> {
        let Self(reduce) = self;
        entries.iter().map(|entry| read_mcp_tool(entry).map(reduce)).collect()
    }
}

/// Shorter than usual at the end of the list, and empty after that.
fn next_batch<'de, A: SeqAccess<'de>>(entries: &mut A) -> Result<Vec<Tree<'de>>, A::Error> {
    std::iter::from_fn(|| entries.next_element().transpose()).take(FEW_TOOLS).collect()
}
