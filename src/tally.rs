//! In-process combining: a sum for each key, within bounded memory.
//!
//! The entries lie end to end in order of arrival, and a small hash table holds their offsets. The
//! frequent keys arrive early, so they share a few pages that stay in the cache.
//!
//! ```text
//! entry, in words:  | head (2) | sum | a long key's bytes |
//! short head:       | up to 15 bytes of key, then zeros | length + 1 |
//! long head:        | length (8 bytes) | hash (7 bytes) | LONG |
//! slot, a u32:      | some bits of the hash | the entry's offset, or 0 if the slot is free |
//! ```

use std::alloc::{Layout, handle_alloc_error};
use std::hash::BuildHasher;
use std::io;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use foldhash::fast::RandomState;
use wide::u8x16;

use crate::huge_pages::HugePages;
use crate::output::Output;
use crate::scan::{Lanes, bits, block, prefetch, sixteen};

type Head = [u64; 2];

/// A key up to this long fits in its head.
const SHORT: usize = 15;
const LONG: u64 = 0xFF << 56;
const SUM: usize = 2;
/// The words of an entry before a long key's bytes. The first entry is blank, and matches no key.
const FIXED: usize = 3;
const FIRST_SLOTS: usize = 1 << 10;
/// Up to this size the slots grow fourfold, so that keys are rehashed less often.
const MANY_SLOTS: usize = 1 << 20;
/// A tally is full at this many bytes at the latest, which is half of what an offset can reach.
const MOST_MEMORY: usize = (u32::MAX as usize).saturating_mul(4);
/// The cache misses of this many keys overlap.
const BATCH: usize = 256;

/// For each length of a short key, the mask of its bytes and the last byte of its head.
const SHAPES: [[u128; 2]; SHORT + 1] = {
    let mut shapes = [[0; 2]; SHORT + 1];
    let mut length = 0;
    while length <= SHORT {
        shapes[length] = [(1 << (8 * length)) - 1, (length as u128 + 1) << 120];
        length += 1;
    }
    shapes
};

fn zeroed<T: Pod>(count: usize) -> HugePages<T> {
    let layout = || Layout::array::<T>(count).unwrap_or(Layout::new::<T>());
    HugePages::zeroed(count).unwrap_or_else(|_| handle_alloc_error(layout()))
}

#[inline(always)]
fn is_long(head: Head) -> bool {
    head[1] >= LONG
}

#[inline(always)]
fn short_head(bytes: &[u8; 16], &[mask, last]: &[u128; 2]) -> Head {
    cast(u128::from_le_bytes(*bytes) & mask | last)
}

/// Changes a long head so that it equals no entry's, or changes it back. Two long keys may differ
/// although their heads are equal.
#[inline(always)]
fn disguised(head: Head) -> Head {
    if is_long(head) { [!head[0], head[1]] } else { head }
}

/// The key of the entry that `words` starts with, and the number of words in that entry.
#[inline(always)]
fn key_of(words: &[u64]) -> (&[u8], usize) {
    if is_long([words[0], words[1]]) {
        let length = words[0] as usize;
        return (&cast_slice(&words[FIXED..])[..length], FIXED + length.div_ceil(8));
    }
    (&cast_slice(words)[..(words[1] >> 56) as usize - 1], FIXED)
}

/// A table of sums by key. A mapper that emits these sums, instead of a line for each record, saves
/// nearly all the work of the pipe and the sort.
///
/// ```
/// let outcome = streamrun::testing::feed("fig\nfig\n").run(|task| {
///     let mut tally = streamrun::Tally::new();
///     while let Some(line) = task.input.next_line()? {
///         tally.add(line, 1);
///         if tally.is_full() {
///             tally.drain_to(&mut task.output)?;
///         }
///     }
///     Ok(tally.drain_to(&mut task.output)?)
/// })?;
/// assert_eq!(outcome.output, "fig\t2\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Tally {
    /// A hash table with linear probing. Its length is a power of two, and at most half of the
    /// slots are in use.
    slots: HugePages<u32>,
    keys: usize,
    /// The entries are in `FIXED..used`. The length is a power of two, and so tells how many bits
    /// of a slot hold the offset.
    entries: HugePages<u64>,
    used: usize,
    /// The seeds are random, so that no input can force long probe sequences.
    random: RandomState,
    seeds: [u64; 2],
    memory: usize,
    overflowed: bool,
}

impl Default for Tally {
    fn default() -> Self {
        Self::new()
    }
}

impl Tally {
    /// A tally that is full at about 64 MiB.
    pub fn new() -> Self {
        Self::with_memory(64 << 20)
    }

