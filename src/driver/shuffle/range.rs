//! Divides a partition into consecutive ranges of keys, which can be delivered side by side.
//!
//! The runs' landmarks give a sample of the keys. From each quantile of the sample, a short merge
//! goes on to the first place where the keys may be cut. Each run is then searched for that place.

use std::ops::Range;

use anyhow::Result;

use super::batch::Batch;
use super::cursor::Cursor;
use super::item::Item;
use super::key::Grouping;
use super::merge::Merge;
use super::run::Run;
use super::sort::start_of;
use super::{MapOutput, Shuffle};

/// This many samples for each cut put a range's size within about a tenth of the ideal.
const SAMPLES_PER_RANGE: usize = 256;
const MOST_SAMPLES: usize = 8192;
/// A sample keeps only this much of a long key, which bounds the memory of the samples.
const SAMPLED_BYTES: usize = 256;
/// A search reads this many bytes at a time.
const SEARCH_STEP: usize = 16 << 10;
/// The multiples of this ratio fall evenly over the unit interval, and never into a pattern that
/// runs of equal size could share.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_894_9;

/// Consecutive keys of one partition, as the bytes that they take in each run.
pub struct KeyRange(pub(super) Vec<Range<u64>>);

impl KeyRange {
    pub(super) fn whole(runs: &[Run], partition: u32) -> Self {
        let bytes = |run: &Run| run.segment(partition).map_or(0..0, |it| it.bytes.clone());
        Self(runs.iter().map(bytes).collect())
    }

    /// The items that sort at or after `order`.
    fn from(&self, runs: &[Run], order: &[u8]) -> Result<Self> {
        let rest = |(run, bytes): (&Run, &Range<u64>)| Ok(seek(run, bytes, order)?..bytes.end);
        runs.iter().zip(&self.0).map(rest).collect::<Result<_>>().map(Self)
    }

    /// The items that come before `rest`, which is the end of this range.
    fn before(&self, rest: &Self) -> Self {
        Self(self.0.iter().zip(&rest.0).map(|(all, rest)| all.start..rest.start).collect())
    }
}

impl MapOutput {
    pub fn whole(&self, partition: u32) -> KeyRange {
        KeyRange::whole(&self.runs, partition)
    }
}

impl Shuffle<'_> {
    /// Divides a partition into at most `most` ranges. None is empty, unless the partition is.
    pub fn divide(
        &self,
        output: &MapOutput,
        partition: u32,
        most: usize,
        mut grouping: Grouping,
    ) -> Result<Vec<KeyRange>> {
        assert!(self.keys.is_divided, "only sorted runs can be searched");
        let runs = &output.runs[..];
        let (mut rest, mut ranges) = (KeyRange::whole(runs, partition), Vec::new());
        let samples = sample(runs, &rest, ((most - 1) * SAMPLES_PER_RANGE).min(MOST_SAMPLES))?;
        let mut last_cut = Vec::new();
        for quantile in (1..most).filter_map(|at| samples.get(at * samples.len() / most)) {
            // A large group may have carried the last cut past this quantile too.
            if *quantile < last_cut {
                continue;
            }
            let Some(cut) = self.next_cut(runs, &rest.from(runs, quantile)?, &mut grouping)? else {
                break;
            };
            let after = rest.from(runs, &cut)?;
            ranges.push(rest.before(&after));
            (rest, last_cut) = (after, cut);
        }
        ranges.push(rest);
        Ok(ranges)
    }

    /// The order of the first item in `range` that starts a new group, not counting the first item.
    fn next_cut(
        &self,
        runs: &[Run],
        range: &KeyRange,
        grouping: &mut Grouping,
    ) -> Result<Option<Vec<u8>>> {
        let mut merge = Merge::over(runs, &range.0, SEARCH_STEP.max(self.budget.chunk / 16))?;
        let (mut batch, mut scratch) = (Batch::default(), Vec::new());
        let mut previous = None::<(Vec<u8>, Vec<u8>)>;
        while merge.cut(&mut batch)? {
            batch.sort();
            for &entry in &batch.entries {
                let item = Item::at(&batch.bytes, start_of(entry));
                let (order, key) =
                    (&batch.bytes[item.order()], item.whole_key(&batch.bytes, &mut scratch));
                if let Some((last_order, last_key)) = &previous
                    && last_order != order
                    && grouping.separates(last_key, key)?
                {
                    return Ok(Some(order.to_vec()));
                }
                let (last_order, last_key) = previous.get_or_insert_default();
                order.clone_into(last_order);
                key.clone_into(last_key);
            }
            (self.check)()?;
        }
        Ok(None)
    }
}

/// The sorted orders of `count` items, each chosen in proportion to the weight that follows it.
fn sample(runs: &[Run], range: &KeyRange, count: usize) -> Result<Vec<Vec<u8>>> {
    let stretches = || {
        let all = runs.iter().zip(&range.0);
        all.flat_map(|(run, bytes)| run.landmarks_in(bytes).iter().map(move |at| (run, at)))
    };
    let total = stretches().map(|(_, landmark)| landmark.weight).sum::<u64>() as f64;
    let mut places =
        Vec::from_iter((0..count).map(|at| ((at as f64 * GOLDEN_RATIO).fract() * total) as u64));
    places.sort_unstable();
    let (mut samples, mut passed) = (Vec::new(), 0);
    for (run, landmark) in stretches() {
        passed += landmark.weight;
        let due = places.partition_point(|&place| place < passed);
        if due > samples.len() {
            let start = |order: &[u8]| order[..order.len().min(SAMPLED_BYTES)].to_vec();
            samples.resize(due, look_at(run, landmark.offset, start)?);
        }
    }
    samples.sort_unstable();
    Ok(samples)
}

/// Calls `look` with the order of the item at `offset`.
fn look_at<T>(run: &Run, offset: u64, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
    let mut cursor = Cursor::new(run, offset..run.length(), 1);
    cursor.fill()?;
    Ok(look(cursor.first().unwrap_or_default()))
}

/// The offset of the first item in `bytes` that sorts at or after `order`, or else their end.
fn seek(run: &Run, bytes: &Range<u64>, order: &[u8]) -> Result<u64> {
    let (mut landmarks, mut offset) = (run.landmarks_in(bytes), bytes.start);
    while let (before, [middle, after @ ..]) = landmarks.split_at(landmarks.len() / 2) {
        if look_at(run, middle.offset, |found| found < order)? {
            (offset, landmarks) = (middle.offset, after);
        } else {
            landmarks = before;
        }
    }
    let (mut cursor, mut skipped) =
        (Cursor::new(run, offset..bytes.end, SEARCH_STEP), Batch::default());
    loop {
        cursor.fill()?;
        let count = cursor.count(|found| found < order);
        if count == 0 {
            return Ok(offset);
        }
        skipped.clear();
        cursor.take(count, &mut skipped);
        offset += skipped.bytes.len() as u64;
    }
}
