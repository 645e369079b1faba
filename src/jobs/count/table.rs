//! Exact sums by key, within bounded memory.
//!
//! A record is staged in the same format as a table entry. Records are added in batches, so that
//! their cache misses overlap.

use std::hash::BuildHasher;
use std::io;

use super::packed::{self, PackedKey, PackedSums, Word};
use crate::Result;
use crate::huge_pages::HugePages;
use crate::jobs::read::Field;
use crate::jobs::value::decimal::Decimal;
use crate::scan::prefetch;

/// The number of words in a batch. A table is full at `FULL` words, which is 64 MiB.
const BATCH: usize = 1024;
const FULL: usize = 4 << 20;
/// The offset of the first entry. 0 marks a free slot, and an even offset keeps each two-word entry
/// within one cache line.
const FIRST: usize = 2;
/// A table with up to this many slots stays in cache, so prefetching would only cost time.
const FEW_SLOTS: usize = 1 << 13;
/// Up to this size the slots grow fourfold, so that keys are rehashed less often.
const MANY_SLOTS: usize = 1 << 21;

/// A key's hash, and where its entry starts, or 0 in a free slot.
type Slot = [u32; 2];

/// A committed record.
#[derive(Clone, Copy)]
struct Pending {
    hash: u32,
    /// Where it ends in the batch.
    end: u32,
}

pub struct SumTable {
    parts: usize,
    columns: usize,
    /// A hash table with linear probing, indexed by the hash's high bits. Its length is a power of
    /// two, and at most half of the slots are in use.
    slots: HugePages<Slot>,
    keys: usize,
    /// The entries lie end to end in `FIRST..used`.
    entries: HugePages<Word>,
    used: usize,
    /// The records that are committed, and then the one that is being staged.
    batch: Vec<Word>,
    records: Vec<Pending>,
    /// The hash of what is staged.
    hash: u64,
    /// The seeds are random, so that no input can force long probe sequences.
    seeds: [u64; 2],
    /// For each amount, the greatest scale so far. Sums of one scale add as integers.
    scales: Vec<u32>,
}

impl SumTable {
    pub fn new(parts: usize, columns: usize) -> io::Result<Self> {
        let random = foldhash::fast::RandomState::default();
        Ok(Self {
            parts,
            columns,
            slots: HugePages::zeroed(FEW_SLOTS)?,
            keys: 0,
            entries: HugePages::zeroed(FULL)?,
            used: FIRST,
            batch: Vec::new(),
            records: Vec::new(),
            hash: 0,
            seeds: [0_u8, 1].map(|n| random.hash_one(n)),
            scales: vec![0; columns],
        })
    }

    #[inline(always)]
    pub fn stage_part(&mut self, part: Field) {
        packed::of_part(part, |word| {
            self.hash = mix(self.hash, word, self.seeds);
            self.batch.push(word);
        });
    }

    #[inline(always)]
    pub fn stage_count(&mut self) {
        self.batch.push(packed::ONE);
    }

    /// Stages an amount. Returns None if it has more than 35 digits.
    #[inline(always)]
    pub fn stage_amount(&mut self, column: usize, amount: Decimal) -> Option<()> {
        let scale = &mut self.scales[column];
        *scale = amount.scale.max(*scale);
        self.batch.push(packed::of_amount(amount, *scale)?);
        Some(())
    }

    /// Ends a record that has every part and every column.
    #[inline(always)]
    pub fn commit(&mut self) {
        let hash = std::mem::take(&mut self.hash);
        self.end_record(finish(hash));
    }

    /// Adds a record of short parts and at most one sum, while nothing else is staged.
    #[inline(always)]
    pub fn push<const PARTS: usize>(&mut self, key: [Word; PARTS], amount: Word) {
        if !self.known_keys().is_some_and(|mut known| known.add(key, amount)) {
            self.push_to_batch(key, amount);
        }
    }

    #[inline(always)]
    pub fn push_to_batch<const PARTS: usize>(&mut self, key: [Word; PARTS], amount: Word) {
        self.batch.extend(key);
        if has_sum::<PARTS>(self.columns) {
            self.batch.push(amount);
        }
        self.end_record(hash_of(key, self.seeds));
    }