    /// A tally that is full at about `bytes`.
    pub fn with_memory(bytes: usize) -> Self {
        let random = RandomState::default();
        Self {
            slots: zeroed(FIRST_SLOTS),
            keys: 0,
            entries: zeroed(bytes.clamp(4 << 10, 64 << 20).next_power_of_two() / 8),
            used: FIXED,
            seeds: [0u8, 1].map(|n| random.hash_one(n)),
            random,
            memory: bytes.min(MOST_MEMORY),
            overflowed: false,
        }
    }

    /// Adds `amount` to the sum of `key`.
    #[inline]
    pub fn add(&mut self, key: &[u8], amount: i64) {
        self.add_by_head(self.head(key, key.len()), key, amount);
    }

    /// Adds 1 for each `text[start..end]`. For hundreds of keys at a time this is several
    /// times faster than [`add`](Self::add), because their cache misses overlap.
    ///
    /// ```
    /// let mut tally = streamrun::Tally::new();
    /// tally.count_all(b"fig fig", &[[0, 3], [4, 7]]);
    /// tally.drain(|key, count| Ok(assert_eq!((key, count), (&b"fig"[..], 2))))?;
    /// # streamrun::Result::Ok(())
    /// ```
    #[doc(hidden)]
    #[inline(always)]
    pub fn count_all(&mut self, text: &[u8], keys: &[[u32; 2]]) {
        let (mut heads, mut places, mut missed) = ([[0; 2]; BATCH], [0; BATCH], [0_u8; BATCH]);
        for keys in keys.chunks(BATCH) {
            let (heads, places) = (&mut heads[..keys.len()], &mut places[..keys.len()]);
            self.locate(text, keys, heads, places);
            let hits = self.count_in_place(heads, places);
            let mut misses = 0;
            for (index, hits) in hits.chunks(Lanes::WIDTH).enumerate() {
                for bit in bits(Lanes::load(hits, 1).equal(0)) {
                    missed[misses % BATCH] = (index * Lanes::WIDTH + bit) as u8;
                    misses += 1;
                }
            }
            let missed = missed[..misses].iter().map(|&index| usize::from(index));
            for index in missed.clone() {
                heads[index] = disguised(heads[index]);
                if let Ok(offset) = self.find(heads[index], |_| true) {
                    prefetch(&self.entries[offset]);
                    prefetch(&self.entries[offset + SUM]);
                }
            }
            for index in missed {
                let [start, end] = keys[index];
                self.add_by_head(heads[index], &text[start as usize..end as usize], 1);
            }
        }
    }

    /// Gives each key its disguised head, and the offset of the entry in its first slot. Those
    /// entries are prefetched.
    #[inline(always)]
    fn locate(&self, text: &[u8], keys: &[[u32; 2]], heads: &mut [Head], places: &mut [u32]) {
        let (slots, entries) = (&self.slots[..], &self.entries[..]);
        // Masking with these spares the loops their checks of bounds.
        let [Some(last_slot), Some(last_word)] =
            [slots.len(), entries.len()].map(|length| length.checked_sub(1))
        else {
            return;
        };
        for ((&[start, end], head), place) in keys.iter().zip(heads).zip(&mut *places) {
            let (start, length) = (start as usize, end.wrapping_sub(start) as usize);
            let hash = match (SHAPES.get(length), block(text, start)) {
                (Some(shape), Some(bytes)) => {
                    *head = short_head(bytes, shape);
                    self.hash(*head)
                }
                _ => self.hash_aside(&text[start..start + length], head),
            };
            *place = hash as u32;
            prefetch(&slots[*place as usize & last_slot]);
        }
        for place in places {
            let offset = slots[*place as usize & last_slot] as usize & last_word;
            // An entry may lie across two cache lines.
            prefetch(&entries[(offset + SUM) & last_word]);
            prefetch(&entries[offset]);
            *place = offset as u32;
        }
    }

    /// Does for a key that is long, or that ends its text, what [`Self::locate`] does for the others.
    /// A call that is not cold would cost that loop its registers.
    #[cold]
    #[inline(never)]
    fn hash_aside(&self, key: &[u8], head: &mut Head) -> u64 {
        let own = self.head(key, key.len());
        *head = disguised(own);
        self.hash(own)
    }

    /// Adds 1 to each entry that has the head that goes with its place, and gives 0 for each that
    /// has not. Those are few, and a branch for them would be mispredicted.
    #[inline(always)]
    fn count_in_place(&mut self, heads: &[Head], places: &[u32]) -> [u8; BATCH] {
        let (entries, mut hits) = (&mut self.entries[..], [1; BATCH]);
        for ((&head, &place), hit) in heads.iter().zip(places).zip(&mut hits) {
            let entry = &mut entries[place as usize..place as usize + FIXED];
            let same = cast::<_, u8x16>([entry[0], entry[1]]).simd_eq(cast::<_, u8x16>(head));
            *hit = u8::from(same.to_bitmask() == 0xFFFF);
            match (entry[SUM] as i64).checked_add((*hit).into()) {
                Some(sum) => entry[SUM] = sum as u64,
                None => {
                    std::hint::cold_path();
                    self.overflowed = true;
                }
            }
        }
        hits
    }

