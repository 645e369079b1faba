//! A running task, and how it starts and ends.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;

use crate::config::Config;
use crate::counters::{Counter, CounterGroup, Counters};
use crate::error::Result;
use crate::input::Input;
use crate::output::Output;
use crate::reporter::Reporter;

/// A mapper, combiner or reducer at work. The fields are public so that a line borrowed
/// from `input` can be written to `output`.
///
/// ```
/// fn swap(task: &mut streamrun::Task) -> streamrun::Result {
///     while let Some((key, value)) = task.input.next_pair()? {
///         task.output.emit(value, key)?;
///     }
///     Ok(())
/// }
/// assert_eq!(streamrun::testing::feed("k\tv\n").run(swap)?.output, "v\tk\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Task {
    /// Standard input.
    pub input: Input,
    /// Standard output.
    pub output: Output,
    /// The job's properties.
    pub config: Config,
    reporter: Rc<Reporter>,
}

impl Task {
    pub(crate) fn new(
        stdin: Box<dyn Read>,
        stdout: Box<dyn Write>,
        stderr: Box<dyn Write>,
        config: Config,
    ) -> Self {
        let reporter = Rc::new(Reporter::new(stderr, &config));
        Self {
            input: Input::new(stdin, &config, reporter.clone()),
            output: Output::new(stdout, &config, reporter.clone()),
            config,
            reporter,
        }
    }

    /// A task that reads `input` as in a shell pipe, and whose records and counters go nowhere.
    /// It lets code that is written for a task read a side file.
    ///
    /// ```
    /// let mut side = streamrun::Task::aside(&b"fig\t3\r\n"[..]);
    /// assert_eq!(side.input.next_pair()?, Some((&b"fig"[..], &b"3"[..])));
    /// # streamrun::Result::Ok(())
    /// ```
    pub fn aside(input: impl Read + 'static) -> Self {
        Self::new(Box::new(input), Box::new(io::sink()), Box::new(io::sink()), Config::default())
    }

    /// The counters of an enum declared with [`counters!`](crate::counters!).
    pub fn counters<E: Counter>(&self) -> Counters<E> {
        Counters::new(&self.reporter)
    }

    /// A group of counters whose names come from the data. A job with reducers may have
    /// 112 counters in all, and a map-only job 118.
    pub fn counter_group(&self, name: impl AsRef<[u8]>) -> CounterGroup {
        CounterGroup::new(&self.reporter, name.as_ref())
    }

    /// Sets the attempt's status.
    pub fn status(&self, text: &str) -> io::Result<()> {
        self.progress().status(text)
    }

    /// Holds off the task's timeout, as [`Progress::keep_alive`] does.
    pub fn keep_alive(&self) -> io::Result<()> {
        self.progress().keep_alive()
    }

    /// A handle for status lines, log lines and the keep-alive, which can be used while a
    /// line of the input is borrowed.
    pub fn progress(&self) -> Progress {
        Progress(self.reporter.clone())
    }

    /// Runs `task`, then sends what is buffered. A failed task's last records are withheld.
    pub(crate) fn complete(&mut self, task: impl FnOnce(&mut Task) -> Result) -> Result {
        let result = task(self).and_then(|()| Ok(self.output.flush()?));
        let reported = self.reporter.flush();
        result?;
        reported?;
        Ok(())
    }
}

/// A handle that reports a task's status, writes to its log and keeps it alive.
///
/// ```
/// let outcome = streamrun::testing::feed("").run(|task| {
///     Ok(task.progress().status("loading the model")?)
/// })?;
/// assert_eq!(outcome.stderr, "reporter:status:loading the model\n");
/// # streamrun::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Progress(Rc<Reporter>);

impl Progress {
    /// Sets the attempt's status.
    pub fn status(&self, text: &str) -> io::Result<()> {
        self.0.set_status(text)
    }

    /// Writes to the attempt's log. The text is never taken for a counter or a status.
    pub fn log(&self, text: &str) -> io::Result<()> {
        self.0.log(text)
    }

    /// Holds off the task's timeout. Reading and writing do so by themselves; call this from
    /// work that takes minutes for one buffer of input. Most calls only read the clock.
    pub fn keep_alive(&self) -> io::Result<()> {
        self.0.tick()
    }
}

/// Runs a task over standard input and output, for `main` to return.
///
/// An error is printed and gives exit status 1. In a shell pipe, a reader that goes away
/// (`| head`) ends the task quietly.
///
/// ```
/// fn main() -> std::process::ExitCode {
///     streamrun::run(|task| Ok(task.output.emit("hello", 1)?))
/// }
/// ```
pub fn run(task: impl FnOnce(&mut Task) -> Result) -> ExitCode {
    run_on(io::stdin().lock(), task)
}

/// As [`run`], reading `input` in place of standard input.
///
/// ```
/// let status = streamrun::run_on(&b"4x\n"[..], |task| {
///     streamrun::parse::<u32>(task.input.next_line()?.unwrap_or_default())?;
///     Ok(())
/// });
/// assert_eq!(status, std::process::ExitCode::FAILURE);
/// ```
#[doc(hidden)]
pub fn run_on(input: impl Read + 'static, task: impl FnOnce(&mut Task) -> Result) -> ExitCode {
    // `Stdout` would search every buffer for a line feed and cut it into two writes.
    let stdout: Box<dyn Write> = match io::stdout().as_fd().try_clone_to_owned() {
        Ok(descriptor) => Box::new(File::from(descriptor)),
        Err(_) => Box::new(io::stdout()),
    };
    let mut running =
        Task::new(Box::new(input), stdout, Box::new(io::stderr()), Config::from_env());
    match running.complete(task) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if running.output.closed && !running.config.in_job() => ExitCode::SUCCESS,
        Err(error) => {
            let path = std::env::args_os().next().unwrap_or_default();
            let program = Path::new(&path).file_name().unwrap_or_default();
            // If standard error is closed too, only the exit status can report the failure.
            let _ = running.reporter.log(&format!("{}: {error}", program.display()));
            ExitCode::FAILURE
        }
    }
}
