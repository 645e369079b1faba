//! A chunk of a map's records, and its sorting or grouping into a run.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;

use super::batch::{Batch, Pool, copy_items};
use super::item::{Item, order_at};
use super::memory::Pages;
use super::run::{Landmark, Piece, Run, RunStorage, Segment};
use super::sort::{Entry, start_of};
use super::splitters::{MOST_PARTITIONS, Splitters};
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
/// A piece with this many times the usual share of the items is sorted at once, because its bucket is
/// likely to be too large for a batch.
const CROWDED: usize = 8;
/// Hadoop writes each length of a record shorter than this in one byte.
const SHORT_RECORD: usize = 120;

/// The records that are not yet in a run.
#[derive(Default)]
pub struct Chunk {
    pub batch: Batch,
    /// Each item's partition and offset, in the order of arrival.
    pub places: Vec<(u32, u32)>,
    /// The items' offsets, group by group.
    starts: Vec<u32>,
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
    sizes: HadoopSizes,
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
            sizes: HadoopSizes::new(types),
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
        let sorted =
            if chunk.places.is_empty() { Sorted::default() } else { self.make_run(&mut chunk)? };
        chunk.batch.clear();
        chunk.places.clear();
        self.chunks.give_back(chunk);
        Ok(sorted)
    }

    fn make_run(&self, chunk: &mut Chunk) -> Result<Sorted> {
        let Chunk { batch, places, .. } = chunk;
        let (splitters, mut most_unsorted) = (self.splitters(), 0);
        if let Some(splitters) = splitters {
            splitters.classify(&batch.bytes, places);
            // Sorting a piece later would copy it, and the budget has no room to copy a long item.
            if !batch.has_long_item {
                most_unsorted = CROWDED * (places.len() * PIECE_BYTES).div_ceil(self.chunk_size);
            }
        }
        let groups = chunk.sort_groups(most_unsorted);
        if splitters.is_none() {
            self.learn(chunk, &groups);
        }
        self.copy_out(chunk, &groups, splitters)
    }

    /// Takes the job's splitters from a sorted chunk, if it is full enough to stand for the rest.
    fn learn(&self, Chunk { batch, starts, .. }: &Chunk, groups: &[Group]) {
        let Some(partitions) = self.bucketed_partitions else { return };
        let step = starts.len() * PIECE_BYTES / self.chunk_size;
        if batch.has_long_item || batch.bytes.len() < self.chunk_size / 4 || step < LEAST_STEP {
            return;
        }
        let sample = groups.iter().flat_map(|group| {
            let starts = starts[group.items.clone()].iter().step_by(step).skip(1);
            starts.map(|&start| (group.number, order_at(&batch.bytes, start as usize)))
        });
        self.splitters.get_or_init(|| Splitters::new(sample.collect(), partitions));
    }

    /// Copies the items into a run. With `splitters` the groups are buckets, and else partitions.
    fn copy_out(
        &self,
        Chunk { batch, starts, .. }: &Chunk,
        groups: &[Group],
        splitters: Option<&Splitters>,
    ) -> Result<Sorted> {
        let mut memory = self.pages.allocate(batch.bytes.len())?;
        let (bytes, out, items) = (&batch.bytes[..], memory.bytes_mut(), starts.len());
        let (mut segments, mut landmarks, mut pieces) =
            (Vec::<Segment>::new(), Vec::new(), Vec::new());
        let (mut written, mut largest_item, mut stored_bytes) = (0, 0, 0);
        let stride = (items / LANDMARKS).max(4);
        for &Group { number, items: ref group, is_sorted } in groups {
            let (start, mut materialized) = (written as u64, 0);
            for first in group.clone().step_by(stride) {
                let (offset, before) = (written as u64, materialized);
                let count = stride.min(group.end - first);
                let (starts, out) = (&starts[first..], &mut out[written..]);
                let (length, [stored, framed], largest) = with_wide_instructions(
                    #[inline(always)]
                    || self.sizes.copy(bytes, starts, count, out),
                );
                written += length;
                (stored_bytes, materialized) = (stored_bytes + stored, materialized + framed);
                largest_item = largest_item.max(largest);
                if splitters.is_none() {
                    landmarks.push(Landmark { offset, weight: materialized - before });
                }
            }
            let end = written as u32;
            pieces.extend(splitters.map(|splitters| Piece::new(splitters, number, end, is_sorted)));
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

/// Tells the sizes that a record has in Hadoop.
struct HadoopSizes {
    types: Types,
    /// What is added to the bytes of a short record.
    short: [u64; 2],
}

impl HadoopSizes {
    fn new(types: Types) -> Self {
        Self { types, short: Self::measure(types, 0, 0) }
    }

    /// The bytes of the stored key and value, and those with the lengths that frame them in a file.
    fn measure(types: Types, key: usize, value: usize) -> [u64; 2] {
        let (key, value) = (types.key.stored_length(key), types.value.stored_length(value));
        let lengths = vint::size(key as i64) + vint::size(value as i64);
        [key + value, key + value + lengths].map(|size| size as u64)
    }

    /// As [`copy_items`]. Also returns the sums of the records' sizes, and the largest item's size.
    #[inline(always)]
    fn copy(
        &self,
        bytes: &[u8],
        starts: &[u32],
        count: usize,
        out: &mut [u8],
    ) -> (usize, [u64; 2], usize) {
        let (mut sums, mut largest, mut short_records, mut short_bytes) = ([0; 2], 0, 0, 0);
        let note = |item: Item| {
            let (key, value, times) =
                (item.key_length(), item.value_length(), u64::from(item.times));
            largest = largest.max(item.size());
            if key + value < SHORT_RECORD {
                short_records += times;
                short_bytes += times * (key + value) as u64;
            } else {
                let sizes = Self::measure(self.types, key, value);
                sums = [0, 1].map(|at| sums[at] + sizes[at] * times);
            }
        };
        let length = copy_items(bytes, starts, count, out, note);
        (length, [0, 1].map(|at| sums[at] + short_bytes + self.short[at] * short_records), largest)
    }
}

/// The items of a chunk that are in one partition, or in one bucket.
struct Group {
    number: u32,
    items: Range<usize>,
    is_sorted: bool,
}

impl Chunk {
    /// Groups the items by the numbers in their places, and sorts each group of more than `most`.
    fn sort_groups(&mut self, most: usize) -> Vec<Group> {
        let (ends, batch, mut first) =
            (group_by_number(&self.places, &mut self.starts), &mut self.batch, 0);
        Vec::from_iter(ends.into_iter().map(|(number, end)| {
            let items = std::mem::replace(&mut first, end)..end;
            if items.len() > most {
                let starts = &mut self.starts[items.clone()];
                batch.entries.extend(starts.iter().copied().map(Entry::from));
                batch.sort();
                for (start, entry) in starts.iter_mut().zip(batch.entries.drain(..)) {
                    *start = start_of(entry) as u32;
                }
            }
            Group { number, is_sorted: items.len() > most || items.len() == 1, items }
        }))
    }
}

/// Fills `starts` group by group, and returns where each non-empty one ends.
fn group_by_number(places: &[(u32, u32)], starts: &mut Vec<u32>) -> Vec<(u32, usize)> {
    let last = places.iter().map(|&(number, _)| number).max().unwrap_or(0);
    if last == 0 {
        starts.clear();
        starts.extend(places.iter().map(|&(_, start)| start));
        return vec![(0, places.len())];
    }
    let mut next = vec![0_u32; last as usize + 1];
    for &(number, _) in places {
        next[number as usize] += 1;
    }
    let (mut ends, mut total) = (Vec::new(), 0);
    for (number, slot) in (0..).zip(&mut next) {
        let count = std::mem::replace(slot, total);
        total += count;
        ends.extend((count > 0).then_some((number, total as usize)));
    }
    starts.resize(places.len(), 0);
    let starts = &mut starts[..];
    for &(number, start) in places {
        let slot = &mut next[number as usize];
        starts[std::mem::replace(slot, *slot + 1) as usize] = start;
    }
    ends
}
