//! Sorts a batch of items that fits in the cache, by sorting integers that stand for them.
//!
//! ```text
//! entry, a u128:  | 11 bytes of the order, from some depth | bytes left, at most 12 | start: u32 |
//! ```
//!
//! Entries that tie are loaded again from further on and sorted again, so no slices are ever
//! compared. The item's start comes last, which makes the sort stable.

use std::ops::Range;

use super::bytes::agreement;
use super::item::Item;
use super::radix::Radix;
use crate::scan::{block, prefetch, sixteen, with_wide_instructions};

pub type Entry = u128;

const LOADED: usize = 11;
/// "Bytes left" when the order goes on past what is loaded.
const MORE: u8 = LOADED as u8 + 1;
/// "Bytes left" after the sort, when the order is that of the entry before.
const REPEAT: u8 = u8::MAX;
/// How many entries ahead an item is fetched.
const LOOKAHEAD: usize = 16;

/// This many entries are sampled to guess the depth at which all of them start to differ.
const SAMPLE: usize = 64;

/// For each value of "bytes left", the bits of an entry that hold those bytes.
const MASKS: [u128; LOADED + 2] = {
    let mut masks = [0; LOADED + 2];
    let mut left = 1;
    while left <= LOADED + 1 {
        masks[left] = !(u128::MAX >> (8 * if left < LOADED { left } else { LOADED }));
        left += 1;
    }
    masks
};

#[inline(always)]
pub fn start_of(entry: impl Into<Entry>) -> usize {
    entry.into() as u32 as usize
}

/// Whether a sorted entry has the same order as the one before it.
#[inline(always)]
pub fn is_repeat(entry: Entry) -> bool {
    (entry >> 32) as u8 == REPEAT
}

#[inline(always)]
pub fn mark_repeats(equal: &mut [Entry]) {
    equal.iter_mut().skip(1).for_each(|entry| *entry |= Entry::from(REPEAT) << 32);
}

/// Scratch space.
#[derive(Default)]
pub struct Sorter {
    /// The ranges of entries that are still to sort, each with the number of bytes on which it
    /// agrees.
    work: Vec<(Range<usize>, usize)>,
    radix: Radix,
}

impl Sorter {
    /// Sorts entries that hold only their items' starts, in rising order. All their orders start
    /// with the same `stem` bytes.
    pub fn sort(&mut self, bytes: &[u8], entries: &mut [Entry], stem: usize) {
        self.work.push((0..entries.len(), stem));
        with_wide_instructions(
            #[inline(always)]
            || self.sort_by_levels(bytes, entries),
        );
    }

    #[inline(always)]
    fn sort_by_levels(&mut self, bytes: &[u8], entries: &mut [Entry]) {
        while let Some((range, depth)) = self.work.pop() {
            // A short range is sorted before its own prefetches arrive, so fetch the next one now.
            if let Some((next, depth)) = self.work.last() {
                for &entry in entries[next.clone()].iter().take(LOOKAHEAD) {
                    let ends = [0, (*depth + 32).max(63)].map(|at| bytes.get(start_of(entry) + at));
                    ends.into_iter().flatten().for_each(prefetch);
                }
            }
            let run = &mut entries[range.clone()];
            let Some(depth) = load_from_difference(bytes, run, depth) else {
                mark_repeats(run);
                continue;
            };
            self.radix.sort(run);
            let mut start = range.start;
            for tie in run.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
                if tie.len() > 1 && (tie[0] >> 32) as u8 == MORE {
                    self.work.push((start..start + tie.len(), depth + LOADED));
                } else {
                    mark_repeats(tie);
                }
                start += tie.len();
            }
        }
    }
}

/// Loads `run` from the depth to which all its orders agree, unless they are the same throughout.
#[inline(always)]
fn load_from_difference(bytes: &[u8], run: &mut [Entry], depth: usize) -> Option<usize> {
    // A sample usually finds the depth, which saves a pass over all the items.
    if run.len() > SAMPLE
        && let Some(guess) = first_difference(bytes, &run[..SAMPLE], depth)
        && load(bytes, run, depth..guess)
    {
        return Some(guess);
    }
    let exact = first_difference(bytes, run, depth)?;
    load(bytes, run, exact..exact).then_some(exact)
}

