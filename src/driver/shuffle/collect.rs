//! The map side of the shuffle. It collects records into chunks, sorts each chunk into a run, and
//! spills the runs to disk when memory is short.

use std::collections::VecDeque;
use std::thread::JoinHandle;

use anyhow::Result;

use super::budget::Reservation;
use super::bytes::Span;
use super::chunk::{Chunk, Sorted};
use super::fold::{Key, RepeatFolder};
use super::item::LONG_HEADER;
use super::key::{Order, Partitioner};
use super::plain::PlainRecords;
use super::run::{Run, RunStorage};
use super::scramble::ValueOrder;
use super::{MapOutput, Shuffle, item};
use crate::driver::base::threads;
use crate::driver::format::record::{Cut, LineSplit, Sink};
use crate::scan::with_wide_instructions;

/// Collects one attempt's output. Dropping it discards the records.
pub struct Collector<'a> {
    shuffle: &'a Shuffle<'a>,
    order: Order,
    partitioner: Partitioner,

    repeats: RepeatFolder,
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
        Collector::new(self)
    }
}

impl<'a> Collector<'a> {
    fn new(shuffle: &'a Shuffle) -> Self {
        let (mut repeats, size) = (shuffle.repeat_folders.take(), shuffle.budget.chunk);
        repeats.is_on = false;
        Self {
            shuffle,
            order: shuffle.keys.order.clone(),
            partitioner: shuffle.keys.partitioner.clone(),

            repeats,
            plain: PlainRecords::new(&shuffle.keys.order),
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

    /// A collector for data that a reducer class sorts for itself, fed by [`Self::put_scratch`].
    /// The task's merge and its output need memory at the same time, so it gets only a part of the
    /// task's share.
    pub(super) fn for_scratch(shuffle: &'a Shuffle) -> Self {
        Self { share: shuffle.budget.share / 4, ..Self::new(shuffle) }
    }

    /// Puts a record into partition 0, to sort by its key's bytes whatever the job's order is.
    pub(super) fn put_scratch(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (bytes, key, value) = (&mut self.chunk.batch.bytes, key.into(), value.into());
        if self.repeats.is_on && self.repeats.fold(bytes, Key::new(key), value) {
            return Ok(());
        }
        let start = item::open(bytes);
        item::close(bytes, start, 0, key, value, true);
        self.place(0, start)
    }

    /// A sink for a combiner's output, which stays in its partition and in its order.
    pub fn combined(&mut self, partition: u32) -> Combined<'_, 'a> {
        Combined { collector: self, partition, greatest: Vec::new() }
    }

    /// A sink that breaks the comparator's ties in another way than by input order.
    pub fn scrambled(&mut self, order: ValueOrder, map: usize) -> Scrambled<'_, 'a> {
        Scrambled { collector: self, order, map, records: 0 }
    }

    /// Ends the output. It stays in memory if the budget has room, and otherwise spills.
    pub fn close(mut self) -> Result<MapOutput> {
        let last = self.shuffle.sorter.sort(std::mem::take(&mut self.chunk))?;
        self.wait_for_all_but(0)?;
        self.keep(last);
        if !self.reservation.grow_to(self.resident) {
            self.spill()?;
        }
        self.shuffle.repeat_folders.give_back(self.repeats);
        Ok(MapOutput {
            runs: self.runs,
            reservations: vec![self.reservation],
            stored_bytes: self.stored_bytes,
        })
    }

    #[inline(always)]
    fn fold(&mut self, (key, value): (Key, Span)) -> Result<()> {
        if self.repeats.is_on && self.repeats.fold(&mut self.chunk.batch.bytes, key, value) {
            return Ok(());
        }
        self.add(key.span, value)
    }

    #[inline(always)]
    fn add(&mut self, key: Span, value: Span) -> Result<()> {
        let partition = self.partitioner.partition(key.bytes())?;
        let bytes = &mut self.chunk.batch.bytes;
        let start = item::open(bytes);
        let shared = self.order.write_prefix(key, bytes);
        item::close(bytes, start, shared, key, value, true);
        self.place(partition, start)
    }

    #[inline(always)]
    fn place(&mut self, partition: u32, start: usize) -> Result<()> {
        let Chunk { batch, places, .. } = &mut self.chunk;
        places.push((partition, start as u32));
        if batch.bytes.len() >= self.limits.bytes || places.len() >= self.limits.items {
            self.end_chunk()?;
        } else if places.len() == self.fold_from {
            self.start_folding();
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
        self.start_folding();
        if !self.reservation.grow_to(self.resident.saturating_sub(self.share)) {
            self.spill()?;
        }
        Ok(())
    }

    #[cold]
    fn start_folding(&mut self) {
        self.fold_from = 0;
        self.repeats.start_chunk(self.shuffle.budget.chunk);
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
        if self.repeats.is_on {
            self.fold((Key::new(key.into()), value.into()))
        } else {
            self.add(key.into(), value.into())
        }
    }

    fn put_lines(&mut self, lines: &[u8], split: &mut LineSplit) -> Result<u64> {
        split.for_each_piece(lines, |cuts| match self.repeats.is_on {
            true => with_wide_instructions(
                #[inline(always)]
                || self.fold_lines(lines, cuts),
            ),
            false => self.add_lines(lines, cuts),
        })
    }
}

impl Collector<'_> {
    /// Folding a record misses the cache twice, so records wait in a ring while their slots and
    /// items are prefetched.
    #[inline(always)]
    fn fold_lines(&mut self, lines: &[u8], cuts: &[Cut]) -> Result<()> {
        const LAG: usize = 16;
        let mut hashes = [0; LAG];
        for turn in 0..cuts.len() + LAG {
            if let Some(cut) = cuts.get(turn.wrapping_sub(LAG)) {
                let key = Key { span: Span::new(lines, cut.key()), hash: hashes[turn % LAG] };
                self.fold((key, Span::new(lines, cut.value())))?;
            }
            if let Some(cut) = cuts.get(turn) {
                hashes[turn % LAG] = Key::new(Span::new(lines, cut.key())).hash;
            }
            let (far, near) = (hashes[turn % LAG], hashes[(turn + LAG / 2) % LAG]);
            self.repeats.fetch(&self.chunk.batch.bytes, far, near);
        }
        Ok(())
    }

    /// Adds the lines without folding, even if a new chunk starts that meanwhile.
    fn add_lines(&mut self, lines: &[u8], mut cuts: &[Cut]) -> Result<()> {
        // Where few records are plain, trying them all would only cost time.
        let mut tries = if self.plain.takes(lines, cuts) { 16 } else { 0 };
        while let Some((cut, later)) = cuts.split_first() {
            self.add(Span::new(lines, cut.key()), Span::new(lines, cut.value()))?;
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

/// Hadoop does not sort a combiner's output. Its merge takes the smallest first record of all
/// segments, so a key that is out of order follows the greatest key before it. This sink gives the
/// same order by sorting such a key as if it were that greatest key.
pub struct Combined<'c, 'a> {
    collector: &'c mut Collector<'a>,
    partition: u32,
    greatest: Vec<u8>,
}

impl Sink for Combined<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (bytes, key, value) = (&mut self.collector.chunk.batch.bytes, key.into(), value.into());
        let start = item::open(bytes);
        let shared = self.collector.order.write_prefix(key, bytes);
        item::close(bytes, start, shared, key, value, true);
        let order = item::order_at(bytes, start);
        if order >= &self.greatest[..] {
            order.clone_into(&mut self.greatest);
        } else {
            bytes.truncate(start);
            item::open(bytes);
            bytes.extend_from_slice(&self.greatest);
            item::close(bytes, start, 0, key, value, false);
        }
        self.collector.place(self.partition, start)
    }
}

pub struct Scrambled<'c, 'a> {
    collector: &'c mut Collector<'a>,
    order: ValueOrder,
    map: usize,
    records: u64,
}

impl Sink for Scrambled<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let partition = self.collector.partitioner.partition(key)?;
        let bytes = &mut self.collector.chunk.batch.bytes;
        let start = item::open(bytes);
        self.collector.order.write_prefix(key.into(), bytes);
        if matches!(self.collector.order, Order::Bytes) {
            // The rank follows the key, so the key is encoded such that it is no prefix of another.
            bytes.extend(key.iter().flat_map(|&byte| [1, byte]).chain([0]));
        }
        bytes.extend(self.order.rank(self.map, self.records).to_be_bytes());
        self.records += 1;
        item::close(bytes, start, 0, key.into(), value.into(), false);
        self.collector.place(partition, start)
    }
}
