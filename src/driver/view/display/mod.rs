//! What the user sees of a job on standard error, as it runs and when it ends.

mod hadoop;
mod terminal;

use std::time::Duration;

use self::hadoop::HadoopLog;
use self::terminal::Terminal;
use crate::driver::base::console;
use crate::driver::base::ids::{AttemptId, Phase};
use crate::driver::hadoop::counters::TaskStderr;
use crate::driver::job::observer::{Observer, Progress};
use crate::driver::job::stats::{JobStats, JobSummary, State, TaskStats};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// The log of Hadoop's client.
    Hadoop,
    /// Hadoop's log without progress and counters.
    Quiet,
    /// Progress bars, and then a short summary.
    Terminal,
    /// Shows only a failure. This is for a run that the history does not keep.
    Trial,
    /// Shows nothing at all.
    Unseen,
}

/// Shows a job in one of the styles.
pub struct Display {
    style: Style,
    screen: Screen,
}

enum Screen {
    Log(HadoopLog),
    Terminal(Terminal),
    /// The job has not started, or the style shows no progress.
    Blank,
}

impl Display {
    pub fn new(style: Style) -> Self {
        Self { style, screen: Screen::Blank }
    }
}

impl Observer for Display {
    fn on_job_start(&mut self, job: &JobSummary) {
        self.screen = match self.style {
            Style::Hadoop | Style::Quiet => {
                Screen::Log(HadoopLog::start(&job.id, self.style == Style::Quiet))
            }
            Style::Terminal => Screen::Terminal(Terminal::start(job)),
            Style::Trial | Style::Unseen => Screen::Blank,
        };
    }

    fn progress_interval(&self) -> Duration {
        Duration::from_millis(if self.style == Style::Terminal { 200 } else { 1000 })
    }

    fn on_progress(&self, progress: &Progress) {
        match &self.screen {
            Screen::Log(log) => log.show(progress.phase, ((progress.share * 100.0) as u8).min(99)),
            Screen::Terminal(terminal) => terminal.show(progress),
            Screen::Blank => {}
        }
    }

    fn on_report(&self, attempt: &AttemptId, reports: &mut TaskStderr) {
        if let Screen::Terminal(terminal) = &self.screen {
            terminal.on_report(attempt, reports);
        }
    }

    fn on_retry(&self, task: &TaskStats) {
        self.on_task_end(task);
        if let (Screen::Log(_), Some(attempt)) = (&self.screen, task.attempts.last()) {
            let cause = task.last_error();
            console::info(format_args!("Task Id : {}, Status : FAILED\n{cause}", attempt.id));
        }
    }

    fn on_task_end(&self, task: &TaskStats) {
        if let Screen::Terminal(terminal) = &self.screen {
            terminal.forget(task);
        }
    }

    fn on_phase_end(&self, phase: Phase) {
        if let Screen::Log(log) = &self.screen {
            log.show(phase, 100);
        }
    }

    fn on_job_end(&self, job: &JobStats, output: &str) {
        match &self.screen {
            Screen::Log(log) => log.conclude(job, output),
            Screen::Terminal(terminal) => terminal.conclude(job, output),
            Screen::Blank => {}
        }
        if let Some(failure) = &job.summary.failure
            && job.summary.state == State::Failed
            && self.style != Style::Unseen
        {
            console::line("ERROR", "streamrun", failure.root_cause());
        }
    }
}
