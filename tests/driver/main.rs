//! The driver and the bundled tasks, as real programs.

mod conformance;
mod counters;
mod exec;
mod failures;
mod history;
mod jobs;
mod recipes;
mod report;
mod sandbox;
mod shipping;
mod submit;