    /// A small table is in the cache, so a batch would gain nothing. Returns None for a large one.
    #[inline(always)]
    pub fn known_keys(&mut self) -> Option<KnownKeys<'_>> {
        let Self { ref slots, ref mut entries, seeds, keys, columns, .. } = *self;
        (keys <= FEW_SLOTS / 2).then(|| KnownKeys { slots, entries, seeds, columns })
    }

    /// The scale at which the first amount adds as an integer.
    #[inline(always)]
    pub fn scale(&self) -> u32 {
        self.scales[0]
    }

    #[inline(always)]
    fn end_record(&mut self, hash: u32) {
        self.records.push(Pending { hash, end: self.batch.len() as u32 });
    }

    /// Prefetches the slots of the committed records, and then their entries. A prefetch may have to
    /// wait for its address to be translated, and those waits overlap only in a tight loop.
    fn fetch_entries(&self) {
        let (slots, entries, mut start) = (&self.slots[..], &self.entries[..], 0);
        for record in &self.records {
            prefetch(&slots[home(slots, record.hash)]);
            prefetch(&slots[after(slots, home(slots, record.hash) + 1)]);
        }
        for &Pending { hash, end } in &self.records {
            let mut at = home(slots, hash);
            while (slots[at][0] != hash) & (slots[at][1] != 0) {
                at = after(slots, at);
            }
            for word in [slots[at][1], slots[at][1] + end - start - 1] {
                entries.get(word as usize).into_iter().for_each(prefetch);
            }
            start = end;
        }
    }

    fn committed(&self) -> usize {
        self.records.last().map_or(0, |record| record.end as usize)
    }

    pub fn unstage(&mut self) {
        self.batch.truncate(self.committed());
        self.hash = 0;
    }

    pub fn staged_key(&self) -> PackedKey<'_> {
        PackedKey::first_in(&self.batch[self.committed()..], self.parts)
    }

    /// Whether the batch is large enough to be applied.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.batch.len() >= BATCH
    }

    /// Whether it is time to drain.
    pub fn is_full(&self) -> bool {
        self.used + 2 * BATCH >= FULL
    }

    /// The number of keys that were added since the last drain.
    pub fn keys(&self) -> usize {
        self.keys
    }

    /// Adds the committed records to their entries.
    pub fn apply_batch(&mut self) -> io::Result<()> {
        // A full table has spare room for a batch, which only a very long key can exceed.
        if self.used + self.batch.len() > self.entries.len() {
            let mut larger = HugePages::zeroed(self.used + self.batch.len())?;
            larger[..self.used].copy_from_slice(&self.entries[..self.used]);
            self.entries = larger;
        }
        if 2 * (self.keys + self.records.len()) > self.slots.len() {
            self.grow()?;
        }
        if self.keys > FEW_SLOTS / 2 {
            self.fetch_entries();
        }
        let (slots, entries) = (&mut self.slots[..], &mut self.entries[..]);
        let mut writer = BatchWriter { slots, entries, keys: self.keys, used: self.used };
        let mut start = 0;
        for &Pending { hash, end } in &self.records {
            // The common shapes have their own arms, so that the compiler unrolls their loops.
            match (&self.batch[start..end as usize], self.columns) {
                (record @ [_, _], 1) => writer.add(hash, record, 1),
                (record @ [_, _], 0) => writer.add(hash, record, 0),
                (record @ [_, _, _], 1) => writer.add(hash, record, 1),
                (record, columns) => writer.add(hash, record, columns),
            }
            start = end as usize;
        }
        (self.keys, self.used) = (writer.keys, writer.used);
        self.batch.clear();
        self.records.clear();
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> io::Result<()> {
        let factor = if self.slots.len() < MANY_SLOTS { 4 } else { 2 };
        let mut larger = HugePages::<Slot>::zeroed(factor * self.slots.len())?;
        let slots = &mut larger[..];
        for &[hash, start] in self.slots.iter().filter(|[_, start]| *start > 0) {
            let mut at = home(slots, hash);
            while slots[at][1] > 0 {
                at = after(slots, at);
            }
            slots[at] = [hash, start];
        }
        self.slots = larger;
        Ok(())
    }

    /// Passes each key and its sums to `visit` in order of arrival, and empties the table. The
    /// current batch is not included.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(PackedKey, PackedSums) -> Result) -> Result {
        let mut rest = &self.entries[FIRST..self.used];
        while !rest.is_empty() {
            let key = PackedKey::first_in(rest, self.parts);
            let (sums, later) = rest[key.words.len()..].split_at(self.columns);
            visit(key, PackedSums(sums))?;
            rest = later;
        }
        self.slots = HugePages::zeroed(self.slots.len())?;
        (self.keys, self.used) = (0, FIRST);
        Ok(())
    }
}

