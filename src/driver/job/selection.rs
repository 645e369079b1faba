//! Gives a task only some of its records, and notes how far it had read when it ended.
//!
//! A paced selection pauses at intervals until the program has read all that it was sent. A
//! program reads more only when it has worked through what it holds, so one that fails has most
//! likely failed within the last two intervals.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::driver::format::record::{Sink, Types};

/// When the input's length is unknown, an interval is this fraction of the records before it.
const GROWTH: u64 = 16;

/// Where a selection pauses. Records are numbered from 0, in the order of the task's whole input.
#[derive(Clone, Copy)]
pub enum Pace {
    Never,
    Growing,
    /// After the first `from` records, and then after every `step`.
    Even {
        from: u64,
        step: u64,
    },
}

pub struct Selection {
    /// These are in order, and do not overlap.
    ranges: Vec<Range<u64>>,
    pace: Pace,
    seen: Mutex<Seen>,
}

/// What one run over a selection has shown.
#[derive(Clone, Default)]
pub struct Seen {
    /// The task was given no record from this one on.
    pub given: u64,
    /// How many records the task had read at the last pause, and at the pause before.
    pub read: u64,
    pub read_before: u64,
    /// The first of the consecutive records that have the last record's key.
    pub group_start: u64,
    /// How many records the task's first command wrote.
    pub written: Option<u64>,
    /// The selection's last record, if the task was given it.
    pub last: Option<Record>,
}

#[derive(Clone)]
pub struct Record {
    pub types: Types,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// The error with which a sink stops its source, because it needs no more records.
#[derive(Debug)]
pub struct Enough;

impl fmt::Display for Enough {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("no more records are needed")
    }
}

impl std::error::Error for Enough {}

impl Selection {
    pub fn new(ranges: impl IntoIterator<Item = Range<u64>>, pace: Pace) -> Self {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        Self { ranges, pace, seen: Mutex::default() }
    }

    /// The whole input, for the first run of a search.
    pub fn all() -> Self {
        Self::new(Some(0..u64::MAX), Pace::Growing)
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts the selected records of `source` into `sink`, and returns how many there were.
    pub fn feed(
        &self,
        types: Types,
        source: impl FnOnce(&mut dyn Sink) -> Result<u64>,
        sink: &mut dyn Sink,
    ) -> Result<u64> {
        let mut filter = Filter {
            ranges: &self.ranges,
            pace: self.pace,
            seen: &mut self.seen(),
            types,
            sink,
            index: 0,
            passed: 0,
            pause: if let Pace::Even { from, .. } = self.pace { from.max(1) } else { 1 },
            key: Vec::new(),
        };
        match source(&mut filter) {
            Err(error) if !error.is::<Enough>() => Err(error),
            _ => Ok(filter.passed),
        }
    }
}

struct Filter<'a> {
    /// The ranges that have not ended yet.
    ranges: &'a [Range<u64>],
    pace: Pace,
    seen: &'a mut Seen,
    types: Types,
    sink: &'a mut dyn Sink,
    /// The number of the next record.
    index: u64,
    passed: u64,
    /// The next pause comes after this many records.
    pause: u64,
    /// The key of the record before.
    key: Vec<u8>,
}

impl Filter<'_> {
    fn pause(&mut self) -> Result<()> {
        self.pause += match self.pace {
            Pace::Never => return Ok(()),
            Pace::Growing => (self.index / GROWTH).max(1),
            Pace::Even { step, .. } => step,
        };
        self.sink.wait_until_read()?;
        self.seen.read_before = std::mem::replace(&mut self.seen.read, self.index);
        Ok(())
    }
}

impl Sink for Filter<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let [range, later @ ..] = self.ranges else { return Err(Enough.into()) };
        if key != self.key {
            key.clone_into(&mut self.key);
            self.seen.group_start = self.index;
        }
        self.index += 1;
        if self.index <= range.start {
            return Ok(());
        } else if self.index == range.end {
            self.ranges = later;
        }
        if self.ranges.is_empty() {
            self.seen.last =
                Some(Record { types: self.types, key: key.into(), value: value.into() });
        }
        (self.seen.given, self.passed) = (self.index, self.passed + 1);
        self.sink.put(key, value)?;
        if self.index == self.pause {
            self.pause()?;
        }
        if self.ranges.is_empty() { Err(Enough.into()) } else { Ok(()) }
    }
}
