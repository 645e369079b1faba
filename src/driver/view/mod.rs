//! Shows a job to people and to scripts: the log, the terminal, tables, JSON and the report.

pub mod client_log;
pub mod counter_names;

pub mod counters_json;
pub mod display;
pub mod gate;
pub mod job_pages;
mod processor_use;
pub mod report;
pub mod rest;
pub mod tables;
