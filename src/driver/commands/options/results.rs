//! The options that say what to do with a job's results once it has ended.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::counters::CounterOptions;
use super::sources::Sources;
use crate::driver::base::notices::Notices;
use crate::driver::job::stats::JobStats;
use crate::driver::view::report;

#[derive(clap::Args)]
pub struct ResultOptions {
    #[command(flatten)]
    pub counters: CounterOptions,

    /// Write a web page about the job
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl ResultOptions {
    pub fn is_empty(&self) -> bool {
        self.counters.is_empty() && self.report.is_none()
    }

    /// Checks the files that will be written, so that a mistake shows before a long job starts.
    pub fn validate(&self, sources: &Sources) -> Result<()> {
        self.report.as_ref().map_or(Ok(()), |path| sources.check_target("--report", path))?;
        self.counters.validate(sources)
    }

    pub fn write_report(&self, job: &JobStats) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        std::fs::write(path, report::page(job))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Writes the report and the counters, makes the checks, and returns the exit code.
    pub fn apply(&self, job: &JobStats, notices: &Notices) -> u8 {
        self.counters.apply(job.totals(), self.write_report(job), notices)
    }
}
