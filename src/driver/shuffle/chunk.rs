//! A chunk of a map's records, and its sorting into a run.

use anyhow::Result;

use super::batch::{Batch, Pool};
use super::memory::Pages;
use super::run::{Landmark, Run, RunStorage, Segment};
use super::sort::Entry;
use crate::driver::format::record::{Types, vint};

/// A run gets about this many landmarks, and one more for each partition.
const LANDMARKS: usize = 256;

/// The records that are not yet in a run.
#[derive(Default)]
pub struct Chunk {
    pub batch: Batch,
    /// Each item's partition and offset, in the order of arrival.
    pub places: Vec<(u32, u32)>,
}

#[derive(Default)]
pub struct Sorted {
    /// An empty chunk gives no run.
    pub run: Option<Run>,
    /// Hadoop's `Map output bytes`.
    pub stored_bytes: u64,
}

/// Sorts chunks into runs. The threads of a job share one, and reuse its buffers.
pub struct ChunkSorter {
    types: Types,
    chunk_size: usize,
    chunks: Pool<Chunk>,
    pub pages: Pages,
}

impl ChunkSorter {
    pub fn new(types: Types, chunk_size: usize) -> Self {
        Self { types, chunk_size, chunks: Pool::default(), pages: Pages::default() }
    }

    pub fn empty_chunk(&self) -> Chunk {
        let mut chunk = self.chunks.take();
        chunk.batch.bytes.reserve_exact(self.chunk_size);
        chunk
    }

    pub fn sort(&self, mut chunk: Chunk) -> Result<Sorted> {
        let sorted =
            if chunk.places.is_empty() { Sorted::default() } else { self.make_run(&mut chunk)? };
        chunk.batch.clear();
        chunk.places.clear();
        self.chunks.give_back(chunk);
        Ok(sorted)
    }

    fn make_run(&self, Chunk { batch, places }: &mut Chunk) -> Result<Sorted> {
        let partitions = group_by_partition(places, &mut batch.entries);
        let mut memory = self.pages.allocate(batch.bytes.len())?;
        let (out, types) = (memory.bytes_mut(), self.types);
        let (mut segments, mut first, mut written) = (Vec::new(), 0, 0);
        let (mut largest_item, mut stored_bytes, mut landmarks) = (0, 0, Vec::new());
        let stride = (places.len() / LANDMARKS).max(4);
        for (partition, end) in partitions {
            batch.sorter.sort(&batch.bytes, &mut batch.entries[first..end]);
            let (segment_start, mut materialized) = (written as u64, 0);
            for stretch in (first..end).step_by(stride) {
                let (offset, before) = (written as u64, materialized);
                let count = stride.min(end - stretch);
                batch.for_first(count, &batch.entries[stretch..end], |start, item| {
                    let bytes = &batch.bytes[start..item.end];
                    out[written..][..bytes.len()].copy_from_slice(bytes);
                    written += bytes.len();
                    largest_item = largest_item.max(bytes.len());
                    let key = types.key.stored_length(item.key_length());
                    let value = types.value.stored_length(item.value().len());
                    let lengths = vint::size(key as i64) + vint::size(value as i64);
                    stored_bytes += (key + value) as u64 * u64::from(item.times);
                    materialized += (key + value + lengths) as u64 * u64::from(item.times);
                    Ok(())
                })?;
                landmarks.push(Landmark { offset, weight: materialized - before });
            }
            segments.push(Segment {
                partition,
                bytes: segment_start..written as u64,
                materialized,
            });
            first = end;
        }
        let storage = RunStorage::Memory(memory);
        let run = Run { storage, segments, items: first, largest_item, landmarks };
        Ok(Sorted { run: Some(run), stored_bytes })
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
