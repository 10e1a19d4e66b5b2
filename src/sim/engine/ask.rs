//! A request before it is sent.

use crate::sim::RequestKind;
use crate::workload::session::{Purpose, Request};

/// A request that is about to be sent.
#[derive(Debug, Clone, Copy)]
pub struct Ask {
    pub kind: RequestKind,
    pub output: u32,
    /// Tokens at the end of the context that it does not carry.
    pub left_out: u64,
    pub rediscovery: bool,
    pub continuation: bool,
}

impl Ask {
    pub fn new(kind: RequestKind, output: u32) -> Self {
        Self { kind, output, left_out: 0, rediscovery: false, continuation: false }
    }

    #[inline]
    pub fn of(request: &Request) -> Self {
        let kind = if request.purpose == Purpose::Reply { RequestKind::Reply } else { RequestKind::Call };
        Self { continuation: request.purpose == Purpose::Continuation, ..Self::new(kind, request.output) }
    }

    pub fn summary(output: u32, left_out: u64) -> Self {
        Self { left_out, ..Self::new(RequestKind::Compaction, output) }
    }
}
