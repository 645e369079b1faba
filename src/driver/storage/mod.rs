//! Where a job's files are, and how they are found.

pub mod glob;
pub mod paths;
