//! Runs one task over memory.

use std::cell::RefCell;
use std::io::{self, Cursor, Write};
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::config::Config;
use crate::counters::{Counter, sanitize};
use crate::error::Result;
use crate::task::Task;

/// Starts a test with `input` as the task's standard input.
///
/// ```
/// let outcome = streamrun::testing::feed("fig\n").run(|task| {
///     let line = task.input.next_line()?.unwrap_or_default();
///     Ok(task.output.emit(line, 1)?)
/// })?;
/// assert_eq!(outcome.output, "fig\t1\n");
/// # streamrun::Result::Ok(())
/// ```
pub fn feed(input: impl AsRef<[u8]>) -> Feed {
    Feed { input: input.as_ref().to_vec(), config: Config::default() }
}

/// A task's input and properties. It runs as in a shell pipe unless `mapreduce.task.id` is set.
///
/// ```
/// let in_a_job = streamrun::testing::feed("").set("mapreduce.task.id", "task_1");
/// in_a_job.run(|task| Ok(assert!(task.config.in_job())))?;
/// # streamrun::Result::Ok(())
/// ```
pub struct Feed {
    pub(super) input: Vec<u8>,
    pub(super) config: Config,
}

impl Feed {
    /// Sets a job property.
    #[must_use]
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.config.set(name, value);
        self
    }

    /// Runs `task`, and returns what it wrote or its error.
    pub fn run(self, task: impl FnOnce(&mut Task) -> Result) -> Result<Outcome> {
        let (stdout, stderr) = (Captured::default(), Captured::default());
        let stdin = Box::new(Cursor::new(self.input));
        Task::new(stdin, Box::new(stdout.clone()), Box::new(stderr.clone()), self.config)
            .complete(task)?;
        Ok(Outcome { output: stdout.0.take().into(), stderr: stderr.0.take().into() })
    }
}

/// What a task wrote.
///
/// ```
/// let outcome = streamrun::testing::feed("").run(|task| Ok(task.counter_group("a").add("b", 3)?))?;
/// assert_eq!(outcome.counter_named("a", "b"), Some(3));
/// assert_eq!(outcome.counter_named("a", "c"), None);
/// # streamrun::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Outcome {
    /// Its standard output.
    pub output: BString,
    /// Its standard error: counter, status and log lines.
    pub stderr: BString,
}

impl Outcome {
    /// The total of a counter of an enum.
    pub fn counter<E: Counter>(&self, counter: E) -> i64 {
        self.counter_named(E::GROUP, E::NAMES[counter.index()]).unwrap_or(0)
    }

    /// The total of any counter, if it was reported.
    pub fn counter_named(&self, group: &str, name: impl AsRef<[u8]>) -> Option<i64> {
        let label = format!("counter:{},{},", sanitize(group.as_bytes()), sanitize(name.as_ref()));
        let amount = |line: &[u8]| line.split_once_str(&label)?.1.to_str().ok()?.parse().ok();
        self.stderr.lines().filter_map(amount).reduce(i64::wrapping_add)
    }
}

#[derive(Clone, Default)]
struct Captured(Rc<RefCell<Vec<u8>>>);

impl Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
