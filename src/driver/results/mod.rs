//! What is known of a job once it has run: kept, read back, and shown as a page.

pub mod bad_records;
pub mod history;
pub mod readback;
pub mod report;
pub mod stats;