/// Adds records of short parts and at most one sum straight to a table.
pub struct KnownKeys<'a> {
    slots: &'a [Slot],
    entries: &'a mut [Word],
    seeds: [u64; 2],
    columns: usize,
}

impl KnownKeys<'_> {
    /// Returns false, and changes nothing, unless the key is in its first slot and the sum fits.
    #[inline(always)]
    pub fn add<const PARTS: usize>(&mut self, key: [Word; PARTS], amount: Word) -> bool {
        if let [_, start @ (1..)] = self.slots[home(self.slots, hash_of(key, self.seeds))]
            && let Some([known @ .., sum]) =
                self.entries.get_mut(start as usize..start as usize + PARTS + 1)
        {
            return *known == key && (!has_sum::<PARTS>(self.columns) || packed::add(sum, amount));
        }
        false
    }
}

/// Only a key that ends in a distinct value can do without a sum.
#[inline(always)]
fn has_sum<const PARTS: usize>(columns: usize) -> bool {
    PARTS == 1 || columns > 0
}

#[inline(always)]
fn home(slots: &[Slot], hash: u32) -> usize {
    ((u64::from(hash) * slots.len() as u64) >> 32) as usize
}

#[inline(always)]
fn after(slots: &[Slot], at: usize) -> usize {
    (at + 1) & (slots.len() - 1)
}

#[inline(always)]
fn hash_of<const PARTS: usize>(key: [Word; PARTS], seeds: [u64; 2]) -> u32 {
    finish(key.into_iter().fold(0, |hash, word| mix(hash, word, seeds)))
}

#[inline(always)]
fn finish(hash: u64) -> u32 {
    (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

#[inline(always)]
fn mix(hash: u64, word: Word, seeds: [u64; 2]) -> u64 {
    let (low, high) = (word as u64 ^ seeds[0], (word >> 64) as u64 ^ seeds[1]);
    let product = u128::from(low ^ hash) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}

/// Adds a batch to a table that has room for all of it.
struct BatchWriter<'a> {
    slots: &'a mut [Slot],
    entries: &'a mut [Word],
    keys: usize,
    used: usize,
}

impl BatchWriter<'_> {
    #[inline(always)]
    fn add(&mut self, hash: u32, record: &[Word], columns: usize) {
        let (key, amounts) = record.split_at(record.len() - columns);
        let mut at = home(self.slots, hash);
        // If a sum overflows, `added` counts the amounts that were added before it. The old entry
        // is kept and written as it is, and the key gets a new entry for the remaining amounts.
        let added = loop {
            let [theirs, start] = self.slots[at];
            if start == 0 {
                self.keys += 1;
                break 0;
            }
            if theirs == hash
                && let Some(entry) = self.entries[start as usize..].get_mut(..record.len())
                && entry.iter().zip(key).all(|(ours, theirs)| ours == theirs)
            {
                let mut sums = entry[key.len()..].iter_mut().zip(amounts);
                match sums.position(|(sum, &amount)| !packed::add(sum, amount)) {
                    Some(added) => break added,
                    None => return,
                }
            }
            at = after(self.slots, at);
        };
        let entry = &mut self.entries[self.used..][..record.len()];
        entry.copy_from_slice(record);
        if added > 0 {
            entry[key.len()..][..added].fill(0);
        }
        self.slots[at] = [hash, self.used as u32];
        self.used += record.len();
    }
}
