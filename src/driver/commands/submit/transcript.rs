//! The client's log as it arrives: passed on to the user, and read for what happened.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::hadoop::text_of;
use super::logger::Logger;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::{AttemptId, JobId, TaskId};
use crate::driver::base::{console, secrets};
use crate::driver::job::stats::{State, Totals};
use crate::driver::view::client_log::ClientLog;

#[derive(Default)]
pub struct Transcript {
    /// The id is taken from a line that precedes submission, so an interrupt can always kill the job.
    pub id: Option<JobId>,
    pub was_accepted: bool,
    pub splits: usize,
    /// Why the job failed, in Hadoop's words.
    pub cause: String,
    /// The last failed attempt that the log showed for each task.
    attempts: HashMap<TaskId, AttemptId>,
    log: ClientLog,
    parse_error: Option<anyhow::Error>,
    quiet: bool,
    logger: Logger,
}

impl Transcript {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, ..Self::default() }
    }

    pub fn pass_on(&mut self, line: &[u8]) {
        let (text, was_in_block) = (text_of(line), self.log.is_in_block());
        // With -verbose, Hadoop lists every setting, and the cluster's own too.
        text.strip_prefix("STREAM: ").inspect(|setting| secrets::learn_words(&[setting]));
        let text = if was_in_block { secrets::mask_counter(&text) } else { text };
        if let Err(error) = self.log.read_line(&text) {
            self.parse_error.get_or_insert(error);
        }
        let is_block = self.parse_error.is_none() && (was_in_block || self.log.is_in_block());
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        let is_progress =
            matches!(words[..], [.., "map", _, "reduce", last] if last.ends_with('%'));
        let is_unwanted =
            if is_block { self.logger.hides_counters() } else { self.logger.hides(&words) };
        if !(is_unwanted || self.quiet && (is_block || is_progress)) {
            let shown = if is_block {
                format!("{text}\n").into_bytes().into()
            } else {
                secrets::mask_bytes(line)
            };
            console::verbatim(&shown);
        }
        if !is_block {
            self.note(&words);
        }
    }

    fn note(&mut self, words: &[&str]) {
        match words {
            [.., "number", "of", splits] if let Some(count) = splits.strip_prefix("splits:") => {
                self.splits = count.parse().unwrap_or_default();
            }
            [.., "Submitting", "tokens", "for", "job:", id] | [.., "Running", "job:", id]
                if let Some(id) = JobId::parse(id) =>
            {
                self.id.get_or_insert(id);
                self.was_accepted |= words.contains(&"Running");
            }
            [.., "Submitted", "application", _] => self.was_accepted = true,
            [.., "Task", "Id", ":", attempt, "Status", ":", "FAILED"] => {
                if let Some(attempt) = AttemptId::parse(attempt.trim_end_matches(',')) {
                    self.attempts.insert(attempt.task.clone(), attempt);
                }
            }
            _ => {
                let is_end = |part: &[&str]| matches!(part, ["with", "state", _, "due", "to:"]);
                if let Some(at) = words.windows(5).position(is_end) {
                    self.cause = secrets::mask(&words[at + 5..].join(" "));
                }
            }
        }
    }

    pub fn state(&self) -> Option<State> {
        self.log.state()
    }

    /// An attempt of the task that failed the job. The log shows only those that were retried.
    pub fn failed_attempt(&self) -> Option<AttemptId> {
        let task = self.cause.strip_prefix("Task failed ")?.split(' ').next()?;
        let task = TaskId::parse(task)?;
        Some(self.attempts.get(&task).cloned().unwrap_or_else(|| task.attempt(0)))
    }

    pub fn totals(self) -> Result<Totals> {
        ensure!(
            self.id.is_some(),
            diagnostic!("the log names no job").hint(
                "see that Hadoop's log4j.properties lets the client log to the console at level \
                 INFO"
            )
        );
        self.parse_error.map_or_else(|| self.log.finish(), Err)
    }
}
