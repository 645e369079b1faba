//! Sorts entries by distributing them on the leading bits in which they differ.
//!
//! Text uses few of a byte's bits: a digit four, a letter five. Skipping the bits that all
//! entries share lets one pass tell apart about as many entries as there are.

use crate::scan::with_wide_instructions;

/// With fewer entries than this, setting up a pass costs more than comparing them.
const LEAST: usize = 256;
/// Up to this many entries are ranked. It is a power of two.
const FEW: usize = 32;
const MOST_BITS: u32 = 14;
/// A pass reads up to this many of the key's bytes.
const MOST_BYTES: usize = 4;
/// With buckets larger than this, a second pass costs less than comparing.
const CROWDED: u64 = 5;
/// A bucket of this size is sure to get a pass of its own.
const LARGE: u32 = 2 * LEAST as u32;
/// A bucket up to about this size is left to insertion.
const STRIDE: usize = 16;

/// Scratch space.
#[derive(Default)]
pub struct Radix {
    high: Pass,
    low: Pass,
    copy: Vec<u128>,
    /// The indices of the entries, sorted by the low pass.
    order: Vec<u32>,
}

impl Radix {
    /// Entries that tie in all but their last 32 bits must already be in order.
    pub fn sort(&mut self, entries: &mut [u128]) {
        match entries.len() {
            5..=FEW => with_wide_instructions(
                #[inline(always)]
                || sort_few(entries),
            ),
            ..LEAST => entries.sort_unstable(),
            _ => with_wide_instructions(
                #[inline(always)]
                || self.sort_many(entries),
            ),
        }
    }

    #[inline(always)]
    fn sort_many(&mut self, entries: &mut [u128]) {
        let varying = varying_bits(entries);
        if varying == 0 {
            return;
        }
        let most = (entries.len().ilog2() + 1).min(MOST_BITS);
        let (high, mut rest) = Digit::new(varying, most);
        self.high.count(entries, &high);
        self.copy.clear();
        self.copy.extend_from_slice(entries);
        let (copy, order) = (&self.copy[..], &mut self.order);
        if rest != 0 && self.high.crowding() > CROWDED {
            let low;
            (low, rest) = Digit::new(rest, most);
            self.low.count(copy, &low);
            order.resize(copy.len(), 0);
            let order = &mut order[..];
            self.low.distribute(0..copy.len(), |index, place| order[place] = index as u32);
            let indices = order.iter().map(|&index| index as usize);
            self.high.distribute(indices, |index, place| entries[place] = copy[index]);
        } else {
            self.high.distribute(0..copy.len(), |index, place| entries[place] = copy[index]);
        }
        if rest != 0 {
            self.finish(entries, varying ^ rest);
        }
    }

    /// Sorts entries that are in order by their `known` bits.
    fn finish(&mut self, entries: &mut [u128], known: u128) {
        let (mut sorted, mut at) = (0, 0);
        // Only every `STRIDE`th entry is looked at, which finds every bucket of twice that size.
        while let Some(&later) = entries.get(at + STRIDE) {
            let is_other = |entry: &u128| (entry ^ later) & known != 0;
            if is_other(&entries[at]) {
                at += STRIDE;
                continue;
            }
            let start = entries[..at].iter().rposition(is_other).map_or(0, |before| before + 1);
            at += entries[at..].iter().position(is_other).unwrap_or(entries.len() - at);
            insertion_sort(&mut entries[sorted..start]);
            self.sort(&mut entries[start..at]);
            sorted = at;
        }
        insertion_sort(&mut entries[sorted..]);
    }
}

/// The bits in which some entries differ, apart from the last 32.
#[inline(always)]
fn varying_bits(entries: &[u128]) -> u128 {
    entries.iter().fold(0, |varying, entry| varying | entry ^ entries[0]) >> 32 << 32
}

/// Ranks each entry among all the others by the leading bits in which they differ. That takes a few
/// vector instructions, where comparing would mispredict a branch for each entry.
#[inline(always)]
fn sort_few(entries: &mut [u128]) {
    let Some(highest) = varying_bits(entries).checked_ilog2() else { return };
    let (mut keys, mut ranks, mut copy) = ([i32::MAX; FEW], [0_u32; FEW], [0; FEW]);
    for (((key, copy), &entry), index) in keys.iter_mut().zip(&mut copy).zip(&*entries).zip(0..) {
        let leading = (entry >> (highest - 30)) as i32 & i32::MAX;
        (*key, *copy) = (leading & !(FEW as i32 - 1) | index, entry);
    }
    for &other in &keys[..entries.len()] {
        for (rank, &key) in ranks.iter_mut().zip(&keys) {
            *rank += u32::from(key > other);
        }
    }
    for (&rank, &entry) in ranks.iter().zip(&copy[..entries.len()]) {
        entries[rank as usize] = entry;
    }
    insertion_sort(entries);
}

/// A stable counting sort.
#[derive(Default)]
struct Pass {
    /// Each entry's bucket.
    buckets: Vec<u16>,
    sizes: Vec<u32>,
}

impl Pass {
    #[inline(always)]
    fn count(&mut self, entries: &[u128], digit: &Digit) {
        self.buckets.resize(entries.len(), 0);
        self.sizes.clear();
        self.sizes.resize(1 << digit.bits, 0);
        let sizes = &mut self.sizes[..];
        for (bucket, entry) in self.buckets.iter_mut().zip(entries) {
            *bucket = digit.of(entry);
            sizes[usize::from(*bucket)] += 1;
        }
    }

    /// The size of the bucket that the average entry is in. A large bucket counts as empty, because
    /// it gets a pass of its own, and often holds one key alone.
    #[inline(always)]
    fn crowding(&self) -> u64 {
        let small = |size: u32| if size < LARGE { size } else { 0 };
        let squares = self.sizes.iter().map(|&size| u64::from(small(size).pow(2)));
        squares.sum::<u64>() / self.buckets.len() as u64
    }

    /// Calls `put` with each of `indices` and the place that its entry gets. This overwrites the
    /// sizes.
    #[inline(always)]
    fn distribute(
        &mut self,
        indices: impl Iterator<Item = usize>,
        mut put: impl FnMut(usize, usize),
    ) {
        let (buckets, next, mut total) = (&self.buckets[..], &mut self.sizes[..], 0);
        for slot in next.iter_mut() {
            total += std::mem::replace(slot, total);
        }
        for index in indices {
            let slot = &mut next[usize::from(buckets[index])];
            let place = std::mem::replace(slot, *slot + 1);
            put(index, place as usize);
        }
    }
}

/// Insertion sort is fast here, because each entry is already near its place.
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
    /// The highest `most` of the `varying` bits, or those of them in the first few bytes. Also
    /// returns the bits that are left.
    fn new(mut varying: u128, most: u32) -> (Self, u128) {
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
        (Self { tables, bits }, varying)
    }

    #[inline(always)]
    fn of(&self, entry: &u128) -> u16 {
        let bytes: &[u8; 16] = bytemuck::cast_ref(entry);
        let offset =
            |index: usize| if cfg!(target_endian = "little") { index } else { !index } % 16;
        self.tables.iter().map(|(index, table)| table[usize::from(bytes[offset(*index)])]).sum()
    }
}
