//! Sorts entries by distributing them on the leading bits in which they differ.
//!
//! Text uses few of a byte's bits: a digit four, a letter five. Skipping the bits that all
//! entries share lets one pass tell apart about as many entries as there are.

/// Below this, setting up a pass costs more than comparing.
const LEAST: usize = 256;
const MOST_BITS: u32 = 14;
/// A pass reads up to this many of the key's bytes.
const MOST_BYTES: usize = 4;
/// A bucket up to this size is left to insertion.
const SMALL: u32 = 24;

/// Scratch space.
#[derive(Default)]
pub struct Radix {
    buckets: Vec<u16>,
    ends: Vec<u32>,
    copy: Vec<u128>,
}

impl Radix {
    /// Entries that tie in all but their last 32 bits must already be in order.
    pub fn sort(&mut self, entries: &mut [u128]) {
        if entries.len() < LEAST {
            return entries.sort_unstable();
        }
        let varying =
            entries.iter().fold(0, |varying, entry| varying | entry ^ entries[0]) >> 32 << 32;
        if varying == 0 {
            return;
        }
        let digit = Digit::new(varying, (entries.len().ilog2() + 1).min(MOST_BITS));
        self.distribute(entries, &digit);
        let (mut start, mut large) = (0, Vec::new());
        for &end in &self.ends {
            if end - start > SMALL {
                large.push(start as usize..end as usize);
            }
            start = end;
        }
        let mut sorted = 0;
        for bucket in large {
            insertion_sort(&mut entries[sorted..bucket.start]);
            sorted = bucket.end;
            self.sort(&mut entries[bucket]);
        }
        insertion_sort(&mut entries[sorted..]);
    }

    /// A stable counting sort.
    fn distribute(&mut self, entries: &mut [u128], digit: &Digit) {
        self.copy.clear();
        self.copy.extend_from_slice(entries);
        self.buckets.clear();
        self.buckets.extend(entries.iter().map(|entry| digit.of(entry)));
        self.ends.clear();
        self.ends.resize(1 << digit.bits, 0);
        for &bucket in &self.buckets {
            self.ends[usize::from(bucket)] += 1;
        }
        let mut total = 0;
        for end in &mut self.ends {
            total += std::mem::replace(end, total);
        }
        for (&bucket, &entry) in self.buckets.iter().zip(&self.copy) {
            let end = &mut self.ends[usize::from(bucket)];
            entries[*end as usize] = entry;
            *end += 1;
        }
    }
}

/// Quick where each entry is near its place.
fn insertion_sort(entries: &mut [u128]) {
    for next in 1..entries.len() {
        let (entry, mut at) = (entries[next], next);
        while at > 0 && entries[at - 1] > entry {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = entry;
    }
}

/// Gathers some bits of an entry into a bucket's number.
struct Digit {
    /// A byte's index in the entry, and what each of its values adds to the number.
    tables: [(usize, [u16; 256]); MOST_BYTES],
    bits: u32,
}

impl Digit {
    /// The highest `most` of the `varying` bits, or those of them in the first few bytes.
    fn new(mut varying: u128, most: u32) -> Self {
        let (mut masks, mut bits) = ([(0, 0u8); MOST_BYTES], 0);
        for (index, mask) in &mut masks {
            *index = varying.checked_ilog2().map_or(0, |bit| bit as usize / 8);
            while bits < most && varying >> (8 * *index) != 0 {
                *mask |= 1 << (varying.ilog2() % 8);
                varying ^= 1 << varying.ilog2();
                bits += 1;
            }
        }
        let (mut tables, mut weight) = ([(0, [0; 256]); MOST_BYTES], 1u16);
        for ((index, table), (byte, mask)) in tables.iter_mut().zip(masks).rev() {
            *index = byte;
            for bit in 0..8 {
                let adds = weight * u16::from(mask >> bit & 1);
                let (lower, upper) = table.split_at_mut(1 << bit);
                upper.iter_mut().zip(lower).for_each(|(upper, lower)| *upper = *lower + adds);
                weight += adds;
            }
        }
        Self { tables, bits }
    }

    #[inline(always)]
    fn of(&self, entry: &u128) -> u16 {
        let bytes = entry.to_le_bytes();
        self.tables.iter().map(|(index, table)| table[usize::from(bytes[index % 16])]).sum()
    }
}
