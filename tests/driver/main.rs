//! The driver and the bundled tasks, as real programs.

mod check;
mod conformance;
mod counters;
mod diagnosis;
mod durability;
mod exec;
mod failures;
mod faults;
mod gates;
mod history;
mod inputs;
mod jobs;
mod limits;
mod manual;
mod notices;
mod recipes;
mod report;
mod sandbox;
mod secrets;
mod shipping;
mod submit;
mod submit_scripts;
mod terminal;
