//! How a job's processor time divides, and how many cores it kept busy.

use std::fmt;

use crate::driver::base::ids::Phase;
use crate::driver::job::stats::JobStats;

pub struct ProcessorUse {
    /// The seconds of each part of the job that used any, in the order in which records pass them.
    pub parts: Vec<(&'static str, f64)>,
    pub seconds: f64,
    /// The processor time divided by the time that the job took.
    pub cores: f64,
}

impl ProcessorUse {
    /// Adds up every attempt, since a failed one takes time too. Returns `None` if nothing was
    /// measured, as for a cluster's job.
    pub fn of(job: &JobStats) -> Option<Self> {
        let (mut commands, mut combiners, mut driver) = ([0.0; 2], 0.0, 0.0);
        for task in &job.tasks {
            for time in task.attempts.iter().filter_map(|attempt| attempt.time) {
                commands[task.phase() as usize] += time.command.as_secs_f64();
                combiners += time.combiner.as_secs_f64();
                driver += time.driver.as_secs_f64();
            }
        }
        let mut parts = vec![
            ("mappers", commands[Phase::Map as usize]),
            ("combiners", combiners),
            (if job.summary.reduces > 0 { "shuffle and I/O" } else { "I/O" }, driver),
            ("reducers", commands[Phase::Reduce as usize]),
        ];
        parts.retain(|&(_, seconds)| seconds > 0.0);
        let seconds = parts.iter().map(|(_, seconds)| seconds).sum();
        let elapsed = job.summary.finish.saturating_sub(job.summary.start).max(1) as f64 / 1000.0;
        (!parts.is_empty()).then_some(Self { parts, seconds, cores: seconds / elapsed })
    }
}

impl fmt::Display for ProcessorUse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { parts, seconds, cores } = self;
        let share = |(name, part): &(_, f64)| format!("{name} {:.0}%", 100.0 * part / seconds);
        let shares = Vec::from_iter(parts.iter().map(share)).join(", ");
        write!(formatter, "CPU {seconds:.2} s on {cores:.1} cores: {shares}")
    }
}
