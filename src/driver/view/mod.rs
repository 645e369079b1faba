//! Shows a job to people and to scripts: the log, the terminal, tables, JSON and the report.

pub mod counters;
pub mod display;
pub mod report;
