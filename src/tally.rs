//! In-process combining: a sum for each key, within bounded memory.

use std::alloc::{Layout, handle_alloc_error};
use std::hash::BuildHasher;
use std::io;

use hashbrown::HashMap;

use crate::huge_pages::HugePages;
use crate::output::Output;
use crate::scan::{prefetch, sixteen};

/// Keys up to this long live in the table itself, so that a look-up touches one place.
const INLINE: usize = 15;
const FIRST_SLOTS: usize = 1 << 10;
/// What a long key costs beside its bytes: its entry, spare capacity and allocator header.
const LONG_KEY_OVERHEAD: usize = 80;

/// A short key in two little-endian words. Never all zeros, which marks a free slot.
///
/// ```text
/// | key bytes, then zeros (15) | length + 1 (1) |
/// ```
type Packed = [u64; 2];

/// For each key length, the mask of the key's bytes and the value of the length byte.
const SHAPES: [(u128, u128); INLINE + 1] = {
    let mut shapes = [(0, 0); INLINE + 1];
    let mut length = 0;
    while length <= INLINE {
        shapes[length] = ((1 << (8 * length)) - 1, (length as u128 + 1) << 120);
        length += 1;
    }
    shapes
};

#[inline(always)]
fn pack(bytes: [u8; 16], length: usize) -> Packed {
    let (mask, last) = SHAPES[length];
    let packed = u128::from_le_bytes(bytes) & mask | last;
    [packed as u64, (packed >> 64) as u64]
}

/// The two words of a key, and then the bits of its signed sum.
type Slot = [u64; 3];
const SUM: usize = 2;

#[inline(always)]
fn has(slot: &Slot, key: Packed) -> bool {
    (slot[0] ^ key[0]) | (slot[1] ^ key[1]) == 0
}

#[inline(always)]
fn is_free(slot: &Slot) -> bool {
    slot[1] == 0
}

fn free_slots(count: usize) -> HugePages<Slot> {
    let layout = || Layout::array::<Slot>(count).unwrap_or(Layout::new::<Slot>());
    HugePages::zeroed(count).unwrap_or_else(|_| handle_alloc_error(layout()))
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
    slots: HugePages<Slot>,
    used: usize,
    seeds: [u64; 2],
    long: HashMap<Vec<u8>, i64>,
    long_bytes: usize,
    memory: usize,
    overflowed: bool,
    /// The keys whose slots are being prefetched, with their hashes.
    queue: Vec<(Packed, usize)>,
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
        // With fixed seeds, one tally's output would arrive in hash order and cause long probe
        // sequences in the next tally.
        let random = foldhash::fast::RandomState::default();
        Self {
            slots: free_slots(FIRST_SLOTS),
            used: 0,
            seeds: [0u8, 1].map(|n| random.hash_one(n)),
            long: HashMap::new(),
            long_bytes: 0,
            memory: bytes,
            overflowed: false,
            queue: Vec::new(),
        }
    }

    /// Adds `amount` to the sum of `key`.
    #[inline]
    pub fn add(&mut self, key: &[u8], amount: i64) {
        if key.len() > INLINE {
            return self.add_long(key, amount);
        }
        self.reserve(1);
        let packed = pack(sixteen(key, 0), key.len());
        self.add_packed(packed, self.hash(packed), amount);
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
        self.reserve(keys.len());
        let mut queue = std::mem::take(&mut self.queue);
        queue.resize(keys.len().max(queue.len()), Default::default());
        let mut queued = 0;
        for &[start, end] in keys {
            let (start, length) = (start as usize, (end - start) as usize);
            if length > INLINE {
                self.add_long(&text[start..][..length], 1);
                continue;
            }
            let packed = pack(sixteen(text, start), length);
            let hash = self.hash(packed);
            // A slot may lie across two cache lines.
            let slot = &self.slots[hash & (self.slots.len() - 1)];
            prefetch(&slot[0]);
            prefetch(&slot[SUM]);
            queue[queued] = (packed, hash);
            queued += 1;
        }
        for &(packed, hash) in &queue[..queued] {
            self.add_packed(packed, hash, 1);
        }
        self.queue = queue;
    }

    /// Whether it is time to drain. Adding to a full tally works, and takes more memory.
    #[inline]
    pub fn is_full(&self) -> bool {
        // A table that is nearly half full is about to grow. While it grows, the old table and the
        // new one, twice as large, are both in memory.
        let tables = if self.used * 16 >= self.slots.len() * 7 { 3 } else { 1 };
        let bytes = tables * size_of_val(&self.slots[..]) + self.long_bytes;
        bytes > self.memory && self.used + self.long.len() >= FIRST_SLOTS / 4
            || self.long_bytes > self.memory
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
        for slot in self.slots.iter_mut().filter(|slot| !is_free(slot)) {
            let [key @ .., sum] = std::mem::take(slot);
            self.used -= 1;
            let bytes = key.map(u64::to_le_bytes);
            let bytes = bytes.as_flattened();
            visit(&bytes[..usize::from(bytes[INLINE]) - 1], sum as i64)?;
        }
        self.long_bytes = 0;
        self.long.drain().try_for_each(|(key, sum)| visit(&key, sum))
    }

    #[inline(always)]
    fn hash(&self, key: Packed) -> usize {
        let product = u128::from(key[0] ^ self.seeds[0]) * u128::from(key[1] ^ self.seeds[1]);
        let folded = product as u64 ^ (product >> 64) as u64;
        (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
    }

    #[inline(always)]
    fn add_packed(&mut self, key: Packed, hash: usize, amount: i64) {
        let slots = &mut self.slots[..];
        let (home, mut at) = (hash & (slots.len() - 1), hash & (slots.len() - 1));
        if !has(&slots[home], key) {
            while !has(&slots[at], key) {
                if is_free(&slots[at]) {
                    slots[at] = [key[0], key[1], 0];
                    self.used += 1;
                    break;
                }
                at = (at + 1) & (slots.len() - 1);
            }
            // A frequent key outside its first slot costs a mispredicted branch on each look-up, so
            // the key with the larger sum takes that slot.
            if slots[at][SUM] as i64 > slots[home][SUM] as i64 {
                slots.swap(home, std::mem::replace(&mut at, home));
            }
        }
        match (slots[at][SUM] as i64).checked_add(amount) {
            Some(sum) => slots[at][SUM] = sum as u64,
            None => self.overflowed = true,
        }
    }

    #[inline(never)]
    fn add_long(&mut self, key: &[u8], amount: i64) {
        let sum = self.long.entry_ref(key).or_insert_with(|| {
            self.long_bytes += key.len() + LONG_KEY_OVERHEAD;
            0
        });
        let overflowed;
        (*sum, overflowed) = sum.overflowing_add(amount);
        self.overflowed |= overflowed;
    }

    #[inline]
    fn reserve(&mut self, more: usize) {
        if (self.used + more) * 2 > self.slots.len() {
            self.grow(((self.used + more) * 2).next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, slots: usize) {
        let old = std::mem::replace(&mut self.slots, free_slots(slots));
        self.used = 0;
        for &[key @ .., sum] in old.iter().filter(|slot| !is_free(slot)) {
            self.add_packed(key, self.hash(key), sum as i64);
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
    fn an_overflow_is_an_error_for_short_and_long_keys() {
        for key in ["short", "a key longer than fifteen bytes"] {
            let mut tally = Tally::new();
            tally.add(key.as_bytes(), i64::MAX);
            tally.add(key.as_bytes(), 1);
            assert!(tally.drain(|_, _| Ok(())).is_err());
        }
    }
}
