//! The `streamrun` driver. Each module uses only those above it.

// The machine, and Hadoop's ways with text and settings.
mod os;

mod failure;

mod java;

mod secrets;

mod log;

mod threads;

mod shell;

mod conf;

mod paths;

mod format;

mod counters;

// The path of a record.
mod split;

mod shuffle;

mod task;

mod output;

// A job.
mod results;

mod spec;

mod traps;

mod display;

mod job;

// The commands.
mod trial;

mod submit;

mod dfs;

mod cli;

pub use cli::main;
