//! What a request adds to the context, and what becomes of a result that is over the client's cap.

use super::ask::Ask;
use super::{Engine, StepResult};
use crate::claude_code::client::FILE_REFERENCE_TOKENS;
use crate::sim::source::CostSource;
use crate::sim::{RequestKind, Sent};
use crate::workload::session::{Need, Request};

/// In public runs, 24 MCP results that went to a file were each followed by 1.7 requests that read or searched files.
const FILE_READING_REQUESTS: u32 = 2;

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    /// Returns the tokens that went to files.
    #[inline]
    pub(super) fn add_output_and_results(&mut self, request: &Request, needs: &[Need]) -> u32 {
        let output = request.output.min(request.growth);
        let moved_to_files: u32 = needs.iter().map(|need| self.moved_to_file(need)).sum();
        let results = (request.growth - output).saturating_sub(moved_to_files);
        self.active.context.append(CostSource::Output, output.into());
        self.active.context.append(CostSource::Results, results.into());
        moved_to_files
    }

    /// The client replaces a result over its cap with a reference to a file. This is how much that saves.
    #[inline]
    fn moved_to_file(&self, need: &Need) -> u32 {
        let sized = self.active.startup.sized;
        let cap = || sized.client.result_cap(sized.tool(need.tool).max_result_chars);
        if need.result > FILE_REFERENCE_TOKENS && need.result > cap() { need.result - FILE_REFERENCE_TOKENS } else { 0 }
    }

    /// The model looks in the files for what it wanted.
    #[cold]
    pub(super) fn read_files(&mut self, tokens: u32) -> StepResult {
        let (share, output) = (self.active.rules.file_read_share, self.active.rules.search_output);
        if share == 0.0 {
            return Ok(());
        }
        for _ in 0..FILE_READING_REQUESTS {
            self.make_room()?;
            self.send(Ask::new(RequestKind::Call, output));
            let read = (tokens as f32 * share) as u32 / FILE_READING_REQUESTS;
            self.active.context.append(CostSource::Results, (output + read).into());
        }
        self.ledger.summary.has_read_files = true;
        Ok(())
    }
}
