//! The prompt cache, which a session and its subagents share. It holds prefixes of their contexts, each for one
//! model and until its own lifetime has passed.

use super::context::{Context, Prefix};

/// Who sends a request. A sender's new prefix replaces its last, which no later request would look for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sender {
    pub agent: Option<usize>,
    /// Counts the models of a transcript. Anywhere else, a conversation keeps its model.
    pub model: u32,
}

#[derive(Debug, Clone, Copy)]
struct CacheEntry {
    sender: Sender,
    prefix: Prefix,
    expires_at: f64,
}

/// The sessions before a warm one. They went the same way, and so left in the cache each front that this one reaches.
#[derive(Debug, Clone, Copy)]
pub struct EarlierSessions {
    pub idle_seconds: f64,
    /// When this session sent its first request.
    pub since: f64,
}

#[derive(Debug, Default)]
pub struct Cache {
    entries: Vec<CacheEntry>,
}

impl Cache {
    /// The length of the longest prefix of a context that this model has cached.
    #[inline]
    pub fn find(&self, context: &Context, model: u32, now: f64) -> u64 {
        let usable = self.entries.iter().filter(|entry| entry.sender.model == model && now <= entry.expires_at);
        usable.map(|entry| context.covered_by(&entry.prefix)).max().unwrap_or(0)
    }

    #[inline(always)]
    pub fn store(&mut self, sender: Sender, prefix: Prefix, expires_at: f64) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.sender == sender) {
            entry.prefix = prefix;
            entry.expires_at = expires_at;
        } else {
            self.add(CacheEntry { sender, prefix, expires_at });
        }
    }

    /// A real session has a few senders. The limit keeps a transcript with thousands of models from taking long.
    #[cold]
    fn add(&mut self, entry: CacheEntry) {
        if self.entries.len() > crate::limits::AGENTS {
            self.entries.sort_by(|a, b| b.expires_at.total_cmp(&a.expires_at));
            self.entries.truncate(crate::limits::AGENTS / 2);
        }
        self.entries.push(entry);
    }
}
