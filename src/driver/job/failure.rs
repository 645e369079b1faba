//! Why a job or a task failed. The parts stay separate until the failure is shown or stored.

use std::fmt;

use crate::driver::base::console::{printable, printable_lines};
use crate::driver::base::diagnostic::{Diagnostic, hint_line};
use crate::driver::base::ids::{Phase, TaskName};
use crate::driver::base::{secrets, shell};

const QUOTED_BYTES: usize = 300;

#[derive(Clone)]
pub struct JobFailure {
    /// The history keeps a failure as one text, so in a past job this message holds all of it.
    pub cause: Diagnostic,
    /// The task whose failure ended the job, if one did.
    pub task: Option<TaskFailure>,
}

#[derive(Clone, Default)]
pub struct TaskFailure {
    /// Says which task failed and what it was reading.
    pub heading: String,
    pub cause: Option<String>,
    /// The last lines of the attempt's standard error.
    pub stderr_tail: Vec<String>,
    pub hints: Vec<String>,
    pub replay: Option<Replay>,
}

/// How to run a failed task again.
#[derive(Clone)]
pub struct Replay {
    /// The command that runs the whole job.
    pub command: shell::Line,
    pub task: TaskName,
    pub reads_stdin: bool,
    /// A failure whose cure is already known, such as a missing program, needs no search.
    pub offers_search: bool,
}

/// A line of a task's log, cut to at most `limit` bytes and marked if it was cut.
pub fn shortened(line: &str, limit: usize) -> String {
    let (shown, rest) = line.split_at(line.floor_char_boundary(limit));
    format!("{shown}{}", if rest.is_empty() { "" } else { "..." })
}

/// The last `count` lines of a task's log, each cut to a length that suits a summary.
pub fn log_tail(log: &str, count: usize) -> Vec<String> {
    let lines = Vec::from_iter(log.lines());
    let tail = &lines[lines.len().saturating_sub(count)..];
    tail.iter().map(|line| shortened(line, QUOTED_BYTES)).collect()
}

/// Hides the secrets in an error's message and hint, so that it can be stored.
pub fn masked(error: Diagnostic) -> Diagnostic {
    let hint = error.hint.as_deref().map(secrets::mask);
    Diagnostic { message: secrets::mask(&error.message), hint, ..error }
}

impl From<Diagnostic> for JobFailure {
    fn from(cause: Diagnostic) -> Self {
        Self { cause, task: None }
    }
}

impl JobFailure {
    /// The task's failure if a task ended the job, and otherwise the job's own cause.
    pub fn root_cause(&self) -> String {
        self.task.as_ref().map_or_else(|| self.cause.render(), TaskFailure::to_string)
    }

    pub fn without_replay(&self) -> Self {
        let task = self.task.clone().map(|task| TaskFailure { replay: None, ..task });
        Self { cause: self.cause.clone(), task }
    }
}

impl fmt::Display for JobFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause.render())?;
        self.task.iter().try_for_each(|task| write!(formatter, "\n{task}"))
    }
}

impl fmt::Display for TaskFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![printable(&self.heading)];
        lines.extend(self.cause.as_deref().map(printable_lines));
        if !self.stderr_tail.is_empty() {
            lines.push("The end of its standard error:".to_owned());
        }
        lines.extend(self.stderr_tail.iter().map(|line| format!("  | {}", printable(line))));
        lines.extend(self.hints.iter().map(|hint| hint_line(&printable_lines(hint))));
        lines.extend(self.replay.as_ref().map(Replay::to_string));
        formatter.write_str(&lines.join("\n"))
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, task, reads_stdin, offers_search } = self;
        let what = match task.phase {
            Phase::Map => "this task alone",
            Phase::Reduce => "the maps and this task",
        };
        let secrets = command.what_to_fill_in();
        let input = if *reads_stdin { ", given the same standard input" } else { "" };
        let replay = format!("{command} --only-task {task}");
        if *offers_search {
            writeln!(
                formatter,
                "To find the record on which it fails{input}:\n  {replay} --find-record"
            )?;
        }
        write!(formatter, "To run {what}{input}:\n  {replay}{secrets}")
    }
}
