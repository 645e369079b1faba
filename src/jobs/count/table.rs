//! Exact sums by key, within bounded memory.
//!
//! A record is staged in the very form of an entry, as words of 16 bytes. Records are added a
//! batch at a time, so that their cache misses overlap.
//!
//! ```text
//! entry:  | the words of each part of the key ... | a word for each sum ... |
//! part:   | 15 bytes | MORE | ... | the last 0 to 15 bytes, then zeros | how many |
//! sum:    | scale (the lowest byte) | units (120 bits, signed) |
//! ```

use std::hash::BuildHasher;

use crate::jobs::decimal::{Decimal, POWERS_OF_TEN};
use crate::jobs::read::Field;
use crate::scan::{prefetch, sixteen};
use crate::{Escaped, Result};

type Word = i128;

const TEXT: usize = 15;
const MORE: u8 = 16;
/// Words in a batch, and in the entries of a full table, which is 64 MiB.
const BATCH: usize = 512;
const FULL: usize = 4 << 20;
/// Up to this many slots stay in the nearest caches, where prefetching only costs.
const FEW_SLOTS: usize = 1 << 12;

/// For each length, the bits of that many bytes, and the length in the last byte.
const SHAPES: [(Word, Word); TEXT + 1] = {
    let mut shapes = [(0, 0); TEXT + 1];
    let mut length = 0;
    while length <= TEXT {
        shapes[length] = ((1 << (8 * length)) - 1, (length as Word) << 120);
        length += 1;
    }
    shapes
};

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// Where the entry starts, or 0 in a free slot.
    start: u32,
}

/// A committed record.
#[derive(Clone, Copy)]
struct Pending {
    hash: u32,
    /// Where it ends in the batch.
    end: u32,
}

pub struct Table {
    parts: usize,
    columns: usize,
    /// Open addressing by the hash's high bits. The length is a power of two, at most half in use.
    slots: Vec<Slot>,
    keys: usize,
    /// The first word belongs to no entry.
    entries: Vec<Word>,
    /// The records that are committed, and then the one that is being staged.
    batch: Vec<Word>,
    records: Vec<Pending>,
    /// The hash of what is staged.
    hash: u64,
    /// Random, so that no input can be made to crowd the slots.
    seeds: [u64; 2],
    /// For each amount, the greatest scale so far. Sums of one scale add as integers.
    scales: Vec<u32>,
}

impl Table {
    pub fn new(parts: usize, columns: usize) -> Self {
        let random = foldhash::fast::RandomState::default();
        Self {
            parts,
            columns,
            slots: vec![Slot::default(); FEW_SLOTS],
            keys: 0,
            entries: vec![0],
            batch: Vec::new(),
            records: Vec::new(),
            hash: 0,
            seeds: [0_u8, 1].map(|n| random.hash_one(n)),
            scales: vec![0; columns],
        }
    }

    #[inline(always)]
    pub fn stage_part(&mut self, part: Field) {
        let word = |at| Word::from_le_bytes(sixteen(part.onward, at));
        let mut at = 0;
        while part.length - at > TEXT {
            self.stage_word(word(at) & SHAPES[TEXT].0 | Word::from(MORE) << 120);
            at += TEXT;
        }
        let (mask, length) = SHAPES[part.length - at];
        self.stage_word(word(at) & mask | length);
    }

    #[inline(always)]
    fn stage_word(&mut self, word: Word) {
        let (low, high) = (word as u64 ^ self.seeds[0], (word >> 64) as u64 ^ self.seeds[1]);
        let product = u128::from(low ^ self.hash) * u128::from(high);
        self.hash = product as u64 ^ (product >> 64) as u64;
        self.batch.push(word);
    }

    #[inline(always)]
    pub fn stage_count(&mut self) {
        self.batch.push(1 << 8);
    }

    /// Fails on more than 35 digits.
    #[inline(always)]
    pub fn stage_amount(&mut self, column: usize, amount: Decimal) -> Option<()> {
        let scale = &mut self.scales[column];
        *scale = amount.scale.max(*scale);
        let word = match (i64::try_from(amount.units), *scale - amount.scale) {
            (Ok(units), places @ ..=16) => {
                let factor = POWERS_OF_TEN[places as usize] as i64;
                (Word::from(units) * Word::from(factor)) << 8 | Word::from(*scale)
            }
            _ => pack(amount)?,
        };
        self.batch.push(word);
        Some(())
    }

    /// Ends a record that has every part and every column.
    #[inline(always)]
    pub fn commit(&mut self) {
        let hash =
            (std::mem::take(&mut self.hash).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
        self.records.push(Pending { hash, end: self.batch.len() as u32 });
    }

    fn committed(&self) -> usize {
        self.records.last().map_or(0, |record| record.end as usize)
    }

    pub fn unstage(&mut self) {
        self.batch.truncate(self.committed());
        self.hash = 0;
    }

    /// Before any amount is staged.
    pub fn staged_key(&self) -> Key<'_> {
        Key { words: &self.batch[self.committed()..], is_joined: self.parts > 1 }
    }

