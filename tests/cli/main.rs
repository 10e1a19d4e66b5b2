//! The real binary, run as a user would, in a scratch folder.

mod advice;
mod agreement;
mod audit;
mod bad_input;
mod bench;
mod bench_verdicts;
mod capture;
mod compatibility;
mod cost_sources;
mod diff;
mod judge;
mod login;
mod manual;
mod options;
mod planning;
mod profile;
mod properties;
mod recordings;
mod replay;
mod reports;
mod sandbox;
mod search;
mod secrets;
mod serve;
mod slim;
mod teams;
