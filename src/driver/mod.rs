//! The `streamrun` driver. Its folders are layers: each uses only those listed before it here.

mod base;

mod hadoop;

mod storage;

mod format;

mod shuffle;

mod task;

mod job;

mod view;

mod commands;

#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;

pub use commands::main;
