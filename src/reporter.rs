//! The task's standard error: batches of counter lines, status lines and the keep-alive.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::properties::{STDERR_PREFIX, TASK_IS_MAP, fallback};

const FLUSH_INTERVAL: Duration = Duration::from_secs(3);

/// Counters that are summed in process.
pub(crate) trait Pending {
    /// Reports what was added since the last call, as group, name and amount.
    fn drain(&self, report: &mut dyn FnMut(&str, &str, i64));
}

/// Shared by a task's input, output and counters. There is no timer thread, which would
/// keep a hung task alive: they call [`Reporter::tick`] as they make progress.
pub(crate) struct Reporter {
    stderr: RefCell<Box<dyn Write>>,
    prefix: String,
    in_job: bool,
    pending: RefCell<Vec<Rc<dyn Pending>>>,
    status: RefCell<String>,
    flushed: Cell<Instant>,
    /// Whether the reducer's separators apply. Asking for key groups sets this, because a combiner
    /// has a map's environment, yet Hadoop uses the reducer's separators for it.
    pub(crate) reducing: Cell<bool>,
}

impl Reporter {
    pub(crate) fn new(stderr: Box<dyn Write>, config: &Config) -> Self {
        let prefix = config.get(STDERR_PREFIX).or(fallback(STDERR_PREFIX));
        Self {
            stderr: RefCell::new(stderr),
            prefix: prefix.unwrap_or_default().to_owned(),
            in_job: config.in_job(),
            pending: RefCell::default(),
            status: RefCell::new("running".to_owned()),
            flushed: Cell::new(Instant::now()),
            reducing: Cell::new(config.get(TASK_IS_MAP) == Some("false")),
        }
    }

    pub(crate) fn register(&self, counters: Rc<dyn Pending>) {
        self.pending.borrow_mut().push(counters);
    }

    /// Sends the counters if a few seconds have passed since they were last sent. If none has
    /// changed, it repeats the status, so that the task does not time out.
    pub(crate) fn tick(&self) -> io::Result<()> {
        if self.flushed.get().elapsed() >= FLUSH_INTERVAL && !self.flush()? && self.in_job {
            self.send_status()?;
        }
        Ok(())
    }

    /// Sends the counters in one write, and says whether there were any.
    pub(crate) fn flush(&self) -> io::Result<bool> {
        let mut lines = String::new();
        self.pending.borrow_mut().retain(|counters| {
            counters.drain(&mut |group, name, amount| {
                lines += &format!("{}counter:{group},{name},{amount}\n", self.prefix);
            });
            Rc::strong_count(counters) > 1
        });
        self.flushed.set(Instant::now());
        self.write(&lines)?;
        Ok(!lines.is_empty())
    }

    pub(crate) fn set_status(&self, text: &str) -> io::Result<()> {
        self.status.replace(text.replace(['\r', '\n'], " "));
        self.send_status()
    }

    fn send_status(&self) -> io::Result<()> {
        self.write(&format!("{}status:{}\n", self.prefix, self.status.borrow()))
    }

    /// Writes plain text. A line that Hadoop would parse as a counter or a status is indented.
    pub(crate) fn log(&self, text: &str) -> io::Result<()> {
        let mut lines = String::new();
        for line in text.split(['\r', '\n']) {
            let indent = if line.starts_with(&self.prefix) { " " } else { "" };
            lines += &format!("{indent}{line}\n");
        }
        self.write(&lines)
    }

    fn write(&self, lines: &str) -> io::Result<()> {
        self.stderr.borrow_mut().write_all(lines.as_bytes())
    }
}
