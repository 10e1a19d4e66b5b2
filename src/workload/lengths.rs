//! How many prompts a generated session has, and how many requests each of them takes.
//!
//! Prompts and their requests are drawn independently, which alone gives too many very short and very long
//! sessions. So each draw is then stretched to the measured length that has the same rank.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

use super::profile::{Sizes, WorkloadShape};
use crate::limits;

/// Enough to place a rank within about 1%.
const TRIAL_SESSIONS: f64 = 4000.0;
/// Fewer trials are made where sessions have so many prompts that they would pass this.
const TRIAL_PROMPTS: f64 = 1_000_000.0;

pub struct Lengths {
    prompts: Sizes,
    requests_per_prompt: Sizes,
    stretch: Option<Stretch>,
}

struct Stretch {
    /// The lengths of trial sessions as they were drawn, shortest first.
    drawn: Vec<u32>,
    /// The lengths that sessions should have, shortest first.
    wanted: Sizes,
}

impl Lengths {
    pub fn new(profile: &WorkloadShape) -> Self {
        let (prompts, requests_per_prompt) = (profile.prompts.clone(), profile.requests_per_prompt.clone());
        let mut lengths = Self { prompts, requests_per_prompt, stretch: None };
        if let Some(wanted) = &profile.requests_per_session {
            // The trials describe the tables, so they are the same for every seed.
            let mut rng = ChaCha8Rng::seed_from_u64(0);
            let trials = TRIAL_SESSIONS.min(TRIAL_PROMPTS / profile.prompts.mean().max(1.0)) as usize;
            let mut drawn: Vec<u32> = (0..trials).map(|_| lengths.unstretched(&mut rng).iter().sum()).collect();
            drawn.sort_unstable();
            lengths.stretch = Some(Stretch { drawn, wanted: wanted.sorted() });
        }
        lengths
    }

    /// The number of requests for each prompt of one session.
    pub fn draw(&self, rng: &mut impl Rng) -> Vec<u32> {
        let requests = self.unstretched(rng);
        match &self.stretch {
            Some(stretch) => stretched(&requests, stretch.wanted_for(requests.iter().sum(), rng)),
            None => requests,
        }
    }

    /// The same for a session of a given length.
    pub fn draw_of(profile: &WorkloadShape, prompts: u32, requests: u32, rng: &mut impl Rng) -> Vec<u32> {
        let drawn = (0..prompts.min(limits::STEPS)).map(|_| profile.requests_per_prompt.draw(rng).max(1));
        stretched(&Vec::from_iter(drawn), requests.min(limits::STEPS))
    }

    fn unstretched(&self, rng: &mut impl Rng) -> Vec<u32> {
        let mut requests = Vec::new();
        let mut room = limits::STEPS;
        for _ in 0..self.prompts.draw(rng).max(1) {
            let of_prompt = self.requests_per_prompt.draw(rng).clamp(1, room);
            requests.push(of_prompt);
            room -= of_prompt;
            if room == 0 {
                break;
            }
        }
        requests
    }
}

impl Stretch {
    fn wanted_for(&self, length: u32, rng: &mut impl Rng) -> u32 {
        let shorter = self.drawn.partition_point(|other| *other < length);
        let no_longer = self.drawn.partition_point(|other| *other <= length);
        let rank = rng.random_range(shorter as u64..=no_longer as u64) as f64 + rng.random::<f64>();
        self.wanted.at_rank(rank / (self.drawn.len() + 1) as f64, rng)
    }
}

/// Each prompt keeps the request that answers it, and the rest of `total` is shared as the calls were.
fn stretched(requests: &[u32], total: u32) -> Vec<u32> {
    let mut weights: Vec<u64> = requests.iter().map(|requests| u64::from(requests - 1)).collect();
    if weights.iter().all(|weight| *weight == 0) {
        weights.fill(1);
    }
    let mut weight_left: u64 = weights.iter().sum();
    let mut calls_left = u64::from(total).saturating_sub(requests.len() as u64);
    let share = |weight: u64| {
        let calls = (calls_left * weight + weight_left / 2).checked_div(weight_left).unwrap_or(0);
        calls_left -= calls;
        weight_left -= weight;
        1 + calls as u32
    };
    weights.into_iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretching_gives_the_length_and_keeps_every_prompt() {
        assert_eq!(stretched(&[1, 3, 5], 15), [1, 5, 9]);
        assert_eq!(stretched(&[1, 1], 6), [3, 3]);
        assert_eq!(stretched(&[4, 4, 4], 2), [1, 1, 1]);
    }
}
