//! The map side of the shuffle. It collects records into chunks, sorts each chunk into a run, and
//! spills the runs to disk when memory is short.

mod folding;
mod reorder;

use std::collections::VecDeque;
use std::thread::JoinHandle;

use anyhow::Result;

use super::budget::Reservation;
use super::bytes::Span;
use super::chunk::{Chunk, Sorted};
use super::fold::Repeats;
use super::item::LONG_HEADER;
use super::key::{KeyHash, Order, Partitioner};
use super::plain::PlainRecords;
use super::run::{Run, RunStorage};
use super::{MapOutput, Shuffle, item};
use crate::driver::base::threads;
use crate::driver::format::record::{Cut, LineSplit, Sink};

/// Collects one attempt's output. Dropping it discards the records.
pub struct Collector<'a> {
    shuffle: &'a Shuffle<'a>,
    order: Order,
    partitioner: Partitioner,

    repeats: Option<Repeats>,
    /// The part of the share that is set aside for `repeats`. Its first trial needs next to nothing.
    for_folding: usize,
    /// Folding starts with the next record if this is 0.
    chunks_until_trial: usize,
    plain: PlainRecords,
    chunk: Chunk,
    limits: Limits,
    /// Folding starts after this many items, because its table would cost a small map more than it
    /// saves.
    fold_from: usize,
    /// The spare threads that are sorting full chunks, oldest first. Each thread owns its chunk,
    /// and ends when that is sorted.
    sorting: VecDeque<JoinHandle<Result<Sorted>>>,
    /// The runs in the order written, so those on disk come before those in memory.
    runs: Vec<Run>,
    resident: usize,
    /// How much may be resident without a reservation.
    share: usize,
    reservation: Reservation,
    /// Hadoop's `Map output bytes`.
    stored_bytes: u64,
}

/// A chunk ends when it has this much.
#[derive(Clone, Copy)]
struct Limits {
    bytes: usize,
    items: usize,
}

impl Shuffle<'_> {
    pub fn collector(&self) -> Collector<'_> {
        Collector::new(self, self.keys.order.clone(), self.keys.partitioner.clone())
    }
}

impl<'a> Collector<'a> {
    fn new(shuffle: &'a Shuffle, order: Order, partitioner: Partitioner) -> Self {
        let size = shuffle.budget.chunk;
        Self {
            shuffle,
            plain: PlainRecords::new(&order),
            order,
            partitioner,

            repeats: None,
            for_folding: 0,
            chunks_until_trial: 1,
            chunk: shuffle.sorter.empty_chunk(),
            // Ending the chunk just short of its size keeps the run within its huge pages. The count
            // of items is limited too, because the entries of tiny items take more room than they do.
            limits: Limits { bytes: size - size / 256 - LONG_HEADER, items: size / 32 },
            fold_from: size / 512,
            sorting: VecDeque::new(),
            runs: Vec::new(),
            resident: 0,
            share: shuffle.budget.share,
            reservation: shuffle.budget.reservation(),
            stored_bytes: 0,
        }
    }

    /// A collector for data that a reducer class sorts for itself: in one partition, and by the keys'
    /// bytes. The task's merge and its output need memory at the same time, so it gets only a part
    /// of the task's share.
    pub(super) fn for_scratch(shuffle: &'a Shuffle) -> Self {
        let single = Partitioner::new(KeyHash::WholeKey, shuffle.types().key, 1);
        Self { share: shuffle.budget.share / 4, ..Self::new(shuffle, Order::Bytes, single) }
    }

    /// Ends the output. It stays in memory if the budget has room, and otherwise spills.
    pub fn close(mut self) -> Result<MapOutput> {
        self.stop_folding()?;
        let last = self.shuffle.sorter.sort(std::mem::take(&mut self.chunk))?;
        self.wait_for_all_but(0)?;
        self.keep(last);
        if !self.reservation.grow_to(self.resident) {
            self.spill()?;
        }
        Ok(MapOutput {
            runs: self.runs,
            reservations: vec![self.reservation],
            stored_bytes: self.stored_bytes,
        })
    }

    #[inline(always)]
    fn add(&mut self, key: Span, value: Span, times: u32) -> Result<()> {
        let partition = self.partitioner.partition(key.bytes())?;
        let bytes = &mut self.chunk.batch.bytes;
        let start = item::open(bytes);
        let shared = self.order.write_prefix(key, bytes);
        item::close(bytes, start, shared, key, value, true);
        if times > 1 {
            item::set_times(bytes, start, times);
        }
        self.place(partition, start)
    }

