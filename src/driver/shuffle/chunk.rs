//! A chunk of a map's records, and its sorting or grouping into a run.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;

use super::batch::{Batch, Pool};
use super::bytes::copy_to;
use super::item::order_at;
use super::memory::Pages;
use super::run::{Landmark, Piece, Run, RunStorage, Segment};
use super::sort::{Entry, start_of};
use super::splitters::Splitters;
use crate::driver::format::record::{Types, vint};
use crate::scan::with_wide_instructions;

/// A run gets about this many landmarks, and one more for each partition.
const LANDMARKS: usize = 256;
/// A chunk has about this many bytes for each bucket. With less, taking a bucket out of every run
/// would mostly wait for memory.
const PIECE_BYTES: usize = 2 << 10;
/// The sorted chunk must have this many items for each splitter, or the buckets would vary widely.
/// A chunk with fewer has long records, and copying those costs more than sorting them.
const LEAST_STEP: usize = 8;
/// A piece with this many times its share of the items is sorted at once, because its bucket is
/// likely to be too large for a batch.
const CROWDED: usize = 8;
/// With more partitions than this, the splitters would take much memory.
const MOST_PARTITIONS: u32 = 1 << 14;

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
    /// The number of partitions, if the keys may be put into buckets.
    bucketed_partitions: Option<u32>,
    splitters: OnceLock<Splitters>,
    chunks: Pool<Chunk>,
    pub pages: Pages,
}

impl ChunkSorter {
    pub fn new(types: Types, bucketed_partitions: Option<u32>, chunk_size: usize) -> Self {
        Self {
            types,
            chunk_size,
            bucketed_partitions: bucketed_partitions.filter(|&count| count <= MOST_PARTITIONS),
            splitters: OnceLock::new(),
            chunks: Pool::default(),
            pages: Pages::default(),
        }
    }

    pub fn splitters(&self) -> Option<&Splitters> {
        self.splitters.get()
    }

    pub fn empty_chunk(&self) -> Chunk {
        let mut chunk = self.chunks.take();
        chunk.batch.bytes.reserve_exact(self.chunk_size);
        chunk
    }

    pub fn sort(&self, mut chunk: Chunk) -> Result<Sorted> {
        let sorted = if chunk.places.is_empty() {
            Sorted::default()
        } else {
            with_wide_instructions(
                #[inline(always)]
                || self.make_run(&mut chunk),
            )?
        };
        chunk.batch.clear();
        chunk.places.clear();
        self.chunks.give_back(chunk);
        Ok(sorted)
    }

    #[inline(always)]
    fn make_run(&self, Chunk { batch, places }: &mut Chunk) -> Result<Sorted> {
        let (splitters, mut most_unsorted) = (self.splitters(), 0);
        if let Some(splitters) = splitters {
            splitters.classify(&batch.bytes, places);
            // Sorting a piece later would copy it, and the budget has no room to copy a long item.
            if !batch.has_long_item {
                most_unsorted = CROWDED * places.len().div_ceil(splitters.buckets);
            }
        }
        let groups = sort_groups(batch, places, most_unsorted);
        if splitters.is_none() {
            self.learn(batch, &groups);
        }
        self.copy_out(batch, &groups, splitters)
    }

    /// Takes the job's splitters from a sorted chunk, if it is full enough to stand for the rest.
    fn learn(&self, batch: &Batch, groups: &[Group]) {
        let Some(partitions) = self.bucketed_partitions else { return };
        let step = batch.entries.len() * PIECE_BYTES / self.chunk_size;
        if batch.has_long_item || batch.bytes.len() < self.chunk_size / 4 || step < LEAST_STEP {
            return;
        }
        let sample = groups.iter().flat_map(|group| {
            let entries = batch.entries[group.entries.clone()].iter().step_by(step).skip(1);
            entries.map(|&entry| (group.number, order_at(&batch.bytes, start_of(entry))))
        });
        self.splitters.get_or_init(|| Splitters::new(sample.collect(), partitions));
    }

