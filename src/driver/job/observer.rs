//! How a running job reports to whatever shows it.

use std::time::Duration;

use super::stats::{JobStats, JobSummary, TaskStats};
use crate::driver::base::ids::{AttemptId, Phase};
use crate::driver::hadoop::counters::{Counters, TaskStderr};

/// How far a phase has come.
pub struct Progress<'a> {
    pub phase: Phase,
    /// The part of the phase that is done, from 0 to 1.
    pub share: f64,
    /// How many of its tasks have finished.
    pub finished: usize,
    /// How many bytes its tasks have read.
    pub bytes: f64,
    pub elapsed: Duration,
    /// The sum of the counters of the job's finished tasks.
    pub counters: &'a Counters,
}

/// Worker threads call `on_report`, `on_retry` and `on_finding`. The thread that runs the job
/// calls the rest.
pub trait Observer: Sync {
    /// The job has its id, and no task has started.
    fn on_job_start(&mut self, job: &JobSummary);
    /// How often the job should call `on_progress`.
    fn progress_interval(&self) -> Duration;
    fn on_progress(&self, progress: &Progress);
    /// A running attempt has reported counters or a status.
    fn on_report(&self, attempt: &AttemptId, reports: &mut TaskStderr);
    /// The task's last attempt has failed, and another follows.
    fn on_retry(&self, task: &TaskStats);
    /// `--find-record` has ended its search, and these lines say what it found.
    fn on_finding(&self, finding: String);
    fn on_task_end(&self, task: &TaskStats);
    fn on_phase_end(&self, phase: Phase);
    /// `output` is the output path as the user gave it.
    fn on_job_end(&self, job: &JobStats, output: &str);
}
