//! The settings from streamrun's own options. They cover what Hadoop lacks or leaves open.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::{AttemptId, Phase, TaskName};
use crate::driver::base::shell;
use crate::driver::shuffle::ValueOrder;
use crate::driver::storage::StorageOptions;

/// What `--only-task` does with its task.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplayMode {
    Run,
    /// The task may use the terminal, and has no timeout.
    Interactive,
    FindRecord,
    ShowInput,
}

#[derive(Clone)]
pub struct RunOptions {
    pub storage: StorageOptions,
    pub overwrites: bool,
    pub only_task: Option<TaskName>,
    /// This counts only if there is an `only_task`.
    pub replay_mode: ReplayMode,
    pub shows_stderr: bool,
    /// The file that stands for `-input -`.
    pub stdin_copy: Option<PathBuf>,
    /// The output goes to a temporary folder, and from there to standard output.
    pub prints_output: bool,
    /// The order of a key's values. `None` means input order.
    pub value_order: Option<ValueOrder>,
    pub combiner_runs: u8,
    /// The number of cores that `--spread` divides the work among.
    pub spread: Option<usize>,
    /// Tasks run without the caller's virtualenv and user packages.
    pub hides_packages: bool,
    /// The shell command that runs this job again.
    pub command: shell::Line,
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

    /// Whether the one task that is asked for is in this phase, and is treated in this way.
    pub fn replays_as(&self, phase: Phase, mode: ReplayMode) -> bool {
        self.replays(phase) && self.replay_mode == mode
    }

    /// What to put before each line of an attempt's standard error, if it is shown as it comes.
    pub fn echo_label(&self, attempt: &AttemptId) -> Option<String> {
        let task = attempt.task.name;
        if !self.shows_stderr {
            let is_shown = self.replays(task.phase) && self.replay_mode != ReplayMode::FindRecord;
            return is_shown.then(String::new);
        }
        Some(match attempt.number {
            0 => format!("[{task}] "),
            retry => format!("[{task} retry {retry}] "),
        })
    }

    /// Which of a phase's `count` tasks run.
    pub fn tasks(&self, phase: Phase, count: usize) -> Range<usize> {
        let only = self.only_task.filter(|task| task.phase == phase);
        only.map_or(0..count, |task| task.number..task.number + 1)
    }
}
