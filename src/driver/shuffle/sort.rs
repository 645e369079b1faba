//! The one sort: a cache's worth of items, as integers.
//!
//! ```text
//! entry, a u128:  | 11 bytes of the order, from some depth | bytes left, at most 12 | start: u32 |
//! ```
//!
//! Entries that tie are loaded again from further on and sorted again, so no slices are ever
//! compared. The item's start comes last, which makes the sort stable.

use std::ops::Range;

use super::item::Item;
use super::radix::Radix;
use crate::scan::{prefetch, sixteen};

pub type Entry = u128;

const LOADED: usize = 11;
/// "Bytes left" when the order goes on past what is loaded.
const MORE: u8 = LOADED as u8 + 1;
/// How many entries ahead an item is fetched.
pub const LOOKAHEAD: usize = 12;

/// For each count of bytes left: the bits that hold them.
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
pub fn start_of(entry: Entry) -> usize {
    entry as u32 as usize
}

/// Scratch space.
#[derive(Default)]
pub struct Sorter {
    /// Ranges of entries that agree on their first so many bytes.
    work: Vec<(Range<usize>, usize)>,
    radix: Radix,
}

impl Sorter {
    /// Sorts entries that hold only their items' starts, in rising order.
    pub fn sort(&mut self, bytes: &[u8], entries: &mut [Entry]) {
        self.work.push((0..entries.len(), 0));
        while let Some((range, depth)) = self.work.pop() {
            // A short tie is over before it can fetch ahead for itself.
            if let Some((next, depth)) = self.work.last() {
                for &entry in entries[next.clone()].iter().take(LOOKAHEAD) {
                    fetch(bytes, start_of(entry), (*depth + 32).max(63));
                }
            }
            let run = &mut entries[range.clone()];
            let Some(depth) = first_difference(bytes, run, depth) else { continue };
            load(bytes, run, depth);
            self.radix.sort(run);
            let mut start = range.start;
            for tie in run.chunk_by(|a, b| a >> 32 == b >> 32) {
                if tie.len() > 1 && (tie[0] >> 32) as u8 == MORE {
                    self.work.push((start..start + tie.len(), depth + LOADED));
                }
                start += tie.len();
            }
        }
    }
}

/// The depth to which all the orders agree, or none if they are the same throughout.
#[inline]
fn first_difference(bytes: &[u8], run: &[Entry], depth: usize) -> Option<usize> {
    let first = Item::at(bytes, start_of(*run.first()?)).order();
    let (mut common, mut longest) = (first.len(), first.len());
    for (index, &entry) in run.iter().enumerate().skip(1) {
        fetch_ahead(bytes, run, index);
        let order = Item::at(bytes, start_of(entry)).order();
        longest = longest.max(order.len());
        common = common.min(order.len());
        let mut at = depth;
        while at < common {
            let [a, b] = [first.start, order.start]
                .map(|start| u128::from_le_bytes(sixteen(bytes, start + at)));
            if a != b {
                common = common.min(at + (a ^ b).trailing_zeros() as usize / 8);
            }
            at += 16;
        }
        if common == depth && longest > depth {
            break;
        }
    }
    (longest > common).then_some(common)
}

#[inline]
fn load(bytes: &[u8], run: &mut [Entry], depth: usize) {
    for index in 0..run.len() {
        fetch_ahead(bytes, run, index);
        let start = start_of(run[index]);
        let order = Item::at(bytes, start).order();
        let left = (order.len() - depth).min(MORE.into());
        let loaded = u128::from_be_bytes(sixteen(bytes, order.start + depth)) & MASKS[left];
        run[index] = loaded | (left as u128) << 32 | start as u128;
    }
}

#[inline(always)]
pub fn fetch_ahead(bytes: &[u8], entries: &[Entry], index: usize) {
    if let Some(&entry) = entries.get(index + LOOKAHEAD) {
        fetch(bytes, start_of(entry), 63);
    }
}

/// Starts loading an item's header, and its byte at `offset`.
#[inline(always)]
fn fetch(bytes: &[u8], start: usize, offset: usize) {
    let last = bytes.len() - 1;
    prefetch(&bytes[start.min(last)]);
    prefetch(&bytes[(start + offset).min(last)]);
}