    #[inline(always)]
    fn place(&mut self, partition: u32, start: usize) -> Result<()> {
        let Chunk { batch, places, .. } = &mut self.chunk;
        places.push((partition, start as u32));
        if batch.bytes.len() >= self.limits.bytes || places.len() >= self.limits.items {
            self.end_chunk()?;
        } else if places.len() == self.fold_from {
            (self.fold_from, self.chunks_until_trial) = (0, 0);
        }
        Ok(())
    }

    #[cold]
    fn end_chunk(&mut self) -> Result<()> {
        let (mut full, sorter) = (std::mem::take(&mut self.chunk), self.shuffle.sorter.clone());
        full.batch.has_long_item = full.batch.bytes.len() > 2 * self.shuffle.budget.chunk;
        let spare = if full.batch.has_long_item { 0 } else { self.shuffle.spare_threads() };
        self.wait_for_all_but(spare.saturating_sub(1))?;
        if spare == 0 {
            self.keep(sorter.sort(full)?);
        } else {
            self.sorting.push_back(threads::spawn(move || sorter.sort(full))?);
        }
        self.chunk = self.shuffle.sorter.empty_chunk();
        (self.fold_from, self.chunks_until_trial) = (0, self.chunks_until_trial.saturating_sub(1));
        self.make_room()
    }

    fn make_room(&mut self) -> Result<()> {
        let held = self.resident + self.for_folding;
        if !self.reservation.grow_to(held.saturating_sub(self.share)) {
            self.spill()?;
        }
        Ok(())
    }

    /// Collects the chunks that are already sorted, and waits until at most `most` are unsorted.
    fn wait_for_all_but(&mut self, most: usize) -> Result<()> {
        loop {
            let must_wait = self.sorting.len() > most;
            let Some(oldest) =
                self.sorting.pop_front_if(|thread| must_wait || thread.is_finished())
            else {
                return Ok(());
            };
            self.keep(threads::outcome(oldest.join())?);
        }
    }

    fn keep(&mut self, Sorted { run, stored_bytes }: Sorted) {
        self.stored_bytes += stored_bytes;
        self.resident += run.as_ref().map_or(0, Run::resident_bytes);
        self.runs.extend(run);
    }

    fn spill(&mut self) -> Result<()> {
        let on_disk = self.runs.partition_point(|run| matches!(run.storage, RunStorage::Disk(_)));
        let in_memory = self.runs.split_off(on_disk);
        self.runs.push(self.shuffle.merge_to_disk(in_memory, self.shuffle.spare_threads())?);
        self.resident = 0;
        self.reservation.release();
        Ok(())
    }
}

impl Sink for Collector<'_> {
    #[inline(always)]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.chunks_until_trial == 0 {
            self.fold(key, value)
        } else {
            self.add(key.into(), value.into(), 1)
        }
    }

    fn put_lines(&mut self, lines: &[u8], split: &mut LineSplit) -> Result<u64> {
        split.for_each_piece(lines, |cuts| {
            let unfolded = self.fold_lines(lines, cuts)?;
            self.add_lines(lines, unfolded)
        })
    }
}

impl Collector<'_> {
    /// Adds the lines without folding, even if a trial becomes due meanwhile.
    fn add_lines(&mut self, lines: &[u8], mut cuts: &[Cut]) -> Result<()> {
        // Where few records are plain, trying them all would only cost time.
        let mut tries = if self.plain.takes(lines, cuts) { 16 } else { 0 };
        while let Some((cut, later)) = cuts.split_first() {
            self.add(Span::new(lines, cut.key()), Span::new(lines, cut.value()), 1)?;
            cuts = later;
            // Plain records stop short of the limits at which `place` has something to do.
            let Chunk { batch, places, .. } = &mut self.chunk;
            let (first, limits) = (places.len(), self.limits);
            let most = if first < self.fold_from { self.fold_from } else { limits.items };
            let next = &cuts[..cuts.len().min(most - first - 1)];
            if tries > 0 {
                self.plain.add(lines, next, &mut batch.bytes, limits.bytes, places);
                tries -= usize::from(places.len() == first);
            }
            if self.partitioner.reducers > 1 {
                for (place, cut) in places[first..].iter_mut().zip(next) {
                    place.0 = self.partitioner.partition(&lines[cut.key()])?;
                }
            }
            cuts = &cuts[places.len() - first..];
        }
        Ok(())
    }
}
