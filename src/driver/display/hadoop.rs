//! The log that Hadoop's client prints, which scripts parse.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::driver::log;
use crate::driver::results::stats::{JobStats, JobSummary, Phase, State, application_id};

pub struct ClientLog {
    quiet: bool,
    /// The percentages last printed.
    shown: [AtomicU8; 2],
}

impl ClientLog {
    pub fn start(id: &str, quiet: bool) -> Self {
        let application = application_id(id);
        log::line(
            "INFO",
            "impl.YarnClientImpl",
            format_args!("Submitted application {application}"),
        );
        log::info(format_args!("Running job: {id}"));
        if !quiet {
            log::info(format_args!("Job {id} running in uber mode : false"));
            log::info(" map 0% reduce 0%");
        }
        Self { quiet, shown: Default::default() }
    }

    pub fn show(&self, phase: Phase, percent: u8) {
        if !self.quiet && self.shown[phase as usize].fetch_max(percent, Relaxed) < percent {
            let [maps, reducers] = self.shown.each_ref().map(|shown| shown.load(Relaxed));
            log::info(format_args!(" map {maps}% reduce {reducers}%"));
        }
    }

    pub fn conclude(&self, job: &JobStats, output: &str, cause: &str) {
        let JobSummary { id, state, .. } = &job.summary;
        match state {
            State::Succeeded => log::info(format_args!("Job {id} completed successfully")),
            _ => log::info(format_args!("Job {id} failed with state {state} due to: {cause}")),
        }
        if !self.quiet {
            log::counters(job.totals().total);
        }
        match state {
            State::Succeeded => {
                log::line("INFO", "streaming.StreamJob", format_args!("Output directory: {output}"))
            }
            _ => log::error("Job not successful!\nStreaming Command Failed!"),
        }
    }
}
