//! The map side: records into chunks, chunks into runs, and runs to disk when memory is short.

use anyhow::Result;

use super::batch::Batch;
use super::budget::Reservation;
use super::fold::Folder;
use super::item::{self, LONG_HEADER};
use super::run::{Run, Segment, Storage};
use super::sort::Entry;
use super::{MapOutput, Shuffle, ValueOrder};
use crate::driver::key::{Order, Partitioner};
use crate::driver::record::{Sink, vint};

/// The records that are not yet in a run.
#[derive(Default)]
pub struct Chunk {
    batch: Batch,
    /// Each item's partition and start, as they came.
    places: Vec<(u32, u32)>,
    folder: Folder,
}

/// Takes one attempt's output. Dropping it drops the records.
pub struct Collector<'a> {
    shuffle: &'a Shuffle,
    order: Order,
    partitioner: Partitioner,

    chunk: Chunk,
    /// In the order written: those on disk, then those in memory.
    runs: Vec<Run>,
    resident: usize,
    reservation: Reservation,
    /// Hadoop's `Map output bytes`.
    stored_bytes: u64,
}

impl<'a> Collector<'a> {
    pub(super) fn new(shuffle: &'a Shuffle) -> Self {
        let mut chunk = shuffle.chunks.take();
        chunk.batch.bytes.reserve_exact(shuffle.budget.chunk);
        chunk.folder.start_chunk(shuffle.budget.chunk);
        Self {
            shuffle,
            order: shuffle.keys.order.clone(),
            partitioner: shuffle.keys.partitioner.clone(),

            chunk,
            runs: Vec::new(),
            resident: 0,
            reservation: shuffle.budget.reservation(),
            stored_bytes: 0,
        }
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
        self.sort_chunk()?;
        if !self.reservation.grow_to(self.resident) {
            self.spill()?;
        }
        self.shuffle.chunks.give_back(self.chunk);
        Ok(MapOutput {
            runs: self.runs,
            reservations: vec![self.reservation],
            stored_bytes: self.stored_bytes,
        })
    }

    #[inline(always)]
    fn place(&mut self, partition: u32, start: usize) -> Result<()> {
        let Chunk { batch, places, .. } = &mut self.chunk;
        places.push((partition, start as u32));
        // Stopping just short keeps a run within its huge pages. Tiny items are limited by
        // their count, since their entries outweigh them.
        let size = self.shuffle.budget.chunk;
        if batch.bytes.len() + LONG_HEADER + size / 256 >= size || places.len() >= size / 32 {
            return self.end_chunk();
        }
        Ok(())
    }

    #[cold]
    fn end_chunk(&mut self) -> Result<()> {
        self.sort_chunk()?;
        self.chunk.folder.start_chunk(self.shuffle.budget.chunk);
        if !self.reservation.grow_to(self.resident.saturating_sub(self.shuffle.budget.share)) {
            self.spill()?;
        }
        Ok(())
    }

    fn sort_chunk(&mut self) -> Result<()> {
        let Chunk { batch, places, .. } = &mut self.chunk;
        if places.is_empty() {
            return Ok(());
        }
        let partitions = group_by_partition(places, &mut batch.entries);
        let mut memory = self.shuffle.pages.allocate(batch.bytes.len())?;
        let (out, types) = (memory.bytes_mut(), self.shuffle.keys.types);
        let (mut segments, mut first, mut written, mut largest_item) = (Vec::new(), 0, 0, 0);
        for (partition, end) in partitions {
            batch.sorter.sort(&batch.bytes, &mut batch.entries[first..end]);
            let (segment_start, mut materialized) = (written as u64, 0);
            batch.for_each(&batch.entries[first..end], |start, item| {
                out[written..][..item.end - start].copy_from_slice(&batch.bytes[start..item.end]);
                written += item.end - start;
                largest_item = largest_item.max(item.end - start);
                let (key, value) = (
                    types.key.stored_length(item.key_length()),
                    types.value.stored_length(item.value().len()),
                );
                self.stored_bytes += (key + value) as u64 * u64::from(item.times);
                materialized += (key + value + vint::size(key as i64) + vint::size(value as i64))
                    as u64
                    * u64::from(item.times);
                Ok(())
            })?;
            segments.push(Segment {
                partition,
                bytes: segment_start..written as u64,
                materialized,
            });
            first = end;
        }
        batch.clear();
        places.clear();
        let run = Run { storage: Storage::Memory(memory), segments, items: first, largest_item };
        self.resident += run.resident_bytes();
        self.runs.push(run);
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let on_disk = self.runs.partition_point(|run| matches!(run.storage, Storage::Disk(_)));
        let in_memory = self.runs.split_off(on_disk);
        self.runs.push(self.shuffle.merge_to_disk(in_memory, self.shuffle.spare_threads())?);
        self.resident = 0;
        self.reservation.release();
        Ok(())
    }
}

/// Fills `entries` partition by partition, and returns where each non-empty one ends.
fn group_by_partition(places: &[(u32, u32)], entries: &mut Vec<Entry>) -> Vec<(u32, usize)> {
    let last = places.iter().map(|&(partition, _)| partition).max().unwrap_or(0);
    if last == 0 {
        entries.extend(places.iter().map(|&(_, start)| Entry::from(start)));
        return vec![(0, places.len())];
    }
    let mut next = vec![0; last as usize + 1];
    for &(partition, _) in places {
        next[partition as usize] += 1;
    }
    let (mut ends, mut total) = (Vec::new(), 0);
    for (partition, slot) in (0..).zip(&mut next) {
        let count = std::mem::replace(slot, total);
        total += count;
        ends.extend((count > 0).then_some((partition, total)));
    }
    entries.resize(total, 0);
    for &(partition, start) in places {
        entries[next[partition as usize]] = start.into();
        next[partition as usize] += 1;
    }
    ends
}

impl Sink for Collector<'_> {
    #[inline(always)]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Chunk { batch: Batch { bytes, .. }, folder, .. } = &mut self.chunk;
        if folder.is_on && folder.fold(bytes, key, value) {
            return Ok(());
        }
        let partition = self.partitioner.partition(key)?;
        let start = item::open(bytes);
        let shared = self.order.write_prefix(key, bytes);
        item::close(bytes, start, shared, key, value, true);
        self.place(partition, start)
    }
}

/// Hadoop merges a combiner's output by least head without sorting it. That sends a key that
/// is out of order straight after the greatest before it, so here it sorts as that one.
pub struct Combined<'c, 'a> {
    collector: &'c mut Collector<'a>,
    partition: u32,
    greatest: Vec<u8>,
}

impl Sink for Combined<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let bytes = &mut self.collector.chunk.batch.bytes;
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
        self.collector.order.write_prefix(key, bytes);
        if matches!(self.collector.order, Order::Bytes) {
            // Spelt so that no key starts another, since the rank follows.
            bytes.extend(key.iter().flat_map(|&byte| [1, byte]).chain([0]));
        }
        bytes.extend(self.order.rank(self.map, self.records).to_be_bytes());
        self.records += 1;
        item::close(bytes, start, 0, key, value, false);
        self.collector.place(partition, start)
    }
}
