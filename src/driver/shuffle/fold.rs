//! Folds repeated records as they arrive, so that `the<TAB>1` is sorted once for each chunk.
//!
//! A record folds only into the latest item of its key, and only if their values are equal
//! too. The order of a key's values is therefore kept.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::bytes::Span;
use super::item;
use super::item::{Item, MOST_TIMES};
use crate::scan::{prefetch, sixteen};

/// Each pair is a number of items and a rate. When a chunk has that many items, folding goes on
/// only if at least one record for each `rate` items has folded.
const TRIALS: [(usize, usize); 2] = [(4 << 10, 128), (32 << 10, 8)];

/// Trying to fold costs a cache miss for each record, so after a failed trial this many chunks go
/// without folding.
const CHUNKS_BETWEEN_TRIALS: usize = 15;

/// The latest item among the keys that hash to this slot. A collision only loses a chance to fold.
#[derive(Clone, Copy, Default)]
struct Slot {
    start: u32,
    /// The number of the chunk that the item is in. Slots of earlier chunks are ignored, so the
    /// table need not be cleared.
    chunk: u16,
    tag: u16,
}

/// A record's key, ready to be looked up.
#[derive(Clone, Copy, Default)]
pub struct Key<'a> {
    pub span: Span<'a>,
    pub hash: u64,
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(span: Span<'a>) -> Self {
        let hash = match span.length {
            1..=16 => FixedState::default()
                .hash_one(u128::from_le_bytes(sixteen(span.onward, 0)) << (128 - 8 * span.length)),
            _ => FixedState::default().hash_one(span.bytes()),
        };
        Self { span, hash }
    }
}

#[derive(Default)]
pub struct RepeatFolder {
    /// The length is a power of two.
    slots: Vec<Slot>,
    chunk: u16,
    pub is_on: bool,
    folded: usize,
    missed: usize,
    /// How many more chunks go without a trial.
    chunks_until_trial: usize,
}

impl RepeatFolder {
    pub fn start_chunk(&mut self, chunk_size: usize) {
        let slots = (chunk_size / 32).next_power_of_two();
        if self.slots.len() != slots || self.chunk == u16::MAX {
            *self = Self { slots: vec![Slot::default(); slots], ..Self::default() };
        }
        self.chunk += 1;
        (self.is_on, self.folded, self.missed) = (self.chunks_until_trial == 0, 0, 0);
        self.chunks_until_trial = self.chunks_until_trial.saturating_sub(1);
    }

    #[inline(always)]
    fn index(&self, hash: u64) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// Prefetches the slot for the hash `far`, and the item for the hash `near`, whose record comes
    /// sooner.
    #[inline(always)]
    pub fn fetch(&self, bytes: &[u8], far: u64, near: u64) {
        prefetch(&self.slots[self.index(far)]);
        let start = self.slots[self.index(near)].start as usize;
        bytes.get(start.min(bytes.len().wrapping_sub(1))).into_iter().for_each(prefetch);
    }

    /// Returns whether the record was folded. If not, the caller must append it to `bytes` next.
    #[inline(always)]
    pub fn fold(&mut self, bytes: &mut [u8], key: Key, value: Span) -> bool {
        let (index, tag) = (self.index(key.hash), (key.hash >> 48) as u16);
        let slot = &mut self.slots[index];
        if slot.chunk == self.chunk && slot.tag == tag {
            let latest = Item::at(bytes, slot.start as usize);
            if latest.has_key(bytes, key.span)
                && latest.has_value(bytes, value.bytes())
                && latest.times < MOST_TIMES
            {
                item::repeat(bytes, slot.start as usize);
                self.folded += 1;
                return true;
            }
        }
        *slot = Slot { start: bytes.len() as u32, chunk: self.chunk, tag };
        self.missed += 1;
        if TRIALS.iter().any(|&(items, rate)| self.missed == items && self.folded < items / rate) {
            (self.is_on, self.chunks_until_trial) = (false, CHUNKS_BETWEEN_TRIALS);
        }
        false
    }
}
