//! Matches the sorted records of two outputs against each other.

use anyhow::Result;

use super::rounding::Shape;
use crate::driver::format::record::Sink;
use crate::quote;

/// Up to this many unmatched records of a side, and this many bytes of them, get a second chance
/// to match a record with close floats.
const MOST_PAIRED: usize = 10_000;
const MOST_PAIRED_BYTES: usize = 4 << 20;

/// How two outputs differ. Each pair holds the first output's value and then the second's.
#[derive(Default)]
pub struct Difference {
    /// How many records there are.
    pub records: [u64; 2],
    /// How many of them the other output lacks.
    pub unmatched: [u64; 2],
    /// The first such records in sorted order, each with the number of its unmatched copies.
    pub examples: [Vec<(Vec<u8>, u64)>; 2],
    /// Two records that were matched although their floats differ in the last digits.
    pub last_digits: Option<[Vec<u8>; 2]>,
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        self.unmatched == [0, 0]
    }

    /// The end of a sentence that calls the outputs the same. It is empty if they are exactly so.
    pub fn rounding_remark(&self) -> String {
        self.last_digits.as_ref().map_or(String::new(), |[first, second]| {
            format!(", but for a float's last digits: {} and {}", quote(first), quote(second))
        })
    }

    /// Pairs up the unmatched records that differ only in close floats. Rounding misses those that
    /// fall on either side of a boundary, or are spelt differently, as `3.0` and
    /// `3.0000000000000004`.
    fn pair_close_records(&mut self) {
        let [firsts, seconds] = &mut self.examples;
        let shapes = Vec::from_iter(seconds.iter().map(|(record, _)| Shape::of(record)));
        for (record, copies) in firsts {
            let shape = Shape::of(record);
            for ((twin, twin_copies), twin_shape) in seconds.iter_mut().zip(&shapes) {
                let paired = (*copies).min(*twin_copies);
                if paired > 0 && shape.is_close_to(twin_shape) {
                    *copies -= paired;
                    *twin_copies -= paired;
                    self.unmatched = self.unmatched.map(|count| count - paired);
                    self.last_digits.get_or_insert_with(|| [record.clone(), twin.clone()]);
                }
            }
        }
    }
}

/// Counts each side's records under one key. A value is the number of its side, followed by the
/// record unless the key is the record itself.
#[derive(Default)]
pub struct Matcher {
    examples: usize,
    ignores_rounding: bool,
    key: Vec<u8>,
    /// For each side, the number of records under the key, and what the least one's value holds.
    sides: [(u64, Vec<u8>); 2],
    kept_bytes: [usize; 2],
    found: Difference,
}

impl Matcher {
    pub fn new(examples: usize, ignores_rounding: bool) -> Self {
        Self { examples, ignores_rounding, ..Self::default() }
    }

    pub fn into_difference(mut self) -> Difference {
        self.end_group();
        if self.ignores_rounding {
            self.found.pair_close_records();
        }
        for examples in &mut self.found.examples {
            examples.retain(|&(_, copies)| copies > 0);
            examples.truncate(self.examples);
        }
        self.found
    }

    fn end_group(&mut self) {
        let [firsts, seconds] = self.sides.each_mut().map(|(count, _)| std::mem::take(count));
        let [(_, first), (_, second)] = &self.sides;
        if firsts.min(seconds) > 0 && first != second {
            self.found.last_digits.get_or_insert_with(|| [first.clone(), second.clone()]);
        }
        let (side, extra) = (usize::from(firsts < seconds), firsts.abs_diff(seconds));
        self.found.unmatched[side] += extra;
        if extra > 0 && self.has_room(side) {
            let record = if self.ignores_rounding { &self.sides[side].1 } else { &self.key };
            self.kept_bytes[side] += record.len();
            self.found.examples[side].push((record.clone(), extra));
        }
    }

    fn has_room(&self, side: usize) -> bool {
        let kept = self.found.examples[side].len();
        let may_pair = kept < MOST_PAIRED && self.kept_bytes[side] < MOST_PAIRED_BYTES;
        kept < self.examples || self.ignores_rounding && may_pair
    }
}

impl Sink for Matcher {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.put_repeated(key, value, 1)
    }

    fn put_repeated(&mut self, key: &[u8], value: &[u8], times: u32) -> Result<()> {
        if key != self.key {
            self.end_group();
            key.clone_into(&mut self.key);
        }
        let (count, least) = &mut self.sides[usize::from(value[0])];
        if *count == 0 || value[1..] < least[..] {
            value[1..].clone_into(least);
        }
        *count += u64::from(times);
        Ok(())
    }
}
