//! What streamrun's own options decide about a job, where Hadoop has no say or leaves it open.

use std::fmt;
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::shell;
use crate::driver::job::stats::Phase;
use crate::driver::shuffle::ValueOrder;

#[derive(Clone)]
pub struct RunOptions {
    pub overwrites: bool,
    pub only_task: Option<TaskName>,
    /// None is input order.
    pub value_order: Option<ValueOrder>,
    pub combiner_runs: u8,
    /// Tasks run without the caller's virtualenv and user packages.
    pub hides_packages: bool,
    /// For a shell: what runs this job again.
    pub command: shell::Line,
}

/// A task, whatever its job's id.
#[derive(Clone, Copy, PartialEq)]
pub struct TaskName {
    pub phase: Phase,
    pub number: usize,
}

impl TaskName {
    /// Takes a task's id, an attempt's, or just the end of one, such as `m_000003`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.split('_').skip_while(|part| !matches!(*part, "m" | "r"));
        let phase = parts.next().map(|side| if side == "m" { Phase::Map } else { Phase::Reduce });
        let name = phase.zip(parts.next().and_then(|digits| digits.parse().ok()));
        name.map(|(phase, number)| Self { phase, number }).ok_or_else(|| {
            "write a task or attempt id, or its end, such as m_000003 or r_0".to_owned()
        })
    }
}

impl fmt::Display for TaskName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}_{:06}", &self.phase.name()[..1], self.number)
    }
}

impl RunOptions {
    /// `counts` are the numbers of maps and of reducers.
    pub(super) fn validate(&self, counts: [usize; 2]) -> Result<()> {
        let Some(task) = self.only_task else { return Ok(()) };
        let count = counts[task.phase as usize];
        ensure!(
            task.number < count,
            diagnostic!(
                "there is no task {task}: the job has {count} {} tasks, numbered from 0",
                task.phase.name()
            )
            .hint("give the options and input of the job that failed")
        );
        Ok(())
    }

    /// Whether the one task that is asked for is in this phase.
    pub fn replays(&self, phase: Phase) -> bool {
        self.only_task.is_some_and(|task| task.phase == phase)
    }

    /// Which of a phase's `count` tasks run.
    pub fn tasks(&self, phase: Phase, count: usize) -> Range<usize> {
        let only = self.only_task.filter(|task| task.phase == phase);
        only.map_or(0..count, |task| task.number..task.number + 1)
    }
}
