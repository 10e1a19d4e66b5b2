//! A context-budget simulator for Claude Code with MCP servers.

#[macro_use]
mod named_enum;

pub mod analysis;
pub mod budget;
pub mod catalog;
pub mod client;
pub mod error;
pub mod files;
pub mod json;
pub mod limits;
pub mod scenario;
pub mod sim;
pub mod tokens;
pub mod transcript;
pub mod units;
pub mod workload;

/// The same property cases on every run, so that CI never fails by chance.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, ..Default::default() }
}