    /// Whether it is time to settle.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.batch.len() >= BATCH
    }

    /// Whether it is time to drain.
    pub fn is_full(&self) -> bool {
        self.entries.len() + 2 * BATCH >= FULL
    }

    /// How many have been settled since the last drain.
    pub fn keys(&self) -> usize {
        self.keys
    }

    /// Adds the committed records to their entries.
    pub fn settle(&mut self) {
        if 2 * (self.keys + self.records.len()) > self.slots.len() {
            self.grow();
        }
        let (batch, records) = (std::mem::take(&mut self.batch), std::mem::take(&mut self.records));
        if self.slots.len() > FEW_SLOTS {
            self.fetch(&records);
        }
        let mut start = 0;
        for &Pending { hash, end } in &records {
            self.add(hash, &batch[start..end as usize]);
            start = end as usize;
        }
        (self.batch, self.records) = (batch, records);
        self.batch.clear();
        self.records.clear();
    }

    /// Starts loading each record's slot, and then the entry that it most likely has.
    fn fetch(&self, records: &[Pending]) {
        records.iter().for_each(|record| prefetch(&self.slots[self.home(record.hash)]));
        let mut start = 0;
        for record in records {
            let home = self.home(record.hash);
            let [first, second] = [home, self.after(home)].map(|at| self.slots[at]);
            let entry = if first.hash == record.hash { first.start } else { second.start };
            for word in [entry, entry + record.end - start - 1] {
                prefetch(&self.entries[(word as usize).min(self.entries.len() - 1)]);
            }
            start = record.end;
        }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn add(&mut self, hash: u32, record: &[Word]) {
        let (key, amounts) = record.split_at(record.len() - self.columns);
        let mut at = self.home(hash);
        while let Slot { hash: theirs, start: start @ 1.. } = self.slots[at] {
            // No key is the beginning of another, so the comparison ends within the entry.
            let entry = &mut self.entries[start as usize..];
            if theirs == hash && entry.iter().zip(key).all(|(ours, theirs)| ours == theirs) {
                let sums = &mut entry[key.len()..];
                for (column, (sum, &amount)) in sums.iter_mut().zip(amounts).enumerate() {
                    let Some(total) = add(*sum, amount) else {
                        return self.start_afresh(at, record, column);
                    };
                    *sum = total;
                }
                return;
            }
            at = self.after(at);
        }
        self.keys += 1;
        self.slots[at] = Slot { hash, start: self.entries.len() as u32 };
        record.iter().for_each(|&word| self.entries.push(word));
    }

    /// Leaves an entry whose sum has no room, to be written as it is, and gives its key a new one.
    #[cold]
    fn start_afresh(&mut self, at: usize, record: &[Word], columns_added: usize) {
        self.slots[at].start = self.entries.len() as u32;
        self.entries.extend_from_slice(record);
        let end = self.entries.len();
        self.entries[end - self.columns..][..columns_added].fill(0);
    }

    #[cold]
    fn grow(&mut self) {
        let doubled = vec![Slot::default(); 2 * self.slots.len()];
        for slot in
            std::mem::replace(&mut self.slots, doubled).into_iter().filter(|slot| slot.start > 0)
        {
            let mut at = self.home(slot.hash);
            while self.slots[at].start > 0 {
                at = self.after(at);
            }
            self.slots[at] = slot;
        }
    }

    /// Hands each settled key and its sums to `visit`, in the order of arrival, and starts afresh.
    pub fn drain(&mut self, mut visit: impl FnMut(Key, Sums) -> Result) -> Result {
        let mut rest = &self.entries[1..];
        while !rest.is_empty() {
            let mut ends = (1..).zip(rest).filter(|(_, word)| word.to_le_bytes()[TEXT] != MORE);
            let (words, after) = rest.split_at(ends.nth(self.parts - 1).map_or(0, |(end, _)| end));
            visit(Key { words, is_joined: self.parts > 1 }, Sums(&after[..self.columns]))?;
            rest = &after[self.columns..];
        }
        if self.is_full() {
            self.slots.fill(Slot::default());
        } else {
            self.slots = vec![Slot::default(); FEW_SLOTS];
        }
        self.entries.truncate(1);
        self.keys = 0;
        Ok(())
    }
}

fn pack(Decimal { units, scale }: Decimal) -> Option<Word> {
    Some(units.checked_mul(1 << 8)? | Word::from(scale))
}

#[inline(always)]
fn unpack(word: Word) -> Decimal {
    Decimal { units: word >> 8, scale: (word as u8).into() }
}

#[inline(always)]
fn add(sum: Word, amount: Word) -> Option<Word> {
    #[cold]
    fn across_scales(sum: Word, amount: Word) -> Option<Word> {
        pack(unpack(sum).add(unpack(amount)).ok()?)
    }
    if sum as u8 == amount as u8 {
        sum.checked_add(amount & !0xFF)
    } else {
        across_scales(sum, amount)
    }
}

/// Written with `|` between its parts, and with escapes that keep different keys apart.
pub struct Key<'a> {
    words: &'a [Word],
    is_joined: bool,
}

impl crate::Field for Key<'_> {
    #[inline]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        for word in self.words {
            let bytes = word.to_le_bytes();
            let text = &bytes[..TEXT.min(bytes[TEXT].into())];
            let is_special = |byte: &u8| matches!(byte, b'\t'..=b'\r' | b'\\' | b'|');
            if bytes[..TEXT].iter().fold(false, |any, byte| any | is_special(byte)) {
                for &byte in text {
                    line.extend((byte == b'|' && self.is_joined).then_some(b'\\'));
                    Escaped([byte]).write_to(line, b"");
                }
            } else {
                // A copy of fixed size needs no call.
                line.extend_from_slice(&bytes);
                line.truncate(line.len() - (bytes.len() - text.len()));
            }
            if bytes[TEXT] != MORE {
                line.push(b'|');
            }
        }
        line.pop();
    }
}

pub struct Sums<'a>(&'a [Word]);

impl Sums<'_> {
    pub fn iter(&self) -> impl Iterator<Item = Decimal> {
        self.0.iter().copied().map(unpack)
    }
}

impl crate::Field for Sums<'_> {
    #[inline]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        Decimal::write_columns(self.iter(), line);
    }
}
