//! The log that Hadoop's client prints, which scripts parse.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::driver::base::console;
use crate::driver::base::ids::{JobId, Phase};
use crate::driver::job::failure::JobFailure;
use crate::driver::job::stats::{JobStats, JobSummary, State};

pub struct HadoopLog {
    quiet: bool,
    /// The percentages that were last printed for the maps and for the reducers.
    shown: [AtomicU8; 2],
}

impl HadoopLog {
    pub fn start(id: &JobId, quiet: bool) -> Self {
        let application = id.application();
        console::line(
            "INFO",
            "impl.YarnClientImpl",
            format_args!("Submitted application {application}"),
        );
        console::info(format_args!("Running job: {id}"));
        if !quiet {
            console::info(format_args!("Job {id} running in uber mode : false"));
            console::info(" map 0% reduce 0%");
        }
        Self { quiet, shown: Default::default() }
    }

    pub fn show(&self, phase: Phase, percent: u8) {
        if !self.quiet && self.shown[phase as usize].fetch_max(percent, Relaxed) < percent {
            let [maps, reducers] = self.shown.each_ref().map(|shown| shown.load(Relaxed));
            console::info(format_args!(" map {maps}% reduce {reducers}%"));
        }
    }

    pub fn conclude(&self, job: &JobStats, output: &str) {
        let JobSummary { id, state, failure, .. } = &job.summary;
        // Hadoop's own two lines about a failed task are shown whole. Any other cause follows the log.
        let cause = failure.as_ref().map_or("", |JobFailure { cause, task }| {
            if task.is_some() { &cause.message } else { cause.headline() }
        });
        match state {
            State::Succeeded => console::info(format_args!("Job {id} completed successfully")),
            _ => console::info(format_args!("Job {id} failed with state {state} due to: {cause}")),
        }
        if !self.quiet {
            console::counters(&job.totals().total);
        }
        match state {
            State::Succeeded => console::line(
                "INFO",
                "streaming.StreamJob",
                format_args!("Output directory: {output}"),
            ),
            _ => console::error("Job not successful!\nStreaming Command Failed!"),
        }
    }
}
