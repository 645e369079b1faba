//! A merge's place in one run.

use std::ops::Range;

use anyhow::Result;

use super::batch::Batch;
use super::item;
use super::item::{Item, LONG_HEADER};
use super::run::{Extent, Run, RunStorage};
use super::sort::Entry;
use crate::scan::prefetch;

/// How far ahead to prefetch. Without it, reading each header would wait for the one before.
const FETCH_DISTANCE: usize = 4096;
const CACHE_RELEASE_STEP: u64 = 1 << 20;

enum Source<'a> {
    /// The rest of a run that is in memory.
    Memory(&'a [u8]),
    /// A run on disk. `buffer[..held]` holds its next bytes, and `unread` is the range after them.
    Disk { extent: &'a Extent, unread: Range<u64>, buffer: Vec<u8>, held: usize, cached_from: u64 },
}

pub struct Cursor<'a> {
    source: Source<'a>,
    /// How many bytes to look at for each round.
    window: usize,
    /// The offsets of the items in the window. `end` is where the last of them ends.
    starts: Vec<u32>,
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(run: &'a Run, bytes: Range<u64>, window: usize) -> Self {
        let source = match &run.storage {
            RunStorage::Memory(memory) => {
                Source::Memory(&memory.bytes()[bytes.start as usize..bytes.end as usize])
            }
            RunStorage::Disk(extent) => Source::Disk {
                extent,
                cached_from: bytes.start,
                unread: bytes,
                buffer: Vec::new(),
                held: 0,
            },
        };
        Self { source, window, starts: Vec::new(), end: 0 }
    }

    #[inline]
    fn data(&self) -> &[u8] {
        match &self.source {
            Source::Memory(bytes) => bytes,
            Source::Disk { buffer, held, .. } => &buffer[..*held],
        }
    }

    /// Whether a round must stop at the last item in the window. It must if more items follow. It
    /// must also if that item overruns the window, since otherwise one batch could get a long item
    /// from every run.
    pub fn limits_round(&self) -> bool {
        self.end > self.window
            || self.end < self.data().len()
            || matches!(&self.source, Source::Disk { unread, .. } if !unread.is_empty())
    }

    /// The sort bytes of the first item in the window.
    pub fn first(&self) -> Option<&[u8]> {
        self.starts.first().map(|_| item::order_at(self.data(), 0))
    }

    /// The sort bytes of the last item in the window.
    pub fn last(&self) -> Option<&[u8]> {
        self.starts.last().map(|&start| item::order_at(self.data(), start as usize))
    }

    /// Fills the window. It then has at least one item, unless the run has ended.
    pub fn fill(&mut self) -> Result<()> {
        self.hold(self.window + LONG_HEADER)?;
        let mut starts = std::mem::take(&mut self.starts);
        let (data, mut end) = (self.data(), self.end);
        let limit = self.window.min(data.len());
        while end < limit {
            prefetch(&data[(end + FETCH_DISTANCE).min(data.len() - 1)]);
            starts.push(end as u32);
            end = Item::at(data, end).end;
        }
        (self.starts, self.end) = (starts, end);
        self.hold(end)
    }

    /// Counts the items at the start of the window whose sort bytes pass `is_due`.
    pub fn count(&self, is_due: impl Fn(&[u8]) -> bool) -> usize {
        let data = self.data();
        self.starts.partition_point(|&start| is_due(item::order_at(data, start as usize)))
    }

    /// Moves the first `count` items to `batch`, and returns by how much they overran the window.
    pub fn take(&mut self, count: usize, batch: &mut Batch) -> usize {
        let data = self.data();
        let length = self.starts.get(count).map_or(self.end, |&start| start as usize);
        let base = batch.bytes.len();
        batch.bytes.extend_from_slice(&data[..length]);
        batch
            .entries
            .extend(self.starts.drain(..count).map(|start| (base + start as usize) as Entry));
        for start in &mut self.starts {
            *start -= length as u32;
        }
        self.end -= length;
        match &mut self.source {
            Source::Memory(bytes) => *bytes = &bytes[length..],
            Source::Disk { buffer, held, .. } => {
                buffer.copy_within(length..*held, 0);
                *held -= length;
            }
        }
        length.saturating_sub(self.window)
    }

    /// Reads from disk until `data` has `length` bytes, or the run has ended.
    fn hold(&mut self, length: usize) -> Result<()> {
        let Source::Disk { extent, unread, buffer, held, cached_from } = &mut self.source else {
            return Ok(());
        };
        if *held >= length || unread.is_empty() {
            return Ok(());
        }
        // A little extra usually completes the last item without a second read.
        let wanted = (length + self.window / 16 - *held) as u64;
        let end = *held + wanted.min(unread.end - unread.start) as usize;
        buffer.resize(end.max(buffer.len()), 0);
        extent.read_at(&mut buffer[*held..end], unread.start)?;
        unread.start += (end - *held) as u64;
        *held = end;
        if unread.start - *cached_from >= 2 * CACHE_RELEASE_STEP {
            extent.release_cache(*cached_from..unread.start);
            // The page cache drops only whole folios, so the ranges overlap.
            *cached_from = unread.start - CACHE_RELEASE_STEP;
        }
        Ok(())
    }
}
