//! Follows one run of `claude`: saves its lines, checks them against the option, and holds it to the dollars left.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use super::expected::Expected;
use super::masks::Masks;
use super::process::{ProgramEvent, Reaction};
use super::store;
use crate::answers::bench::MeasuredRun;
use crate::claude_code::transcript::{self, Interner, Launch, PriceList};
use crate::error::Error;

/// Pricing a run reads all of its file, so it waits this many times as long as the last pricing took.
const REST_BETWEEN_PRICINGS: u32 = 10;

pub enum Halt {
    /// How the run differs from its option.
    NotAsAsked(String),
    Failed(Error),
}

pub struct Watcher<'w> {
    pub path: PathBuf,
    pub file: File,
    pub log: Log<'w>,
    pub expected: &'w Expected,
    pub left_usd: f64,
    pub seen: Seen,
}

/// Where the programs of a run write all but the run's stream.
pub struct Log<'w> {
    pub path: PathBuf,
    pub file: File,
    pub masks: &'w Masks,
}

#[derive(Default)]
pub struct Seen {
    /// The line that shows its servers and its mode.
    pub launch: bool,
    /// Whether its time was up before it had printed a result.
    pub timed_out: bool,

    pub passed_limit: bool,
    pub last_complaint: String,
    /// The stream as it was printed, once a line of the saved one has had to be masked.
    pub unmasked: Option<Vec<u8>>,
    has_result: bool,

    has_unpriced_lines: bool,
    next_pricing: Option<Instant>,
}

impl Watcher<'_> {
    pub fn watch(&mut self, event: ProgramEvent) -> Reaction<Halt> {
        let taken = match event {
            ProgramEvent::Output(line) => self.take_line(line),
            ProgramEvent::Log(line) => self.log.write(line).map_err(Halt::Failed).map(|text| {
                if !text.trim().is_empty() {
                    self.seen.last_complaint = text;
                }
            }),
            ProgramEvent::TimeIsUp => {
                self.seen.timed_out = !self.seen.has_result;
                Ok(())
            }
            ProgramEvent::Quiet => Ok(()),
        };
        match taken {
            Err(halt) => Reaction::Stop(halt),
            Ok(()) if self.has_passed_limit() => Reaction::Interrupt,
            Ok(()) => Reaction::Go,
        }
    }

    fn take_line(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        let mut line: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let masked = match line.is_object() {
            true => self.log.masks.clean_line(&mut line).then(|| format!("{line}\n")),
            false => Some(self.log.masks.clean_text(bytes)).filter(|text| text.as_bytes() != bytes),
        };
        if masked.is_some() && self.seen.unmasked.is_none() {
            self.seen.unmasked = std::fs::read(&self.path).ok();
        }
        self.seen.unmasked.iter_mut().for_each(|all| all.extend(bytes));
        let written = self.file.write_all(masked.as_ref().map_or(bytes, String::as_bytes));
        written.map_err(|cause| Halt::Failed(store::unwritable(&self.path, &cause)))?;

        let seen = &mut self.seen;
        if line["type"] == "assistant" || line["type"] == "result" {
            seen.has_result = line["type"] == "result";
            seen.has_unpriced_lines = !seen.has_result;
        }

        let launch = (!seen.launch).then(|| launch_in(bytes)).flatten();
        seen.launch |= launch.is_some();
        let fault = launch
            .map_or_else(|| self.expected.fault_in_request(&line), |launch| self.expected.fault_at_launch(&launch));
        fault.map_or(Ok(()), |fault| Err(Halt::NotAsAsked(fault)))
    }

    /// The client has a limit of its own, but goes by its own prices, and may not stop inside a subagent.
    fn has_passed_limit(&mut self) -> bool {
        let (seen, start) = (&mut self.seen, Instant::now());
        if seen.has_unpriced_lines && !seen.timed_out && seen.next_pricing.is_none_or(|next| start >= next) {
            let so_far =
                transcript::read_file(&self.path).map(|stream| MeasuredRun::of(&stream, &PriceList::default()));
            seen.passed_limit |= so_far.is_ok_and(|run| run.spent_usd - run.in_flight_usd > self.left_usd);
            (seen.has_unpriced_lines, seen.next_pricing) =
                (false, Some(start + start.elapsed() * REST_BETWEEN_PRICINGS));
        }
        seen.passed_limit
    }
}

impl Log<'_> {
    /// Returns the text as it was written.
    pub fn write(&mut self, line: &[u8]) -> Result<String, Error> {
        let text = self.masks.clean_text(line);
        self.file.write_all(text.as_bytes()).map_err(|cause| store::unwritable(&self.path, &cause))?;
        Ok(text)
    }
}

fn launch_in(line: &[u8]) -> Option<Launch> {
    transcript::read(Path::new("claude"), line, &Interner::default()).ok()?.run?.launch
}
