//! A bar on stderr, for a run that turns out to be long. It stays hidden off a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::progress::Progress;

const SHOWN_AFTER: Duration = Duration::from_millis(400);

/// Clears itself when dropped.
pub struct Meter(ProgressBar);

impl Meter {
    pub fn new(doing: &'static str) -> Self {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent}% in {elapsed}")
            .expect("the template is valid")
            .progress_chars("=> ");
        Self(ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style).with_message(doing))
    }
}

impl Progress for Meter {
    fn expect(&self, more_steps: u64) {
        self.0.inc_length(more_steps);
    }

    fn advance(&self, steps: u64) {
        if self.0.is_hidden() && self.0.elapsed() > SHOWN_AFTER {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(steps);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