    /// Whether it is time to drain. Adding to a full tally works, and takes more memory, up to
    /// 32 GiB.
    #[inline]
    pub fn is_full(&self) -> bool {
        // Slots that are nearly half in use are about to grow.
        let growth = if self.keys * 16 >= self.slots.len() * 7 { 2 } else { 1 };
        let bytes = self.used * 8;
        bytes + growth * size_of_val(&self.slots[..]) > self.memory && self.keys >= FIRST_SLOTS / 4
            || bytes > self.memory.max(FIRST_SLOTS * 8)
    }

    /// Emits each key with its sum, in no particular order, and starts afresh.
    pub fn drain_to(&mut self, output: &mut Output) -> io::Result<()> {
        self.drain(|key, sum| output.emit(key, sum))
    }

    /// Hands each key and its sum to `visit`, and starts afresh. Fails if a sum overflowed.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], i64) -> io::Result<()>) -> io::Result<()> {
        if self.overflowed {
            return Err(io::Error::other("a sum does not fit in 64 bits"));
        }
        let visited = self.sums().try_for_each(|(key, sum)| visit(key, sum));
        self.clear();
        visited
    }

    /// Each key and its sum, in order of arrival.
    pub(crate) fn sums(&self) -> impl Iterator<Item = (&[u8], i64)> {
        let mut rest = &self.entries[FIXED..self.used];
        std::iter::from_fn(move || {
            let (sum, (key, words)) = (*rest.get(SUM)?, key_of(rest));
            rest = &rest[words..];
            Some((key, sum as i64))
        })
    }

    /// Returns the sum of `key`, and leaves 0 in its place.
    #[cfg(feature = "driver")]
    pub(crate) fn take(&mut self, key: &[u8]) -> i64 {
        let found = self.find_key(self.head(key, key.len()), key);
        found.map_or(0, |offset| std::mem::take(&mut self.entries[offset + SUM]) as i64)
    }

    /// The number of different keys.
    pub(crate) fn keys(&self) -> usize {
        self.keys
    }

    /// Forgets the keys.
    pub(crate) fn clear(&mut self) {
        // Clearing takes time in proportion to the slots, which a few keys must not pay for.
        if self.slots.len() <= (16 * self.keys()).min(self.memory / 8).max(FIRST_SLOTS) {
            self.slots.fill(0);
        } else {
            self.slots = zeroed(FIRST_SLOTS);
        }
        (self.keys, self.used) = (0, FIXED);
    }

    /// The head of the key that is the first `length` bytes of `onward`.
    #[inline(always)]
    fn head(&self, onward: &[u8], length: usize) -> Head {
        match SHAPES.get(length) {
            Some(shape) => short_head(&sixteen(onward, 0), shape),
            None => [length as u64, self.random.hash_one(&onward[..length]) | LONG],
        }
    }

    /// The low bits choose the first slot, and the high bits are kept in the slot.
    #[inline(always)]
    fn hash(&self, head: Head) -> u64 {
        let product = u128::from(head[0] ^ self.seeds[0]) * u128::from(head[1] ^ self.seeds[1]);
        (product as u64 ^ (product >> 64) as u64)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(32)
    }

    #[inline(always)]
    fn offset_mask(&self) -> u32 {
        (self.entries.len() - 1) as u32
    }

    /// Returns the offset of the first entry whose slot suits `head`, and that passes `is_wanted`.
    /// If there is none, it returns a free slot, and the bits of the hash that belong in it.
    #[inline(always)]
    fn find(&self, head: Head, is_wanted: impl Fn(&[u64]) -> bool) -> Result<usize, (usize, u32)> {
        let (slots, hash, offset_mask) = (&self.slots[..], self.hash(head), self.offset_mask());
        let (mut at, tag) = (hash as usize & (slots.len() - 1), (hash >> 32) as u32 & !offset_mask);
        while slots[at] != 0 {
            if let offset = (slots[at] ^ tag) as usize
                && let Some(entry) = self.entries.get(offset..)
                && is_wanted(entry)
            {
                return Ok(offset);
            }
            at = (at + 1) & (slots.len() - 1);
        }
        Err((at, tag))
    }

    #[inline(always)]
    fn find_key(&self, head: Head, key: &[u8]) -> Result<usize, (usize, u32)> {
        self.find(head, |entry| {
            entry.starts_with(&head) && (!is_long(head) || key_of(entry).0 == key)
        })
    }

    #[inline(always)]
    fn add_by_head(&mut self, head: Head, key: &[u8], amount: i64) {
        match self.find_key(head, key) {
            Ok(offset) => {
                let sum = &mut self.entries[offset + SUM];
                let (total, wrapped) = (*sum as i64).overflowing_add(amount);
                *sum = total as u64;
                self.overflowed |= wrapped;
            }
            Err(free) => self.insert(free, head, key, amount),
        }
    }

    fn insert(&mut self, (at, tag): (usize, u32), head: Head, key: &[u8], amount: i64) {
        let rest = if is_long(head) { key } else { &[] };
        let end = self.used + FIXED + rest.len().div_ceil(8);
        if end > self.entries.len() || 2 * self.keys >= self.slots.len() {
            self.grow(end);
            return self.add(key, amount);
        }
        let (fixed, after) = self.entries[self.used..end].split_at_mut(FIXED);
        fixed.copy_from_slice(&[head[0], head[1], amount as u64]);
        if !rest.is_empty() {
            cast_slice_mut(after)[..rest.len()].copy_from_slice(rest);
        }
        self.slots[at] = tag | self.used as u32;
        (self.used, self.keys) = (end, self.keys + 1);
    }

    /// Makes room for one more key, and for `words` words of entries.
    #[cold]
    fn grow(&mut self, words: usize) {
        if words > self.entries.len() {
            assert!(
                u32::try_from(words).is_ok(),
                "a tally holds at most 32 GiB: drain it when full"
            );
            let mut larger = zeroed(words.next_power_of_two());
            larger[..self.used].copy_from_slice(&self.entries[..self.used]);
            self.entries = larger;
        }
        let factor = if self.slots.len() < MANY_SLOTS { 8 } else { 4 };
        self.slots = zeroed((factor * self.keys).next_power_of_two().max(FIRST_SLOTS));
        let mut offset = FIXED;
        while let entry @ [first, second, ..] = &self.entries[offset..self.used] {
            if let Err((at, tag)) = self.find([*first, *second], |_| false) {
                self.slots[at] = tag | offset as u32;
            }
            offset += key_of(entry).1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn drain_into(tally: &mut Tally, sums: &mut BTreeMap<Vec<u8>, i64>) {
        let add = |key: &[u8], sum| {
            *sums.entry(key.to_vec()).or_default() += sum;
            Ok(())
        };
        tally.drain(add).unwrap();
    }

    #[test]
    fn sums_agree_with_a_plain_map_across_drains() {
        let mut random = fastrand::Rng::with_seed(3);
        let text: Vec<u8> = (0..5000).map(|_| random.u8(..3)).collect();
        let mut tally = Tally::with_memory(200_000);
        let (mut want, mut got, mut drains) = (BTreeMap::new(), BTreeMap::new(), 0);
        for _ in 0..300 {
            let range = |_| {
                let start = random.u32(..5000);
                [start, (start + random.u32(..20)).min(5000)]
            };
            let keys: Vec<_> = (0..50).map(range).collect();
            tally.count_all(&text, &keys);
            for [start, end] in keys {
                let key = &text[start as usize..end as usize];
                tally.add(key, -3);
                *want.entry(key.to_vec()).or_default() -= 2;
            }
            if tally.is_full() {
                drain_into(&mut tally, &mut got);
                assert!(!tally.is_full());
                drains += 1;
            }
        }
        drain_into(&mut tally, &mut got);
        assert_eq!(got, want);
        assert!(drains > 1);
    }

    #[test]
    fn a_full_tally_goes_on_growing() {
        let mut tally = Tally::with_memory(0);
        let key = |number: usize| format!("{number:0width$}", width = number % 70).into_bytes();
        for number in (0..5000).chain(0..5000) {
            tally.add(&key(number), number as i64);
        }
        let mut got = BTreeMap::new();
        assert_eq!(tally.keys(), 5000);
        drain_into(&mut tally, &mut got);
        assert_eq!(got, (0..5000).map(|number| (key(number), 2 * number as i64)).collect());
    }

    #[test]
    fn an_overflow_is_an_error_for_short_and_long_keys() {
        for key in ["short", "a key longer than fifteen bytes"] {
            let mut tally = Tally::new();
            tally.add(key.as_bytes(), i64::MAX);
            tally.add(key.as_bytes(), 1);
            assert!(tally.drain(|_, _| Ok(())).is_err());
            let mut tally = Tally::new();
            tally.add(key.as_bytes(), i64::MAX);
            tally.count_all(key.as_bytes(), &[[0, key.len() as u32]]);
            assert!(tally.drain(|_, _| Ok(())).is_err());
        }
    }
}
