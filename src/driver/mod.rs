//! The `streamrun` driver.

// Each module uses only those above it.
mod os;

mod failure;

mod log;

mod shell;

mod paths;

mod java;

mod conf;

mod arguments;

mod record;

mod key;

mod codec;

mod sequence;

mod input;

mod output;

mod classes;

mod shuffle;

mod counters;

mod stats;

mod history;

mod readback;

mod report;

mod process;

mod pipe;

mod cache;

mod spec;

mod traps;

mod display;

mod job;

mod trial;

mod submit;

mod dfs;

mod cli;

pub use cli::main;