    /// Copies the items into a run. With `splitters` the groups are buckets, and else partitions.
    #[inline(always)]
    fn copy_out(
        &self,
        batch: &Batch,
        groups: &[Group],
        splitters: Option<&Splitters>,
    ) -> Result<Sorted> {
        let mut memory = self.pages.allocate(batch.bytes.len())?;
        let (out, types, items) = (memory.bytes_mut(), self.types, batch.entries.len());
        let (mut segments, mut landmarks, mut pieces) =
            (Vec::<Segment>::new(), Vec::new(), Vec::new());
        let (mut written, mut largest_item, mut stored_bytes) = (0, 0, 0);
        let stride = (items / LANDMARKS).max(4);
        for &Group { number, ref entries, is_sorted } in groups {
            let (start, mut materialized) = (written as u64, 0);
            for first in entries.clone().step_by(stride) {
                let (offset, before) = (written as u64, materialized);
                let count = stride.min(entries.end - first);
                batch.for_first(
                    count,
                    &batch.entries[first..],
                    #[inline(always)]
                    |start, item| {
                        let bytes = &batch.bytes[start..item.end];
                        copy_to(&mut out[written..], &batch.bytes[start..], bytes.len());
                        written += bytes.len();
                        largest_item = largest_item.max(bytes.len());
                        let key = types.key.stored_length(item.key_length());
                        let value = types.value.stored_length(item.value().len());
                        let lengths = vint::size(key as i64) + vint::size(value as i64);
                        stored_bytes += (key + value) as u64 * u64::from(item.times);
                        materialized += (key + value + lengths) as u64 * u64::from(item.times);
                        Ok(())
                    },
                )?;
                if splitters.is_none() {
                    landmarks.push(Landmark { offset, weight: materialized - before });
                }
            }
            pieces.extend(splitters.map(|_| Piece {
                bucket: number,
                end: written as u32,
                is_sorted,
            }));
            let partition = splitters.map_or(number, |splitters| splitters.partition_of(number));
            match segments.last_mut().filter(|last| last.partition == partition) {
                Some(last) => {
                    last.bytes.end = written as u64;
                    last.materialized += materialized;
                }
                None => {
                    segments.push(Segment { partition, bytes: start..written as u64, materialized })
                }
            }
        }
        pieces.shrink_to_fit();
        let storage = RunStorage::Memory(memory);
        let run = Run { storage, segments, items, largest_item, landmarks, pieces };
        Ok(Sorted { run: Some(run), stored_bytes })
    }
}

/// The items of a chunk that are in one partition, or in one bucket.
struct Group {
    number: u32,
    entries: Range<usize>,
    is_sorted: bool,
}

/// Groups the items by the numbers in their places, and sorts each group of more than `most`.
fn sort_groups(batch: &mut Batch, places: &[(u32, u32)], most: usize) -> Vec<Group> {
    let mut first = 0;
    let ends = group_by_number(places, &mut batch.entries);
    Vec::from_iter(ends.into_iter().map(|(number, end)| {
        let entries = std::mem::replace(&mut first, end)..end;
        if entries.len() > most {
            batch.sorter.sort(&batch.bytes, &mut batch.entries[entries.clone()]);
        }
        Group { number, is_sorted: entries.len() > most || entries.len() == 1, entries }
    }))
}

/// Fills `entries` group by group, and returns where each non-empty one ends.
fn group_by_number(places: &[(u32, u32)], entries: &mut Vec<Entry>) -> Vec<(u32, usize)> {
    let last = places.iter().map(|&(number, _)| number).max().unwrap_or(0);
    if last == 0 {
        entries.extend(places.iter().map(|&(_, start)| Entry::from(start)));
        return vec![(0, places.len())];
    }
    let mut next = vec![0; last as usize + 1];
    for &(number, _) in places {
        next[number as usize] += 1;
    }
    let (mut ends, mut total) = (Vec::new(), 0);
    for (number, slot) in (0..).zip(&mut next) {
        let count = std::mem::replace(slot, total);
        total += count;
        ends.extend((count > 0).then_some((number, total)));
    }
    entries.resize(total, 0);
    for &(number, start) in places {
        entries[next[number as usize]] = start.into();
        next[number as usize] += 1;
    }
    ends
}
