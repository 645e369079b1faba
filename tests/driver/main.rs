//! The driver and the bundled tasks, as real programs.

mod conformance;
mod counters;
mod failures;
mod history;
mod jobs;
mod recipes;
mod sandbox;
mod shipping;
