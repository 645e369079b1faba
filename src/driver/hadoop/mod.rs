//! Hadoop's command line, properties and counters.

pub mod arguments;
pub mod conf;
pub mod counters;
