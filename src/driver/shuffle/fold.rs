//! Folds repeated records as they arrive, so that `the<TAB>1` is sorted once for a whole map.
//!
//! A mapper that repeats its records nearly always gives them all one value. The keys that come with
//! that value are counted in a tally, and each becomes one item when that is drained. A record with
//! another value must first take its key's count out, which keeps the order of that key's values.

use anyhow::Result;

use super::bytes::agreement;
use crate::Tally;
use crate::driver::format::record::Cut;
use crate::scan::with_wide_instructions;

/// A longer key or value is not folded, so that one record never overfills the tally.
const LONGEST: usize = 1 << 10;
/// Each pair is a number of records that did not fold, and a rate. Folding goes on only if one
/// record has folded for each `rate` of those. The last trial is repeated.
const TRIALS: [(usize, usize); 3] = [(4 << 10, 128), (28 << 10, 8), (64 << 10, 2)];
/// Folding also ends if more than one record in this many is of another kind.
const MOST_OTHERS: usize = 8;

pub struct Repeats {
    /// The value takes the first `length` bytes. The rest lets it be loaded as whole vectors.
    value: Vec<u8>,
    length: usize,
    tally: Tally,
    /// Where the keys that are about to be counted start and end.
    keys: Vec<[u32; 2]>,
    /// The number of trials passed, and the tally's keys at the last of them.
    trials: usize,
    keys_before: usize,
    /// The records since then that were counted, and the others.
    counted: usize,
    others: usize,
}

pub enum Verdict {
    Undecided,
    Gain { is_full: bool },
    NoGain,
}

impl Repeats {
    /// Folds the records that have this value, in about `memory` bytes.
    pub fn new(value: &[u8], memory: usize) -> Option<Self> {
        (value.len() <= LONGEST).then(|| Self {
            value: [value, &[0; 16]].concat(),
            length: value.len(),
            tally: Tally::with_memory(memory),
            keys: Vec::new(),
            trials: 0,
            keys_before: 0,
            counted: 0,
            others: 0,
        })
    }

    pub fn value(&self) -> &[u8] {
        &self.value[..self.length]
    }

    /// Counts a record. If it is of another kind, this returns how many counted records must come
    /// before it, and forgets them.
    pub fn count(&mut self, key: &[u8], value: &[u8]) -> Option<u64> {
        if key.len() > LONGEST || value != self.value() {
            self.others += 1;
            return Some(self.tally.take(key) as u64);
        }
        self.tally.add(key, 1);
        self.counted += 1;
        None
    }

    /// Counts the lines up to the first of another kind, and returns how many those were.
    pub fn count_lines(&mut self, lines: &[u8], cuts: &[Cut]) -> usize {
        let Self { value, length, tally, keys, .. } = self;
        keys.resize(cuts.len().max(keys.len()), [0; 2]);
        let count = with_wide_instructions(
            #[inline(always)]
            || {
                let (value, length, mut count) = (&value[..], *length, 0);
                for (cut, key) in cuts.iter().zip(&mut *keys) {
                    let values = [(lines, cut.value_start as usize), (value, 0)];
                    if cut.key_end - cut.start > LONGEST as u32
                        || (cut.end - cut.value_start) as usize != length
                        || agreement(values, 0..length) < length
                    {
                        break;
                    }
                    (*key, count) = ([cut.start, cut.key_end], count + 1);
                }
                tally.count_all(lines, &keys[..count]);
                count
            },
        );
        self.counted += count;
        count
    }

    pub fn judge(&mut self) -> Verdict {
        let new_keys = self.tally.keys() - self.keys_before;
        let (length, rate) = TRIALS[self.trials.min(TRIALS.len() - 1)];
        let (unfolded, is_full) = (new_keys + self.others, self.tally.is_full());
        if unfolded < length && !is_full {
            return Verdict::Undecided;
        }
        if self.counted - new_keys < unfolded / rate || self.others > self.counted / MOST_OTHERS {
            return Verdict::NoGain;
        }
        (self.trials, self.keys_before) = (self.trials + 1, self.tally.keys());
        (self.counted, self.others) = (0, 0);
        Verdict::Gain { is_full }
    }

    /// Hands `visit` each key, the value and their count, which may be 0. The trials then start anew.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], &[u8], u64) -> Result<()>) -> Result<()> {
        self.tally.sums().try_for_each(|(key, count)| visit(key, self.value(), count as u64))?;
        self.tally.clear();
        (self.trials, self.keys_before) = (0, 0);
        Ok(())
    }
}
