//! Counts and quotes the records that a task cannot read, and refuses a file of the wrong kind.

use super::{Excerpt, Split};
use crate::hint::Hinted;
use crate::{Counter, Counters, Progress, Result, Task, quote};

/// How many records are quoted for each cause.
pub const QUOTED: u8 = 3;
/// A file that opens with this many non-blank lines and no record is of another kind.
const PATIENCE: u32 = 20;

/// Why a record cannot be read. Each cause is a counter.
pub trait Cause: Counter {
    /// What a good record has, or the option that helps.
    fn hint(self) -> &'static str;
}

pub struct BadRecords<C> {
    split: Split,
    counters: Counters<C>,
    progress: Progress,
    /// For each cause, how many were quoted.
    quoted: Vec<u8>,
    /// The task reads the head of a file, and has met no record yet.
    in_doubt: bool,
    /// While in doubt: how many lines held something else, and the number of the last.
    barren: (u32, u64),
}

impl<C: Cause> BadRecords<C> {
    pub fn new(task: &Task, split: &Split) -> Self {
        Self {
            split: split.clone(),
            counters: task.counters(),
            progress: task.progress(),
            quoted: vec![0; C::NAMES.len()],
            in_doubt: split.start == 0,
            barren: (0, 0),
        }
    }

    /// Notes a record, which shows that the file is of the right kind.
    #[inline]
    pub fn accept(&mut self) {
        self.in_doubt = false;
    }

    /// Whether the head of a file has had faults, or more lines than frame an empty document,
    /// and no record.
    pub fn is_barren(&self) -> bool {
        self.in_doubt && (self.barren.0 > 2 || self.quoted.iter().any(|&quoted| quoted > 0))
    }

    /// Counts a record that cannot be read.
    #[cold]
    pub fn reject(&mut self, cause: C, record: Excerpt) -> Result {
        self.count(cause, record.line(), record.text())?;
        self.pass_over(record)
    }

    /// Notes what is neither a record nor a fault, such as a title.
    pub fn pass_over(&mut self, other: Excerpt) -> Result {
        if !self.in_doubt || self.barren.1 == other.line() {
            return Ok(());
        }
        self.barren = (self.barren.0 + 1, other.line());
        if self.barren.0 < PATIENCE {
            return Ok(());
        }
        let problem = format!(
            "this is not {}: its first {PATIENCE} non-blank lines hold no record; the last is {}",
            self.split.kind,
            quote(other.text()),
        );
        let hint = "check that this is the file you meant, and in a pipe that it is not compressed";
        Err(self.split.error(other.line(), &problem, hint))
    }

    /// Counts a line that was passed over, and has turned out to be a fault.
    pub fn count(&mut self, cause: C, line: u64, text: &[u8]) -> Result {
        self.counters.add(cause, 1);
        if self.quoted[cause.index()] < QUOTED {
            self.quoted[cause.index()] += 1;
            let (place, name) = (self.split.place(line), C::NAMES[cause.index()]);
            let problem = format!("{place}: bad record ({name}): {}", quote(text));
            self.progress.log(&Hinted::new(problem, cause.hint()).to_string())?;
        }
        Ok(())
    }
}
