//! What the user sees of a job on standard error, as it runs and when it ends.

mod hadoop;
mod terminal;

use std::time::Duration;

use self::hadoop::ClientLog;
use self::terminal::Terminal;
use crate::driver::base::console;
use crate::driver::hadoop::counters::{Counters, TaskStderr};
use crate::driver::job::stats::{JobStats, JobSummary, Phase, State, TaskStats};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Hadoop,
    /// Hadoop's log without progress and counters.
    Quiet,
    Terminal,
    /// Only a failure, for a run that the history does not keep.
    Trial,
    /// Not even that.
    Unseen,
}

/// How far a phase has come.
pub struct Progress<'a> {
    pub phase: Phase,
    /// From 0 to 1.
    pub share: f64,
    /// Tasks.
    pub finished: usize,
    /// Read so far.
    pub bytes: f64,
    pub elapsed: Duration,
    /// Of the job's finished tasks.
    pub counters: &'a Counters,
}

pub enum Display {
    Log(ClientLog),
    Terminal(Terminal),
    Nothing { tells_failure: bool },
}

impl Display {
    pub fn start(style: Style, job: &JobSummary) -> Self {
        match style {
            Style::Hadoop | Style::Quiet => {
                Self::Log(ClientLog::start(&job.id, style == Style::Quiet))
            }
            Style::Terminal => Self::Terminal(Terminal::start(job)),
            Style::Trial | Style::Unseen => Self::Nothing { tells_failure: style == Style::Trial },
        }
    }

    /// How often to call `show`.
    pub fn interval(&self) -> Duration {
        Duration::from_millis(if matches!(self, Self::Terminal(_)) { 200 } else { 1000 })
    }

    pub fn show(&self, progress: &Progress) {
        match self {
            Self::Log(log) => log.show(progress.phase, ((progress.share * 100.0) as u8).min(99)),
            Self::Terminal(terminal) => terminal.show(progress),
            Self::Nothing { .. } => {}
        }
    }

    pub fn end_phase(&self, phase: Phase) {
        if let Self::Log(log) = self {
            log.show(phase, 100);
        }
    }

    /// Takes note of what a running attempt has reported.
    pub fn on_report(&self, attempt: &str, reports: &mut TaskStderr) {
        if let Self::Terminal(terminal) = self {
            terminal.on_report(attempt, reports);
        }
    }

    /// The task's attempts so far have ended.
    pub fn forget(&self, task: &TaskStats) {
        if let Self::Terminal(terminal) = self {
            terminal.forget(task);
        }
    }

    /// The task's last attempt has failed, and another follows.
    pub fn retry(&self, task: &TaskStats) {
        self.forget(task);
        if let (Self::Log(_), Some(attempt)) = (self, task.attempts.last()) {
            let cause = attempt.diagnostics.lines().next().unwrap_or_default();
            console::info(format_args!("Task Id : {}, Status : FAILED\n{cause}", attempt.id));
        }
    }

    /// `cause` is why the job failed, and `task_summary` is its task's, if a task is to blame.
    pub fn conclude(&self, job: &JobStats, output: &str, cause: &str, task_summary: Option<&str>) {
        let headline =
            if task_summary.is_some() { cause } else { cause.lines().next().unwrap_or_default() };
        match self {
            Self::Log(log) => log.conclude(job, output, headline),
            Self::Terminal(terminal) => terminal.conclude(job, output),
            Self::Nothing { tells_failure: true } => {}
            Self::Nothing { .. } => return,
        }
        if job.summary.state == State::Failed {
            console::line("ERROR", "streamrun", task_summary.unwrap_or(cause));
        }
    }
}
