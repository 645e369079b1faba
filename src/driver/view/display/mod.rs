//! What the user sees of a job on standard error, as it runs and when it ends.

mod hadoop;
mod terminal;

use std::sync::OnceLock;
use std::time::Duration;

use self::hadoop::HadoopLog;
use self::terminal::Terminal;
use crate::driver::base::console;
use crate::driver::base::ids::{AttemptId, Phase};
use crate::driver::base::wording::counted;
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
    /// Whether the tasks' standard error has been passed on, so that the summary need not mention it.
    pub has_shown_stderr: bool,
    /// What `--find-record` found. It is printed last, below the failure that it explains.
    finding: OnceLock<String>,
}

enum Screen {
    Log(HadoopLog),
    Terminal(Terminal),
    /// The job has not started, or the style shows no progress.
    Blank,
}

impl Display {
    pub fn new(style: Style) -> Self {
        Self { style, screen: Screen::Blank, has_shown_stderr: false, finding: OnceLock::new() }
    }

    /// Says that there is standard error to read, if there is some that the user has not seen.
    fn stderr_mention(&self, job: &JobStats) -> Option<String> {
        let attempts = job.tasks.iter().filter_map(TaskStats::successful_attempt);
        let count = attempts.filter(|attempt| !attempt.log.trim().is_empty()).count();
        let is_due = job.summary.state == State::Succeeded && self.style != Style::Quiet;
        (is_due && count > 0 && !self.has_shown_stderr).then(|| {
            format!(
                "{} wrote to standard error. Read it with streamrun job -logs {}, or add \
                 --show-stderr",
                counted(count, "task"),
                job.summary.id
            )
        })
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

    fn on_finding(&self, finding: String) {
        let _ = self.finding.set(finding);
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
        let mention = self.stderr_mention(job);
        match &self.screen {
            Screen::Log(log) => {
                mention.inspect(|mention| console::line("INFO", "streamrun", mention));
                log.conclude(job, output);
            }
            Screen::Terminal(terminal) => {
                terminal.conclude(job, output);
                mention.inspect(|mention| console::bare(mention));
            }
            Screen::Blank => {}
        }
        if let Some(failure) = &job.summary.failure
            && job.summary.state == State::Failed
            && self.style != Style::Unseen
        {
            console::line("ERROR", "streamrun", failure.root_cause());
        }
        if let Some(Err(error)) = self.finding.get().map(|finding| console::print(finding)) {
            console::show_error(&error);
        }
    }
}