#[inline(always)]
fn first_difference(bytes: &[u8], run: &[Entry], depth: usize) -> Option<usize> {
    let first = Item::at(bytes, start_of(*run.first()?)).order();
    let (mut common, mut longest) = (first.end - first.start, first.end - first.start);
    for (index, &entry) in run.iter().enumerate().skip(1) {
        fetch_ahead(bytes, run, index);
        let Range { start, end } = Item::at(bytes, start_of(entry)).order();
        longest = longest.max(end - start);
        common = agreement([(bytes, first.start), (bytes, start)], depth..common.min(end - start));
        if common == depth && longest > depth {
            break;
        }
    }
    (longest > common).then_some(common)
}

/// Loads each entry from the end of `shared`. Returns `false` if an order differs from the first
/// one within `shared`.
#[inline(always)]
fn load(bytes: &[u8], run: &mut [Entry], shared: Range<usize>) -> bool {
    let (first, depth) = (Item::at(bytes, start_of(run[0])).order().start, shared.end);
    for index in 0..run.len() {
        fetch_ahead(bytes, run, index);
        let start = start_of(run[index]);
        let order = Item::at(bytes, start).order();
        let Some(left) = (order.end - order.start).checked_sub(depth) else { return false };
        if agreement([(bytes, first), (bytes, order.start)], shared.clone()) < depth {
            return false;
        }
        let left = left.min(MORE.into());
        let loaded = u128::from_be_bytes(sixteen(bytes, order.start + depth)) & MASKS[left];
        run[index] = loaded | (left as u128) << 32 | start as u128;
    }
    true
}

/// Starts loading the item whose turn comes a little after that of `index`.
#[inline(always)]
pub fn fetch_ahead(bytes: &[u8], entries: &[impl Into<Entry> + Copy], index: usize) {
    if let Some(&entry) = entries.get(index + LOOKAHEAD)
        && let Some(item) = block::<128>(bytes, start_of(entry))
    {
        [0, 63, 127].into_iter().for_each(|at| prefetch(&item[at]));
    }
}

#[cfg(test)]
mod tests {
    use super::super::item;
    use super::*;

    #[test]
    fn any_keys_come_out_as_from_a_plain_stable_sort() {
        let (mut random, mut sorter) = (fastrand::Rng::with_seed(12), Sorter::default());
        for _ in 0..60 {
            let count = [3, SAMPLE + 1, 300, 5000][random.usize(..4)];
            let (letters, longest, rarity) =
                (random.u8(1..=40), random.usize(1..30), random.usize(1..3 * count));
            let prefix = vec![b'p'; random.usize(..50)];
            let (mut bytes, mut entries) = (Vec::new(), Vec::new());
            for _ in 0..count {
                // A rare key leaves the prefix early, which a sample would miss.
                let kept = if random.usize(..rarity) == 0 { random.usize(..50) } else { 50 };
                let mut key = prefix[..kept.min(prefix.len())].to_vec();
                key.extend((0..random.usize(..=longest)).map(|_| random.u8(..letters)));
                let start = item::open(&mut bytes);
                item::close(&mut bytes, start, 0, key[..].into(), b"value"[..].into(), true);
                entries.push(start as Entry);
            }
            let mut plain: Vec<_> = entries.iter().copied().map(start_of).collect();
            plain.sort_by_key(|&start| item::order_at(&bytes, start));
            sorter.sort(&bytes, &mut entries, 0);
            let order = |at: usize| item::order_at(&bytes, plain[at]);
            let repeats = (0..count).map(|at| at > 0 && order(at - 1) == order(at));
            assert!(entries.iter().copied().map(is_repeat).eq(repeats));
            assert!(entries.into_iter().map(start_of).eq(plain));
        }
    }
}
