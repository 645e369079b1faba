//! Counts and quotes the records that a task cannot read, and refuses a file of the wrong kind.

use super::{Excerpt, Head, Split};
use crate::hint::Hinted;
use crate::{Counter, Counters, Error, Input, Progress, Result, Task, quote};

/// How many records are quoted for each cause.
pub const MAX_QUOTED: u8 = 3;
/// A file that opens with this many non-blank lines and no record is of another kind.
const MAX_LINES_WITHOUT_RECORD: u32 = 20;

/// Why a record cannot be read. Each cause is a counter.
pub trait Cause: Counter {
    /// Describes a valid record, or names the option that helps.
    fn hint(self) -> &'static str;
}

pub struct BadRecords<C> {
    split: Split,
    counters: Counters<C>,
    progress: Progress,
    /// A bad record fails the task, instead of being counted.
    pub stops: bool,
    /// For each cause, how many were quoted.
    quoted: Vec<u8>,
    /// The split starts the file and no record has been read yet, so the file may be of another
    /// kind.
    kind_unconfirmed: bool,
    /// How many lines held something else while the kind was unconfirmed.
    lines_without_record: u32,
    /// The number of the last such line, so that a line with several tags counts once.
    last_line: u64,
}

impl<C: Cause> BadRecords<C> {
    pub fn new(task: &Task, split: &Split) -> Self {
        Self {
            split: split.clone(),
            counters: task.counters(),
            progress: task.progress(),
            stops: false,
            quoted: vec![0; C::NAMES.len()],
            kind_unconfirmed: split.start == 0,
            lines_without_record: 0,
            last_line: 0,
        }
    }

    pub fn stopping(self, stops: bool) -> Self {
        Self { stops, ..self }
    }

    /// A first split that ends before any record is too short to show the kind of the file. This
    /// then calls `read` on the head of the file, which should read as far as the first record.
    pub fn confirm_kind<T>(
        &self,
        task: &mut Task,
        read: impl FnOnce(&mut Input, &Split, &mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.kind_unconfirmed || self.split.is_whole {
            return Ok(None);
        }
        let Ok(head) = Head::read(task, &self.split)? else { return Ok(None) };
        let (mut aside, whole) = (head.aside(), self.split.whole());
        let mut bad = Self::new(&aside, &whole);
        read(&mut aside.input, &whole, &mut bad).map(Some)
    }

    /// Notes a record, which shows that the file is of the right kind.
    #[inline]
    pub fn accept(&mut self) {
        self.kind_unconfirmed = false;
    }

    /// Whether the file has started with no records, although it is not empty: it has bad records,
    /// or more than the two lines that an empty document may have.
    pub fn found_no_records(&self) -> bool {
        self.kind_unconfirmed
            && (self.lines_without_record > 2 || self.quoted.iter().any(|&quoted| quoted > 0))
    }

    /// Counts a record that cannot be read.
    #[cold]
    pub fn reject(&mut self, cause: C, record: Excerpt) -> Result {
        if self.stops {
            let problem =
                format!("bad record ({}): {}", C::NAMES[cause.index()], quote(record.text()));
            return Err(self.stop(cause, record.line(), &problem));
        }
        self.count(cause, record.line(), record.text())?;
        self.skip_line(record)
    }

    /// The error for a bad record where they fail the task.
    pub fn stop(&self, cause: C, line: u64, problem: &str) -> Error {
        let hint = format!("{}; or leave such records out with --bad-records count", cause.hint());
        self.split.error(line, problem, &hint)
    }

    /// Notes a line that is not a record, such as a title. Fails if the file starts with too many
    /// of them.
    pub fn skip_line(&mut self, other: Excerpt) -> Result {
        if !self.kind_unconfirmed || self.last_line == other.line() {
            return Ok(());
        }
        self.lines_without_record += 1;
        self.last_line = other.line();
        if self.lines_without_record < MAX_LINES_WITHOUT_RECORD {
            return Ok(());
        }
        let problem = format!(
            "this is not {}: its first {} non-blank lines hold no record; the last is {}",
            self.split.kind,
            self.lines_without_record,
            quote(other.text()),
        );
        let hint = "check that this is the file you meant, and in a pipe that it is not compressed";
        Err(self.split.error(other.line(), &problem, hint))
    }

    /// Counts a bad record and quotes the first few, without checking the kind of file.
    pub fn count(&mut self, cause: C, line: u64, text: &[u8]) -> Result {
        self.counters.add(cause, 1);
        if self.quoted[cause.index()] < MAX_QUOTED {
            self.quoted[cause.index()] += 1;
            let (place, name) = (self.split.place(line), C::NAMES[cause.index()]);
            let problem = format!("{place}: bad record ({name}): {}", quote(text));
            self.progress.log(&Hinted::new(problem, cause.hint()).to_string())?;
        }
        Ok(())
    }
}
